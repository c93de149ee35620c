//! Coverage by key: does every Pod have it? `status`, the console and the metrics all count with this.

mod sample;
mod samples;
mod standing;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use propagator_admission::Field;
use propagator_admission::text::nearest;
use propagator_kubernetes::store::Store;
use propagator_labels::Settings;
pub(crate) use sample::is_top_workload;
pub use sample::{Sample, Subject};
pub use samples::Samples;
use schemars::JsonSchema;
use serde::{Serialize, Serializer};
pub use standing::{KeyRules, Standing};

use crate::sources::existing_keys;

/// How many objects carry a key as they should, and how many do not.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Coverage {
    pub correct: usize,
    pub missing: usize,
    pub wrong: usize,
    /// The source has no value.
    pub unassigned: usize,
    /// The namespace's value is one that `namespaceLabels` does not allow.
    pub invalid: usize,
    /// An exception leaves the key alone.
    pub excepted: usize,
    /// No rule for the key serves the object. This is no part of the total.
    pub excluded: usize,
    /// The object is being deleted. This is no part of the total.
    pub terminating: usize,
}

#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct KeyReport {
    pub key: String,
    #[serde(serialize_with = "plural")]
    #[schemars(with = "String")]
    pub field: Field,
    pub pods: Coverage,
    pub workloads: Coverage,
    pub namespaces_without: BTreeSet<Arc<str>>,
    /// The namespaces that have an excluded Pod.
    pub namespaces_with_excluded: BTreeSet<Arc<str>>,
    /// The value with the most Pods stands first.
    pub values: Vec<ValueCount>,
    /// This is false if no rule has a value for the key anywhere, as when it is misspelt.
    pub has_source: bool,
    /// For a key without a source, this is the most similar key that a source does have.
    pub nearest_key: Option<String>,
    /// The Pods are counted by namespace, and by the value that they carry.
    #[serde(skip)]
    pub rows: BTreeMap<(Arc<str>, Option<String>), Coverage>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct ValueCount {
    pub value: String,
    pub pods: usize,
    pub workloads: usize,
}

fn plural<S: Serializer>(field: &Field, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(field.plural())
}

impl Coverage {
    /// Returns the counts that make up the total.
    pub fn parts(self) -> [(&'static str, usize); 6] {
        [
            ("correct", self.correct),
            ("missing", self.missing),
            ("wrong", self.wrong),
            ("unassigned", self.unassigned),
            ("invalid", self.invalid),
            ("excepted", self.excepted),
        ]
    }

    /// Returns how many objects the settings are for.
    pub fn total(self) -> usize {
        self.parts().iter().map(|(_, count)| count).sum()
    }

    /// Returns how many objects there are, be the settings for them or not.
    pub fn all(self) -> usize {
        self.total() + self.excluded + self.terminating
    }

    pub fn add(&mut self, other: Self) {
        self.correct += other.correct;
        self.missing += other.missing;
        self.wrong += other.wrong;
        self.unassigned += other.unassigned;
        self.invalid += other.invalid;
        self.excepted += other.excepted;
        self.excluded += other.excluded;
        self.terminating += other.terminating;
    }
}

impl KeyReport {
    fn empty(field: Field, key: &str) -> Self {
        Self {
            key: key.to_owned(),
            field,
            pods: Coverage::default(),
            workloads: Coverage::default(),
            namespaces_without: BTreeSet::new(),
            namespaces_with_excluded: BTreeSet::new(),
            values: Vec::new(),
            has_source: false,
            nearest_key: None,
            rows: BTreeMap::new(),
        }
    }

    /// Looks at the sources themselves, if no counted object got a value for the key.
    pub fn look_for_source(&mut self, settings: &Settings, store: &Store) {
        if self.has_source {
            return;
        }
        let mut existing = BTreeSet::new();
        let mut sought = self.key.as_str();
        for (rule, entry) in settings.entries_for(self.field, &self.key) {
            let Some((field, source_key)) = entry.source_key(&self.key) else {
                // A constant needs no source.
                self.has_source = true;
                return;
            };
            existing.extend(existing_keys(store, settings, rule.from, field));
            sought = source_key;
        }

        self.has_source = existing.contains(sought);
        if !self.has_source {
            let candidates: Vec<&str> = existing.iter().map(String::as_str).collect();
            self.nearest_key = nearest(sought, &candidates).map(|(key, _)| key.to_owned());
        }
    }
}
