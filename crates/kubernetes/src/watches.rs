//! Keeps the store current, with one watch for each kind.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use http::StatusCode;
use propagator_admission::Reads;
use tokio::task::JoinHandle;
use tokio::time::{Instant, sleep_until};

use crate::api::{Api, ApiError, Resource, WatchEvent};
use crate::cache::Cache;
use crate::kinds::{Kinds, Listing};
use crate::store::ObjectKey;
use crate::unpoisoned;

const FIRST_BACKOFF: Duration = Duration::from_millis(400);
const LONGEST_BACKOFF: Duration = Duration::from_secs(15);

type OnFailure = Arc<dyn Fn(&WatchFailure) + Send + Sync>;

#[derive(Debug, Clone)]
pub struct WatchFailure {
    pub resource: Arc<Resource>,
    pub error: ApiError,
}

/// Watches until it is dropped.
pub struct Watches {
    api: Api,
    cache: Arc<Cache>,
    watches: Vec<Watch>,
    on_failure: OnFailure,
}

struct Watch {
    listing: Listing,
    status: Arc<Mutex<Status>>,
    task: JoinHandle<()>,
}

#[derive(Default)]
struct Status {
    has_listed: bool,
    /// Until a later attempt succeeds.
    failure: Option<WatchFailure>,
}

impl Watches {
    /// It watches nothing until [`Self::follow`] is called.
    pub fn new(
        api: &Api,
        cache: Arc<Cache>,
        on_failure: impl Fn(&WatchFailure) + Send + Sync + 'static,
    ) -> Self {
        let api = api.with_own_throttle(0).without_retries();
        Self { api, cache, watches: Vec::new(), on_failure: Arc::new(on_failure) }
    }

    /// Watches `kinds` from now on. A watch that is still needed, and has read all that `settings`
    /// need, goes on undisturbed.
    pub async fn follow(&mut self, settings: Arc<dyn Reads>, kinds: &Kinds) {
        let listings = kinds.listings();
        let ended = {
            let mut reader = self.cache.reader();
            let is_good = |it: &Watch| {
                listings.contains(&it.listing)
                    && reader.suffices_for(&*settings, &it.listing.resource.group_kind)
            };
            let ended = Vec::from_iter(self.watches.extract_if(.., |watch| !is_good(watch)));
            reader.switch_to(settings.clone());
            ended
        };
        self.cache.forget_fetched();
        for mut watch in ended {
            watch.task.abort();
            (&mut watch.task).await.ok();
            if !listings.iter().any(|it| it.resource == watch.listing.resource) {
                forget_all_but(
                    &self.cache,
                    &Listing { has_twin: false, ..watch.listing.clone() },
                    &BTreeSet::new(),
                );
            }
        }
        for listing in listings {
            if !self.watches.iter().any(|watch| watch.listing == listing) {
                let (api, cache, status) = (self.api.clone(), self.cache.clone(), Arc::default());
                let run = keep_current(
                    api,
                    cache,
                    listing.clone(),
                    Arc::clone(&status),
                    self.on_failure.clone(),
                );
                self.watches.push(Watch { listing, status, task: tokio::spawn(run) });
            }
        }
    }

    /// Until every kind has been listed, a source may seem absent that is not.
    pub fn has_synced(&self) -> bool {
        self.watches.iter().all(|watch| unpoisoned(watch.status.lock()).has_listed)
    }

    /// Whether every kind has been listed, or has failed to be.
    pub fn has_tried_all(&self) -> bool {
        self.watches
            .iter()
            .map(|watch| unpoisoned(watch.status.lock()))
            .all(|it| it.has_listed || it.failure.is_some())
    }

    /// The watches that are failing now.
    pub fn failures(&self) -> Vec<WatchFailure> {
        self.watches
            .iter()
            .filter_map(|watch| unpoisoned(watch.status.lock()).failure.clone())
            .collect()
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        self.task.abort();
    }
}

async fn keep_current(
    api: Api,
    cache: Arc<Cache>,
    listing: Listing,
    status: Arc<Mutex<Status>>,
    on_failure: OnFailure,
) {
    let (mut version, mut backoff) = (None, FIRST_BACKOFF);
    loop {
        let started = Instant::now();
        let result = match &mut version {
            None => match relist(&api, &cache, &listing).await {
                Ok(listed) => {
                    unpoisoned(status.lock()).has_listed = true;
                    version = Some(listed);
                    continue;
                }
                Err(error) => Err(error),
            },
            Some(version) => {
                let apply = |event: WatchEvent<'_>| match event {
                    WatchEvent::Started => unpoisoned(status.lock()).failure = None,
                    WatchEvent::Applied(json) => cache
                        .read(json, &listing.resource)
                        .into_iter()
                        .for_each(|it| listing.put(&cache, it)),
                    WatchEvent::Deleted(json) => cache
                        .read(json, &listing.resource)
                        .into_iter()
                        .for_each(|it| listing.forget(&cache, &it.key)),
                };
                api.watch(&listing.collection, version, apply).await
            }
        };
        if started.elapsed() > LONGEST_BACKOFF || result.is_ok() {
            backoff = FIRST_BACKOFF;
        }
        match result {
            Ok(()) => {}
            // Our version has expired. A server that was restored from a backup says 504 of it.
            Err(error)
                if version.is_some()
                    && (error.is(StatusCode::GONE) || error.is(StatusCode::GATEWAY_TIMEOUT)) =>
            {
                version = None
            }
            Err(error) => {
                let failure = WatchFailure { resource: listing.resource.clone(), error };
                on_failure(&failure);
                unpoisoned(status.lock()).failure = Some(failure);
            }
        }
        sleep_until(started + backoff).await;
        backoff = (2 * backoff).min(LONGEST_BACKOFF);
    }
}

/// Replaces the kind's objects one by one, so that the store never holds them twice.
async fn relist(api: &Api, cache: &Cache, listing: &Listing) -> Result<String, ApiError> {
    let mut listed = BTreeSet::new();
    let version = listing.list(api, cache, |key| _ = listed.insert(key.clone())).await?;
    forget_all_but(cache, listing, &listed);
    Ok(version)
}

fn forget_all_but(cache: &Cache, listing: &Listing, listed: &BTreeSet<ObjectKey>) {
    let is_gone =
        |key: &&ObjectKey| key.kind == listing.resource.group_kind && !listed.contains(key);
    let gone = Vec::from_iter(cache.store().all().map(|item| &item.key).filter(is_gone).cloned());
    gone.iter().for_each(|key| listing.forget(cache, key));
}
