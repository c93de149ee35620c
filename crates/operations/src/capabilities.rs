//! The host capabilities that a policy server allows a policy, as its `policies.yml` lists them.

use std::collections::BTreeMap;

use anyhow::Context;
use http::StatusCode;
use k8s_openapi::api::core::v1::ConfigMap;
use propagator_admission::text::glob;
use propagator_kubernetes::api::{Api, Resource};
use serde::Deserialize;
use serde_json::Value;

const WHOLE_CLUSTER: &str = "kubernetes/list_resources_all";

/// One policy in a policy server's `policies.yml`.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct ServedPolicy {
    /// A policy server that is older than these lists has none, and allows everything.
    host_capabilities: Option<Vec<String>>,
}

impl ServedPolicy {
    /// Returns a warning when the policy cannot list what selects Pods.
    pub(crate) fn warning(&self) -> Option<String> {
        let patterns = self.host_capabilities.as_ref()?;
        let is_allowed = patterns.iter().any(|pattern| glob(pattern, WHOLE_CLUSTER));
        (!is_allowed).then(|| {
            format!(
                "hostCapabilities lack {WHOLE_CLUSTER}, so the policy cannot see who selects a Pod, \
                 and changes no label that one has. Allow that capability"
            )
        })
    }
}

/// Returns a warning when the cluster's policy server allows the policy in `manifest` too little. Kubewarden's
/// controller keeps the server's `policies.yml` in a ConfigMap in `namespace`.
///
/// # Errors
///
/// Fails if that ConfigMap exists but cannot be read.
pub async fn warning_in_cluster(
    api: &Api,
    namespace: &str,
    manifest: &Value,
) -> anyhow::Result<Option<String>> {
    let name = manifest["metadata"]["name"].as_str();
    let Some(name) = name else {
        return Ok(None);
    };
    let server = manifest["spec"]["policyServer"].as_str().unwrap_or("default");
    let config_map = format!("policy-server-{server}");
    let described = || format!("cannot read ConfigMap {namespace}/{config_map}");
    let path = Resource::named("v1", "ConfigMap").path(Some(namespace), Some(&config_map));
    let body = match api.get(&path).await {
        Err(error) if error.is(StatusCode::NOT_FOUND) => return Ok(None),
        answer => answer.with_context(described)?,
    };
    let config: ConfigMap = serde_json::from_slice(&body).with_context(described)?;
    let Some(text) = config.data.as_ref().and_then(|data| data.get("policies.yml")) else {
        return Ok(None);
    };
    let served: BTreeMap<String, ServedPolicy> =
        serde_json::from_str(text).with_context(described)?;
    let entry = served.get(&format!("clusterwide-{name}"));
    Ok(entry.and_then(ServedPolicy::warning))
}
