//! What the settings ask for one key, before any guard is heard.

use super::{Decider, Slot};
use crate::evaluate::wanted::Want;
use crate::evaluate::{Guard, Outcome, User, guards};
use crate::settings::{OnConflict, OnMissing};

impl<'a> Decider<'a> {
    /// Returns the `onMissing` that acts on the key, if no rule has a value for it.
    pub(super) fn on_missing(&self, slot: Slot<'_>) -> Option<OnMissing> {
        let Want::Missing { rule } = slot.want else { return None };
        Some(self.settings.rules[rule].on_missing)
    }

    /// Whether `onConflict: reject` or `onMissing: reject` may refuse the request for this key.
    fn may_reject(&self, slot: Slot<'_>) -> bool {
        slot.is_touched
            && self.attributes.user == User::Untrusted
            && guards::controller(self.attributes).is_none()
            && !self.attributes.is_rolled_back(self.id, slot.field)
    }

    /// Returns the value that the settings want, and what they ask to have done about it.
    pub(super) fn asked(&self, slot: Slot<'a>) -> (Option<&'a str>, Outcome) {
        if let Some(original) = self.original(slot) {
            return (original, slot.set_to(original));
        }
        let Want::Value { rule, value, is_fallback } = slot.want else {
            return self.asked_without_a_value(slot);
        };
        let is_conflict = slot.current.is_some_and(|current| current != value);
        let outcome = match self.settings.rules[rule].on_conflict {
            _ if !is_conflict => slot.set_to(Some(value)),
            OnConflict::Keep => Outcome::Kept,
            _ if is_fallback => Outcome::Held(Guard::SourceUnread),
            OnConflict::Overwrite => Outcome::Applied,
            OnConflict::Reject if self.may_reject(slot) => Outcome::Refused,
            OnConflict::Reject => Outcome::Overruled,
        };
        (Some(value), outcome)
    }

    /// Does the work of [`Self::asked`] for a key for which no rule has a value.
    fn asked_without_a_value(&self, slot: Slot<'a>) -> (Option<&'a str>, Outcome) {
        let on_missing = self.on_missing(slot);
        if on_missing == Some(OnMissing::Remove) {
            return (None, slot.set_to(None));
        }
        let is_required = on_missing.is_some();
        // A new object needs the source to have the key. Later, only a claim to it is refused.
        let is_new = self.attributes.old().is_none();
        if is_required && (is_new || slot.current.is_some()) && self.may_reject(slot) {
            return (None, Outcome::Refused);
        }
        if self.is_prunable(slot) {
            return (None, Outcome::Applied);
        }
        if !is_required || self.id.is_template() {
            return (slot.current, Outcome::Settled);
        }
        // Pods never see this map, so nothing would correct a claim that a rollback makes in it.
        let is_claim = slot.is_touched && slot.current.is_some();
        if is_claim && self.attributes.is_rolled_back(self.id, slot.field) {
            return (None, slot.restored(None));
        }
        (None, Outcome::Tolerated)
    }
}
