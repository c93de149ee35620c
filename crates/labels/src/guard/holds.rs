//! What the guards leave of the change that the settings ask for one key.

use std::cell::OnceCell;

use propagator_admission::{Field, LookupFailure, Metadata};

use super::access::Access;
use super::checks::{self, Move};
use super::dependents;
use super::selected::SelectedPods;
use crate::attributes::{Attributes, Versions};
use crate::decision::{Guard, Outcome};
use crate::desire::Want;
use crate::diff::{Diff, Slot};
use crate::goal::Goal;
use crate::lookups::Lookups;
use crate::record::Unselected;
use crate::writers;

/// What the guards go by in every place of one object.
#[derive(Clone, Copy)]
pub(crate) struct Context<'a> {
    pub lookups: &'a Lookups<'a>,
    /// The owner that could not be read, if the choice of rules depended on the owners.
    pub lineage_gap: Option<&'a LookupFailure>,
    pub goal: Goal<'a>,
    /// While backing out of a ReplicaSet, what its Deployment will go on copying to it.
    pub still_copied: Option<&'a Metadata<'a>>,
}

/// The guards of one place.
pub(super) struct Holds<'a> {
    pub diff: &'a Diff<'a>,
    pub attributes: &'a Attributes<'a>,
    pub lookups: &'a Lookups<'a>,
    context: Context<'a>,
    /// Whether this is the own metadata of a workload whose deployer objects to added keys.
    is_compared: bool,
    /// What the owner of a new Pod says about its labels.
    unselected: OnceCell<Unselected>,
    pub pods: SelectedPods<'a>,
    /// The Pods of `oldObject`, if the request changes their labels or their placement.
    pub former_pods: Option<SelectedPods<'a>>,
}

impl<'a> Holds<'a> {
    pub fn new(diff: &'a Diff<'a>, context: Context<'a>) -> Self {
        let Versions { id, place, old } = diff.versions;
        let relabelled = old.filter(|old| {
            old.metadata.labels != place.metadata.labels || old.placement != place.placement
        });
        Self {
            diff,
            attributes: diff.attributes,
            lookups: context.lookups,
            context,
            is_compared: !id.is_template()
                && writers::compares_own_metadata(&diff.settings.options, diff.attributes.object),
            unselected: OnceCell::new(),
            pods: SelectedPods::new(place, id.is_template()),
            former_pods: relabelled.map(|old| SelectedPods::new(old, id.is_template())),
        }
    }

    /// Whether the rule that is responsible for the key has `onHeld: reject`.
    pub fn rejects_holds(&self, slot: Slot<'_>) -> bool {
        let (Want::Value { rule, .. } | Want::Missing { rule }) = slot.want else { return false };
        self.diff.settings.rules[*rule].rejects_holds()
    }

    /// Whether the object's owner would write this annotation again.
    fn is_copied(&self, slot: Slot<'_>) -> bool {
        let is_still_copied = |owner: &Metadata<'_>| {
            slot.current.is_some() && owner.get(slot.field, slot.key) == slot.current
        };
        slot.field == Field::Annotations
            && writers::has_copied_annotations(&self.diff.settings.projection, self.attributes)
            && self.context.still_copied.is_none_or(is_still_copied)
            && !(self.diff.undos.get(slot.field, slot.key).is_some()
                && self.diff.undoing.is_stranded(slot.field, slot.key))
    }

    /// Returns what is left of `asked` once the guards have had their say.
    pub fn allowed(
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
            Access::Open if asked == Outcome::Settled && slot.is_touched => {
                self.as_planned(slot, wanted).unwrap_or(asked)
            }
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
        if let Some(outcome) = self.as_planned(slot, wanted) {
            return Some(outcome);
        }
        if let Some(guard) = self.guard(slot, wanted) {
            return Some(Outcome::Held(guard));
        }
        let change = self.change(slot, wanted);
        let is_removal = !matches!(slot.want, Want::Value { .. });
        if let Some(guard) =
            checks::held_back(self.lookups.cache.cluster, self.attributes, &change, is_removal)
        {
            return Some(Outcome::Held(guard));
        }
        self.restored_for_a_dependent(slot, wanted)
    }

    /// Leaves a key as Terraform's plan has it, which is as it is stored.
    fn as_planned(&self, slot: Slot<'a>, wanted: Option<&'a str>) -> Option<Outcome> {
        if !checks::is_planned(self.attributes, self.diff.versions.id.is_template()) {
            return None;
        }
        if !slot.is_touched {
            return Some(Outcome::Held(Guard::Planned));
        }
        let stored = self.diff.ours.stored.get(slot.field, slot.key)?;
        let is_sent_again = stored.was.value() == slot.current;
        (is_sent_again && slot.before != wanted).then(|| slot.restored(Some(Guard::Planned)))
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
        if self.diff.versions.old.is_some() && slot.is_touched {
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

    /// Puts back a label that something selects by. A manifest that is sent again lacks the label
    /// that we gave it, and that a Service may have come to depend on.
    fn restored_for_a_dependent(&self, slot: Slot<'a>, wanted: Option<&'a str>) -> Option<Outcome> {
        if slot.current.is_some() || slot.before == wanted {
            return None;
        }
        let pods = self.former_pods.as_ref()?;
        let change =
            Move { pods, from: slot.before, is_touched: false, ..self.change(slot, wanted) };
        change.from?;
        let guard = dependents::losing(self.lookups, self.attributes, &change)?;
        self.guard(slot, slot.before).is_none().then(|| slot.restored(Some(guard)))
    }

    /// Describes the key's way from its current value to `to`, for the guards.
    pub fn change(&self, slot: Slot<'a>, to: Option<&'a str>) -> Move<'_, 'a> {
        let Slot { field, key, current: from, is_touched, .. } = slot;
        Move {
            pods: &self.pods,
            is_template: self.diff.versions.id.is_template(),
            field,
            key,
            from,
            to,
            is_touched,
            is_enforced: self.rejects_holds(slot),
        }
    }

    /// Returns the first guard that keeps the key from becoming `to`.
    fn guard(&self, slot: Slot<'a>, to: Option<&'a str>) -> Option<Guard> {
        let change = self.change(slot, to);
        if self.is_compared && slot.current.is_none() {
            return Some(Guard::ComparedMetadata);
        }
        if checks::is_outside_backfill(self.attributes, slot.is_touched) {
            return Some(Guard::Backfill);
        }
        if self.is_copied(slot) {
            return Some(Guard::CopiedAnnotations);
        }
        if checks::has_unreadable_tags(self.diff.versions.place, slot.key) {
            return Some(Guard::UnreadableTags);
        }
        // Anyone can put an owner that cannot be read above their workload.
        let unread_lineage = || {
            checks::unread_lineage(self.context.lineage_gap, &change)
                .filter(|_| !self.rejects_holds(slot))
        };
        // A restore creates Pods without their owners. Anyone can pretend that, so an enforced key is corrected.
        let is_coming_back = self.diff.versions.old.is_none()
            && writers::is_restored(self.attributes.object)
            && !self.rejects_holds(slot);
        checks::no_catch_up(self.diff.settings.options.catch_up, self.attributes, &change)
            .or_else(|| checks::template_selector(self.attributes.object, &change))
            .or_else(|| checks::orphan(self.attributes, &change, is_coming_back))
            .or_else(|| checks::controller_selector(self.lookups, &change))
            .or_else(unread_lineage)
            .or_else(|| self.dependent_losing(&change))
    }

    fn dependent_losing(&self, change: &Move<'_, '_>) -> Option<Guard> {
        let unselected = || {
            self.unselected.get_or_init(|| {
                let object = self.attributes.object;
                let is_a_new_pod = object.is_pod() && self.attributes.old().is_none();
                let owner =
                    is_a_new_pod.then(|| self.lookups.controller()?.as_ref().ok()).flatten();
                let options = &self.diff.settings.options;
                owner.map(|owner| Unselected::noted_on(owner, options)).unwrap_or_default()
            })
        };
        if change.field == Field::Labels
            && change.from.is_some()
            && unselected().allows(change.key, change.from, change.to)
        {
            return None;
        }
        dependents::losing(self.lookups, self.attributes, change)
    }
}
