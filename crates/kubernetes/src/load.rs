//! Lists some kinds, once.

use std::sync::Arc;

use anyhow::Context;
use futures::{StreamExt, stream};
use propagator_admission::json::Json;

use crate::api::{Api, ApiError, Resource};
use crate::cache::Cache;
use crate::health::Doubt;
use crate::kinds::{Kinds, Listing, Scope, Unlisted};
use crate::store::{Item, ObjectKey, Store};

/// The objects to evaluate, and what could not be listed.
#[derive(Default)]
pub struct Loaded {
    /// They stand in the order of their keys.
    pub targets: Vec<Arc<Item>>,
    /// The objects of the kinds that are only billed.
    pub billed: Vec<Arc<Item>>,
    /// The number of finished objects, unless they were asked for.
    pub skipped: usize,
    pub unlisted: Vec<Unlisted>,
    /// The kinds that are only billed, and could not be listed.
    pub unlisted_billed: Vec<Unlisted>,
    /// This is set if it is not known what selects the Pods.
    pub unlisted_dependents: Option<Unlisted>,
    /// What was asked about.
    pub scope: Scope,
}

impl Loaded {
    /// Returns what the store holds now.
    pub fn from_cache(cache: &Cache, kinds: &Kinds) -> Self {
        let store = cache.store();
        let covered = store.all().filter(|item| kinds.covers(&store, item));
        let (targets, finished): (Vec<_>, Vec<_>) =
            covered.cloned().partition(|item| kinds.targets(&store, item));
        Self {
            targets,
            billed: store.all().filter(|item| kinds.only_bills(&store, item)).cloned().collect(),
            skipped: finished.len(),
            unlisted_billed: Vec::new(),
            unlisted: kinds.undiscovered.clone(),
            unlisted_dependents: None,
            scope: kinds.scope.clone(),
        }
    }
}

impl Cache {
    /// Lists `kinds` into the store. A kind that fails is noted, and the others go on.
    ///
    /// # Errors
    ///
    /// Fails if the one namespace that is asked about cannot be read.
    pub async fn load(
        &self,
        api: &Api,
        mut kinds: Kinds,
        concurrency: usize,
    ) -> anyhow::Result<Loaded> {
        if let Some(name) = &kinds.scope.namespace {
            let namespaces = Arc::new(Resource::namespaces());
            let key = ObjectKey::of_namespace(name);
            let read = self.refresh(api, &namespaces, &key).await;
            read.with_context(|| format!("cannot read Namespace {name}"))?;
        }
        // Within one namespace, the few cluster-wide objects that matter are fetched one by one.
        let mut listings = kinds.listings();
        listings
            .retain(|listing| listing.resource.is_namespaced || kinds.scope.namespace.is_none());
        let lists = stream::iter(listings).map(|listing| async move {
            let failure = listing.list(api, self, |_| {}).await.err();
            (listing, failure)
        });
        let results: Vec<_> = lists.buffered(concurrency).collect().await;

        let mut unlisted_dependents = None;
        let mut unlisted_billed = Vec::new();
        for (listing, failure) in results {
            self.health.set(&listing, failure.clone().map(Doubt::Failing));
            let Some(error) = failure else { continue };
            let resource = &listing.resource;
            let unlisted = Unlisted { kind: resource.kind.clone(), cause: error.to_string() };
            if kinds.is_only_billed(resource) {
                unlisted_billed.push(unlisted);
                continue;
            }
            if Resource::dependents().contains(resource) {
                unlisted_dependents = Some(unlisted.clone());
            }
            kinds.undiscovered.push(unlisted);
            kinds.served.retain(|served| served != resource);
        }
        Ok(Loaded { unlisted_dependents, unlisted_billed, ..Loaded::from_cache(self, &kinds) })
    }
}

impl Listing {
    /// Puts every object into the store, and returns the version that a watch goes on from.
    pub(crate) async fn list(
        &self,
        api: &Api,
        cache: &Cache,
        mut note_seen: impl FnMut(&ObjectKey),
    ) -> Result<String, ApiError> {
        let mut malformed = None;
        let put = |json: Json<'_>| match cache.read(json, &self.resource) {
            Ok(item) => {
                note_seen(&item.key);
                self.put_listed(cache, item);
            }
            Err(error) => malformed = Some(error),
        };
        let version = api.list(&self.collection, put).await?;
        malformed.map_or(Ok(version), Err)
    }

    /// A list is believed even where the store has a higher version, which a restored backup may
    /// have lost. If that version is real, the watch brings it again. Only a narrowed watch might
    /// not, so a listing with a twin leaves the replacing to the twin.
    fn put_listed(&self, cache: &Cache, item: Arc<Item>) {
        self.put(cache, item, if self.has_twin { Store::insert } else { Store::replace });
    }

    pub(crate) fn put_changed(&self, cache: &Cache, item: Arc<Item>) {
        self.put(cache, item, Store::insert);
    }

    fn put(&self, cache: &Cache, item: Arc<Item>, put_into: fn(&mut Store, Arc<Item>)) {
        let key = item.key.clone();
        let mut store = cache.store_mut();
        put_into(&mut store, item);
        if self.collection.label_selector.is_some() {
            store.set_selected(&key, true);
        }
    }

    pub(crate) fn forget(&self, cache: &Cache, key: &ObjectKey) {
        if self.has_twin {
            cache.store_mut().set_selected(key, false);
        } else {
            cache.store_mut().remove(key);
        }
    }
}
