//! Plain JSON calls to an API server.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use futures::StreamExt;
use k8s_openapi::api::core::v1::Pod;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::APIResourceList;
use kube::Resource;
use kube::api::{ApiResource, DynamicObject};
use kube::config::{KubeConfigOptions, Kubeconfig};
use kube::core::GroupVersion;
use kube::runtime::{WatchStreamExt, watcher};
use serde_json::Value;
use tokio::task::JoinHandle;

use super::runtime;

pub struct Watch(pub(super) JoinHandle<()>);

impl Drop for Watch {
    fn drop(&mut self) {
        self.0.abort();
    }
}

/// A kind, as discovery describes it.
#[derive(Clone)]
pub(super) struct Served {
    pub resource: ApiResource,
    is_namespaced: bool,
}

impl Served {
    /// The path of the kind's collection. A cluster-wide kind ignores `namespace`.
    pub fn collection(&self, namespace: Option<&str>) -> String {
        DynamicObject::url_path(&self.resource, namespace.filter(|_| self.is_namespaced))
    }
}

#[derive(Clone)]
pub struct Client {
    connection: kube::Client,
    config: Arc<kube::Config>,
    pub login: Login,
}

/// What another program needs to reach the same cluster as the same user.
#[derive(Clone)]
pub struct Login {
    pub kubeconfig: PathBuf,
    /// `None` for the file's current one.
    pub context: Option<String>,
}

impl Client {
    /// Without a context, the file's current one.
    pub fn new(kubeconfig: &Path, context: Option<&str>) -> anyhow::Result<Self> {
        let login =
            Login { kubeconfig: kubeconfig.to_owned(), context: context.map(str::to_owned) };
        let options = KubeConfigOptions { context: login.context.clone(), ..Default::default() };
        runtime().block_on(async {
            let config =
                kube::Config::from_custom_kubeconfig(Kubeconfig::read_from(kubeconfig)?, &options)
                    .await?;
            let mut impatient = config.clone();
            impatient.read_timeout = Some(Duration::from_secs(60));
            Ok(Self { connection: impatient.try_into()?, config: Arc::new(config), login })
        })
    }

    /// A client with connections of its own, on which a quiet watch does not time out.
    pub(super) fn for_watch(&self) -> anyhow::Result<kube::Client> {
        let _runtime = runtime().enter();
        Ok(kube::Config::clone(&self.config).try_into()?)
    }

    /// A failure that the server reported is a [`kube::Error`]. A PATCH is a JSON merge patch.
    pub fn send(&self, method: &str, path: &str, body: Option<&Value>) -> anyhow::Result<String> {
        let content_type =
            if method == "PATCH" { "application/merge-patch+json" } else { "application/json" };
        let request =
            http::Request::builder().method(method).uri(path).header("content-type", content_type);
        let request =
            request.body(body.map(|body| body.to_string().into_bytes()).unwrap_or_default())?;
        Ok(runtime().block_on(self.connection.request_text(request))?)
    }

    pub fn get(&self, path: &str) -> anyhow::Result<Value> {
        Ok(serde_json::from_str(&self.send("GET", path, None)?)?)
    }

    /// The path of a kind's collection, from discovery.
    pub fn collection(
        &self,
        api_version: &str,
        kind: &str,
        namespace: Option<&str>,
    ) -> anyhow::Result<String> {
        Ok(self.discover(api_version, kind)?.collection(namespace))
    }

    pub(super) fn discover(&self, api_version: &str, kind: &str) -> anyhow::Result<Served> {
        let root = if api_version == "v1" { "/api" } else { "/apis" };
        let listed = self.send("GET", &format!("{root}/{api_version}"), None)?;
        let listed: APIResourceList = serde_json::from_str(&listed)?;
        let found = listed.resources.iter().find(|resource| resource.kind == kind);
        let found = found.with_context(|| format!("Cannot find resource {api_version}/{kind}"))?;
        let kind = api_version.parse::<GroupVersion>()?.with_kind(kind);
        let resource = ApiResource::from_gvk_with_plural(&kind, &found.name);
        Ok(Served { resource, is_namespaced: found.namespaced })
    }

    /// Shows `see` every version of every object of a kind, until the result is dropped.
    pub fn watch(
        &self,
        resource: &ApiResource,
        namespace: Option<&str>,
        mut see: impl FnMut(Value) + Send + 'static,
    ) -> Watch {
        let api: kube::Api<DynamicObject> = match namespace {
            Some(name) => kube::Api::namespaced_with(self.connection.clone(), name, resource),
            None => kube::Api::all_with(self.connection.clone(), resource),
        };
        let (sender, receiver) = std::sync::mpsc::channel();
        // On a thread of its own, `see` can make blocking calls.
        std::thread::spawn(move || receiver.into_iter().for_each(&mut see));
        Watch(runtime().spawn(async move {
            let mut objects =
                watcher(api, Default::default()).default_backoff().applied_objects().boxed();
            while let Some(object) = objects.next().await {
                if let Some(object) =
                    object.ok().and_then(|object| serde_json::to_value(object).ok())
                {
                    sender.send(object).ok();
                }
            }
        }))
    }

    pub fn watch_pods(
        &self,
        namespace: Option<&str>,
        see: impl FnMut(Value) + Send + 'static,
    ) -> Watch {
        self.watch(&ApiResource::erase::<Pod>(&()), namespace, see)
    }

    pub fn create(&self, object: &Value) -> anyhow::Result<Value> {
        let text = |key: &str| object[key].as_str().unwrap_or_default();
        let path = self.collection(
            text("apiVersion"),
            text("kind"),
            object["metadata"]["namespace"].as_str(),
        )?;
        Ok(serde_json::from_str(&self.send("POST", &path, Some(object))?)?)
    }
}
