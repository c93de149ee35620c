//! The one writer. `sync`, `remove`, `label`, the console and the controller all write through it.
//!
//! It writes nothing during a [`Pause`]. Its session holds back what it must not change yet: existing
//! labels while it cannot see what selects Pods, and removals while its brake has engaged.

#[cfg(test)]
mod tests;

use std::sync::Arc;

use propagator_kubernetes::store::ObjectKey;
use tokio::sync::watch;

use crate::brake::Brake;
use crate::follow::{Followed, Pause};
use crate::policy::Policy;
use crate::session::{Goal, Role, Session};
use crate::write::{self, Written};

/// Clones share their brake.
#[derive(Clone)]
pub struct Writer {
    session: Session,
    brake: Arc<Brake>,
    /// Without a follower, the session's settings are taken to stay in force.
    followed: Option<watch::Receiver<Followed>>,
    ignores_monitor_mode: bool,
}

impl Writer {
    pub fn new(mut session: Session) -> Self {
        let brake = Arc::new(Brake::default());
        session.brake = Some(brake.clone());
        Self { session, brake, followed: None, ignores_monitor_mode: false }
    }

    /// Pauses whenever the followed settings ask for it, or are no longer the session's.
    pub fn following(self, followed: watch::Receiver<Followed>) -> Self {
        Self { followed: Some(followed), ..self }
    }

    /// Returns the writer for other settings, with the same brake.
    pub fn with_policy(&self, policy: Arc<Policy>) -> Self {
        Self { session: Session { policy, ..self.session.clone() }, ..self.clone() }
    }

    /// Returns the writer for another goal, with the same brake.
    pub fn with_goal(&self, goal: Goal) -> Self {
        Self { session: Session { goal, ..self.session.clone() }, ..self.clone() }
    }

    /// Writes although the policy has `mode: monitor`.
    pub fn ignoring_monitor_mode(self) -> Self {
        Self { ignores_monitor_mode: true, ..self }
    }

    /// Returns the session whose evaluations show what this writer would do.
    pub fn session(&self) -> &Session {
        &self.session
    }

    pub fn brake(&self) -> &Brake {
        &self.brake
    }

    /// Returns why nothing may be written now, if there is a reason. A dry run stores nothing, and
    /// so never pauses.
    pub fn pause(&self) -> Option<Pause> {
        if self.session.api.as_ref().is_some_and(|api| api.is_dry_run) {
            return None;
        }
        let counts = |pause: &Pause| *pause != Pause::Monitors || !self.ignores_monitor_mode;
        let Some(followed) = &self.followed else {
            return Pause::of(&self.session.policy).filter(counts);
        };
        let followed = followed.borrow();
        let is_superseded = followed
            .policy
            .as_ref()
            .is_some_and(|newest| !Arc::ptr_eq(newest, &self.session.policy));
        if is_superseded {
            return Some(Pause::Superseded);
        }
        followed.pauses().find(counts)
    }

    /// Makes the stored object as the settings want it, as far as the guards and brake allow.
    ///
    /// # Errors
    ///
    /// Returns the pause that has kept it from trying. A write that fails is a [`Written::Failed`].
    pub async fn bring_up_to_date(&self, key: &ObjectKey, role: Role) -> Result<Written, Pause> {
        if let Some(pause) = self.pause() {
            return Err(pause);
        }
        if self.session.cache.health.doubt(&key.kind).is_some() {
            return Err(Pause::KindUnseen);
        }
        Ok(write::bring_up_to_date(&self.session, key, role).await)
    }
}
