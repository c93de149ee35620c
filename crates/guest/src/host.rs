//! The calls that a module makes to Kubewarden's host, and what their errors mean.

use std::fmt::Display;
use std::time::SystemTime;

use anyhow::anyhow;
use propagator_admission::{Cause, Reference};

use crate::protocol;

/// The calls out of the module. Native builds have no waPC host, so tests bring their own.
pub trait Host {
    /// Calls Kubewarden's `kubernetes/get_resource`.
    fn get_resource(&self, request: &[u8]) -> anyhow::Result<Vec<u8>>;

    /// Calls Kubewarden's `kubernetes/list_resources_all`.
    ///
    /// The default answers as Kubewarden does where the capability is not allowed.
    fn list_resources_all(&self, _request: &[u8]) -> anyhow::Result<Vec<u8>> {
        Err(anyhow!("Policy has {CAPABILITY_DENIED} 'kubernetes/list_resources_all' capability"))
    }

    /// Reads the host's clock, which WASI serves. Only an exception with an end needs it.
    fn now(&self) -> SystemTime {
        SystemTime::now()
    }
}

/// Kubewarden's host.
pub struct Wapc;

/// The host's error holds these words when a capability is not allowed.
const CAPABILITY_DENIED: &str = "not been granted access to the";

fn call(operation: &str, request: &[u8]) -> anyhow::Result<Vec<u8>> {
    wapc_guest::host_call("kubewarden", "kubernetes", operation, request)
        .map_err(|error| anyhow!("{error}"))
}

impl Host for Wapc {
    fn get_resource(&self, request: &[u8]) -> anyhow::Result<Vec<u8>> {
        call("get_resource", request)
    }

    fn list_resources_all(&self, request: &[u8]) -> anyhow::Result<Vec<u8>> {
        call("list_resources_all", request)
    }
}

/// Whether a read may be answered from the host's cache, which is up to 5 s old.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Cache {
    Use,
    Bypass,
}

/// Returns one object's JSON, or the host's error.
pub(crate) fn get(host: &dyn Host, reference: &Reference, cache: Cache) -> Result<Vec<u8>, String> {
    let request = protocol::get_resource(reference, cache == Cache::Bypass);
    host.get_resource(request.as_bytes()).map_err(|error| error.to_string())
}

pub(crate) fn unusable(cause: &dyn Display) -> Cause {
    Cause::Other(format!("the host's reply is unusable: {cause}"))
}

/// Tells the cause of an error by its words, because the host reports failures only as text.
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
