//! The host's side of the calls out of a module, with Kubewarden's grants and error texts.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct GetResource {
    pub api_version: String,
    pub kind: String,
    pub name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub namespace: Option<String>,
    pub disable_cache: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub field_masks: Option<Vec<String>>,
}

impl GetResource {
    /// What Kubewarden says when there is no such object.
    pub fn not_found(&self) -> String {
        let Self { api_version, kind, name, namespace, .. } = self;
        format!(
            "Cannot find {api_version}/{kind} named '{name}' inside of namespace '{namespace:?}'"
        )
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ListResources {
    pub api_version: String,
    pub kind: String,
    pub namespace: String,
    pub label_selector: Option<String>,
    pub field_selector: Option<String>,
    pub field_masks: Option<Vec<String>>,
}

const NO_CLUSTER: &str = "kube::Client was not initialized properly";

/// Where look-ups are answered from.
pub trait Resources: Send + Sync {
    fn get(&self, request: &GetResource) -> Result<String, String>;

    fn list(&self, _request: &ListResources) -> Result<String, String> {
        Err(NO_CLUSTER.into())
    }
}

/// A host that was given no cluster.
pub struct NoCluster;

impl Resources for NoCluster {
    fn get(&self, _: &GetResource) -> Result<String, String> {
        Err(NO_CLUSTER.into())
    }
}

/// An item of `contextAwareResources`.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Grant {
    pub api_version: String,
    pub kind: String,
}

impl Grant {
    /// The grants of a module's metadata or of a policy's `spec`.
    pub fn listed_in(holder: &Value) -> anyhow::Result<Vec<Self>> {
        Ok(Option::deserialize(&holder["contextAwareResources"])?.unwrap_or_default())
    }
}

#[derive(Clone)]
pub struct Capabilities {
    pub grants: Vec<Grant>,
    /// False for a policy whose host capabilities leave look-ups out.
    pub may_get_resources: bool,
    pub resources: Arc<dyn Resources>,
}

impl Capabilities {
    pub fn new(grants: Vec<Grant>, resources: Arc<dyn Resources>) -> Self {
        Self { grants, may_get_resources: true, resources }
    }

    pub fn call(
        &self,
        binding: &str,
        namespace: &str,
        operation: &str,
        payload: &[u8],
    ) -> Result<Vec<u8>, String> {
        let unreadable = |error: serde_json::Error| error.to_string();
        let reply = match (binding, namespace, operation) {
            ("kubewarden", "tracing", "log") => {
                eprintln!("policy log: {}", String::from_utf8_lossy(payload));
                Ok(String::new())
            }
            ("kubewarden", "kubernetes", "get_resource") if self.may_get_resources => {
                let request: GetResource = serde_json::from_slice(payload).map_err(unreadable)?;
                self.check_grant(&request.api_version, &request.kind)?;
                self.resources.get(&request)
            }
            ("kubewarden", "kubernetes", "list_resources_by_namespace")
                if self.may_get_resources =>
            {
                let request: ListResources = serde_json::from_slice(payload).map_err(unreadable)?;
                self.check_grant(&request.api_version, &request.kind)?;
                self.resources.list(&request)
            }
            _ => return Err(denial(&format!("the '{namespace}/{operation}' host capability"))),
        };
        reply
            .map(String::into_bytes)
            .map_err(|error| format!("Callback evaluation failure: {error}"))
    }

    fn check_grant(&self, api_version: &str, kind: &str) -> Result<(), String> {
        let is_granted =
            self.grants.iter().any(|it| it.api_version == api_version && it.kind == kind);
        is_granted
            .then_some(())
            .ok_or_else(|| denial(&format!("Kubernetes {api_version}/{kind} resources")))
    }
}

fn denial(what: &str) -> String {
    format!("Policy has not been granted access to {what}. The violation has been reported.")
}
