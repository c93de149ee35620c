//! The little that a decision needs to know of a Kubernetes object.

mod malformed;
mod outline;
mod place;
mod projection;
mod templates;
mod writers;

use std::borrow::Cow;
use std::ops::Index;

pub use malformed::Malformed;
pub use outline::Outline;
pub use place::Site;
pub use place::{Place, PlaceId};
pub use projection::{Projection, Reads};
pub use writers::Writers;

use crate::custom_kind::Shape;
use crate::json::Json;
use crate::kinds::{GroupKind, OnTemplateChange};
use crate::metadata::Metadata;
use crate::selector::Selector;

#[derive(Debug, Clone)]
pub struct Object<'a> {
    pub kind: GroupKind<'a>,
    pub name: Cow<'a, str>,
    pub uid: Option<Cow<'a, str>>,
    pub controller: Option<Owner>,
    /// See [`Projection::node_name`].
    pub node_name: Option<Cow<'a, str>>,
    pub is_deleting: bool,
    pub generate_name: Option<Cow<'a, str>>,
    pub selection: Selection,
    /// A CronJob's: it binds the Pod template, but says nothing of the Jobs that the CronJob owns.
    pub nested_selection: Option<Selection>,
    pub on_template_change: OnTemplateChange,
    /// Its own metadata first, then its templates.
    pub places: Vec<Place<'a>>,
    /// Templates of a custom kind that were left out of `places`.
    pub unreadable: Vec<Malformed>,
    /// Read only for an object that has templates.
    pub writers: Writers,
}

/// The owner reference that has `controller: true`.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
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

    pub fn group_kind(&self) -> GroupKind<'_> {
        GroupKind::of(&self.api_version, &self.kind)
    }
}

/// What an object's selector asks of the labels of its templates and of what it owns.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Selection {
    /// Without a selector this has no conditions, and pins nothing.
    Known(Selector),
    /// A custom kind's own syntax: any existing label may be part of it.
    Opaque,
}

impl Selection {
    pub fn may_depend_on(&self, key: &str) -> bool {
        match self {
            Self::Known(selector) => !selector.requirements_on(key).is_empty(),
            Self::Opaque => true,
        }
    }

    fn read(selector: Option<Json<'_>>) -> Self {
        selector.map_or(Some(Selector::default()), Selector::read).map_or(Self::Opaque, Self::Known)
    }
}

/// A string that is not empty.
pub fn text(json: Option<Json<'_>>) -> Option<Cow<'_, str>> {
    json?.as_str().filter(|text| !text.is_empty())
}

impl<'a> Index<PlaceId> for Object<'a> {
    type Output = Place<'a>;

    fn index(&self, id: PlaceId) -> &Place<'a> {
        &self.places[id.0]
    }
}

impl<'a> Object<'a> {
    pub fn from_json(
        json: Json<'a>,
        kind: GroupKind<'a>,
        projection: &Projection,
    ) -> Result<Self, Malformed> {
        Self::from_outline(&Outline::of(json), kind, projection)
    }

    pub fn from_outline(
        outline: &Outline<'a>,
        kind: GroupKind<'a>,
        projection: &Projection,
    ) -> Result<Self, Malformed> {
        let Outline {
            json, metadata, spec, name, generate_name, uid, deletion, owners, maps, ..
        } = *outline;
        let site = Site { parent: json, key: "metadata".into(), value: metadata, maps };
        let own = Place::read(Place::OWN.into(), Shape::Metadata, site, projection)?;
        // A Pod has no selector, so most often nothing in its spec matters.
        let needs_spec = !kind.is("", "Pod") || projection.node_name;
        let [selector, node_name] =
            spec.filter(|_| needs_spec).map_or([None; 2], |it| it.pick(["selector", "nodeName"]));

        let built_in = kind.built_in();
        let mut object = Self {
            kind: built_in
                .map_or(kind, |row| GroupKind { group: row.group.into(), name: row.name.into() }),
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
            writers: Writers::default(),
        };
        object.places.push(own);
        if let (Some(row), Some(spec)) = (built_in, spec) {
            object.on_template_change = row.on_template_change;
            templates::read_built_in(&mut object, spec, row, projection)?;
        } else if let Some(custom) = projection.custom_kind(&object.kind) {
            if custom.immutable {
                object.on_template_change = OnTemplateChange::IsRefused;
            }
            templates::read_custom(&mut object, json, custom, projection);
        }
        if object.has_templates() {
            object.writers = Writers::read(outline);
        }
        Ok(object)
    }

    /// Its own labels and annotations.
    pub fn metadata(&self) -> &Metadata<'a> {
        &self[PlaceId::OWN].metadata
    }

    /// Its own metadata first, then its templates.
    pub fn places(&self) -> &[Place<'a>] {
        &self.places
    }

    pub fn place_ids(&self) -> impl Iterator<Item = PlaceId> + use<> {
        (0..self.places.len()).map(PlaceId)
    }

    pub fn template_ids(&self) -> impl Iterator<Item = PlaceId> + use<> {
        (PlaceId::OWN.0 + 1..self.places.len()).map(PlaceId)
    }

    pub fn has_templates(&self) -> bool {
        self.template_ids().next().is_some()
    }

    /// The place that `id` is in another version of this object. Lists of templates can shift.
    pub fn counterpart(&self, other: &Object<'_>, id: PlaceId) -> Option<&Place<'a>> {
        self.places
            .get(id.0)
            .into_iter()
            .chain(&self.places)
            .find(|place| place.name == other[id].name)
    }

    pub fn selector(&self) -> Option<&Selector> {
        match &self.selection {
            Selection::Known(selector) => Some(selector).filter(|selector| !selector.is_empty()),
            Selection::Opaque => None,
        }
    }

    /// The selector that its templates have to match.
    pub fn template_selection(&self) -> &Selection {
        self.nested_selection.as_ref().unwrap_or(&self.selection)
    }

    /// What this workload's controller would make: a `kind` with this metadata, which it owns.
    #[cold]
    pub fn child(&self, kind: GroupKind<'static>, metadata: Metadata<'_>) -> Object<'static> {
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
        child.places[PlaceId::OWN.0].metadata = metadata.into_owned();
        child
    }

    pub fn is_pod(&self) -> bool {
        self.kind.is("", "Pod")
    }

    /// Whether changing a template replaces the Pods that run from it.
    pub fn rolls_out(&self) -> bool {
        self.on_template_change == OnTemplateChange::ReplacesPods
    }

    /// Leaves the text behind. The result can be evaluated, but no longer edited.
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
            writers: self.writers,
        }
    }
}
