//! Plain JSON calls to an API server.

use std::path::Path;
use std::time::Duration;

use anyhow::Context;
use futures::StreamExt;
use k8s_openapi::api::core::v1::Pod;
use kube::api::{ApiResource, DynamicObject};
use kube::config::{KubeConfigOptions, Kubeconfig};
use kube::runtime::{WatchStreamExt, watcher};
use serde_json::Value;
use tokio::task::JoinHandle;

use super::runtime;

pub struct Watch(JoinHandle<()>);

impl Drop for Watch {
    fn drop(&mut self) {
        self.0.abort();
    }
}

#[derive(Clone)]
pub struct Client(kube::Client);

impl Client {
    /// Without a context, the file's current one.
    pub fn new(kubeconfig: &Path, context: Option<&str>) -> anyhow::Result<Self> {
        let options =
            KubeConfigOptions { context: context.map(str::to_owned), ..Default::default() };
        runtime().block_on(async {
            let mut config =
                kube::Config::from_custom_kubeconfig(Kubeconfig::read_from(kubeconfig)?, &options)
                    .await?;
            config.read_timeout = Some(Duration::from_secs(60));
            Ok(Self(config.try_into()?))
        })
    }

    /// A failure that the server reported is a [`kube::Error`]. A PATCH is a JSON merge patch.
    pub fn send(&self, method: &str, path: &str, body: Option<&Value>) -> anyhow::Result<String> {
        let content_type =
            if method == "PATCH" { "application/merge-patch+json" } else { "application/json" };
        let request =
            http::Request::builder().method(method).uri(path).header("content-type", content_type);
        let request =
            request.body(body.map(|body| body.to_string().into_bytes()).unwrap_or_default())?;
        Ok(runtime().block_on(self.0.request_text(request))?)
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
        let base = format!("{}/{api_version}", if api_version == "v1" { "/api" } else { "/apis" });
        let served = self.get(&base)?;
        let resource =
            served["resources"].as_array().into_iter().flatten().find(|it| it["kind"] == kind);
        let resource =
            resource.with_context(|| format!("Cannot find resource {api_version}/{kind}"))?;
        let name = resource["name"].as_str().unwrap_or_default();
        Ok(match namespace.filter(|_| resource["namespaced"] == true) {
            Some(namespace) => format!("{base}/namespaces/{namespace}/{name}"),
            None => format!("{base}/{name}"),
        })
    }

    /// Shows `see` every version of every object of a kind, until the result is dropped.
    pub fn watch(
        &self,
        resource: &ApiResource,
        namespace: Option<&str>,
        mut see: impl FnMut(Value) + Send + 'static,
    ) -> Watch {
        let api: kube::Api<DynamicObject> = match namespace {
            Some(name) => kube::Api::namespaced_with(self.0.clone(), name, resource),
            None => kube::Api::all_with(self.0.clone(), resource),
        };
        let (sender, receiver) = std::sync::mpsc::channel();
        // On a thread of its own, `see` can make blocking calls.
        std::thread::spawn(move || receiver.into_iter().for_each(&mut see));
        Watch(runtime().spawn(async move {
            let mut objects =
                watcher(api, Default::default()).default_backoff().applied_objects().boxed();
            while let Some(object) = objects.next().await {
                if let Some(object) = object.ok().and_then(|it| serde_json::to_value(it).ok()) {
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
