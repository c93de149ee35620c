//! What `status` and `preview` report. These types are the JSON output, which `docs/plugin.md`
//! describes: fields may be added, and none may change its meaning.

mod object;
mod tally;
mod text;

pub use object::{Details, ObjectReport};
use propagator_cluster::Unlisted;
use serde::Serialize;
pub use tally::survey;
pub use text::{diff, tables};

pub const VERSION: u32 = 1;

#[derive(Serialize)]
pub struct Report {
    pub version: u32,
    pub clusters: Vec<ClusterReport>,
}

#[derive(Default, Serialize)]
pub struct ClusterReport {
    pub context: String,
    pub error: Option<String>,
    /// False after an error, or where a kind could not be listed.
    pub complete: bool,
    pub unlisted: Vec<Unlisted>,
    pub totals: Counts,
    pub skipped: usize,
    pub namespaces: Vec<NamespaceReport>,
    pub rules: Vec<RuleReport>,
    /// Those that have a finding or an error.
    pub objects: Vec<ObjectReport>,
}

/// Every object counts once, under the worst that is true of it.
#[derive(Clone, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Counts {
    /// All but the unaffected.
    pub objects: usize,
    pub up_to_date: usize,
    pub pending_rollout: usize,
    pub held: usize,
    pub drifting: usize,
    pub failed: usize,
    pub unaffected: usize,
    /// The whole percent that neither drifts nor failed. `None` if that is not known.
    pub coverage: Option<usize>,
}

#[derive(Serialize)]
pub struct NamespaceReport {
    pub name: String,
    #[serde(flatten)]
    pub counts: Counts,
}

#[derive(Debug, Clone, Copy, Serialize)]
pub enum RuleState {
    Completed,
    Propagating,
    Failed,
    Suspended,
}

#[derive(Serialize)]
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

/// The page builds itself from the report with `textContent`, so nothing in it is ever markup.
pub fn page(report: &Report) -> serde_json::Result<String> {
    let data = serde_json::to_string(report)?.replace('<', "\\u003c");
    let shell = include_str!("page.html")
        .replace("/*STYLE*/", include_str!("page.css"))
        .replace("/*SCRIPT*/", include_str!("page.js"));
    Ok(shell.replacen("/*REPORT*/", &data, 1))
}
