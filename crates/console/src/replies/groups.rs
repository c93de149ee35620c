//! The rows of the list of objects.

use std::collections::BTreeSet;
use std::sync::Arc;

use propagator_admission::GroupKind;
use propagator_operations::report::Group;
use propagator_operations::{Finding, State};
use serde::Serialize;

const MOST_NAMES: usize = 20;

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct GroupPage {
    pub groups: Vec<GroupView>,
    pub page: usize,
    pub pages: usize,
    /// The number of objects on all pages.
    pub objects: usize,
}

/// Objects of one kind and one workload, of which the same is true.
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct GroupView {
    cluster: String,
    namespace: Arc<str>,
    kind: String,
    r#type: String,
    workload: Workload,
    count: usize,
    /// The names of the first few objects.
    names: Vec<Arc<str>>,
    /// The worst state comes first.
    states: Vec<State>,
    rules: Vec<String>,
    findings: Vec<Finding>,
    errors: Vec<String>,
    notices: Vec<String>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct Workload {
    kind: String,
    r#type: String,
    name: Arc<str>,
}

impl GroupView {
    pub fn new(context: &str, group: &Group) -> Self {
        let Group { resource, workload, names, details } = group;
        Self {
            cluster: context.to_owned(),
            namespace: workload.namespace.clone(),
            kind: resource.kind.clone(),
            r#type: kubectl_type(&resource.group_kind),
            workload: Workload {
                kind: workload.kind.name.to_string(),
                r#type: kubectl_type(&workload.kind),
                name: workload.name.clone(),
            },
            count: names.len(),
            names: names.iter().take(MOST_NAMES).cloned().collect(),
            states: states_of(group).into_iter().rev().collect(),
            rules: details.rules.clone(),
            findings: details.findings.clone(),
            errors: details.errors.clone(),
            notices: details.notices.clone(),
        }
    }
}

/// Returns every state that is true of a group, and not only the worst.
pub fn states_of(group: &Group) -> BTreeSet<State> {
    let details = &group.details;
    let of_findings = details.findings.iter().map(|finding| finding.difference.state());
    of_findings.chain([details.state]).collect()
}

/// Spells a kind as kubectl takes it: `Pod`, or `Deployment.apps`.
fn kubectl_type(kind: &GroupKind<'_>) -> String {
    if kind.group.is_empty() {
        kind.name.to_string()
    } else {
        format!("{}.{}", kind.name, kind.group)
    }
}
