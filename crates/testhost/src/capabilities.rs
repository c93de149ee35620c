//! The host's side of the calls out of a module, with Kubewarden's grants and error texts.

use std::collections::{BTreeSet, HashSet};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use serde::de::DeserializeOwned;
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

/// The query of `list_resources_by_namespace` or, without a namespace, of `list_resources_all`.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ListResources {
    pub api_version: String,
    pub kind: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub namespace: Option<String>,
    pub label_selector: Option<String>,
    pub field_selector: Option<String>,
    pub field_masks: Option<BTreeSet<String>>,
}

const NO_CLUSTER: &str = "kube::Client was not initialized properly";

/// Where look-ups are answered from.
pub trait Resources: Send + Sync {
    fn get(&self, request: &GetResource) -> Result<String, String>;

    fn list(&self, _request: &ListResources) -> Result<String, String> {
        Err(NO_CLUSTER.into())
    }

    /// The cluster behind the answers, if there is one. The real policy-server reads it by itself.
    #[cfg(feature = "cluster")]
    fn login(&self) -> Option<&crate::cluster::Login> {
        None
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
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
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

/// What a module has asked its host to read. Calls that were denied do not count.
#[derive(Default)]
pub struct Usage {
    lookups: AtomicUsize,
    lists: AtomicUsize,
    queries: Mutex<HashSet<ListResources>>,
}

impl Usage {
    /// The number of calls to `get_resource`, whether or not a cache answered them.
    pub fn lookups(&self) -> usize {
        self.lookups.load(Ordering::SeqCst)
    }

    /// The number of calls to either list operation.
    pub fn lists(&self) -> usize {
        self.lists.load(Ordering::SeqCst)
    }

    /// The number of distinct list queries. Kubewarden keeps a watch for each, for good.
    pub fn watches(&self) -> usize {
        self.queries.lock().unwrap_or_else(PoisonError::into_inner).len()
    }
}

#[derive(Clone)]
pub struct Capabilities {
    pub grants: Vec<Grant>,
    /// Kubewarden's `hostCapabilities`, such as `*`, `kubernetes/*` or `kubernetes/get_resource`.
    pub allowed: Vec<String>,
    pub resources: Arc<dyn Resources>,
    /// Clones share it. The real policy-server answers calls by itself, and leaves this at zero.
    pub usage: Arc<Usage>,
}

impl Capabilities {
    /// Allows every host capability, as Kubewarden's controller does for a cluster-wide policy.
    pub fn new(grants: Vec<Grant>, resources: Arc<dyn Resources>) -> Self {
        Self { grants, allowed: vec!["*".into()], resources, usage: Arc::default() }
    }

    /// Allows only the host capabilities that match one of `patterns`.
    pub fn allowing(self, patterns: &[&str]) -> Self {
        Self { allowed: patterns.iter().map(ToString::to_string).collect(), ..self }
    }

    pub fn call(
        &self,
        binding: &str,
        namespace: &str,
        operation: &str,
        payload: &[u8],
    ) -> Result<Vec<u8>, String> {
        if binding != "kubewarden" {
            return Err(format!("unknown binding: {binding}"));
        }
        let capability = format!("{namespace}/{operation}");
        let denied = || Err(denial(&format!("the '{capability}' host capability")));
        let reply = match capability.as_str() {
            "tracing/log" => {
                eprintln!("policy log: {}", String::from_utf8_lossy(payload));
                Ok(String::new())
            }
            _ if !self.allows(&capability) => return denied(),
            "kubernetes/get_resource" => {
                let request: GetResource = parse(payload)?;
                self.check_grant(&request.api_version, &request.kind)?;
                self.usage.lookups.fetch_add(1, Ordering::SeqCst);
                self.resources.get(&request)
            }
            "kubernetes/list_resources_by_namespace" => {
                let query: ListResources = parse(payload)?;
                query.namespace.as_ref().ok_or("missing field `namespace`")?;
                self.check_grant(&query.api_version, &query.kind)?;
                self.list(&query)
            }
            "kubernetes/list_resources_all" => {
                let query = ListResources { namespace: None, ..parse(payload)? };
                self.check_grant(&query.api_version, &query.kind)?;
                self.list(&query)
            }
            _ => return denied(),
        };
        reply
            .map(String::into_bytes)
            .map_err(|error| format!("Callback evaluation failure: {error}"))
    }

    fn list(&self, query: &ListResources) -> Result<String, String> {
        self.usage.lists.fetch_add(1, Ordering::SeqCst);
        self.usage.queries.lock().unwrap_or_else(PoisonError::into_inner).insert(query.clone());
        self.resources.list(query)
    }

    fn allows(&self, capability: &str) -> bool {
        self.allowed.iter().any(|pattern| match pattern.strip_suffix('*') {
            Some(prefix) => capability.starts_with(prefix),
            None => capability == pattern,
        })
    }

    fn check_grant(&self, api_version: &str, kind: &str) -> Result<(), String> {
        let is_granted =
            self.grants.iter().any(|grant| grant.api_version == api_version && grant.kind == kind);
        is_granted
            .then_some(())
            .ok_or_else(|| denial(&format!("Kubernetes {api_version}/{kind} resources")))
    }
}

fn parse<T: DeserializeOwned>(payload: &[u8]) -> Result<T, String> {
    serde_json::from_slice(payload).map_err(|error| error.to_string())
}

fn denial(what: &str) -> String {
    format!("Policy has not been granted access to {what}. The violation has been reported.")
}
