//! Keeps a place's annotations within what the API server accepts.

use propagator_admission::{Field, Object, Place, limits};

use crate::decision::KeyDecision;

/// Controllers copy a workload's annotations to what it makes, and add their own.
fn annotation_reserve(object: &Object<'_>) -> usize {
    if object.has_templates() { limits::ANNOTATION_RESERVE } else { 0 }
}

/// The API server refuses metadata with more than 256 KiB of annotations.
pub(crate) fn annotations_overflow(object: &Object<'_>, place: &Place<'_>, growth: isize) -> bool {
    if growth <= 0 {
        return false;
    }
    let allowed = limits::ANNOTATION_BYTES - annotation_reserve(object);
    let Some(allowed_now) = allowed.checked_sub(growth.unsigned_abs()) else { return true };
    place.has_more_annotation_bytes_than(allowed_now)
}

/// Returns by how many bytes `steps` make the annotations of `place` grow.
pub(crate) fn annotation_growth(place: &Place<'_>, steps: &[KeyDecision]) -> isize {
    let changes = steps.iter().filter_map(KeyDecision::change);
    let of_annotations = changes.filter(|change| change.field == Field::Annotations);
    of_annotations.map(|change| growth(place, change.key, change.value)).sum()
}

/// Returns by how many bytes the annotations grow if `key` gets `value`.
pub(crate) fn growth(place: &Place<'_>, key: &str, value: Option<&str>) -> isize {
    let size = |value: Option<&str>| value.map_or(0, |value| (key.len() + value.len()) as isize);
    size(value) - size(place.metadata.annotations.get(key))
}
