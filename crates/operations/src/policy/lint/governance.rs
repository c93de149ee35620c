//! Finds tables, exceptions and `namespaceLabels` that can never act, or that a tenant can get around.

use propagator_admission::text::glob;
use propagator_admission::{Field, Map};
use propagator_kubernetes::api::Resource;
use propagator_labels::Settings;
use propagator_labels::settings::{AllowedValues, Entry, NamespaceLabel, OnConflict, Rule, Source};

use super::entries::lacking_column;
use crate::policy::Policy;

const NAME_LABEL: &str = "kubernetes.io/metadata.name";

pub(super) fn warnings(policy: &Policy) -> Vec<String> {
    let settings = &policy.settings;
    let mut warnings = unused_settings(settings);
    for label in &settings.namespace_labels {
        let chosen_by = label.table(&settings.tables).zip(label.chosen_by());
        if let Some(lack) =
            chosen_by.and_then(|(table, column)| lacking_column(settings, &table.name, column))
        {
            warnings.push(format!(
                "namespaceLabels: nobody can choose a {}, since chosenBy names {lack}",
                label.key
            ));
        }
    }
    warnings.extend(reach_of_namespace_labels(policy).map(str::to_owned));
    warnings.extend(unguarded_parents(settings));
    warnings.extend(idle_exceptions(settings));
    warnings
}

fn unused_settings(settings: &Settings) -> Vec<String> {
    let mut warnings = Vec::new();
    for table in &settings.tables {
        let mut copied = settings.rules.iter().filter_map(|rule| rule.table.as_ref());
        let mut allowed =
            settings.namespace_labels.iter().filter_map(|label| label.table(&settings.tables));
        if !copied.any(|source| source.name == table.name)
            && !allowed.any(|other| other.name == table.name)
        {
            warnings
                .push(format!("table {}: neither a rule nor namespaceLabels uses it", table.name));
        }
    }
    if settings.parent_label.is_some()
        && !settings.rules.iter().any(|rule| rule.from == Source::Parent)
    {
        warnings.push("parentLabel: no rule has from: parent, so nothing is inherited".to_owned());
    }
    for label in &settings.namespace_labels {
        let allows_anything = matches!(label.values, AllowedValues::Any);
        if allows_anything && !label.required && label.changed_by.is_empty() {
            warnings.push(format!(
                "namespaceLabels: {} has no condition. Give it required, values or changedBy",
                label.key
            ));
        }
    }
    warnings
}

fn reach_of_namespace_labels(policy: &Policy) -> Option<&'static str> {
    if policy.settings.namespace_labels.is_empty() {
        return None;
    }
    let selector = &policy.namespace_selector;
    let selects_by_labels =
        !policy.object_selector.is_empty() || selector.keys().any(|key| key != NAME_LABEL);
    let kube_system: Map<'_> = [(NAME_LABEL, "kube-system")].into_iter().collect();
    if !policy.serves(&Resource::namespaces()) {
        Some("namespaceLabels: can never judge a Namespace. Add namespaces to the policy's rules")
    } else if selects_by_labels {
        Some(
            "namespaceLabels: whoever labels a namespace out of the policy's selectors is not judged. Select by name alone",
        )
    } else if !policy.is_bare() && selector.matches(&kube_system) {
        Some(
            "namespaceLabels: kube-system is judged too, and cannot be edited while the policy server is down. Leave it out",
        )
    } else {
        None
    }
}

/// Naming a parent chooses its values, which is judged only by a label that says who may choose.
fn unguarded_parents(settings: &Settings) -> Option<String> {
    let parent_label =
        settings.parent_label.as_ref().filter(|_| settings.copies_from(Source::Parent))?;
    let overwrites_from_parent = |(rule, _): (&Rule, &Entry)| {
        rule.from == Source::Parent && rule.on_conflict != OnConflict::Keep
    };
    let guards_parents = |label: &NamespaceLabel| {
        label.key == *parent_label
            || settings.entries_for(Field::Labels, &label.key).any(overwrites_from_parent)
    };
    let mut restricted =
        settings.namespace_labels.iter().filter(|label| label.chosen_by().is_some()).peekable();
    let example = &restricted.peek()?.key;
    (!restricted.any(guards_parents)).then(|| {
        format!(
            "anyone may name any parent, and so get its values. Let a rule with from: parent overwrite {example}, \
             or add {parent_label} to namespaceLabels"
        )
    })
}

fn idle_exceptions(settings: &Settings) -> Vec<String> {
    let is_written = |pattern: &str| {
        let mut entries = settings.rules.iter().flat_map(|rule| &rule.entries);
        let is_governed = settings.namespace_labels.iter().any(|label| glob(pattern, &label.key));
        is_governed || entries.any(|entry| may_write(entry, pattern))
    };
    let mut warnings = Vec::new();
    for exception in settings.exceptions.iter() {
        for key in exception.keys.iter().filter(|key| !is_written(key)) {
            warnings
                .push(format!("the exception for {exception} names {key}, which no rule writes"));
        }
    }
    warnings
}

fn may_write(entry: &Entry, pattern: &str) -> bool {
    match entry.tag() {
        Some(key) => glob(pattern, key.tag) || glob(pattern, key.annotation),
        None => glob(pattern, entry.key.as_str()) || glob(entry.key.as_str(), pattern),
    }
}
