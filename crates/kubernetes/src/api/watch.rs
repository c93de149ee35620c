//! One watch call. It is short, because its end is the only sign of life that a quiet kind gives,
//! and because the server checks a grant only when a watch begins.

use std::ops::Range;
use std::time::Duration;

use http::StatusCode;
use http_body_util::BodyExt;
use propagator_admission::json::{Document, Json};
use tokio::time::{Instant, timeout_at};

use super::client::Api;
use super::collection::{Collection, in_metadata};
use super::error::ApiError;

/// The server is asked to end each watch after this long.
const WATCH_SECONDS: u64 = 30;
/// A watch that is overdue has failed once it has also brought nothing for this long.
const GRACE: Duration = Duration::from_secs(10);
const OVERDUE: Duration = Duration::from_secs(WATCH_SECONDS + GRACE.as_secs());
/// The server's clock may run a little faster than ours.
const ON_TIME: Range<Duration> = Duration::from_secs(WATCH_SECONDS - 1)..OVERDUE;

pub enum WatchEvent<'a> {
    /// The API server has accepted the watch.
    Started,
    Applied(Json<'a>),
    Deleted(Json<'a>),
}

/// How the server has ended a watch, when it has reported no failure.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum WatchEnd {
    OnTime,
    /// The server may be shutting down, and may come back with another history.
    Unexpected,
}

impl Api {
    /// Shows `visit` every change after `version`, which it moves along, until the server ends the
    /// watch after about 30 s.
    ///
    /// # Errors
    ///
    /// A refusal with 410 means that only a new list can tell what has changed. A connection that
    /// has gone silent fails within 40 s.
    pub async fn watch(
        &self,
        collection: &Collection,
        version: &mut String,
        mut visit: impl FnMut(WatchEvent<'_>),
    ) -> Result<(), ApiError> {
        let accept = |event: WatchEvent<'_>| {
            visit(event);
            Ok(())
        };
        self.watch_once(collection, version, accept).await?;
        Ok(())
    }

    /// Does what [`Self::watch`] does, but lets `visit` fail it, and tells how it has ended.
    pub(crate) async fn watch_once(
        &self,
        collection: &Collection,
        version: &mut String,
        mut visit: impl FnMut(WatchEvent<'_>) -> Result<(), ApiError>,
    ) -> Result<WatchEnd, ApiError> {
        let url = collection.url(&[
            ("watch", Some("true")),
            ("timeoutSeconds", Some(&WATCH_SECONDS.to_string())),
            ("allowWatchBookmarks", Some("true")),
            ("resourceVersion", Some(version)),
        ]);
        let started = Instant::now();
        let mut body = self.open(&url, OVERDUE).await?;
        visit(WatchEvent::Started)?;

        let mut line = Vec::new();
        loop {
            let deadline = (started + OVERDUE).max(Instant::now() + GRACE);
            let frame = timeout_at(deadline, body.frame()).await;
            let Some(frame) = frame.map_err(|_| ApiError::silent_for(OVERDUE))? else { break };
            let Ok(data) = frame?.into_data() else { continue };
            for part in data.split_inclusive(|byte| *byte == b'\n') {
                line.extend_from_slice(part);
                if part.ends_with(b"\n") {
                    deliver(&std::mem::take(&mut line), version, &mut visit)?;
                }
            }
        }
        let is_on_time = ON_TIME.contains(&started.elapsed());
        Ok(if is_on_time { WatchEnd::OnTime } else { WatchEnd::Unexpected })
    }
}

fn deliver(
    line: &[u8],
    version: &mut String,
    visit: &mut impl FnMut(WatchEvent<'_>) -> Result<(), ApiError>,
) -> Result<(), ApiError> {
    if line.trim_ascii().is_empty() {
        return Ok(());
    }
    let event = Document::parse(line).map_err(ApiError::garbled)?;
    let [event_type, object] = event.root().pick(["type", "object"]);
    let object = object.ok_or_else(|| ApiError::garbled("an event without an object"))?;
    match event_type.and_then(Json::as_str).as_deref() {
        Some("ADDED" | "MODIFIED") => visit(WatchEvent::Applied(object))?,
        Some("DELETED") => visit(WatchEvent::Deleted(object))?,
        Some("BOOKMARK") => {}
        _ => return Err(failure_of(object)),
    }
    if let Some(newer) = in_metadata(object, "resourceVersion") {
        *version = newer;
    }
    Ok(())
}

fn failure_of(status: Json<'_>) -> ApiError {
    let code = status.get("code").and_then(|code| code.text().parse().ok());
    let code = code.unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
    ApiError::refused(code, status.text().as_bytes(), None)
}
