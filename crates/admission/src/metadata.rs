//! Holds labels and annotations, mostly as slices of the text that they were read from.

use std::borrow::Cow;
use std::sync::{Arc, Mutex, PoisonError};

use crate::json::Json;
use crate::keys::Field;
use crate::tags::{TagFormat, TagIndex, TagKey, Tags};

/// A map of strings, ordered by key.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Map<'a>(Vec<(Cow<'a, str>, Cow<'a, str>)>, TagIndexes);

/// The annotations of a map that have been read as tags. It is no part of the map's value.
#[derive(Debug, Default)]
struct TagIndexes(Mutex<Vec<IndexedAnnotation>>);

/// Its key, its format, and its tags unless they cannot be read.
type IndexedAnnotation = (String, TagFormat, Option<Arc<TagIndex>>);

impl Clone for TagIndexes {
    fn clone(&self) -> Self {
        Self::default()
    }
}

impl PartialEq for TagIndexes {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Eq for TagIndexes {}

impl<'a> Map<'a> {
    /// Reads the entries that `wanted` accepts. Returns `None` unless those are a map of strings.
    pub fn read(
        json: Option<Json<'a>>,
        wanted: &mut dyn FnMut(&str, Json<'a>) -> bool,
    ) -> Option<Self> {
        let Some(json) = json.and_then(Json::non_null) else { return Some(Self::default()) };
        let mut entries = Vec::new();
        for (key, value) in json.sorted_members() {
            if wanted(&key, value) {
                entries.push((key, value.as_str()?));
            }
        }
        json.is_object().then(|| Self(entries, TagIndexes::default()))
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        self.find(key).ok().map(|index| &*self.0[index].1)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(key, value)| (&**key, &**value))
    }

    /// Sets `key` to `value`. Without a value, it removes the key.
    pub fn set(&mut self, key: &str, value: Option<&str>) {
        self.1 = TagIndexes::default();
        match (self.find(key), value.map(str::to_owned)) {
            (Ok(index), Some(value)) => self.0[index].1 = value.into(),
            (Ok(index), None) => drop(self.0.remove(index)),
            (Err(index), Some(value)) => {
                self.0.insert(index, (key.to_owned().into(), value.into()))
            }
            (Err(_), None) => {}
        }
    }

    /// Does what [`Self::set`] does for many keys, without moving the other entries once for each of
    /// them. `changes` must be ordered by key.
    pub fn set_all(&mut self, changes: &[(&str, Option<&str>)]) {
        let is_changed =
            |key: &str| changes.binary_search_by(|(changed, _)| (*changed).cmp(key)).is_ok();
        self.1 = TagIndexes::default();
        self.0.retain(|(key, _)| !is_changed(key));
        for (key, value) in changes {
            if let Some(value) = value {
                self.0.push((key.to_string().into(), value.to_string().into()));
            }
        }
        self.0.sort();
    }

    /// Returns `None` if the annotation has another format.
    fn tag_index(&self, key: TagKey<'_>) -> Option<Arc<TagIndex>> {
        let mut known = self.1.0.lock().unwrap_or_else(PoisonError::into_inner);
        let found =
            known.iter().find(|(name, format, _)| name == key.annotation && *format == key.format);
        if let Some((.., index)) = found {
            return index.clone();
        }
        let index = TagIndex::of(self.get(key.annotation).unwrap_or_default(), key).map(Arc::new);
        known.push((key.annotation.to_owned(), key.format, index.clone()));
        index
    }

    fn find(&self, key: &str) -> Result<usize, usize> {
        self.0.binary_search_by(|(candidate, _)| (**candidate).cmp(key))
    }

    fn into_owned(self) -> Map<'static> {
        let owned = |text: Cow<'_, str>| Cow::Owned(text.into_owned());
        Map(self.0.into_iter().map(|(key, value)| (owned(key), owned(value))).collect(), self.1)
    }
}

impl<'a> FromIterator<(&'a str, &'a str)> for Map<'a> {
    fn from_iter<I: IntoIterator<Item = (&'a str, &'a str)>>(entries: I) -> Self {
        let borrowed = entries.into_iter().map(|(key, value)| (Cow::from(key), Cow::from(value)));
        let mut entries: Vec<_> = borrowed.collect();
        entries.sort();
        Self(entries, TagIndexes::default())
    }
}

/// The labels and annotations of an object, or of one of its templates.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Metadata<'a> {
    pub labels: Map<'a>,
    /// This holds only the annotations that the projection reads.
    pub annotations: Map<'a>,
}

impl<'a> Metadata<'a> {
    pub fn map(&self, field: Field) -> &Map<'a> {
        match field {
            Field::Labels => &self.labels,
            Field::Annotations => &self.annotations,
        }
    }

    pub fn map_mut(&mut self, field: Field) -> &mut Map<'a> {
        match field {
            Field::Labels => &mut self.labels,
            Field::Annotations => &mut self.annotations,
        }
    }

    /// Returns the value of a label, of an annotation, or of a [tag](crate::tags) in an annotation.
    pub fn get(&self, field: Field, key: &str) -> Option<&str> {
        if field == Field::Labels {
            return self.labels.get(key);
        }
        match TagKey::read(key) {
            Some(key) => {
                self.annotations.tag_index(key)?.get(self.annotations.get(key.annotation)?, key)
            }
            None => self.annotations.get(key),
        }
    }

    /// Sets or removes tags. An annotation whose tags cannot be read stays as it is.
    pub fn set_tags(&mut self, changes: &[(TagKey<'_>, Option<&str>)]) {
        for in_one in changes.chunk_by(|(one, _), (other, _)| one.annotation == other.annotation) {
            let (first, _) = in_one[0];
            let Some(mut tags) = self.tags(first) else { continue };
            for (key, value) in in_one {
                tags.set(key.tag, *value);
            }
            let text = tags.to_text();
            self.annotations.set(first.annotation, text.as_deref());
        }
    }

    /// Counts the tags in the annotation that `key` is a part of. Returns `None` if that has another format.
    pub fn count_tags(&self, key: TagKey<'_>) -> Option<usize> {
        Some(self.annotations.tag_index(key)?.count())
    }

    /// Reads the annotation that `key` is a part of. Returns `None` if that has another format.
    pub fn tags(&self, key: TagKey<'_>) -> Option<Tags<'_>> {
        Tags::read(self.annotations.get(key.annotation).unwrap_or_default(), key)
    }

    /// Returns the keys that `other` adds, changes or lacks.
    pub fn differing_keys<'s>(&'s self, other: &'s Metadata<'_>) -> Vec<(Field, &'s str)> {
        let mut keys = Vec::new();
        for field in Field::BOTH {
            let ours = self.map(field);
            let theirs = other.map(field);
            let changed = ours.iter().filter(|(key, value)| theirs.get(key) != Some(value));
            let added = theirs.iter().filter(|(key, _)| ours.get(key).is_none());
            keys.extend(changed.chain(added).map(|(key, _)| (field, key)));
        }
        keys
    }

    pub fn into_owned(self) -> Metadata<'static> {
        Metadata { labels: self.labels.into_owned(), annotations: self.annotations.into_owned() }
    }
}
