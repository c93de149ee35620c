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
pub use place::{Place, PlaceId, Site};
pub use projection::{Projection, Reads};
pub use writers::Writers;

use crate::custom_kind::Shape;
use crate::dependents::placement_of;
use crate::json::Json;
use crate::kinds::{GroupKind, OnTemplateChange};
use crate::metadata::Metadata;
use crate::selector::Selector;
use crate::{choices, input};

/// The parts of a Kubernetes object that a [`Projection`] has read.
#[derive(Debug, Clone)]
pub struct Object<'a> {
    pub kind: GroupKind<'a>,
    pub name: Cow<'a, str>,
    pub uid: Option<Cow<'a, str>>,
    pub controller: Option<Owner>,
    /// A Pod's node, if [`Projection::node_name`] asks for it.
    pub node_name: Option<Cow<'a, str>>,
    pub is_deleting: bool,
    pub generate_name: Option<Cow<'a, str>>,
    pub selection: Selection,
    /// The selector in a CronJob's `jobTemplate`. It binds the Pod template, but says nothing of
    /// the Jobs that the CronJob owns.
    pub nested_selection: Option<Selection>,
    pub on_template_change: OnTemplateChange,
    /// The object's own metadata comes first, and then its templates.
    pub places: Vec<Place<'a>>,
    /// Templates of a custom kind that were left out of `places`.
    pub unreadable: Vec<Malformed>,
    /// This is not read for a Pod.
    pub writers: Writers,
    /// Only a Service has one.
    pub service_type: Option<ServiceType>,
}

choices!(ServiceType {
    ClusterIp = "ClusterIP",
    NodePort = "NodePort",
    LoadBalancer = "LoadBalancer",
    ExternalName = "ExternalName"
});

impl ServiceType {
    /// A manifest may leave the type out, and the API server then fills in `ClusterIP`.
    fn of(spec: Option<Json<'_>>) -> Self {
        let written = spec.and_then(|spec| spec.get("type"));
        written.and_then(|json| input::choice(json).ok()).unwrap_or(Self::ClusterIp)
    }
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
    /// Finds the controller among an object's `ownerReferences`.
    fn read(references: Json<'_>) -> Option<Self> {
        let owned = |json| text(json).map(Cow::into_owned);
        for reference in references.items() {
            let [controller, api_version, kind, name, uid] =
                reference.pick(["controller", "apiVersion", "kind", "name", "uid"]);
            if controller.and_then(Json::as_bool) == Some(true) {
                return Some(Self {
                    api_version: owned(api_version).unwrap_or_default(),
                    kind: owned(kind).unwrap_or_default(),
                    name: owned(name).unwrap_or_default(),
                    uid: owned(uid),
                });
            }
        }
        None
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
    /// The selector is in a custom kind's own syntax, so any existing label may be part of it.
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
        let Some(selector) = selector else { return Self::Known(Selector::default()) };
        Selector::read(selector).map_or(Self::Opaque, Self::Known)
    }
}

/// Returns the value if it is a string that is not empty.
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
    /// Reads what `projection` asks for.
    ///
    /// # Errors
    ///
    /// Fails if the object's metadata, or that of a built-in kind's template, has the wrong shape.
    pub fn from_json(
        json: Json<'a>,
        kind: GroupKind<'a>,
        projection: &Projection,
    ) -> Result<Self, Malformed> {
        Self::from_outline(&Outline::of(json), kind, projection)
    }

    /// Does what [`Self::from_json`] does, for an object whose parts have been found already.
    pub fn from_outline(
        outline: &Outline<'a>,
        kind: GroupKind<'a>,
        projection: &Projection,
    ) -> Result<Self, Malformed> {
        let Outline {
            json, metadata, spec, name, generate_name, uid, deletion, owners, maps, ..
        } = *outline;
        let site = Site { parent: json, key: "metadata".into(), value: metadata, maps };
        let mut own = Place::read(Place::OWN.into(), Shape::Metadata, site, projection)?;
        let mut selector = None;
        let mut node_name = None;
        match spec {
            Some(spec) if kind.is("", "Pod") => {
                own.placement = placement_of(spec);
                node_name = projection.node_name.then(|| spec.get("nodeName")).flatten();
            }
            Some(spec) if kind.is_network_policy() => selector = spec.get("podSelector"),
            Some(spec) => selector = spec.get("selector"),
            None => {}
        }

        let built_in = kind.built_in();
        // A hand-written request may spell a built-in kind in another case, or without its group.
        let kind = match built_in {
            Some(row) => row.group_kind(),
            None => kind,
        };
        let mut object = Self {
            service_type: kind.is("", "Service").then(|| ServiceType::of(spec)),
            kind,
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
        if !object.is_pod() {
            object.writers = Writers::read(outline);
        }
        if projection.unclaimed_keys && object.has_templates() && !object.has_built_in_controller()
        {
            object.writers.find_unclaimed_keys(outline, &object.places[0].metadata);
        }
        Ok(object)
    }

    /// Returns the object's own labels and annotations.
    pub fn metadata(&self) -> &Metadata<'a> {
        &self[PlaceId::OWN].metadata
    }

    /// Returns the object's own metadata, and then its templates.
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

    /// Returns the place of this object that is `id` in `other`, another version of it. Lists of
    /// templates can shift, so it goes by the name.
    pub fn counterpart(&self, other: &Object<'_>, id: PlaceId) -> Option<&Place<'a>> {
        let has_same_name = |place: &&Place<'a>| place.name == other[id].name;
        let at_same_index = self.places.get(id.0).filter(has_same_name);
        at_same_index.or_else(|| self.places.iter().find(has_same_name))
    }

    /// Returns the object's selector, if it can be read and has a condition.
    pub fn selector(&self) -> Option<&Selector> {
        match &self.selection {
            Selection::Known(selector) => Some(selector).filter(|selector| !selector.is_empty()),
            Selection::Opaque => None,
        }
    }

    /// Returns the selector that the object's templates have to match.
    pub fn template_selection(&self) -> &Selection {
        self.nested_selection.as_ref().unwrap_or(&self.selection)
    }

    /// Returns what this workload's controller would make: a `kind` with this metadata, which the
    /// workload owns.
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
        child.kind = kind;
        child.generate_name = None;
        child.node_name = None;
        child.service_type = None;
        child.places.truncate(1);
        child.places[PlaceId::OWN.0].metadata = metadata.into_owned();
        child
    }

    /// Whether one of Kubernetes' own workloads controls this object.
    pub fn has_built_in_controller(&self) -> bool {
        self.controller.as_ref().is_some_and(|owner| owner.group_kind().built_in().is_some())
    }

    pub fn is_pod(&self) -> bool {
        self.kind.is("", "Pod")
    }

    /// Whether changing a template replaces the Pods that run from it.
    pub fn rolls_out(&self) -> bool {
        self.on_template_change == OnTemplateChange::ReplacesPods
    }

    /// Copies the object out of its text. The result can be evaluated, but no longer edited.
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
            service_type: self.service_type,
        }
    }
}
