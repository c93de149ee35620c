//! Requests for an object that is being deleted. A finalizer can keep such an object running for
//! ever, so it must not be free to relabel. But nothing of ours may keep the finalizer in place.

use std::borrow::Cow;
use std::collections::BTreeSet;

use propagator_admission::json::{self, Json};
use propagator_admission::object::Outline;
use propagator_admission::text::Clipped;
use propagator_admission::{KeyChange, Object, PlaceId, Verdict, Warnings, limits};

use crate::settings::{Action, Settings};
use crate::verdict::is_judged_without_an_entry;

/// Whether an UPDATE changes the object's labels, its annotations or its selector. Any other
/// UPDATE of a terminating object is admitted before the settings are read.
pub(super) fn concerns_terminating(new: &Outline<'_>, old: &Outline<'_>) -> bool {
    let mut pairs = judged_parts(new).into_iter().zip(judged_parts(old));
    pairs.any(|pair| match pair {
        (Some(new), Some(old)) => !json::equal(new, old),
        (new, old) => new.is_some() != old.is_some(),
    })
}

fn judged_parts<'a>(outline: &Outline<'a>) -> [Option<Json<'a>>; 3] {
    let [labels, annotations] = outline.maps.map(|map| map?.non_null());
    [labels, annotations, outline.spec.and_then(|spec| spec.get("selector"))]
}

/// Whether the request removes a finalizer. Its rejection would keep the object, and with it the
/// whole namespace.
pub(super) fn removes_a_finalizer(new: Json<'_>, old: Json<'_>) -> bool {
    let kept: BTreeSet<_> = finalizers(new).collect();
    finalizers(old).any(|finalizer| !kept.contains(&finalizer))
}

fn finalizers(object: Json<'_>) -> impl Iterator<Item = Cow<'_, str>> {
    let list = object.get("metadata").and_then(|metadata| metadata.get("finalizers"));
    list.into_iter().flat_map(Json::items).filter_map(Json::as_str)
}

/// Admits a request that would have been refused for `reason`, with our keys as they were before.
pub(super) fn admit_without_its_keys<'a>(
    settings: &Settings,
    object: &Object<'a>,
    old: &Object<'_>,
    reason: &str,
) -> Verdict<'a> {
    let is_ours = |field, key| {
        settings.options.is_record(field, key)
            || settings.entries_for(field, key).next().is_some()
            || is_judged_without_an_entry(settings, object, field, key)
    };
    let mut keys = old.metadata().differing_keys(object.metadata());
    let mutates = settings.options.action == Action::Mutate;
    keys.retain(|(field, key)| mutates && is_ours(*field, key));
    keys.sort();
    let put_back = |(field, key)| KeyChange {
        place: PlaceId::OWN,
        field,
        key,
        value: old.metadata().get(field, key),
    };
    let changes: Vec<_> = keys.into_iter().map(put_back).collect();

    let mut warnings = Warnings::default();
    warnings
        .add(&"admitted only because it removes a finalizer. Send the change of keys by itself");
    warnings.add(&Clipped(reason, limits::WARNING_CHARS));
    Verdict::accept(object, &changes, warnings.finish("kubectl propagate preview"))
}
