//! The controller of one life. It has a service account and a proxy of its own, so that its grants
//! and its connections can fail without harm to any other test.

use serde_json::{Value, json};
use system_tests::installation::Replica;
use system_tests::proxy::Proxy;
use system_tests::sandbox::Sandbox;
use system_tests::until;
use tempfile::TempDir;

/// The resources that the controller is granted, each with its API group.
const GRANTS: [(&str, &str); 17] = [
    ("", "namespaces"),
    ("", "nodes"),
    ("", "persistentvolumeclaims"),
    ("", "pods"),
    ("", "replicationcontrollers"),
    ("", "services"),
    ("apps", "daemonsets"),
    ("apps", "deployments"),
    ("apps", "replicasets"),
    ("apps", "statefulsets"),
    ("batch", "*"),
    ("coordination.k8s.io", "leases"),
    ("events.k8s.io", "events"),
    ("networking.k8s.io", "ingresses"),
    ("networking.k8s.io", "networkpolicies"),
    ("policy", "poddisruptionbudgets"),
    ("resource.k8s.io", "resourceclaims"),
];

/// Writes are slow enough for a kill to fall between two of them, and a successor leads soon.
const PACE: &str = "--concurrency 1 --qps 10 --lease-seconds 9";

pub struct Controller<'s> {
    /// It is `None` while the controller is dead.
    replica: Option<Replica>,
    pub proxy: Proxy,
    sandbox: &'s Sandbox<'s>,
    /// The API groups of the settings' custom kinds, which another test may have defined.
    custom_groups: Vec<Value>,
    was_refused: bool,
    folder: TempDir,
}

impl<'s> Controller<'s> {
    /// Returns once it is ready and leads.
    pub fn install(sandbox: &'s Sandbox<'s>, settings: &Value) -> Self {
        let name = &sandbox.name;
        sandbox.kubectl("create serviceaccount controller");
        sandbox.kubectl(&format!(
            "create clusterrolebinding {name} --clusterrole={name} --serviceaccount={name}:controller"
        ));
        let token = sandbox.kubectl("create token controller").stdout.trim().to_owned();
        let mut kubeconfig = sandbox.plane.kubeconfig_with(&[("controller", token)]);
        let cluster = &mut kubeconfig["clusters"][0]["cluster"];
        let (_, port) = cluster["server"].as_str().unwrap().rsplit_once(':').unwrap();
        let proxy = Proxy::to(port.parse().unwrap());
        cluster["proxy-url"] = format!("http://{}", proxy.address).into();
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("kubeconfig"), kubeconfig.to_string()).unwrap();

        let custom_kinds = settings["customKinds"].as_array().into_iter().flatten();
        let custom_groups = custom_kinds.map(|kind| kind["group"].clone()).collect();
        let mut controller =
            Self { replica: None, proxy, sandbox, custom_groups, was_refused: false, folder };
        controller.grant_all();
        controller.write_settings(&settings.to_string());
        controller.start();
        controller
    }

    pub fn replica(&self) -> &Replica {
        self.replica.as_ref().expect("the controller runs")
    }

    pub fn is_ready(&self) -> bool {
        self.replica().get("readyz").is_some()
    }

    pub fn write_settings(&self, text: &str) {
        std::fs::write(self.folder.path().join("settings.json"), text).unwrap();
    }

    pub fn start(&mut self) {
        let folder = self.folder.path();
        let name = &self.sandbox.name;
        let settings = folder.join("settings.json");
        let arguments = format!(
            "controller -n {name} --lease-namespace {name} --settings {} {PACE}",
            settings.display()
        );
        self.replica =
            Some(Replica::start(&arguments, &folder.join("kubeconfig"), folder).leading());
    }

    pub fn kill(&mut self) {
        self.replica = None;
    }

    /// Stops it for good. Unless a grant was revoked, RBAC must have refused it nothing.
    pub fn uninstall(&mut self) {
        let replica = self.replica.take().expect("the controller runs");
        if !self.was_refused {
            replica.terminate();
        }
    }

    pub fn revoke(&mut self, resource: &str) {
        self.was_refused = true;
        self.grant_all_but(Some(resource));
    }

    pub fn grant_all(&self) {
        self.grant_all_but(None);
        let name = &self.sandbox.name;
        let question =
            format!("kubectl auth can-i list pods --as=system:serviceaccount:{name}:controller");
        until("the role to take effect", || self.sandbox.run(&question, "").code == Some(0));
    }

    fn grant_all_but(&self, revoked: Option<&str>) {
        let verbs = ["get", "list", "watch", "patch", "create"];
        let rule = |group: Value, resource: &str| json!({"apiGroups": [group], "resources": [resource], "verbs": verbs});
        let mut rules = Vec::new();
        for (group, resource) in GRANTS {
            if Some(resource) != revoked {
                rules.push(rule(group.into(), resource));
            }
        }
        rules.extend(self.custom_groups.iter().map(|group| rule(group.clone(), "*")));
        let role = json!({
            "apiVersion": "rbac.authorization.k8s.io/v1",
            "kind": "ClusterRole",
            "metadata": {"name": self.sandbox.name},
            "rules": rules,
        });
        self.sandbox.send("apply", &role);
    }
}
