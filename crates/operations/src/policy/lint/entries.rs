//! Finds the parts of a rule's entry that can never act.

use propagator_admission::text::{glob, nearest};
use propagator_admission::{Field, is_label_value};
use propagator_labels::settings::{Entry, OnMissing, Origin, Rule, Source};
use propagator_labels::{KeyPattern, Settings};

pub(super) fn idle_parts(settings: &Settings, rule: &Rule, entry: &Entry) -> Vec<String> {
    let key = entry.key.as_str();
    let mut problems = Vec::new();
    if entry.except.iter().any(|except| glob(except, key)) {
        problems.push(format!("exceptKeys skips every key of the pattern {key}"));
    }
    let Origin::Copied { field, default, .. } = &entry.origin else { return problems };
    let reads_a_label = *field == Field::Labels && rule.from != Source::Table;
    for (from, _) in &entry.conversion.map {
        if from.contains('*') {
            problems.push(format!(
                "the map of {key} takes \"{from}\" literally, and has no patterns. List each value, or give a constant"
            ));
        } else if reads_a_label && !is_label_value(from) {
            problems.push(format!(
                "the map of {key} can never meet \"{from}\", which no label can hold"
            ));
        }
    }
    if entry.conversion.sanitize && reads_a_label {
        problems.push(format!("sanitize can never change {key}, which comes from a label. Did you mean fromAnnotation?"));
    }
    if default.is_some() && rule.on_missing != OnMissing::Ignore && rule.entries.len() == 1 {
        problems.push(format!("onMissing can never act, because {key} has a default"));
    }
    problems.extend(absent_from_the_cluster(settings, rule, entry));
    if let Some(tag) = entry.tag().filter(|tag| tag.has_a_refused_name()) {
        problems.push(format!(
            "never writes the tag {0}, since Azure refuses a / in its name. Write {{key: NAME, fromLabel: {0}}}",
            tag.tag
        ));
    }
    problems
}

/// The cluster's labels are in the settings, so it is known already what they lack.
fn absent_from_the_cluster(settings: &Settings, rule: &Rule, entry: &Entry) -> Option<String> {
    let KeyPattern::Exact(key) = &entry.key else { return None };
    let (_, wanted) = entry.source_key(key).filter(|_| rule.is_active())?;
    let is_absent =
        rule.from == Source::Cluster && settings.cluster.metadata.labels.get(wanted).is_none();
    is_absent.then(|| format!("copies {wanted}, which cluster.labels lacks"))
}

pub(in crate::policy) fn lost_columns(settings: &Settings) -> Vec<String> {
    let mut warnings = Vec::new();
    for rule in settings.rules.iter().filter(|rule| rule.is_active()) {
        let Some(table) = &rule.table else { continue };
        let exact = rule.entries.iter().filter(|entry| matches!(entry.key, KeyPattern::Exact(_)));
        for (_, column) in exact.filter_map(|entry| entry.source_key(entry.key.as_str())) {
            let lack = lacking_column(settings, &table.name, column);
            warnings.extend(lack.map(|lack| format!("rule {}: copies {lack}", rule.name)));
        }
    }
    warnings
}

/// Returns the words for a column that no row of the table has.
pub(super) fn lacking_column(settings: &Settings, table: &str, column: &str) -> Option<String> {
    let rows = settings.table(table)?.rows();
    if rows.iter().any(|row| row.cells.labels.get(column).is_some()) {
        return None;
    }
    let columns: Vec<&str> =
        rows.iter().flat_map(|row| row.cells.labels.iter()).map(|(key, _)| key).collect();
    let hint = nearest(column, &columns).map(|(similar, _)| format!(". Did you mean {similar}?"));
    Some(format!(
        "the column {column}, which no row of table {table} has{}",
        hint.unwrap_or_default()
    ))
}
