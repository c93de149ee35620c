//! Lists what a session needs, once.

use std::sync::Arc;

use anyhow::Context;
use futures::{StreamExt, stream};

use super::{Cache, Kinds, Listing, Session, Unlisted};
use crate::api::{Api, ApiError, Resource};
use crate::store::{Item, ObjectKey};
use crate::unpoisoned;

#[derive(Default)]
pub struct Loaded {
    /// In the order of their keys.
    pub targets: Vec<Arc<Item>>,
    /// Finished objects, unless they were asked for.
    pub skipped: usize,
    pub unlisted: Vec<Unlisted>,
    /// Set if it is not known what selects the Pods.
    pub unlisted_dependents: Option<Unlisted>,
}

impl Loaded {
    /// What the store holds now.
    pub fn from_cache(cache: &Cache, kinds: &Kinds) -> Self {
        let store = cache.store();
        let covered = store.all().filter(|item| kinds.covers(&store, item));
        let (targets, finished): (Vec<_>, Vec<_>) =
            covered.cloned().partition(|item| kinds.targets(&store, item));
        Self {
            targets,
            skipped: finished.len(),
            unlisted: kinds.undiscovered.clone(),
            unlisted_dependents: None,
        }
    }
}

impl Session {
    /// A kind that fails is noted, and the others go on.
    pub async fn load(&self, mut kinds: Kinds, concurrency: usize) -> anyhow::Result<Loaded> {
        let (api, scope) = (self.api()?, kinds.scope.namespace.clone());
        if let Some(name) = &scope {
            self.refresh_namespace(name)
                .await
                .with_context(|| format!("cannot read Namespace {name}"))?;
        }
        // Within one namespace, the few cluster-wide objects that matter are fetched one by one.
        let listings =
            kinds.listings().into_iter().filter(|it| it.resource.is_namespaced || scope.is_none());
        let lists = stream::iter(listings)
            .map(|it| async move { (it.list(api, &self.cache, |_| {}).await, it.resource) });
        let (mut unlisted, mut unlisted_dependents) = (Vec::new(), None);
        for (listed, resource) in lists.buffered(concurrency).collect::<Vec<_>>().await {
            let Err(error) = listed else { continue };
            unlisted.push(Unlisted { kind: resource.kind.clone(), cause: error.to_string() });
            if *resource == Resource::services() {
                *unpoisoned(self.cache.services_failure.lock()) = Some(error.cause());
            }
            if self.protects_dependents && Resource::dependents().contains(&resource) {
                unlisted_dependents = unlisted.last().cloned();
            }
            kinds.served.retain(|it| *it != resource);
        }
        kinds.undiscovered.append(&mut unlisted);
        Ok(Loaded { unlisted_dependents, ..Loaded::from_cache(&self.cache, &kinds) })
    }
}

impl Listing {
    /// Puts every object into the store, and returns the version that a watch goes on from.
    pub(crate) async fn list(
        &self,
        api: &Api,
        cache: &Cache,
        mut seen: impl FnMut(&ObjectKey),
    ) -> Result<String, ApiError> {
        let mut malformed = None;
        let listed = api.list(&self.collection, |json| match cache.read(json, &self.resource) {
            Ok(item) => {
                seen(&item.key);
                self.put(cache, item);
            }
            Err(error) => malformed = Some(error),
        });
        let version = listed.await?;
        malformed.map_or(Ok(version), Err)
    }

    pub(crate) fn put(&self, cache: &Cache, item: Arc<Item>) {
        let (key, mut store) = (item.key.clone(), cache.store_mut());
        store.insert(item);
        if self.collection.label_selector.is_some() {
            store.set_selected(&key, true);
        }
    }

    pub(crate) fn forget(&self, cache: &Cache, key: &ObjectKey) {
        if self.has_twin {
            cache.store_mut().set_selected(key, false)
        } else {
            cache.store_mut().remove(key)
        }
    }
}
