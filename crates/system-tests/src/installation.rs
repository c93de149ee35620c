//! The chart as helm installs it, and the controller run as its Pods would be.

use std::path::{Path, PathBuf};
use std::process::{Child, Command};

use serde_json::{Value, json};
use tempfile::TempDir;
use testhost::cluster::free_port;

use crate::browser::get;
use crate::program::{command, run};
use crate::sandbox::Sandbox;
use crate::{documents, eventually, until, yaml};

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
        Self::install_with(sandbox, settings, json!({}))
    }

    /// Like [`Self::with_values`], in a cluster that has Kubewarden's kind of policy.
    pub fn install_with(sandbox: &'s Sandbox<'s>, settings: &str, values: Value) -> Self {
        testhost::kubewarden::define_policies(&sandbox.plane.admin).unwrap();
        Self::with_values(sandbox, settings, values)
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

    /// The values take effect with the next [`Self::upgrade`].
    pub fn set(&mut self, values: &str) {
        json_patch::merge(&mut self.values, &yaml(values));
    }

    /// Sends a merge patch for the policy's `spec`, as somebody who goes past Helm would.
    pub fn edit_policy(&self, spec: &str) {
        let patch = json!({"spec": yaml(spec)});
        self.sandbox.plane.admin.send("PATCH", &self.policy_path(), Some(&patch)).unwrap();
    }

    pub fn policy(&self) -> Value {
        self.sandbox.plane.admin.get(&self.policy_path()).unwrap()
    }

    fn policy_path(&self) -> String {
        format!("/apis/policies.kubewarden.io/v1/clusteradmissionpolicies/{}", self.sandbox.name)
    }

    /// Waits for an Event on the policy, and returns its message.
    #[track_caller]
    pub fn policy_event(&self, reason: &str) -> String {
        let fields = format!("involvedObject.name={},reason={reason}", self.sandbox.name);
        let path = format!("/api/v1/namespaces/default/events?fieldSelector={fields}");
        eventually(reason, || {
            let events = self.sandbox.plane.admin.get(&path).unwrap();
            events["items"][0]["message"].as_str().map(str::to_owned)
        })
    }

    /// Takes a resource out of the controller's role, and returns the rules that the role had.
    pub fn revoke(&self, resource: &str) -> Vec<Value> {
        let role = self.sandbox.plane.admin.get(&self.role_path()).unwrap();
        let all = role["rules"].as_array().unwrap().clone();
        let mut others = all.clone();
        others.retain(|rule| rule["resources"][0] != resource);
        assert_ne!(others, all, "the role has no rule for {resource}");
        self.grant(&others);
        all
    }

    /// Replaces the rules of the controller's role.
    pub fn grant(&self, rules: &[Value]) {
        let patch = json!({"rules": rules});
        self.sandbox.plane.admin.send("PATCH", &self.role_path(), Some(&patch)).unwrap();
    }

    fn role_path(&self) -> String {
        format!("/apis/rbac.authorization.k8s.io/v1/clusterroles/{}-controller", self.sandbox.name)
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
            arguments.filter(|argument| !argument.starts_with("--listen")).chain([extra]).collect();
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

    /// Returns the status and the body of `/readyz`.
    pub fn readiness(&self) -> (u16, String) {
        let request = ureq::get(format!("http://{}/readyz", self.address));
        let request = request.config().proxy(None).http_status_as_error(false).build();
        let mut response = request.call().unwrap();
        (response.status().as_u16(), response.body_mut().read_to_string().unwrap())
    }

    #[track_caller]
    pub fn metric(&self, name: &str) -> i64 {
        self.series(name).unwrap_or_else(|| panic!("{name} is not exported"))
    }

    /// A series with labels is exported only once it has had a value.
    pub fn series(&self, name: &str) -> Option<i64> {
        let metrics = self.get("metrics").unwrap();
        let prefix = format!("label_propagator_{name} ");
        let value = metrics.lines().find_map(|line| line.strip_prefix(&prefix))?;
        Some(value.parse().unwrap())
    }

    /// Waits until a series has this value.
    #[track_caller]
    pub fn reports(&self, name: &str, value: i64) {
        until(&format!("{name} to be {value}"), || self.series(name) == Some(value));
    }

    /// Waits until it counts so many Pods in `state` for the label `key`, and has nothing left to do.
    /// That proves that it has seen the change which brought them there, and has acted if it is
    /// going to.
    #[track_caller]
    pub fn has_seen_pods(&self, count: i64, key: &str, state: &str) {
        self.reports(&format!(r#"pods{{key="{key}",field="labels",state="{state}"}}"#), count);
        self.rest();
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
