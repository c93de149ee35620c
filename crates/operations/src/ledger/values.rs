//! The values that an object has, or should have.

use propagator_admission::{Field, Map, Object};
use propagator_labels::{Decision, Settings};

/// Labels and annotations, ordered by field and key.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub(super) struct Values(Box<[(Field, String, String)]>);

impl Values {
    fn new(mut values: Vec<(Field, String, String)>) -> Self {
        values.sort();
        values.dedup();
        Self(values.into())
    }

    /// Returns what the object has under the keys that rules cover.
    pub(super) fn carried(object: &Object<'_>, settings: &Settings) -> Self {
        let entries = settings.rules.iter().flat_map(|rule| &rule.entries);
        let is_covered = |field, key: &str| entries.clone().any(|entry| entry.covers(field, key));
        let mut values = Vec::new();
        for field in Field::BOTH {
            for (key, value) in object.metadata().map(field).iter() {
                if is_covered(field, key) {
                    values.push((field, key.to_owned(), value.to_owned()));
                }
            }
        }
        for entry in entries.clone().filter(|entry| entry.tag().is_some()) {
            let key = entry.key.as_str();
            let value = object.metadata().get(entry.field, key);
            values.extend(value.map(|value| (entry.field, key.to_owned(), value.to_owned())));
        }
        Self::new(values)
    }

    pub(super) fn wanted(decision: &Decision) -> Self {
        let mut values = Vec::new();
        for decided in &decision.keys {
            if let Some(value) = &decided.wanted
                && decided.rule.is_some()
                && !decided.place.is_template()
            {
                values.push((decided.field, decided.key.clone(), value.clone()));
            }
        }
        Self::new(values)
    }

    /// Adds those of `labels` that have one of the `keys`.
    pub(super) fn add_labels(&mut self, labels: &Map<'_>, keys: &[String]) {
        let mut values = std::mem::take(&mut self.0).into_vec();
        for key in keys {
            values.extend(
                labels.get(key).map(|value| (Field::Labels, key.clone(), value.to_owned())),
            );
        }
        *self = Self::new(values);
    }

    pub(super) fn keys(&self) -> impl Iterator<Item = (Field, &str)> {
        self.0.iter().map(|(field, key, _)| (*field, key.as_str()))
    }

    pub(super) fn get(&self, field: Field, key: &str) -> Option<&str> {
        let sought = (field, key);
        let found = self.0.binary_search_by(|(field, key, _)| (*field, key.as_str()).cmp(&sought));
        let (_, _, value) = &self.0[found.ok()?];
        Some(value)
    }
}
