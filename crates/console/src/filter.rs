//! Filters, sorts and pages the list of objects. `web/data.js` does the same for the static page.

use std::cmp::Reverse;

use propagator_operations::State;
use propagator_operations::report::Group;
use serde::Deserialize;

use crate::replies::{GroupPage, GroupView, states_of};

const PAGE_SIZE: usize = 25;

/// A group, and the context of its cluster.
pub type InCluster<'a> = (&'a str, &'a Group);

/// An empty field allows everything.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Filter {
    pub cluster: String,
    /// `(none)` stands for objects outside any namespace.
    namespace: String,
    kind: String,
    state: String,
    rule: String,
    search: String,
    /// The column to sort by, with `-` in front for the descending order.
    sort: String,
    /// The first page is 1.
    page: usize,
}

impl Filter {
    pub fn keeps_cluster(&self, context: &str) -> bool {
        allows(&self.cluster, context)
    }

    pub fn keeps(&self, group: &Group) -> bool {
        allows(&self.namespace, group.workload.namespace().unwrap_or("(none)"))
            && allows(&self.kind, &group.resource.kind)
            && (self.rule.is_empty() || group.details.rules.contains(&self.rule))
            && (self.state.is_empty() || is_in_state(group, &self.state))
            && (self.search.trim().is_empty() || mentions(group, self.search.trim()))
    }

    /// Sorts `groups`, and returns the page that was asked for, or the nearest that there is.
    pub fn page_of(&self, mut groups: Vec<InCluster<'_>>) -> GroupPage {
        self.sort(&mut groups);
        let pages = groups.len().div_ceil(PAGE_SIZE).max(1);
        let page = self.page.clamp(1, pages);
        let shown = groups.iter().skip((page - 1) * PAGE_SIZE).take(PAGE_SIZE);
        GroupPage {
            groups: shown.map(|(context, group)| GroupView::new(context, group)).collect(),
            page,
            pages,
            objects: groups.iter().map(|(_, group)| group.names.len()).sum(),
        }
    }

    fn sort(&self, groups: &mut [InCluster<'_>]) {
        sort_worst_first(groups);
        match self.sort.trim_start_matches('-') {
            "workload" => groups.sort_by_key(|(_, group)| &group.workload.name),
            "namespace" => groups.sort_by_key(|(_, group)| &group.workload.namespace),
            "count" => groups.sort_by_key(|(_, group)| group.names.len()),
            _ => {}
        }
        if self.sort.starts_with('-') {
            groups.reverse();
        }
    }
}

pub fn sort_worst_first(groups: &mut [InCluster<'_>]) {
    groups.sort_by_key(|(_, group)| {
        let state = group.details.state;
        // An object whose source has no value is more of a concern than one that is up to date.
        Reverse((state != State::UpToDate, state))
    });
}

fn allows(wanted: &str, actual: &str) -> bool {
    wanted.is_empty() || wanted == actual
}

/// `name` is a state as the replies spell it.
fn is_in_state(group: &Group, name: &str) -> bool {
    let has_name = |state: &State| serde_json::to_value(state).is_ok_and(|spelt| spelt == name);
    states_of(group).iter().any(has_name)
}

/// Looks for `search` in the names, errors, keys and values of a group, in any case.
fn mentions(group: &Group, search: &str) -> bool {
    let search = search.to_lowercase();
    let matches = |text: &str| text.to_lowercase().contains(&search);
    let details = &group.details;
    matches(&group.workload.name)
        || matches(&group.workload.namespace)
        || group.names.iter().any(|name| matches(name))
        || details.errors.iter().any(|error| matches(error))
        || details.findings.iter().any(|finding| {
            matches(&finding.key)
                || finding.current.as_deref().is_some_and(matches)
                || finding.wanted.as_deref().is_some_and(matches)
        })
}
