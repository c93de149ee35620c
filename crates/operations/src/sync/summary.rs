//! What a sync tells while it runs, and when it is done.

use std::collections::BTreeSet;

use propagator_kubernetes::store::ObjectKey;
use serde::Serialize;

use crate::follow::Pause;
use crate::{Assessment, Difference};

pub type Listener<'a> = &'a dyn Fn(Progress<'_>);

pub enum Progress<'a> {
    /// Writing waits for this pause to pass.
    Waiting(Pause),
    /// So many workloads get a new template, and so many more are beyond the limit.
    Rollouts {
        starting: usize,
        waiting: usize,
    },
    Planned {
        objects: usize,
    },
    /// An object is up to date, as far as it may be. The assessment is of the object as it was.
    Done(&'a Assessment),
    /// One more of the planned objects is dealt with, in whatever way.
    Advanced,
    /// Admission undid so many writes, which are tried again when its cache has expired.
    Retrying {
        writes: usize,
    },
    Warning(&'a str),
    Error(&'a str),
}

/// An object that was changed and has a key held back counts as both.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Summary {
    pub changed: usize,
    pub held: usize,
    pub pending_rollout: usize,
    pub skipped: usize,
    pub failed: usize,
    pub rollouts: usize,
    /// The keys that `remove` has removed although no record tells what stood there before.
    pub without_former_value: usize,
    /// The keys that we wrote and that stay, because the settings neither name nor retire them.
    pub unnamed_keys: BTreeSet<String>,
    pub errors: Vec<String>,
}

impl Summary {
    /// Whether something has failed beside single objects, so that the counts are not the whole truth.
    pub fn is_incomplete(&self) -> bool {
        self.errors.len() > self.failed
    }

    pub(super) fn count(&mut self, before: &Assessment) {
        self.changed += usize::from(before.has_changes());
        self.held += usize::from(before.has(Difference::Held));
        self.pending_rollout += usize::from(before.has(Difference::PendingRollout));
        self.without_former_value += before.decision.removals_without_a_former_value;
        self.unnamed_keys.extend(before.decision.unnamed_keys.iter().cloned());
    }

    pub(crate) fn fail(&mut self, key: &ObjectKey, cause: &str, listener: Listener<'_>) {
        self.failed += 1;
        self.error(format!("{key}: {cause}"), listener);
    }

    pub(super) fn error(&mut self, text: String, listener: Listener<'_>) {
        listener(Progress::Error(&text));
        self.errors.push(text);
    }
}
