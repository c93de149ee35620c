//! Version 2 of the record. It is stored on users' objects, so every later release must go on
//! reading it. `docs/record.md` describes it.

use std::collections::BTreeMap;

use propagator_admission::json::{Json, write_key, write_separator, write_string};
use propagator_admission::tags::TagKey;
use propagator_admission::text::digest;
use propagator_admission::{Field, Metadata, is_key, is_label_value, keys, limits};

use crate::api_server_keys::{Check, api_server_check};
use crate::settings::Options;

pub(super) const VERSION: i64 = 2;

/// The record in one `metadata`. That of a template has only `keys`.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(crate) struct Record {
    pub keys: Entries,
    /// By a template's path, the entries that cannot stand in it: it is a bare map of labels, or a
    /// change of its record would start a rollout.
    pub templates: BTreeMap<String, Entries>,
    /// Values of ours that an old revision holds without an entry. The oldest comes first.
    pub earlier: Vec<Earlier>,
    /// The labels that a waiting template has as `was`, and whose change to `wrote` takes its Pods out
    /// of no selector. `sync` has seen that, and spares each new Pod the lists.
    pub unselected: Entries,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(crate) struct Entries {
    labels: BTreeMap<String, Entry>,
    annotations: BTreeMap<String, Entry>,
}

/// What we did to one key.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Entry {
    /// The [`digest`] of our value, or `None` if we took the key off.
    pub wrote: Option<String>,
    pub was: Was,
}

/// What a key would be without us.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Was {
    Absent,
    Value(String),
    /// Nobody kept it, so the key is removed.
    Unknown,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Earlier {
    pub place: String,
    pub field: Field,
    pub key: String,
    pub entry: Entry,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Unreadable {
    Damaged,
    /// A later release wrote it, and may know better what is in it.
    Newer,
}

impl Was {
    /// Admission runs before the API server validates labels, so it can see a value that no stored
    /// object can have. An attempt to put that back would fail for ever.
    pub fn of(field: Field, value: Option<&str>) -> Self {
        match value {
            None => Self::Absent,
            Some(value) if field == Field::Labels && !is_label_value(value) => Self::Unknown,
            Some(value) => Self::Value(value.to_owned()),
        }
    }

    pub fn value(&self) -> Option<&str> {
        match self {
            Self::Value(value) => Some(value),
            Self::Absent | Self::Unknown => None,
        }
    }
}

impl Entry {
    pub fn new(wrote: Option<&str>, was: Was) -> Self {
        Self { wrote: wrote.map(|value| digest(value).into_owned()), was }
    }

    /// Whether `value` is what we wrote. A key is ours for just as long as that holds.
    pub fn wrote(&self, value: Option<&str>) -> bool {
        self.wrote.as_deref() == value.map(digest).as_deref()
    }

    /// Whether undoing it would change nothing.
    pub fn is_void(&self) -> bool {
        self.wrote(self.was.value())
    }

    fn read(json: Json<'_>, field: Field) -> Result<Self, Unreadable> {
        let [wrote, was, unknown] = json.pick_members(["wrote", "was", "wasUnknown"]);
        let wrote = match wrote.ok_or(Unreadable::Damaged)?.non_null() {
            Some(wrote) => Some(wrote.as_str().ok_or(Unreadable::Damaged)?.into_owned()),
            None => None,
        };
        let was = match unknown {
            Some(_) => Was::Unknown,
            None => Was::of(field, was.and_then(Json::as_str).as_deref()),
        };
        Ok(Self { wrote, was })
    }

    fn write(&self, out: &mut String) {
        out.push_str("{\"wrote\":");
        match &self.wrote {
            Some(wrote) => write_string(out, wrote),
            None => out.push_str("null"),
        }
        match &self.was {
            Was::Absent => {}
            Was::Unknown => out.push_str(",\"wasUnknown\":true"),
            Was::Value(was) => {
                out.push_str(",\"was\":");
                write_string(out, was);
            }
        }
        out.push('}');
    }
}

impl Entries {
    fn map(&self, field: Field) -> &BTreeMap<String, Entry> {
        match field {
            Field::Labels => &self.labels,
            Field::Annotations => &self.annotations,
        }
    }

    fn map_mut(&mut self, field: Field) -> &mut BTreeMap<String, Entry> {
        match field {
            Field::Labels => &mut self.labels,
            Field::Annotations => &mut self.annotations,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.labels.is_empty() && self.annotations.is_empty()
    }

    pub fn get(&self, field: Field, key: &str) -> Option<&Entry> {
        self.map(field).get(key)
    }

    pub fn insert(&mut self, field: Field, key: &str, entry: Entry) {
        self.map_mut(field).insert(key.to_owned(), entry);
    }

    pub fn remove(&mut self, field: Field, key: &str) -> Option<Entry> {
        self.map_mut(field).remove(key)
    }

    pub fn iter(&self) -> impl Iterator<Item = (Field, &str, &Entry)> {
        let labels = self.labels.iter().map(|(key, entry)| (Field::Labels, &**key, entry));
        let annotations =
            self.annotations.iter().map(|(key, entry)| (Field::Annotations, &**key, entry));
        labels.chain(annotations)
    }

    pub fn retain(&mut self, mut keeps: impl FnMut(Field, &str, &Entry) -> bool) {
        for field in Field::BOTH {
            self.map_mut(field).retain(|key, entry| keeps(field, key, entry));
        }
    }

    /// Drops the entries whose key no longer has the value that we wrote.
    pub fn retain_ours(&mut self, metadata: &Metadata<'_>) {
        self.retain(|field, key, entry| entry.wrote(metadata.get(field, key)));
    }

    /// Reads the members `labels` and `annotations` of some object.
    fn read(maps: [Option<Json<'_>>; 2], options: &Options) -> Result<Self, Unreadable> {
        let mut entries = Self::default();
        for (field, map) in Field::BOTH.into_iter().zip(maps) {
            for (key, entry) in map.into_iter().flat_map(Json::members) {
                if may_be_ours(options, field, &key) {
                    entries.insert(field, &key, Entry::read(entry, field)?);
                }
            }
        }
        Ok(entries)
    }

    /// Appends the members `labels` and `annotations`. An empty one is left out.
    fn write(&self, out: &mut String) {
        for field in Field::BOTH.into_iter().filter(|field| !self.map(*field).is_empty()) {
            write_key(out, field.plural());
            out.push('{');
            for (key, entry) in self.map(field) {
                write_key(out, key);
                entry.write(out);
            }
            out.push('}');
        }
    }
}

/// Whether any settings could make us write this key. Anyone who can create an object can write a record.
pub(super) fn may_be_ours(options: &Options, field: Field, key: &str) -> bool {
    let tag = TagKey::read(key).filter(|_| field == Field::Annotations);
    let key = tag.map_or(key, |tag| tag.annotation);
    is_key(field, key)
        && !keys::is_controller_owned(field, key)
        && api_server_check(field, key) != Some(Check::BindsToObject)
        && !options.is_record(field, key)
}

const MAPS: [&str; 2] = ["labels", "annotations"];

impl Record {
    pub fn of_keys(keys: Entries) -> Self {
        Self { keys, ..Self::default() }
    }

    pub(super) fn read(json: Json<'_>, options: &Options) -> Result<Self, Unreadable> {
        let [labels, annotations, templates, earlier, unselected] =
            json.pick(["labels", "annotations", "templates", "earlier", "unselected"]);
        let mut record = Self::of_keys(Entries::read([labels, annotations], options)?);
        record.unselected =
            Entries::read([unselected.and_then(|maps| maps.get("labels")), None], options)?;
        for (place, maps) in templates.into_iter().flat_map(Json::members) {
            record.templates.insert(place.into_owned(), Entries::read(maps.pick(MAPS), options)?);
        }
        for item in earlier.into_iter().flat_map(Json::items).take(limits::EARLIER_VALUES) {
            let place = item.get("in").and_then(Json::as_str).ok_or(Unreadable::Damaged)?;
            let entries = Entries::read(item.pick(MAPS), options)?;
            if let Some((field, key, entry)) = entries.iter().next() {
                record.remember(&place, field, key, entry);
            }
        }
        Ok(record)
    }

    /// Adds a value to `earlier`, unless it is there.
    pub fn remember(&mut self, place: &str, field: Field, key: &str, entry: &Entry) {
        let is_same = |known: &Earlier| known.is_for(place, field, key) && known.entry == *entry;
        if entry.is_void() || self.earlier.iter().any(is_same) {
            return;
        }
        if self.earlier.len() == limits::EARLIER_VALUES {
            self.earlier.remove(0);
        }
        let place = place.to_owned();
        self.earlier.push(Earlier { place, field, key: key.to_owned(), entry: entry.clone() });
    }

    /// Returns the entry that says, from outside of `place`, that we wrote `value` there.
    pub fn entry_for_copy(
        &self,
        place: &str,
        field: Field,
        key: &str,
        value: Option<&str>,
    ) -> Option<&Entry> {
        let waiting = self.templates.get(place).and_then(|entries| entries.get(field, key));
        let earlier = self.earlier.iter().rev().filter(|known| known.is_for(place, field, key));
        let mut entries = waiting.into_iter().chain(earlier.map(|known| &known.entry));
        entries.find(|entry| entry.wrote(value))
    }

    /// Returns the text of the annotation, or `None` if there is nothing to say.
    pub fn to_text(&self) -> Option<String> {
        if *self == Self::default() {
            return None;
        }
        let mut out = String::with_capacity(128);
        out.push_str("{\"v\":2");
        self.keys.write(&mut out);
        if !self.templates.is_empty() {
            out.push_str(",\"templates\":{");
            for (place, entries) in &self.templates {
                write_key(&mut out, place);
                out.push('{');
                entries.write(&mut out);
                out.push('}');
            }
            out.push('}');
        }
        if !self.earlier.is_empty() {
            out.push_str(",\"earlier\":[");
            self.earlier.iter().for_each(|earlier| earlier.write(&mut out));
            out.push(']');
        }
        if !self.unselected.is_empty() {
            out.push_str(",\"unselected\":{");
            self.unselected.write(&mut out);
            out.push('}');
        }
        out.push('}');
        Some(out)
    }
}

impl Earlier {
    fn is_for(&self, place: &str, field: Field, key: &str) -> bool {
        self.key == key && self.field == field && self.place == place
    }

    fn write(&self, out: &mut String) {
        let mut entries = Entries::default();
        entries.insert(self.field, &self.key, self.entry.clone());
        write_separator(out);
        out.push_str("{\"in\":");
        write_string(out, &self.place);
        entries.write(out);
        out.push('}');
    }
}
