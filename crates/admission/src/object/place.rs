//! One spot in an object that holds labels: its own metadata, or a template's.

use std::borrow::Cow;

use super::malformed::Malformed;
use super::projection::Projection;
use crate::custom_kind::Shape;
use crate::dependents::placement_of;
use crate::json::{self, Json};
use crate::keys::Field;
use crate::metadata::{Map, Metadata};
use crate::selector::Selector;

/// The index of one of an object's places. Its own metadata comes before its templates.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PlaceId(pub usize);

impl PlaceId {
    /// The object's own metadata.
    pub const OWN: Self = Self(0);

    pub fn is_template(self) -> bool {
        self != Self::OWN
    }
}

/// An object's own metadata, or one of its templates.
#[derive(Debug, Clone)]
pub struct Place<'a> {
    /// The name is `metadata` for the object's own, and otherwise a path such as `spec.template`.
    pub name: Cow<'static, str>,
    pub metadata: Metadata<'a>,
    pub shape: Shape,
    /// Whether the object's selector has to match these labels.
    pub is_selected: bool,
    /// The selectors in the affinities and spread constraints of this Pod, or of this template's Pods.
    pub placement: Vec<Selector>,
    /// The size of the annotations that were not read. While there is a `site`, it counts their escapes too.
    pub unread_annotation_bytes: usize,
    /// This is `None` once the object has been copied out of its text.
    pub site: Option<Site<'a>>,
}

/// Where a place is in the text: the member `key` of `parent`, which may be absent or null.
#[derive(Debug, Clone)]
pub struct Site<'a> {
    pub parent: Json<'a>,
    pub key: Cow<'a, str>,
    pub value: Option<Json<'a>>,
    /// The members `labels` and `annotations` of a metadata object.
    pub maps: [Option<Json<'a>>; 2],
}

impl<'a> Site<'a> {
    pub fn new(parent: Json<'a>, key: Cow<'a, str>) -> Self {
        let value = parent.member(&key);
        let maps = value.map_or([None; 2], |value| value.pick_members(["labels", "annotations"]));
        Self { parent, key, value, maps }
    }
}

impl<'a> Place<'a> {
    /// The name of an object's own metadata.
    pub const OWN: &'static str = "metadata";

    pub(super) fn read(
        name: Cow<'static, str>,
        shape: Shape,
        site: Site<'a>,
        projection: &Projection,
    ) -> Result<Self, Malformed> {
        let value = site.value.and_then(Json::non_null);
        if !site.parent.is_object() || value.is_some_and(|value| !value.is_object()) {
            return Err(Malformed::new(&name, "is not an object, or its metadata is not"));
        }
        let [labels, annotations] =
            if shape == Shape::LabelMap { [value, None] } else { site.maps };
        let is_template = name != Self::OWN;
        let mut unread_annotation_bytes = 0;
        let labels = Map::read(labels, &mut |_, _| true);
        let annotations = Map::read(annotations, &mut |key, value| {
            let wanted = projection.reads_annotation(key, is_template);
            if !wanted {
                unread_annotation_bytes += key.len() + value.text().len();
            }
            wanted
        });
        let (Some(labels), Some(annotations)) = (labels, annotations) else {
            return Err(Malformed::new(
                &name,
                "has labels or annotations that are not a map of strings",
            ));
        };
        let metadata = Metadata { labels, annotations };
        let pod_spec = (shape == Shape::Template).then(|| site.parent.get("spec")).flatten();
        let placement = pod_spec.map(placement_of).unwrap_or_default();
        Ok(Self {
            name,
            metadata,
            shape,
            is_selected: false,
            placement,
            unread_annotation_bytes,
            site: Some(site),
        })
    }

    /// Whether the place has such a map. A bare map of labels has no annotations.
    pub fn holds(&self, field: Field) -> bool {
        field == Field::Labels || self.shape != Shape::LabelMap
    }

    /// Whether the keys and values of all annotations, read or not, take more than `limit` bytes.
    pub fn has_more_annotation_bytes_than(&self, limit: usize) -> bool {
        let sizes = self.metadata.annotations.iter().map(|(key, value)| key.len() + value.len());
        let read: usize = sizes.sum();
        // What kubectl has applied can be most of a request, so it is decoded only if that matters.
        read + self.unread_annotation_bytes > limit && read + self.exact_unread_bytes() > limit
    }

    /// Returns the size that the unread annotations have once they are decoded.
    pub fn exact_unread_bytes(&self) -> usize {
        let Some(site) = self.site.as_ref().filter(|_| self.unread_annotation_bytes > 0) else {
            return self.unread_annotation_bytes;
        };
        let [_, annotations] = site.maps;
        let all = annotations.map(Json::sorted_members).unwrap_or_default();
        let unread = all.iter().filter(|(key, _)| self.metadata.annotations.get(key).is_none());
        unread.map(|(key, value)| key.len() + value.as_str().map_or(0, |text| text.len())).sum()
    }

    /// Whether two versions of a template differ in more than their labels and annotations.
    pub fn body_differs_from(&self, old: &Place<'_>) -> bool {
        let (Some(new), Some(old)) = (&self.site, &old.site) else { return false };
        match self.shape {
            Shape::Template => !same_body(Some(new.parent), Some(old.parent), Level::Template(0)),
            Shape::Metadata => !same_body(new.value, old.value, Level::Metadata),
            Shape::LabelMap => false,
        }
    }

    pub(super) fn into_owned(self) -> Place<'static> {
        let Self { name, shape, is_selected, placement, unread_annotation_bytes, .. } = self;
        let metadata = self.metadata.into_owned();
        Place { name, metadata, shape, is_selected, placement, unread_annotation_bytes, site: None }
    }
}

/// How deep into a template a comparison has come.
#[derive(Clone, Copy)]
enum Level {
    /// The value lies so many steps along `spec.template`, where a job template holds a Pod
    /// template.
    Template(usize),
    Metadata,
}

impl Level {
    /// Returns the members that have labels and annotations somewhere below them, with their levels.
    fn ways_to_metadata(self) -> &'static [(&'static str, Self)] {
        match self {
            Self::Template(0) => &[("spec", Self::Template(1)), ("metadata", Self::Metadata)],
            Self::Template(1) => &[("template", Self::Template(2))],
            Self::Template(2) => &[("metadata", Self::Metadata)],
            Self::Template(_) | Self::Metadata => &[],
        }
    }

    /// Returns the members of `json` that are compared whole, ordered by key.
    fn plain_members(self, json: Option<Json<'_>>) -> Vec<(Cow<'_, str>, Json<'_>)> {
        let mut members = json.map(Json::sorted_members).unwrap_or_default();
        members.retain(|(key, _)| match self {
            Self::Metadata => key != "labels" && key != "annotations",
            Self::Template(_) => self.ways_to_metadata().iter().all(|(name, _)| key != name),
        });
        members
    }
}

/// Whether two values are equal once the labels and annotations of their templates are left out.
fn same_body(new: Option<Json<'_>>, old: Option<Json<'_>>, level: Level) -> bool {
    if json::same_text(new.map_or("", Json::text), old.map_or("", Json::text)) {
        return true;
    }
    let new_members = level.plain_members(new);
    let old_members = level.plain_members(old);
    if new_members.len() != old_members.len() {
        return false;
    }
    for ((new_key, new_value), (old_key, old_value)) in new_members.iter().zip(&old_members) {
        if new_key != old_key || !json::equal(*new_value, *old_value) {
            return false;
        }
    }
    level.ways_to_metadata().iter().all(|&(key, inner_level)| {
        let new_member = new.and_then(|new| new.get(key));
        let old_member = old.and_then(|old| old.get(key));
        same_body(new_member, old_member, inner_level)
    })
}
