//! Who requests what, in all clusters together.

use std::sync::Arc;

use axum::Json;
use axum::extract::{Query, State};
use propagator_operations::allocation::Grouping;
use serde::Deserialize;

use crate::allocation::{AllocationView, Part};
use crate::blocking::on_own_thread;
use crate::cluster::LiveCluster;
use crate::console::Console;
use crate::refusal::Answer;
use crate::replies::Link;

#[derive(Deserialize)]
pub struct Asked {
    /// Keys, with commas between them.
    by: String,
    #[serde(default)]
    csv: bool,
}

pub async fn add_up(
    State(console): State<Arc<Console>>,
    Query(asked): Query<Asked>,
) -> Answer<AllocationView> {
    on_own_thread(async move || {
        let grouping = Grouping::read(&asked.by)?;
        let surveys: Vec<_> = console.clusters.iter().map(LiveCluster::survey).collect();
        let mut parts = Vec::new();
        for (cluster, survey) in console.clusters.iter().zip(&surveys) {
            let error = match cluster.view().link {
                Link::Down(cause) | Link::NotFound(cause) => Some(cause),
                _ => survey.is_none().then(|| "it has not been listed".to_owned()),
            };
            let inventory = survey.as_ref().map(|survey| &survey.inventory);
            parts.push(Part { context: &cluster.context, inventory, error });
        }
        Ok(Json(AllocationView::new(&grouping, &parts, asked.csv)?))
    })
    .await?
}
