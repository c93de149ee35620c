//! Serves a decision's look-ups from Kubewarden's host.

use std::fmt::Display;
use std::sync::Arc;

use kubewarden_policy_sdk::host_capabilities::kubernetes::GetResourceRequest;
use propagator_admission::json::{Document, Json};
use propagator_admission::{Cause, Cluster, Date, Object, Projection, Reference, Shared};

use crate::host::{Host, cause};
use crate::{log, services};

/// The cluster as a policy sees it, through the calls of its [`Host`].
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
        let request = serde_json::to_vec(&request).unwrap_or_default();
        let reply = self.host.get_resource(&request).map_err(|error| failed(reference, &error))?;
        let document = Document::parse(&reply).map_err(|error| unusable(&error))?;
        self.object(document.root(), reference)
    }

    fn object(&self, json: Json<'_>, reference: &Reference) -> Result<Shared, Cause> {
        let object = Object::from_json(json, reference.group_kind(), self.projection)
            .map_err(|error| unusable(&error))?;
        Ok(Arc::new(object.into_owned()))
    }
}

impl Cluster for HostCluster<'_> {
    fn get(&self, reference: &Reference) -> Result<Shared, Cause> {
        self.get_resource(reference, self.disable_cache)
    }

    fn get_uncached(&self, reference: &Reference) -> Result<Shared, Cause> {
        self.get_resource(reference, true)
    }

    fn today(&self) -> Option<Date> {
        Some(Date::of(self.host.now()))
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

fn unusable(cause: &dyn Display) -> Cause {
    Cause::Other(format!("the host's reply is unusable: {cause}"))
}

/// Logs the host's error, and returns its cause.
fn failed(reference: &Reference, error: &anyhow::Error) -> Cause {
    let error = error.to_string();
    log::failed_lookup(reference, &error);
    cause(&error)
}
