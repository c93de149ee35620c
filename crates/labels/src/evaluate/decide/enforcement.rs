//! Carries out `onHeld: reject`. A guard may keep a value that was there, but none that an
//! untrusted user brings.

use propagator_admission::Field;

use super::{Decider, Slot};
use crate::evaluate::guards::{self, Move};
use crate::evaluate::wanted::Want;
use crate::evaluate::{Guard, Operation, Outcome};
use crate::settings::OnMissing;

impl<'a> Decider<'a> {
    /// Whether the rule that is responsible for the key has `onHeld: reject`.
    pub(super) fn rejects_holds(&self, slot: Slot<'_>) -> bool {
        let (Want::Value { rule, .. } | Want::Missing { rule }) = slot.want else { return false };
        self.settings.rules[rule].rejects_holds()
    }

    /// Whether the key's rule has `onHeld: reject`, and this request may be refused.
    pub(super) fn is_enforced(&self, slot: Slot<'_>) -> bool {
        self.rejects_holds(slot) && self.attributes.may_be_refused()
    }

    /// Returns what becomes of `outcome` for a key that is enforced.
    pub(super) fn enforced(
        &self,
        slot: Slot<'a>,
        wanted: Option<&'a str>,
        outcome: Outcome,
    ) -> Outcome {
        let is_rolled_back = self.attributes.is_rolled_back(self.id, slot.field);
        // Under `onMissing: reject`, only a refusal keeps a value off the Pods.
        let is_claim = matches!(outcome, Outcome::Tolerated | Outcome::Settled)
            && self.on_missing(slot) == Some(OnMissing::Reject)
            && slot.is_touched
            && slot.current.is_some();
        match outcome {
            _ if is_claim && is_rolled_back => self.undone(slot).unwrap_or(outcome),
            _ if is_claim => Outcome::Refused,
            Outcome::Held(_) | Outcome::Deferred if is_rolled_back => {
                self.corrected_in_rollback(slot, wanted).unwrap_or(outcome)
            }
            Outcome::Held(guard) if self.brings_the_hold(slot, wanted, &guard) => {
                Outcome::RefusedHold(guard)
            }
            _ => outcome,
        }
    }

    /// Whether the request itself brings about what `guard` would hold, and so is refused.
    fn brings_the_hold(&self, slot: Slot<'a>, wanted: Option<&'a str>, guard: &Guard) -> bool {
        if matches!(self.attributes.operation, Operation::Audit)
            && guard.is_routine(self.attributes.object)
        {
            return false;
        }
        if matches!(guard, Guard::ForeignTemplate(_)) && !self.could_stay_on_pods(slot, wanted) {
            return false;
        }
        // A key that is only absent is added to each Pod, unless a selector forbids that.
        let is_unwanted = slot.current.is_some()
            || matches!(
                guard,
                Guard::TemplateSelector | Guard::ControllerSelector(_) | Guard::UnreadableTags
            );
        is_unwanted && (slot.is_touched || self.joins_a_service(slot, wanted))
    }

    /// Whether a guard could keep a template's value on its Pods, whose own admission corrects it otherwise.
    fn could_stay_on_pods(&self, slot: Slot<'a>, wanted: Option<&'a str>) -> bool {
        match slot.field {
            Field::Labels => self.is_selected_by_key(slot, wanted),
            Field::Annotations => wanted.is_some_and(|value| {
                let growth = value.len() as isize;
                guards::annotations_overflow(self.attributes.object, self.place, growth)
            }),
        }
    }

    /// Whether the workload or a Service selects the template's Pods by this label.
    fn is_selected_by_key(&self, slot: Slot<'a>, wanted: Option<&'a str>) -> bool {
        let selection = self.attributes.object.template_selection();
        let change = self.change(slot, wanted);
        (slot.field == Field::Labels && selection.may_depend_on(slot.key))
            || guards::selecting_service(self.lookups, self.attributes, &change).is_some()
    }

    /// Whether the request changes other labels so that a Service comes to hold this one.
    fn joins_a_service(&self, slot: Slot<'a>, wanted: Option<&'a str>) -> bool {
        let Some(former_pods) = &self.former_pods else { return false };
        let is_held_on = |pods| {
            let change = Move { pods, ..self.change(slot, wanted) };
            guards::selecting_service(self.lookups, self.attributes, &change).is_some()
        };
        is_held_on(&self.pods) && !is_held_on(former_pods)
    }

    /// A rollback is never refused, and anyone can pretend one. So it keeps its value only where
    /// each Pod will be corrected, now and after any later change on the namespace.
    fn corrected_in_rollback(&self, slot: Slot<'a>, wanted: Option<&'a str>) -> Option<Outcome> {
        let object = self.attributes.object;
        let change = self.change(slot, wanted);
        let could_stay = || !self.id.is_template() || self.is_selected_by_key(slot, wanted);
        let brings_back_a_value = slot.is_touched && slot.current.is_some() && could_stay();
        if !brings_back_a_value && !self.joins_a_service(slot, wanted) {
            return None;
        }
        let is_fallback = matches!(slot.want, Want::Value { is_fallback: true, .. });
        if !is_fallback && guards::template_selector(object, &change).is_none() {
            return Some(Outcome::Applied);
        }
        self.undone(slot)
    }

    /// Undoes what a rollback did to the key, unless the workload's selector forbids that.
    fn undone(&self, slot: Slot<'a>) -> Option<Outcome> {
        let undoing = self.change(slot, slot.before);
        let is_forbidden = guards::template_selector(self.attributes.object, &undoing).is_some();
        (slot.is_touched && !is_forbidden).then(|| slot.restored(None))
    }
}
