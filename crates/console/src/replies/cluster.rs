//! The state of each cluster.

use std::sync::Arc;

use http::StatusCode;
use propagator_kubernetes::api::ApiError;
use propagator_operations::follow::Problem;
use serde::Serialize;

use super::groups::GroupView;
use super::report::ReportView;

/// The data inside a static page.
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct Embedded {
    pub overview: Overview,
    pub groups: Vec<GroupView>,
    /// The number of objects for which the page had no room.
    pub left_out: usize,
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
