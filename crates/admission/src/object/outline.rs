//! Where an object's parts are, found in one walk and before any settings are needed.

use crate::json::Json;

/// The members of an object that a decision may read, each still as JSON.
#[derive(Debug, Clone, Copy)]
pub struct Outline<'a> {
    pub json: Json<'a>,
    pub metadata: Option<Json<'a>>,
    pub spec: Option<Json<'a>>,
    pub name: Option<Json<'a>>,
    pub generate_name: Option<Json<'a>>,
    pub uid: Option<Json<'a>>,
    pub deletion: Option<Json<'a>>,
    pub owners: Option<Json<'a>>,
    pub managed_fields: Option<Json<'a>>,
    /// The members `labels` and `annotations` of the metadata.
    pub maps: [Option<Json<'a>>; 2],
}

impl<'a> Outline<'a> {
    pub fn of(json: Json<'a>) -> Self {
        let [metadata, spec] = json.pick_members(["metadata", "spec"]);
        let keys = [
            "name",
            "generateName",
            "uid",
            "deletionTimestamp",
            "ownerReferences",
            "managedFields",
            "labels",
            "annotations",
        ];
        let [name, generate_name, uid, deletion, owners, managed_fields, maps @ ..] =
            metadata.map_or([None; 8], |metadata| metadata.pick_members(keys));
        let deletion = deletion.and_then(Json::non_null);
        Self {
            json,
            metadata,
            spec,
            name,
            generate_name,
            uid,
            deletion,
            owners,
            managed_fields,
            maps,
        }
    }
}
