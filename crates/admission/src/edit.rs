//! Puts changes back into the text that arrived.

use crate::custom_kind::Shape;
use crate::json::{Json, write_key, write_separator, write_string};
use crate::keys::Field;
use crate::object::{Object, PlaceId, Site};

/// One key to set, or with no value to remove.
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
    /// By where they start, and then in the order they were made.
    splices: Vec<Splice>,
}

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

    /// `changes` are ordered by place, field and key. `None` if there are none, or if `object` has
    /// left its text behind.
    pub fn of(object: &Object<'a>, changes: &[KeyChange<'_>]) -> Option<Self> {
        let mut edited = Self::unchanged(object[PlaceId::OWN].site.as_ref()?.parent);
        for changes in changes.chunk_by(|a, b| a.place == b.place) {
            let place = object.places.get(changes[0].place.0)?;
            edited.edit_place(place.shape, place.site.as_ref()?, changes);
        }
        (!edited.splices.is_empty()).then_some(edited)
    }

    fn edit_place(&mut self, shape: Shape, site: &Site<'a>, changes: &[KeyChange<'_>]) {
        let by_field = changes.chunk_by(|a, b| a.field == b.field);
        if shape == Shape::LabelMap {
            self.put(site.parent, &site.key, site.value, changed_map(site.value, changes));
        } else if let Some(metadata) = site.value.and_then(Json::non_null) {
            for changes in by_field {
                let field = changes[0].field;
                let map = site.maps[usize::from(field == Field::Annotations)];
                self.put(metadata, field.plural(), map, changed_map(map, changes));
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
        let splice =
            Splice { start: range.start, end: range.end, is_new_member: existing.is_none(), text };
        self.splices.insert(self.splices.partition_point(|it| it.start <= range.start), splice);
    }

    pub fn to_text(&self) -> String {
        let mut text = String::with_capacity(self.size());
        self.write_to(&mut text);
        text
    }

    /// At least as many bytes as [`Self::write_to`] appends.
    pub fn size(&self) -> usize {
        self.original.text().len() + self.splices.iter().map(|it| it.text.len() + 1).sum::<usize>()
    }

    pub fn write_to(&self, out: &mut String) {
        let (text, offset) = (self.original.text(), self.original.range().start);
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

fn changed_map(map: Option<Json<'_>>, changes: &[KeyChange<'_>]) -> String {
    let added: usize =
        changes.iter().map(|it| it.key.len() + it.value.map_or(0, str::len) + 6).sum();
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
