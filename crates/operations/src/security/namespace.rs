//! The one object that the Pod security module reads.

use std::sync::Arc;

use propagator_admission::{Cause, Cluster, GroupKind, Object, Projection, Reference, Shared};
use propagator_kubernetes::as_json;
use serde::Serialize;
use serde_json::{Map, Value};

/// A Namespace, which also stands in for the whole cluster: every look-up finds it.
pub(super) struct Namespace(pub Shared);

#[derive(Serialize)]
struct Manifest {
    metadata: Metadata,
}

/// The values stay as they were written, so that the engine's reader is the one to refuse them.
#[derive(Serialize)]
struct Metadata {
    name: Value,
    labels: Map<String, Value>,
    annotations: Map<String, Value>,
}

impl Namespace {
    /// Reads a Namespace. `level` replaces the one that it enforces.
    pub fn read(manifest: &Value, level: Option<&str>) -> anyhow::Result<Self> {
        let written = &manifest["metadata"];
        let metadata = Metadata {
            name: written["name"].clone(),
            labels: written["labels"].as_object().cloned().unwrap_or_default(),
            annotations: written["annotations"].as_object().cloned().unwrap_or_default(),
        };
        Self::new(metadata, level)
    }

    /// Makes up a Namespace that enforces `level`, and has no other label of its own.
    pub fn assumed(name: &str, level: &str) -> anyhow::Result<Self> {
        let metadata = Metadata { name: name.into(), labels: Map::new(), annotations: Map::new() };
        Self::new(metadata, Some(level))
    }

    fn new(mut metadata: Metadata, level: Option<&str>) -> anyhow::Result<Self> {
        metadata.labels.insert("kubernetes.io/metadata.name".into(), metadata.name.clone());
        if let Some(level) = level {
            metadata.labels.insert("pod-security.kubernetes.io/enforce".into(), level.into());
        }
        let manifest = serde_json::to_value(Manifest { metadata })?;
        let kind = GroupKind::of("v1", "Namespace");
        let projection = Projection::whole(Vec::new());
        let object = as_json(&manifest, |json| {
            Object::from_json(json, kind, &projection).map(Object::into_owned)
        })??;
        Ok(Self(Arc::new(object)))
    }
}

impl Cluster for Namespace {
    fn get(&self, _: &Reference) -> Result<Shared, Cause> {
        Ok(self.0.clone())
    }
}
