//! Gives up what a write has made ours in `managedFields`.
//!
//! A server-side apply with another value for a key of ours, such as Helm's rollback, would fail on
//! a conflict. So where somebody applies, we own nothing in the metadata. What we own in a template
//! stays, because admission tells a rollback by it.

use std::sync::Arc;

use http::StatusCode;
use hyper::body::Bytes;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{ManagedFieldsEntry, ObjectMeta};
use propagator_admission::FIELD_MANAGER;
use propagator_kubernetes::api::ApiError;
use propagator_kubernetes::store::Item;
use serde::{Deserialize, Serialize};

use crate::session::Session;

/// A workload's controller answers our write with several of its status, each of which is a conflict.
const ATTEMPTS: usize = 10;

#[derive(Serialize, Deserialize)]
struct WithMetadata {
    metadata: ObjectMeta,
}

/// Returns the object as it is stored afterwards. `text` is its newest version, if that is at hand.
///
/// # Errors
///
/// Fails if the fields may still be ours. The stored item then says so, and the next write goes on.
pub(super) async fn release(
    session: &Session,
    item: &Item,
    mut text: Option<Bytes>,
) -> Result<Arc<Item>, ApiError> {
    let mut attempts = 0;
    loop {
        attempts += 1;
        match attempt(session, item, text.take()).await {
            Err(error) if error.is(StatusCode::CONFLICT) && attempts < ATTEMPTS => {}
            released => return released.map_err(described),
        }
    }
}

async fn attempt(
    session: &Session,
    item: &Item,
    text: Option<Bytes>,
) -> Result<Arc<Item>, ApiError> {
    let api = session.api()?;
    let text = match text {
        Some(text) => text,
        None => api.get(&item.path()).await?,
    };
    let current = session.remember(&text, item)?;
    if !current.holds_fields {
        return Ok(current);
    }
    let WithMetadata { metadata } = serde_json::from_slice(&text).map_err(ApiError::garbled)?;
    let entries = metadata.managed_fields.unwrap_or_default();
    let metadata = ObjectMeta {
        resource_version: metadata.resource_version,
        managed_fields: Some(entries.into_iter().filter_map(without_our_metadata).collect()),
        ..ObjectMeta::default()
    };
    let patch = serde_json::to_value(WithMetadata { metadata }).map_err(ApiError::garbled)?;
    let reply = api.patch(&item.path(), &patch).await?;
    session.remember(&reply, item)
}

/// Returns `None` for an entry of ours that is left with nothing.
fn without_our_metadata(mut entry: ManagedFieldsEntry) -> Option<ManagedFieldsEntry> {
    if entry.manager.as_deref() != Some(FIELD_MANAGER) {
        return Some(entry);
    }
    let fields = entry.fields_v1.as_mut()?.0.as_object_mut()?;
    fields.remove("f:metadata");
    (!fields.is_empty()).then_some(entry)
}

fn described(mut error: ApiError) -> ApiError {
    let (ApiError::Refused { message, .. }
    | ApiError::NoAnswer(message)
    | ApiError::Garbled(message)) = &mut error;
    *message = format!(
        "its keys are written, but {FIELD_MANAGER} still owns them in managedFields, so a \
         server-side apply may conflict until this is run again: {message}"
    );
    error
}
