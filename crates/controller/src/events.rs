//! Kubernetes Events, for those who look at an object and not at our log.

use std::time::Duration;

use http::StatusCode;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::MicroTime;
use k8s_openapi::jiff::Timestamp;
use propagator_admission::FIELD_MANAGER;
use propagator_admission::text::{Clipped, fingerprint};
use propagator_kubernetes::api::{Api, Resource};
use propagator_kubernetes::store::Item;
use serde_json::{Value, json};
use tokio::sync::mpsc;
use tokio::time::Instant;
use tracing::warn;

/// Of up to 4 bytes each, where the API server takes 1,024 bytes.
const NOTE_CHARS: usize = 256;
const NOTE_BYTES: usize = 1024;
/// Events have a limit of their own, so that they never hold up a write.
const QPS: u32 = 20;
/// One that does not fit is sent with its next reminder.
const BACKLOG: usize = 1024;
/// An Event expires, by default after an hour. So one that still holds is sent again.
const FIRST_REMINDER: Duration = Duration::from_secs(60);
const LONGEST_REMINDER: Duration = Duration::from_secs(900);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Reason {
    LabelHeld,
    LabelContested,
    PropagationFailed,
    InvalidSettings,
}

#[derive(Clone)]
pub struct Recorder(pub(super) mpsc::Sender<Value>);

/// What was said of one object.
#[derive(Default)]
pub struct Said(Vec<Saying>);

struct Saying {
    reason: Reason,
    note: u64,
    pause: Duration,
    due: Instant,
}

impl Said {
    /// Returns whether anything is left.
    pub fn expire(&mut self, now: Instant) -> bool {
        self.0.retain(|it| now < it.due + LONGEST_REMINDER);
        !self.0.is_empty()
    }
}

impl Recorder {
    pub fn start(api: &Api) -> Self {
        let (api, (sender, mut events)) =
            (api.with_own_throttle(QPS).without_retries(), mpsc::channel::<Value>(BACKLOG));
        tokio::spawn(async move {
            while let Some(event) = events.recv().await {
                let namespace = event["regarding"]["namespace"].as_str().unwrap_or("default");
                match api.create(&Resource::events().path(Some(namespace), None), &event).await {
                    Err(error) if !error.is(StatusCode::CONFLICT) => {
                        warn!(%error, "cannot create an Event")
                    }
                    _ => {}
                }
            }
        });
        Self(sender)
    }

    /// Says it unless it was said lately. Returns when to call again, if it still holds then.
    pub fn warn(
        &self,
        item: &Item,
        reason: Reason,
        note: &str,
        said: &mut Said,
        now: Instant,
    ) -> Instant {
        let hash = fingerprint(note);
        let pause = match said.0.iter().find(|it| (it.reason, it.note) == (reason, hash)) {
            Some(earlier) if now < earlier.due => return earlier.due,
            Some(earlier) => LONGEST_REMINDER.min(2 * earlier.pause),
            None => {
                warn!(object = %item.key, reason = format!("{reason:?}"), "{note}");
                FIRST_REMINDER
            }
        };
        said.0.retain(|it| it.reason != reason);
        said.0.push(Saying { reason, note: hash, pause, due: now + pause });
        self.send(
            &item.resource,
            item.key.namespace(),
            &item.key.name,
            item.packed.uid(),
            reason,
            note,
        );
        now + pause
    }

    /// The Event is named after what it says, so it exists once however often it is sent.
    pub fn send(
        &self,
        resource: &Resource,
        namespace: Option<&str>,
        name: &str,
        uid: Option<&str>,
        reason: Reason,
        note: &str,
    ) {
        let hash = fingerprint(&format!("{uid:?} {name} {reason:?} {note}"));
        let event = json!({
            "metadata": {"name": format!("{FIELD_MANAGER}.{hash:016x}")},
            "regarding": {"apiVersion": resource.api_version, "kind": resource.kind, "namespace": namespace, "name": name, "uid": uid},
            "type": "Warning",
            "reason": format!("{reason:?}"),
            "note": if note.len() <= NOTE_BYTES { note.to_owned() } else { Clipped(note, NOTE_CHARS).to_string() },
            "action": "Propagate",
            "eventTime": MicroTime(Timestamp::now()),
            "reportingController": FIELD_MANAGER,
            "reportingInstance": FIELD_MANAGER,
        });
        self.0.try_send(event).ok();
    }
}
