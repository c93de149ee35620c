//! Kubernetes Events, for those who look at an object and not at our log.

use std::time::Duration;

use http::StatusCode;
use k8s_openapi::api::core::v1::ObjectReference;
use k8s_openapi::api::events::v1::Event;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{MicroTime, ObjectMeta};
use k8s_openapi::jiff::Timestamp;
use propagator_admission::FIELD_MANAGER;
use propagator_admission::text::{Clipped, fingerprint, printable};
use propagator_kubernetes::api::{Api, ApiError, Resource};
use propagator_kubernetes::store::Item;
use serde::Deserialize;
use serde_json::Value;
use tokio::sync::mpsc;
use tokio::time::Instant;
use tracing::warn;

/// The API server refuses a longer note.
const NOTE_BYTES: usize = 1024;
/// A note that is too long is cut to so many characters, which take up to 4 bytes each.
const NOTE_CHARS: usize = 256;
/// Events have a rate limit of their own, so that they never hold up a write.
const QPS: u32 = 20;
/// An Event that does not fit into the backlog is sent with its next reminder.
const BACKLOG: usize = 1024;
/// An Event expires, by default after an hour. So a warning that still holds is sent again.
const FIRST_REMINDER: Duration = Duration::from_secs(60);
pub const LONGEST_REMINDER: Duration = Duration::from_secs(900);

/// The name of each variant is the Event's `reason`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Reason {
    LabelHeld,
    LabelContested,
    PropagationFailed,
    InvalidSettings,
    TooManyRemovals,
}

/// The latest warning about one object, for each reason.
#[derive(Default)]
pub struct SentWarnings(Vec<SentWarning>);

struct SentWarning {
    reason: Reason,
    note_hash: u64,
    interval: Duration,
    reminder_due: Instant,
}

impl SentWarnings {
    /// Forgets the warnings that were not repeated, and so no longer hold.
    pub fn expire(&mut self, now: Instant) {
        self.0.retain(|warning| now < warning.reminder_due + LONGEST_REMINDER);
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    fn find(&self, reason: Reason, note_hash: u64) -> Option<&SentWarning> {
        self.0.iter().find(|warning| warning.reason == reason && warning.note_hash == note_hash)
    }

    fn replace(&mut self, warning: SentWarning) {
        self.0.retain(|earlier| earlier.reason != warning.reason);
        self.0.push(warning);
    }
}

#[derive(Clone)]
pub struct Recorder(pub(crate) mpsc::Sender<Event>);

impl Recorder {
    /// Starts the task that creates the Events.
    pub fn start(api: &Api) -> Self {
        let api = api.with_own_throttle(QPS).without_retries();
        let (sender, mut backlog) = mpsc::channel(BACKLOG);
        tokio::spawn(async move {
            while let Some(event) = backlog.recv().await {
                if let Err(error) = create(&api, &event).await {
                    warn!(%error, "cannot create an Event");
                }
            }
        });
        Self(sender)
    }

    /// Sends a warning about `item`, unless the same one was sent lately. Returns when to call again
    /// if it still holds then.
    pub fn warn(
        &self,
        item: &Item,
        reason: Reason,
        note: &str,
        sent: &mut SentWarnings,
        now: Instant,
    ) -> Instant {
        let note_hash = fingerprint(note);
        let interval = match sent.find(reason, note_hash) {
            Some(earlier) if now < earlier.reminder_due => return earlier.reminder_due,
            Some(earlier) => LONGEST_REMINDER.min(2 * earlier.interval),
            None => {
                warn!(object = %item.key, reason = format!("{reason:?}"), "{}", fitted(note));
                FIRST_REMINDER
            }
        };
        let reminder_due = now + interval;
        sent.replace(SentWarning { reason, note_hash, interval, reminder_due });
        self.send(item_reference(item), reason, note);
        reminder_due
    }

    /// The Event is named after what it says, so it exists once however often it is sent.
    pub fn send(&self, regarding: ObjectReference, reason: Reason, note: &str) {
        let object_name = regarding.name.as_deref().unwrap_or_default();
        let hash = fingerprint(&format!("{:?} {object_name} {reason:?} {note}", regarding.uid));
        let metadata = ObjectMeta {
            name: Some(format!("{FIELD_MANAGER}.{hash:016x}")),
            ..ObjectMeta::default()
        };
        let event = Event {
            metadata,
            regarding: Some(regarding),
            type_: Some("Warning".into()),
            reason: Some(format!("{reason:?}")),
            note: Some(fitted(&printable(note))),
            action: Some("Propagate".into()),
            event_time: Some(MicroTime(Timestamp::now())),
            reporting_controller: Some(FIELD_MANAGER.into()),
            reporting_instance: Some(FIELD_MANAGER.into()),
            ..Event::default()
        };
        self.0.try_send(event).ok();
    }
}

/// Returns `None` for settings that come from a file, whose manifest is null.
pub fn policy_reference(manifest: &Value) -> Option<ObjectReference> {
    let metadata = ObjectMeta::deserialize(manifest.get("metadata")?).ok()?;
    let policies = Resource::policies();
    Some(ObjectReference {
        api_version: Some(policies.api_version),
        kind: Some(policies.kind),
        name: metadata.name,
        uid: metadata.uid,
        ..ObjectReference::default()
    })
}

fn item_reference(item: &Item) -> ObjectReference {
    ObjectReference {
        api_version: Some(item.resource.api_version.clone()),
        kind: Some(item.resource.kind.clone()),
        namespace: item.key.namespace().map(str::to_owned),
        name: Some(item.key.name.to_string()),
        uid: item.packed.uid(),
        ..ObjectReference::default()
    }
}

fn fitted(note: &str) -> String {
    if note.len() <= NOTE_BYTES { note.to_owned() } else { Clipped(note, NOTE_CHARS).to_string() }
}

async fn create(api: &Api, event: &Event) -> Result<(), ApiError> {
    // Kubernetes keeps the Events of cluster-wide objects in the namespace `default`.
    let namespace = event.regarding.as_ref().and_then(|object| object.namespace.as_deref());
    let path = Resource::events().path(Some(namespace.unwrap_or("default")), None);
    let body = serde_json::to_value(event).map_err(ApiError::garbled)?;
    match api.create(&path, &body).await {
        Ok(_) => Ok(()),
        // The same Event exists already.
        Err(error) if error.is(StatusCode::CONFLICT) => Ok(()),
        Err(error) => Err(error),
    }
}
