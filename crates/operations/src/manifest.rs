//! Puts an object from a file into a session, in front of whatever the cluster has.

use std::sync::Arc;

use propagator_kubernetes::api::Resource;
use propagator_kubernetes::as_json;
use propagator_kubernetes::store::Item;
use serde_json::Value;

use crate::session::Session;

/// Puts a manifest into the store. Fails with the path of what is wrong in it, and the cause.
pub fn add(
    session: &Session,
    manifest: &Value,
    namespace: &str,
) -> Result<Arc<Item>, (String, String)> {
    let text = |key: &str| manifest[key].as_str().unwrap_or_default();
    let resource = Arc::new(Resource::named(text("apiVersion"), text("kind")));
    if let Some(path) = unquoted_value(manifest, "", resource.group_kind.built_in().is_some()) {
        return Err((path.clone(), format!("{path} is not a string: put its value in quotes")));
    }
    let mut value = manifest.clone();
    if let ("Namespace", Some(name)) = (text("kind"), manifest["metadata"]["name"].as_str()) {
        // The API server adds this label, and policies select by it.
        let labels = &mut value["metadata"]["labels"];
        if labels.is_object() || labels.is_null() {
            labels["kubernetes.io/metadata.name"] = name.into();
        }
    }
    let read =
        as_json(&value, |json| session.cache.reader().read(json, &resource, Some(namespace)));
    let item = Arc::new(
        read.map_err(|error| (String::new(), error.to_string()))?
            .map_err(|it| (it.path.to_string(), it.to_string()))?,
    );
    let mut store = session.cache.store_mut();
    // Of two manifests of one object the later counts, whatever versions they state.
    store.remove(&item.key);
    store.insert(item.clone());
    Ok(item)
}

/// The path of a label or an annotation that YAML took for a number or a boolean.
fn unquoted_value(holder: &Value, path: &str, has_templates: bool) -> Option<String> {
    let in_map = |field: &str| {
        let (key, _) = holder["metadata"][field]
            .as_object()?
            .iter()
            .find(|(_, value)| value.is_number() || value.is_boolean())?;
        Some(format!("{path}metadata.{field}.{key}"))
    };
    let in_template = |name: &str| {
        unquoted_value(
            holder["spec"].get(name).filter(|_| has_templates)?,
            &format!("{path}spec.{name}."),
            true,
        )
    };
    in_map("labels")
        .or_else(|| in_map("annotations"))
        .or_else(|| in_template("template"))
        .or_else(|| in_template("jobTemplate"))
}
