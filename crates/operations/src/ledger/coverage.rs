//! Coverage by key: does every Pod have it?

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use propagator_admission::Field;
use propagator_admission::text::nearest;
use propagator_kubernetes::store::Store;
use propagator_labels::{KeyPattern, Settings};
use schemars::JsonSchema;
use serde::{Serialize, Serializer};

use super::{KeyRules, Ledger, Standing, Subject};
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
    /// The objects of other kinds that a rule for the key serves, such as the Services that get a tag.
    pub others: Coverage,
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

impl Ledger {
    /// Reports on the keys that the settings name, and then on those that a pattern has found on some
    /// source. Only all facts together tell which keys a pattern stands for, and so who lacks them.
    pub fn by_key<'a>(&'a self, settings: &'a Settings) -> impl Iterator<Item = KeyReport> + 'a {
        let entries = settings.rules.iter().flat_map(|rule| &rule.entries);
        let exact = entries.filter(|entry| matches!(entry.key, KeyPattern::Exact(_)));
        let named: BTreeSet<_> = exact.map(|entry| (entry.field, entry.key.as_str())).collect();
        let found: BTreeSet<_> = self.group_by(|fact| fact.wanted.keys()).into_keys().collect();
        let keys: Vec<_> = named.iter().chain(found.difference(&named)).copied().collect();
        keys.into_iter().map(|(field, key)| self.of_key(settings, field, key))
    }

    fn of_key(&self, settings: &Settings, field: Field, key: &str) -> KeyReport {
        let rules = KeyRules::new(settings, field, key);
        let groups = self.group_by(|fact| {
            Some(Alike {
                standing: rules.counted_as(fact)?,
                namespace: &fact.namespace,
                subject: fact.subject,
                value: fact.value(field, key),
                asks_the_namespace: rules.asks_the_namespace(fact),
            })
        });
        let mut report = KeyReport::empty(field, key);
        let mut values = BTreeMap::<&str, ValueCount>::new();
        for (alike, sum) in groups {
            report.add(&alike, sum.objects);
            let is_listed = alike.subject != Subject::Other && !alike.standing.is_left_out();
            let Some(value) = alike.value.filter(|_| is_listed) else { continue };
            let uncounted = || ValueCount { value: value.to_owned(), pods: 0, workloads: 0 };
            let counts = values.entry(value).or_insert_with(uncounted);
            match alike.subject {
                Subject::Pod => counts.pods += sum.objects,
                _ => counts.workloads += sum.objects,
            }
        }
        report.values = values.into_values().collect();
        report.values.sort_by_key(|value| Reverse(value.pods));
        report
    }
}

/// What the coverage of one key tells objects apart by.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Alike<'a> {
    namespace: &'a Arc<str>,
    subject: Subject,
    standing: Standing,
    value: Option<&'a str>,
    asks_the_namespace: bool,
}

impl KeyReport {
    fn add(&mut self, alike: &Alike<'_>, count: usize) {
        match alike.standing {
            Standing::Unassigned if alike.asks_the_namespace && !alike.namespace.is_empty() => {
                self.namespaces_without.insert(alike.namespace.clone());
            }
            Standing::Excluded if alike.subject == Subject::Pod => {
                self.namespaces_with_excluded.insert(alike.namespace.clone());
            }
            Standing::Correct | Standing::Missing | Standing::Wrong | Standing::Invalid => {
                self.has_source = true;
            }
            _ => {}
        }
        let coverage = alike.standing.times(count);
        match alike.subject {
            Subject::Pod => {
                let row = (alike.namespace.clone(), alike.value.map(str::to_owned));
                self.rows.entry(row).or_default().add(coverage);
                self.pods.add(coverage);
            }
            Subject::Workload => self.workloads.add(coverage),
            _ => self.others.add(coverage),
        }
    }

    fn empty(field: Field, key: &str) -> Self {
        Self {
            key: key.to_owned(),
            field,
            pods: Coverage::default(),
            workloads: Coverage::default(),
            others: Coverage::default(),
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
