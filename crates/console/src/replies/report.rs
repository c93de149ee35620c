//! A cluster's report, cut to the size of a page.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use propagator_kubernetes::api::Resource;
use propagator_kubernetes::{Scope, Unlisted};
use propagator_operations::Session;
use propagator_operations::ledger::{KeyReport, Standing, Subject, ValueCount};
use propagator_operations::report::{ClusterReport, RuleReport};
use propagator_operations::sources::namespaces;
use serde::Serialize;
use serde_json::Value;

use super::governance::Governance;
use crate::inventory::{Entry, Inventory, MOST_KEYS, RuleTraits, Status, key_name};

const MOST_VALUES: usize = 500;
const MOST_CAUSES: usize = 10;

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct ReportView {
    /// This is false if a kind could not be listed.
    pub complete: bool,
    pub unlisted: Vec<Unlisted>,
    /// A policy that is not called for Pods leaves the console without any.
    pub has_pods: bool,
    scope: Scope,
    /// The namespaces that the policy's own selector leaves out.
    excluded_namespaces: Vec<String>,
    pub census: Census,
    /// The number of finished objects, which no figure counts.
    skipped: usize,
    namespaces: Vec<NamespaceView>,
    settings: Value,
    pub keys: Vec<KeyView>,
    /// The number of keys for which `keys` has no room.
    more_keys: usize,
    pub rules: Vec<RuleView>,
    governance: Governance,
    /// Each namespace's self-service annotation.
    choices: BTreeMap<String, String>,
    kinds: BTreeSet<String>,
}

/// Objects by their states.
#[derive(Default, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Census {
    objects: usize,
    /// An object counts here under every state that is true of it.
    #[cfg_attr(test, schemars(with = "BTreeMap<String, usize>"))]
    pub states: BTreeMap<Status, usize>,
    /// Here it counts once.
    #[cfg_attr(test, schemars(with = "BTreeMap<String, usize>"))]
    worst: BTreeMap<Status, usize>,
}

#[derive(Default, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct NamespaceView {
    name: Arc<str>,
    census: Census,
    /// The Pods that the rules are for, by key and standing.
    #[cfg_attr(test, schemars(with = "BTreeMap<String, BTreeMap<String, usize>>"))]
    pods: BTreeMap<String, BTreeMap<Standing, usize>>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct KeyView {
    pub name: String,
    /// Its values count every Pod, as kubectl and a cloud's bill do, be the rules for it or not.
    #[serde(flatten)]
    pub report: KeyReport,
    pods_without: usize,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct RuleView {
    #[serde(flatten)]
    pub report: RuleReport,
    pub census: Census,
    /// The namespaces in which the rule has objects.
    namespaces: BTreeSet<Arc<str>>,
    /// The rule's objects in each namespace that has chosen keys itself.
    choosers: BTreeMap<Arc<str>, Census>,
    causes: Vec<Cause>,
}

/// Why a rule fails or is held, and on how many objects.
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct Cause {
    state: Status,
    text: String,
    count: usize,
}

impl ReportView {
    pub fn new(session: &Session, report: ClusterReport, inventory: &Inventory) -> Self {
        let entries: &[Entry<'_>] = &inventory.entries().collect::<Vec<_>>();
        let scope = report.scope.unwrap_or_default();
        let sees_everything =
            report.complete && scope.namespace.is_none() && scope.label_selector.is_none();
        let more_keys = report.keys.len().saturating_sub(MOST_KEYS);
        let mut census = Census::default();
        let mut kinds = BTreeSet::new();
        for entry in entries {
            census.add(&entry.traits.states, entry);
            kinds.insert(&entry.resource.kind);
        }
        let keys: Vec<KeyView> =
            report.keys.into_iter().take(MOST_KEYS).map(|key| KeyView::new(key, entries)).collect();
        let is_for_pods =
            |resource: Resource| resource.kind == "Pod" && session.policy.serves(&resource);
        let view_of = |rule| RuleView::new(rule, entries, &report.choices);
        let rules = report.rules.into_iter().map(view_of).collect();
        Self {
            complete: report.complete,
            unlisted: report.unlisted,
            has_pods: Resource::workloads().any(is_for_pods),
            scope,
            skipped: report.skipped,
            more_keys,
            excluded_namespaces: report.excluded_namespaces,
            census,
            namespaces: by_namespace(session, entries, &keys),
            settings: report.settings,
            keys,
            rules,
            governance: Governance::new(session, entries, sees_everything),
            choices: report.choices,
            kinds: kinds.into_iter().cloned().collect(),
        }
    }
}

impl Census {
    /// Whether the controller has anything left to write.
    pub fn has_unwritten(&self) -> bool {
        self.states.contains_key(&Status::Drifting)
    }

    fn add(&mut self, states: &BTreeSet<Status>, entry: &Entry<'_>) {
        let count = entry.items.len();
        self.objects += count;
        for state in states {
            *self.states.entry(*state).or_default() += count;
        }
        if let Some(worst) = states.first() {
            *self.worst.entry(*worst).or_default() += count;
        }
    }
}

/// Returns every namespace, those without an object too.
fn by_namespace(session: &Session, entries: &[Entry<'_>], keys: &[KeyView]) -> Vec<NamespaceView> {
    let uncounted =
        |name: &Arc<str>| NamespaceView { name: name.clone(), ..NamespaceView::default() };
    let mut views = BTreeMap::new();
    for namespace in namespaces(&session.cache.store()) {
        views.insert(namespace.key.name.clone(), uncounted(&namespace.key.name));
    }
    for entry in entries {
        let view = views.entry(entry.workload.namespace.clone()).or_insert_with_key(uncounted);
        view.census.add(&entry.traits.states, entry);
        if entry.traits.subject != Subject::Pod {
            continue;
        }
        for key in keys.iter() {
            let standing = entry.traits.keys.get(&key.name).and_then(|own| own.standing);
            if let Some(standing) = standing.filter(|standing| !standing.is_left_out()) {
                let counts = view.pods.entry(key.name.clone()).or_default();
                *counts.entry(standing).or_default() += entry.items.len();
            }
        }
    }
    views.into_values().collect()
}

impl KeyView {
    fn new(mut report: KeyReport, entries: &[Entry<'_>]) -> Self {
        let name = key_name(report.field, &report.key);
        let mut values = BTreeMap::<&str, ValueCount>::new();
        let mut pods_without = 0;
        for Entry { traits, items, .. } in entries {
            let value = traits.keys.get(&name).and_then(|own| own.value.as_deref());
            let uncounted =
                |value: &&str| ValueCount { value: (*value).to_owned(), pods: 0, workloads: 0 };
            match (traits.subject, value) {
                (Subject::Pod, None) => pods_without += items.len(),
                (Subject::Pod, Some(value)) => {
                    values.entry(value).or_insert_with_key(uncounted).pods += items.len();
                }
                (Subject::Workload, Some(value)) => {
                    values.entry(value).or_insert_with_key(uncounted).workloads += items.len();
                }
                _ => {}
            }
        }
        report.values = values.into_values().collect();
        report.values.sort_by_key(|value| Reverse(value.pods));
        report.values.truncate(MOST_VALUES);
        report.rows.clear();
        Self { name, report, pods_without }
    }
}

impl RuleView {
    fn new(report: RuleReport, entries: &[Entry<'_>], choices: &BTreeMap<String, String>) -> Self {
        let mut census = Census::default();
        let mut choosers = BTreeMap::<Arc<str>, Census>::new();
        let mut namespaces = BTreeSet::new();
        let mut objects_by_cause = BTreeMap::<(Status, &String), usize>::new();
        for entry in entries {
            let Some(RuleTraits { states, causes }) = entry.traits.rules.get(&report.name) else {
                continue;
            };
            census.add(states, entry);
            let namespace = &entry.workload.namespace;
            namespaces.insert(namespace.clone());
            if choices.contains_key(&**namespace) {
                choosers.entry(namespace.clone()).or_default().add(states, entry);
            }
            for (text, state) in causes {
                *objects_by_cause.entry((*state, text)).or_default() += entry.items.len();
            }
        }

        let mut causes = Vec::new();
        for ((state, text), count) in objects_by_cause {
            causes.push(Cause { state, text: text.clone(), count });
        }
        causes.sort_by_key(|cause| (cause.state, Reverse(cause.count)));
        causes.truncate(MOST_CAUSES);
        Self { report, census, namespaces, choosers, causes }
    }
}
