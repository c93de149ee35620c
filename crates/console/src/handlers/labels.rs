//! Previews and saves a change to the labels of a source.

use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use propagator_admission::text::fingerprint;
use propagator_kubernetes::store::Item;
use propagator_labels::self_service::ANNOTATION;
use propagator_operations::relabel::Relabel;
use serde::Deserialize;

use super::object::ObjectName;
use crate::blocking::on_own_thread;
use crate::console::Console;
use crate::refusal::{Answer, Refusal};
use crate::replies::{ClusterEffect, Preview, Saved};
use crate::sync_queue::SavedSource;

#[derive(Deserialize)]
pub struct Draft {
    object: ObjectName,
    change: Relabel,
    /// A save names the version that its preview gave.
    #[serde(default)]
    version: String,
}

pub async fn preview(
    State(console): State<Arc<Console>>,
    Json(draft): Json<Draft>,
) -> Answer<Preview> {
    on_own_thread(async move || {
        let (_, survey) = console.surveyed(&draft.object.cluster)?;
        let (source, text) = draft.object.fetch(&survey).await?;
        let version = version_of(&source);
        let planned = draft.change.plan(survey.session(), &survey.kinds, source, &text).await?;
        Ok(Json(Preview {
            version,
            writes: planned.lines(),
            warnings: planned.warnings,
            effects: vec![ClusterEffect { cluster: draft.object.cluster, effect: planned.effect }],
            ..Preview::default()
        }))
    })
    .await?
}

/// Answers once the source is labelled. What copies from it is synced afterwards.
pub async fn save(State(console): State<Arc<Console>>, Json(draft): Json<Draft>) -> Answer<Saved> {
    console.refuse_if_read_only()?;
    on_own_thread(async move || {
        let (cluster, survey) = console.surveyed(&draft.object.cluster)?;
        let (source, text) = draft.object.fetch(&survey).await?;
        let name = source.key.to_string();
        if version_of(&source) != draft.version {
            let message = format!("somebody has changed the labels of {name} meanwhile");
            return Err(Refusal::conflict(message));
        }
        let planned = draft.change.plan(survey.session(), &survey.kinds, source, &text).await?;
        planned.write(survey.session()).await?;
        cluster.syncs.push(SavedSource { name, affected: planned.affected, survey });
        Ok(Json(Saved {}))
    })
    .await?
}

/// Unlike the `resourceVersion`, this changes only with what a draft builds on, and not with the status.
fn version_of(source: &Item) -> String {
    let object = source.object();
    let labels: Vec<_> = object.metadata().labels.iter().collect();
    let choices = object.metadata().annotations.get(ANNOTATION);
    fingerprint(&format!("{labels:?} {choices:?}")).to_string()
}
