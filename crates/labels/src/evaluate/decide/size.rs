//! Keeps a place's annotations within what the API server accepts.

use propagator_admission::{Field, KeyChange, Object, Place, PlaceId};

use super::Decider;
use crate::evaluate::{Guard, KeyDecision, Outcome, guards};

/// Whether the object's own metadata can take `record` beside what `keys` write.
pub fn has_room_for_record(
    object: &Object<'_>,
    keys: &[KeyDecision],
    record: KeyChange<'_>,
) -> bool {
    let own = &object[PlaceId::OWN];
    let own_steps = &keys[..keys.partition_point(|key| !key.place.is_template())];
    let record_growth = growth(own, record.key, record.value);
    if record_growth <= 0 {
        return true;
    }
    !guards::annotations_overflow(object, own, record_growth + annotation_growth(own, own_steps))
}

impl Decider<'_> {
    /// Holds every annotation that `steps` would write, if together they do not fit. A choice among
    /// them could come out otherwise in a second pass.
    pub(super) fn hold_overflowing_annotations(&self, steps: &mut [KeyDecision]) {
        let growth = annotation_growth(self.place, steps);
        if !guards::annotations_overflow(self.attributes.object, self.place, growth) {
            return;
        }
        for step in steps {
            let writes_a_value = step.wanted.is_some() && step.outcome.writes_wanted_value();
            if step.field != Field::Annotations || !writes_a_value {
                continue;
            }
            step.outcome = if self.refuses_a_hold_of(step) {
                Outcome::RefusedHold(Guard::AnnotationsFull)
            } else {
                Outcome::Held(Guard::AnnotationsFull)
            };
        }
    }

    /// Whether `onHeld: reject` refuses the request rather than let it keep its value for this key.
    fn refuses_a_hold_of(&self, step: &KeyDecision) -> bool {
        step.rule.is_some_and(|rule| self.settings.rules[rule].rejects_holds())
            && self.is_touched(step.field, &step.key)
            && self.attributes.may_be_refused()
            && !self.attributes.is_rolled_back(self.id, step.field)
    }
}

/// Returns by how many bytes `steps` make the annotations of `place` grow.
fn annotation_growth(place: &Place<'_>, steps: &[KeyDecision]) -> isize {
    let changes = steps
        .iter()
        .filter_map(KeyDecision::change)
        .filter(|change| change.field == Field::Annotations);
    changes.map(|change| growth(place, change.key, change.value)).sum()
}

fn growth(place: &Place<'_>, key: &str, value: Option<&str>) -> isize {
    let size = |value: Option<&str>| value.map_or(0, |value| (key.len() + value.len()) as isize);
    size(value) - size(place.metadata.annotations.get(key))
}
