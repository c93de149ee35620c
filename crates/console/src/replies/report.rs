//! A cluster's report, cut to the size of a page.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use propagator_kubernetes::Unlisted;
use propagator_operations::coverage::KeyReport;
use propagator_operations::report::{
    ClusterReport, Counts, Details, Group, NamespaceReport, RuleReport,
};
use propagator_operations::{Difference, State};
use serde::Serialize;
use serde_json::Value;

use super::groups::states_of;

const MOST_KEYS: usize = 200;
const MOST_VALUES: usize = 50;
const MOST_CAUSES: usize = 10;

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct ReportView {
    /// This is false if a kind could not be listed.
    pub complete: bool,
    pub unlisted: Vec<Unlisted>,
    totals: Counts,
    /// Unlike in `totals`, an object counts here under every state that is true of it.
    #[cfg_attr(test, schemars(with = "BTreeMap<String, usize>"))]
    states: BTreeMap<State, usize>,
    namespaces: Vec<NamespaceReport>,
    settings: Value,
    keys: Vec<KeyReport>,
    rules: Vec<RuleView>,
    /// Each namespace's self-service annotation.
    choices: BTreeMap<String, String>,
    kinds: BTreeSet<String>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct RuleView {
    #[serde(flatten)]
    report: RuleReport,
    /// The namespaces in which the rule has objects.
    namespaces: BTreeSet<Arc<str>>,
    causes: Vec<Cause>,
}

/// Why a rule fails or is held, and on how many objects.
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct Cause {
    state: State,
    text: String,
    count: usize,
}

impl ReportView {
    /// Splits a report into its summary, which a page gets whole, and its groups, which it gets a
    /// few at a time.
    pub fn split(report: ClusterReport) -> (Self, Vec<Group>) {
        let mut states = BTreeMap::new();
        let mut kinds = BTreeSet::new();
        let mut tallies: BTreeMap<&str, RuleTally<'_>> = BTreeMap::new();
        for group in &report.groups {
            kinds.insert(&group.resource.kind);
            for state in states_of(group) {
                *states.entry(state).or_default() += group.names.len();
            }
            for rule in &group.details.rules {
                tallies.entry(rule).or_default().add(rule, group);
            }
        }

        let mut rules = Vec::new();
        for rule in report.rules {
            let tally = tallies.remove(rule.name.as_str()).unwrap_or_default();
            rules.push(tally.into_view(rule));
        }

        let mut keys = report.keys;
        keys.truncate(MOST_KEYS);
        for key in &mut keys {
            key.values.truncate(MOST_VALUES);
        }

        let view = Self {
            complete: report.complete,
            unlisted: report.unlisted,
            totals: report.totals,
            states,
            namespaces: report.namespaces,
            settings: report.settings,
            keys,
            rules,
            choices: report.choices,
            kinds: kinds.into_iter().cloned().collect(),
        };
        (view, report.groups)
    }
}

/// What the groups say about one rule.
#[derive(Default)]
struct RuleTally<'a> {
    namespaces: BTreeSet<Arc<str>>,
    objects_by_cause: BTreeMap<(State, &'a str), usize>,
}

impl<'a> RuleTally<'a> {
    fn add(&mut self, rule: &str, group: &'a Group) {
        self.namespaces.insert(group.workload.namespace.clone());
        for cause in causes_of(rule, &group.details) {
            *self.objects_by_cause.entry(cause).or_default() += group.names.len();
        }
    }

    fn into_view(self, report: RuleReport) -> RuleView {
        let mut causes = Vec::new();
        for ((state, text), count) in self.objects_by_cause {
            causes.push(Cause { state, text: text.to_owned(), count });
        }
        causes.sort_by_key(|cause| Reverse((cause.state, cause.count)));
        causes.truncate(MOST_CAUSES);
        RuleView { report, namespaces: self.namespaces, causes }
    }
}

fn causes_of<'a>(rule: &str, details: &'a Details) -> BTreeSet<(State, &'a str)> {
    let mut causes = BTreeSet::new();
    if details.failed_rules.iter().any(|failed| failed == rule) {
        causes.extend(details.errors.iter().map(|error| (State::Failed, error.as_str())));
    }
    for finding in &details.findings {
        if finding.difference == Difference::Held && finding.rule == rule {
            causes.insert((State::Held, finding.reason.as_str()));
        }
    }
    causes
}
