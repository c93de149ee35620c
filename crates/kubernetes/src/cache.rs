//! What is known of one cluster. It outlives any one version of the settings.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, RwLock, RwLockReadGuard, RwLockWriteGuard};
use std::time::Duration;

use http::StatusCode;
use hyper::body::Bytes;
use propagator_admission::json::{Document, Json};
use propagator_admission::{Cause, Reads, Reference, Shared};
use tokio::time::Instant;

use crate::api::{Api, ApiError, Resource, discovery};
use crate::health::Health;
use crate::store::{Item, ObjectKey, Reader, Store};
use crate::unpoisoned;

/// How long an object that was read by itself is believed.
pub const FETCH_LIFETIME: Duration = Duration::from_secs(60);
/// Just long enough for the Pods of one owner to share a failed look-up.
const FAILURE_LIFETIME: Duration = Duration::from_secs(1);

pub type Fetched = Result<Shared, Cause>;

pub struct Cache {
    store: RwLock<Store>,
    reader: Mutex<Reader>,
    /// What was read one by one, because no list had it, and until when it counts.
    fetched: Mutex<HashMap<Reference, (Instant, Fetched)>>,
    /// The kinds whose paths are known.
    resources: Mutex<Vec<Arc<Resource>>>,
    pub health: Health,
}

impl Cache {
    pub fn new(settings: Arc<dyn Reads>) -> Self {
        Self {
            store: RwLock::default(),
            reader: Mutex::new(Reader::new(settings)),
            fetched: Mutex::default(),
            resources: Mutex::new(Resource::well_known().into_iter().map(Arc::new).collect()),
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

    pub fn read(&self, json: Json<'_>, resource: &Arc<Resource>) -> Result<Arc<Item>, ApiError> {
        self.reader().read(json, resource, None).map(Arc::new).map_err(ApiError::garbled)
    }

    pub fn read_body(&self, body: &[u8], resource: &Arc<Resource>) -> Result<Arc<Item>, ApiError> {
        self.read(Document::parse(body).map_err(ApiError::garbled)?.root(), resource)
    }

    /// What a recent [`Self::fetch`] has found, if there was one.
    pub fn fetched(&self, reference: &Reference) -> Option<Fetched> {
        let fetched = unpoisoned(self.fetched.lock());
        fetched
            .get(reference)
            .filter(|(until, _)| Instant::now() < *until)
            .map(|(_, found)| found.clone())
    }

    /// Reads one object that the store lacks or doubts, and remembers the answer for a while.
    pub async fn fetch(&self, api: &Api, reference: &Reference) -> Fetched {
        let found = self.get(api, reference).await;
        self.remember(reference.clone(), found.clone());
        found
    }

    async fn get(&self, api: &Api, reference: &Reference) -> Fetched {
        let known = || {
            let resources = unpoisoned(self.resources.lock());
            resources.iter().find(|it| *it.group_kind == reference.group_kind()).cloned()
        };
        if known().is_none() {
            let found = discovery::kinds(api, std::slice::from_ref(&reference.api_version))
                .await
                .map_err(|error| error.cause())?;
            let mut resources = unpoisoned(self.resources.lock());
            let new = Vec::from_iter(
                found
                    .into_iter()
                    .map(|it| Arc::new(it.resource))
                    .filter(|it| !resources.contains(it)),
            );
            resources.extend(new);
        }
        let resource = known().ok_or(Cause::NotFound)?;
        let body =
            api.get(&resource.path(reference.namespace.as_deref(), Some(&reference.name))).await;
        body.and_then(|body| Ok(self.read_body(&body, &resource)?.shared()))
            .map_err(|error| error.cause())
    }

    /// Reads an object anew, and returns its text. One that is gone leaves the store.
    pub async fn refresh(
        &self,
        api: &Api,
        resource: &Arc<Resource>,
        key: &ObjectKey,
    ) -> Result<Bytes, ApiError> {
        let body = api.get(&resource.path(key.namespace(), Some(&key.name))).await;
        match &body {
            Ok(body) => {
                let item = self.read_body(body, resource)?;
                self.store_mut().insert(item);
            }
            Err(error) if error.is(StatusCode::NOT_FOUND) => self.store_mut().remove(key),
            Err(_) => {}
        }
        body
    }

    fn remember(&self, reference: Reference, found: Fetched) {
        let (now, mut fetched) = (Instant::now(), unpoisoned(self.fetched.lock()));
        // Before the map grows, it makes room by what has expired.
        if fetched.len() == fetched.capacity() {
            fetched.retain(|_, (until, _)| now < *until);
        }
        fetched.insert(
            reference,
            (now + if found.is_ok() { FETCH_LIFETIME } else { FAILURE_LIFETIME }, found),
        );
    }

    pub(crate) fn forget_fetched(&self) {
        unpoisoned(self.fetched.lock()).clear();
    }
}
