//! Counts objects by their states: all together, by namespace, and by rule.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;

use super::{Fact, Ledger, Subject};
use crate::State;

/// Every object counts once, under the worst that is true of it.
#[derive(Clone, Default, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Counts {
    /// This counts all objects but the unaffected ones.
    pub objects: usize,
    pub up_to_date: usize,
    pub pending_rollout: usize,
    pub held: usize,
    /// Namespaces whose own labels break `namespaceLabels`.
    pub invalid: usize,
    pub drifting: usize,
    pub failed: usize,
    pub unaffected: usize,
    /// How many objects have a held key, whatever else is true of them.
    pub with_held_keys: usize,
    /// How many objects have a template that waits for a rollout, whatever else is true of them.
    pub with_pending_rollout: usize,
    /// The whole percent of objects that do not drift, and are neither invalid nor failed, or `None` if that is not known.
    pub coverage: Option<usize>,
}

impl Ledger {
    pub fn totals(&self) -> Counts {
        self.counts(|fact| [((), &fact.states)]).remove(&()).unwrap_or_default()
    }

    pub fn by_namespace(&self) -> BTreeMap<&Arc<str>, Counts> {
        self.counts(|fact| [(&fact.namespace, &fact.states)])
    }

    /// Rules go by their index. One that has nothing for any object is left out.
    pub fn by_rule(&self) -> BTreeMap<usize, Counts> {
        self.counts(|fact| fact.rules.iter().map(|(index, rule)| (*index, &rule.states)))
    }

    /// `states_of` returns each group that a fact counts in, with the states that it has there.
    fn counts<'a, Group: Ord, States: IntoIterator<Item = (Group, &'a BTreeSet<State>)>>(
        &'a self,
        states_of: impl Fn(&'a Fact) -> States,
    ) -> BTreeMap<Group, Counts> {
        let groups = self.group_by(|fact| {
            states_of(fact).into_iter().filter(|_| fact.subject != Subject::OnlyBilled)
        });
        let mut counts = BTreeMap::<Group, Counts>::new();
        for ((group, states), sum) in groups {
            counts.entry(group).or_default().add(states, sum.objects);
        }
        counts
    }
}

impl Counts {
    fn add(&mut self, states: &BTreeSet<State>, count: usize) {
        let Some(worst) = states.last() else { return };
        if *worst != State::Unaffected {
            self.objects += count;
        }
        match worst {
            State::Unaffected => self.unaffected += count,
            State::UpToDate => self.up_to_date += count,
            State::PendingRollout => self.pending_rollout += count,
            State::Held => self.held += count,
            State::Invalid => self.invalid += count,
            State::Drifting => self.drifting += count,
            State::Failed => self.failed += count,
        }
        if states.contains(&State::Held) {
            self.with_held_keys += count;
        }
        if states.contains(&State::PendingRollout) {
            self.with_pending_rollout += count;
        }
    }

    /// Fills in the coverage. It is rounded down, so that 100 means every object.
    pub(crate) fn finish(self, is_complete: bool) -> Self {
        let covered = self.objects - self.invalid - self.drifting - self.failed;
        let coverage = if is_complete { (100 * covered).checked_div(self.objects) } else { None };
        Self { coverage, ..self }
    }
}
