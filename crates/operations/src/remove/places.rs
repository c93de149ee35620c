//! Finds the templates of custom kinds that records name and the settings do not, so that `remove`
//! needs no settings.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Context;
use propagator_admission::Place;
use propagator_kubernetes::Loaded;
use propagator_kubernetes::api::Resource;
use propagator_kubernetes::store::Item;
use propagator_labels::{Settings, recorded_keys};
use serde::Serialize;
use serde_json::Value;

use crate::Session;

/// An entry for `customKinds`.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct FoundKind {
    group: String,
    kind: String,
    templates: BTreeSet<String>,
    metadata: BTreeSet<String>,
    label_maps: BTreeSet<String>,
}

impl FoundKind {
    fn of(resource: &Resource) -> Self {
        let group = resource.group_kind.group.to_string();
        Self { group, kind: resource.kind.clone(), ..Self::default() }
    }

    fn has(&self, path: &str) -> bool {
        [&self.templates, &self.metadata, &self.label_maps].iter().any(|paths| paths.contains(path))
    }

    /// Files `path` by the shape of what was `found` there.
    fn add(&mut self, path: String, found: &Value) {
        if found["metadata"].is_object() {
            self.templates.insert(path);
        } else if found["labels"].is_object() || found["annotations"].is_object() {
            self.metadata.insert(path);
        } else {
            self.label_maps.insert(path);
        }
    }
}

pub(super) async fn unknown_kinds(
    session: &Session,
    loaded: &Loaded,
) -> anyhow::Result<Vec<FoundKind>> {
    let mut kinds = BTreeMap::<&Resource, FoundKind>::new();
    for item in &loaded.targets {
        for place in unknown_places(item, &session.policy.settings) {
            let path = with_any_index(&place);
            if kinds.get(&*item.resource).is_some_and(|kind| kind.has(&path)) {
                continue;
            }
            let read = session.api()?.get_value(&item.path()).await;
            let object = read.with_context(|| format!("cannot read {}", item.key))?;
            if let Some(found) = object.pointer(&pointer_to(&place)) {
                let kind =
                    kinds.entry(&item.resource).or_insert_with(|| FoundKind::of(&item.resource));
                kind.add(path, found);
            }
        }
    }
    Ok(kinds.into_values().collect())
}

fn unknown_places(item: &Item, settings: &Settings) -> BTreeSet<String> {
    let kind = &item.key.kind;
    let is_known = kind.built_in().is_some() || settings.custom_kind(kind).is_some();
    // The templates of an owned object are never written, so its record is a copy.
    if is_known || item.packed.controller().is_some() {
        return BTreeSet::new();
    }
    let recorded = recorded_keys(&item.object(), &settings.options);
    recorded.into_iter().map(|(place, ..)| place).filter(|place| place != Place::OWN).collect()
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
