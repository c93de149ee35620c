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

use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use propagator_kubernetes::Scope;
use propagator_kubernetes::api::Api;
use propagator_operations::Policy;
use tokio::net::TcpListener;
use tokio::sync::watch;
use tracing::info;

use self::events::Recorder;
use self::leadership::Candidate;
use self::metrics::Metrics;
use self::work::Worker;

pub struct Options {
    pub settings: Option<PathBuf>,
    pub policy: Option<String>,
    pub scope: Scope,
    /// Objects that are worked on at once.
    pub concurrency: usize,
    /// Where `/healthz`, `/readyz` and `/metrics` are served.
    pub listen: SocketAddr,
    pub lease_name: String,
    pub lease_namespace: String,
    /// How long the other replicas wait for a leader that has gone silent.
    pub lease_duration: Duration,
}

/// Keeps the cluster in step with the settings until `stop` is done.
pub async fn run(api: Api, options: Options, stop: impl Future<Output = ()>) -> anyhow::Result<()> {
    // A file that is wrong from the start is a mistake of whoever started us, who is still there.
    let first = options
        .settings
        .as_deref()
        .map(|path| settings::writable(Policy::from_file(path)))
        .transpose()?;

    let metrics = Arc::new(Metrics::new());
    let listener = TcpListener::bind(options.listen)
        .await
        .with_context(|| format!("cannot listen on {}", options.listen))?;
    info!(address = %listener.local_addr()?, "serving /healthz, /readyz and /metrics");
    tokio::spawn(http::serve(listener, metrics.clone()));

    let (mut candidate, recorder) =
        (Candidate::new(&api, &options, metrics.clone()), Recorder::start(&api));
    let worker = Worker {
        api: &api,
        options: &options,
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
        () = stop => {}
    }
    candidate.resign().await;
    info!("stopped");
    Ok(())
}
