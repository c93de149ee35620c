//! What the controller remembers of each object's last evaluation. It keeps the ledger in step with that.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::Arc;

use propagator_kubernetes::store::{Item, ObjectKey};
use propagator_kubernetes::usage::Usage;
use propagator_labels::Settings;
use propagator_operations::brake::{PresentKey, Removals};
use propagator_operations::ledger::{Fact, Ledger};
use propagator_operations::{Assessment, State};
use propagator_packing::Pool;
use tokio::time::Instant;

use crate::metrics::Metrics;
use crate::reports::Problem;

/// Most objects have equal summaries, and share one.
#[derive(PartialEq, Eq, Hash)]
pub struct Summary {
    pub fact: Arc<Fact>,
    pub is_drifting: bool,
    pub is_contested: bool,
    present_keys: Vec<PresentKey>,
    holds_fields: bool,
    /// The labels for which it matters who selects on them.
    selectable_keys: Vec<String>,
}

impl Summary {
    pub fn of(assessment: &Assessment, fact: Arc<Fact>, settings: &Settings) -> Self {
        Self {
            fact,
            is_drifting: assessment.has_changes() || assessment.is_blocked,
            is_contested: false,
            present_keys: if settings.may_remove() {
                assessment.present_keys()
            } else {
                Vec::new()
            },
            holds_fields: assessment.item.holds_fields,
            selectable_keys: assessment.selectable_keys.clone(),
        }
    }

    /// Returns what its namespace's Report tells of it.
    fn problems(&self) -> Vec<Problem> {
        let mut problems = Problem::all_of(&self.fact);
        problems.extend(self.is_contested.then(Problem::contest));
        problems
    }

    fn is_unsettled(&self) -> bool {
        self.is_drifting
            || !self.fact.hold_reasons.is_empty()
            || self.fact.details.state == State::Failed
            || self.holds_fields
            || !self.selectable_keys.is_empty()
    }
}

/// Replicas share one of these too, since they are evaluated together.
#[derive(PartialEq, Eq, Hash)]
struct Entry {
    summary: Arc<Summary>,
    /// This stands apart, so that objects which request other amounts still share their summary.
    usage: Option<Arc<Usage>>,
    drifting_since: Option<Instant>,
}

pub struct Summaries {
    entries: BTreeMap<ObjectKey, Arc<Entry>>,
    distinct_entries: Pool<Entry>,
    distinct_summaries: Pool<Summary>,
    removals: Removals,
    /// The namespaces in which a problem has come or gone.
    pub namespaces_to_report: BTreeSet<Arc<str>>,
    metrics: Arc<Metrics>,
}

impl Summaries {
    pub fn new(metrics: Arc<Metrics>) -> Self {
        Self {
            entries: BTreeMap::new(),
            distinct_entries: Pool::default(),
            distinct_summaries: Pool::default(),
            removals: Removals::default(),
            namespaces_to_report: BTreeSet::new(),
            metrics,
        }
    }

    pub fn set(&mut self, item: &Item, summary: Summary, now: Instant) {
        let key = &item.key;
        let former = self.entries.get(key);
        if former.is_some_and(|former| *former.summary == summary && former.usage == item.usage) {
            return;
        }
        let since = former.and_then(|former| former.drifting_since).unwrap_or(now);
        let drifting_since = summary.is_drifting.then_some(since);
        self.remove(key);
        let summary = self.distinct_summaries.share(summary);
        let entry = self.distinct_entries.share(Entry {
            summary,
            usage: item.usage.clone(),
            drifting_since,
        });
        self.count(key, &entry);
        self.note_problems(key, &entry);
        self.entries.insert(key.clone(), entry);
    }

    pub fn remove(&mut self, key: &ObjectKey) {
        if let Some(former) = self.entries.remove(key) {
            self.uncount(key, &former);
            self.note_problems(key, &former);
        }
    }

    fn note_problems(&mut self, key: &ObjectKey, entry: &Entry) {
        if !entry.summary.problems().is_empty() {
            let name = if key.kind.is("", "Namespace") { &key.name } else { &key.namespace };
            self.namespaces_to_report.insert(name.clone());
        }
    }

    fn count(&mut self, key: &ObjectKey, Entry { summary, usage, .. }: &Entry) {
        self.removals.add(key, &summary.present_keys, 1);
        self.metrics.contested.inc_by(summary.is_contested.into());
        self.metrics.census().ledger.insert(&summary.fact, [usage.as_deref()]);
    }

    fn uncount(&mut self, key: &ObjectKey, Entry { summary, usage, .. }: &Entry) {
        self.removals.add(key, &summary.present_keys, -1);
        self.metrics.contested.dec_by(summary.is_contested.into());
        self.metrics.census().ledger.remove(&summary.fact, usage.as_deref());
    }

    pub fn problems_of(&self, key: &ObjectKey) -> Vec<Problem> {
        self.entries.get(key).map(|entry| entry.summary.problems()).unwrap_or_default()
    }

    pub fn removals(&self) -> &Removals {
        &self.removals
    }

    pub fn loses_a_key(&self, key: &ObjectKey) -> bool {
        let entry = self.entries.get(key);
        entry.is_some_and(|entry| entry.summary.present_keys.iter().any(|key| key.is_lost))
    }

    pub fn drifting_since(&self, key: &ObjectKey) -> Option<Instant> {
        self.entries.get(key)?.drifting_since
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
        self.metrics.contested.set(0);
        self.metrics.census().ledger = Ledger::default();
    }
}
