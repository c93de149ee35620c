//! The page itself, and what it shows of the last surveys.

use std::sync::Arc;
use std::time::Duration;

use axum::Json;
use axum::extract::{Query, State};
use axum::response::{Html, IntoResponse};
use http::header;
use propagator_operations::report;
use serde::Deserialize;
use tokio::time::sleep;

use crate::blocking::on_own_thread;
use crate::cluster::LiveCluster;
use crate::console::Console;
use crate::filter::Filter;
use crate::page::live_page;
use crate::refusal::{Answer, Refusal};
use crate::replies::{GroupPage, Overview};

/// A page waits so long for news before it asks again.
const LONG_POLL: Duration = Duration::from_secs(20);

pub async fn front_end() -> Result<impl IntoResponse, Refusal> {
    let page = live_page()?;
    let headers = [(header::CONTENT_SECURITY_POLICY, page.content_security_policy)];
    Ok((headers, Html(page.html)))
}

#[derive(Deserialize)]
pub struct Seen {
    /// The version of the overview that the page has already.
    version: Option<u64>,
}

/// Answers as soon as there is something that the page has not seen.
pub async fn overview(
    State(console): State<Arc<Console>>,
    Query(seen): Query<Seen>,
) -> Json<Overview> {
    let mut versions = console.version.subscribe();
    tokio::select! {
        _ = versions.wait_for(|version| Some(*version) != seen.version) => {}
        () = sleep(LONG_POLL) => {}
    }
    // The version is read first, so that a change in between makes the page ask again.
    let version = *versions.borrow();
    Json(Overview {
        generated_at: report::now(),
        read_only: console.options.is_read_only,
        version,
        clusters: console.clusters.iter().map(LiveCluster::view).collect(),
    })
}

pub async fn groups(
    State(console): State<Arc<Console>>,
    Query(filter): Query<Filter>,
) -> Answer<GroupPage> {
    on_own_thread(async move || {
        let surveys = console.surveys();
        let mut found = Vec::new();
        for (context, survey) in &surveys {
            found.extend(filter.apply(context, &survey.inventory)?);
        }
        Ok(Json(filter.page_of(found)))
    })
    .await?
}
