//! Stands in for Kubewarden's controller: each ClusterAdmissionPolicy gets a webhook, which follows
//! its edits.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::mpsc::{RecvTimeoutError, Sender, channel};
use std::thread::JoinHandle;
use std::time::Duration;

use serde_json::{Value, json};

use crate::cluster::{Client, LiveResources, wait_for};
use crate::module::Module;
use crate::webhook::{Policy, Webhook};

const POLICIES: &str = "/apis/policies.kubewarden.io/v1/clusteradmissionpolicies";
const WEBHOOKS: &str = "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations";

/// Serves until it is dropped.
pub struct Kubewarden(Option<(Sender<()>, JoinHandle<()>)>);

pub struct Server {
    pub client: Client,
    /// By what a policy's `module` has to say. Other policies are left to somebody else.
    pub modules: BTreeMap<String, Arc<Module>>,
    pub record_in: Option<std::path::PathBuf>,
    /// For the first webhook. 0 takes a free one.
    pub port: u16,
}

/// Installs a CustomResourceDefinition that accepts anything, unless it is there.
pub fn define(
    client: &Client,
    group: &str,
    kind: &str,
    plural: &str,
    scope: &str,
) -> anyhow::Result<()> {
    let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
    let versions = json!([{"name": "v1", "served": true, "storage": true, "schema": schema}]);
    let definition = json!({
        "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "metadata": {"name": format!("{plural}.{group}")},
        "spec": {"group": group, "scope": scope, "names": {"kind": kind, "plural": plural}, "versions": versions},
    });
    wait_for("the new kind", || {
        client.create(&definition).ok();
        client.get(&client.collection(&format!("{group}/v1"), kind, None).ok()?).ok()
    })
    .map(drop)
}

pub fn define_policies(client: &Client) -> anyhow::Result<()> {
    define(
        client,
        "policies.kubewarden.io",
        "ClusterAdmissionPolicy",
        "clusteradmissionpolicies",
        "Cluster",
    )
}

pub fn policy(name: &str, module: &str, mut spec: Value) -> Value {
    spec["module"] = module.into();
    json!({"apiVersion": "policies.kubewarden.io/v1", "kind": "ClusterAdmissionPolicy", "metadata": {"name": name}, "spec": spec})
}

impl Server {
    /// Returns once the policies that exist are served.
    pub fn start(self) -> anyhow::Result<Kubewarden> {
        let (mut served, (stop, stopped)) = (BTreeMap::new(), channel());
        self.reconcile(&mut served)?;
        let thread = std::thread::spawn(move || {
            while stopped.recv_timeout(Duration::from_millis(300)) == Err(RecvTimeoutError::Timeout)
            {
                self.reconcile(&mut served).ok();
            }
            // A webhook that is registered but gone would refuse every Pod.
            served.keys().for_each(|name| {
                drop(self.client.send("DELETE", &format!("{WEBHOOKS}/{name}"), None))
            });
        });
        Ok(Kubewarden(Some((stop, thread))))
    }

    fn reconcile(&self, served: &mut BTreeMap<String, (Value, Webhook)>) -> anyhow::Result<()> {
        let (list, mut wanted) = (self.client.get(POLICIES)?, Vec::new());
        for policy in list["items"].as_array().into_iter().flatten() {
            let (name, spec) = (
                format!("clusterwide-{}", policy["metadata"]["name"].as_str().unwrap_or_default()),
                &policy["spec"],
            );
            let Some(module) = spec["module"].as_str().and_then(|it| self.modules.get(it)) else {
                continue;
            };
            wanted.push(name.clone());
            if served.get(&name).is_none_or(|(known, _)| known != spec)
                && let Err(error) = self.serve(served, &name, module, spec)
            {
                eprintln!("{name}: {error:#}");
                served.entry(name).and_modify(|(known, _)| known.clone_from(spec));
            }
        }
        for (name, _) in served.extract_if(.., |name, _| !wanted.contains(name)) {
            self.client.send("DELETE", &format!("{WEBHOOKS}/{name}"), None)?;
        }
        Ok(())
    }

    fn serve(
        &self,
        served: &mut BTreeMap<String, (Value, Webhook)>,
        name: &str,
        module: &Arc<Module>,
        spec: &Value,
    ) -> anyhow::Result<()> {
        let resources = Arc::new(LiveResources::new(self.client.clone()));
        let policy = Policy {
            record_in: self.record_in.clone(),
            ..Policy::of(module.clone(), spec, resources)?
        };
        if let Some((known, webhook)) = served.get_mut(name) {
            webhook.replace(policy)?;
            self.client.send(
                "PATCH",
                &format!("{WEBHOOKS}/{name}"),
                Some(&webhook.configuration(name, spec)),
            )?;
            known.clone_from(spec);
        } else {
            let webhook = Webhook::start(policy, if served.is_empty() { self.port } else { 0 })?;
            self.client.create(&webhook.configuration(name, spec))?;
            served.insert(name.to_owned(), (spec.clone(), webhook));
        }
        Ok(())
    }
}

impl Drop for Kubewarden {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.0.take() {
            drop(stop);
            thread.join().ok();
        }
    }
}
