//! The little that a decision needs to know of a Kubernetes object.

mod map;
mod outline;
mod place;
mod templates;

use std::borrow::Cow;

pub use map::{Map, Metadata};
pub(crate) use outline::Outline;
pub use place::Place;
pub(crate) use place::{Shape, Site};

use crate::json::Json;
use crate::kinds::{Kind, OnTemplateChange};
use crate::selector::Selector;
use crate::settings::{Settings, Source};
use crate::text::Clipped;

/// Names the part that has the wrong shape, never its content.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{} {problem}", Clipped(.path, 100))]
pub struct Malformed {
    pub path: String,
    problem: &'static str,
}

impl Malformed {
    pub(crate) fn new(path: &str, problem: &'static str) -> Self {
        Self { path: path.to_owned(), problem }
    }

    pub(crate) fn within(self, outer: &str) -> Self {
        Self { path: format!("{outer}.{}", self.path), ..self }
    }
}

#[derive(Debug, Clone)]
pub struct Object<'a> {
    pub kind: Kind<'a>,
    pub name: Cow<'a, str>,
    pub uid: Option<Cow<'a, str>>,
    pub controller: Option<Owner>,
    /// Read only if a rule copies from nodes.
    pub node_name: Option<Cow<'a, str>>,
    pub is_deleting: bool,
    pub(crate) generate_name: Option<Cow<'a, str>>,
    pub(crate) selection: Selection,
    /// A CronJob's: it binds the Pod template, but says nothing of the Jobs that the CronJob owns.
    pub(crate) nested_selection: Option<Selection>,
    pub(crate) on_template_change: OnTemplateChange,
    /// Its own metadata first, then its templates.
    pub(crate) places: Vec<Place<'a>>,
    /// Templates of a custom kind that were left out of `places`.
    pub(crate) unreadable: Vec<Malformed>,
}

/// The owner reference that has `controller: true`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Owner {
    pub api_version: String,
    pub kind: String,
    pub name: String,
    pub uid: Option<String>,
}

impl Owner {
    #[inline(never)]
    fn read(references: Json<'_>) -> Option<Self> {
        references.items().find_map(|reference| {
            let [controller, fields @ ..] =
                reference.pick(["controller", "apiVersion", "kind", "name", "uid"]);
            controller?.as_bool().filter(|is_controller| *is_controller)?;
            let [api_version, kind, name, uid] =
                fields.map(|field| text(field).map(Cow::into_owned));
            let [api_version, kind, name] =
                [api_version, kind, name].map(Option::unwrap_or_default);
            Some(Self { api_version, kind, name, uid })
        })
    }

    pub fn group_kind(&self) -> Kind<'_> {
        Kind::of(&self.api_version, &self.kind)
    }
}

/// What an object's selector asks of the labels of its templates and of what it owns.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Selection {
    /// Without a selector this has no conditions, and pins nothing.
    Known(Selector),
    /// A custom kind's own syntax: any existing label may be part of it.
    Opaque,
}

impl Selection {
    pub fn may_depend_on(&self, key: &str) -> bool {
        match self {
            Self::Known(selector) => selector.keys().any(|it| it == key),
            Self::Opaque => true,
        }
    }

    fn read(selector: Option<Json<'_>>) -> Self {
        selector.map_or(Some(Selector::default()), Selector::read).map_or(Self::Opaque, Self::Known)
    }
}

/// A string that is not empty.
pub(crate) fn text(json: Option<Json<'_>>) -> Option<Cow<'_, str>> {
    json?.as_str().filter(|text| !text.is_empty())
}

impl<'a> Object<'a> {
    pub fn read(json: Json<'a>, kind: Kind<'a>, settings: &Settings) -> Result<Self, Malformed> {
        Self::from_outline(&Outline::of(json), kind, settings)
    }

    pub(crate) fn from_outline(
        outline: &Outline<'a>,
        kind: Kind<'a>,
        settings: &Settings,
    ) -> Result<Self, Malformed> {
        let Outline {
            json, metadata, spec, name, generate_name, uid, deletion, owners, maps, ..
        } = *outline;
        let site = Site { parent: json, key: "metadata".into(), value: metadata, maps };
        let own = Place::read(Place::OWN.into(), Shape::Metadata, site, settings)?;
        // A Pod has no selector, so most often nothing in its spec matters.
        let needs_spec = !kind.is("", "Pod") || settings.copies_from(Source::Node);
        let [selector, node_name] =
            spec.filter(|_| needs_spec).map_or([None; 2], |it| it.pick(["selector", "nodeName"]));

        let built_in = kind.built_in();
        let mut object = Self {
            kind: built_in
                .map_or(kind, |row| Kind { group: row.group.into(), name: row.name.into() }),
            name: text(name).unwrap_or_default(),
            uid: text(uid),
            controller: owners.and_then(Owner::read),
            node_name: text(node_name),
            is_deleting: deletion.is_some(),
            generate_name: text(generate_name),
            selection: Selection::read(selector),
            nested_selection: None,
            on_template_change: OnTemplateChange::ReplacesPods,
            places: Vec::with_capacity(1 + built_in.map_or(0, |row| row.templates.len())),
            unreadable: Vec::new(),
        };
        object.places.push(own);
        if let (Some(row), Some(spec)) = (built_in, spec) {
            object.on_template_change = row.on_template_change;
            templates::read_built_in(&mut object, spec, row, settings)?;
        } else if let Some(custom) = settings.custom_kind(&object.kind) {
            if custom.immutable {
                object.on_template_change = OnTemplateChange::IsRefused;
            }
            templates::read_custom(&mut object, json, custom, settings);
        }
        Ok(object)
    }

    /// Its own labels and annotations.
    pub fn metadata(&self) -> &Metadata<'a> {
        &self.places[0].metadata
    }

    /// Its own metadata first, then its templates.
    pub fn places(&self) -> &[Place<'a>] {
        &self.places
    }

    /// The place `name`, which in another version of this object has the index `hint`.
    pub(crate) fn place_like(&self, name: &str, hint: usize) -> Option<&Place<'a>> {
        self.places.get(hint).into_iter().chain(&self.places).find(|place| place.name == name)
    }

    pub fn selector(&self) -> Option<&Selector> {
        match &self.selection {
            Selection::Known(selector) => Some(selector).filter(|selector| !selector.is_empty()),
            Selection::Opaque => None,
        }
    }

    /// The selector that its templates have to match.
    pub(crate) fn template_selection(&self) -> &Selection {
        self.nested_selection.as_ref().unwrap_or(&self.selection)
    }

    /// What this workload's controller would make: a `kind` with this metadata, which it owns.
    #[cold]
    pub(crate) fn child(&self, kind: Kind<'static>, metadata: Metadata<'_>) -> Object<'static> {
        let mut child = self.clone().into_owned();
        child.controller = Some(Owner {
            api_version: format!("{}/v1", self.kind.group),
            kind: self.kind.name.to_string(),
            name: self.name.to_string(),
            uid: None,
        });
        child.selection = self.template_selection().clone();
        child.name = format!("{}-", self.name).into();
        (child.kind, child.generate_name, child.node_name) = (kind, None, None);
        child.places.truncate(1);
        child.places[0].metadata = metadata.into_owned();
        child
    }

    pub fn is_pod(&self) -> bool {
        self.kind.is("", "Pod")
    }

    /// Whether changing a template replaces the Pods that run from it.
    pub fn rolls_out(&self) -> bool {
        self.on_template_change == OnTemplateChange::ReplacesPods
    }

    /// Whether every plan would be the same for the two, so that a watcher can skip the event.
    pub fn plans_like(&self, other: &Object<'_>) -> bool {
        let same_place =
            |(a, b): (&Place<'_>, &Place<'_>)| a.name == b.name && a.metadata == b.metadata;
        (&self.uid, &self.controller, &self.node_name)
            == (&other.uid, &other.controller, &other.node_name)
            && (self.is_deleting, &self.selection) == (other.is_deleting, &other.selection)
            && self.nested_selection == other.nested_selection
            && self.places.len() == other.places.len()
            && self.places.iter().zip(&other.places).all(same_place)
    }

    /// Leaves the text behind. The result can be planned, but no longer edited.
    pub fn into_owned(self) -> Object<'static> {
        let owned = |text: Cow<'_, str>| Cow::Owned(text.into_owned());
        Object {
            kind: self.kind.into_owned(),
            name: owned(self.name),
            uid: self.uid.map(owned),
            controller: self.controller,
            node_name: self.node_name.map(owned),
            is_deleting: self.is_deleting,
            generate_name: self.generate_name.map(owned),
            selection: self.selection,
            nested_selection: self.nested_selection,
            on_template_change: self.on_template_change,
            places: self.places.into_iter().map(Place::into_owned).collect(),
            unreadable: self.unreadable,
        }
    }
}
