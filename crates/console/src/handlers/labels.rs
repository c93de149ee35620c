//! Previews and saves a change to the labels of a source.

use std::sync::Arc;
use std::time::Duration;

use axum::Json;
use axum::extract::State;
use propagator_admission::text::fingerprint;
use propagator_kubernetes::Unlisted;
use propagator_kubernetes::store::Item;
use propagator_labels::self_service::ANNOTATION;
use propagator_operations::relabel::Relabel;
use serde::Deserialize;
use tokio::time::timeout;

use super::object::ObjectName;
use crate::blocking::on_own_thread;
use crate::console::Console;
use crate::refusal::{Answer, Refusal};
use crate::replies::{ClusterEffect, Preview, Saved};
use crate::sync_queue::SavedSource;

const LONGEST_WAIT: Duration = Duration::from_secs(10);

#[derive(Deserialize)]
pub struct Draft {
    object: ObjectName,
    change: Relabel,
    /// A save names the version that its preview gave.
    #[serde(default)]
    version: String,
    /// The page cancels a save by this.
    id: Option<String>,
}

pub async fn preview(
    State(console): State<Arc<Console>>,
    Json(draft): Json<Draft>,
) -> Answer<Preview> {
    on_own_thread(async move || {
        let (_, survey) = console.surveyed(&draft.object.cluster)?;
        let (source, text) = draft.object.fetch(&survey).await?;
        let version = version_of(&source);
        let mut planned = draft.change.plan(survey.session(), &survey.kinds, source, &text).await?;
        for Unlisted { kind, cause } in &survey.report.unlisted {
            planned
                .warnings
                .push(format!("{kind} cannot be listed, so none gets the change: {cause}"));
        }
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

/// Labels the source, and syncs what copies from it. A sync that takes long goes on after the answer.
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
        console.saves.begin_write(draft.id.as_deref())?;
        let undone = planned.write(survey.session()).await?;
        let source = SavedSource {
            name: name.clone(),
            affected: planned.affected,
            unrelated: planned.unrelated,
            survey,
        };
        let mut saved = match timeout(LONGEST_WAIT, cluster.syncs.push(source)).await {
            Ok(Ok(synced)) => synced,
            _ => Saved {
                outcome: format!("{name} is labelled. What copies from it is still being written."),
                problems: Vec::new(),
            },
        };
        saved.problems.extend(undone);
        Ok(Json(saved))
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
