//! What the console tells of single objects.

use std::collections::{BTreeMap, BTreeSet};

use k8s_openapi::apimachinery::pkg::apis::meta::v1::MicroTime;
use propagator_operations::explanation::Explanation;
use serde::Serialize;

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Explained {
    pub explanation: Explanation,
    /// This is set if rules can copy from the object.
    pub source: Option<SourceView>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct SourceView {
    pub labels: Vec<SourceLabel>,
    /// The keys that rules copy from such a source.
    pub offered: BTreeSet<String>,
    /// The values among which `namespaceLabels` lets a namespace choose, by key.
    pub allowed: BTreeMap<String, Vec<String>>,
    /// The kinds that a label can be sent to.
    pub kinds: Vec<String>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct SourceLabel {
    pub key: String,
    pub value: String,
    /// The allowed value that this one is a slip for.
    pub nearest: Option<String>,
    /// The strongest rule that carries the label.
    pub rule: Option<String>,
    pub self_service: bool,
    /// The kinds that the source has chosen for the label: empty for all, and null without a choice.
    pub kinds: Option<Vec<String>>,
}

/// An Event of the controller.
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct EventView {
    #[cfg_attr(test, schemars(with = "Option<String>"))]
    pub time: Option<MicroTime>,
    pub reason: Option<String>,
    pub message: Option<String>,
    pub object: String,
}
