//! Locks that outlive a panic.

use std::sync::{LockResult, PoisonError};

/// Locks never guard a half-made change here, so one that a panic has poisoned is still good.
pub fn unpoisoned<T>(locked: LockResult<T>) -> T {
    locked.unwrap_or_else(PoisonError::into_inner)
}
