//! Joins what was decided for single tags into the annotations that hold them.

use propagator_admission::tags::{TagKey, Tags};
use propagator_admission::{Field, Place};

use crate::attributes::Attributes;
use crate::decision::{JoinedTags, KeyDecision, planned_metadata};

/// Returns each annotation that has to be written for the tags in `keys`.
pub(crate) fn joined(attributes: &Attributes<'_>, keys: &[KeyDecision]) -> Vec<JoinedTags> {
    let mut annotations: Vec<JoinedTags> = Vec::new();
    for step in keys {
        let Some(key) = step.changed_tag() else { continue };
        let is_written_whole = |other: &KeyDecision| {
            (other.place, other.field, &*other.key)
                == (step.place, Field::Annotations, key.annotation)
                && other.change().is_some()
        };
        let is_joined =
            |joined: &JoinedTags| joined.place == step.place && joined.key == key.annotation;
        if annotations.iter().any(is_joined) || keys.iter().any(is_written_whole) {
            continue;
        }
        let planned = planned_metadata(attributes.object, step.place, keys);
        let text = planned.annotations.get(key.annotation).map(str::to_owned);
        annotations.push(JoinedTags { place: step.place, key: key.annotation.to_owned(), text });
    }
    annotations
}

/// Whether two versions of a place have the same tags in an annotation, those in `ours` aside.
pub(crate) fn differ_only_in(ours: &[TagKey<'_>], old: &Place<'_>, new: &Place<'_>) -> bool {
    let others = |place: &Place<'_>| {
        let mut tags: Tags<'_> = place.metadata.tags(*ours.first()?)?;
        for key in ours {
            tags.set(key.tag, None);
        }
        Some(tags.to_text())
    };
    others(old).is_some_and(|old| Some(old) == others(new))
}
