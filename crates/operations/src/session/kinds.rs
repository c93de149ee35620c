//! Which kinds a session needs.

use std::sync::Arc;

use propagator_kubernetes::api::{ApiError, Resource, discovery};
use propagator_kubernetes::{Kinds, Scope, Unlisted};
use propagator_labels::settings::Source;

use super::Session;

impl Session {
    /// A kind that the settings name and the cluster lacks has no objects, and is left out.
    pub async fn kinds(&self, scope: &Scope) -> Result<Kinds, ApiError> {
        let (api, known) = (self.api()?, Resource::well_known());
        let (mut candidates, mut undiscovered) = (known.clone(), Vec::new());
        for (group, versions) in discovery::groups(api).await? {
            if !self.policy.needs_discovery_of(&group, &known) {
                continue;
            }
            match discovery::kinds(api, &versions).await {
                Ok(found) => {
                    let usable = found
                        .into_iter()
                        .filter(|it| it.is_stored && it.resource.is_namespaced)
                        .map(|it| it.resource);
                    candidates.extend(usable.filter(|new| {
                        new.kind != "Event"
                            && !known.iter().any(|it| it.group_kind == new.group_kind)
                    }));
                }
                Err(error) => undiscovered
                    .push(Unlisted { kind: format!("{group}/*"), cause: error.to_string() }),
            }
        }
        candidates.retain(|resource| self.policy.serves(resource));

        let mut consulted = vec![Resource::namespaces()];
        consulted.extend(self.policy.settings.copies_from(Source::Node).then(Resource::nodes));
        if self.protects_dependents {
            consulted.extend(Resource::dependents());
        } else if self.policy.settings.copies_from(Source::Service) {
            consulted.push(Resource::services());
        }
        let shared = |resources: Vec<Resource>| resources.into_iter().map(Arc::new).collect();
        Ok(Kinds {
            served: shared(candidates),
            consulted: shared(consulted),
            undiscovered,
            scope: scope.clone(),
        })
    }
}
