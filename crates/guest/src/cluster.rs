//! Serves a decision's look-ups from Kubewarden's host.

use std::cell::OnceCell;
use std::sync::Arc;

use propagator_admission::json::Document;
use propagator_admission::{
    Cause, Cluster, Date, Dependents, Map, Object, Projection, Reference, Shared,
};

use crate::dependents::{self, KINDS, Listed, NETWORK_POLICIES, Selected};
use crate::host::{self, Cache, Host};
use crate::log;

/// The cluster as a policy sees it during one request, through the calls of its [`Host`].
pub struct HostCluster<'a> {
    host: &'a dyn Host,
    projection: &'a Projection,
    for_namespaces: Cache,
    /// One list for each of [`KINDS`]. A request concerns only one namespace.
    selecting_pods: [OnceCell<Listed>; KINDS.len()],
    selecting_namespaces: OnceCell<Listed>,
}

impl<'a> HostCluster<'a> {
    /// `disable_cache` counts for Namespaces. Everything else is always read fresh.
    pub fn new(host: &'a dyn Host, projection: &'a Projection, disable_cache: bool) -> Self {
        Self {
            host,
            projection,
            for_namespaces: if disable_cache { Cache::Bypass } else { Cache::Use },
            selecting_pods: Default::default(),
            selecting_namespaces: OnceCell::new(),
        }
    }
}

impl Cluster for HostCluster<'_> {
    fn get(&self, reference: &Reference) -> Result<Shared, Cause> {
        // The host's cache never lets go of an object that is not read again.
        let cache = if reference.kind == "Namespace" { self.for_namespaces } else { Cache::Bypass };
        let reply = host::get(self.host, reference, cache).map_err(|error| {
            log::failed_lookup(reference, &error);
            host::cause(&error)
        })?;
        let document = Document::parse(&reply).map_err(|error| host::unusable(&error))?;
        let object = Object::from_json(document.root(), reference.group_kind(), self.projection)
            .map_err(|error| host::unusable(&error))?;
        Ok(Arc::new(object.into_owned()))
    }

    fn today(&self) -> Option<Date> {
        Some(Date::of(self.host.now()))
    }

    fn dependents(&self, namespace: &str, key: &str, _: &Map<'_>) -> Dependents {
        let mut found = Vec::new();
        for (kind, listed) in KINDS.iter().zip(&self.selecting_pods) {
            let listed = listed.get_or_init(|| kind.list(self.host, Selected::PodsIn(namespace)));
            found.extend(dependents::on_key(listed, key)?);
        }
        Ok(found)
    }

    fn peers_by_namespace(&self, key: &str) -> Dependents {
        let list = || NETWORK_POLICIES.list(self.host, Selected::Namespaces);
        dependents::on_key(self.selecting_namespaces.get_or_init(list), key)
    }
}
