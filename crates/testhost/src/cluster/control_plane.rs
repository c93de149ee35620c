//! etcd, kube-apiserver and kube-controller-manager, with a stand-in for the kubelets. There is no
//! scheduler.

use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use anyhow::Context;
use k8s_openapi::api::authentication::v1::TokenRequest;
use propagator_documents::to_yaml;
use serde_json::{Value, json};

use super::{Client, Process, ScratchDir, Watch, free_port, kubelet, wait_for};

/// The context of a policy server that may read everything.
pub const POLICY_SERVER: &str = "policy-server";
/// The context of a policy server with Kubewarden's default role, which reads no workloads.
pub const RESTRICTED_POLICY_SERVER: &str = "restricted-policy-server";
/// The context of a user without any role.
pub const NOBODY: &str = "nobody";
const ADMIN: &str = "admin";
const CONTROLLER_MANAGER: &str = "system:kube-controller-manager";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Controllers {
    Running,
    /// Objects stay exactly as they are created.
    Absent,
}

/// Stops when dropped, or when this process ends in any way. Fields drop in this order.
pub struct ControlPlane {
    _kubelet: Option<Watch>,
    _controller_manager: Option<Process>,
    api_server: Mutex<Option<Process>>,
    _etcd: Process,
    api_server_arguments: Vec<String>,
    server_url: String,
    pub admin: Client,
    /// Its current context is an administrator's.
    pub kubeconfig: PathBuf,
    folder: ScratchDir,
}

impl ControlPlane {
    pub fn start(controllers: Controllers) -> anyhow::Result<Self> {
        let folder = ScratchDir::new()?;
        let file = |name: &str| folder.path().join(name).display().to_string();
        let (etcd_url, peer_url) = (loopback_url("http")?, loopback_url("http")?);
        let etcd_arguments = [
            format!("--data-dir={}", file("etcd")),
            format!("--listen-client-urls={etcd_url}"),
            format!("--advertise-client-urls={etcd_url}"),
            format!("--listen-peer-urls={peer_url}"),
            format!("--initial-advertise-peer-urls={peer_url}"),
            format!("--initial-cluster=default={peer_url}"),
            "--unsafe-no-fsync".into(),
        ];
        let etcd = Process::start("etcd", &etcd_arguments, file("etcd.log").into())?;

        let tokens = write_credentials(folder.path())?;
        let port = free_port()?;
        let server_url = format!("https://127.0.0.1:{port}");
        let mut api_server_arguments = vec![
            format!("--etcd-servers={etcd_url}"),
            format!("--secure-port={port}"),
            format!("--tls-cert-file={}", file("server.crt")),
            format!("--tls-private-key-file={}", file("server.key")),
            format!("--token-auth-file={}", file("tokens.csv")),
            format!("--service-account-key-file={}", file("accounts.pub")),
            format!("--service-account-signing-key-file={}", file("accounts.key")),
            format!("--service-account-issuer={server_url}"),
            "--bind-address=127.0.0.1".into(),
            "--advertise-address=127.0.0.1".into(),
            "--endpoint-reconciler-type=none".into(),
            "--authorization-mode=RBAC".into(),
            "--allow-privileged".into(),
            "--service-cluster-ip-range=10.96.0.0/16".into(),
        ];
        if passes_binding_labels()? {
            api_server_arguments.push("--feature-gates=PodTopologyLabelsAdmission=true".into());
        }
        if controllers == Controllers::Absent {
            api_server_arguments.push("--disable-admission-plugins=ServiceAccount".into());
        }
        let kubeconfig = folder.path().join("kubeconfig");
        std::fs::write(&kubeconfig, to_yaml(&kubeconfig_for(&server_url, folder.path(), &tokens)))?;

        let admin = Client::new(&kubeconfig, None)?;
        let api_server = Mutex::default();
        let mut plane = Self {
            _kubelet: None,
            _controller_manager: None,
            api_server,
            _etcd: etcd,
            api_server_arguments,
            server_url,
            admin,
            kubeconfig,
            folder,
        };
        plane.restart_api_server()?;
        plane.grant_default_role()?;
        if controllers == Controllers::Running {
            plane._controller_manager = Some(plane.start_controllers(&tokens)?);
            plane._kubelet = Some(kubelet::start(&plane.admin));
        }
        Ok(plane)
    }

    /// Kills the API server if it runs, and returns when a new one is ready.
    pub fn restart_api_server(&self) -> anyhow::Result<()> {
        let mut running = self.api_server.lock().unwrap_or_else(PoisonError::into_inner);
        *running = None;
        let log = self.folder.path().join("kube-apiserver.log");
        let process =
            running.insert(Process::start("kube-apiserver", &self.api_server_arguments, log)?);
        wait_for("the API server", || self.admin.send("GET", "/readyz", None).ok())
            .with_context(|| process.last_words())?;
        Ok(())
    }

    /// As in a real cluster, each controller acts under a service account of its own.
    fn start_controllers(&self, tokens: &[(&str, String)]) -> anyhow::Result<Process> {
        let kubeconfig = self.folder.path().join("controllers.kubeconfig");
        let own =
            Vec::from_iter(tokens.iter().filter(|(user, _)| *user == CONTROLLER_MANAGER).cloned());
        std::fs::write(&kubeconfig, to_yaml(&self.kubeconfig_with(&own)))?;
        let controllers = "deployment,replicaset,replicationcontroller,statefulset,daemonset,job,cronjob,serviceaccount,namespace,garbagecollector";
        let arguments = [
            format!("--kubeconfig={}", kubeconfig.display()),
            "--use-service-account-credentials".into(),
            format!("--controllers={controllers}"),
            "--secure-port=0".into(),
            "--leader-elect=false".into(),
            "--kube-api-qps=100".into(),
            "--kube-api-burst=200".into(),
        ];
        let process = Process::start(
            "kube-controller-manager",
            &arguments,
            self.folder.path().join("controllers.log"),
        )?;
        let account = || self.admin.get("/api/v1/namespaces/default/serviceaccounts/default").ok();
        wait_for("the controllers", account).with_context(|| process.last_words())?;
        Ok(process)
    }

    fn grant_default_role(&self) -> anyhow::Result<()> {
        let (api_version, metadata) =
            ("rbac.authorization.k8s.io/v1", json!({"name": RESTRICTED_POLICY_SERVER}));
        let rule = json!({"apiGroups": [""], "resources": ["namespaces", "pods", "services"], "verbs": ["get", "list", "watch"]});
        self.admin.create(&json!({"apiVersion": api_version, "kind": "ClusterRole", "metadata": metadata, "rules": [rule]}))?;
        self.admin.create(&json!({
            "apiVersion": api_version, "kind": "ClusterRoleBinding", "metadata": metadata,
            "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": RESTRICTED_POLICY_SERVER},
            "subjects": [{"kind": "User", "name": RESTRICTED_POLICY_SERVER}],
        }))?;
        Ok(())
    }

    /// Creates a service account, which has no role yet, and returns a client that acts as it.
    pub fn new_account(&self, namespace: &str, name: &str) -> anyhow::Result<Client> {
        let accounts = format!("/api/v1/namespaces/{namespace}/serviceaccounts");
        self.admin.send("POST", &accounts, Some(&json!({"metadata": {"name": name}})))?;
        let request = json!({"spec": {}});
        let issued =
            self.admin.send("POST", &format!("{accounts}/{name}/token"), Some(&request))?;
        let issued: TokenRequest = serde_json::from_str(&issued)?;
        let token = issued.status.context("the API server issued no token")?.token;
        let kubeconfig = self.folder.path().join(format!("{namespace}.{name}.kubeconfig"));
        std::fs::write(&kubeconfig, to_yaml(&self.kubeconfig_with(&[(name, token)])))?;
        Client::new(&kubeconfig, None)
    }

    /// A kubeconfig with one context for each name and token, the first of them current.
    pub fn kubeconfig_with(&self, tokens: &[(&str, String)]) -> Value {
        kubeconfig_for(&self.server_url, self.folder.path(), tokens)
    }
}

/// Whether the API server on PATH has the gate by which a Binding's labels reach its Pod. It is on by
/// default from 1.35.
pub fn passes_binding_labels() -> anyhow::Result<bool> {
    let help = std::process::Command::new("kube-apiserver")
        .arg("--help")
        .output()
        .context("cannot run kube-apiserver")?;
    Ok(String::from_utf8_lossy(&help.stdout).contains("PodTopologyLabelsAdmission"))
}

fn loopback_url(scheme: &str) -> anyhow::Result<String> {
    Ok(format!("{scheme}://127.0.0.1:{}", free_port()?))
}

/// Writes the server's keys and its users, and returns the users' tokens.
fn write_credentials(folder: &Path) -> anyhow::Result<Vec<(&'static str, String)>> {
    let server = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()])?;
    let accounts = rcgen::KeyPair::generate()?;
    let (mut tokens, mut table) = (Vec::new(), String::new());
    for (user, group) in [
        (ADMIN, "system:masters"),
        (POLICY_SERVER, "system:masters"),
        (RESTRICTED_POLICY_SERVER, "none"),
        (NOBODY, "none"),
        (CONTROLLER_MANAGER, "none"),
    ] {
        // A fresh key is the randomness at hand.
        let token: String = rcgen::KeyPair::generate()?.public_key_raw()[1..17]
            .iter()
            .map(|byte| format!("{byte:02x}"))
            .collect();
        table += &format!("{token},{user},{user},{group}\n");
        tokens.push((user, token));
    }
    for (name, content) in [
        ("server.crt", server.cert.pem()),
        ("server.key", server.signing_key.serialize_pem()),
        ("accounts.pub", accounts.public_key_pem()),
        ("accounts.key", accounts.serialize_pem()),
        ("tokens.csv", table),
    ] {
        std::fs::write(folder.join(name), content)?;
    }
    Ok(tokens)
}

fn kubeconfig_for(server_url: &str, folder: &Path, tokens: &[(&str, String)]) -> Value {
    let contexts = tokens
        .iter()
        .map(|(user, _)| json!({"name": user, "context": {"cluster": "loopback", "user": user}}));
    let users = tokens.iter().map(|(user, token)| json!({"name": user, "user": {"token": token}}));
    json!({
        "apiVersion": "v1",
        "kind": "Config",
        "clusters": [{"name": "loopback", "cluster": {"server": server_url, "certificate-authority": folder.join("server.crt")}}],
        "users": Value::from_iter(users),
        "contexts": Value::from_iter(contexts),
        "current-context": tokens.first().map(|(user, _)| user),
    })
}
