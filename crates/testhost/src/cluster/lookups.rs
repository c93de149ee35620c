//! Answers a module's look-ups from a cluster, through Kubewarden's cache.

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use super::Client;
use crate::capabilities::{GetResource, ListResources, Resources};

const CACHE_LIFETIME: Duration = Duration::from_secs(5);

pub struct LiveResources {
    client: Client,
    cache: Mutex<HashMap<GetResource, (Instant, String)>>,
}

impl LiveResources {
    pub fn new(client: Client) -> Self {
        Self { client, cache: Mutex::default() }
    }

    fn fetch(&self, request: &GetResource) -> Result<String, String> {
        let collection = self.client.collection(
            &request.api_version,
            &request.kind,
            request.namespace.as_deref(),
        );
        let path = format!("{}/{}", collection.map_err(|error| error.to_string())?, request.name);
        self.client.send("GET", &path, None).map_err(|error| match error.downcast_ref() {
            Some(kube::Error::Api(status)) if status.code == 404 => request.not_found(),
            _ => error.to_string(),
        })
    }
}

impl Resources for LiveResources {
    /// As in Kubewarden, errors are not cached, and a miss holds the one lock during its GET.
    fn get(&self, request: &GetResource) -> Result<String, String> {
        if request.disable_cache {
            return self.fetch(request);
        }
        let mut cache = self.cache.lock().unwrap_or_else(PoisonError::into_inner);
        cache.retain(|_, (fetched, _)| fetched.elapsed() < CACHE_LIFETIME);
        if let Some((_, object)) = cache.get(request) {
            return Ok(object.clone());
        }
        let object = self.fetch(request)?;
        cache.insert(request.clone(), (Instant::now(), object.clone()));
        Ok(object)
    }

    /// Kubewarden waits for the first list of a watch that it retries, so a list that RBAC denies
    /// returns only once it is allowed.
    fn list(&self, request: &ListResources) -> Result<String, String> {
        let path =
            self.client.collection(&request.api_version, &request.kind, Some(&request.namespace));
        let path = path.map_err(|error| error.to_string())?;
        loop {
            match self.client.send("GET", &path, None) {
                Err(error) if matches!(error.downcast_ref(), Some(kube::Error::Api(it)) if it.code == 403) =>
                {
                    std::thread::sleep(Duration::from_millis(500));
                }
                listed => return listed.map_err(|error| error.to_string()),
            }
        }
    }
}
