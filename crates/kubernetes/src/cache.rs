//! What is known of one cluster. It outlives any one version of the settings.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, RwLock, RwLockReadGuard, RwLockWriteGuard};
use std::time::Duration;

use http::StatusCode;
use hyper::body::Bytes;
use propagator_admission::json::{Document, Json};
use propagator_admission::{Cause, GroupKind, Reads, Reference, Shared};
use tokio::time::Instant;

use crate::api::{Api, ApiError, Resource, discovery};
use crate::health::Health;
use crate::lock::unpoisoned;
use crate::store::{Item, ObjectKey, Reader, Store};

/// How long an object that was read by itself is believed.
pub const FETCH_LIFETIME: Duration = Duration::from_secs(60);
/// This is just long enough for the Pods of one owner to share a failed look-up.
const FAILURE_LIFETIME: Duration = Duration::from_secs(1);

pub type Fetched = Result<Shared, Cause>;

pub struct Cache {
    store: RwLock<Store>,
    reader: Mutex<Reader>,
    /// What was read one by one, because no list had it.
    fetches: Mutex<HashMap<Reference, Fetch>>,
    /// The kinds whose paths are known.
    resources: Mutex<Vec<Arc<Resource>>>,
    pub health: Health,
}

struct Fetch {
    found: Fetched,
    expiry: Instant,
    /// The health's version when the read began. Whatever has broken a watch since, such as a
    /// restored backup, may have changed this object too.
    health_version: u64,
}

impl Fetch {
    fn counts_at(&self, health_version: u64) -> bool {
        self.health_version == health_version && Instant::now() < self.expiry
    }
}

impl Cache {
    pub fn new(settings: Arc<dyn Reads>) -> Self {
        let resources = Resource::well_known().into_iter().map(Arc::new).collect();
        Self {
            store: RwLock::default(),
            reader: Mutex::new(Reader::new(settings)),
            fetches: Mutex::default(),
            resources: Mutex::new(resources),
            health: Health::default(),
        }
    }

    pub fn store(&self) -> RwLockReadGuard<'_, Store> {
        unpoisoned(self.store.read())
    }

    pub fn store_mut(&self) -> RwLockWriteGuard<'_, Store> {
        unpoisoned(self.store.write())
    }

    pub fn reader(&self) -> MutexGuard<'_, Reader> {
        unpoisoned(self.reader.lock())
    }

    /// Makes an item of an object, without storing it.
    pub fn read(&self, json: Json<'_>, resource: &Arc<Resource>) -> Result<Arc<Item>, ApiError> {
        let item = self.reader().read(json, resource, None).map_err(ApiError::garbled)?;
        Ok(Arc::new(item))
    }

    /// Makes an item of the API server's reply, without storing it.
    pub fn read_body(&self, body: &[u8], resource: &Arc<Resource>) -> Result<Arc<Item>, ApiError> {
        let document = Document::parse(body).map_err(ApiError::garbled)?;
        self.read(document.root(), resource)
    }

    /// Returns what a recent [`Self::fetch`] has found, unless the health has changed since.
    pub fn fetched(&self, reference: &Reference) -> Option<Fetched> {
        let health_version = self.health.version();
        let fetches = unpoisoned(self.fetches.lock());
        let fetch = fetches.get(reference)?;
        fetch.counts_at(health_version).then(|| fetch.found.clone())
    }

    /// Reads one object that the store lacks or doubts, and remembers the answer for a while.
    pub async fn fetch(&self, api: &Api, reference: &Reference) -> Fetched {
        let health_version = self.health.version();
        let found = match self.get(api, reference).await {
            Ok(Some(item)) => Ok(item.shared()),
            Ok(None) => Err(Cause::NotFound),
            Err(error) => Err(error.cause()),
        };
        let lifetime = if found.is_ok() { FETCH_LIFETIME } else { FAILURE_LIFETIME };
        let expiry = Instant::now() + lifetime;
        self.remember(reference, Fetch { found: found.clone(), expiry, health_version });
        found
    }

    /// Returns `None` if the cluster has no such kind.
    async fn get(&self, api: &Api, reference: &Reference) -> Result<Option<Arc<Item>>, ApiError> {
        let kind = reference.group_kind();
        if self.resource_of(&kind).is_none() {
            self.discover(api).await?;
        }
        let Some(resource) = self.resource_of(&kind) else { return Ok(None) };
        let path = resource.path(reference.namespace.as_deref(), Some(&reference.name));
        let body = api.get(&path).await?;
        self.read_body(&body, &resource).map(Some)
    }

    fn resource_of(&self, kind: &GroupKind<'_>) -> Option<Arc<Resource>> {
        let resources = unpoisoned(self.resources.lock());
        resources.iter().find(|resource| *resource.group_kind == *kind).cloned()
    }

    async fn discover(&self, api: &Api) -> Result<(), ApiError> {
        let found = discovery::all(api).await?;
        let mut resources = unpoisoned(self.resources.lock());
        for discovered in found {
            let resource = Arc::new(discovered.resource);
            if !resources.contains(&resource) {
                resources.push(resource);
            }
        }
        Ok(())
    }

    fn remember(&self, reference: &Reference, fetch: Fetch) {
        let health_version = self.health.version();
        let mut fetches = unpoisoned(self.fetches.lock());
        // Before the map grows, it drops what no longer counts.
        if fetches.len() == fetches.capacity() {
            fetches.retain(|_, fetch| fetch.counts_at(health_version));
        }
        fetches.insert(reference.clone(), fetch);
    }

    pub(crate) fn forget_fetched(&self) {
        unpoisoned(self.fetches.lock()).clear();
    }

    /// Reads an object anew, and returns its text. One that is gone leaves the store. If a watch
    /// reports its deletion or its successor while the reply is on its way, the watch is believed.
    ///
    /// # Errors
    ///
    /// Fails if the object cannot be read, with 404 if it is gone.
    pub async fn refresh(
        &self,
        api: &Api,
        resource: &Arc<Resource>,
        key: &ObjectKey,
    ) -> Result<Bytes, ApiError> {
        let before = self.store().get(key).ok().cloned();
        let reply = api.get(&resource.path(key.namespace(), Some(&key.name))).await;
        let found = match &reply {
            Ok(body) => Some(self.read_body(body, resource)?),
            Err(error) if error.is(StatusCode::NOT_FOUND) => None,
            Err(_) => return reply,
        };
        self.store_mut().settle_read(key, before.as_ref(), found);
        reply
    }
}
