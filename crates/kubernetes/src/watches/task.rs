//! The loop of one watch: it lists, watches from there, and lists again after any failure.
//!
//! To resume a watch would be cheaper. But a server whose etcd was restored from a backup accepts a
//! watch from a version that it has not reached, and never tells what was lost.

use std::sync::Arc;

use tokio::time::Instant;

use super::status::Status;
use crate::api::{Api, ApiError, Backoff, WatchEnd, WatchEvent};
use crate::cache::Cache;
use crate::kinds::Listing;
use crate::store::ObjectKey;

pub(super) struct Task {
    api: Api,
    cache: Arc<Cache>,
    listing: Listing,
    status: Arc<Status>,
    backoff: Backoff,
}

impl Task {
    pub fn new(api: &Api, cache: Arc<Cache>, listing: Listing, status: Arc<Status>) -> Self {
        Self { api: api.for_watching(), cache, listing, status, backoff: Backoff::default() }
    }

    /// Never returns.
    pub async fn run(mut self) {
        loop {
            let listed = self.list().await;
            let has_listed = listed.is_ok();
            let watched = match listed {
                Ok(version) => self.watch_from(version).await,
                Err(error) => Err(error),
            };
            match watched {
                Ok(()) => self.backoff.wait(None).await,
                Err(error) => {
                    let retry_after = error.retry_after();
                    self.status.note_failure(error, has_listed);
                    self.backoff.wait(retry_after).await;
                }
            }
        }
    }

    /// Replaces the kind's objects one by one, so that the store never holds them twice. Returns the
    /// version that a watch goes on from.
    async fn list(&self) -> Result<String, ApiError> {
        let stored = self.stored_keys();
        let mut is_seen = vec![false; stored.len()];
        let note_seen = |key: &ObjectKey| {
            if let Ok(position) = stored.binary_search(key) {
                is_seen[position] = true;
            }
        };
        let version = self.listing.list(&self.api, &self.cache, note_seen).await?;
        for (key, _) in stored.iter().zip(is_seen).filter(|(_, is_seen)| !is_seen) {
            self.listing.forget(&self.cache, key);
        }
        Ok(version)
    }

    /// They are in order.
    fn stored_keys(&self) -> Vec<ObjectKey> {
        self.cache.store().keys_of(&self.listing.resource.group_kind).cloned().collect()
    }

    /// Renews the watch for as long as `version` is one to go on from. Returns `Ok`, with the kind
    /// in doubt, when only a new list can tell what has changed.
    async fn watch_from(&mut self, mut version: String) -> Result<(), ApiError> {
        let mut was_accepted = false;
        loop {
            let started = Instant::now();
            let apply = |event: WatchEvent<'_>| {
                was_accepted = true;
                self.apply(event)
            };
            let ended = self.api.watch_once(&self.listing.collection, &mut version, apply).await;
            self.backoff.note_watch_since(started);
            match ended {
                Ok(WatchEnd::OnTime) => {}
                Ok(WatchEnd::Unexpected) => {
                    self.status.note_interruption();
                    self.backoff.wait(None).await;
                    if !self.api.has_reached(&self.listing.collection, &version).await? {
                        return Ok(());
                    }
                }
                // A version may expire in time. To refuse that of a new list is a failure.
                Err(error) if error.rejects_the_version() && was_accepted => {
                    self.status.note_interruption();
                    return Ok(());
                }
                Err(error) => return Err(error),
            }
        }
    }

    /// An object that cannot be read fails the watch, because the store would keep its old version.
    fn apply(&self, event: WatchEvent<'_>) -> Result<(), ApiError> {
        match event {
            WatchEvent::Started => self.status.note_current(),
            WatchEvent::Applied(json) => {
                let item = self.cache.read(json, &self.listing.resource)?;
                self.listing.put_changed(&self.cache, item);
            }
            WatchEvent::Deleted(json) => {
                let item = self.cache.read(json, &self.listing.resource)?;
                self.listing.forget(&self.cache, &item.key);
            }
        }
        Ok(())
    }
}
