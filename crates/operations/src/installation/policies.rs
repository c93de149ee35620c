//! The label policies that a cluster has, and how they get in each other's way.

use anyhow::{Context, bail};
use http::StatusCode;
use propagator_admission::Action;
use propagator_admission::json::Json;
use propagator_kubernetes::api::{Api, ApiError, Collection, Resource};
use propagator_labels::Settings;
use propagator_labels::settings::{Rule, Source, Templates};
use serde_json::Value;

use crate::given_settings::GivenSettings;
use crate::{Policy, rights};

/// Returns the cluster's policies that have this module's settings, or those of Kubewarden's own
/// propagator. A cluster without Kubewarden has none.
///
/// # Errors
///
/// Fails if the ClusterAdmissionPolicies cannot be listed.
pub async fn label_policies(api: &Api) -> Result<Vec<Policy>, ApiError> {
    let mut manifests = all_policies(api).await?;
    // The chart's policy for Nodes only carries out a part of the main one.
    manifests.retain(|manifest| {
        manifest["metadata"]["labels"]["app.kubernetes.io/component"] != "node-labels"
    });
    // The settings of another module do not read as ours.
    Ok(manifests.iter().filter_map(|manifest| Policy::read(manifest).ok()).collect())
}

/// Returns the cluster's one label policy, or `None` if it has none.
///
/// # Errors
///
/// Fails if the ClusterAdmissionPolicies cannot be listed, or if there are several to choose from.
pub async fn only_label_policy(api: &Api) -> anyhow::Result<Option<Policy>> {
    let listed = label_policies(api).await;
    let mut policies = listed.context("cannot look for the cluster's label policy")?;
    if policies.len() > 1 {
        let names: Vec<&str> = policies.iter().filter_map(Policy::name).collect();
        bail!("the cluster has several label policies ({})", names.join(", "));
    }
    Ok(policies.pop())
}

/// Returns the first of the cluster's policies that has the Pod security module's settings.
///
/// # Errors
///
/// Fails if the ClusterAdmissionPolicies cannot be listed.
pub async fn security_policy(api: &Api) -> Result<Option<GivenSettings>, ApiError> {
    let manifests = all_policies(api).await?;
    let mut ours = manifests.iter().filter_map(|manifest| GivenSettings::read(manifest).ok());
    Ok(ours.find(|given| given.security.is_some()))
}

pub(super) async fn all_policies(api: &Api) -> Result<Vec<Value>, ApiError> {
    let resource = Resource::policies();
    let collection = Collection { path: resource.path(None, None), ..Collection::default() };
    let mut manifests = Vec::new();
    let listed = api.list(&collection, |json| manifests.extend(as_manifest(json, &resource))).await;
    match listed {
        // A tenant may read only the policies that a role names.
        Err(error) if error.is(StatusCode::FORBIDDEN) => {
            let names = rights::readable_names(api, &resource).await.unwrap_or_default();
            for name in &names {
                manifests.extend(api.get_value(&resource.path(None, Some(name))).await);
            }
            if manifests.is_empty() { Err(error) } else { Ok(manifests) }
        }
        Err(error) if !error.is(StatusCode::NOT_FOUND) => Err(error),
        _ => Ok(manifests),
    }
}

/// The items of a list need not state their kind.
fn as_manifest(json: Json<'_>, resource: &Resource) -> Option<Value> {
    let mut manifest: Value = serde_json::from_str(json.text()).ok()?;
    manifest.as_object_mut()?.insert("kind".into(), resource.kind.as_str().into());
    Some(manifest)
}

/// Returns a sentence for each way in which another policy of the cluster would disturb this one.
///
/// # Errors
///
/// Fails if the ClusterAdmissionPolicies cannot be listed.
pub async fn clashes(api: &Api, policy: &Policy) -> Result<Vec<String>, ApiError> {
    let ours = &*policy.settings;
    let mut clashes = Vec::new();
    for other in label_policies(api).await? {
        let theirs = &*other.settings;
        let writes = !other.only_monitors && theirs.options.action == Action::Mutate;
        if !writes || is_installed_as(policy, &other) {
            continue;
        }

        let name = other.name().unwrap_or_default();
        let record = &ours.options.record_annotation;
        if let Some(key) =
            contested_key(ours, theirs).filter(|_| *record == theirs.options.record_annotation)
        {
            clashes.push(format!(
                "policy {name} also names {key}, and shares the record {record}, so one may undo what the \
                 other wrote. Merge the two, or give one its own recordAnnotation"
            ));
        }
        if writes_templates(ours) && writes_templates(theirs) {
            clashes.push(format!(
                "policy {name} writes templates too, so each takes the other's change for a rollout. \
                 Merge the two, or give one templates: never"
            ));
        }
    }
    Ok(clashes)
}

/// Returns a key or a pattern of one policy that the other names too, if either of them prunes.
fn contested_key<'s>(ours: &'s Settings, theirs: &'s Settings) -> Option<&'s str> {
    let named_by = |one: &'s Settings, other: &Settings| {
        let mut entries = one.rules.iter().flat_map(|rule| &rule.entries);
        let shared = entries.find(|entry| other.names(entry.field, entry.key.as_str()));
        shared.map(|entry| entry.key.as_str())
    };
    let shared = named_by(ours, theirs).or_else(|| named_by(theirs, ours));
    shared.filter(|_| ours.options.prune || theirs.options.prune)
}

/// Bare settings have no name, so they are recognised by their content.
fn is_installed_as(policy: &Policy, installed: &Policy) -> bool {
    match policy.name() {
        Some(name) => installed.name() == Some(name),
        None => policy.written == installed.written,
    }
}

fn writes_templates(settings: &Settings) -> bool {
    let cascades = |rule: &Rule| {
        rule.cascade
            && matches!(
                rule.from,
                Source::Namespace | Source::Owner | Source::Table | Source::Cluster
            )
    };
    settings.options.templates != Templates::Never && settings.rules.iter().any(cascades)
}
