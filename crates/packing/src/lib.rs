//! An object in little memory, for a store that holds a whole cluster. What replicas have in common
//! is held once.

mod pool;
mod uid;

use std::borrow::Cow;
use std::fmt::Write;
use std::sync::Arc;

pub use pool::Pool;
use propagator_admission::custom_kind::Shape;
use propagator_admission::kinds::OnTemplateChange;
use propagator_admission::object::{Selection, Writers};
use propagator_admission::text::digest;
use propagator_admission::{
    GroupKind, Malformed, Map, Metadata, Object, Operator, Owner, Place, PlaceId, Requirement,
    Selector, ServiceType,
};

use self::uid::Uid;

/// A shared text behind one word. `Arc<str>` takes two, in each of hundreds of thousands of objects.
type Text = Arc<Box<str>>;

/// An [`Object`] without its name, in the form in which a store keeps it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct PackedObject {
    uid: Option<Uid>,
    node_name: Option<Text>,
    own: Maps,
    common: Arc<Common>,
}

/// What the Pods of one workload share.
#[derive(Debug, PartialEq, Eq, Hash)]
struct Common {
    usual: Arc<Usual>,
    controller: Option<Arc<Owner>>,
    generate_name: Option<Box<str>>,
    selection: PackedSelection,
    templates: Box<[Template]>,
}

/// What is the same for most objects of one kind.
#[derive(Debug, PartialEq, Eq, Hash)]
struct Usual {
    kind: GroupKind<'static>,
    is_deleting: bool,
    service_type: Option<ServiceType>,
    nested_selection: Option<PackedSelection>,
    placement: Box<[Selector]>,
    on_template_change: OnTemplateChange,
    unreadable: Box<[Malformed]>,
    writers: Writers,
}

#[derive(Debug, PartialEq, Eq, Hash)]
struct Template {
    name: Cow<'static, str>,
    shape: Shape,
    is_selected: bool,
    placement: Box<[Selector]>,
    maps: Maps,
}

/// A selector, packed like a map: each operator with its key, and then an empty text with each
/// value. It is `None` if the selector is opaque.
#[derive(Debug, PartialEq, Eq, Hash)]
struct PackedSelection(Option<Box<str>>);

/// What is kept of an annotation.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kept {
    Whole,
    /// A digest is kept, which is enough to see that the value has changed.
    Digest,
    /// Only its size is kept.
    Nothing,
}

/// Each map is one text: keys and values in turn, each after its length and a colon.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
struct Maps {
    labels: Text,
    annotations: Text,
    unread_annotation_bytes: usize,
}

/// Packs objects, so that they share what is equal.
#[derive(Debug, Default)]
pub struct Interner {
    texts: Pool<Box<str>>,
    commons: Pool<Common>,
    usuals: Pool<Usual>,
    owners: Pool<Owner>,
}

impl Interner {
    fn text(&mut self, text: &str) -> Text {
        self.texts.share(Box::<str>::from(text))
    }

    /// Packs `object`. `keeps` is called with the key and the value of each annotation, and tells
    /// how much of it to keep.
    pub fn pack(
        &mut self,
        object: &Object<'_>,
        keeps: &mut dyn FnMut(&str, &str) -> Kept,
    ) -> PackedObject {
        let templates = object.template_ids().map(|id| self.template(&object[id], keeps)).collect();
        // A built-in kind borrows its names from the table, and so needs no allocation.
        let kind = match object.kind.built_in() {
            Some(row) => row.group_kind(),
            None => object.kind.clone().into_owned(),
        };
        let usual = Usual {
            kind,
            is_deleting: object.is_deleting,
            service_type: object.service_type,
            nested_selection: object.nested_selection.as_ref().map(PackedSelection::of),
            placement: object[PlaceId::OWN].placement.as_slice().into(),
            on_template_change: object.on_template_change,
            unreadable: object.unreadable.as_slice().into(),
            writers: object.writers.clone(),
        };
        let common = Common {
            usual: self.usuals.share(usual),
            controller: object.controller.clone().map(|owner| self.owners.share(owner)),
            generate_name: object.generate_name.as_deref().map(Box::from),
            selection: PackedSelection::of(&object.selection),
            templates,
        };
        PackedObject {
            uid: object.uid.as_deref().map(Uid::new),
            node_name: object.node_name.as_deref().map(|name| self.text(name)),
            own: self.maps(&object[PlaceId::OWN], keeps),
            common: self.commons.share(common),
        }
    }

    fn template(
        &mut self,
        place: &Place<'_>,
        keeps: &mut dyn FnMut(&str, &str) -> Kept,
    ) -> Template {
        Template {
            name: place.name.clone(),
            shape: place.shape,
            is_selected: place.is_selected,
            placement: place.placement.as_slice().into(),
            maps: self.maps(place, keeps),
        }
    }

    fn maps(&mut self, place: &Place<'_>, keeps: &mut dyn FnMut(&str, &str) -> Kept) -> Maps {
        let mut unread_annotation_bytes = place.exact_unread_bytes();
        let mut annotations = String::with_capacity(USUAL_MAP_BYTES);
        for (key, value) in place.metadata.annotations.iter() {
            match keeps(key, value) {
                Kept::Whole => write_pair(&mut annotations, key, value),
                Kept::Digest => {
                    let short = digest(value);
                    unread_annotation_bytes += value.len() - short.len();
                    write_pair(&mut annotations, key, &short);
                }
                Kept::Nothing => unread_annotation_bytes += key.len() + value.len(),
            }
        }
        let labels = joined(place.metadata.labels.iter());
        Maps {
            labels: self.text(&labels),
            annotations: self.text(&annotations),
            unread_annotation_bytes,
        }
    }
}

/// Most packed maps fit into this without growing.
const USUAL_MAP_BYTES: usize = 512;

fn joined<'m>(entries: impl Iterator<Item = (&'m str, &'m str)>) -> String {
    let mut text = String::with_capacity(USUAL_MAP_BYTES);
    for (key, value) in entries {
        write_pair(&mut text, key, value);
    }
    text
}

fn write_pair(text: &mut String, key: &str, value: &str) {
    // Writing to a String cannot fail.
    let _ = write!(text, "{}:{key}{}:{value}", key.len(), value.len());
}

fn split(text: &str) -> Map<'_> {
    pairs(text).collect()
}

/// Returns the pairs that [`write_pair`] has put into `text`.
fn pairs(mut text: &str) -> impl Iterator<Item = (&str, &str)> {
    let mut next = move || {
        let (length, rest) = text.split_once(':')?;
        let (part, rest) = rest.split_at_checked(length.parse().ok()?)?;
        text = rest;
        Some(part)
    };
    std::iter::from_fn(move || next().zip(next()))
}

impl PackedSelection {
    fn of(selection: &Selection) -> Self {
        let Selection::Known(selector) = selection else { return Self(None) };
        let mut text = String::with_capacity(USUAL_MAP_BYTES);
        for requirement in selector.requirements() {
            let operator = Operator::NAMES[requirement.operator as usize];
            write_pair(&mut text, operator, &requirement.key);
            for value in &requirement.values {
                write_pair(&mut text, "", value);
            }
        }
        Self(Some(text.as_str().into()))
    }

    fn unpack(&self) -> Selection {
        let Some(text) = &self.0 else { return Selection::Opaque };
        let mut requirements: Vec<Requirement> = Vec::new();
        for (name, word) in pairs(text) {
            if let Some(operator) = Operator::named(name) {
                requirements.push(Requirement { key: word.into(), operator, values: Vec::new() });
            } else if let Some(requirement) = requirements.last_mut() {
                requirement.values.push(word.into());
            }
        }
        Selection::Known(Selector::new(requirements))
    }
}

impl Maps {
    fn place(&self, name: Cow<'static, str>, shape: Shape, placement: &[Selector]) -> Place<'_> {
        let metadata =
            Metadata { labels: split(&self.labels), annotations: split(&self.annotations) };
        let unread_annotation_bytes = self.unread_annotation_bytes;
        let placement = placement.to_vec();
        Place {
            name,
            metadata,
            shape,
            is_selected: false,
            placement,
            unread_annotation_bytes,
            site: None,
        }
    }
}

impl Template {
    fn place(&self) -> Place<'_> {
        let place = self.maps.place(self.name.clone(), self.shape, &self.placement);
        Place { is_selected: self.is_selected, ..place }
    }
}

impl PackedObject {
    /// Returns the object again. The name is not packed, because a store has it in its key.
    pub fn unpack<'a>(&'a self, name: &'a str) -> Object<'a> {
        let common = &*self.common;
        let usual = &*common.usual;
        let own = self.own.place(Place::OWN.into(), Shape::Metadata, &usual.placement);
        let templates = common.templates.iter().map(Template::place);
        Object {
            kind: GroupKind {
                group: Cow::Borrowed(&usual.kind.group),
                name: Cow::Borrowed(&usual.kind.name),
            },
            name: name.into(),
            uid: self.uid().map(Cow::from),
            controller: self.controller().cloned(),
            node_name: self.node_name().map(Cow::from),
            is_deleting: usual.is_deleting,
            service_type: usual.service_type,
            generate_name: common.generate_name.as_deref().map(Cow::from),
            selection: common.selection.unpack(),
            nested_selection: usual.nested_selection.as_ref().map(PackedSelection::unpack),
            on_template_change: usual.on_template_change,
            places: [own].into_iter().chain(templates).collect(),
            unreadable: usual.unreadable.to_vec(),
            writers: usual.writers.clone(),
        }
    }

    /// Whether the two differ in nothing but their names, their uids and their nodes. Rules
    /// then go by the `generateName` that they share.
    pub fn is_replica_of(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.common, &other.common)
            && self.own == other.own
            && self.common.generate_name.is_some()
    }

    pub fn has_the_labels_of(&self, other: &Self) -> bool {
        self.own.labels == other.own.labels
    }

    pub fn uid(&self) -> Option<String> {
        self.uid.as_ref().map(Uid::text)
    }

    pub fn controller(&self) -> Option<&Owner> {
        self.common.controller.as_deref()
    }

    pub fn node_name(&self) -> Option<&str> {
        self.node_name.as_deref().map(AsRef::as_ref)
    }

    pub fn is_deleting(&self) -> bool {
        self.common.usual.is_deleting
    }

    pub fn has_templates(&self) -> bool {
        !self.common.templates.is_empty()
    }

    pub fn labels(&self) -> Map<'_> {
        split(&self.own.labels)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_map_survives_packing_whatever_it_holds() {
        let entries = [("", ""), ("1:a", "2:é\0"), ("b", "3:")];
        assert!(split(&joined(entries.into_iter())).iter().eq(entries));
    }
}
