//! What the controller remembers of each object's last evaluation. The gauges are sums of these.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::Arc;

use propagator_kubernetes::store::{Item, ObjectKey};
use propagator_kubernetes::usage::Usage;
use propagator_labels::Settings;
use propagator_operations::Assessment;
use propagator_operations::brake::{PresentKey, Removals};
use propagator_operations::coverage::Sample;
use propagator_packing::Pool;
use tokio::time::Instant;

use crate::metrics::Metrics;
use crate::reports::Problem;

/// Most objects have equal summaries, and share one.
#[derive(Default, PartialEq, Eq, Hash)]
pub struct Summary {
    pub is_drifting: bool,
    pub is_contested: bool,
    /// What its namespace's Report tells of it. This is empty unless Reports are kept.
    pub problems: Vec<Problem>,
    present_keys: Vec<PresentKey>,
    has_failures: bool,
    holds_fields: bool,
    hold_reasons: Vec<&'static str>,
    sample: Option<Sample>,
    /// The labels for which it matters who selects on them.
    selectable_keys: Vec<String>,
}

impl Summary {
    /// `allocated_keys` are the labels by which requests are added up.
    pub fn of(assessment: &Assessment, settings: &Settings, allocated_keys: &[String]) -> Self {
        Self {
            is_drifting: assessment.has_changes() || assessment.is_blocked,
            is_contested: false,
            problems: Vec::new(),
            present_keys: if settings.may_remove() {
                assessment.present_keys()
            } else {
                Vec::new()
            },
            has_failures: !assessment.decision.failures.is_empty(),
            holds_fields: assessment.item.holds_fields,
            hold_reasons: assessment.hold_reasons(),
            sample: Sample::with_labels(assessment, settings, allocated_keys),
            selectable_keys: assessment.selectable_keys.clone(),
        }
    }

    pub fn hold_reasons(&self) -> &[&'static str] {
        &self.hold_reasons
    }

    fn is_held(&self) -> bool {
        !self.hold_reasons.is_empty()
    }

    fn is_unsettled(&self) -> bool {
        self.is_drifting
            || self.is_held()
            || self.has_failures
            || self.holds_fields
            || !self.selectable_keys.is_empty()
    }

    fn move_gauges(&self, metrics: &Metrics, step: i64) {
        for reason in &self.hold_reasons {
            metrics.holds.get_or_create(&[("reason", reason)]).inc_by(step);
        }
        metrics.drifting.inc_by(step * i64::from(self.is_drifting));
        metrics.held.inc_by(step * i64::from(self.is_held()));
        metrics.contested.inc_by(step * i64::from(self.is_contested));
    }
}

struct Entry {
    summary: Arc<Summary>,
    /// This stands apart, so that objects which request other amounts still share their summary.
    usage: Option<Arc<Usage>>,
    /// When `is_drifting` last changed.
    since: Instant,
}

pub struct Summaries {
    /// An object with nothing to remember has no entry.
    entries: BTreeMap<ObjectKey, Entry>,
    pool: Pool<Summary>,
    removals: Removals,
    /// The namespaces in which a problem has come or gone.
    pub namespaces_to_report: BTreeSet<Arc<str>>,
    metrics: Arc<Metrics>,
}

impl Summaries {
    pub fn new(metrics: Arc<Metrics>) -> Self {
        Self {
            entries: BTreeMap::new(),
            pool: Pool::default(),
            removals: Removals::default(),
            namespaces_to_report: BTreeSet::new(),
            metrics,
        }
    }

    pub fn set(&mut self, item: &Item, summary: Summary, now: Instant) {
        let key = &item.key;
        let since = match self.entries.get(key) {
            // Leaving the gauges alone keeps a scrape from seeing them dip.
            Some(former) if *former.summary == summary && former.usage == item.usage => return,
            Some(former) if former.summary.is_drifting == summary.is_drifting => former.since,
            _ => now,
        };
        self.remove(key);
        if summary != Summary::default() {
            let entry =
                Entry { summary: self.pool.share(summary), usage: item.usage.clone(), since };
            self.count(key, &entry);
            self.note_problems(key, &entry);
            self.entries.insert(key.clone(), entry);
        }
    }

    pub fn remove(&mut self, key: &ObjectKey) {
        if let Some(former) = self.entries.remove(key) {
            self.uncount(key, &former);
            self.note_problems(key, &former);
        }
    }

    fn note_problems(&mut self, key: &ObjectKey, entry: &Entry) {
        if !entry.summary.problems.is_empty() {
            let name = if key.kind.is("", "Namespace") { &key.name } else { &key.namespace };
            self.namespaces_to_report.insert(name.clone());
        }
    }

    fn count(&mut self, key: &ObjectKey, Entry { summary, usage, .. }: &Entry) {
        self.removals.add(key, &summary.present_keys, 1);
        summary.move_gauges(&self.metrics, 1);
        let Some(sample) = &summary.sample else { return };
        let samples = &mut self.metrics.census().samples;
        samples.add(sample, 1);
        if let Some((sum, usage)) = samples.usage_of(sample).zip(usage.as_ref()) {
            sum.add(usage);
        }
    }

    fn uncount(&mut self, key: &ObjectKey, Entry { summary, usage, .. }: &Entry) {
        self.removals.add(key, &summary.present_keys, -1);
        summary.move_gauges(&self.metrics, -1);
        let Some(sample) = &summary.sample else { return };
        let samples = &mut self.metrics.census().samples;
        if let Some((sum, usage)) = samples.usage_of(sample).zip(usage.as_ref()) {
            sum.subtract(usage);
        }
        samples.remove(sample);
    }

    pub fn problems_of(&self, key: &ObjectKey) -> &[Problem] {
        self.entries.get(key).map_or(&[], |entry| &entry.summary.problems)
    }

    pub fn removals(&self) -> &Removals {
        &self.removals
    }

    pub fn loses_a_key(&self, key: &ObjectKey) -> bool {
        let entry = self.entries.get(key);
        entry.is_some_and(|entry| entry.summary.present_keys.iter().any(|key| key.is_lost))
    }

    pub fn drifting_since(&self, key: &ObjectKey) -> Option<Instant> {
        let entry = self.entries.get(key)?;
        entry.summary.is_drifting.then_some(entry.since)
    }

    /// Returns the objects for which the Lease, a pause, a brake or a kind in doubt can matter.
    pub fn unsettled(&self) -> impl Iterator<Item = &ObjectKey> {
        self.entries.iter().filter(|(_, entry)| entry.summary.is_unsettled()).map(|(key, _)| key)
    }

    /// Returns the objects, in one namespace or in any, for which it matters who selects on one of
    /// `labels`.
    pub fn selectable_by<'a>(
        &'a self,
        namespace: Option<&'a str>,
        labels: &'a HashSet<String>,
    ) -> impl Iterator<Item = &'a ObjectKey> {
        let first = ObjectKey::first_in(namespace.unwrap_or_default());
        let is_in_namespace =
            move |key: &ObjectKey| namespace.is_none_or(|name| *name == *key.namespace);
        let is_selectable =
            |entry: &Entry| entry.summary.selectable_keys.iter().any(|key| labels.contains(key));
        self.entries
            .range(first..)
            .take_while(move |(key, _)| is_in_namespace(key))
            .filter(move |(_, entry)| is_selectable(entry))
            .map(|(key, _)| key)
    }
}

/// What was counted under the old settings says nothing about the new.
impl Drop for Summaries {
    fn drop(&mut self) {
        self.metrics.readiness().restart();
        for (key, entry) in std::mem::take(&mut self.entries) {
            self.uncount(&key, &entry);
        }
    }
}
