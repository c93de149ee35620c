//! Compares what settings need with what a cluster has: kinds, grants and other policies.

mod entries;
mod grants;
mod policies;
mod readiness;
mod registry;

pub use entries::{lacking_entries, unread_owners};
pub use grants::{PolicyServer, missing_controller_grants, missing_grants, missing_grants_of};
pub use policies::{clashes, label_policies, only_label_policy, security_policy};
use propagator_kubernetes::api::{Api, ApiError, Resource, discovery};
use propagator_labels::Settings;
pub use readiness::{Readiness, readiness, wait_until_ready};
pub use registry::blocked_registry;

use crate::access::{RequiredAccess, required_access};

/// Returns the access that `settings` need, by the kinds that the cluster serves. Beside it stand the
/// kinds that the settings name and that no rule can reach, since they have no namespace.
///
/// # Errors
///
/// Fails if the cluster's kinds cannot be discovered.
pub async fn access_in(
    api: &Api,
    settings: &Settings,
) -> Result<(RequiredAccess, Vec<Resource>), ApiError> {
    let discovered = discovery::all(api).await?;
    let available: Vec<Resource> = discovered.into_iter().map(|kind| kind.resource).collect();
    let mut access = required_access(settings, &available);

    let is_reachable =
        |resource: &Resource| resource.is_namespaced || resource.group_kind.is_namespace_or_node();
    let (reachable, unreachable) = access.served.into_iter().partition(is_reachable);
    access.served = reachable;
    Ok((access, unreachable))
}
