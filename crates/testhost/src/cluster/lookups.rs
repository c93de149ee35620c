//! Answers a module's look-ups from a cluster, through Kubewarden's cache and its watches.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use super::client::Served;
use super::reflector::Reflector;
use super::{Client, Login};
use crate::capabilities::{GetResource, ListResources, Resources};

const CACHE_LIFETIME: Duration = Duration::from_secs(5);

pub struct LiveResources {
    client: Client,
    /// By API version and kind. Kubewarden asks discovery once for each.
    kinds: Mutex<HashMap<(String, String), Served>>,
    cache: Mutex<HashMap<GetResource, (Instant, String)>>,
    /// A query has several if several requests made it before its first list had arrived.
    reflectors: Mutex<HashMap<ListResources, Vec<Arc<Reflector>>>>,
}

impl LiveResources {
    pub fn new(client: Client) -> Self {
        Self {
            client,
            kinds: Mutex::default(),
            cache: Mutex::default(),
            reflectors: Mutex::default(),
        }
    }

    fn served(&self, api_version: &str, kind: &str) -> anyhow::Result<Served> {
        let key = (api_version.to_owned(), kind.to_owned());
        if let Some(served) = lock(&self.kinds).get(&key) {
            return Ok(served.clone());
        }
        let served = self.client.discover(api_version, kind)?;
        lock(&self.kinds).insert(key, served.clone());
        Ok(served)
    }

    fn fetch(&self, request: &GetResource) -> Result<String, String> {
        let served = self.served(&request.api_version, &request.kind);
        let served = served.map_err(|error| error.to_string())?;
        let path = format!("{}/{}", served.collection(request.namespace.as_deref()), request.name);
        self.client.send("GET", &path, None).map_err(|error| match error.downcast_ref() {
            Some(kube::Error::Api(status)) if status.code == 404 => request.not_found(),
            _ => error.to_string(),
        })
    }

    /// As in Kubewarden, a reflector is shared only once it is ready, and none is ever stopped.
    fn reflector(&self, query: &ListResources) -> anyhow::Result<Arc<Reflector>> {
        if let Some(running) = lock(&self.reflectors).get(query).and_then(|all| all.last()) {
            return Ok(running.clone());
        }
        let served = self.served(&query.api_version, &query.kind)?;
        let started = Arc::new(Reflector::start(&self.client, &served.resource, query)?);
        lock(&self.reflectors).entry(query.clone()).or_default().push(started.clone());
        Ok(started)
    }
}

impl Resources for LiveResources {
    /// As in Kubewarden, errors are not cached, nothing is evicted, and a miss holds the one lock during its GET.
    fn get(&self, request: &GetResource) -> Result<String, String> {
        if request.disable_cache {
            return self.fetch(request);
        }
        let mut cache = lock(&self.cache);
        if let Some((fetched, object)) = cache.get(request)
            && fetched.elapsed() < CACHE_LIFETIME
        {
            return Ok(object.clone());
        }
        let object = self.fetch(request)?;
        cache.insert(request.clone(), (Instant::now(), object.clone()));
        Ok(object)
    }

    fn list(&self, query: &ListResources) -> Result<String, String> {
        Ok(self.reflector(query).map_err(|error| error.to_string())?.list())
    }

    fn login(&self) -> Option<&Login> {
        Some(&self.client.login)
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
