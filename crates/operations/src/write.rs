//! Brings one stored object up to date.

use std::sync::Arc;
use std::time::Duration;

use http::StatusCode;
use propagator_admission::json::{Document, Json};
use propagator_admission::{Edited, FIELD_MANAGER, KeyChange, Object};
use propagator_kubernetes::api::ApiError;
use propagator_kubernetes::store::{Item, ObjectKey};
use propagator_labels::{KeyDecision, RecordChange, Settings};
use serde_json::{Value, json};

use crate::assessment::Assessment;
use crate::session::{Role, Session};

/// Kubewarden's 5 s, and a little more.
pub const ADMISSION_CACHE: Duration = Duration::from_millis(5_500);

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
            Err(error) if error.is(StatusCode::CONFLICT) => {
                session.refresh(&item.resource, key).await.err()
            }
            Err(error) => Some(error),
        };
        match error {
            Some(error) if error.is(StatusCode::NOT_FOUND) => return Written::Vanished,
            Some(error) if is_our_refusal(&error) => {
                return Written::Contradicted(error.to_string());
            }
            Some(error) => return Written::Failed(error.to_string()),
            None => {}
        }
    }
    Written::Failed(format!("others changed it {CONFLICTS} times while it was being written"))
}

fn is_our_refusal(error: &ApiError) -> bool {
    matches!(error, ApiError::Refused { message, .. } if message.contains("denied the request: rule "))
}

async fn attempt(session: &Session, item: &Arc<Item>, role: Role) -> Result<Written, ApiError> {
    let before = writable(session, item, role).await;
    if let Some(failure) = before.blocking_failure() {
        return Ok(Written::Failed(failure));
    }
    if !before.has_changes() {
        return Ok(Written::NothingToDo(before));
    }
    let stored = patch(session, item, &before.decision.changes(&session.policy.settings)).await?;
    // Without its record, a key that admission has put back would no longer look like ours.
    let is_undone = {
        let object = stored.object();
        let is_removed =
            |key: &KeyDecision| key.change().is_some_and(|change| change.value.is_none());
        before.decision.keys.iter().any(|key| is_removed(key) && key.current(&object).is_some())
    };
    let after = writable(session, &stored, role).await;
    Ok(if is_undone || after.has_changes() {
        Written::Overridden
    } else {
        Written::Changed(before)
    })
}

/// Makes `changes` on the very version that `item` is, and returns what the API server has stored.
pub async fn patch(
    session: &Session,
    item: &Item,
    changes: &[KeyChange<'_>],
) -> Result<Arc<Item>, ApiError> {
    let mut patch = if changes.iter().any(|change| change.place.is_template()) {
        template_patch(session, item, changes).await?
    } else {
        metadata_patch(changes)
    };
    patch["metadata"]["resourceVersion"] = Value::from(&*item.resource_version);
    let api = session.api()?;
    let mut body = api.patch(&item.path(), &patch).await?;
    if api.is_dry_run {
        return session.cache.read_body(&body, &item.resource);
    } else if let Some(release) = ownership_release(&body) {
        body = api.patch(&item.path(), &release).await.unwrap_or(body);
    }
    let stored = session.cache.read_body(&body, &item.resource)?;
    let mut store = session.cache.store_mut();
    // A watch may have reported its deletion meanwhile, or its successor.
    if store.get(&item.key).is_ok_and(|known| known.packed.uid() == stored.packed.uid()) {
        store.insert(stored.clone());
    }
    Ok(stored)
}

/// A key that we have written is ours in `managedFields`, and a server-side apply with another value
/// for it, such as Helm's rollback, would fail on that. So where somebody applies, we give up what we
/// own in the metadata. What we own in a template stays: admission tells a rollback by it.
fn ownership_release(stored: &[u8]) -> Option<Value> {
    let document = Document::parse(stored).ok()?;
    let [version, entries] =
        document.root().get("metadata")?.pick(["resourceVersion", "managedFields"]);
    let is_applier = |entry: Json<'_>| {
        entry.get("subresource").is_none()
            && entry.get("operation").and_then(Json::as_str).is_some_and(|it| it == "Apply")
    };
    let mut entries: Vec<Value> =
        serde_json::from_str(entries.filter(|it| it.items().any(is_applier))?.text()).ok()?;
    let ours = entries.iter().position(|it| it["manager"] == FIELD_MANAGER)?;
    let fields = entries[ours]["fieldsV1"].as_object_mut()?;
    fields.remove("f:metadata")?;
    if fields.is_empty() {
        entries.remove(ours);
    }
    Some(json!({"metadata": {"resourceVersion": version?.as_str()?, "managedFields": entries}}))
}

/// Changes the object's own metadata, whichever version of it is stored by now.
pub async fn patch_metadata(
    session: &Session,
    item: &Item,
    changes: &[KeyChange<'_>],
) -> Result<(), ApiError> {
    let mut patch = metadata_patch(changes);
    patch["metadata"]["uid"] = item.packed.uid().into();
    session.api()?.patch(&item.path(), &patch).await.map(drop)
}

/// An owner's record can be the only proof that a key on what it owns is ours. So it stays as it
/// is while such a key waits to be pruned.
async fn writable(session: &Session, item: &Arc<Item>, role: Role) -> Assessment {
    let mut assessment = session.assess(item, role).await;
    let record = &session.policy.settings.options.record_annotation;
    if assessment.decision.record != RecordChange::Keep
        && item.object().metadata().annotations.get(record).is_some()
    {
        let owned = Vec::from_iter(
            session
                .cache
                .store()
                .owned_by(&item.key)
                .into_iter()
                .filter(|it| !it.is_finished)
                .cloned(),
        );
        for owned in &owned {
            if session.assess(owned, Role::Stored).await.prunes() {
                assessment.decision.record = RecordChange::Keep;
                break;
            }
        }
    }
    assessment
}

fn metadata_patch(changes: &[KeyChange<'_>]) -> Value {
    let mut patch = json!({});
    for change in changes {
        patch["metadata"][change.field.plural()][change.key] = change.value.into();
    }
    patch
}

/// A template may stand in a list, which a merge patch replaces whole: that takes the full object.
async fn template_patch(
    session: &Session,
    item: &Item,
    changes: &[KeyChange<'_>],
) -> Result<Value, ApiError> {
    let body = session.api()?.get(&item.path()).await?;
    if session.cache.read_body(&body, &item.resource)?.resource_version != item.resource_version {
        return Err(ApiError::Refused {
            code: StatusCode::CONFLICT,
            message: "it has changed".into(),
            retry_after: None,
            resume: None,
        });
    }
    let patch = || {
        anyhow::Ok(merge_patch(
            &serde_json::from_slice(&body)?,
            &edited(&session.policy.settings, item, &body, changes)?,
        ))
    };
    patch().map_err(ApiError::garbled)
}

/// The object in `text`, which is the one that `item` was read from, after `changes`.
pub fn edited(
    settings: &Settings,
    item: &Item,
    text: &[u8],
    changes: &[KeyChange<'_>],
) -> anyhow::Result<Value> {
    let document = Document::parse(text)?;
    let object =
        Object::from_json(document.root(), (*item.key.kind).clone(), &settings.projection)?;
    let Some(edited) = Edited::of(&object, changes) else {
        return Ok(serde_json::from_slice(text)?);
    };
    Ok(serde_json::from_str(&edited.to_text())?)
}

/// RFC 7386.
pub fn merge_patch(old: &Value, new: &Value) -> Value {
    let (Value::Object(old), Value::Object(new)) = (old, new) else { return new.clone() };
    let removed =
        old.keys().filter(|key| !new.contains_key(*key)).map(|key| (key.clone(), Value::Null));
    let changed = new.iter().filter(|(key, value)| old.get(*key) != Some(value));
    removed
        .chain(changed.map(|(key, value)| {
            (key.clone(), merge_patch(old.get(key).unwrap_or(&Value::Null), value))
        }))
        .collect()
}
