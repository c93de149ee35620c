//! Finds what is configured, and fits nothing in a cluster.

use std::sync::Arc;

use propagator_admission::Field;
use propagator_kubernetes::Scope;
use propagator_kubernetes::api::{Api, Resource};
use propagator_kubernetes::store::{Item, Store};
use propagator_labels::settings::Exception;

use crate::sources::namespaces;
use crate::{Policy, Session};

pub const FITS_NOTHING: &str = "fits nothing. Correct it, or remove it";

/// Returns a warning for each exception that no object comes under.
pub(super) async fn exceptions(api: &Api, policy: &Policy) -> Vec<String> {
    if policy.settings.exceptions.is_empty() {
        return Vec::new();
    }
    let session = Session::new(Some(api.clone()), Arc::new(policy.clone()));
    if let Err(error) = list_everything(&session).await {
        return vec![format!("the exceptions are not checked: {error:#}")];
    }
    let store = session.cache.store();
    let idle = policy.settings.exceptions.iter().filter(|exception| !fits_any(exception, &store));
    idle.map(|exception| format!("the exception for {exception} {FITS_NOTHING}")).collect()
}

async fn list_everything(session: &Session) -> anyhow::Result<()> {
    let loaded = session.load(session.kinds(&Scope::default()).await?, 8).await?;
    match loaded.unlisted.first() {
        Some(unlisted) => anyhow::bail!("{unlisted}"),
        None => Ok(()),
    }
}

fn fits_any(exception: &Exception, store: &Store) -> bool {
    let fits = |item: &Arc<Item>| {
        let owner = item.packed.controller();
        exception.is_for_object(&item.object())
            || owner.is_some_and(|owner| exception.is_for(&owner.group_kind(), &owner.name))
    };
    if exception.namespace.is_none() {
        return store.in_namespace("").any(fits);
    }
    let is_for_all_of_it = exception.kind.is_none() && exception.name.is_none();
    let mut named =
        namespaces(store).filter(|item| exception.is_for_namespace(Some(&item.key.name)));
    named.any(|item| is_for_all_of_it || fits(item) || store.in_namespace(&item.key.name).any(fits))
}

/// Returns a warning for each label by which the chart's controller allocates, and that no rule writes.
pub(super) async fn allocation_keys(api: &Api, policy: &Policy) -> Vec<String> {
    let Some(release) =
        policy.manifest["metadata"]["labels"]["app.kubernetes.io/instance"].as_str()
    else {
        return Vec::new();
    };
    let all = Resource::named("apps/v1", "Deployment").path(None, None);
    let path = format!("{all}?fieldSelector=metadata.name%3D{release}-controller");
    let list = match api.get_value(&path).await {
        Ok(list) => list,
        Err(error) => return vec![format!("controller.allocateBy is not checked: {error}")],
    };
    let arguments =
        list["items"][0]["spec"]["template"]["spec"]["containers"][0]["args"].as_array();
    let lists = arguments
        .into_iter()
        .flatten()
        .filter_map(|argument| argument.as_str()?.strip_prefix("--allocate-by="));
    let is_unwritten = |key: &&str| {
        !["namespace", "cluster"].contains(key) && !policy.settings.names(Field::Labels, key)
    };
    let unwritten = lists.flat_map(|keys| keys.split(',')).filter(is_unwritten);
    unwritten
        .map(|key| format!("controller.allocateBy names {key}, which no rule writes"))
        .collect()
}
