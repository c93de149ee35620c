//! Asks a cluster which kinds it has.

use anyhow::Context;
use kube::core::discovery::v2::{APIGroupDiscovery, APIGroupDiscoveryList, APIResourceDiscovery};

use super::{Api, ApiError, Resource};

/// The paths at which the API server lists all kinds of the core group, and those of all others.
pub(super) const PATHS: [&str; 2] = ["/api", "/apis"];

/// An API group, with each of its kinds once, in the most preferred version that has it.
pub struct Group {
    pub name: String,
    pub kinds: Vec<Discovered>,
    /// Whether the server behind one of its versions does not answer, so that kinds may be missing.
    pub is_stale: bool,
}

/// A kind that a cluster serves.
pub struct Discovered {
    pub resource: Resource,
    pub short_names: Vec<String>,
    /// Whether it can be listed and patched, as `sync` needs.
    pub is_stored: bool,
}

impl Discovered {
    fn new(api_version: &str, served: APIResourceDiscovery) -> Option<Self> {
        let allows = |needed: &str| served.verbs.iter().any(|verb| verb == needed);
        let is_stored = allows("list") && allows("patch");
        let is_namespaced = served.scope.as_deref() == Some("Namespaced");
        let kind = served.response_kind?.kind?;
        let resource = Resource::new(api_version, &kind, &served.resource?, is_namespaced);
        Some(Self { resource, short_names: served.short_names, is_stored })
    }

    fn is_called(&self, typed: &str) -> bool {
        let full_names = [&self.resource.kind, &self.resource.plural];
        let mut names = full_names.into_iter().chain(&self.short_names);
        names.any(|name| name.eq_ignore_ascii_case(typed))
    }
}

impl Group {
    fn new(listed: APIGroupDiscovery) -> Self {
        let name = listed.metadata.and_then(|metadata| metadata.name).unwrap_or_default();
        let mut group = Self { name, kinds: Vec::new(), is_stale: false };
        for served in listed.versions {
            group.is_stale |= served.freshness.as_deref() == Some("Stale");
            let version = served.version.unwrap_or_default();
            let api_version =
                if group.name.is_empty() { version } else { format!("{}/{version}", group.name) };
            for kind in
                served.resources.into_iter().filter_map(|kind| Discovered::new(&api_version, kind))
            {
                if !group.kinds.iter().any(|earlier| earlier.resource.kind == kind.resource.kind) {
                    group.kinds.push(kind);
                }
            }
        }
        group
    }
}

/// Returns every group, in two calls however many there are.
///
/// # Errors
///
/// Fails if the API server does not list its groups.
pub async fn groups(api: &Api) -> Result<Vec<Group>, ApiError> {
    let mut groups = Vec::new();
    for path in PATHS {
        let body = api.get(path).await?;
        let list: APIGroupDiscoveryList =
            serde_json::from_slice(&body).map_err(ApiError::garbled)?;
        groups.extend(list.items.into_iter().map(Group::new));
    }
    // A server that answered in an older form would seem to have no kinds, and a report would look complete.
    if groups.is_empty() {
        return Err(ApiError::garbled("no aggregated discovery, which Kubernetes has from 1.30"));
    }
    Ok(groups)
}

/// Returns every kind that is known.
///
/// # Errors
///
/// Fails if the API server does not list its groups.
pub async fn all(api: &Api) -> Result<Vec<Discovered>, ApiError> {
    Ok(groups(api).await?.into_iter().flat_map(|group| group.kinds).collect())
}

/// Returns the kind that a user calls `typed`, as kubectl takes it: `deploy`, `Deployment` or
/// `deployments.apps`.
///
/// # Errors
///
/// Fails if the API server does not list its groups, or if no group that answers has the kind.
pub async fn named(api: &Api, typed: &str) -> anyhow::Result<Resource> {
    let (name, group) = match typed.split_once('.') {
        Some((name, group)) => (name, Some(group)),
        None => (typed, None),
    };
    let is_meant = |kind: &Discovered| {
        kind.is_called(name) && group.is_none_or(|group| group == kind.resource.group_kind.group)
    };
    let found = all(api).await?.into_iter().find(is_meant);
    found
        .map(|kind| kind.resource)
        .with_context(|| format!("the cluster serves no kind \"{typed}\""))
}
