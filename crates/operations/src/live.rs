//! Reads single objects that a user names, and what is needed to evaluate them.

use std::sync::Arc;

use anyhow::Context;
use hyper::body::Bytes;
use propagator_kubernetes::api::discovery;
use propagator_kubernetes::store::Item;
use propagator_kubernetes::{Scope, Unlisted};

use crate::Session;

/// Lists the sources and what selects Pods, but none of the kinds that get labels. Returns the kinds
/// that could not be listed.
///
/// # Errors
///
/// Fails if the cluster's kinds cannot be discovered.
pub async fn load_surroundings(
    session: &Session,
    scope: &Scope,
    concurrency: usize,
) -> anyhow::Result<Vec<Unlisted>> {
    let mut kinds = session.kinds(scope).await?;
    kinds.served.clear();
    let loaded = session.load(kinds, concurrency).await?;
    Ok(loaded.unlisted)
}

/// Returns the object that a user calls `KIND/NAME`, and its text.
///
/// # Errors
///
/// Fails if `typed` has another form, if the cluster has no such kind, or if the read fails.
pub async fn read(
    session: &Session,
    namespace: Option<&str>,
    typed: &str,
) -> anyhow::Result<(Arc<Item>, Bytes)> {
    let (kind, name) = typed
        .split_once('/')
        .with_context(|| format!("\"{typed}\" is not KIND/NAME. For a file, use -f"))?;
    let api = session.api()?;
    let resource = Arc::new(discovery::named(api, kind).await?);
    let body = api.get(&resource.path(namespace, Some(name))).await?;
    let item = session.cache.read_body(&body, &resource)?;
    Ok((item, body))
}
