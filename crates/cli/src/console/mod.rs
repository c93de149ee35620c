//! The console: `ui` serves it live, and `status -o html` prints it with its data inside.

mod cluster;
mod guard;
mod objects;
mod page;
mod routes;
mod save;
mod view;

use std::sync::Arc;

use anyhow::{Context, ensure};
pub use page::static_page;
use propagator_cluster::Policy;
use tokio::net::TcpListener;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::watch;

use self::cluster::LiveCluster;
use self::guard::Guard;
use crate::arguments::Ui;
use crate::commands::Exit;
use crate::terminal;

pub struct Console {
    arguments: Ui,
    clusters: Vec<LiveCluster>,
    /// Grows whenever a page would look different.
    version: watch::Sender<u64>,
}

pub async fn run(arguments: Ui) -> anyhow::Result<Exit> {
    ensure!(
        arguments.listen.ip().is_loopback(),
        "the console acts with your credentials, so it listens only on loopback, such as 127.0.0.1:8080"
    );
    if let Some(path) = &arguments.common.settings {
        ensure!(
            path.as_os_str() != "-",
            "the console follows and edits its settings, so they have to be in a file"
        );
        Policy::from_file(path)?;
    }
    let listener = TcpListener::bind(arguments.listen)
        .await
        .with_context(|| format!("cannot listen on {}", arguments.listen))?;
    let (guard, mut terminate) =
        (Guard::new(listener.local_addr()?)?, signal(SignalKind::terminate())?);
    let mut clusters = Vec::new();
    for context in arguments.common.each_context() {
        clusters.push(LiveCluster::connect(&arguments.common, context).await);
    }
    let console = Arc::new(Console { arguments, clusters, version: watch::Sender::new(0) });
    terminal::print(&format!("The console is at {}\nCtrl-C stops it.\n", guard.address()))?;
    tokio::select! {
        served = axum::serve(listener, routes::all(console.clone(), guard)) => served?,
        _ = futures::future::join_all(console.clusters.iter().map(|it| it.follow(&console))) => {}
        _ = tokio::signal::ctrl_c() => {}
        _ = terminate.recv() => {}
    }
    Ok(Exit::Clean)
}
