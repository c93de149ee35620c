//! Adds samples up to a report for each key.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap};

use propagator_admission::Field;
use propagator_labels::settings::Source;
use propagator_labels::{KeyPattern, Settings};

use super::{Coverage, KeyReport, Sample, ValueCount};

/// How many objects gave each sample.
#[derive(Debug, Default)]
pub struct Samples(HashMap<Sample, usize>);

impl Samples {
    pub fn add(&mut self, sample: &Sample, more: usize) {
        // Most samples are there already, and then nothing is cloned.
        if let Some(count) = self.0.get_mut(sample) {
            *count += more;
        } else {
            self.0.insert(sample.clone(), more);
        }
    }

    pub fn remove(&mut self, sample: &Sample) {
        if let Some(count @ 2..) = self.0.get_mut(sample) {
            *count -= 1;
        } else {
            self.0.remove(sample);
        }
    }

    /// Reports on the keys that the settings name, and then on those that a pattern has found on some
    /// source. Only all samples together tell which keys a pattern stands for, and so who lacks them.
    pub fn by_key<'a>(&'a self, settings: &'a Settings) -> impl Iterator<Item = KeyReport> + 'a {
        let entries = settings.rules.iter().flat_map(|rule| &rule.entries);
        let exact = entries.filter(|entry| matches!(entry.key, KeyPattern::Exact(_)));
        let named: BTreeSet<_> = exact.map(|entry| (entry.field, entry.key.as_str())).collect();
        let found: BTreeSet<_> = self.0.keys().flat_map(|sample| sample.wanted.keys()).collect();
        let keys: Vec<_> = named.iter().chain(found.difference(&named)).copied().collect();
        keys.into_iter().map(|(field, key)| self.of_key(settings, field, key))
    }

    fn of_key(&self, settings: &Settings, field: Field, key: &str) -> KeyReport {
        let covers_key: Vec<bool> = settings
            .rules
            .iter()
            .map(|rule| rule.entries.iter().any(|entry| entry.covers(field, key)))
            .collect();
        let mut report = KeyReport::empty(field, key);
        let mut values = BTreeMap::<&str, ValueCount>::new();

        for (sample, &count) in &self.0 {
            let covering = sample.rules.iter().filter(|index| covers_key[**index]);
            let mut rules = covering.map(|index| &settings.rules[*index]);
            let wanted = sample.wanted.get(field, key);
            // Under self-service, a key is only for the objects whose source has chosen it.
            if !rules.clone().any(|rule| !rule.self_service || wanted.is_some()) {
                continue;
            }

            // A source that has failed may well have a value.
            let is_assigned =
                wanted.is_some() || sample.failed_rules.iter().any(|index| covers_key[*index]);
            if is_assigned {
                report.has_source = true;
            } else if rules.any(|rule| rule.from == Source::Namespace) {
                report.namespaces_without.insert(sample.namespace.clone());
            }

            let carried = sample.carried.get(field, key);
            let coverage = coverage_of(count, is_assigned, carried, wanted);
            if sample.is_pod {
                let row = (sample.namespace.clone(), carried.map(str::to_owned));
                report.rows.entry(row).or_default().add(coverage);
                report.pods.add(coverage);
            } else {
                report.workloads.add(coverage);
            }

            if let Some(value) = carried {
                let uncounted = || ValueCount { value: value.to_owned(), pods: 0, workloads: 0 };
                let counts = values.entry(value).or_insert_with(uncounted);
                if sample.is_pod {
                    counts.pods += count;
                } else {
                    counts.workloads += count;
                }
            }
        }

        report.values = values.into_values().collect();
        report.values.sort_by_key(|value| Reverse(value.pods));
        report
    }
}

/// Returns the coverage of `count` objects that are all alike.
fn coverage_of(
    count: usize,
    is_assigned: bool,
    carried: Option<&str>,
    wanted: Option<&str>,
) -> Coverage {
    let mut coverage = Coverage::default();
    if !is_assigned {
        coverage.unassigned = count;
    } else if carried.is_none() {
        coverage.missing = count;
    } else if carried == wanted {
        coverage.correct = count;
    } else {
        coverage.wrong = count;
    }
    coverage
}
