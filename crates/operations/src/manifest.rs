//! Puts an object from a file into a session, in front of whatever the cluster has.

use std::sync::Arc;

use propagator_kubernetes::api::Resource;
use propagator_kubernetes::as_json;
use propagator_kubernetes::store::Item;
use serde_json::Value;

use crate::session::Session;

/// What is wrong with a manifest.
#[derive(Debug, thiserror::Error)]
#[error("{cause}")]
pub struct InvalidManifest {
    /// The field that is wrong, such as `metadata.labels.team`. It is empty for the whole object.
    pub path: String,
    pub cause: String,
}

/// Puts a manifest into the store. It is taken to be in `namespace` unless it names its own.
///
/// # Errors
///
/// Fails if the API server would not accept the manifest's metadata or selectors.
pub fn add(
    session: &Session,
    manifest: &Value,
    namespace: &str,
) -> Result<Arc<Item>, InvalidManifest> {
    let api_version = manifest["apiVersion"].as_str().unwrap_or_default();
    let kind = manifest["kind"].as_str().unwrap_or_default();
    let resource = Arc::new(Resource::named(api_version, kind));

    let has_templates = resource.group_kind.built_in().is_some();
    if let Some(path) = unquoted_value(manifest, has_templates) {
        let cause = format!("{path} is not a string: put its value in quotes");
        return Err(InvalidManifest { path, cause });
    }

    let mut manifest = manifest.clone();
    if kind == "Namespace" {
        add_name_label(&mut manifest);
    }
    let read =
        as_json(&manifest, |json| session.cache.reader().read(json, &resource, Some(namespace)))
            .map_err(|error| InvalidManifest { path: String::new(), cause: error.to_string() })?;
    let item = read.map_err(|error| InvalidManifest {
        path: error.path.to_string(),
        cause: error.to_string(),
    })?;
    let item = Arc::new(item);

    let mut store = session.cache.store_mut();
    // Of two manifests of one object the later counts, whatever versions they state.
    store.remove(&item.key);
    store.insert(item.clone());
    Ok(item)
}

/// The API server gives every Namespace its name as a label, and policies select by that.
fn add_name_label(namespace: &mut Value) {
    let Some(name) = namespace["metadata"]["name"].as_str().map(Value::from) else { return };
    let labels = &mut namespace["metadata"]["labels"];
    if labels.is_object() || labels.is_null() {
        labels["kubernetes.io/metadata.name"] = name;
    }
}

/// Returns the path of a label or an annotation that YAML took for a number or a boolean.
fn unquoted_value(holder: &Value, has_templates: bool) -> Option<String> {
    for field in ["labels", "annotations"] {
        let Some(map) = holder["metadata"][field].as_object() else { continue };
        if let Some((key, _)) =
            map.iter().find(|(_, value)| value.is_number() || value.is_boolean())
        {
            return Some(format!("metadata.{field}.{key}"));
        }
    }
    if !has_templates {
        return None;
    }
    ["template", "jobTemplate"].into_iter().find_map(|name| {
        let template = holder["spec"].get(name)?;
        let path = unquoted_value(template, true)?;
        Some(format!("spec.{name}.{path}"))
    })
}
