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
    /// See `TargetingView`.
    pub lineage_gap: Option<&'a LookupFailure>,
    pub managed: &'a Managed,
}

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
    Owned,
    Foreign(TemplateOwner),
    Immutable,
    AwaitingRollout,
    /// Under `onRollout`, a rollback's template is left as it was sent.
    RolledBack,
    /// The same, but the keys that the request drops are put back.
    Resent,
}

/// One key of the place.
#[derive(Clone, Copy)]
struct Slot<'a> {
    field: Field,
    key: &'a str,
    want: Want<'a>,
    current: Option<&'a str>,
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
        let first_step = decision.keys.len();
        let mut starts_rollout = false;
        let widened = self.widened_keys(access);
        for (&(field, key), &want) in widened.as_ref().unwrap_or(&self.wanted.keys) {
            if !self.place.holds(field)
                || guards::inherits_pod_labels(self.attributes.object, self.place, field)
            {
                continue;
            }
            let slot = self.slot(field, key, want);
            // Nothing catches up on an object that is about to go.
            if guards::is_being_deleted(self.attributes.object.is_deleting) && !slot.is_touched {
                continue;
            }
            let (wanted, asked) = self.asked(slot);
            let outcome = self.allowed(slot, wanted, asked, access);
            let outcome =
                if self.is_enforced(slot) { self.enforced(slot, wanted, outcome) } else { outcome };
            if outcome == Outcome::Settled && !matches!(want, Want::Value { .. }) {
                continue;
            }
            let rule = match want {
                Want::Value { rule, .. } => Some(rule),
                Want::Missing { rule } if !self.is_prunable(slot) => Some(rule),
                _ => None,
            };
            let (key, wanted) = (key.to_owned(), wanted.map(str::to_owned));
            let step = KeyDecision { place: self.id, field, key, rule, wanted, outcome };
            let removes = step.change().is_some_and(|change| change.value.is_none());
            if removes && self.settings.options.takes_back && self.original(slot).is_none() {
                decision.removals_without_a_former_value += 1;
            }
            starts_rollout |= step.change().is_some_and(|change| change.value != slot.before);
            decision.keys.push(step);
        }
        if self.settings.projection.annotations {
            self.hold_overflowing_annotations(&mut decision.keys[first_step..]);
        }
        if self.managed.is_written() {
            self.note_ours(
                widened.as_ref().unwrap_or(&self.wanted.keys),
                &decision.keys[first_step..],
                access,
                ours,
            );
        }
        let is_update = matches!(self.attributes.operation, Operation::Update { .. });
        if starts_rollout
            && is_update
            && self.id.is_template()
            && self.attributes.object.rolls_out()
            && !self.request_changes_template()
        {
            decision.notices.push(Notice::WillReplacePods { place: self.place.name.to_string() });
        }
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

    /// The value that the settings want, and what they ask to have done about it.
    fn asked(&self, slot: Slot<'a>) -> (Option<&'a str>, Outcome) {
        if let Some(original) = self.original(slot) {
            return (
                original,
                if slot.current == original { Outcome::Settled } else { Outcome::Applied },
            );
        }
        let is_rolled_back = self.attributes.is_rolled_back(self.id, slot.field);
        let may_reject = slot.is_touched
            && self.attributes.user == User::Untrusted
            && guards::controller(self.attributes).is_none()
            && !is_rolled_back;
        match slot.want {
            Want::Value { value, .. } if slot.current == Some(value) => {
                (Some(value), Outcome::Settled)
            }
            Want::Value { value, .. } if slot.current.is_none() => (Some(value), Outcome::Applied),
            Want::Value { rule, value, is_fallback } => {
                let outcome = match self.settings.rules[rule].on_conflict {
                    OnConflict::Keep => Outcome::Kept,
                    _ if is_fallback => Outcome::Held(Guard::SourceUnread),
                    OnConflict::Overwrite => Outcome::Applied,
                    OnConflict::Reject if may_reject => Outcome::Refused,
                    OnConflict::Reject => Outcome::Overruled,
                };
                (Some(value), outcome)
            }
            Want::Missing { rule } if self.settings.rules[rule].on_missing == OnMissing::Remove => {
                (None, if slot.current.is_some() { Outcome::Applied } else { Outcome::Settled })
            }
            // A new object needs the source to have the key. Later, only a claim to it is refused.
            Want::Missing { .. }
                if may_reject && (slot.current.is_some() || self.attributes.old().is_none()) =>
            {
                (None, Outcome::Refused)
            }
            _ if self.is_prunable(slot) => (None, Outcome::Applied),
            // Pods never see this map, so nothing would correct a claim that is made in it.
            Want::Missing { .. }
                if !self.id.is_template()
                    && is_rolled_back
                    && slot.is_touched
                    && slot.current.is_some() =>
            {
                (None, slot.restored(None))
            }
            Want::Missing { .. } if !self.id.is_template() => (None, Outcome::Tolerated),
            _ => (slot.current, Outcome::Settled),
        }
    }

    /// What is left of `asked` once the guards have had their say.
    fn allowed(
        &self,
        slot: Slot<'a>,
        wanted: Option<&'a str>,
        asked: Outcome,
        access: Access,
    ) -> Outcome {
        let changes = matches!(asked, Outcome::Applied | Outcome::Overruled);
        let frozen_by = match access {
            Access::Open if changes => {
                let cluster = self.lookups.cache.cluster;
                let held_back =
                    || guards::held_back(cluster, self.attributes, &self.change(slot, wanted));
                let held = self.guard(slot, wanted).or_else(held_back).map(Outcome::Held);
                return held.or_else(|| self.restored_for_a_service(slot, wanted)).unwrap_or(asked);
            }
            Access::Resent if slot.current.is_none() => None,
            Access::RolledBack | Access::Resent if changes => {
                return self.guard(slot, wanted).map_or(Outcome::Deferred, Outcome::Held);
            }
            Access::RolledBack | Access::Resent => return asked,
            Access::Owned if changes => return Outcome::Held(Guard::OwnedTemplate),
            Access::Foreign(owner) if changes => {
                return Outcome::Held(Guard::ForeignTemplate(owner));
            }
            Access::Open | Access::Owned | Access::Foreign(_) => return asked,
            Access::AwaitingRollout if asked == Outcome::Refused => return asked,
            Access::AwaitingRollout => None,
            Access::Immutable => Some(Guard::ImmutableTemplate),
        };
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
        frozen_by.or_else(|| self.guard(slot, wanted)).map_or(Outcome::Deferred, Outcome::Held)
    }

    /// A manifest that is sent again lacks the label that we gave it, and that a Service may have
    /// come to select by.
    fn restored_for_a_service(&self, slot: Slot<'a>, wanted: Option<&'a str>) -> Option<Outcome> {
        if slot.current.is_some() || slot.before == wanted {
            return None;
        }
        let pods = self.former_pods.as_ref()?;
        let change = Move { pods, from: slot.before, ..self.change(slot, wanted) };
        let guard = guards::selecting_service(self.lookups, self.attributes, &change)?;
        self.guard(slot, slot.before).is_none().then(|| slot.restored(Some(guard)))
    }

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
    /// The key gets back what `oldObject` has.
    fn restored(self, guard: Option<Guard>) -> Outcome {
        Outcome::Restored { to: self.before.map(str::to_owned), guard }
    }
}
