//! Who wrote a workload, as far as the workload and its request tell. Anyone can claim to be any of
//! them, so this may only decide whether a template is left alone.

use super::{Outline, text};
use crate::json::Json;

#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct Writers {
    /// Whether the workload has an owner reference, with `controller: true` or without.
    pub has_owner: bool,
    /// The field managers that own a part of its spec, and that of the request.
    pub field_managers: Vec<String>,
    /// The user who sent the request.
    pub user: Option<String>,
}

impl Writers {
    pub(super) fn read(outline: &Outline<'_>) -> Self {
        let entries = outline.managed_fields.into_iter().flat_map(Json::items);
        Self {
            has_owner: outline.owners.is_some_and(|owners| owners.items().next().is_some()),
            field_managers: entries.filter_map(manager_of_spec).collect(),
            user: None,
        }
    }

    pub fn has_field_manager(&self, name: &str) -> bool {
        self.field_managers.iter().any(|manager| manager == name)
    }
}

/// Returns the manager of a `managedFields` entry that owns a part of the spec. Subresources do not
/// count: an autoscaler owns `spec.replicas` through one, and never looks at a template.
fn manager_of_spec(entry: Json<'_>) -> Option<String> {
    let [manager, subresource, fields] = entry.pick(["manager", "subresource", "fieldsV1"]);
    if text(subresource).is_some() || fields?.get("f:spec").is_none() {
        return None;
    }
    Some(text(manager)?.into_owned())
}
