//! Reports as the front end takes them. `web/types.js` has the same shapes.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use propagator_operations::report::{ClusterReport, Group};
use propagator_operations::{Difference, State};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

const MOST_NAMES: usize = 20;
const MOST_VALUES: usize = 50;
const MOST_CAUSES: usize = 10;
const MOST_KEYS: usize = 200;

/// How the console stands to a cluster.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(tag = "state", content = "message", rename_all = "camelCase")]
pub enum Link {
    Connecting,
    Live,
    Down(String),
    Forbidden(String),
    /// There is no policy, or its settings are invalid.
    NoSettings(String),
}

pub fn cluster(context: &str, link: &Link, report: Option<&ClusterReport>) -> Value {
    let Some(report) = report.filter(|it| it.error.is_none()) else {
        return json!({"context": context, "link": link, "report": null});
    };
    let (mut by_state, mut by_rule) =
        (BTreeMap::<State, usize>::new(), BTreeMap::<&str, RuleView<'_>>::new());
    for group in &report.groups {
        let (details, count) = (&group.details, group.names.len());
        states(group).into_iter().for_each(|state| *by_state.entry(state).or_default() += count);
        for name in &details.rules {
            let rule = by_rule.entry(name).or_default();
            rule.namespaces.insert(&group.workload.namespace);
            let held = details
                .findings
                .iter()
                .filter(|it| it.difference == Difference::Held && it.rule == *name);
            let causes = details
                .errors
                .iter()
                .filter(|_| details.failed_rules.contains(name))
                .map(|it| (State::Failed, it))
                .chain(held.map(|it| (State::Held, &it.reason)));
            BTreeSet::from_iter(causes)
                .into_iter()
                .for_each(|cause| *rule.causes.entry(cause).or_default() += count);
        }
    }
    let rules = report.rules.iter().map(|rule| {
        let (RuleView { namespaces, causes }, mut value) =
            (by_rule.remove(rule.name.as_str()).unwrap_or_default(), json!(rule));
        let mut causes = Vec::from_iter(causes);
        causes.sort_by_key(|((state, _), count)| Reverse((*state, *count)));
        value["causes"] = causes
            .iter()
            .take(MOST_CAUSES)
            .map(|((state, text), count)| json!({"state": state, "text": text, "count": count}))
            .collect();
        value["namespaces"] = json!(namespaces);
        value
    });
    let keys = report.keys.iter().take(MOST_KEYS).map(|key| {
        let mut value = json!(key);
        value["values"] = json!(key.values[..key.values.len().min(MOST_VALUES)]);
        value
    });
    let ClusterReport { complete, unlisted, totals, namespaces, settings, choices, .. } = report;
    let report = json!({
        "complete": complete, "unlisted": unlisted, "totals": totals, "states": by_state, "namespaces": namespaces, "settings": settings,
        "keys": Value::from_iter(keys), "rules": Value::from_iter(rules), "choices": choices,
        "kinds": BTreeSet::from_iter(report.groups.iter().map(|it| &it.resource.kind)),
    });
    json!({"context": context, "link": link, "report": report})
}

#[derive(Default)]
struct RuleView<'a> {
    namespaces: BTreeSet<&'a str>,
    causes: BTreeMap<(State, &'a String), usize>,
}

/// All that is true of them, and not only the worst.
fn states(group: &Group) -> BTreeSet<State> {
    group
        .details
        .findings
        .iter()
        .map(|it| it.difference.state())
        .chain([group.details.state])
        .collect()
}

pub fn group(context: &str, group: &Group) -> Value {
    let Group { resource, workload, names, details } = group;
    let typed = |kind: &propagator_admission::GroupKind<'_>| {
        format!("{}.{}", kind.name, kind.group).trim_end_matches('.').to_owned()
    };
    json!({
        "cluster": context, "namespace": workload.namespace, "kind": resource.kind, "type": typed(&resource.group_kind),
        "workload": {"kind": workload.kind.name, "type": typed(&workload.kind), "name": workload.name},
        "count": names.len(), "names": names[..names.len().min(MOST_NAMES)], "states": Vec::from_iter(states(group).into_iter().rev()),
        "rules": details.rules, "findings": details.findings, "errors": details.errors, "notices": details.notices,
    })
}

pub fn worst_first<'r>(
    reports: impl Iterator<Item = &'r ClusterReport>,
    keeps: impl Fn(&Group) -> bool,
) -> Vec<(&'r str, &'r Group)> {
    let mut groups = Vec::from_iter(
        reports
            .flat_map(|it| it.groups.iter().map(|group| (it.context.as_str(), group)))
            .filter(|(_, group)| keeps(group)),
    );
    // One that lacks a source is more of a concern than one that is up to date.
    groups.sort_by_key(|(_, group)| {
        Reverse((group.differs(), group.details.state != State::UpToDate, group.details.state))
    });
    groups
}

/// An empty field allows all.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Filter {
    pub cluster: String,
    namespace: String,
    kind: String,
    state: String,
    pub rule: String,
    search: String,
    sort: String,
    page: usize,
}

impl Filter {
    const PAGE: usize = 25;

    pub fn keeps(&self, group: &Group) -> bool {
        let Group { resource, workload, names, details } = group;
        let findings = details
            .findings
            .iter()
            .flat_map(|it| [Some(&it.key), it.current.as_ref(), it.wanted.as_ref()])
            .flatten();
        let mut texts = names
            .iter()
            .chain([&workload.name, &workload.namespace])
            .map(|it| &**it)
            .chain(findings.chain(&details.errors).map(String::as_str));
        let search = self.search.trim().to_lowercase();
        (self.namespace.is_empty() || self.namespace == workload.namespace().unwrap_or("(none)"))
            && (self.kind.is_empty() || self.kind == resource.kind)
            && (self.rule.is_empty() || details.rules.contains(&self.rule))
            && (self.state.is_empty()
                || states(group).iter().any(|state| json!(state) == *self.state))
            && (search.is_empty() || texts.any(|text| text.to_lowercase().contains(&search)))
    }

    pub fn page<'r>(&self, reports: impl Iterator<Item = &'r ClusterReport>) -> Value {
        let mut groups = worst_first(
            reports.filter(|it| self.cluster.is_empty() || it.context == self.cluster),
            |group| self.keeps(group),
        );
        match self.sort.trim_start_matches('-') {
            "workload" => groups.sort_by_key(|(_, it)| &it.workload.name),
            "namespace" => groups.sort_by_key(|(_, it)| &it.workload.namespace),
            "count" => groups.sort_by_key(|(_, it)| it.names.len()),
            _ => {}
        }
        if self.sort.starts_with('-') {
            groups.reverse();
        }
        let (pages, objects) = (
            groups.len().div_ceil(Self::PAGE).max(1),
            groups.iter().map(|(_, it)| it.names.len()).sum::<usize>(),
        );
        let page = self.page.clamp(1, pages);
        let shown = groups
            .iter()
            .skip((page - 1) * Self::PAGE)
            .take(Self::PAGE)
            .map(|(context, it)| group(context, it));
        json!({"groups": Value::from_iter(shown), "page": page, "pages": pages, "objects": objects})
    }
}
