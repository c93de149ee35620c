//! Evaluates manifests as if they were about to be created. They stand in the store in front of
//! whatever the cluster has, and there need not be a cluster.

use std::sync::Arc;

use anyhow::{bail, ensure};
use propagator_admission::Cause;
use propagator_kubernetes::api::Api;
use propagator_kubernetes::store::{Item, ObjectKey};
use propagator_labels::Failure;
use propagator_operations::{Assessment, Policy, Session, manifest};
use serde_json::Value;

use crate::arguments::Common;
use crate::fleet::NO_SETTINGS;
use crate::manifests::{Manifests, Spot};
use crate::terminal;

/// A session that knows `manifests` and `known`, and an item for each spot of `manifests`.
pub async fn open(
    common: &Common,
    manifests: &Manifests,
    known: &Manifests,
) -> anyhow::Result<(Session, Vec<Arc<Item>>)> {
    ensure!(
        common.contexts.len() <= 1,
        "files are previewed against one cluster: pass --context once"
    );
    let api = common.connect().await;
    let was_asked_for =
        common.policy.is_some() || common.kubeconfig.is_some() || !common.contexts.is_empty();
    let api = if was_asked_for { Some(api?) } else { api.ok() };
    let policy = match (
        &common.settings,
        common.policy.as_ref().zip(api.as_ref()),
        manifests.function_config(),
    ) {
        (Some(path), ..) => Policy::from_file(path)?,
        (_, Some((name, api)), _) => Policy::from_cluster(api, name).await?,
        (_, _, Some(config)) => Policy::from_function_config(config)?,
        _ => bail!("{NO_SETTINGS}, or see --help"),
    };
    policy.warnings.iter().for_each(terminal::warning);
    let session = Session::new(api, Arc::new(policy));
    let objects = Vec::from_iter(
        [manifests, known]
            .into_iter()
            .flat_map(|holder| holder.spots.iter().map(|spot| holder.manifest(spot))),
    );
    let of_context = session.api.as_ref().map_or("default", |api| api.default_namespace());
    let namespace = common
        .namespace
        .as_deref()
        .or(only_namespace(objects.iter().map(|it| &**it)))
        .unwrap_or(of_context);
    let add_all = |holder: &Manifests| -> anyhow::Result<Vec<Arc<Item>>> {
        let add = |spot: &Spot| {
            Ok(manifest::add(&session, &holder.manifest(spot), namespace)
                .map_err(|error| holder.error(spot, &error.path, &error))?)
        };
        holder.spots.iter().map(add).collect()
    };
    add_all(known)?;
    let items = add_all(manifests)?;
    Ok((session, items))
}

/// For the Pod security module, which reads only Namespaces, and any of their annotations.
pub fn for_namespaces(api: Option<Api>) -> anyhow::Result<Session> {
    Ok(Session::new(
        api,
        Arc::new(Policy::read(&serde_json::json!({"propagatedAnnotations": ["*"]}))?),
    ))
}

/// Objects that name no namespace are taken to be in this one.
pub fn only_namespace<'a>(objects: impl Iterator<Item = &'a Value>) -> Option<&'a str> {
    let mut names = objects
        .filter(|it| it["kind"] == "Namespace")
        .filter_map(|it| it["metadata"]["name"].as_str());
    names.next().filter(|first| names.all(|name| name == *first))
}

/// Whatever `failurePolicy` says, a preview that lacks its source shows nothing true.
pub fn unknown_object(assessment: &Assessment) -> Option<String> {
    assessment.decision.failures.iter().find_map(|failure| match failure {
        Failure::Lookup(lookup) if lookup.cause == Cause::NoCluster => Some(format!(
            "{} is not among the files, and there is no cluster to ask. Add it with --with FILE, or name another namespace with -n",
            ObjectKey::of(&lookup.target)
        )),
        _ => None,
    })
}
