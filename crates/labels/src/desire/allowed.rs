//! Names the keys that get no value because `namespaceLabels` does not allow the namespace's.

use super::wanted::{Candidate, Want, Wanted};
use crate::decision::InvalidSource;
use crate::lookups::Lookups;
use crate::settings::{NamespaceLabel, Settings, Source};

/// Returns the keys that would have had a value from the namespace, were that value allowed.
pub(crate) fn invalid_sources(
    settings: &Settings,
    lookups: &Lookups<'_>,
    candidates: &[Candidate<'_>],
    wanted: &Wanted<'_>,
) -> Vec<InvalidSource> {
    let mut invalid = Vec::new();
    let Some((namespace, allowed)) = lookups.namespace_if_read().zip(lookups.cache.allowed.get())
    else {
        return invalid;
    };
    for NamespaceLabel { key: label, .. } in &settings.namespace_labels {
        let is_withheld = allowed.labels.get(label).is_none();
        let Some(value) = namespace.labels.get(label).filter(|_| is_withheld) else { continue };
        for Candidate { index, rule, .. } in
            candidates.iter().filter(|candidate| !candidate.rule.suspend)
        {
            let chooses_the_row = rule.table.as_ref().is_some_and(|table| table.by == *label);
            for entry in &rule.entries {
                let key = match rule.from {
                    Source::Namespace => entry.key_written_from(label),
                    _ => chooses_the_row.then(|| entry.key.as_str()),
                };
                let Some(key) = key.filter(|key| !wanted.is_excepted(key)) else { continue };
                let want = wanted.keys.get(&(entry.field, key));
                let has_stronger_value =
                    matches!(want, Some(Want::Value { rule, .. }) if rule < index);
                if !has_stronger_value {
                    invalid.push(InvalidSource {
                        field: entry.field,
                        key: key.to_owned(),
                        label: label.clone(),
                        value: value.to_owned(),
                    });
                }
            }
        }
    }
    invalid
}
