//! The console's addresses.

use std::sync::Arc;
use std::time::Duration;

use axum::extract::{Query, State};
use axum::response::{Html, IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router, middleware};
use http::{StatusCode, header};
use propagator_documents::{File, to_yaml};
use propagator_kubernetes::api::ApiError;
use propagator_operations::report;
use serde::Deserialize;
use serde_json::{Value, json};

use super::cluster::{LiveCluster, Survey};
use super::guard::{
    Guard, {self},
};
use super::view::Filter;
use super::{Console, objects, page, save};

/// How long a page waits for news before it asks again.
const LONG_POLL: Duration = Duration::from_secs(20);

pub type Shared = State<Arc<Console>>;
pub type Answer = Result<Json<Value>, Refusal>;

pub struct Refusal(pub StatusCode, pub String);

impl<E: Into<anyhow::Error>> From<E> for Refusal {
    fn from(error: E) -> Self {
        let error = error.into();
        let is_conflict =
            error.downcast_ref::<ApiError>().is_some_and(|it| it.is(StatusCode::CONFLICT));
        Self(
            if is_conflict { StatusCode::CONFLICT } else { StatusCode::UNPROCESSABLE_ENTITY },
            format!("{error:#}"),
        )
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        (self.0, Json(json!({"message": self.1}))).into_response()
    }
}

impl Console {
    pub(super) fn cluster(&self, context: &str) -> Result<(&LiveCluster, Arc<Survey>), Refusal> {
        let found = self
            .clusters
            .iter()
            .find(|it| it.context == context)
            .and_then(|it| Some((it, it.survey()?)));
        found.ok_or_else(|| {
            Refusal(
                StatusCode::SERVICE_UNAVAILABLE,
                format!("nothing is known of the cluster {context} yet"),
            )
        })
    }

    pub(super) fn may_write(&self) -> Result<(), Refusal> {
        if self.options.is_read_only {
            Err(Refusal(StatusCode::FORBIDDEN, "the console was started with --read-only".into()))
        } else {
            Ok(())
        }
    }
}

/// Evaluates on a thread of its own, so that other pages are served meanwhile.
pub async fn apart<F: Future<Output = Answer>>(job: impl FnOnce() -> F + Send + 'static) -> Answer {
    tokio::task::spawn_blocking(|| tokio::runtime::Handle::current().block_on(job())).await?
}

pub fn all(console: Arc<Console>, guard: Guard) -> Router {
    Router::new()
        .route("/", get(front_end))
        .route("/api/overview", get(overview))
        .route("/api/groups", get(groups))
        .route("/api/events", get(objects::events))
        .route("/api/options", get(objects::options))
        .route("/api/object", get(objects::object))
        .route("/api/yaml", post(yaml))
        .route("/api/labels/preview", post(objects::preview))
        .route("/api/labels/save", post(objects::save))
        .route("/api/settings/preview", post(save::preview))
        .route("/api/settings/save", post(save::save))
        .with_state(console)
        .layer(middleware::from_fn_with_state(guard, guard::check))
}

async fn front_end() -> Result<impl IntoResponse, Refusal> {
    let page = page::page(&Value::Null)?;
    Ok(([(header::CONTENT_SECURITY_POLICY, page.content_security_policy)], Html(page.html)))
}

#[derive(Deserialize)]
struct Seen {
    version: Option<u64>,
}

async fn overview(State(console): Shared, Query(seen): Query<Seen>) -> Json<Value> {
    tokio::time::timeout(
        LONG_POLL,
        console.version.subscribe().wait_for(|version| Some(*version) != seen.version),
    )
    .await
    .map(drop)
    .ok();
    let (version, clusters) = (
        *console.version.borrow(),
        Value::from_iter(console.clusters.iter().map(LiveCluster::view)),
    );
    Json(
        json!({"generatedAt": report::now(), "readOnly": console.options.is_read_only, "version": version, "clusters": clusters}),
    )
}

async fn groups(State(console): Shared, Query(filter): Query<Filter>) -> Json<Value> {
    let surveys = Vec::from_iter(console.clusters.iter().filter_map(LiveCluster::survey));
    Json(filter.page(surveys.iter().map(|it| &it.report)))
}

/// From `value` to `text`, or back.
async fn yaml(Json(given): Json<Value>) -> Answer {
    Ok(Json(match given["text"].as_str() {
        Some(text) => json!({"value": File::parse("YAML", text.as_bytes())?.into_only()?}),
        None => json!({"text": to_yaml(&given["value"])}),
    }))
}
