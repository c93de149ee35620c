//! What the settings ask for each key of one place, before any guard is heard.

use std::cell::OnceCell;

use propagator_admission::Field;
use propagator_admission::tags::TagKey;

use crate::attributes::{Attributes, User, Versions};
use crate::decision::{Guard, Outcome};
use crate::desire::{Want, Wanted};
use crate::record::{Ours, Undoing, Undos, Was};
use crate::settings::{OnConflict, OnMissing, Settings};
use crate::tags;

/// Compares one place with what the rules want of it, and with what can be undone there.
pub(crate) struct Diff<'a> {
    pub settings: &'a Settings,
    pub attributes: &'a Attributes<'a>,
    pub versions: Versions<'a>,
    pub wanted: &'a Wanted<'a>,
    pub ours: &'a Ours,
    pub undoing: &'a Undoing<'a>,
    pub undos: &'a Undos,
    /// The answer of [`Self::request_changes_template`].
    pub changes_template: OnceCell<bool>,
}

/// One key of the place.
#[derive(Clone, Copy)]
pub(crate) struct Slot<'a> {
    pub field: Field,
    pub key: &'a str,
    pub want: &'a Want<'a>,
    /// The value that the object arrived with.
    pub current: Option<&'a str>,
    /// The value in `oldObject`.
    pub before: Option<&'a str>,
    /// Whether the request itself brought `current`.
    pub is_touched: bool,
}

impl<'a> Diff<'a> {
    /// Returns the wanted keys, those that are undone and `further` ones, ordered by field and key.
    pub fn slots(&self, mut further: Vec<(Field, &'a str)>) -> Vec<Slot<'a>> {
        let wanted = self.wanted.keys.iter();
        let mut slots: Vec<_> =
            wanted.map(|(&(field, key), want)| self.slot(field, key, want)).collect();
        further.extend(self.undos.former.keys().map(|(field, key)| (*field, key.as_str())));
        if !further.is_empty() {
            slots.extend(
                further.into_iter().map(|(field, key)| self.slot(field, key, &Want::Nothing)),
            );
            // The sort is stable, so of two slots for one key the wanted one is kept.
            slots.sort_by_key(|slot| (slot.field, slot.key));
            slots.dedup_by_key(|slot| (slot.field, slot.key));
        }
        slots
    }

    fn slot(&self, field: Field, key: &'a str, want: &'a Want<'a>) -> Slot<'a> {
        let current = self.versions.current(field, key);
        let before = self.versions.before(field, key);
        Slot { field, key, want, current, before, is_touched: self.versions.is_touched(field, key) }
    }

    /// Returns the value that the settings want, and what they ask to have done about it.
    pub fn asked(&self, slot: Slot<'a>) -> (Option<&'a str>, Outcome) {
        let (wanted, outcome) = match slot.want {
            Want::Value { rule, value, is_fallback } => {
                (Some(&**value), self.asked_for_a_value(slot, *rule, value, *is_fallback))
            }
            Want::Missing { rule } => self.asked_without_a_value(slot, *rule),
            Want::Nothing => {
                let undo = self.undos.get(slot.field, slot.key);
                let wanted = undo.map_or(slot.current, Was::value);
                return (wanted, slot.set_to(wanted));
            }
        };
        if outcome == Outcome::Applied && self.is_an_edit_of_a_namespace(slot) {
            return (wanted, Outcome::Overruled);
        }
        (wanted, outcome)
    }

    fn asked_for_a_value(
        &self,
        slot: Slot<'a>,
        rule: usize,
        value: &str,
        is_fallback: bool,
    ) -> Outcome {
        let is_conflict = slot.current.is_some_and(|current| current != value);
        match self.settings.rules[rule].on_conflict {
            _ if !is_conflict => slot.set_to(Some(value)),
            OnConflict::Keep => Outcome::Kept,
            _ if is_fallback => Outcome::Held(Guard::SourceUnread),
            OnConflict::Overwrite => Outcome::Applied,
            OnConflict::Reject if self.may_reject(slot) => Outcome::Refused,
            OnConflict::Reject => Outcome::Overruled,
        }
    }

    /// Carries out the `onMissing` of `rule`, which is `remove` or `reject`.
    fn asked_without_a_value(&self, slot: Slot<'a>, rule: usize) -> (Option<&'a str>, Outcome) {
        if self.settings.rules[rule].on_missing == OnMissing::Remove {
            return (None, slot.set_to(None));
        }
        // A new object needs the source to have the key. Later, only a claim to it is refused.
        let is_new = self.attributes.old().is_none();
        if (is_new || slot.current.is_some()) && self.may_reject(slot) {
            return (None, Outcome::Refused);
        }
        // The former value does not come back, because this rule would have refused it.
        if slot.current.is_some() && self.undos.get(slot.field, slot.key).is_some() {
            return (None, Outcome::Applied);
        }
        if self.versions.id.is_template() {
            return (slot.current, Outcome::Settled);
        }
        // Pods never see this map, so nothing would correct a claim that a rollback makes in it.
        let is_claim = slot.is_touched && slot.current.is_some();
        if is_claim && self.attributes.is_rolled_back(self.versions.id, slot.field) {
            return (None, slot.restored(None));
        }
        (None, Outcome::Tolerated)
    }

    /// What we overrule there is not kept as a former value, so its sender has to be told.
    fn is_an_edit_of_a_namespace(&self, slot: Slot<'_>) -> bool {
        let is_edit = slot.is_touched && (slot.current.is_some() || slot.before.is_some());
        is_edit && self.attributes.object.kind.is("", "Namespace") && !self.attributes.is_backfill()
    }

    /// Returns the `onMissing` that acts on the key, if no rule has a value for it.
    pub fn on_missing(&self, slot: Slot<'_>) -> Option<OnMissing> {
        let Want::Missing { rule } = slot.want else { return None };
        Some(self.settings.rules[*rule].on_missing)
    }

    /// Whether `onConflict: reject` or `onMissing: reject` may refuse the request for this key.
    fn may_reject(&self, slot: Slot<'_>) -> bool {
        slot.is_touched
            && self.attributes.user == User::Untrusted
            && self.attributes.controller().is_none()
            && !self.attributes.is_rolled_back(self.versions.id, slot.field)
    }

    /// Returns the keys that the request added, changed or dropped here, the record aside.
    pub fn touched_keys(&self) -> Vec<(Field, &'a str)> {
        let Versions { place, old, .. } = self.versions;
        let mut keys =
            old.map(|old| old.metadata.differing_keys(&place.metadata)).unwrap_or_default();
        keys.retain(|(field, key)| !self.settings.options.is_record(*field, key));
        keys
    }

    /// Whether the request changes the template anyway, propagated keys aside.
    pub fn request_changes_template(&self) -> bool {
        let Some(old) = self.versions.old else { return true };
        *self.changes_template.get_or_init(|| {
            let mut touched_keys = self.touched_keys().into_iter();
            touched_keys.any(|(field, key)| !self.is_propagated(field, key))
                || self.versions.place.body_differs_from(old)
        })
    }

    /// Whether we decide the key's value, so that what a request does to it is no reason for a rollout.
    fn is_propagated(&self, field: Field, key: &'a str) -> bool {
        let want = self.wanted.keys.get(&(field, key)).unwrap_or(&Want::Nothing);
        let slot = self.slot(field, key, want);
        if let Want::Value { rule, .. } = want {
            return self.settings.rules[*rule].on_conflict != OnConflict::Keep
                || slot.current.is_none();
        }
        if self.wanted.is_excepted(key) {
            return false;
        }
        // A manifest that is sent again has what it had before we wrote the key.
        let stored = self.ours.stored.get(field, key);
        let is_resent =
            stored.is_some_and(|entry| slot.current.is_none() || entry.was.value() == slot.current);
        self.on_missing(slot) == Some(OnMissing::Remove)
            || self.wanted.has_failed(field, key)
            || self.undos.get(field, key).is_some()
            || (is_resent && self.undoing.is_due(field, key))
            || self.changes_only_our_tags(field, key)
    }

    /// Whether `key` is an annotation with tags, in which the request changes none but ours.
    pub fn changes_only_our_tags(&self, field: Field, key: &str) -> bool {
        let Some(old) = self.versions.old.filter(|_| field == Field::Annotations) else {
            return false;
        };
        let recorded = self.ours.arrived.iter().chain(self.ours.stored.iter());
        let recorded = recorded.map(|(field, key, _)| (field, key));
        let mut ours = Vec::new();
        for (field, tag_key) in recorded.chain(self.wanted.keys.keys().copied()) {
            let tag = TagKey::read(tag_key).filter(|tag| tag.annotation == key);
            ours.extend(tag.filter(|_| self.is_propagated(field, tag_key)));
        }
        tags::differ_only_in(&ours, old, self.versions.place)
    }
}

impl Slot<'_> {
    /// Returns the outcome that leaves the key with `value`.
    fn set_to(self, value: Option<&str>) -> Outcome {
        if self.current == value { Outcome::Settled } else { Outcome::Applied }
    }

    /// Returns the outcome that gives the key back what `oldObject` has.
    pub fn restored(self, guard: Option<Guard>) -> Outcome {
        Outcome::Restored { to: self.before.map(str::to_owned), guard }
    }
}
