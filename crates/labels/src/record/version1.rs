//! Reads version 1 of the record as version 2. No other file knows this format.
//!
//! ```json
//! {"v":1,"places":{"metadata":{"labels":["team"]},"spec.template":{"labels":["team"]}},
//!  "before":[["metadata","labels","team","web"]],"removed":[["spec.template","labels","team","blue"]]}
//! ```
//!
//! It stood on the object alone. `places` lists the keys that are ours, whatever their value. `before`
//! has their former values, and those of keys that we took off. `removed` has the digests of values
//! that a rollback may bring back.

use std::collections::BTreeMap;

use propagator_admission::json::Json;
use propagator_admission::{Field, Object, Place};

use super::format::{Entry, Record, Unreadable, Was, may_be_ours};
use crate::settings::Options;

/// A place's name, a field and a key.
type Address = (String, Field, String);

/// `object` is the one that the record stands on, and tells the values that we wrote.
pub(super) fn read(
    json: Json<'_>,
    object: &Object<'_>,
    options: &Options,
) -> Result<Record, Unreadable> {
    let [places, before, removed] = json.pick(["places", "before", "removed"]);
    let mut former_values = BTreeMap::new();
    for (address, value) in rows(before, options) {
        let was = Was::of(address.1, value.as_deref());
        former_values.entry(address).or_insert(was);
    }

    let mut record = Record::default();
    for (address, digest) in rows(removed, options) {
        let was = former_values.get(&address).cloned().unwrap_or(Was::Absent);
        let (place, field, key) = address;
        if digest.is_some() {
            record.remember(&place, field, &key, &Entry { wrote: digest, was });
        }
    }
    for address in listed_keys(places.ok_or(Unreadable::Damaged)?, options)? {
        let was = former_values.remove(&address).unwrap_or(Was::Unknown);
        let (place, field, key) = address;
        let holder = object.places().iter().find(|candidate| candidate.name == place);
        let Some(holder) = holder else {
            // The settings do not tell where this kind has its templates. The name lets `remove` find them.
            record.templates.entry(place).or_default();
            continue;
        };
        if let Some(value) = holder.metadata.get(field, &key) {
            add(&mut record, object, (place, field, key), Entry::new(Some(value), was));
        }
    }
    // What is left are the keys that we took off.
    for ((place, field, key), was) in former_values {
        let entry = Entry::new(None, was);
        if place == Place::OWN {
            add(&mut record, object, (place, field, key), entry);
        } else {
            // As an entry it would be undone at once, and an upgrade would restart the Pods.
            record.remember(&place, field, &key, &entry);
        }
    }
    Ok(record)
}

fn add(record: &mut Record, object: &Object<'_>, (place, field, key): Address, entry: Entry) {
    let is_own = place == Place::OWN;
    // A Pod took the value in its template for its former one. Its owner may know better.
    let is_inherited = is_own && object.controller.is_some() && entry.wrote.is_some();
    if entry.is_void() && !is_inherited {
        return;
    }
    let entries =
        if is_own { &mut record.keys } else { record.templates.entry(place).or_default() };
    entries.insert(field, &key, entry);
}

fn listed_keys(places: Json<'_>, options: &Options) -> Result<Vec<Address>, Unreadable> {
    // Each key repeats its place, so a longer one could take much more memory than the request.
    const LONGEST_PLACE: usize = 1024;
    let mut listed = Vec::new();
    for (place, lists) in places.members().filter(|(place, _)| place.len() <= LONGEST_PLACE) {
        for field in Field::BOTH {
            for key in lists.get(field.plural()).into_iter().flat_map(Json::items) {
                let key = key.as_str().ok_or(Unreadable::Damaged)?;
                if may_be_ours(options, field, &key) {
                    listed.push((place.to_string(), field, key.into_owned()));
                }
            }
        }
    }
    Ok(listed)
}

/// Reads a list of `[place, field, key, value]`.
fn rows(list: Option<Json<'_>>, options: &Options) -> Vec<(Address, Option<String>)> {
    let read_row = |row: Json<'_>| {
        let mut items = row.items();
        let mut next_text = || Some(items.next()?.as_str()?.into_owned());
        let place = next_text()?;
        let field = next_text()?;
        let key = next_text()?;
        let value = next_text();
        let field = Field::BOTH.into_iter().find(|known| known.plural() == field)?;
        may_be_ours(options, field, &key).then_some(((place, field, key), value))
    };
    list.into_iter().flat_map(Json::items).filter_map(read_row).collect()
}
