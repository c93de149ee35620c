//! What is known of one cluster. It outlives any one version of the settings.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, RwLock, RwLockReadGuard, RwLockWriteGuard};
use std::time::Duration;

use propagator_admission::json::{Document, Json};
use propagator_admission::{Cause, Reference, Shared};
use propagator_labels::Settings;
use tokio::time::Instant;

use crate::api::{ApiError, Resource};
use crate::store::{Item, Reader, Store};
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
    pub(super) resources: Mutex<Vec<Arc<Resource>>>,
    /// Why the Services are not known, if they are not.
    pub(super) services_failure: Mutex<Option<Cause>>,
}

impl Cache {
    pub(super) fn new(settings: Arc<Settings>) -> Self {
        Self {
            store: RwLock::default(),
            reader: Mutex::new(Reader::new(settings)),
            fetched: Mutex::default(),
            resources: Mutex::new(Resource::well_known().into_iter().map(Arc::new).collect()),
            services_failure: Mutex::default(),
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

    pub(super) fn fetched(&self, reference: &Reference) -> Option<Fetched> {
        let fetched = unpoisoned(self.fetched.lock());
        fetched
            .get(reference)
            .filter(|(until, _)| Instant::now() < *until)
            .map(|(_, found)| found.clone())
    }

    pub(super) fn remember(&self, reference: Reference, found: Fetched) {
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
