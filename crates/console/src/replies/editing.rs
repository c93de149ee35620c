//! The replies on the way from a form to a save.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use propagator_operations::effect::Effect;
use serde::Serialize;
use serde_json::Value;

/// What a rule's form offers.
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Suggestions {
    /// The keys that exist, by a rule's `from`, and then by `labels` or `annotations`.
    pub keys: BTreeMap<String, BTreeMap<&'static str, BTreeSet<String>>>,
    pub kinds: BTreeSet<String>,
    pub namespaces: Vec<Arc<str>>,
    pub tables: Vec<String>,
}

/// YAML that was read, or a value that was written as YAML.
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub enum Converted {
    Read { value: Value, comments: Vec<String> },
    Text(String),
}

/// What a save would do.
#[derive(Default, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct Preview {
    /// A save sends this back, and is refused if what was previewed has changed since.
    pub version: String,
    /// What is written on the source, or added to the policy beside its settings.
    pub writes: Vec<String>,
    pub warnings: Vec<String>,
    /// The reasons why the draft cannot be saved.
    pub obstacles: Vec<String>,
    pub effects: Vec<ClusterEffect>,
    /// If a tool manages the policy, this says what that will do with a save.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub managed_by: Option<&'static str>,
    /// The new settings, for the user to copy.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub yaml: Option<String>,
    /// The same, with only the fields that change.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub changed_yaml: Option<String>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct ClusterEffect {
    pub cluster: String,
    pub effect: Effect,
}

/// What has come of a save.
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Saved {
    pub outcome: String,
    /// What went otherwise than the review has shown.
    pub problems: Vec<String>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct Cancelled {
    /// This is false if the write had begun.
    pub is_stopped: bool,
}

/// Why a request was refused.
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Failure {
    pub message: String,
}
