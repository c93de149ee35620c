//! What `status` and `preview` report. These types are the JSON output, which `docs/json.md`
//! describes: fields may be added, and none may change its meaning.

mod crowding;
mod deploys;
mod object;
mod sources;
mod survey;
mod twins;

use std::collections::BTreeMap;

pub use crowding::{CrowdedWorkload, MOST_BILLED_LABELS};
pub use deploys::{Occasion, RefusedDeploy};
pub use object::{Group, ObjectReport};
use propagator_kubernetes::{Scope, Unlisted};
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;
pub use survey::{survey, survey_with_books};
pub use twins::TwinKeys;

use crate::ledger::{Counts, KeyReport};

pub const VERSION: u32 = 1;

/// Returns the time for a report's `generatedAt`.
pub fn now() -> String {
    k8s_openapi::jiff::Timestamp::now().strftime("%FT%TZ").to_string()
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    pub version: u32,
    pub generated_at: String,
    pub clusters: Vec<ClusterReport>,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ClusterReport {
    pub context: String,
    pub error: Option<String>,
    /// This is false after an error, or where a kind could not be listed.
    pub complete: bool,
    pub unlisted: Vec<Unlisted>,
    /// What was asked about. It is `None` after an error.
    pub scope: Option<Scope>,
    /// The namespaces in that scope which the policy's own selector leaves out.
    pub excluded_namespaces: Vec<String>,
    pub settings: Value,
    pub keys: Vec<KeyReport>,
    pub totals: Counts,
    /// How many objects have a held key, whatever else is true of them.
    pub with_held_keys: usize,
    /// How many Pods have a wrong value that a guard holds.
    #[serde(skip)]
    pub pinned_pods: usize,
    /// How many Namespaces break `namespaceLabels`, whatever else is true of them.
    pub invalid_namespaces: usize,
    /// How many objects have a held key, by the reason for the hold.
    pub holds: BTreeMap<&'static str, usize>,
    /// How many objects have each key that we wrote, and that the settings neither name nor retire.
    pub unnamed_keys: BTreeMap<String, usize>,
    pub skipped: usize,
    /// Each namespace's self-service annotation.
    #[serde(skip)]
    pub choices: BTreeMap<String, String>,
    pub namespaces: Vec<NamespaceReport>,
    pub rules: Vec<RuleReport>,
    pub refused_deploys: Vec<RefusedDeploy>,
    pub crowded_workloads: Vec<CrowdedWorkload>,
    pub twin_keys: Vec<TwinKeys>,
    /// The objects that have a finding or an error.
    #[serde(rename = "objects", serialize_with = "object::each_object")]
    pub groups: Vec<Group>,
}

#[derive(Serialize, JsonSchema)]
pub struct NamespaceReport {
    pub name: String,
    #[serde(flatten)]
    pub counts: Counts,
}

#[derive(Debug, Clone, Copy, Serialize, JsonSchema)]
pub enum RuleState {
    Completed,
    Propagating,
    Failed,
    Suspended,
}

#[derive(Serialize, JsonSchema)]
pub struct RuleReport {
    pub name: String,
    pub state: RuleState,
    pub priority: i64,
    pub from: String,
    pub labels: Vec<String>,
    pub annotations: Vec<String>,
    #[serde(flatten)]
    pub counts: Counts,
}
