//! Counts objects by what is true of them.

use std::collections::BTreeMap;

use super::Counts;
use crate::{Assessment, Difference, State};

/// The worst that is true of an object, and what that would hide.
#[derive(Clone, Copy)]
pub(super) struct Condition {
    state: State,
    has_held_key: bool,
    has_pending_rollout: bool,
}

impl Condition {
    const UP_TO_DATE: Self =
        Self { state: State::UpToDate, has_held_key: false, has_pending_rollout: false };

    pub fn of(assessment: &Assessment) -> Self {
        Self {
            state: assessment.state(),
            has_held_key: assessment.has(Difference::Held),
            has_pending_rollout: assessment.has(Difference::PendingRollout),
        }
    }

    fn note(&mut self, difference: Difference) {
        self.state = self.state.max(difference.state());
        self.has_held_key |= difference == Difference::Held;
        self.has_pending_rollout |= difference == Difference::PendingRollout;
    }
}

/// Returns the object's condition under each rule that has something for it, by the rule's index.
pub(super) fn condition_by_rule(assessment: &Assessment) -> BTreeMap<usize, Condition> {
    let decision = &assessment.decision;
    let mut conditions = BTreeMap::new();
    for rule in decision.keys.iter().filter_map(|key| key.rule) {
        conditions.insert(rule, Condition::UP_TO_DATE);
    }
    for (index, difference) in &assessment.differences {
        if let Some(rule) = decision.keys[*index].rule {
            conditions.entry(rule).and_modify(|condition| condition.note(*difference));
        }
    }
    for rule in &decision.failed_rules {
        conditions.entry(*rule).or_insert(Condition::UP_TO_DATE).state = State::Failed;
    }
    conditions
}

impl Counts {
    pub(super) fn add(&mut self, condition: Condition, count: usize) {
        if condition.state != State::Unaffected {
            self.objects += count;
        }
        match condition.state {
            State::Unaffected => self.unaffected += count,
            State::UpToDate => self.up_to_date += count,
            State::PendingRollout => self.pending_rollout += count,
            State::Held => self.held += count,
            State::Invalid => self.invalid += count,
            State::Drifting => self.drifting += count,
            State::Failed => self.failed += count,
        }
        if condition.has_held_key {
            self.with_held_keys += count;
        }
        if condition.has_pending_rollout {
            self.with_pending_rollout += count;
        }
    }

    /// Fills in the coverage. It is rounded down, so that 100 means every object.
    pub(super) fn finish(self, is_complete: bool) -> Self {
        let covered = self.objects - self.invalid - self.drifting - self.failed;
        let coverage = if is_complete { (100 * covered).checked_div(self.objects) } else { None };
        Self { coverage, ..self }
    }
}
