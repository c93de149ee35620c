//! Follows one cluster-wide object.
//!
//! kube's `watch_object` cannot do this job. It needs the grants `list` and `watch`, where a user may
//! have only `get`. It resumes after a failure, so it misses a restored backup and does not show the
//! object again. And it would bypass the OIDC login of our client.

use std::time::Duration;

use http::StatusCode;
use propagator_admission::json::Json;
use serde_json::Value;
use tokio::time::{Instant, sleep};

use super::backoff::Backoff;
use super::client::Api;
use super::collection::Collection;
use super::error::ApiError;
use super::resource::Resource;
use super::watch::{WatchEnd, WatchEvent};

const POLL_PAUSE: Duration = Duration::from_secs(2);
/// After so many polls a watch is tried again, since it may have been granted.
const POLLS_IN_A_ROUND: usize = 15;

/// The verb by which the object is read. The chart grants only `list`, and a user may have only `get`.
#[derive(Clone, Copy)]
enum Verb {
    List,
    Get,
}

struct Follower<Visit> {
    api: Api,
    path: String,
    collection: Collection,
    visitor: Visitor<Visit>,
    backoff: Backoff,
}

/// Shows the caller only what is news.
struct Visitor<Visit> {
    visit: Visit,
    /// Whether `shown` is what the caller has seen last. After a failure it is not.
    has_shown: bool,
    shown: Option<Value>,
}

impl Api {
    /// Shows `visit` each version of one cluster-wide object, `None` while there is none, and each
    /// failure. After a failure the object is shown again, changed or not. Never returns.
    ///
    /// Either of the grants `get` and `list` suffices. Without `watch`, it polls every 2 s.
    pub async fn follow_object(
        &self,
        resource: &Resource,
        name: &str,
        visit: impl FnMut(Result<Option<Value>, ApiError>),
    ) {
        let collection = Collection {
            path: resource.path(None, None),
            label_selector: None,
            field_selector: Some(format!("metadata.name={name}")),
        };
        let mut follower = Follower {
            api: self.for_watching(),
            path: resource.path(None, Some(name)),
            collection,
            visitor: Visitor { visit, has_shown: false, shown: None },
            backoff: Backoff::default(),
        };
        loop {
            if let Err(error) = follower.follow_for_a_round().await {
                let retry_after = error.retry_after();
                follower.visitor.show_failure(error);
                follower.backoff.wait(retry_after).await;
            }
        }
    }
}

impl<Visit: FnMut(Result<Option<Value>, ApiError>)> Follower<Visit> {
    /// Every round begins with a read. That is cheap for one object, and notices a restored backup.
    async fn follow_for_a_round(&mut self) -> Result<(), ApiError> {
        let (verb, mut version) = match self.read(Verb::List).await {
            Err(error) if error.is(StatusCode::FORBIDDEN) => {
                (Verb::Get, self.read(Verb::Get).await?)
            }
            version => (Verb::List, version?),
        };
        let started = Instant::now();
        let show = |event: WatchEvent<'_>| self.visitor.show_event(event);
        let ended = self.api.watch_once(&self.collection, &mut version, show).await;
        self.backoff.note_watch_since(started);
        match ended {
            Ok(WatchEnd::OnTime) => {}
            Ok(WatchEnd::Unexpected) => self.backoff.wait(None).await,
            Err(error) if error.is(StatusCode::FORBIDDEN) => self.poll(verb).await?,
            Err(error) if error.rejects_the_version() => match verb {
                Verb::List => self.backoff.wait(None).await,
                // The object's own version is too old to watch from, and will be until it is edited.
                Verb::Get => self.poll(verb).await?,
            },
            Err(error) => return Err(error),
        }
        Ok(())
    }

    async fn poll(&mut self, verb: Verb) -> Result<(), ApiError> {
        for _ in 0..POLLS_IN_A_ROUND {
            sleep(POLL_PAUSE).await;
            self.read(verb).await?;
            self.backoff.reset();
        }
        Ok(())
    }

    /// Shows the object as it is now, and returns the version that a watch goes on from.
    async fn read(&mut self, verb: Verb) -> Result<String, ApiError> {
        match verb {
            Verb::List => self.list().await,
            Verb::Get => self.get().await,
        }
    }

    async fn list(&mut self) -> Result<String, ApiError> {
        let mut found = None;
        let version = self.api.list(&self.collection, |json| found = Some(parse(json))).await?;
        self.visitor.show(found.transpose()?);
        Ok(version)
    }

    /// An absent object has no version. A watch from none begins with whatever exists by then.
    async fn get(&mut self) -> Result<String, ApiError> {
        let object = match self.api.get_value(&self.path).await {
            Err(error) if error.is(StatusCode::NOT_FOUND) => None,
            object => Some(object?),
        };
        let version = object.as_ref().and_then(version_of).unwrap_or_default().to_owned();
        self.visitor.show(object);
        Ok(version)
    }
}

impl<Visit: FnMut(Result<Option<Value>, ApiError>)> Visitor<Visit> {
    fn show(&mut self, object: Option<Value>) {
        if !self.has_shown || self.shown != object {
            self.has_shown = true;
            self.shown.clone_from(&object);
            (self.visit)(Ok(object));
        }
    }

    fn show_event(&mut self, event: WatchEvent<'_>) -> Result<(), ApiError> {
        match event {
            WatchEvent::Started => {}
            WatchEvent::Applied(json) => self.show(Some(parse(json)?)),
            WatchEvent::Deleted(_) => self.show(None),
        }
        Ok(())
    }

    fn show_failure(&mut self, error: ApiError) {
        self.has_shown = false;
        (self.visit)(Err(error));
    }
}

fn parse(json: Json<'_>) -> Result<Value, ApiError> {
    serde_json::from_str(json.text()).map_err(ApiError::garbled)
}

fn version_of(object: &Value) -> Option<&str> {
    object.pointer("/metadata/resourceVersion")?.as_str()
}
