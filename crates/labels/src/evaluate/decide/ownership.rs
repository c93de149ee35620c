//! For `prune`: which keys of a place were ours, and which are afterwards.

use propagator_admission::Field;

use super::{Access, Decider, Slot};
use crate::evaluate::record::Recorded;
use crate::evaluate::wanted::{Keys, Want};
use crate::evaluate::{KeyDecision, Operation};
use crate::settings::{OnConflict, Templates};

impl<'a> Decider<'a> {
    pub(super) fn was_ours(&self, slot: Slot<'_>) -> bool {
        slot.is_brought_back || self.managed.trusted.has(&self.place.name, slot.field, slot.key)
    }

    /// Whether a rollback, or an old copy of the object with its record, brings back a value that
    /// we once wrote. In any other request the same value is the user's choice.
    pub(super) fn is_brought_back(&self, field: Field, key: &str, value: Option<&str>) -> bool {
        let name = &*self.place.name;
        let mut removed = self.managed.trusted.removed.iter();
        removed
            .any(|it| (&*it.place, it.field, &*it.key) == (name, field, key) && it.is_back(value))
            && (self.attributes.is_rolled_back(self.id, field)
                || self.managed.claimed.has(name, field, key))
    }

    /// Whether `prune` has to leave the key be, for now.
    fn is_spared(&self, slot: Slot<'_>) -> bool {
        !self.managed.may_remove
            || (self.id.is_template() && self.settings.options.templates == Templates::Never)
            || self.wanted.might_want(slot.field, slot.key)
    }

    pub(super) fn is_prunable(&self, slot: Slot<'_>) -> bool {
        slot.current.is_some()
            && self.was_ours(slot)
            && !slot.is_taken_over(slot.current)
            && !self.is_spared(slot)
    }

    pub(super) fn note_ours(
        &self,
        keys: &Keys<'a>,
        steps: &[KeyDecision],
        access: Access,
        ours: &mut Vec<Recorded>,
    ) {
        let is_somebody_elses = matches!(access, Access::Owned | Access::Foreign(_));
        for (&(field, key), &want) in keys {
            let slot = self.slot(field, key, want);
            let step = steps.binary_search_by(|step| (step.field, &*step.key).cmp(&(field, key)));
            let change = step.ok().and_then(|index| steps[index].change());
            let Some(result) = change.map_or(slot.current, |change| change.value) else { continue };
            let is_claimed = self.managed.claimed.has(&self.place.name, field, key);
            let is_listed =
                slot.is_brought_back || self.managed.still_lists(&self.place.name, field, key);
            let is_ours = match want {
                Want::Value { rule, value, .. } if value == result && !is_somebody_elses => {
                    let is_enforced = self.settings.rules[rule].on_conflict != OnConflict::Keep;
                    is_enforced
                        || (change.is_some() && slot.before != Some(result))
                        || is_claimed
                        || is_listed
                }
                // The plugin has seen a source that our cache has not.
                _ if is_claimed
                    && matches!(self.attributes.operation, Operation::Backfill { .. }) =>
                {
                    true
                }
                _ if slot.is_taken_over(Some(result)) => false,
                Want::Value { .. } => is_claimed || is_listed,
                _ => self.was_ours(slot) || (is_claimed && self.is_spared(slot)),
            };
            if is_ours {
                ours.push(Recorded {
                    place: self.place.name.to_string(),
                    field,
                    key: key.to_owned(),
                });
            }
        }
    }
}

impl Slot<'_> {
    /// A value that the user puts in place of ours is the user's.
    pub(super) fn is_taken_over(self, result: Option<&str>) -> bool {
        !self.is_brought_back && self.before.is_some() && result.is_some() && result != self.before
    }
}
