//! Keeps the store current, with one watch for each kind, and keeps the cache's health true.

mod status;
mod task;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use propagator_admission::Reads;
pub use status::WatchFailure;
use tokio::task::JoinHandle;

use self::status::{OnFailure, Status};
use self::task::Task;
use crate::api::Api;
use crate::cache::Cache;
use crate::kinds::{Kinds, Listing};

/// Watches until it is dropped.
///
/// A kind is in doubt from the start, and from any failure, until a new list is complete and the
/// API server has accepted the watch that goes on from it. A watch that ends leaves no doubt behind.
pub struct Watches {
    api: Api,
    cache: Arc<Cache>,
    watches: Vec<Watch>,
    on_failure: OnFailure,
}

struct Watch {
    listing: Listing,
    status: Arc<Status>,
    task: JoinHandle<()>,
    is_outdated: bool,
}

impl Watches {
    /// It watches nothing until [`Self::follow`] is called.
    pub fn new(
        api: &Api,
        cache: Arc<Cache>,
        on_failure: impl Fn(&WatchFailure) + Send + Sync + 'static,
    ) -> Self {
        Self { api: api.clone(), cache, watches: Vec::new(), on_failure: Arc::new(on_failure) }
    }

    /// Watches `kinds` from now on. A watch that is still needed, and has read all that `settings`
    /// need, goes on undisturbed. If this call is cancelled, the next one finishes its work.
    pub async fn follow(&mut self, settings: Arc<dyn Reads>, kinds: &Kinds) {
        let listings = kinds.listings();
        self.switch_to(settings, &listings);
        for watch in self.watches.iter_mut().filter(|watch| watch.is_outdated) {
            watch.stop().await;
        }
        let ended: Vec<_> = self.watches.extract_if(.., |watch| watch.is_outdated).collect();
        for watch in &ended {
            self.clear_up_after(watch, &listings);
        }
        for listing in listings {
            if !self.watches.iter().any(|watch| watch.listing == listing) {
                self.start(listing);
            }
        }
    }

    /// Reads objects for `settings` from now on, and marks the watches that cannot go on.
    fn switch_to(&mut self, settings: Arc<dyn Reads>, listings: &[Listing]) {
        let mut reader = self.cache.reader();
        for watch in &mut self.watches {
            let is_needed = listings.contains(&watch.listing);
            let suffices = reader.suffices_for(&*settings, &watch.listing.resource.group_kind);
            watch.is_outdated |= !(is_needed && suffices);
        }
        reader.switch_to(settings);
        drop(reader);
        self.cache.forget_fetched();
    }

    fn clear_up_after(&self, ended: &Watch, listings: &[Listing]) {
        let resource = &ended.listing.resource;
        if !listings.iter().any(|listing| listing.resource == *resource) {
            self.cache.store_mut().remove_kind(&resource.group_kind);
        }
        if listings.iter().any(|listing| listing.id() == ended.listing.id()) {
            ended.status.hand_over();
        }
    }

    fn start(&mut self, listing: Listing) {
        let status = Status::new(self.cache.clone(), listing.clone(), self.on_failure.clone());
        let status = Arc::new(status);
        let task = Task::new(&self.api, self.cache.clone(), listing.clone(), status.clone());
        let task = tokio::spawn(task.run());
        self.watches.push(Watch { listing, status, task, is_outdated: false });
    }

    /// Until every kind has been listed, a source may seem absent that is not.
    pub fn has_synced(&self) -> bool {
        self.watches.iter().all(|watch| watch.status.has_listed())
    }

    /// Whether every kind has been listed, or has failed to be.
    pub fn has_tried_all(&self) -> bool {
        let has_tried = |status: &Status| status.has_listed() || status.failure().is_some();
        self.watches.iter().all(|watch| has_tried(&watch.status))
    }

    /// Returns the watches that are failing now.
    pub fn failures(&self) -> Vec<WatchFailure> {
        self.watches.iter().filter_map(|watch| watch.status.failure()).collect()
    }
}

impl Watch {
    /// Returns once the task can no longer touch the store.
    async fn stop(&mut self) {
        self.task.abort();
        if !self.task.is_finished() {
            // The task never returns, so its result can only say that it was aborted.
            let _aborted = (&mut self.task).await;
        }
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        self.task.abort();
        self.status.end();
    }
}
