//! How one watch is doing. Every change is passed on to the cache's health.

use std::sync::{Arc, Mutex, MutexGuard};

use crate::api::{ApiError, Resource};
use crate::cache::Cache;
use crate::health::Doubt;
use crate::kinds::Listing;
use crate::lock::unpoisoned;

pub(super) type OnFailure = Arc<dyn Fn(&WatchFailure) + Send + Sync>;

/// A list or a watch that has failed, and is tried again.
#[derive(Debug, Clone)]
pub struct WatchFailure {
    pub resource: Arc<Resource>,
    pub error: ApiError,
}

pub(super) struct Status {
    cache: Arc<Cache>,
    listing: Listing,
    on_failure: OnFailure,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    has_listed: bool,
    /// The last failure stays until the kind is current again.
    failure: Option<WatchFailure>,
    /// An aborted task can run a little longer on another thread, and must no longer be heard.
    has_ended: bool,
}

impl Status {
    /// The listing starts in doubt.
    pub fn new(cache: Arc<Cache>, listing: Listing, on_failure: OnFailure) -> Self {
        cache.health.set(&listing, Some(Doubt::Listing));
        Self { cache, listing, on_failure, state: Mutex::default() }
    }

    pub fn has_listed(&self) -> bool {
        self.state().has_listed
    }

    pub fn failure(&self) -> Option<WatchFailure> {
        self.state().failure.clone()
    }

    /// Notes that the store has all objects, and that a watch brings their changes.
    pub fn note_current(&self) {
        let mut state = self.state();
        state.has_listed = true;
        state.failure = None;
        self.publish(&state, None);
    }

    /// Notes that changes may have been missed, although nothing has failed.
    pub fn note_interruption(&self) {
        let state = self.state();
        if state.failure.is_none() {
            self.publish(&state, Some(Doubt::Listing));
        }
    }

    /// `has_listed` says that the list went well, and the failure came after it.
    pub fn note_failure(&self, error: ApiError, has_listed: bool) {
        let failure = WatchFailure { resource: self.listing.resource.clone(), error };
        let mut state = self.state();
        state.has_listed |= has_listed;
        state.failure = Some(failure.clone());
        self.publish(&state, Some(Doubt::Failing(failure.error.clone())));
        drop(state);
        (self.on_failure)(&failure);
    }

    /// Takes the listing's doubt away, unless it was handed over.
    pub fn end(&self) {
        let mut state = self.state();
        self.publish(&state, None);
        state.has_ended = true;
    }

    /// Leaves the listing's health to a new watch, so that the kind never seems current in between.
    pub fn hand_over(&self) {
        self.state().has_ended = true;
    }

    fn publish(&self, state: &State, doubt: Option<Doubt>) {
        if !state.has_ended {
            self.cache.health.set(&self.listing, doubt);
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        unpoisoned(self.state.lock())
    }
}
