//! The replaced names that belong to this crate's types. Each still works, on top of its successor.
#![expect(deprecated)]

use crate::json::Json;
pub use crate::kinds::Kind;
use crate::{Edited, Field, GroupKind, KeyChange, Malformed, Object, PlaceId, Reads};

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
        let mut key_changes = Vec::new();
        for &Change { place, field, key, value } in changes {
            key_changes.push(KeyChange { place: PlaceId(place), field, key, value });
        }
        Self::of(object, &key_changes)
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
        let mut places = self.places.iter().zip(&other.places);
        self.uid == other.uid
            && self.controller == other.controller
            && self.node_name == other.node_name
            && self.is_deleting == other.is_deleting
            && self.selection == other.selection
            && self.nested_selection == other.nested_selection
            && self.places.len() == other.places.len()
            && places
                .all(|(ours, theirs)| ours.name == theirs.name && ours.metadata == theirs.metadata)
    }
}
