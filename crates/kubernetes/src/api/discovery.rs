//! Asks a cluster which kinds it has.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{
    APIGroup, APIGroupList, APIResource, APIResourceList,
};
use serde::de::DeserializeOwned;

use super::resource::group_version_path;
use super::{Api, ApiError, Resource};

/// A kind that a cluster serves.
pub struct Discovered {
    pub resource: Resource,
    pub short_names: Vec<String>,
    /// Whether it can be listed and patched, as `sync` needs.
    pub is_stored: bool,
}

impl Discovered {
    fn new(api_version: &str, served: APIResource) -> Self {
        let allows = |needed: &str| served.verbs.iter().any(|verb| verb == needed);
        Self {
            resource: Resource::new(api_version, &served.kind, &served.name, served.namespaced),
            is_stored: allows("list") && allows("patch"),
            short_names: served.short_names.unwrap_or_default(),
        }
    }

    fn is_called(&self, typed: &str) -> bool {
        let full_names = [&self.resource.kind, &self.resource.plural];
        let mut names = full_names.into_iter().chain(&self.short_names);
        names.any(|name| name.eq_ignore_ascii_case(typed))
    }
}

/// Returns each group's name and its versions, the preferred one first.
///
/// # Errors
///
/// Fails if the API server does not list its groups.
pub async fn groups(api: &Api) -> Result<Vec<(String, Vec<String>)>, ApiError> {
    let list: APIGroupList = get(api, "/apis").await?;
    let core = (String::new(), vec!["v1".to_owned()]);
    let mut groups = vec![core];
    for APIGroup { name, versions, preferred_version, .. } in list.groups {
        let preferred = preferred_version.map(|version| version.group_version);
        let mut versions: Vec<String> =
            versions.into_iter().map(|version| version.group_version).collect();
        versions.sort_by_key(|version| Some(version) != preferred.as_ref());
        groups.push((name, versions));
    }
    Ok(groups)
}

/// Returns each kind once, in the first of `versions` that has it.
///
/// # Errors
///
/// Fails if the kinds of one of `versions` cannot be read.
pub async fn kinds(api: &Api, versions: &[String]) -> Result<Vec<Discovered>, ApiError> {
    let mut found: Vec<Discovered> = Vec::new();
    for api_version in versions {
        let list: APIResourceList = get(api, &group_version_path(api_version)).await?;
        for served in list.resources {
            let is_subresource = served.name.contains('/');
            let is_found = found.iter().any(|earlier| earlier.resource.kind == served.kind);
            if !is_subresource && !is_found {
                found.push(Discovered::new(api_version, served));
            }
        }
    }
    Ok(found)
}

/// Returns every kind. A group whose server is down is left out, and does not hide the others.
///
/// # Errors
///
/// Fails if the API server does not list its groups.
pub async fn all(api: &Api) -> Result<Vec<Discovered>, ApiError> {
    let mut found = Vec::new();
    for (_, versions) in groups(api).await? {
        found.extend(kinds(api, &versions).await.unwrap_or_default());
    }
    Ok(found)
}

/// Returns the kind that a user calls `typed`, as kubectl takes it: `deploy`, `Deployment` or
/// `deployments.apps`.
///
/// # Errors
///
/// Fails if the API server does not list its groups, or if no group that answers has the kind.
pub async fn named(api: &Api, typed: &str) -> anyhow::Result<Resource> {
    let (name, wanted_group) = match typed.split_once('.') {
        Some((name, group)) => (name, Some(group)),
        None => (typed, None),
    };
    for (group, versions) in groups(api).await? {
        if wanted_group.is_some_and(|wanted| wanted != group) {
            continue;
        }
        // An unrelated group whose server is down must not hide the others.
        let candidates = kinds(api, &versions).await.unwrap_or_default();
        if let Some(found) = candidates.into_iter().find(|kind| kind.is_called(name)) {
            return Ok(found.resource);
        }
    }
    anyhow::bail!("the cluster serves no kind \"{typed}\"")
}

async fn get<T: DeserializeOwned>(api: &Api, path: &str) -> Result<T, ApiError> {
    let body = api.get(path).await?;
    serde_json::from_slice(&body).map_err(ApiError::garbled)
}
