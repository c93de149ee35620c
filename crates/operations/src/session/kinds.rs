//! Which kinds a session needs.

use std::collections::BTreeSet;
use std::sync::Arc;

use propagator_kubernetes::api::discovery::{self, Discovered, Group};
use propagator_kubernetes::api::{ApiError, Resource};
use propagator_kubernetes::{Kinds, Scope, Unlisted};
use propagator_labels::settings::Source;

use super::Session;

impl Session {
    /// Returns the kinds to list. One that the settings name and the cluster lacks has no objects, and
    /// is left out.
    ///
    /// # Errors
    ///
    /// Fails if the API groups cannot be listed. A single group that fails is noted in the result.
    pub async fn kinds(&self, scope: &Scope) -> Result<Kinds, ApiError> {
        self.kinds_among(discovery::groups(self.api()?).await?, scope).await
    }

    /// Does what [`Self::kinds`] does, and adds the kinds that an allocation needs.
    ///
    /// # Errors
    ///
    /// Fails if the API groups cannot be listed.
    pub async fn kinds_with_billed(&self, scope: &Scope) -> Result<Kinds, ApiError> {
        let groups = discovery::groups(self.api()?).await?;
        // Only newer clusters have ResourceClaims.
        let discovered = groups.iter().flat_map(|group| &group.kinds).map(|kind| &kind.resource);
        let mut billed = BTreeSet::from(Resource::billed());
        billed.extend(discovered.filter(|resource| resource.can_be_billed()).cloned());

        let kinds = self.kinds_among(groups, scope).await?;
        let unserved = billed.into_iter().map(Arc::new).filter(|kind| !kinds.served.contains(kind));
        let billed = unserved.collect();
        Ok(Kinds { billed, ..kinds })
    }

    async fn kinds_among(&self, groups: Vec<Group>, scope: &Scope) -> Result<Kinds, ApiError> {
        let known = Resource::well_known();
        let mut candidates = known.clone();
        let mut undiscovered = Vec::new();
        for group in groups {
            if self.policy.needs_discovery_of(&group.name, &known) {
                undiscovered.extend(Unlisted::if_stale(&group));
                let usable = group.kinds.into_iter().filter(|kind| is_new_candidate(kind, &known));
                candidates.extend(usable.map(|kind| kind.resource));
            }
        }
        candidates.retain(|resource| self.policy.serves(resource));

        let looks_beyond = scope.namespace.is_some() && self.protects_dependents;
        let has_all_network_policies =
            looks_beyond && !self.api()?.forbids_a_list(&Resource::network_policies()).await;
        Ok(Kinds {
            served: candidates.into_iter().map(Arc::new).collect(),
            consulted: self.consulted_kinds().into_iter().map(Arc::new).collect(),
            billed: Vec::new(),
            undiscovered,
            has_all_network_policies,
            scope: scope.clone(),
        })
    }

    /// Returns the kinds that are only read: the sources, and those that select Pods.
    fn consulted_kinds(&self) -> Vec<Resource> {
        let settings = &self.policy.settings;
        let mut consulted = vec![Resource::namespaces()];
        if settings.copies_from(Source::Node) {
            consulted.push(Resource::nodes());
        }
        if self.protects_dependents {
            consulted.extend(Resource::dependents());
        } else if settings.copies_from(Source::Service) {
            consulted.push(Resource::services());
        }
        consulted
    }
}

/// Whether a discovered kind can get labels, and is not among the `known` ones.
fn is_new_candidate(discovered: &Discovered, known: &[Resource]) -> bool {
    let resource = &discovered.resource;
    let is_known = known.iter().any(|other| other.group_kind == resource.group_kind);
    discovered.is_stored && resource.is_namespaced && resource.kind != "Event" && !is_known
}
