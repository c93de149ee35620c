//! Reads other objects through Kubewarden's host.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::anyhow;
use kubewarden_policy_sdk::host_capabilities::kubernetes::GetResourceRequest;
use propagator_admission::json::{Document, Json};
use propagator_admission::{Cause, Cluster, Object, Projection, Reference, Shared};

use crate::services;

/// The calls out of the module. Native builds have no waPC host, so tests bring their own.
pub trait Host {
    /// Kubewarden's `kubernetes/get_resource`.
    fn get_resource(&self, request: &[u8]) -> anyhow::Result<Vec<u8>>;

    /// Kubewarden's `kubernetes/list_resources_by_namespace`. Only `protectServices` calls it.
    fn list_resources_by_namespace(&self, _request: &[u8]) -> anyhow::Result<Vec<u8>> {
        Err(anyhow!("this host lists nothing"))
    }

    /// Kubewarden's `kubernetes/list_resources_all`. Only `protectServices` calls it.
    ///
    /// The default answers as Kubewarden does where the capability is not allowed.
    fn list_resources_all(&self, _request: &[u8]) -> anyhow::Result<Vec<u8>> {
        Err(anyhow!("Policy has {CAPABILITY_DENIED} 'kubernetes/list_resources_all' capability"))
    }

    /// Whether the host ends after this request, as `kwctl run` does.
    fn serves_one_request(&self) -> bool {
        false
    }
}

/// Kubewarden's host.
pub struct Wapc;

/// kwctl checks the settings and then sends its request to the same instance of the module. The
/// policy server makes a fresh instance for each call.
static FOLLOWS_SETTINGS_CHECK: AtomicBool = AtomicBool::new(false);

/// Notes whether the call that this instance answered last was `validate_settings`.
pub(crate) fn note_settings_check(was_last_call: bool) {
    FOLLOWS_SETTINGS_CHECK.store(was_last_call, Ordering::Relaxed);
}

/// What the host's error holds when a capability is not allowed.
const CAPABILITY_DENIED: &str = "not been granted access to the";

/// The SDK's wrappers would parse the reply into an owned tree.
fn call(operation: &str, request: &[u8]) -> anyhow::Result<Vec<u8>> {
    wapc_guest::host_call("kubewarden", "kubernetes", operation, request)
        .map_err(|error| anyhow!("{error}"))
}

impl Host for Wapc {
    fn get_resource(&self, request: &[u8]) -> anyhow::Result<Vec<u8>> {
        call("get_resource", request)
    }

    fn list_resources_by_namespace(&self, request: &[u8]) -> anyhow::Result<Vec<u8>> {
        call("list_resources_by_namespace", request)
    }

    fn list_resources_all(&self, request: &[u8]) -> anyhow::Result<Vec<u8>> {
        call("list_resources_all", request)
    }

    fn serves_one_request(&self) -> bool {
        FOLLOWS_SETTINGS_CHECK.load(Ordering::Relaxed)
    }
}

pub struct HostCluster<'a> {
    pub host: &'a dyn Host,
    pub projection: &'a Projection,
    pub disable_cache: bool,
}

impl HostCluster<'_> {
    fn get_resource(&self, reference: &Reference, disable_cache: bool) -> Result<Shared, Cause> {
        let request = GetResourceRequest {
            api_version: reference.api_version.clone(),
            kind: reference.kind.clone(),
            name: reference.name.clone(),
            namespace: reference.namespace.clone(),
            disable_cache,
            // Masks never prune metadata, and replay files recorded without them would not match.
            field_masks: None,
        };
        let reply = self.host.get_resource(&serde_json::to_vec(&request).unwrap_or_default());
        let reply = reply.map_err(|error| failed(reference, &error))?;
        self.object(Document::parse(&reply).map_err(|error| unusable(&error))?.root(), reference)
    }

    fn object(&self, json: Json<'_>, reference: &Reference) -> Result<Shared, Cause> {
        let object = Object::from_json(json, reference.group_kind(), self.projection);
        Ok(Arc::new(object.map_err(|error| unusable(&error))?.into_owned()))
    }
}

impl Cluster for HostCluster<'_> {
    fn get(&self, reference: &Reference) -> Result<Shared, Cause> {
        self.get_resource(reference, self.disable_cache)
    }

    fn get_uncached(&self, reference: &Reference) -> Result<Shared, Cause> {
        self.get_resource(reference, true)
    }

    fn list_services(&self, namespace: &str) -> Result<Vec<Shared>, Cause> {
        let all = Reference::core("Service", Some(namespace), Reference::EVERY_NAME);
        let reply = services::list(self.host, namespace).map_err(|error| failed(&all, &error))?;
        let list = Document::parse(&reply).map_err(|error| unusable(&error))?;
        let items = list.root().member("items").ok_or_else(|| unusable(&"it has no items"))?;
        let in_namespace = items.items().filter(|service| services::is_in(*service, namespace));
        in_namespace.map(|service| self.object(service, &all)).collect()
    }
}

#[cold]
fn unusable(cause: &dyn std::fmt::Display) -> Cause {
    Cause::Other(format!("the host's reply is unusable: {cause}"))
}

#[cold]
fn failed(reference: &Reference, error: &anyhow::Error) -> Cause {
    let error = error.to_string();
    crate::log::failed_lookup(reference, &error);
    cause(&error)
}

/// The host reports failures only as text.
pub(crate) fn cause(error: &str) -> Cause {
    let says = |text| error.contains(text);
    if says("Replay error") || says("recorded responses is empty") {
        Cause::ReplayMismatch
    } else if says("Cannot find ") && says(" named '") {
        Cause::NotFound
    } else if says("not been granted access to Kubernetes") {
        Cause::KindNotGranted
    } else if says(CAPABILITY_DENIED) {
        Cause::CapabilityDenied
    } else if says("Client was not initialized") {
        Cause::NoCluster
    } else if says("forbidden") || says("Forbidden") {
        Cause::Forbidden
    } else {
        let detail = error.rsplit("Callback evaluation failure: ").next().unwrap_or(error);
        Cause::Other(detail.to_owned())
    }
}
