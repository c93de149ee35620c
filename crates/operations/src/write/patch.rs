//! Turns changes of keys into a merge patch, and sends it.

use std::sync::Arc;

use http::StatusCode;
use hyper::body::Bytes;
use propagator_admission::json::Document;
use propagator_admission::{Edited, KeyChange, Object, Projection};
use propagator_kubernetes::api::ApiError;
use propagator_kubernetes::store::Item;
use propagator_labels::Settings;
use serde_json::{Map, Value};

use super::ownership;
use crate::session::Session;

/// The object as the API server has stored it.
pub(super) struct Reply {
    pub item: Arc<Item>,
    text: Bytes,
}

impl Reply {
    /// Whether admission has left every one of `changes` as it was sent. This reads the text, since
    /// an item keeps only the annotations that its record or the settings name.
    pub fn has_all(
        &self,
        settings: &Settings,
        changes: &[KeyChange<'_>],
    ) -> Result<bool, ApiError> {
        let document = Document::parse(&self.text).map_err(ApiError::garbled)?;
        let projection = Projection::whole(settings.options.custom_kinds.clone());
        let kind = (*self.item.key.kind).clone();
        let object =
            Object::from_json(document.root(), kind, &projection).map_err(ApiError::garbled)?;
        Ok(changes.iter().all(|change| {
            let place = object.place_ids().find(|id| *id == change.place);
            place
                .is_some_and(|id| object[id].metadata.get(change.field, change.key) == change.value)
        }))
    }
}

/// Makes `changes` on the very version that `item` is, and returns what the API server has stored.
pub async fn patch(
    session: &Session,
    item: &Item,
    changes: &[KeyChange<'_>],
) -> Result<Arc<Item>, ApiError> {
    Ok(send(session, item, changes).await?.item)
}

pub(super) async fn send(
    session: &Session,
    item: &Item,
    changes: &[KeyChange<'_>],
) -> Result<Reply, ApiError> {
    let api = session.api()?;
    let mut patch = if changes.iter().any(|change| change.place.is_template()) {
        template_patch(session, item, changes).await?
    } else {
        metadata_patch(changes)
    };
    patch["metadata"]["resourceVersion"] = Value::from(&*item.resource_version);
    let text = api.patch(&item.path(), &patch).await?;
    let mut stored = session.remember(&text, item)?;
    if stored.holds_fields && !api.is_dry_run {
        stored = ownership::release(session, item, Some(text.clone())).await?;
    }
    Ok(Reply { item: stored, text })
}

/// Changes the object's own metadata, whichever version of it is stored by now.
pub async fn patch_metadata(
    session: &Session,
    item: &Item,
    changes: &[KeyChange<'_>],
) -> Result<(), ApiError> {
    let mut patch = metadata_patch(changes);
    patch["metadata"]["uid"] = item.packed.uid().into();
    session.api()?.patch(&item.path(), &patch).await?;
    Ok(())
}

fn metadata_patch(changes: &[KeyChange<'_>]) -> Value {
    let mut patch = Value::Object(Map::new());
    for change in changes {
        patch["metadata"][change.field.plural()][change.key] = change.value.into();
    }
    patch
}

/// A template may stand in a list, which a merge patch replaces whole. That takes the full object.
async fn template_patch(
    session: &Session,
    item: &Item,
    changes: &[KeyChange<'_>],
) -> Result<Value, ApiError> {
    let text = session.api()?.get(&item.path()).await?;
    let current = session.cache.read_body(&text, &item.resource)?;
    if current.resource_version != item.resource_version {
        return Err(ApiError::Refused {
            code: StatusCode::CONFLICT,
            message: "it has changed".into(),
            retry_after: None,
            resume: None,
        });
    }
    let old = serde_json::from_slice(&text).map_err(ApiError::garbled)?;
    let new = edited(&session.policy.settings, item, &text, changes).map_err(ApiError::garbled)?;
    Ok(merge_patch(&old, &new))
}

/// Returns the object in `text`, which is the one that `item` was read from, after `changes`.
pub fn edited(
    settings: &Settings,
    item: &Item,
    text: &[u8],
    changes: &[KeyChange<'_>],
) -> anyhow::Result<Value> {
    let document = Document::parse(text)?;
    let object =
        Object::from_json(document.root(), (*item.key.kind).clone(), &settings.projection)?;
    match Edited::of(&object, changes) {
        Some(edited) => Ok(serde_json::from_str(&edited.to_text())?),
        None => Ok(serde_json::from_slice(text)?),
    }
}

/// Returns the merge patch, as RFC 7386 defines it, that turns `old` into `new`.
pub fn merge_patch(old: &Value, new: &Value) -> Value {
    let (Value::Object(old), Value::Object(new)) = (old, new) else { return new.clone() };
    let mut patch = Map::new();
    for removed in old.keys().filter(|key| !new.contains_key(*key)) {
        patch.insert(removed.clone(), Value::Null);
    }
    for (key, value) in new {
        let former = old.get(key);
        if former != Some(value) {
            patch.insert(key.clone(), merge_patch(former.unwrap_or(&Value::Null), value));
        }
    }
    Value::Object(patch)
}
