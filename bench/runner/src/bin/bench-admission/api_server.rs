//! An API server on loopback whose reads take a fixed time, however many come at once.

use std::convert::Infallible;
use std::net::Ipv4Addr;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use futures::stream::{self, Pending};
use http::{Request, Response, StatusCode, Uri};
use http_body_util::{Either, Full, StreamBody};
use hyper::body::{Bytes, Frame, Incoming};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use serde_json::json;
use tempfile::NamedTempFile;
use testhost::cluster::{Client, runtime};
use tokio::net::TcpListener;
use tokio::task::{JoinHandle, JoinSet};

use crate::cluster::{Cluster, NAMESPACES, namespace_number};

pub const READ_TIME: Duration = Duration::from_millis(10);
/// Their 500 Services are the page that Kubewarden asks for.
const NAMESPACES_A_PAGE: usize = 100;

/// Text, or a watch on which nothing ever happens.
type Body = Either<Full<Bytes>, StreamBody<Pending<Result<Frame<Bytes>, Infallible>>>>;

pub struct Counts {
    /// Reads of one object by its name.
    pub lookups: usize,
    pub watches: usize,
}

struct State {
    cluster: Arc<Cluster>,
    /// The list of all Services. It is put together beforehand, so that it too takes [`READ_TIME`].
    pages: Vec<Bytes>,
    lookups: AtomicUsize,
    watches: AtomicUsize,
}

/// Serves until it is dropped.
pub struct ApiServer {
    state: Arc<State>,
    kubeconfig: NamedTempFile,
    task: JoinHandle<()>,
}

impl ApiServer {
    pub fn start(cluster: Arc<Cluster>) -> anyhow::Result<Self> {
        let listener = runtime().block_on(TcpListener::bind((Ipv4Addr::LOCALHOST, 0)))?;
        let server = format!("http://{}", listener.local_addr()?);
        let config = json!({
            "clusters": [{"name": "mock", "cluster": {"server": server}}],
            "contexts": [{"name": "mock", "context": {"cluster": "mock"}}],
            "current-context": "mock",
        });
        let kubeconfig = NamedTempFile::new()?;
        std::fs::write(&kubeconfig, config.to_string())?;
        let state = Arc::new(State {
            pages: pages_of_services(&cluster),
            cluster,
            lookups: AtomicUsize::new(0),
            watches: AtomicUsize::new(0),
        });
        let task = runtime().spawn(serve(listener, state.clone()));
        Ok(Self { state, kubeconfig, task })
    }

    pub fn client(&self) -> anyhow::Result<Client> {
        Client::new(self.kubeconfig.path(), None)
    }

    pub fn counts(&self) -> Counts {
        Counts {
            lookups: self.state.lookups.load(Ordering::SeqCst),
            watches: self.state.watches.load(Ordering::SeqCst),
        }
    }
}

impl Drop for ApiServer {
    fn drop(&mut self) {
        self.task.abort();
    }
}

async fn serve(listener: TcpListener, state: Arc<State>) {
    let mut connections = JoinSet::new();
    while let Ok((stream, _)) = listener.accept().await {
        let state = state.clone();
        connections.spawn(async move {
            stream.set_nodelay(true)?;
            let service = service_fn(|request| respond(request, &state));
            http1::Builder::new().serve_connection(TokioIo::new(stream), service).await?;
            anyhow::Ok(())
        });
    }
}

async fn respond(request: Request<Incoming>, state: &State) -> http::Result<Response<Body>> {
    let response = Response::builder().header(http::header::CONTENT_TYPE, "application/json");
    if parameter(request.uri(), "watch").is_some() {
        state.watches.fetch_add(1, Ordering::SeqCst);
        return response.body(Either::Right(StreamBody::new(stream::pending())));
    }
    let delay = tokio::time::sleep(READ_TIME);
    let found = state.read(request.uri());
    delay.await;
    let status = if found.is_some() { StatusCode::OK } else { StatusCode::NOT_FOUND };
    response.status(status).body(Either::Left(Full::new(found.unwrap_or_default())))
}

impl State {
    fn read(&self, uri: &Uri) -> Option<Bytes> {
        let segments: Vec<&str> = uri.path().split('/').skip(1).collect();
        match segments[..] {
            ["api", "v1"] => Some(discovery("v1", &["Namespace", "Service"])),
            ["apis", "apps", "v1"] => Some(discovery("apps/v1", &["Deployment", "ReplicaSet"])),
            ["api", "v1", "services"] => {
                let page = parameter(uri, "continue").unwrap_or("0");
                self.pages.get(page.parse::<usize>().ok()?).cloned()
            }
            ["api", "v1", "namespaces", name, "services"] => {
                let namespace = namespace_number(name)?;
                Some(services(&self.cluster, namespace..namespace + 1, None))
            }
            ["api", "v1", resource @ "namespaces", namespace]
            | ["apis", "apps", "v1", "namespaces", namespace, resource, _] => {
                self.lookups.fetch_add(1, Ordering::SeqCst);
                self.cluster.object(resource, namespace_number(namespace)?).map(Bytes::from)
            }
            _ => None,
        }
    }
}

fn parameter<'u>(uri: &'u Uri, name: &str) -> Option<&'u str> {
    uri.query()?.split('&').find_map(|pair| pair.strip_prefix(name)?.strip_prefix('='))
}

fn discovery(api_version: &str, kinds: &[&str]) -> Bytes {
    let describe = |kind: &&str| {
        let singular = kind.to_lowercase();
        json!({
            "kind": kind, "name": format!("{singular}s"), "singularName": singular,
            "namespaced": *kind != "Namespace", "verbs": ["get", "list", "watch"],
        })
    };
    let resources: Vec<_> = kinds.iter().map(describe).collect();
    json!({"groupVersion": api_version, "resources": resources}).to_string().into()
}

fn pages_of_services(cluster: &Cluster) -> Vec<Bytes> {
    let count = NAMESPACES.div_ceil(NAMESPACES_A_PAGE);
    let page = |number: usize| {
        let first = number * NAMESPACES_A_PAGE;
        let namespaces = first..NAMESPACES.min(first + NAMESPACES_A_PAGE);
        services(cluster, namespaces, Some(number + 1).filter(|next| *next < count))
    };
    (0..count).map(page).collect()
}

fn services(cluster: &Cluster, namespaces: Range<usize>, next_page: Option<usize>) -> Bytes {
    let items: Vec<String> = namespaces.flat_map(|namespace| cluster.services(namespace)).collect();
    let items = items.join(",");
    let token = next_page.map(|page| page.to_string());
    let metadata = json!({"resourceVersion": "1", "continue": token});
    format!(r#"{{"apiVersion":"v1","kind":"ServiceList","metadata":{metadata},"items":[{items}]}}"#)
        .into()
}
