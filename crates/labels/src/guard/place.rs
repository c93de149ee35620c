//! Decides every key of one place: first what the settings ask, then what the guards allow.

use propagator_admission::Field;

use super::access::Access;
use super::checks;
use super::enforcement::Enforcement;
use super::holds::{Context, Holds};
use crate::attributes::Operation;
use crate::decision::{Decision, Guard, KeyDecision, Notice, Outcome};
use crate::desire::Want;
use crate::diff::{Diff, Slot};
use crate::record::Rewrite;
use crate::size;

/// Adds the keys of the place to `decision`, and returns whether its record may be written.
pub(crate) fn judge<'a>(
    diff: &'a Diff<'a>,
    context: Context<'a>,
    decision: &mut Decision,
) -> Rewrite {
    let place = diff.versions.place;
    let access = Access::of(diff, context.goal);
    let holds = Holds::new(diff, context);
    let first_step = decision.keys.len();
    let mut changes_stored_keys = false;
    for slot in diff.slots(access.frozen_keys(diff)) {
        let object = diff.attributes.object;
        if !place.holds(slot.field) || checks::inherits_pod_labels(object, place, slot.field) {
            continue;
        }
        let Some(step) = decide_key(&holds, slot, access) else { continue };
        changes_stored_keys |= step.change().is_some_and(|change| change.value != slot.before);
        decision.keys.push(step);
    }
    hold_overflowing_annotations(diff, &mut decision.keys[first_step..]);
    if changes_stored_keys && would_start_a_rollout(diff) {
        decision.notices.push(Notice::WillReplacePods { place: place.name.to_string() });
    }
    access.rewrite(diff)
}

/// Decides one key. Returns `None` if there is nothing to say about it.
fn decide_key<'a>(holds: &Holds<'a>, slot: Slot<'a>, access: Access) -> Option<KeyDecision> {
    let diff = holds.diff;
    // Nothing catches up on an object that is about to go.
    if checks::is_being_deleted(diff.attributes.object.is_deleting) && !slot.is_touched {
        return None;
    }
    let (wanted, asked) = super::tags::without_harm(diff, slot, diff.asked(slot));
    let mut outcome = holds.allowed(slot, wanted, asked, access);
    if holds.rejects_holds(slot) && diff.attributes.may_be_refused() {
        outcome = Enforcement { holds, slot, wanted }.outcome(outcome);
    }
    let rule = match *slot.want {
        Want::Value { rule, .. } => Some(rule),
        _ if outcome == Outcome::Settled => return None,
        Want::Missing { rule } => Some(rule),
        Want::Nothing => None,
    };
    Some(KeyDecision {
        place: diff.versions.id,
        field: slot.field,
        key: slot.key.to_owned(),
        rule,
        wanted: wanted.map(str::to_owned),
        outcome,
    })
}

/// Whether a change of ours to this place would replace Pods that the request leaves running.
fn would_start_a_rollout(diff: &Diff<'_>) -> bool {
    matches!(diff.attributes.operation, Operation::Update { .. })
        && diff.versions.id.is_template()
        && diff.attributes.object.rolls_out()
        && !diff.request_changes_template()
}

/// Holds every annotation that `steps` would write, if together they do not fit. A choice among
/// them could come out otherwise in a second pass.
fn hold_overflowing_annotations(diff: &Diff<'_>, steps: &mut [KeyDecision]) {
    let place = diff.versions.place;
    let is_written = |step: &KeyDecision| {
        step.field == Field::Annotations
            && step.wanted.is_some()
            && step.outcome.writes_wanted_value()
    };
    // A user's value that we overwrite frees no room, because it moves into the record.
    let moved_bytes = |step: &KeyDecision| {
        let is_theirs = diff.ours.arrived.get(step.field, &step.key).is_none();
        let value = diff.versions.current(step.field, &step.key).filter(|_| is_theirs);
        value.map_or(0, |value| value.len() as isize)
    };
    let moved: isize = steps.iter().filter(|step| is_written(step)).map(moved_bytes).sum();
    let growth = size::annotation_growth(place, steps) + moved;
    if !size::annotations_overflow(diff.attributes.object, place, growth) {
        return;
    }
    for step in steps.iter_mut().filter(|step| is_written(step)) {
        step.outcome = if refuses_a_hold_of(diff, step) {
            Outcome::RefusedHold(Guard::AnnotationsFull)
        } else {
            Outcome::Held(Guard::AnnotationsFull)
        };
    }
}

/// Whether `onHeld: reject` refuses the request rather than let it keep its value for this key.
fn refuses_a_hold_of(diff: &Diff<'_>, step: &KeyDecision) -> bool {
    step.rule.is_some_and(|rule| diff.settings.rules[rule].rejects_holds())
        && diff.versions.is_touched(step.field, &step.key)
        && diff.attributes.may_be_refused()
        && !diff.attributes.is_rolled_back(diff.versions.id, step.field)
}
