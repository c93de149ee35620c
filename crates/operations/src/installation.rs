//! Compares what settings need with what a cluster has: kinds, grants and other policies.

use std::collections::BTreeSet;

use http::StatusCode;
use propagator_admission::json::Json;
use propagator_admission::{Action, kinds};
use propagator_kubernetes::api::{Api, ApiError, Collection, Resource, discovery};
use propagator_labels::Settings;
use propagator_labels::settings::{Source, Templates};
use serde_json::{Value, json};

use crate::Policy;
use crate::access::{Grant, RequiredAccess, required_access};

/// Where Kubewarden's policy server runs.
#[derive(Debug, Clone)]
pub struct PolicyServer {
    pub namespace: String,
    /// Its service account, in place of the one that its PolicyServer names.
    pub service_account: Option<String>,
}

/// The cluster's policies whose settings are this policy's, or those of Kubewarden's own propagator.
pub async fn label_policies(api: &Api) -> Result<Vec<Policy>, ApiError> {
    let (resource, mut policies) = (Resource::policies(), Vec::new());
    let visit = |json: Json<'_>| {
        let mut policy: Value = serde_json::from_str(json.text()).unwrap_or_default();
        policy["kind"] = resource.kind.as_str().into();
        policies.extend(Policy::read(&policy));
    };
    match api
        .list(&Collection { path: resource.path(None, None), ..Collection::default() }, visit)
        .await
    {
        Err(error) if !error.is(StatusCode::NOT_FOUND) => Err(error),
        _ => Ok(policies),
    }
}

/// The access that `settings` need, by the kinds that the cluster serves.
pub async fn access_in(
    api: &Api,
    settings: &Settings,
) -> Result<(RequiredAccess, Vec<Resource>), ApiError> {
    let available = Vec::from_iter(discovery::all(api).await?.into_iter().map(|it| it.resource));
    let mut access = required_access(settings, &available);
    let (reachable, cluster_wide) = access
        .served
        .into_iter()
        .partition(|it| it.is_namespaced || it.group_kind.takes_only_constants());
    access.served = reachable;
    Ok((access, cluster_wide))
}

/// Each verb that RBAC denies the policy server, as a sentence.
pub async fn missing_grants(
    api: &Api,
    server: &PolicyServer,
    manifest: &Value,
    grants: &[Grant],
) -> Result<Vec<String>, ApiError> {
    let servers =
        Resource::new("policies.kubewarden.io/v1", "PolicyServer", "policyservers", false);
    let named = api
        .get_value(
            &servers
                .path(None, Some(manifest["spec"]["policyServer"].as_str().unwrap_or("default"))),
        )
        .await
        .unwrap_or_default();
    let account = server
        .service_account
        .as_deref()
        .or(named["spec"]["serviceAccountName"].as_str())
        .unwrap_or("policy-server");
    let namespace = &server.namespace;
    let user = format!("system:serviceaccount:{namespace}:{account}");
    let groups = [
        "system:serviceaccounts".to_owned(),
        format!("system:serviceaccounts:{namespace}"),
        "system:authenticated".into(),
    ];
    let mut missing = Vec::new();
    for Grant { resource, verbs } in grants {
        for verb in *verbs {
            let attributes = json!({"verb": verb, "group": resource.group_kind.group, "resource": resource.plural});
            let review =
                json!({"spec": {"user": user, "groups": groups, "resourceAttributes": attributes}});
            let answer =
                api.create("/apis/authorization.k8s.io/v1/subjectaccessreviews", &review).await?;
            if serde_json::from_slice::<Value>(&answer).map_err(ApiError::garbled)?["status"]["allowed"]
                != true
            {
                missing.push(format!("{user} may not {verb} {}", resource.qualified_name()));
            }
        }
    }
    Ok(missing)
}

/// The entries that a ClusterAdmissionPolicy's `rules` and `contextAwareResources` lack.
pub fn lacking_entries(policy: &Policy, access: &RequiredAccess) -> [Vec<Value>; 2] {
    let rule = |group: &str, version: &str, resource: &str, operations: Value| json!({"apiGroups": [group], "apiVersions": [version], "resources": [resource], "operations": operations});
    let unserved = access.served.iter().filter(|it| !policy.serves(it));
    let mut rules = Vec::from_iter(unserved.map(|it| {
        rule(&it.group_kind.group, it.version(), &it.plural, json!(["CREATE", "UPDATE"]))
    }));
    if access.needs_binding && !policy.serves(&Resource::new("v1", "Binding", "pods/binding", true))
    {
        // The audit scanner skips a whole policy for a subresource, unless its rule has a wildcard.
        rules.push(rule("", "*", "pods/binding", json!(["CREATE"])));
    }
    let mut granted =
        policy.manifest["spec"]["contextAwareResources"].as_array().cloned().unwrap_or_default();
    let count = granted.len();
    for needed in access
        .admission
        .iter()
        .map(|it| json!({"apiVersion": it.resource.api_version, "kind": it.resource.kind}))
    {
        if !granted.contains(&needed) {
            granted.push(needed);
        }
    }
    [rules, granted.split_off(count)]
}

/// How the cluster's other policies would get in this one's way.
pub async fn clashes(api: &Api, policy: &Policy) -> Result<Vec<String>, ApiError> {
    let name = |policy: &Policy| policy.manifest["metadata"]["name"].as_str().map(str::to_owned);
    let is_other = |other: &Policy| {
        name(policy).map_or(other.written != policy.written, |own| Some(own) != name(other))
    };
    let writes_templates = |it: &Settings| {
        it.options.templates != Templates::Never
            && it
                .rules
                .iter()
                .any(|rule| rule.cascade && matches!(rule.from, Source::Namespace | Source::Owner))
    };
    let (ours, mut clashes) = (&*policy.settings, Vec::new());
    for other in label_policies(api).await?.iter().filter(|it| {
        is_other(it) && !it.only_monitors && it.settings.options.action == Action::Mutate
    }) {
        let (name, theirs) = (name(other).unwrap_or_default(), &*other.settings);
        let record = &ours.options.record_annotation;
        if ours.options.prune && theirs.options.prune && *record == theirs.options.record_annotation
        {
            clashes.push(format!("policy {name} shares the record {record}, so each would prune the other's keys. Give one its own recordAnnotation"));
        }
        if writes_templates(ours) && writes_templates(theirs) {
            clashes.push(format!("policy {name} writes templates too, so each takes the other's change for a rollout. Merge the two, or give one templates: never"));
        }
    }
    Ok(clashes)
}

/// The kinds that own Pods, and that the policy may not read. That matters under `onHeld: reject`.
pub async fn unread_owners(
    api: &Api,
    policy: &Policy,
    access: &RequiredAccess,
) -> Result<Vec<String>, ApiError> {
    let mut owners = BTreeSet::new();
    let visit = |pod: Json<'_>| {
        let references = pod
            .get("metadata")
            .and_then(|it| it.get("ownerReferences"))
            .into_iter()
            .flat_map(Json::items);
        for [version, kind, _] in references
            .map(|it| it.pick(["apiVersion", "kind", "controller"]))
            .filter(|it| it[2].and_then(Json::as_bool) == Some(true))
        {
            owners.insert(
                [version, kind]
                    .map(|it| it.and_then(Json::as_str).unwrap_or_default().into_owned()),
            );
        }
    };
    api.list(
        &Collection { path: Resource::pods().path(None, None), ..Collection::default() },
        visit,
    )
    .await?;
    let is_granted =
        |version: &str, kind: &str| match policy.manifest["spec"]["contextAwareResources"]
            .as_array()
        {
            Some(granted) => granted.contains(&json!({"apiVersion": version, "kind": kind})),
            None => access
                .admission
                .iter()
                .any(|it| it.resource.api_version == version && it.resource.kind == kind),
        };
    let is_custom = |version: &str| {
        version.split_once('/').is_some_and(|(group, _)| kinds::is_operators_group(group))
    };
    let unread = owners
        .into_iter()
        .filter(|[version, kind]| is_custom(version) && !is_granted(version, kind));
    Ok(unread.map(|[version, kind]| format!("{version} {kind} owns Pods, and the policy may not read it: under onHeld: reject, a Pod that it makes with an old value is refused. Add it to customKinds, or its operator to trustedUsers")).collect())
}
