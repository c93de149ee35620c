//! Who selects on a label. The store lacks affinities and spread constraints, so this reads whole
//! objects, a page at a time.

use std::collections::BTreeSet;

use propagator_admission::Selector;
use propagator_admission::json::Json;
use propagator_kubernetes::api::{ApiError, Collection, Resource};
use propagator_kubernetes::{Scope, Unlisted};
use serde::Serialize;

use crate::Session;

/// No selector lies deeper in a spec.
const DEPTH: usize = 24;
/// For so few keys, it pays to search a text for each before walking through it.
const FEW_KEYS: usize = 8;

#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Use {
    pub key: String,
    pub kind: String,
    pub namespace: String,
    pub name: String,
    /// `selector`, `namespace selector`, `node selector`, `affinity` or `spread constraint`.
    pub what: &'static str,
    pub path: String,
}

#[derive(Default, Serialize)]
pub struct Uses {
    pub selectors: BTreeSet<Use>,
    pub unlisted: Vec<Unlisted>,
}

/// What a workload hands down to its ReplicaSets and Pods is told once, for the workload.
pub async fn uses_of(session: &Session, scope: &Scope, keys: &[String]) -> Result<Uses, ApiError> {
    let (kinds, mut uses) = (session.kinds(scope).await?, Uses::default());
    let keys: BTreeSet<&str> = keys.iter().map(String::as_str).collect();
    let served = kinds
        .served
        .iter()
        .map(|it| (**it).clone())
        .filter(|it| session.policy.settings.custom_kind(&it.group_kind).is_some());
    for resource in Resource::workloads().chain(Resource::dependents()).chain(served) {
        let collection = Collection {
            path: resource.path(scope.namespace.as_deref(), None),
            ..Collection::default()
        };
        let visit = |json: Json<'_>| {
            let [Some(metadata), Some(spec)] = json.pick(["metadata", "spec"]) else { return };
            let [namespace, name] = metadata
                .pick(["namespace", "name"])
                .map(|it| it.and_then(Json::as_str).unwrap_or_default());
            let is_built_in = |owner: Json<'_>| {
                owner
                    .get("kind")
                    .and_then(Json::as_str)
                    .is_some_and(|kind| Resource::workloads().any(|it| it.kind == kind))
            };
            if metadata.get("ownerReferences").into_iter().flat_map(Json::items).any(is_built_in) {
                return;
            }
            find(spec, &keys, "spec", 0, &mut |key, path| {
                uses.selectors.insert(Use {
                    key: key.to_owned(),
                    kind: resource.kind.clone(),
                    namespace: namespace.to_string(),
                    name: name.to_string(),
                    what: what(path),
                    path: path.to_owned(),
                });
            });
        };
        if let Err(error) = session.api()?.list(&collection, visit).await {
            uses.unlisted.push(Unlisted { kind: resource.kind.clone(), cause: error.to_string() });
        }
    }
    Ok(uses)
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
    if depth == DEPTH || !may_hold_a_key {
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

/// The keys that a member of a spec selects on. `None` if it is no kind of selector.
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

fn what(path: &str) -> &'static str {
    let marks = [
        (".topologySpread", "spread constraint"),
        (".affinity", "affinity"),
        (".namespaceSelector", "namespace selector"),
        (".nodeSelector", "node selector"),
    ];
    marks.into_iter().find(|(mark, _)| path.contains(mark)).map_or("selector", |(_, what)| what)
}
