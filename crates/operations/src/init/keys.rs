//! Finds the keys on namespaces that look like a team's or a payer's, in all their spellings.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use propagator_admission::Map;
use propagator_admission::text::skeleton;
use serde_json::{Value, json};

/// A key that has one of these in it tells who owns or who pays.
const WORDS: [&str; 9] = [
    "cost",
    "billing",
    "budget",
    "payer",
    "chargeback",
    "team",
    "squad",
    "department",
    "businessunit",
];
/// So does one that is just this.
const NAMES: [&str; 8] =
    ["owner", "project", "projectid", "product", "tenant", "division", "organization", "unit"];

/// One key, however namespaces spell it.
pub struct Key {
    /// Each spelling, with the number of namespaces that have it. The most usual stands first.
    pub spellings: Vec<(String, usize)>,
    /// Each value that differs only in case from a more usual one, with that one.
    pub cases: BTreeMap<String, String>,
}

pub(super) fn keys_of(namespaces: &[Map<'_>]) -> Vec<Key> {
    let mut labels_by_skeleton = BTreeMap::<String, Vec<(&str, &str)>>::new();
    for (key, value) in namespaces.iter().flat_map(Map::iter) {
        let name = skeleton(key);
        if NAMES.contains(&name.as_str()) || WORDS.iter().any(|word| name.contains(word)) {
            labels_by_skeleton.entry(name).or_default().push((key, value));
        }
    }
    labels_by_skeleton.values().map(|labels| Key::of(labels)).collect()
}

/// Counts each text, and puts the most usual first. Among equals, the plainest wins.
fn by_frequency<'t>(texts: impl Iterator<Item = &'t str>) -> Vec<(String, usize)> {
    let mut counts = BTreeMap::<&str, usize>::new();
    for text in texts {
        *counts.entry(text).or_default() += 1;
    }
    let mut counted: Vec<_> =
        counts.into_iter().map(|(text, count)| (text.to_owned(), count)).collect();
    counted.sort_by_key(|(text, count)| (Reverse(*count), text.contains(char::is_uppercase)));
    counted
}

impl Key {
    fn of(labels: &[(&str, &str)]) -> Self {
        let mut usual = BTreeMap::new();
        let mut cases = BTreeMap::new();
        for (value, _) in by_frequency(labels.iter().map(|(_, value)| *value)) {
            let first = usual.entry(value.to_lowercase()).or_insert_with(|| value.clone());
            if *first != value {
                cases.insert(value, first.clone());
            }
        }
        Self { spellings: by_frequency(labels.iter().map(|(key, _)| *key)), cases }
    }

    pub fn name(&self) -> &str {
        &self.spellings[0].0
    }

    /// Returns the value that a namespace with these labels hands down.
    pub(super) fn value_in<'a>(&'a self, labels: &'a Map<'_>) -> Option<&'a str> {
        let value = self.spellings.iter().find_map(|(spelling, _)| labels.get(spelling))?;
        Some(self.cases.get(value).map_or(value, String::as_str))
    }

    /// Returns a rule for each spelling, so that the report is right before any namespace is mended.
    /// The usual spelling needs one only to mend its values.
    fn rules(&self) -> Vec<Value> {
        let mut rules = Vec::new();
        for (spelling, _) in self.spellings.iter().skip(usize::from(self.cases.is_empty())) {
            let mut entry = json!({"key": self.name()});
            if spelling != self.name() {
                entry["fromLabel"] = spelling.as_str().into();
            }
            if !self.cases.is_empty() {
                entry["map"] = json!(self.cases);
            }
            rules.push(json!({"name": spelling, "labels": [entry]}));
        }
        rules
    }
}

pub(super) fn settings_for(keys: &[Key]) -> Value {
    let plain: Vec<&str> = keys.iter().filter(|key| key.cases.is_empty()).map(Key::name).collect();
    let rules: Vec<Value> = keys.iter().flat_map(Key::rules).collect();
    let mut settings = json!({});
    if !plain.is_empty() {
        settings["propagatedLabels"] = plain.into();
    }
    if !rules.is_empty() {
        settings["rules"] = rules.into();
    }
    settings
}
