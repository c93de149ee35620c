//! The steps by which one stored object is brought up to date. The writer decides
//! whether they may be taken.

mod ownership;
mod patch;

use std::sync::Arc;
use std::time::Duration;

use http::StatusCode;
pub use patch::{edited, merge_patch, patch, patch_metadata};
use propagator_kubernetes::api::ApiError;
use propagator_kubernetes::store::{Item, ObjectKey};
use propagator_labels::CONTRADICTED;

use crate::assessment::Assessment;
use crate::session::{Role, Session};

/// Kubewarden caches a look-up for 5 s. This is a little more.
pub const ADMISSION_CACHE: Duration = Duration::from_millis(5_500);

/// So often a write is planned again, because others have changed the object.
const CONFLICTS: usize = 5;

/// Each assessment is of the object as it was before.
pub enum Written {
    NothingToDo(Assessment),
    Changed(Assessment),
    /// The write was accepted, but admission undid some of it.
    Overridden,
    /// One of the policy's own rules refused it, with this message. Like [`Self::Overridden`], that
    /// is what a stale cache at admission leads to.
    Contradicted(String),
    Vanished,
    Failed(String),
}

pub async fn bring_up_to_date(session: &Session, key: &ObjectKey, role: Role) -> Written {
    for _ in 0..CONFLICTS {
        let Some(item) = session.item(key) else { return Written::Vanished };
        let error = match attempt(session, &item, role).await {
            Ok(written) => return written,
            Err(error) => error,
        };
        if !error.is(StatusCode::CONFLICT) {
            return after_failure(session, &item, &error);
        }
        if let Err(error) = session.refresh(&item.resource, key).await {
            return after_failure(session, &item, &error);
        }
    }
    Written::Failed(format!("others changed it {CONFLICTS} times while it was being written"))
}

fn after_failure(session: &Session, item: &Item, error: &ApiError) -> Written {
    match error {
        ApiError::Refused { code: StatusCode::NOT_FOUND, .. } => {
            forget(session, item);
            Written::Vanished
        }
        ApiError::Refused { code, message, .. } if *code == CONTRADICTED => {
            Written::Contradicted(message.clone())
        }
        _ => Written::Failed(error.to_string()),
    }
}

/// Takes a deleted object out of the store, unless its successor is there already.
fn forget(session: &Session, item: &Item) {
    let mut store = session.cache.store_mut();
    if store.get(&item.key).is_ok_and(|known| known.packed.uid() == item.packed.uid()) {
        store.remove(&item.key);
    }
}

async fn attempt(session: &Session, item: &Arc<Item>, role: Role) -> Result<Written, ApiError> {
    let settings = &session.policy.settings;
    let before = session.assess(item, role).await;
    if let Some(failure) = before.blocking_failure() {
        return Ok(Written::Failed(failure));
    }
    if !before.has_changes() {
        // An earlier writer may have been stopped between its write and this step.
        if item.holds_fields && !before.decision.matched_rules.is_empty() {
            ownership::release(session, item, None).await?;
        }
        return Ok(Written::NothingToDo(before));
    }

    let reply = patch::send(session, item, &before.decision.changes(settings)).await?;
    let sent: Vec<_> = before.decision.keys.iter().filter_map(|key| key.change()).collect();
    if !reply.has_all(settings, &sent)? {
        return Ok(Written::Overridden);
    }
    // A value that was put back is no longer ours, so a second look would tell nothing about it.
    if !session.goal.takes_back() && session.assess(&reply.item, role).await.has_changes() {
        return Ok(Written::Overridden);
    }
    Ok(Written::Changed(before))
}
