//! Gathers the problems of a namespace for its Report.

use std::sync::Arc;

use propagator_kubernetes::store::{Item, ObjectKey, Store};

use super::Reconciler;
use crate::readiness::Progress;
use crate::reports::{Draft, Wanted};

/// So many Reports are made before signals, changes and finished calls get a turn.
const SLICE: usize = 200;

impl Reconciler {
    /// Where nobody takes them, the names of short-lived namespaces would pile up.
    pub fn discard_reports(&mut self) {
        self.summaries.namespaces_to_report.clear();
    }

    /// Returns what has become of the namespaces whose problems have changed. It is `None` for one
    /// that is gone. A Report made of a partial view would look too good, so then there is none.
    pub fn take_reports(&mut self) -> Vec<(Arc<str>, Option<Wanted>)> {
        let sees_everything = self.session.cache.health.doubts().is_empty();
        if !sees_everything || self.backlog.progress() != Progress::CaughtUp {
            return Vec::new();
        }
        let changed = &mut self.summaries.namespaces_to_report;
        let names: Vec<Arc<str>> = std::iter::from_fn(|| changed.pop_first()).take(SLICE).collect();
        let store = self.session.cache.store();
        let wanted = |name: &Arc<str>| {
            let namespace = store.get(&ObjectKey::of_namespace(name)).ok()?;
            // Nothing can be created in a namespace that is being deleted.
            (!namespace.packed.is_deleting()).then(|| self.report_of(namespace, &store))
        };
        names.iter().map(|name| (name.clone(), wanted(name))).collect()
    }

    fn report_of(&self, namespace: &Arc<Item>, store: &Store) -> Wanted {
        let policy = &self.session.policy;
        if !policy.namespace_selector.matches(&namespace.packed.labels()) {
            return Wanted::Absent;
        }
        let mut draft = Draft::default();
        for item in [namespace].into_iter().chain(store.in_namespace(&namespace.key.name)) {
            let problems = self.summaries.problems_of(&item.key);
            if !problems.is_empty() {
                draft.add(item, store, &problems);
            }
        }
        draft.finish(namespace, &policy.manifest)
    }
}
