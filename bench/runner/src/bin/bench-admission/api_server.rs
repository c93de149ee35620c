//! An API server on loopback whose reads take a fixed time, however many come at once.

use std::collections::HashMap;
use std::convert::Infallible;
use std::net::Ipv4Addr;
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

use crate::cluster::{Cluster, Dependents, NAMESPACES, moved, namespace_number};

pub const READ_TIME: Duration = Duration::from_millis(10);
/// Kubewarden asks for pages of this many objects.
const PAGE: usize = 500;
const NOT_FOUND: &str = r#"{"kind":"Status","status":"Failure","reason":"NotFound","code":404}"#;

/// Text, or a watch on which nothing ever happens.
type Body = Either<Full<Bytes>, StreamBody<Pending<Result<Frame<Bytes>, Infallible>>>>;

pub struct Counts {
    /// Reads of one object by its name.
    pub lookups: usize,
    pub watches: usize,
}

struct State {
    cluster: Arc<Cluster>,
    /// The pages of each resource's list. They are put together beforehand, so that they too take
    /// [`READ_TIME`].
    pages: HashMap<&'static str, Vec<Bytes>>,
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
            pages: Dependents::ALL.iter().map(|kind| (kind.resource, pages_of(kind))).collect(),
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
    let body = found.unwrap_or(Bytes::from_static(NOT_FOUND.as_bytes()));
    response.status(status).body(Either::Left(Full::new(body)))
}

impl State {
    fn read(&self, uri: &Uri) -> Option<Bytes> {
        let segments: Vec<&str> = uri.path().split('/').skip(1).collect();
        match segments[..] {
            ["api", "v1"] => Some(discovery("v1")),
            ["apis", group, "v1"] => Some(discovery(&format!("{group}/v1"))),
            ["api", "v1", resource] | ["apis", _, "v1", resource] => {
                let page = parameter(uri, "continue").unwrap_or("0");
                self.pages.get(resource)?.get(page.parse::<usize>().ok()?).cloned()
            }
            ["api", "v1", "namespaces", "default", "services", "kubernetes"] => {
                Some(json!({"metadata": {"name": "kubernetes"}}).to_string().into())
            }
            ["api", "v1", resource @ "namespaces", namespace]
            | ["apis", _, "v1", "namespaces", namespace, resource, _] => {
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

fn discovery(api_version: &str) -> Bytes {
    let read_by_name = [
        ("v1", "Namespace", "namespaces"),
        ("apps/v1", "Deployment", "deployments"),
        ("apps/v1", "ReplicaSet", "replicasets"),
    ];
    let listed = Dependents::ALL.map(|kind| (kind.api_version, kind.kind, kind.resource));
    let mut resources = Vec::new();
    for (served_in, kind, resource) in read_by_name.into_iter().chain(listed) {
        if served_in == api_version {
            resources.push(json!({
                "kind": kind, "name": resource, "singularName": kind.to_lowercase(),
                "namespaced": kind != "Namespace", "verbs": ["get", "list", "watch"],
            }));
        }
    }
    json!({"groupVersion": api_version, "resources": resources}).to_string().into()
}

fn pages_of(dependents: &Dependents) -> Vec<Bytes> {
    let Dependents { api_version, kind, names, .. } = dependents;
    let models = dependents.models();
    let by_namespace: Vec<String> = (0..NAMESPACES).map(|number| moved(&models, number)).collect();
    let pages = by_namespace.chunks(PAGE / names.len());
    let count = pages.len();
    let page = |(number, items): (usize, &[String])| {
        let items = items.join(",");
        let token = (number + 1 < count).then(|| (number + 1).to_string());
        let metadata = json!({"resourceVersion": "1", "continue": token});
        format!(r#"{{"apiVersion":"{api_version}","kind":"{kind}List","metadata":{metadata},"items":[{items}]}}"#).into()
    };
    pages.enumerate().map(page).collect()
}
