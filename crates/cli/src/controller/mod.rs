//! `sync`, continuously.

mod affected;
mod backoff;
mod events;
mod http;
mod leadership;
mod metrics;
mod queue;
mod reconciler;
mod settings;
mod summary;
#[cfg(test)]
mod tests;
mod work;

use std::sync::Arc;

use anyhow::{Context, ensure};
use propagator_cluster::Policy;
use tokio::net::TcpListener;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::watch;
use tracing::info;

use self::events::Recorder;
use self::leadership::Candidate;
use self::metrics::Metrics;
use self::work::Worker;
use crate::arguments::Controller;
use crate::commands::Exit;
use crate::fleet::NO_SETTINGS;

pub async fn run(arguments: Controller) -> anyhow::Result<Exit> {
    let common = &arguments.common;
    ensure!(common.settings.is_some() || common.policy.is_some(), NO_SETTINGS);
    ensure!(common.contexts.len() <= 1, "a controller serves one cluster: run one in each");
    tracing_subscriber::fmt().json().flatten_event(true).with_writer(std::io::stderr).init();
    // A file that is wrong from the start is a mistake of whoever started us, who is still there.
    let first = common
        .settings
        .as_deref()
        .map(|path| settings::writable(Policy::from_file(path)))
        .transpose()?;

    let (mut terminate, mut interrupt) =
        (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    let metrics = Arc::new(Metrics::new());
    let listener = TcpListener::bind(arguments.listen)
        .await
        .with_context(|| format!("cannot listen on {}", arguments.listen))?;
    info!(address = %listener.local_addr()?, "serving /healthz, /readyz and /metrics");
    tokio::spawn(http::serve(listener, metrics.clone()));

    let api = common.connect().await?;
    let (mut candidate, recorder) =
        (Candidate::new(&api, &arguments, metrics.clone()), Recorder::start(&api));
    let worker = Worker {
        api: &api,
        common,
        leadership: candidate.leadership(),
        metrics: &metrics,
        recorder: &recorder,
    };
    let (in_force, policies) = watch::channel(first);
    tokio::select! {
        () = candidate.contend() => {}
        () = worker.leadership.clone().announce(&metrics) => {}
        () = settings::follow(&worker, &in_force) => {}
        served = worker.serve(policies) => served?,
        _ = terminate.recv() => {}
        _ = interrupt.recv() => {}
    }
    candidate.resign().await;
    info!("stopped");
    Ok(Exit::Clean)
}
