//! Finds the records of an object, whichever version they have.

use propagator_admission::json::{Document, Json};
use propagator_admission::{Field, Object, Place, PlaceId};

use super::format::{Entries, Record, Unreadable, VERSION};
use super::version1;
use crate::goal::Removal;
use crate::settings::Options;

pub(super) fn text_in<'p>(place: &'p Place<'_>, options: &Options) -> Option<&'p str> {
    place.metadata.annotations.get(&options.record_annotation)
}

/// Reads the record in one place of `object`. A place without one has an empty record.
pub(super) fn record_in(
    place: &Place<'_>,
    object: &Object<'_>,
    options: &Options,
) -> Result<Record, Unreadable> {
    let Some(text) = text_in(place, options) else { return Ok(Record::default()) };
    let document = Document::parse(text.as_bytes()).map_err(|_| Unreadable::Damaged)?;
    match document.root().get("v").and_then(Json::as_i64) {
        Some(VERSION) => Record::read(document.root(), options),
        Some(1) if place.name == Place::OWN => version1::read(document.root(), object, options),
        Some(version) if version > VERSION => Err(Unreadable::Newer),
        _ => Err(Unreadable::Damaged),
    }
}

/// Returns the record in the object's own metadata. One that cannot be read says nothing.
pub(super) fn own_record(object: &Object<'_>, options: &Options) -> Record {
    record_in(&object[PlaceId::OWN], object, options).unwrap_or_default()
}

/// Returns the entries that stand in the place itself, whether they still hold or not.
pub(super) fn entries_in(place: &Place<'_>, object: &Object<'_>, options: &Options) -> Entries {
    record_in(place, object, options).unwrap_or_default().keys
}

/// Returns the entries of the keys that are ours in a place. `own` is the object's own record.
pub(super) fn ours_in(
    place: &Place<'_>,
    object: &Object<'_>,
    own: &Record,
    options: &Options,
) -> Entries {
    let mut entries = if place.name == Place::OWN {
        own.keys.clone()
    } else {
        entries_in(place, object, options)
    };
    entries.retain_ours(&place.metadata);
    // What waits for the next rollout is newer than what the template says.
    for (field, key, entry) in own.templates.get(&*place.name).into_iter().flat_map(Entries::iter) {
        if place.name != Place::OWN && entry.wrote(place.metadata.get(field, key)) {
            entries.insert(field, key, entry.clone());
        }
    }
    entries
}

/// Returns the paths of the templates that the object's own record speaks of.
pub fn recorded_places(object: &Object<'_>, options: &Options) -> Vec<String> {
    let record = own_record(object, options);
    let earlier = record.earlier.into_iter().map(|earlier| earlier.place);
    let mut places: Vec<String> = record.templates.into_keys().chain(earlier).collect();
    places.retain(|place| place != Place::OWN);
    places
}

/// Tells `removal` what the records of `object` say that we wrote.
pub fn note_written_values(
    removal: &mut Removal,
    object: &Object<'_>,
    namespace: &str,
    options: &Options,
) {
    let own = own_record(object, options);
    // An owned template is an old revision's as often as not, and keeps its record for good.
    let count = if object.controller.is_some() { 1 } else { object.places().len() };
    for place in &object.places()[..count] {
        for (field, key, entry) in ours_in(place, object, &own, options).iter() {
            removal.note(namespace, field, key, entry.wrote.as_deref());
        }
    }
}

/// The changes of labels that take the Pods of one workload out of no selector.
#[derive(Default)]
pub(crate) struct Unselected(Entries);

impl Unselected {
    pub fn noted_on(workload: &Object<'_>, options: &Options) -> Self {
        Self(own_record(workload, options).unselected)
    }

    pub fn allows(&self, key: &str, from: Option<&str>, to: Option<&str>) -> bool {
        let entry = self.0.get(Field::Labels, key);
        entry.is_some_and(|entry| entry.was.value() == from && entry.wrote(to))
    }
}
