//! Asks a cluster which kinds it has.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{APIGroupList, APIResource, APIResourceList};
use serde::de::DeserializeOwned;

use super::resource::group_version_path;
use super::{Api, ApiError, Resource};

async fn get<T: DeserializeOwned>(api: &Api, path: &str) -> Result<T, ApiError> {
    serde_json::from_slice(&api.get(path).await?).map_err(ApiError::garbled)
}

/// Each group's name and its versions, the preferred one first.
pub async fn groups(api: &Api) -> Result<Vec<(String, Vec<String>)>, ApiError> {
    let mut groups = vec![(String::new(), vec!["v1".to_owned()])];
    for group in get::<APIGroupList>(api, "/apis").await?.groups {
        let mut versions: Vec<_> = group.versions.into_iter().map(|it| it.group_version).collect();
        versions.sort_by_key(|version| {
            group.preferred_version.as_ref().is_none_or(|it| it.group_version != *version)
        });
        groups.push((group.name, versions));
    }
    Ok(groups)
}

pub struct Discovered {
    pub resource: Resource,
    pub short_names: Vec<String>,
    /// Whether it can be listed and patched, as `sync` needs.
    pub is_stored: bool,
}

/// Each kind once, in the first of `versions` that has it.
pub async fn kinds(api: &Api, versions: &[String]) -> Result<Vec<Discovered>, ApiError> {
    let mut found: Vec<Discovered> = Vec::new();
    for api_version in versions {
        for served in get::<APIResourceList>(api, &group_version_path(api_version)).await?.resources
        {
            let APIResource { name: plural, kind, namespaced, short_names, verbs, .. } = served;
            if !plural.contains('/') && !found.iter().any(|it| it.resource.kind == kind) {
                let is_stored =
                    ["list", "patch"].iter().all(|needed| verbs.iter().any(|verb| verb == needed));
                let resource = Resource::new(api_version, &kind, &plural, namespaced);
                found.push(Discovered {
                    resource,
                    short_names: short_names.unwrap_or_default(),
                    is_stored,
                });
            }
        }
    }
    Ok(found)
}

/// Every kind. A group whose server is down does not hide the others.
pub async fn all(api: &Api) -> Result<Vec<Discovered>, ApiError> {
    let mut found = Vec::new();
    for (_, versions) in groups(api).await? {
        found.extend(kinds(api, &versions).await.unwrap_or_default());
    }
    Ok(found)
}

/// The kind that a user calls `typed`, as kubectl takes it: `deploy`, `Deployment`, `deployments.apps`.
pub async fn named(api: &Api, typed: &str) -> anyhow::Result<Resource> {
    let (name, in_group) =
        typed.split_once('.').map_or((typed, None), |(name, group)| (name, Some(group)));
    for (group, versions) in groups(api).await? {
        if in_group.is_none_or(|wanted| wanted == group) {
            // An unrelated group whose server is down must not hide the others.
            for Discovered { resource, short_names, .. } in
                kinds(api, &versions).await.unwrap_or_default()
            {
                if [&resource.kind, &resource.plural]
                    .into_iter()
                    .chain(&short_names)
                    .any(|it| it.eq_ignore_ascii_case(name))
                {
                    return Ok(resource);
                }
            }
        }
    }
    anyhow::bail!("the cluster serves no kind \"{typed}\"")
}
