//! Whether the policy server needs a Pod that waits for it, in order to pull the module.

use propagator_admission::Map;
use propagator_kubernetes::api::{Api, Resource};
use serde_json::Value;

use crate::Policy;

/// Returns a warning if a Service or an Ingress serves the module's registry from a namespace in
/// which the policy can refuse Pods.
pub async fn blocked_registry(api: &Api, policy: &Policy) -> Option<String> {
    let spec = &policy.manifest["spec"];
    let host = host_of(spec["module"].as_str()?).filter(|_| spec["failurePolicy"] != "Ignore")?;
    for resource in [Resource::services(), Resource::named("networking.k8s.io/v1", "Ingress")] {
        let list = match api.get_value(&resource.path(None, None)).await {
            Ok(list) => list,
            Err(error) => {
                return Some(format!("where the registry {host} runs is not checked: {error}"));
            }
        };
        for object in items(&list["items"]).filter(|object| serves(object, host)) {
            let namespace = object["metadata"]["namespace"].as_str().unwrap_or_default();
            if is_reached(api, policy, namespace).await {
                return Some(format!(
                    "the registry {host} is served from the namespace {namespace}, whose Pods wait for this \
                     policy. After an outage neither would start. Add it to alsoExcludedNamespaces"
                ));
            }
        }
    }
    None
}

/// Returns the host in an address such as `registry://harbor.example.com:8443/labels:v1`.
fn host_of(module: &str) -> Option<&str> {
    let address = module.split_once("://").map_or(module, |(_, address)| address);
    let (authority, _) = address.split_once('/')?;
    authority.split(':').next().filter(|host| !host.is_empty())
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

/// Whether a Service or an Ingress answers to this name or address.
fn serves(object: &Value, host: &str) -> bool {
    let metadata = &object["metadata"];
    let mut labels = host.split('.');
    let is_its_dns_name = labels.next() == metadata["name"].as_str()
        && labels.next() == metadata["namespace"].as_str()
        && matches!(labels.next(), None | Some("svc"));
    let mut rules = items(&object["spec"]["rules"]);
    let mut balancers = items(&object["status"]["loadBalancer"]["ingress"]);
    is_its_dns_name
        || object["spec"]["clusterIP"] == host
        || rules.any(|rule| rule["host"] == host)
        || balancers.any(|balancer| balancer["ip"] == host || balancer["hostname"] == host)
}

/// A namespace that cannot be read counts as reached.
async fn is_reached(api: &Api, policy: &Policy, namespace: &str) -> bool {
    let path = Resource::namespaces().path(None, Some(namespace));
    let Ok(namespace) = api.get_value(&path).await else { return true };
    let labels = namespace["metadata"]["labels"].as_object().into_iter().flatten();
    let labels: Map<'_> =
        labels.filter_map(|(key, value)| Some((key.as_str(), value.as_str()?))).collect();
    policy.namespace_selector.matches(&labels)
}
