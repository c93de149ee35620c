//! Who wrote a workload, as far as the workload and its request tell. Anyone can claim to be any of
//! them, so at admission this may only decide whether a template is left alone.

use std::collections::BTreeSet;

use super::{Metadata, Outline, text};
use crate::json::Json;
use crate::{FIELD_MANAGER, Field};

#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct Writers {
    /// Whether the workload has an owner reference, with `controller: true` or without.
    pub has_owner: bool,
    /// The field managers that own a part of its spec, and that of the request.
    pub field_managers: Vec<String>,
    /// The user who sent the request.
    pub user: Option<String>,
    /// The workload's own keys that no field manager has but ours. What admission adds has none.
    unclaimed_keys: Box<[(Field, Box<str>)]>,
}

impl Writers {
    pub(super) fn read(outline: &Outline<'_>) -> Self {
        let entries = outline.managed_fields.into_iter().flat_map(Json::items);
        Self {
            has_owner: outline.owners.is_some_and(|owners| owners.items().next().is_some()),
            field_managers: entries.filter_map(manager_of_spec).collect(),
            ..Self::default()
        }
    }

    pub(super) fn find_unclaimed_keys(&mut self, outline: &Outline<'_>, own: &Metadata<'_>) {
        // A manifest has no `managedFields`, and anyone may clear them. That tells nothing.
        if self.field_managers.is_empty() {
            return;
        }
        let mut unclaimed = Vec::new();
        for field in Field::BOTH {
            let entries = outline.managed_fields.into_iter().flat_map(Json::items);
            let maps = entries.filter_map(|entry| claims_of_another(entry, field));
            let claimed: BTreeSet<_> = maps.flat_map(Json::members).map(|(name, _)| name).collect();
            let keys = own.map(field).iter().map(|(key, _)| key);
            let is_unclaimed = |key: &&str| !claimed.contains(format!("f:{key}").as_str());
            unclaimed.extend(keys.filter(is_unclaimed).map(|key| (field, key.into())));
        }
        self.unclaimed_keys = unclaimed.into();
    }

    /// Whether the key was written by a webhook or by us, and sent by nobody else.
    pub fn is_unclaimed(&self, field: Field, key: &str) -> bool {
        self.unclaimed_keys
            .iter()
            .any(|(in_field, unclaimed)| *in_field == field && **unclaimed == *key)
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

/// Returns the labels or the annotations that a `managedFields` entry owns, unless the entry is ours.
fn claims_of_another(entry: Json<'_>, field: Field) -> Option<Json<'_>> {
    let [manager, fields] = entry.pick(["manager", "fieldsV1"]);
    if text(manager).as_deref() == Some(FIELD_MANAGER) {
        return None;
    }
    fields?.get("f:metadata")?.get(&format!("f:{}", field.plural()))
}
