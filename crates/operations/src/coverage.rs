//! Coverage by key: does every Pod have it? `status`, the console and the metrics all count with this.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use propagator_admission::text::nearest;
use propagator_admission::{Field, GroupKind};
use propagator_kubernetes::store::Store;
use propagator_labels::settings::Source;
use propagator_labels::{KeyPattern, Settings};
use serde::{Serialize, Serializer};

use crate::assessment::Assessment;

/// What one Pod or top-most workload has and should have. Most in a namespace are equal.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Sample {
    is_pod: bool,
    namespace: Arc<str>,
    rules: Vec<usize>,
    failed_rules: Vec<usize>,
    /// Of the keys that those rules cover.
    carried: Values,
    wanted: Values,
}

/// Labels and annotations, ordered by field and key.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
struct Values(Vec<(Field, String, String)>);

impl Values {
    fn new(mut values: Vec<(Field, String, String)>) -> Self {
        values.sort();
        Self(values)
    }

    fn keys(&self) -> impl Iterator<Item = (Field, &str)> {
        self.0.iter().map(|(field, key, _)| (*field, key.as_str()))
    }

    fn get(&self, field: Field, key: &str) -> Option<&String> {
        let sought = (field, key);
        let index = self.0.binary_search_by(|(field, key, _)| (*field, key.as_str()).cmp(&sought));
        index.ok().map(|index| &self.0[index].2)
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
pub struct Coverage {
    pub correct: usize,
    pub missing: usize,
    pub wrong: usize,
    /// The source has no value.
    pub unassigned: usize,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct KeyReport {
    pub key: String,
    #[serde(serialize_with = "plural")]
    pub field: Field,
    pub pods: Coverage,
    pub workloads: Coverage,
    pub namespaces_without: BTreeSet<Arc<str>>,
    /// Most Pods first.
    pub values: Vec<ValueCount>,
    /// False if no rule has a value for it anywhere, as when it is misspelt.
    pub has_source: bool,
    /// Then, the most similar key that a source does have.
    pub nearest_key: Option<String>,
    /// Pods by namespace, and by the value that they carry.
    #[serde(skip)]
    pub rows: BTreeMap<(Arc<str>, Option<String>), Coverage>,
}

#[derive(Debug, Serialize)]
pub struct ValueCount {
    pub value: String,
    pub pods: usize,
    pub workloads: usize,
}

fn plural<S: Serializer>(field: &Field, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(field.plural())
}

impl Coverage {
    pub fn parts(self) -> [(&'static str, usize); 4] {
        [
            ("correct", self.correct),
            ("missing", self.missing),
            ("wrong", self.wrong),
            ("unassigned", self.unassigned),
        ]
    }

    pub fn total(self) -> usize {
        self.correct + self.missing + self.wrong + self.unassigned
    }

    pub fn add(&mut self, other: Self) {
        self.correct += other.correct;
        self.missing += other.missing;
        self.wrong += other.wrong;
        self.unassigned += other.unassigned;
    }
}

impl Sample {
    /// `None` for an object that is not counted.
    pub fn of(assessment: &Assessment, settings: &Settings) -> Option<Self> {
        let (item, decision) = (&assessment.item, &assessment.decision);
        let is_workload = |kind: &GroupKind<'_>| {
            kind.built_in().is_some() || settings.custom_kind(kind).is_some()
        };
        let is_top = is_workload(&item.key.kind)
            && !item.packed.controller().is_some_and(|it| is_workload(&it.group_kind()));
        if decision.matched_rules.is_empty() || !(item.key.is_pod() || is_top) {
            return None;
        }
        let (object, mut carried) = (item.object(), Vec::new());
        let entries =
            || decision.matched_rules.iter().flat_map(|rule| &settings.rules[*rule].entries);
        for field in Field::BOTH {
            let covered = object
                .metadata()
                .map(field)
                .iter()
                .filter(|(key, _)| entries().any(|it| it.covers(field, key)));
            carried.extend(covered.map(|(key, value)| (field, key.to_owned(), value.to_owned())));
        }
        let own = decision.keys.iter().filter(|it| !it.place.is_template() && it.rule.is_some());
        let wanted = own.filter_map(|key| Some((key.field, key.key.clone(), key.wanted.clone()?)));
        Some(Self {
            is_pod: item.key.is_pod(),
            namespace: item.key.namespace.clone(),
            rules: decision.matched_rules.clone(),
            failed_rules: decision.failed_rules.clone(),
            carried: Values::new(carried),
            wanted: Values::new(wanted.collect()),
        })
    }
}

/// How many objects gave each sample.
#[derive(Debug, Default)]
pub struct Samples(HashMap<Sample, usize>);

impl Samples {
    pub fn add(&mut self, sample: &Sample, more: usize) {
        match self.0.get_mut(sample) {
            Some(count) => *count += more,
            None => _ = self.0.insert(sample.clone(), more),
        }
    }

    pub fn remove(&mut self, sample: &Sample) {
        match self.0.get_mut(sample) {
            Some(count @ 2..) => *count -= 1,
            _ => _ = self.0.remove(sample),
        }
    }

    /// The keys that the settings name, and then those that a pattern has found on some source. Only
    /// now is it known which those are, and so who lacks them.
    pub fn by_key<'a>(&'a self, settings: &'a Settings) -> impl Iterator<Item = KeyReport> + 'a {
        let entries = settings.rules.iter().flat_map(|rule| &rule.entries);
        let named = BTreeSet::from_iter(
            entries
                .filter(|it| matches!(it.key, KeyPattern::Exact(_)))
                .map(|it| (it.field, it.key.as_str())),
        );
        let found: BTreeSet<_> = self.0.keys().flat_map(|sample| sample.wanted.keys()).collect();
        let keys = Vec::from_iter(named.iter().chain(found.difference(&named)).copied());
        keys.into_iter().map(|(field, key)| self.of_key(settings, field, key))
    }

    fn of_key(&self, settings: &Settings, field: Field, key: &str) -> KeyReport {
        let is_for_key = Vec::from_iter(
            settings.rules.iter().map(|rule| rule.entries.iter().any(|it| it.covers(field, key))),
        );
        let (pods, workloads, namespaces_without, values, rows) = Default::default();
        let mut report = KeyReport {
            key: key.to_owned(),
            field,
            pods,
            workloads,
            namespaces_without,
            values,
            has_source: false,
            nearest_key: None,
            rows,
        };
        // Under self-service, a key is for those whose source has chosen it.
        let is_counted = |sample: &Sample| {
            let is_wanted = || sample.wanted.get(field, key).is_some();
            sample.rules.iter().any(|rule| {
                is_for_key[*rule] && (!settings.rules[*rule].self_service || is_wanted())
            })
        };
        let mut values = BTreeMap::<&str, [usize; 2]>::new();
        for (sample, &count) in self.0.iter().filter(|(it, _)| is_counted(it)) {
            let carried = sample.carried.get(field, key);
            let wanted = sample.wanted.get(field, key);
            // A source that has failed may well have a value.
            let is_assigned =
                wanted.is_some() || sample.failed_rules.iter().any(|rule| is_for_key[*rule]);
            let mut coverage = Coverage::default();
            *match carried {
                _ if !is_assigned => &mut coverage.unassigned,
                None => &mut coverage.missing,
                _ if carried == wanted => &mut coverage.correct,
                _ => &mut coverage.wrong,
            } = count;
            report.has_source |= is_assigned;
            if !is_assigned
                && sample.rules.iter().any(|rule| {
                    is_for_key[*rule] && settings.rules[*rule].from == Source::Namespace
                })
            {
                report.namespaces_without.insert(sample.namespace.clone());
            }
            if let Some(value) = carried {
                values.entry(value).or_default()[usize::from(!sample.is_pod)] += count;
            }
            if sample.is_pod {
                report.pods.add(coverage);
                report
                    .rows
                    .entry((sample.namespace.clone(), carried.cloned()))
                    .or_default()
                    .add(coverage);
            } else {
                report.workloads.add(coverage);
            }
        }
        report.values = values
            .into_iter()
            .map(|(value, [pods, workloads])| ValueCount {
                value: value.to_owned(),
                pods,
                workloads,
            })
            .collect();
        report.values.sort_by_key(|it| std::cmp::Reverse(it.pods));
        report
    }
}

impl KeyReport {
    /// For a key that no counted object got a value for, looks at the sources themselves.
    pub fn look_for_source(&mut self, settings: &Settings, store: &Store) {
        if self.has_source {
            return;
        }
        let (mut existing, mut sought) = (BTreeSet::new(), self.key.as_str());
        for (rule, entry) in settings.entries_for(self.field, &self.key) {
            let Some((field, key)) = entry.source_key(&self.key) else {
                return self.has_source = true;
            };
            let is_source = |kind: &GroupKind<'_>| match rule.from {
                Source::Namespace => kind.is("", "Namespace"),
                Source::Node => kind.is("", "Node"),
                Source::Service => kind.is("", "Service"),
                Source::Owner => {
                    kind.built_in().is_none_or(|row| !row.owns.is_empty())
                        && !kind.takes_only_constants()
                }
            };
            for item in store.all().filter(|item| is_source(&item.key.kind)) {
                existing.extend(
                    item.object().metadata().map(field).iter().map(|(key, _)| key.to_owned()),
                );
            }
            sought = key;
        }
        let is_found = existing.contains(sought);
        let similar = nearest(sought, &Vec::from_iter(existing.iter().map(String::as_str)))
            .filter(|_| !is_found);
        self.nearest_key = similar.map(|(key, _)| key.to_owned());
        self.has_source |= is_found;
    }
}
