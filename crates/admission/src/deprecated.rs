//! The replaced names that belong to this crate's types. Each still works, on top of its successor.
#![expect(deprecated)]

use crate::json::Json;
use crate::{Edited, Field, GroupKind, KeyChange, Malformed, Object, Place, PlaceId, Reads};

#[deprecated = "use GroupKind"]
pub type Kind<'a> = GroupKind<'a>;

#[deprecated = "use KeyChange"]
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Change<'a> {
    pub place: usize,
    pub field: Field,
    pub key: &'a str,
    pub value: Option<&'a str>,
}

impl<'a> Edited<'a> {
    #[deprecated = "use Edited::of"]
    pub fn new(object: &Object<'a>, changes: &[Change<'_>]) -> Option<Self> {
        let change = |&Change { place, field, key, value }| KeyChange {
            place: PlaceId(place),
            field,
            key,
            value,
        };
        Self::of(object, &Vec::from_iter(changes.iter().map(change)))
    }
}

impl<'a> Object<'a> {
    #[deprecated = "use Object::from_json, with the settings' projection"]
    pub fn read(
        json: Json<'a>,
        kind: GroupKind<'a>,
        settings: &dyn Reads,
    ) -> Result<Self, Malformed> {
        Self::from_json(json, kind, settings.projection())
    }

    /// Whether every plan would be the same for the two, so that a watcher can skip the event.
    #[deprecated = "compare two PackedObjects"]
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
}
