//! The watches that keep a session's store current.

use propagator_kubernetes::api::ApiError;
use propagator_kubernetes::{Kinds, WatchFailure, Watches};

use crate::policy::Policy;
use crate::session::Session;

/// Watches until it is dropped. The session's `cache.health` tells which kinds are current.
pub struct Informer(Watches);

impl Informer {
    /// It watches nothing until [`Self::follow`] is called.
    pub fn new(
        session: &Session,
        on_failure: impl Fn(&WatchFailure) + Send + Sync + 'static,
    ) -> Result<Self, ApiError> {
        Ok(Self(Watches::new(session.api()?, session.cache.clone(), on_failure)))
    }

    /// Watches `kinds` from now on, and keeps of each object what `policy` needs.
    pub async fn follow(&mut self, policy: &Policy, kinds: &Kinds) {
        self.0.follow(policy.settings.clone(), kinds).await;
    }

    /// Whether every kind has been listed once.
    pub fn has_synced(&self) -> bool {
        self.0.has_synced()
    }

    /// Whether every kind has been listed, or has failed to be.
    pub fn has_tried_all(&self) -> bool {
        self.0.has_tried_all()
    }

    /// The watches that are failing now.
    pub fn failures(&self) -> Vec<WatchFailure> {
        self.0.failures()
    }
}
