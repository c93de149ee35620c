//! The rows of the list of objects.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use propagator_admission::{GroupKind, Map};
use propagator_kubernetes::store::Item;
use propagator_operations::Finding;
use serde::Serialize;

use crate::filter::Found;
use crate::inventory::Traits;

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
    /// A static page that has no room for more names joins the workloads of a namespace.
    workload: Option<Workload>,
    pub count: usize,
    /// The names of the first few objects.
    names: Vec<Arc<str>>,
    /// The labels, as `key=value`, in whose value the search was found.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    matches: Vec<String>,
    /// Only a static page has these, since it does its own searching.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    members: Vec<Members>,
    traits: Arc<Traits>,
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

/// Objects that have the same labels.
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct Members {
    labels: BTreeMap<String, String>,
    names: Vec<Arc<str>>,
}

impl GroupView {
    /// Returns a row that has only what it takes to count its objects.
    pub fn nameless(found: &Found<'_>) -> Self {
        let entry = found.entry;
        Self {
            cluster: found.context.to_owned(),
            namespace: entry.workload.namespace.clone(),
            kind: entry.resource.kind.clone(),
            r#type: kubectl_type(&entry.resource.group_kind),
            workload: None,
            count: found.items.len(),
            names: Vec::new(),
            matches: Vec::new(),
            members: Vec::new(),
            traits: entry.traits.clone(),
            findings: Vec::new(),
            errors: Vec::new(),
            notices: Vec::new(),
        }
    }

    fn new(found: &Found<'_>) -> Self {
        let workload = found.entry.workload;
        let details = &found.entry.fact.details;
        let mut findings = details.findings.clone();
        hide_the_record(&mut findings);
        Self {
            workload: Some(Workload {
                kind: workload.kind.name.to_string(),
                r#type: kubectl_type(&workload.kind),
                name: workload.name.clone(),
            }),
            names: found.items.iter().take(MOST_NAMES).map(|item| item.key.name.clone()).collect(),
            findings,
            errors: details.errors.clone(),
            notices: details.notices.clone(),
            ..Self::nameless(found)
        }
    }

    /// `search` is in lower case.
    pub fn listed(found: &Found<'_>, search: &str, names_all: bool) -> Self {
        let mut matches = BTreeSet::new();
        for item in found.items.iter().filter(|_| !search.is_empty()) {
            let labels = item.packed.labels();
            let matching = labels.iter().filter(|(_, value)| value.to_lowercase().contains(search));
            matches.extend(matching.map(|(key, value)| format!("{key}={value}")));
        }
        let mut view =
            Self { matches: matches.into_iter().take(MOST_NAMES).collect(), ..Self::new(found) };
        if names_all {
            view.names = found.items.iter().map(|item| item.key.name.clone()).collect();
        }
        view
    }

    pub fn with_members(found: &Found<'_>) -> Self {
        let alike = found.items.chunk_by(|one, other| one.packed.labels() == other.packed.labels());
        Self { members: alike.map(Members::new).collect(), ..Self::new(found) }
    }
}

impl Members {
    fn new(items: &[&Arc<Item>]) -> Self {
        let labels: Map<'_> = items[0].packed.labels();
        Self {
            labels: labels.iter().map(|(key, value)| (key.to_owned(), value.to_owned())).collect(),
            names: items.iter().map(|item| item.key.name.clone()).collect(),
        }
    }
}

/// The page says that the record is out of date, and spares people its JSON. It knows such a finding by
/// its empty key.
pub fn hide_the_record(findings: &mut [Finding]) {
    for finding in findings.iter_mut().filter(|finding| finding.is_about_the_record()) {
        finding.key.clear();
        finding.current = None;
        finding.wanted = None;
    }
}

/// Spells a kind as kubectl takes it: `Pod`, or `Deployment.apps`.
fn kubectl_type(kind: &GroupKind<'_>) -> String {
    if kind.group.is_empty() {
        kind.name.to_string()
    } else {
        format!("{}.{}", kind.name, kind.group)
    }
}
