//! The state of each cluster.

use std::collections::BTreeMap;
use std::sync::Arc;

use http::StatusCode;
use propagator_kubernetes::api::ApiError;
use propagator_operations::follow::Problem;
use serde::Serialize;
use serde_json::Value;

use super::groups::GroupView;
use super::report::ReportView;
use crate::allocation::AllocationView;
use crate::history::RuleHistory;
use crate::security::SecurityView;

/// The data inside a static page.
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct Embedded {
    pub overview: Overview,
    pub groups: Vec<GroupView>,
    /// The number of objects that the page counts, and has no room to name.
    pub left_out: usize,
    /// The allocation, by the keys that it is grouped by, with commas between them.
    pub allocations: BTreeMap<String, AllocationView>,
    /// Each cluster under the level `restricted`.
    pub security: Vec<SecurityView>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct Overview {
    pub generated_at: String,
    pub read_only: bool,
    /// The page sends this back, to wait for the next change.
    pub version: u64,
    pub clusters: Vec<ClusterView>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct ClusterView {
    pub context: String,
    pub link: Link,
    /// The last survey, if there has been one.
    pub report: Option<Arc<ReportView>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unfinished_saves: Vec<UnfinishedSave>,
    /// When the report was last known to be current.
    pub current_at: Option<String>,
    /// Settings in a file have none.
    pub policy: Option<PolicyView>,
    pub histories: BTreeMap<String, RuleHistory>,
}

impl ClusterView {
    pub fn unsurveyed(context: String, link: Link) -> Self {
        Self {
            context,
            link,
            report: None,
            unfinished_saves: Vec::new(),
            current_at: None,
            policy: None,
            histories: BTreeMap::new(),
        }
    }
}

/// What the cluster tells of the ClusterAdmissionPolicy itself.
#[derive(PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct PolicyView {
    name: String,
    created_at: String,
    conditions: Vec<PolicyCondition>,
}

#[derive(PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct PolicyCondition {
    r#type: String,
    status: String,
    since: String,
    message: String,
}

impl PolicyView {
    /// Returns `None` unless the manifest has come from a cluster.
    pub fn of(manifest: &Value) -> Option<Self> {
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let created_at = manifest["metadata"]["creationTimestamp"].as_str()?.to_owned();
        let mut conditions = Vec::new();
        for condition in manifest["status"]["conditions"].as_array().into_iter().flatten() {
            conditions.push(PolicyCondition {
                r#type: text(&condition["type"]),
                status: text(&condition["status"]),
                since: text(&condition["lastTransitionTime"]),
                message: text(&condition["message"]),
            });
        }
        Some(Self { name: text(&manifest["metadata"]["name"]), created_at, conditions })
    }
}

/// A source whose labels were saved, but did not reach all that copies from it.
#[derive(Clone, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct UnfinishedSave {
    pub source: String,
    pub time: String,
    pub problems: Vec<String>,
}

/// How the console stands to a cluster.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(tag = "state", content = "message", rename_all = "camelCase")]
pub enum Link {
    Connecting,
    Live,
    Down(String),
    Forbidden(String),
    /// The one namespace that was asked about does not exist.
    NotFound(String),
    /// There is no policy, or its settings are invalid.
    NoSettings(String),
}

impl From<&ApiError> for Link {
    fn from(error: &ApiError) -> Self {
        if error.is(StatusCode::FORBIDDEN) || error.is(StatusCode::UNAUTHORIZED) {
            Self::Forbidden(error.to_string())
        } else {
            Self::Down(error.to_string())
        }
    }
}

impl From<&Problem> for Link {
    fn from(problem: &Problem) -> Self {
        match problem {
            Problem::Unreachable(error) => Self::from(error),
            Problem::Absent(_) | Problem::Invalid(_) => Self::NoSettings(problem.to_string()),
        }
    }
}
