//! The console: `ui` serves it live, and `status -o html` prints it with its data inside.

mod cluster;
mod guard;
mod objects;
mod page;
mod routes;
mod save;
mod view;

use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, ensure};
pub use page::static_page;
use propagator_kubernetes::Scope;
use propagator_kubernetes::api::Connection;
use propagator_operations::Policy;
use propagator_operations::installation::PolicyServer;
use tokio::net::TcpListener;
use tokio::sync::watch;

use self::cluster::LiveCluster;
use self::guard::Guard;

pub struct Options {
    pub settings: Option<PathBuf>,
    pub policy: Option<String>,
    pub connection: Connection,
    /// `None` stands for the kubeconfig's current context.
    pub contexts: Vec<Option<String>>,
    pub scope: Scope,
    pub policy_server: PolicyServer,
    /// A loopback address.
    pub listen: SocketAddr,
    pub is_read_only: bool,
}

struct Console {
    options: Options,
    clusters: Vec<LiveCluster>,
    /// Grows whenever a page would look different.
    version: watch::Sender<u64>,
}

/// A console that has its port, and does not answer yet.
pub struct Server {
    console: Arc<Console>,
    listener: TcpListener,
    guard: Guard,
}

impl Server {
    pub async fn bind(options: Options) -> anyhow::Result<Self> {
        ensure!(
            options.listen.ip().is_loopback(),
            "the console acts with your credentials, so it listens only on loopback, such as 127.0.0.1:8080"
        );
        if let Some(path) = &options.settings {
            ensure!(
                path.as_os_str() != "-",
                "the console follows and edits its settings, so they have to be in a file"
            );
            Policy::from_file(path)?;
        }
        let listener = TcpListener::bind(options.listen)
            .await
            .with_context(|| format!("cannot listen on {}", options.listen))?;
        let guard = Guard::new(listener.local_addr()?)?;
        let mut clusters = Vec::new();
        for context in &options.contexts {
            clusters.push(LiveCluster::connect(&options.connection, context.as_deref()).await);
        }
        let console = Arc::new(Console { options, clusters, version: watch::Sender::new(0) });
        Ok(Self { console, listener, guard })
    }

    /// The address to open in a browser, with the token that lets its user in.
    pub fn address(&self) -> String {
        self.guard.address()
    }

    /// Follows the clusters and answers requests. It returns only if the listener fails.
    pub async fn serve(self) -> std::io::Result<()> {
        let Self { console, listener, guard } = self;
        let following = console.clusters.iter().map(|cluster| cluster.follow(&console));
        tokio::select! {
            served = axum::serve(listener, routes::all(console.clone(), guard)) => served,
            _ = futures::future::join_all(following) => Ok(()),
        }
    }
}
