//! `sync`, continuously.

mod contest;
mod events;
mod http;
mod leadership;
mod metrics;
mod queue;
mod reconciler;
mod settings;
mod watches;
mod work;

use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, ensure};
use tokio::net::TcpListener;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::watch;
use tracing::{info, warn};

use self::leadership::Leadership;
use self::metrics::{ErrorSource, Metrics};
use crate::api::Api;
use crate::arguments::Controller;
use crate::commands::Exit;
use crate::fleet::NO_SETTINGS;
use crate::policy::Policy;
use crate::session::Session;

const RETRY_PAUSE: Duration = Duration::from_secs(2);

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

    let api = Rc::new(Api::connect(common, common.contexts.first().map(String::as_str)).await?);
    let leadership = Leadership::contend(api.client.clone(), &arguments, metrics.clone());
    let (in_force, changes) = watch::channel(first);
    tokio::select! {
        () = settings::follow(common, &api, &metrics, &in_force) => {}
        () = serve_each(changes, &api, &arguments, &leadership, &metrics) => {}
        _ = terminate.recv() => {}
        _ = interrupt.recv() => {}
    }
    leadership.resign().await;
    info!("stopped");
    Ok(Exit::Clean)
}

/// New settings get new watches: they decide which kinds are read, and what is kept of each.
async fn serve_each(
    mut changes: watch::Receiver<Option<Rc<Policy>>>,
    api: &Rc<Api>,
    arguments: &Controller,
    leadership: &Leadership,
    metrics: &Metrics,
) {
    loop {
        let policy = changes.borrow_and_update().clone();
        metrics.start_over();
        let serve = async {
            let Some(policy) = policy else { return std::future::pending().await };
            let session = Session::new(Some(api.clone()), policy);
            if let Err(error) =
                work::run(&session, &arguments.common, leadership.is_leader.clone(), metrics).await
            {
                warn!(%error, "cannot discover the cluster's kinds");
                metrics.count_error(ErrorSource::Watch);
                tokio::time::sleep(RETRY_PAUSE).await;
            }
        };
        tokio::select! {
            () = serve => {}
            Ok(()) = changes.changed() => {}
        }
    }
}
