//! Carries out `onHeld: reject`. A guard may keep a value that was there, but none that an
//! untrusted user brings.

use propagator_admission::{Field, Selector};

use super::checks::{self, Move};
use super::dependents;
use super::holds::Holds;
use super::selected::SelectedPods;
use crate::attributes::Operation;
use crate::decision::{Guard, Outcome, TagHarm};
use crate::desire::Want;
use crate::diff::Slot;
use crate::settings::OnMissing;
use crate::size;

/// One key that is enforced, with the value that it should have.
pub(super) struct Enforcement<'h, 'a> {
    pub holds: &'h Holds<'a>,
    pub slot: Slot<'a>,
    pub wanted: Option<&'a str>,
}

impl Enforcement<'_, '_> {
    /// Returns what becomes of the outcome that the guards have left.
    pub fn outcome(&self, outcome: Outcome) -> Outcome {
        let is_rolled_back =
            self.holds.attributes.is_rolled_back(self.holds.diff.versions.id, self.slot.field);
        // Under `onMissing: reject`, only a refusal keeps a value off the Pods.
        let is_claim = matches!(outcome, Outcome::Tolerated | Outcome::Settled)
            && self.holds.diff.on_missing(self.slot) == Some(OnMissing::Reject)
            && self.slot.is_touched
            && self.slot.current.is_some();
        match outcome {
            _ if is_claim && is_rolled_back => self.undone().unwrap_or(outcome),
            _ if is_claim => Outcome::Refused,
            Outcome::Held(_) | Outcome::Deferred if is_rolled_back => {
                self.corrected_in_rollback().unwrap_or(outcome)
            }
            Outcome::Held(guard) if self.brings_the_hold(&guard) => Outcome::RefusedHold(guard),
            _ => outcome,
        }
    }

    /// Whether the request itself brings about what `guard` would hold, and so is refused.
    fn brings_the_hold(&self, guard: &Guard) -> bool {
        if matches!(self.holds.attributes.operation, Operation::Audit)
            && guard.is_routine(self.holds.attributes.object)
        {
            return false;
        }
        // The teams that share a load balancer have to agree on one value, which is no team's own.
        if *guard == Guard::HarmfulTag(TagHarm::SharedLoadBalancer) {
            return false;
        }
        if matches!(guard, Guard::ForeignTemplate(_)) && !self.could_stay_on_pods() {
            return false;
        }
        // A key that is only absent is added to each Pod, unless a selector forbids that.
        let is_unwanted = self.slot.current.is_some()
            || matches!(
                guard,
                Guard::TemplateSelector | Guard::ControllerSelector(_) | Guard::UnreadableTags
            );
        is_unwanted && (self.slot.is_touched || self.joins_a_selector())
    }

    /// Whether a guard could keep a template's value on its Pods, whose own admission corrects it otherwise.
    fn could_stay_on_pods(&self) -> bool {
        match self.slot.field {
            Field::Labels => self.is_selected_by_key(),
            Field::Annotations => self.wanted.is_some_and(|value| {
                let growth = value.len() as isize;
                size::annotations_overflow(
                    self.holds.attributes.object,
                    self.holds.diff.versions.place,
                    growth,
                )
            }),
        }
    }

    /// Whether the workload or anything else selects the template's Pods by this label.
    fn is_selected_by_key(&self) -> bool {
        let selection = self.holds.attributes.object.template_selection();
        let change = self.holds.change(self.slot, self.wanted);
        (self.slot.field == Field::Labels && selection.may_depend_on(self.slot.key))
            || self.is_placed_by_key(&self.holds.pods)
            || dependents::losing(self.holds.lookups, self.holds.attributes, &change).is_some()
    }

    /// Whether a template has the label, and an affinity or a spread constraint that names it.
    /// One that allows today's value may still hold the template's after the next relabel.
    fn is_placed_by_key(&self, pods: &SelectedPods<'_>) -> bool {
        let names_the_key =
            |selector: &Selector| !selector.requirements_on(self.slot.key).is_empty();
        self.holds.diff.versions.id.is_template()
            && self.slot.field == Field::Labels
            && self.slot.current.is_some()
            && pods.place.placement.iter().any(names_the_key)
    }

    /// Whether the request changes other labels, or the placement, so that a selector comes to hold this one.
    fn joins_a_selector(&self) -> bool {
        let Some(former_pods) = &self.holds.former_pods else { return false };
        if self.is_placed_by_key(&self.holds.pods) && !self.is_placed_by_key(former_pods) {
            return true;
        }
        let is_held_on = |pods| {
            let change = self.holds.change(self.slot, self.wanted);
            // Each new Pod brings its template's value, and fewer selectors hold such a value.
            let change =
                Move { pods, is_touched: change.is_touched || change.is_template, ..change };
            dependents::losing(self.holds.lookups, self.holds.attributes, &change).is_some()
        };
        is_held_on(&self.holds.pods) && !is_held_on(former_pods)
    }

    /// A rollback is never refused, and anyone can pretend one. So it keeps its value only where
    /// each Pod will be corrected, now and after any later change on the namespace.
    fn corrected_in_rollback(&self) -> Option<Outcome> {
        let object = self.holds.attributes.object;
        let change = self.holds.change(self.slot, self.wanted);
        let could_stay = || !self.holds.diff.versions.id.is_template() || self.is_selected_by_key();
        let brings_back_a_value =
            self.slot.is_touched && self.slot.current.is_some() && could_stay();
        if !brings_back_a_value && !self.joins_a_selector() {
            return None;
        }
        let is_fallback = matches!(self.slot.want, Want::Value { is_fallback: true, .. });
        if !is_fallback && checks::template_selector(object, &change).is_none() {
            return Some(Outcome::Applied);
        }
        self.undone()
    }

    /// Undoes what a rollback did to the key, unless the workload's selector forbids that.
    fn undone(&self) -> Option<Outcome> {
        let undoing = self.holds.change(self.slot, self.slot.before);
        let is_forbidden =
            checks::template_selector(self.holds.attributes.object, &undoing).is_some();
        (self.slot.is_touched && !is_forbidden).then(|| self.slot.restored(None))
    }
}
