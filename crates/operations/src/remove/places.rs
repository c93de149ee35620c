//! Finds the templates of custom kinds that have records and that the settings do not name, so that
//! `remove` needs no settings.

use std::collections::BTreeSet;

use anyhow::Context;
use propagator_admission::json::Json;
use propagator_admission::kinds::is_operators_group;
use propagator_kubernetes::api::{Collection, Resource};
use propagator_kubernetes::store::Item;
use propagator_kubernetes::{Loaded, as_json};
use propagator_labels::recorded_places;
use propagator_labels::settings::CustomKind;
use serde::Serialize;
use serde_json::Value;

use crate::Session;

/// An entry for `customKinds`.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct FoundKind {
    group: String,
    kind: String,
    templates: BTreeSet<String>,
    metadata: BTreeSet<String>,
    label_maps: BTreeSet<String>,
}

impl FoundKind {
    /// Files a place by the shape of what was `found` there.
    fn add(&mut self, place: &str, found: &Value) {
        let path = with_any_index(place);
        if found["metadata"].is_object() {
            self.templates.insert(path);
        } else if found["labels"].is_object() || found["annotations"].is_object() {
            self.metadata.insert(path);
        } else {
            self.label_maps.insert(path);
        }
    }

    /// Adds every place at or below `path` that has a record of its own.
    fn search(&mut self, path: &str, value: &Value, record: &str) {
        let has_a_record = |metadata: &Value| metadata["annotations"][record].is_string();
        if has_a_record(&value["metadata"]) || has_a_record(value) {
            self.add(path, value);
        }
        for (key, member) in value.as_object().into_iter().flatten() {
            // No path of `customKinds` can spell a key with a dot.
            if key != "metadata" && !key.contains(['.', '[', ']', '*']) {
                self.search(&format!("{path}.{key}"), member, record);
            }
        }
        for (index, item) in value.as_array().into_iter().flatten().enumerate() {
            self.search(&format!("{path}[{index}]"), item, record);
        }
    }

    fn is_empty(&self) -> bool {
        self.templates.is_empty() && self.metadata.is_empty() && self.label_maps.is_empty()
    }
}

/// The store keeps no spec, so each such kind is listed once more.
pub(super) async fn unknown_kinds(
    session: &Session,
    loaded: &Loaded,
) -> anyhow::Result<Vec<CustomKind>> {
    let settings = &session.policy.settings;
    // The templates of an owned object are never written, so any record there is a copy.
    let may_have_templates = |item: &Item| {
        let kind = &item.key.kind;
        is_operators_group(&kind.group)
            && settings.custom_kind(kind).is_none()
            && item.packed.controller().is_none()
    };
    let candidates = || loaded.targets.iter().filter(|item| may_have_templates(item));
    let resources: BTreeSet<&Resource> = candidates().map(|item| &*item.resource).collect();

    let mut kinds = Vec::new();
    for resource in resources {
        let items = candidates().filter(|item| *item.resource == *resource);
        let named: BTreeSet<String> =
            items.flat_map(|item| recorded_places(&item.object(), &settings.options)).collect();
        let group = resource.group_kind.group.to_string();
        let mut found = FoundKind { group, kind: resource.kind.clone(), ..FoundKind::default() };
        let visit = |json: Json<'_>| {
            let object: Value = serde_json::from_str(json.text()).unwrap_or_default();
            found.search("spec", &object["spec"], &settings.options.record_annotation);
            for place in &named {
                if let Some(value) = object.pointer(&pointer_to(place)) {
                    found.add(place, value);
                }
            }
        };
        let path = resource.path(loaded.scope.namespace.as_deref(), None);
        let listed =
            session.api()?.list(&Collection { path, ..Collection::default() }, visit).await;
        listed.with_context(|| format!("cannot list {}", resource.qualified_name()))?;
        if !found.is_empty() {
            let kind = as_json(&serde_json::to_value(found)?, CustomKind::read)?;
            kinds.push(kind.map_err(|error| {
                anyhow::anyhow!("{}: {error}. Pass the settings that were in force", resource.kind)
            })?);
        }
    }
    Ok(kinds)
}

/// Turns `spec.groups[0].template` into `spec.groups[*].template`.
fn with_any_index(place: &str) -> String {
    let parts = place.split_inclusive(['[', ']']);
    parts.map(|part| if part.ends_with(']') { "*]" } else { part }).collect()
}

/// Turns `spec.groups[0].template` into `/spec/groups/0/template`.
fn pointer_to(place: &str) -> String {
    let segments = place.split(['.', '[']).map(|segment| segment.trim_end_matches(']'));
    segments.flat_map(|segment| ["/", segment]).collect()
}
