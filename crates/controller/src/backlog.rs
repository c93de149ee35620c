//! The objects that wait to be evaluated.

use std::collections::{BTreeMap, BTreeSet};

use propagator_kubernetes::store::ObjectKey;

use crate::readiness::Progress;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Trigger {
    /// The last evaluation is out of date, or there was none.
    Change,
    /// The last evaluation still counts.
    Timer,
}

#[derive(Default)]
pub struct Backlog {
    waiting: BTreeMap<ObjectKey, Trigger>,
    /// The objects that a change affects, and that cannot be evaluated before a look-up.
    fetching: BTreeSet<ObjectKey>,
}

impl Backlog {
    pub fn add_changed(&mut self, keys: impl IntoIterator<Item = ObjectKey>) {
        self.waiting.extend(keys.into_iter().map(|key| (key, Trigger::Change)));
    }

    pub fn add_due(&mut self, key: ObjectKey) {
        self.waiting.entry(key).or_insert(Trigger::Timer);
    }

    pub fn pop(&mut self) -> Option<(ObjectKey, Trigger)> {
        self.waiting.pop_first()
    }

    pub fn await_fetch(&mut self, key: ObjectKey) {
        self.fetching.insert(key);
    }

    pub fn note_evaluated(&mut self, key: &ObjectKey) {
        self.fetching.remove(key);
    }

    pub fn has_any_in(&self, namespace: &str) -> bool {
        let next = self.waiting.range(ObjectKey::first_in(namespace)..).next();
        next.is_some_and(|(key, _)| *key.namespace == *namespace)
    }

    pub fn len(&self) -> usize {
        self.waiting.len()
    }

    pub fn progress(&self) -> Progress {
        if !self.waiting.is_empty() {
            Progress::Evaluating
        } else if !self.fetching.is_empty() {
            Progress::Fetching
        } else {
            Progress::CaughtUp
        }
    }
}
