//! The engine at work on a cluster.
//!
//! A [`Policy`] tells which kinds are needed. Lists, or an [`Informer`]'s watches, put those into the
//! [`store`]. A [`Session`] evaluates an object against the store, and [`write`] patches it.

pub mod access;
pub mod api;
pub mod capabilities;
pub mod coverage;
pub mod store;
pub mod write;

mod assessment;
mod informer;
mod lint;
mod policy;
mod session;

pub use assessment::{Assessment, Difference, Finding, State};
pub use informer::{Informer, WatchFailure};
pub use policy::{Policy, as_json, settings_document};
pub use session::{Cache, FETCH_LIFETIME, Kinds, Loaded, Role, Scope, Session, Unlisted};

/// Locks never guard a half-made change here, so one that a panic has poisoned is still good.
pub fn unpoisoned<T>(locked: std::sync::LockResult<T>) -> T {
    locked.unwrap_or_else(std::sync::PoisonError::into_inner)
}
