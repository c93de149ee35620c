//! Stands in for Kubewarden's controller: each ClusterAdmissionPolicy gets a webhook, which follows
//! its edits.

mod definition;
mod rollout;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{RecvTimeoutError, Sender, channel};
use std::thread::JoinHandle;
use std::time::Duration;

pub use definition::{define, define_policies};
use rollout::Stage;
pub use rollout::report_an_eviction;
use serde_json::{Value, json};

use crate::cluster::{Client, LiveResources};
use crate::module::Module;
use crate::webhook::{Policy, Webhook};

const POLICIES: &str = "/apis/policies.kubewarden.io/v1/clusteradmissionpolicies";
const WEBHOOKS: &str = "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations";
/// The policies are read this often.
const ROUND: Duration = Duration::from_millis(300);

/// Serves until it is dropped.
pub struct Kubewarden {
    /// The thread ends when the sender is dropped.
    running: Option<(Sender<()>, JoinHandle<()>)>,
    holds_rollouts: Arc<AtomicBool>,
}

pub struct Server {
    pub client: Client,
    /// By what a policy's `module` has to say, or by the last part of its repository's name.
    pub modules: BTreeMap<String, Arc<Module>>,
    pub record_in: Option<PathBuf>,
    /// For the first webhook. 0 takes a free one.
    pub port: u16,
}

/// One policy's webhook.
struct Served {
    webhook: Webhook,
    /// The newest that was seen. The webhook has it only when the rollout is done.
    spec: Value,
    stage: Stage,
}

struct Reconciler {
    server: Server,
    /// By the name of the policy.
    served: BTreeMap<String, Served>,
    has_rollouts: bool,
    /// Whether a policy with an unknown module is reported, or left to another stand-in.
    is_alone: bool,
    /// The unknown module of each policy that has been reported, by its uid.
    unknown: BTreeMap<String, String>,
    holds_rollouts: Arc<AtomicBool>,
}

pub fn policy(name: &str, module: &str, mut spec: Value) -> Value {
    spec["module"] = module.into();
    json!({"apiVersion": "policies.kubewarden.io/v1", "kind": "ClusterAdmissionPolicy", "metadata": {"name": name}, "spec": spec})
}

impl Server {
    /// Returns once the policies that exist are served. An edit takes effect as soon as it is seen,
    /// and a policy's only condition is `PolicyActive`. Policies with other modules are left alone.
    pub fn start(self) -> anyhow::Result<Kubewarden> {
        Reconciler::new(self, false).start()
    }

    /// Like [`Self::start`], for a cluster in which nothing else serves policies. One with an
    /// unknown module is reported, on standard error and in its condition.
    pub fn start_alone(self) -> anyhow::Result<Kubewarden> {
        Reconciler { is_alone: true, ..Reconciler::new(self, false) }.start()
    }

    /// Like [`Self::start`], but an edit goes through a rollout, which the policy's condition
    /// `PolicyUniquelyReachable` reports. With invalid settings the rollout never ends.
    pub fn start_with_rollouts(self) -> anyhow::Result<Kubewarden> {
        Reconciler::new(self, true).start()
    }

    /// Finds `name` also in an address such as `registry://example.com/labels/name:v1`.
    fn module(&self, name: &str) -> Option<Arc<Module>> {
        let file = name.rsplit('/').next().unwrap_or(name);
        let repository = file.split([':', '@']).next().unwrap_or(file);
        self.modules.get(name).or_else(|| self.modules.get(repository)).cloned()
    }

    fn policy_of(&self, module: &Arc<Module>, spec: &Value) -> anyhow::Result<Policy> {
        let resources = Arc::new(LiveResources::new(self.client.clone()));
        let policy = Policy::of(module.clone(), spec, resources)?;
        Ok(Policy { record_in: self.record_in.clone(), ..policy })
    }

    fn replace(&self, name: &str, module: &Arc<Module>, served: &Served) -> anyhow::Result<()> {
        served.webhook.replace(self.policy_of(module, &served.spec)?)?;
        let configuration = served.webhook.configuration(&webhook_name(name), &served.spec);
        self.client.send("PATCH", &webhook_path(name), Some(&configuration))?;
        Ok(())
    }
}

impl Reconciler {
    fn new(server: Server, has_rollouts: bool) -> Self {
        Self {
            server,
            served: BTreeMap::new(),
            has_rollouts,
            is_alone: false,
            unknown: BTreeMap::new(),
            holds_rollouts: Arc::default(),
        }
    }

    fn start(mut self) -> anyhow::Result<Kubewarden> {
        self.reconcile()?;
        let holds_rollouts = self.holds_rollouts.clone();
        let (stop, stopped) = channel();
        let thread = std::thread::spawn(move || {
            while stopped.recv_timeout(ROUND) == Err(RecvTimeoutError::Timeout) {
                // The API server may be down for a while. The next round tries again.
                self.reconcile().ok();
            }
            // A webhook that is registered but gone would refuse every Pod.
            for name in self.served.keys() {
                self.server.client.send("DELETE", &webhook_path(name), None).ok();
            }
        });
        Ok(Kubewarden { running: Some((stop, thread)), holds_rollouts })
    }

    fn reconcile(&mut self) -> anyhow::Result<()> {
        let list = self.server.client.get(POLICIES)?;
        let mut wanted = Vec::new();
        for policy in list["items"].as_array().into_iter().flatten() {
            let name = policy["metadata"]["name"].as_str().unwrap_or_default();
            let spec = &policy["spec"];
            let module_name = spec["module"].as_str().unwrap_or_default();
            let Some(module) = self.server.module(module_name) else {
                self.report_unknown(policy, module_name)?;
                continue;
            };
            wanted.push(name);
            if let Err(error) = self.follow(name, &module, spec) {
                eprintln!("{}: {error:#}", webhook_name(name));
            }
        }
        for (name, _) in self.served.extract_if(.., |name, _| !wanted.contains(&name.as_str())) {
            self.server.client.send("DELETE", &webhook_path(&name), None)?;
        }
        Ok(())
    }

    /// Reports each policy once, and again when it names another unknown module.
    fn report_unknown(&mut self, policy: &Value, module: &str) -> anyhow::Result<()> {
        let name = policy["metadata"]["name"].as_str().unwrap_or_default();
        let uid = policy["metadata"]["uid"].to_string();
        if !self.is_alone || self.unknown.get(&uid).is_some_and(|reported| reported == module) {
            return Ok(());
        }
        let known: Vec<&str> = self.server.modules.keys().map(String::as_str).collect();
        let cause = format!(
            "the playground cannot pull the module {module:?}. Name one of {}",
            known.join(", ")
        );
        eprintln!("ClusterAdmissionPolicy {name} is not served: {cause}");
        rollout::report_inactive(&self.server.client, name, &cause)?;
        self.unknown.insert(uid, module.to_owned());
        Ok(())
    }

    /// Takes the policy's webhook one step towards `spec`.
    fn follow(&mut self, name: &str, module: &Arc<Module>, spec: &Value) -> anyhow::Result<()> {
        let Some(served) = self.served.get_mut(name) else {
            return self.add(name, module, spec);
        };
        if served.spec != *spec {
            served.spec.clone_from(spec);
            if !self.has_rollouts {
                return self.server.replace(name, module, served);
            }
            served.stage = Stage::Unreported;
            return Ok(());
        }
        match served.stage {
            Stage::Unreported => {
                rollout::report(&self.server.client, name, false)?;
                served.stage = Stage::Underway;
            }
            Stage::Underway if self.holds_rollouts.load(Ordering::SeqCst) => {}
            // The new policy server would crash, so the old one stays until the next edit.
            Stage::Underway if module.validate_settings(&spec["settings"]).is_err() => {}
            Stage::Underway => {
                self.server.replace(name, module, served)?;
                rollout::report(&self.server.client, name, true)?;
                served.stage = Stage::Done;
            }
            Stage::Done => {}
        }
        Ok(())
    }

    fn add(&mut self, name: &str, module: &Arc<Module>, spec: &Value) -> anyhow::Result<()> {
        let port = if self.served.is_empty() { self.server.port } else { 0 };
        let webhook = Webhook::start(self.server.policy_of(module, spec)?, port)?;
        self.server.client.create(&webhook.configuration(&webhook_name(name), spec))?;
        let served = Served { webhook, spec: spec.clone(), stage: Stage::Done };
        self.served.insert(name.to_owned(), served);
        if self.has_rollouts {
            rollout::report(&self.server.client, name, true)
        } else {
            rollout::report_active(&self.server.client, name)
        }
    }
}

impl Kubewarden {
    /// No rollout ends until [`Self::finish_rollouts`] is called, so the old settings go on admitting.
    pub fn hold_rollouts(&self) {
        self.holds_rollouts.store(true, Ordering::SeqCst);
    }

    pub fn finish_rollouts(&self) {
        self.holds_rollouts.store(false, Ordering::SeqCst);
    }
}

impl Drop for Kubewarden {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.running.take() {
            drop(stop);
            thread.join().ok();
        }
    }
}

fn webhook_name(policy_name: &str) -> String {
    format!("clusterwide-{policy_name}")
}

fn webhook_path(policy_name: &str) -> String {
    format!("{WEBHOOKS}/{}", webhook_name(policy_name))
}
