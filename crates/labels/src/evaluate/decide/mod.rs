//! Decides every key of one place: first what the settings ask, then what the guards allow.

mod enforcement;
mod ownership;
mod size;
mod templates;

use propagator_admission::{Field, LookupFailure, Place, PlaceId};
pub(super) use size::has_room_for_record;

use super::attributes::{Attributes, Operation, User};
use super::decision::{Decision, Guard, KeyDecision, Notice, Outcome, TemplateOwner};
use super::foreign;
use super::guards::{self, Move};
use super::lookups::Lookups;
use super::managed::{Managed, Noted};
use super::selected::SelectedPods;
use super::wanted::{Want, Wanted};
use crate::settings::{OnConflict, OnMissing, Settings};

/// What the decisions for all places of one object go by.
#[derive(Clone, Copy)]
pub(super) struct Context<'a> {
    pub settings: &'a Settings,
    pub attributes: &'a Attributes<'a>,
    pub lookups: &'a Lookups<'a>,
    /// The owner that could not be read, if the choice of rules depended on the owners.
    pub lineage_gap: Option<&'a LookupFailure>,
    pub managed: &'a Managed,
}

/// Decides the keys of one place.
pub(super) struct Decider<'a> {
    settings: &'a Settings,
    attributes: &'a Attributes<'a>,
    lookups: &'a Lookups<'a>,
    lineage_gap: Option<&'a LookupFailure>,
    managed: &'a Managed,
    wanted: &'a Wanted<'a>,
    id: PlaceId,
    place: &'a Place<'a>,
    /// The same place in `oldObject`.
    old: Option<&'a Place<'a>>,
    /// Whether this is the own metadata of a workload whose deployer objects to added keys.
    is_compared: bool,
    pods: SelectedPods<'a>,
    /// The Pods of `old`, if the request changes their labels.
    former_pods: Option<SelectedPods<'a>>,
}

/// Whether a place may be written in this request.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Access {
    Open,
    /// The template belongs to the object's controller.
    Owned,
    /// The template belongs to somebody who is not the object's controller.
    Foreign(TemplateOwner),
    /// The API server refuses any change of the template.
    Immutable,
    /// The template is written only when it changes anyway.
    AwaitingRollout,
    /// Under `onRollout`, a rollback's template is left as it was sent.
    RolledBack,
    /// A manifest is sent again. Its template is left as it was sent, but the keys that it drops
    /// are put back.
    Resent,
}

/// One key of the place.
#[derive(Clone, Copy)]
struct Slot<'a> {
    field: Field,
    key: &'a str,
    want: Want<'a>,
    /// The value that the object arrived with.
    current: Option<&'a str>,
    /// The value in `oldObject`.
    before: Option<&'a str>,
    /// Whether the request itself brought `current`.
    is_touched: bool,
    /// Whether `current` is a value that we wrote and removed before.
    is_brought_back: bool,
}

impl<'a> Decider<'a> {
    pub fn new(context: Context<'a>, wanted: &'a Wanted<'a>, id: PlaceId) -> Self {
        let Context { settings, attributes, lookups, lineage_gap, managed } = context;
        let place = &attributes.object[id];
        let old = attributes.old_place(id);
        let relabelled = old.filter(|old| old.metadata.labels != place.metadata.labels);
        Self {
            settings,
            attributes,
            lookups,
            lineage_gap,
            managed,
            wanted,
            id,
            place,
            old,
            is_compared: !id.is_template()
                && foreign::compares_own_metadata(&settings.options, attributes.object),
            pods: SelectedPods::new(place, id.is_template()),
            former_pods: relabelled.map(|old| SelectedPods::new(old, id.is_template())),
        }
    }

    /// Adds the place's keys to `decision`, and the keys that are ours afterwards to `ours`.
    pub fn decide(&self, decision: &mut Decision, ours: &mut Noted) {
        let access = self.access();
        let widened = self.widened_keys(access);
        let keys = widened.as_ref().unwrap_or(&self.wanted.keys);
        let first_step = decision.keys.len();
        let mut changes_stored_keys = false;
        for (&(field, key), &want) in keys {
            if !self.place.holds(field)
                || guards::inherits_pod_labels(self.attributes.object, self.place, field)
            {
                continue;
            }
            let slot = self.slot(field, key, want);
            let Some(step) = self.decide_key(slot, access) else { continue };
            if let Some(change) = step.change() {
                changes_stored_keys |= change.value != slot.before;
                let backs_out = self.settings.options.takes_back;
                if backs_out && change.value.is_none() && self.original(slot).is_none() {
                    decision.removals_without_a_former_value += 1;
                }
            }
            decision.keys.push(step);
        }
        let steps = &mut decision.keys[first_step..];
        if self.settings.projection.annotations {
            self.hold_overflowing_annotations(steps);
        }
        if self.managed.is_written() {
            self.note_ours(keys, steps, access, ours);
        }
        if changes_stored_keys && self.would_start_a_rollout() {
            decision.notices.push(Notice::WillReplacePods { place: self.place.name.to_string() });
        }
    }

    /// Decides one key. Returns `None` if there is nothing to say about it.
    fn decide_key(&self, slot: Slot<'a>, access: Access) -> Option<KeyDecision> {
        // Nothing catches up on an object that is about to go.
        if guards::is_being_deleted(self.attributes.object.is_deleting) && !slot.is_touched {
            return None;
        }
        let (wanted, asked) = self.asked(slot);
        let mut outcome = self.allowed(slot, wanted, asked, access);
        if self.is_enforced(slot) {
            outcome = self.enforced(slot, wanted, outcome);
        }
        if outcome == Outcome::Settled && !matches!(slot.want, Want::Value { .. }) {
            return None;
        }
        let rule = match slot.want {
            Want::Value { rule, .. } => Some(rule),
            Want::Missing { rule } if !self.is_prunable(slot) => Some(rule),
            _ => None,
        };
        Some(KeyDecision {
            place: self.id,
            field: slot.field,
            key: slot.key.to_owned(),
            rule,
            wanted: wanted.map(str::to_owned),
            outcome,
        })
    }

    /// Whether a change of ours to this place would replace Pods that the request leaves running.
    fn would_start_a_rollout(&self) -> bool {
        matches!(self.attributes.operation, Operation::Update { .. })
            && self.id.is_template()
            && self.attributes.object.rolls_out()
            && !self.request_changes_template()
    }

    fn slot(&self, field: Field, key: &'a str, want: Want<'a>) -> Slot<'a> {
        let current = self.place.metadata.get(field, key);
        let before = self.old.and_then(|old| old.metadata.get(field, key));
        Slot {
            field,
            key,
            want,
            current,
            before,
            is_touched: self.is_touched(field, key),
            is_brought_back: current != before && self.is_brought_back(field, key, current),
        }
    }

    /// Whether the request itself brought the key's value, or its absence.
    fn is_touched(&self, field: Field, key: &str) -> bool {
        let current = self.place.metadata.get(field, key);
        self.old.is_none_or(|old| old.metadata.get(field, key) != current)
    }

    /// Returns the `onMissing` that acts on the key, if no rule has a value for it.
    fn on_missing(&self, slot: Slot<'_>) -> Option<OnMissing> {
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
    fn asked(&self, slot: Slot<'a>) -> (Option<&'a str>, Outcome) {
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

    /// Returns what is left of `asked` once the guards have had their say.
    fn allowed(
        &self,
        slot: Slot<'a>,
        wanted: Option<&'a str>,
        asked: Outcome,
        access: Access,
    ) -> Outcome {
        match access {
            Access::Immutable => self.frozen(slot, wanted, asked, Some(Guard::ImmutableTemplate)),
            Access::AwaitingRollout if asked == Outcome::Refused => asked,
            Access::AwaitingRollout => self.frozen(slot, wanted, asked, None),
            Access::Resent if slot.current.is_none() => self.frozen(slot, wanted, asked, None),
            _ if !asked.writes_wanted_value() => asked,
            Access::Open => self.hindrance(slot, wanted).unwrap_or(asked),
            Access::RolledBack | Access::Resent => {
                self.guard(slot, wanted).map_or(Outcome::Deferred, Outcome::Held)
            }
            Access::Owned => Outcome::Held(Guard::OwnedTemplate),
            Access::Foreign(owner) => Outcome::Held(Guard::ForeignTemplate(owner)),
        }
    }

    /// Returns what happens in place of a change in an open place, if something stands in its way.
    fn hindrance(&self, slot: Slot<'a>, wanted: Option<&'a str>) -> Option<Outcome> {
        if let Some(guard) = self.guard(slot, wanted) {
            return Some(Outcome::Held(guard));
        }
        let change = self.change(slot, wanted);
        if let Some(guard) = guards::held_back(self.lookups.cache.cluster, self.attributes, &change)
        {
            return Some(Outcome::Held(guard));
        }
        self.restored_for_a_service(slot, wanted)
    }

    /// Returns the outcome in a template that has to stay as it is stored. `frozen_by` is the reason,
    /// unless the template only waits for its next rollout.
    fn frozen(
        &self,
        slot: Slot<'a>,
        wanted: Option<&'a str>,
        asked: Outcome,
        frozen_by: Option<Guard>,
    ) -> Outcome {
        let changes = asked.writes_wanted_value();
        // What the request itself did to the key is undone, if the guards allow that.
        if self.old.is_some() && slot.is_touched {
            return match self.guard(slot, slot.before) {
                Some(guard) if changes => Outcome::Held(guard),
                Some(_) => asked,
                None if changes && wanted == slot.before => asked,
                None => slot.restored(frozen_by),
            };
        }
        if !changes {
            return asked;
        }
        let guard = frozen_by.or_else(|| self.guard(slot, wanted));
        guard.map_or(Outcome::Deferred, Outcome::Held)
    }

    /// Puts back a label that a Service selects by. A manifest that is sent again lacks the label
    /// that we gave it, and that a Service may have come to depend on.
    fn restored_for_a_service(&self, slot: Slot<'a>, wanted: Option<&'a str>) -> Option<Outcome> {
        if slot.current.is_some() || slot.before == wanted {
            return None;
        }
        let pods = self.former_pods.as_ref()?;
        let change = Move { pods, from: slot.before, ..self.change(slot, wanted) };
        let guard = guards::selecting_service(self.lookups, self.attributes, &change)?;
        self.guard(slot, slot.before).is_none().then(|| slot.restored(Some(guard)))
    }

    /// Describes the key's way from its current value to `to`, for the guards.
    fn change(&self, slot: Slot<'a>, to: Option<&'a str>) -> Move<'_, 'a> {
        let Slot { field, key, current: from, is_touched, .. } = slot;
        Move {
            pods: &self.pods,
            is_template: self.id.is_template(),
            field,
            key,
            from,
            to,
            is_touched,
        }
    }

    /// Returns the first guard that keeps the key from becoming `to`.
    fn guard(&self, slot: Slot<'a>, to: Option<&'a str>) -> Option<Guard> {
        let change = self.change(slot, to);
        if self.is_compared && slot.current.is_none() {
            return Some(Guard::ComparedMetadata);
        }
        if guards::is_outside_backfill(self.attributes, slot.is_touched) {
            return Some(Guard::Backfill);
        }
        if slot.field == Field::Annotations
            && guards::has_copied_annotations(&self.settings.projection, self.attributes)
        {
            return Some(Guard::CopiedAnnotations);
        }
        // Anyone can put an owner that cannot be read above their workload.
        let unread_lineage = || {
            guards::unread_lineage(self.lineage_gap, &change).filter(|_| !self.rejects_holds(slot))
        };
        // A restore creates Pods without their owners. Anyone can pretend that, so an enforced key is corrected.
        let is_coming_back = self.old.is_none()
            && foreign::is_restored(self.attributes.object)
            && !self.rejects_holds(slot);
        guards::no_catch_up(self.settings.options.catch_up, self.attributes, &change)
            .or_else(|| guards::template_selector(self.attributes.object, &change))
            .or_else(|| guards::orphan(self.attributes, &change, is_coming_back))
            .or_else(|| guards::controller_selector(self.lookups, &change))
            .or_else(unread_lineage)
            .or_else(|| guards::dependents(self.lookups.cache.cluster, self.attributes, &change))
            .or_else(|| guards::selecting_service(self.lookups, self.attributes, &change))
    }
}

impl Slot<'_> {
    /// Returns the outcome that leaves the key with `value`.
    fn set_to(self, value: Option<&str>) -> Outcome {
        if self.current == value { Outcome::Settled } else { Outcome::Applied }
    }

    /// Returns the outcome that gives the key back what `oldObject` has.
    fn restored(self, guard: Option<Guard>) -> Outcome {
        Outcome::Restored { to: self.before.map(str::to_owned), guard }
    }
}
