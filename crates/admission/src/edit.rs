//! Puts changes back into the text that arrived.

use crate::custom_kind::Shape;
use crate::json::{Json, write_key, write_separator, write_string};
use crate::keys::Field;
use crate::object::{Object, PlaceId, Site};

/// One key to set. Without a value, the key is removed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct KeyChange<'a> {
    pub place: PlaceId,
    pub field: Field,
    pub key: &'a str,
    pub value: Option<&'a str>,
}

/// An object's text with its changes. Every byte outside the changed values is the original's.
#[derive(Debug)]
pub struct Edited<'a> {
    original: Json<'a>,
    /// The splices are ordered by where they start, and then by when they were made.
    splices: Vec<Splice>,
}

/// A text that takes the place of the original's bytes from `start` to `end`.
#[derive(Debug)]
struct Splice {
    start: usize,
    end: usize,
    is_new_member: bool,
    text: String,
}

impl<'a> Edited<'a> {
    pub fn unchanged(original: Json<'a>) -> Self {
        Self { original, splices: Vec::new() }
    }

    /// Applies `changes`, which must be ordered by place, field and key.
    ///
    /// Returns `None` if there are none, or if `object` no longer has the text that it was read from.
    pub fn of(object: &Object<'a>, changes: &[KeyChange<'_>]) -> Option<Self> {
        let own_site = object[PlaceId::OWN].site.as_ref()?;
        let mut edited = Self::unchanged(own_site.parent);
        for changes in changes.chunk_by(|left, right| left.place == right.place) {
            let place = object.places.get(changes[0].place.0)?;
            edited.edit_place(place.shape, place.site.as_ref()?, changes);
        }
        (!edited.splices.is_empty()).then_some(edited)
    }

    fn edit_place(&mut self, shape: Shape, site: &Site<'a>, changes: &[KeyChange<'_>]) {
        let by_field = changes.chunk_by(|left, right| left.field == right.field);
        if shape == Shape::LabelMap {
            self.put(site.parent, &site.key, site.value, changed_map(site.value, changes));
        } else if let Some(metadata) = site.value.and_then(Json::non_null) {
            for changes in by_field {
                let field = changes[0].field;
                let [labels, annotations] = site.maps;
                let map = if field == Field::Labels { labels } else { annotations };
                match map.filter(|map| only_adds(*map, changes)) {
                    Some(map) => self.append(map, changes),
                    None => self.put(metadata, field.plural(), map, changed_map(map, changes)),
                }
            }
        } else {
            let mut metadata = String::from("{");
            for changes in by_field {
                write_key(&mut metadata, changes[0].field.plural());
                metadata.push_str(&changed_map(None, changes));
            }
            metadata.push('}');
            self.put(site.parent, &site.key, site.value, metadata);
        }
    }

    /// Adds members to `map` without copying it. An object's annotations can be most of its text.
    fn append(&mut self, map: Json<'a>, changes: &[KeyChange<'_>]) {
        let members = changed_map(None, changes);
        let text = members[1..members.len() - 1].to_owned();
        let closing_brace = map.range().end - 1;
        self.insert(Splice { start: closing_brace, end: closing_brace, is_new_member: true, text });
    }

    fn insert(&mut self, splice: Splice) {
        let position = self.splices.partition_point(|other| other.start <= splice.start);
        self.splices.insert(position, splice);
    }

    /// Replaces `existing`, or else adds `key` at the end of `parent`. `value` is JSON.
    pub fn put(&mut self, parent: Json<'a>, key: &str, existing: Option<Json<'a>>, value: String) {
        let closing_brace = parent.range().end - 1;
        let range = existing.map_or(closing_brace..closing_brace, Json::range);
        let mut text = value;
        if existing.is_none() {
            let mut member = String::with_capacity(key.len() + text.len() + 3);
            write_string(&mut member, key);
            text = member + ":" + &text;
        }
        self.insert(Splice {
            start: range.start,
            end: range.end,
            is_new_member: existing.is_none(),
            text,
        });
    }

    pub fn to_text(&self) -> String {
        let mut text = String::with_capacity(self.size());
        self.write_to(&mut text);
        text
    }

    /// Returns at least the number of bytes that [`Self::write_to`] appends.
    pub fn size(&self) -> usize {
        let added: usize = self.splices.iter().map(|splice| splice.text.len() + 1).sum();
        self.original.text().len() + added
    }

    pub fn write_to(&self, out: &mut String) {
        let text = self.original.text();
        let offset = self.original.range().start;
        let mut copied = 0;
        for splice in &self.splices {
            // Valid settings have no overlapping paths; whatever they are, the result stays JSON.
            let Some(before) = text.get(copied..splice.start - offset) else { continue };
            out.push_str(before);
            if splice.is_new_member {
                write_separator(out);
            }
            out.push_str(&splice.text);
            copied = splice.end - offset;
        }
        out.push_str(&text[copied..]);
    }
}

fn only_adds(map: Json<'_>, changes: &[KeyChange<'_>]) -> bool {
    let is_changed = |key: &str| changes.binary_search_by(|change| change.key.cmp(key)).is_ok();
    map.is_object()
        && changes.iter().all(|change| change.value.is_some())
        && !map.members().any(|(key, _)| is_changed(&key))
}

/// Returns the JSON text of `map` after `changes`. The changed keys come last.
fn changed_map(map: Option<Json<'_>>, changes: &[KeyChange<'_>]) -> String {
    // A member takes four quotes, a colon and a comma.
    let member_size =
        |change: &KeyChange<'_>| change.key.len() + change.value.map_or(0, str::len) + 6;
    let added: usize = changes.iter().map(member_size).sum();
    let mut out = String::with_capacity(map.map_or(2, |map| map.text().len()) + added);
    out.push('{');
    for (key, value) in map.into_iter().flat_map(Json::members) {
        if changes.binary_search_by(|change| change.key.cmp(&key)).is_err() {
            write_key(&mut out, &key);
            out.push_str(value.text());
        }
    }
    for change in changes {
        if let Some(value) = change.value {
            write_key(&mut out, change.key);
            write_string(&mut out, value);
        }
    }
    out.push('}');
    out
}
