//! Reports for a terminal.

use std::collections::BTreeSet;

use comfy_table::Table;
use comfy_table::presets::NOTHING;
use console::style;
use propagator_cluster::{Difference, Finding};

use super::{ClusterReport, Counts, ObjectReport, Report};
use crate::terminal::plain;

/// The rest is in `-o json` and `-o html`.
const MOST_OBJECTS: usize = 50;

/// Empty for an object with nothing to report.
pub fn diff(object: &ObjectReport) -> String {
    let mut lines = Vec::new();
    for findings in
        object.details.findings.chunk_by(|a, b| (&a.place, a.field) == (&b.place, b.field))
    {
        lines.push(plain(format_args!("  {} {}", findings[0].place, findings[0].field)));
        lines.extend(findings.iter().flat_map(finding_lines));
    }
    let remarks = [
        ("error", &object.details.errors[..]),
        ("note", &object.details.notices),
        ("rejected", object.details.rejection.as_slice()),
    ];
    for (label, texts) in remarks {
        lines.extend(texts.iter().map(|text| format!("  {}: {}", style(label).red(), plain(text))));
    }
    if lines.is_empty() {
        return String::new();
    }
    let context = object.context.as_ref().map(|context| format!("{context}: ")).unwrap_or_default();
    let title = plain(format_args!("{context}{}", object.key));
    format!("{}\n{}\n\n", style(title).bold(), lines.join("\n"))
}

fn finding_lines(finding: &Finding) -> Vec<String> {
    let pair = |sign: char, value: &Option<String>| {
        plain(format_args!("  {sign} {}: {}", finding.key, value.as_deref().unwrap_or("(absent)")))
    };
    let why = |lead: String| {
        style(plain(format_args!("  # {lead}rule {}: {}", finding.rule, finding.reason))).dim()
    };
    let (old, new) =
        (style(pair('-', &finding.current)).red(), style(pair('+', &finding.wanted)).green());
    match finding.difference {
        Difference::Missing => vec![format!("{new}{}", why(String::new()))],
        Difference::Conflicting => vec![old.to_string(), format!("{new}{}", why(String::new()))],
        Difference::Stale => vec![format!("{old}{}", why(String::new()))],
        unchanged => {
            let lead = format!(
                "{}, wants {}; ",
                unchanged.word(),
                finding.wanted.as_deref().unwrap_or("none")
            );
            vec![format!("{}{}", style(pair('!', &finding.current)).yellow(), why(lead))]
        }
    }
}

pub fn tables(report: &Report) -> String {
    let reached = report.clusters.iter().filter(|cluster| cluster.error.is_none());
    reached.map(cluster_tables).collect::<Vec<_>>().join("\n")
}

fn cluster_tables(cluster: &ClusterReport) -> String {
    const COUNTS: [&str; 6] = ["OBJECTS", "DRIFTING", "PENDING", "HELD", "FAILED", "COVERAGE"];
    let row = |lead: &[&str], counts: &Counts| {
        let numbers =
            [counts.objects, counts.drifting, counts.pending_rollout, counts.held, counts.failed]
                .map(|it| it.to_string());
        let coverage = counts
            .coverage
            .map_or(if cluster.complete { "-" } else { "unknown" }.into(), |percent| {
                format!("{percent}%")
            });
        lead.iter().map(plain).chain(numbers).chain([coverage]).collect()
    };
    let namespaces = cluster
        .namespaces
        .iter()
        .map(|it| row(&[if it.name.is_empty() { "(cluster-wide)" } else { &it.name }], &it.counts));
    let rules = cluster
        .rules
        .iter()
        .map(|rule| row(&[&rule.name, &format!("{:?}", rule.state)], &rule.counts));
    let mut parts = vec![
        table(&[&["NAMESPACE"][..], &COUNTS].concat(), namespaces),
        table(&[&["RULE", "STATE"][..], &COUNTS].concat(), rules),
    ];

    let mut objects: Vec<_> = cluster.objects.iter().collect();
    objects.sort_by_key(|object| std::cmp::Reverse(object.details.state));
    if !objects.is_empty() {
        let rows = objects.iter().take(MOST_OBJECTS).map(|it| {
            [&*it.key.namespace, &format!("{}/{}", it.resource.kind, it.key.name), &summary(it)]
                .map(plain)
                .into()
        });
        parts.push(table(&["NAMESPACE", "OBJECT", "DIFFERENCES"], rows));
    }
    if objects.len() > MOST_OBJECTS {
        parts.push(format!(
            "and {} more: -o json and -o html list them all",
            objects.len() - MOST_OBJECTS
        ));
    }
    parts.extend(
        cluster
            .unlisted
            .iter()
            .map(|it| plain(format_args!("NOT CHECKED: {}: {}", it.kind, it.cause))),
    );
    let Counts { objects, drifting, failed, unaffected, .. } = cluster.totals;
    let rest = format!(
        "{unaffected} have no rule with a value, {} finished ones were skipped",
        cluster.skipped
    );
    parts.push(plain(format_args!(
        "{}: {drifting} of {objects} objects drift, {failed} failed; {rest}",
        cluster.context
    )));
    parts.join("\n\n") + "\n"
}

fn summary(object: &ObjectReport) -> String {
    let findings =
        object.details.findings.iter().map(|it| format!("{} {}", it.key, it.difference.word()));
    Vec::from_iter(
        BTreeSet::from_iter(findings).into_iter().chain(object.details.errors.iter().cloned()),
    )
    .join(", ")
}

fn table(header: &[&str], rows: impl Iterator<Item = Vec<String>>) -> String {
    let mut table = Table::new();
    table.load_style(NOTHING).set_header(header).add_rows(rows);
    for column in table.column_iter_mut() {
        column.set_padding((0, 3));
    }
    table.trim_fmt()
}
