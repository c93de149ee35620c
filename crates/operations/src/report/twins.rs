//! Labels that Prometheus' exporters take for one of ours, such as `cost_center` for `cost-center`.

use std::collections::{BTreeMap, HashMap};

use propagator_admission::Field;
use schemars::JsonSchema;
use serde::Serialize;

use crate::ledger::{Entry, KeyReport};

#[derive(Serialize, JsonSchema)]
pub struct TwinKeys {
    /// The label that a rule writes.
    pub key: String,
    pub twin: String,
    /// How many objects have the twin, and a rule that is for them.
    pub objects: usize,
    /// One of their workloads.
    pub example: String,
}

pub(super) fn twin_keys(keys: &[KeyReport], entries: &[Entry]) -> Vec<TwinKeys> {
    let labels = keys.iter().filter(|key| key.field == Field::Labels);
    let ours: HashMap<String, &str> =
        labels.map(|label| (exported(&label.key), &*label.key)).collect();
    let mut twins = BTreeMap::<String, TwinKeys>::new();
    for entry in entries.iter().filter(|entry| entry.fact.is_served()) {
        for items in entry.by_labels() {
            for (twin, _) in items[0].packed.labels().iter() {
                let Some(key) = ours.get(&exported(twin)).filter(|key| **key != twin) else {
                    continue;
                };
                let found = twins.entry(twin.to_owned()).or_insert_with(|| TwinKeys {
                    key: (*key).to_owned(),
                    twin: twin.to_owned(),
                    objects: 0,
                    example: entry.workload.to_string(),
                });
                found.objects += items.len();
            }
        }
    }
    twins.into_values().collect()
}

/// Spells a key as kube-state-metrics does: in lower case, with `_` for a sign and between two words.
fn exported(key: &str) -> String {
    let mut name = String::with_capacity(key.len());
    let mut is_in_a_word = false;
    for character in key.chars() {
        if is_in_a_word && character.is_ascii_uppercase() {
            name.push('_');
        }
        is_in_a_word = character.is_ascii_lowercase() || character.is_ascii_digit();
        name.push(if character.is_ascii_alphanumeric() {
            character.to_ascii_lowercase()
        } else {
            '_'
        });
    }
    name
}
