//! Who selects on a label. The store lacks affinities and spread constraints, so this reads whole
//! objects, a page at a time.

use std::collections::BTreeSet;

use propagator_cluster::api::{ApiError, Collection, Resource};
use propagator_cluster::{Scope, Session, Unlisted};
use propagator_engine::Selector;
use propagator_engine::json::Json;
use serde::Serialize;

/// No selector lies deeper in a spec.
const DEPTH: usize = 24;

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
            for key in keys {
                find(spec, key, "spec", 0, &mut |path| {
                    let (kind, namespace, name) =
                        (resource.kind.clone(), namespace.to_string(), name.to_string());
                    uses.selectors.insert(Use {
                        key: key.clone(),
                        kind,
                        namespace,
                        name,
                        what: what(path),
                        path: path.to_owned(),
                    });
                });
            }
        };
        if let Err(error) = session.api()?.list(&collection, visit).await {
            uses.unlisted.push(Unlisted { kind: resource.kind.clone(), cause: error.to_string() });
        }
    }
    Ok(uses)
}

fn find(json: Json<'_>, key: &str, path: &str, depth: usize, found: &mut dyn FnMut(&str)) {
    if depth == DEPTH || !json.text().contains(key) {
        return;
    }
    for (index, item) in json.items().enumerate() {
        find(item, key, &format!("{path}[{index}]"), depth + 1, found);
    }
    let is_key = |json: Json<'_>| json.as_str().is_some_and(|it| it == key);
    for (name, value) in json.members().filter(|(name, _)| name != "metadata") {
        let path = format!("{path}.{name}");
        let selects = match &*name {
            "topologyKey" => is_key(value),
            "matchLabelKeys" | "mismatchLabelKeys" => value.items().any(is_key),
            "matchExpressions" => value.items().filter_map(|it| it.get("key")).any(is_key),
            _ => {
                name.to_lowercase().ends_with("selector")
                    && Selector::read(value).is_some_and(|it| it.keys().any(|it| it == key))
            }
        };
        if selects { found(&path) } else { find(value, key, &path, depth + 1, found) }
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

impl Uses {
    pub fn text(&self) -> String {
        let rows = self.selectors.iter().map(|it| {
            vec![
                it.namespace.clone(),
                format!("{}/{}", it.kind, it.name),
                it.key.clone(),
                it.what.into(),
                it.path.clone(),
            ]
        });
        let mut lines = vec![match self.selectors.is_empty() {
            true => "Nothing that was checked selects on it.".to_owned(),
            false => {
                crate::report::table(&["NAMESPACE", "OBJECT", "KEY", "SELECTS BY", "AT"], rows)
            }
        }];
        lines.extend(self.unlisted.iter().map(|it| {
            crate::terminal::plain(format_args!("NOT CHECKED: {}: {}", it.kind, it.cause))
        }));
        lines.join("\n") + "\n"
    }
}
