//! The chart as helm installs it, and the controller run as its Pods would be.

use std::path::{Path, PathBuf};
use std::process::{Child, Command};

use serde_json::{Value, json};
use tempfile::TempDir;
use testhost::cluster::free_port;

use crate::browser::get;
use crate::program::{command, run};
use crate::sandbox::Sandbox;
use crate::{documents, until, yaml};

pub const CHART: &str = "charts/namespace-label-propagator";

/// What the chart renders for the label policy.
pub struct Rendered {
    /// The `spec` of the ClusterAdmissionPolicy.
    pub policy_spec: Value,
    /// The policy server's role and its binding.
    pub rbac: Vec<Value>,
}

impl Rendered {
    /// `settings` come on top of the chart's own. Every other value is the default.
    pub fn with_settings(settings: &Value) -> Self {
        let values = json!({"module": "m", "settings": settings});
        let mut helm = command(&format!("helm template labels {CHART} -n labels -f -"));
        let mut objects = documents(&run(&mut helm, values.to_string()).exits(0).stdout);
        let policy = objects.iter().find(|object| object["kind"] == "ClusterAdmissionPolicy");
        let policy_spec = policy.unwrap()["spec"].clone();
        objects.retain(|object| object["apiVersion"] == "rbac.authorization.k8s.io/v1");
        Self { policy_spec, rbac: objects }
    }
}

/// The chart, installed for one sandbox's namespace alone.
pub struct Release<'s> {
    sandbox: &'s Sandbox<'s>,
    namespace: String,
    folder: TempDir,
    values: Value,
}

impl<'s> Release<'s> {
    pub fn install(sandbox: &'s Sandbox<'s>, settings: &str) -> Self {
        testhost::kubewarden::define_policies(&sandbox.plane.admin).unwrap();
        Self::with_values(sandbox, settings, json!({}))
    }

    /// `values` come on top of those that keep it to the sandbox.
    pub fn with_values(sandbox: &'s Sandbox<'s>, settings: &str, values: Value) -> Self {
        let namespace = format!("{}-system", sandbox.name);
        let metadata = json!({"name": namespace, "labels": {"pod-security.kubernetes.io/enforce": "restricted"}});
        sandbox
            .plane
            .admin
            .create(&json!({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata}))
            .unwrap();
        let release = Self { sandbox, namespace, folder: tempfile::tempdir().unwrap(), values };
        release.upgrade(settings);
        let token =
            release.as_admin(&format!("kubectl create token {}-controller", sandbox.name), "");
        let kubeconfig = sandbox.plane.kubeconfig_with(&[("controller", token.trim().to_owned())]);
        std::fs::write(release.folder.path().join("kubeconfig"), kubeconfig.to_string()).unwrap();
        release
    }

    pub fn as_admin(&self, line: &str, input: &str) -> String {
        let mut command = command(line);
        command.args(["-n", &self.namespace]).env("KUBECONFIG", &self.sandbox.plane.kubeconfig);
        run(command.env("KUBECACHEDIR", self.folder.path().join("cache")), input).exits(0).stdout
    }

    pub fn upgrade(&self, settings: &str) {
        let only = json!([{"key": "kubernetes.io/metadata.name", "operator": "In", "values": [self.sandbox.name]}]);
        let mut values = json!({"module": "m", "settings": yaml(settings), "namespaceExpressions": only, "controller": {"enabled": true, "image": "i"}});
        json_patch::merge(&mut values, &self.values);
        self.as_admin(
            &format!("helm upgrade --install {} {CHART} -f -", self.sandbox.name),
            &values.to_string(),
        );
    }

    pub fn start(&self, extra: &str) -> Replica {
        let deployment = yaml(&self.as_admin(
            &format!("kubectl get deployment {}-controller -o json", self.sandbox.name),
            "",
        ));
        let arguments = deployment["spec"]["template"]["spec"]["containers"][0]["args"]
            .as_array()
            .unwrap()
            .iter()
            .filter_map(Value::as_str);
        let arguments: Vec<_> =
            arguments.filter(|it| !it.starts_with("--listen")).chain([extra]).collect();
        // As the kubelet would mount it.
        let mounted = self.as_admin(&format!("kubectl get configmap {}-controller --ignore-not-found -o jsonpath={{.data.policy\\.yaml}}", self.sandbox.name), "");
        std::fs::write(self.folder.path().join("policy.yaml"), mounted).unwrap();
        Replica::start(
            &arguments
                .join(" ")
                .replace("/etc/label-propagator", &self.folder.path().display().to_string()),
            &self.folder.path().join("kubeconfig"),
            self.folder.path(),
        )
    }

    /// A replica that is ready and leads.
    pub fn leader(&self, extra: &str) -> Replica {
        self.start(extra).leading()
    }
}

pub struct Replica {
    process: Child,
    address: String,
    log: PathBuf,
}

impl Replica {
    /// It listens on loopback, and logs to a file in `folder`.
    pub fn start(arguments: &str, kubeconfig: &Path, folder: &Path) -> Self {
        let address = format!("127.0.0.1:{}", free_port().unwrap());
        let log = folder.join(&address);
        let mut controller = command(&format!("kubectl-propagate {arguments} --listen {address}"));
        controller.env("KUBECONFIG", kubeconfig).stderr(std::fs::File::create(&log).unwrap());
        let replica = Self { process: controller.spawn().unwrap(), address, log };
        until("/healthz", || replica.get("healthz").is_some());
        replica
    }

    /// A leader for one sandbox alone, which follows `folder/settings.json`.
    pub fn beside(sandbox: &Sandbox<'_>, settings: &Value, folder: &Path) -> Self {
        let (name, file) = (&sandbox.name, folder.join("settings.json"));
        std::fs::write(&file, settings.to_string()).unwrap();
        let arguments =
            format!("controller -n {name} --lease-namespace {name} --settings {}", file.display());
        Self::start(&arguments, &sandbox.plane.kubeconfig, folder).leading()
    }

    pub fn leading(self) -> Self {
        until("a ready leader", || self.get("readyz").is_some() && self.metric("leader") == 1);
        self
    }

    pub fn get(&self, path: &str) -> Option<String> {
        get(&format!("http://{}/{path}", self.address))
    }

    pub fn metric(&self, name: &str) -> i64 {
        let (metrics, prefix) = (self.get("metrics").unwrap(), format!("label_propagator_{name} "));
        metrics.lines().find_map(|line| line.strip_prefix(&prefix)).unwrap().parse().unwrap()
    }

    /// A write shows in the cluster before its reply is counted, so totals are read after this.
    pub fn rest(&self) {
        until("the queue to empty", || self.metric("queued_objects") == 0);
    }

    pub fn id(&self) -> u32 {
        self.process.id()
    }

    pub fn log(&self) -> String {
        std::fs::read_to_string(&self.log).unwrap()
    }

    /// Also checks that the log is JSON, and that RBAC refused nothing.
    pub fn terminate(mut self) {
        assert!(
            Command::new("kill").arg(self.process.id().to_string()).status().unwrap().success()
        );
        assert!(self.process.wait().unwrap().success());
        assert!(
            self.log()
                .lines()
                .all(|line| serde_json::from_str::<Value>(line).is_ok()
                    && !line.contains("forbidden"))
        );
    }
}

impl Drop for Replica {
    fn drop(&mut self) {
        self.process.kill().and_then(|()| self.process.wait()).ok();
        if std::thread::panicking() {
            let log = self.log();
            log.lines().rev().take(15).for_each(|line| eprintln!("{line}"));
        }
    }
}
