//! Who selects on a label. The store lacks affinities and spread constraints, so this reads whole
//! objects, a page at a time.

use std::collections::BTreeSet;

use propagator_admission::Selector;
use propagator_admission::json::Json;
use propagator_kubernetes::api::discovery::{self, Discovered};
use propagator_kubernetes::api::{Api, ApiError, Collection, Resource};
use propagator_kubernetes::{Scope, Unlisted};
use schemars::JsonSchema;
use serde::Serialize;

use crate::Session;

/// No selector lies deeper in a spec.
const MAX_DEPTH: usize = 24;
/// For so few keys, it pays to search a text for each before walking through it.
const FEW_KEYS: usize = 8;

/// One place in one object that selects on a key.
#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
pub struct Use {
    pub key: String,
    pub kind: String,
    pub namespace: String,
    pub name: String,
    /// `selector`, `namespace selector`, `object selector`, `node selector`, `affinity` or `spread constraint`.
    pub what: &'static str,
    pub path: String,
}

#[derive(Default, Serialize, JsonSchema)]
pub struct Uses {
    pub selectors: BTreeSet<Use>,
    pub unlisted: Vec<Unlisted>,
}

/// Returns everything in `scope` that selects on one of `keys`. What a workload hands down to its
/// ReplicaSets and Pods is told once, for the workload.
///
/// # Errors
///
/// Fails if the cluster's kinds cannot be discovered. A kind that cannot be listed is noted in the result.
pub async fn uses_of(session: &Session, scope: &Scope, keys: &[String]) -> Result<Uses, ApiError> {
    let api = session.api()?;
    let keys: BTreeSet<&str> = keys.iter().map(String::as_str).collect();

    let mut resources: Vec<Resource> =
        Resource::workloads().chain(Resource::dependents()).collect();
    for resource in session.kinds(scope).await?.served {
        if session.policy.settings.custom_kind(&resource.group_kind).is_some() {
            resources.push(Resource::clone(&resource));
        }
    }

    let mut uses = Uses::default();
    for resource in resources {
        uses.add_all(api, resource, scope, &keys).await;
    }
    Ok(uses)
}

/// Returns what [`uses_of`] does, and what reaches into `scope` from outside: a NetworkPolicy or an
/// affinity in another namespace, and admission.
///
/// # Errors
///
/// Fails if the cluster's kinds cannot be discovered. What cannot be listed is noted in the result.
pub async fn uses_anywhere(
    session: &Session,
    scope: &Scope,
    keys: &[String],
) -> Result<Uses, ApiError> {
    let mut uses = uses_of(session, scope, keys).await?;
    let by_admission = uses_by_admission(session, scope, keys).await?;
    uses.take_in(by_admission, "webhooks and admission policies");
    if scope.namespace.is_some() {
        uses.take_in(uses_across_namespaces(session.api()?, keys).await, "other namespaces");
    }
    Ok(uses)
}

async fn uses_across_namespaces(api: &Api, keys: &[String]) -> Uses {
    let keys: BTreeSet<&str> = keys.iter().map(String::as_str).collect();
    // These two are most of a cluster, and nearly all of them only repeat their workload's template.
    let is_copy = |resource: &Resource| matches!(resource.kind.as_str(), "Pod" | "ReplicaSet");
    let mut uses = Uses::default();
    for resource in Resource::workloads().chain(Resource::dependents()) {
        if !is_copy(&resource) {
            uses.add_all(api, resource, &Scope::default(), &keys).await;
        }
    }
    uses.selectors.retain(Use::can_reach_other_namespaces);
    uses
}

impl Use {
    fn can_reach_other_namespaces(&self) -> bool {
        let marks = [
            ".namespaceSelector",
            "spec.ingress[",
            "spec.egress[",
            ".podAffinity.",
            ".podAntiAffinity.",
        ];
        marks.iter().any(|mark| self.path.contains(mark))
    }
}

/// The groups of what chooses by labels which objects go through admission, each with the ending of
/// such kinds' names.
const ADMISSION_KINDS: [(&str, &[&str]); 2] = [
    (
        "admissionregistration.k8s.io",
        &["WebhookConfiguration", "AdmissionPolicy", "AdmissionPolicyBinding"],
    ),
    ("policies.kubewarden.io", &["AdmissionPolicy", "AdmissionPolicyGroup"]),
];

/// Returns the webhooks, admission policies and bindings that select on one of `keys`. An object
/// whose label changes can slip out of their reach.
///
/// # Errors
///
/// Fails if the cluster's groups cannot be listed. A kind that cannot be listed is noted in the result.
pub async fn uses_by_admission(
    session: &Session,
    scope: &Scope,
    keys: &[String],
) -> Result<Uses, ApiError> {
    let api = session.api()?;
    let keys: BTreeSet<&str> = keys.iter().map(String::as_str).collect();
    let mut uses = Uses::default();
    for group in discovery::groups(api).await? {
        let Some((_, endings)) = ADMISSION_KINDS.iter().find(|(known, _)| *known == group.name)
        else {
            continue;
        };
        uses.unlisted.extend(Unlisted::if_stale(&group));
        for Discovered { resource, .. } in group.kinds {
            if endings.iter().any(|ending| resource.kind.ends_with(ending)) {
                uses.add_all(api, resource, scope, &keys).await;
            }
        }
    }
    Ok(uses)
}

impl Uses {
    /// A tenant may list none of the kinds behind `other`, and is told so once, under `name`.
    fn take_in(&mut self, other: Self, name: &str) {
        self.selectors.extend(other.selectors);
        if let Some(Unlisted { cause, .. }) = other.unlisted.into_iter().next() {
            self.unlisted.push(Unlisted { kind: name.to_owned(), cause });
        }
    }

    async fn add_all(
        &mut self,
        api: &Api,
        resource: Resource,
        scope: &Scope,
        keys: &BTreeSet<&str>,
    ) {
        let path = resource.path(scope.namespace.as_deref(), None);
        let collection = Collection { path, ..Collection::default() };
        let listed = api.list(&collection, |object| self.add(&resource.kind, object, keys)).await;
        if let Err(error) = listed {
            self.unlisted.push(Unlisted { kind: resource.kind, cause: error.to_string() });
        }
    }

    /// Adds the places in which one object selects on `keys`.
    fn add(&mut self, kind: &str, object: Json<'_>, keys: &BTreeSet<&str>) {
        let [Some(metadata), spec, webhooks] = object.pick(["metadata", "spec", "webhooks"]) else {
            return;
        };
        let parts = [("spec", spec), ("webhooks", webhooks)];
        let Some((part, json)) = parts.into_iter().find_map(|(name, json)| Some((name, json?)))
        else {
            return;
        };
        if is_owned_by_a_workload(metadata) {
            return;
        }
        let namespace = metadata.get("namespace").and_then(Json::as_str).unwrap_or_default();
        let name = metadata.get("name").and_then(Json::as_str).unwrap_or_default();
        find(json, keys, part, 0, &mut |key, path| {
            self.selectors.insert(Use {
                key: key.to_owned(),
                kind: kind.to_owned(),
                namespace: namespace.to_string(),
                name: name.to_string(),
                what: kind_of_selector(path),
                path: path.to_owned(),
            });
        });
    }
}

fn is_owned_by_a_workload(metadata: Json<'_>) -> bool {
    let Some(owners) = metadata.get("ownerReferences") else { return false };
    let mut kinds = owners.items().filter_map(|owner| owner.get("kind")?.as_str());
    kinds.any(|kind| Resource::workloads().any(|workload| workload.kind == kind))
}

/// Calls `found` with a key and a path, wherever something below `json` selects on one of `keys`.
fn find(
    json: Json<'_>,
    keys: &BTreeSet<&str>,
    path: &str,
    depth: usize,
    found: &mut dyn FnMut(&str, &str),
) {
    let may_hold_a_key = keys.len() > FEW_KEYS || keys.iter().any(|key| json.text().contains(key));
    if depth == MAX_DEPTH || !may_hold_a_key {
        return;
    }
    for (index, item) in json.items().enumerate() {
        find(item, keys, &format!("{path}[{index}]"), depth + 1, found);
    }
    for (name, value) in json.members().filter(|(name, _)| name != "metadata") {
        let path = format!("{path}.{name}");
        let Some(selected) = selected_keys(&name, value) else {
            find(value, keys, &path, depth + 1, found);
            continue;
        };
        for key in selected.iter().filter(|key| keys.contains(key.as_str())) {
            found(key, &path);
        }
    }
}

/// Returns the keys that a member of a spec selects on, or `None` if it is not a selector.
fn selected_keys(name: &str, value: Json<'_>) -> Option<Vec<String>> {
    let text = |json: Json<'_>| Some(json.as_str()?.into_owned());
    match name {
        "topologyKey" => Some(vec![text(value)?]),
        "matchLabelKeys" | "mismatchLabelKeys" => Some(value.items().filter_map(text).collect()),
        "matchExpressions" => {
            Some(value.items().filter_map(|expression| text(expression.get("key")?)).collect())
        }
        _ if name.to_lowercase().ends_with("selector") => {
            Some(Selector::read(value)?.keys().map(str::to_owned).collect())
        }
        _ => None,
    }
}

fn kind_of_selector(path: &str) -> &'static str {
    let marks = [
        (".topologySpread", "spread constraint"),
        (".affinity", "affinity"),
        (".namespaceSelector", "namespace selector"),
        (".objectSelector", "object selector"),
        (".nodeSelector", "node selector"),
    ];
    let found = marks.into_iter().find(|(mark, _)| path.contains(mark));
    found.map_or("selector", |(_, kind)| kind)
}
