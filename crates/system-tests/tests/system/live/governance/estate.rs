//! A cluster of its own, which the chart's policies serve, and in which people may make namespaces.

use serde_json::{Value, json};
use system_tests::installation::{CHART, Replica};
use system_tests::program::{Ran, command, run};
use system_tests::sandbox::live_policy;
use system_tests::{documents, read, until, yaml};
use tempfile::TempDir;
use testhost::cluster::{Client, ControlPlane, Controllers, POLICY_SERVER};
use testhost::webhook::Webhook;

pub const PARENT: &str = "example.com/parent";

/// Each of these makes kubectl act as that person, with that person's rights alone.
pub const ANN_OF_CHECKOUT: &str = "--as=ann --as-group=tenants --as-group=checkout-devs";
pub const SAM_OF_SEARCH: &str = "--as=sam --as-group=tenants --as-group=search-devs";
pub const PAT_OF_PLATFORM: &str = "--as=pat --as-group=tenants --as-group=platform-admins";
pub const CLUSTER_ADMIN: &str = "";

pub fn recipe(name: &str) -> Value {
    yaml(&read(&format!("docs/recipes/{name}.yaml")))
}

pub struct Estate {
    pub plane: ControlPlane,
    pub settings: Value,
    webhooks: Vec<Webhook>,
    folder: TempDir,
}

impl Estate {
    /// The policies are not served yet, so that a test can make what is older than they are.
    pub fn new(settings: Value) -> Self {
        let plane = ControlPlane::start(Controllers::Running).unwrap();
        let folder = tempfile::tempdir().unwrap();
        let mut estate = Self { plane, settings: Value::Null, webhooks: Vec::new(), folder };
        estate.write_settings(settings);
        for line in [
            "create clusterrole tenants --verb=* --resource=namespaces,pods,deployments.apps",
            "create clusterrolebinding tenants --clusterrole=tenants --group=tenants",
        ] {
            estate.kubectl(CLUSTER_ADMIN, line).exits(0);
        }
        until("the tenants' role", || {
            estate.kubectl(SAM_OF_SEARCH, "auth can-i create namespaces").code == Some(0)
        });
        estate
    }

    /// Changes the values that the plugin and the controller read.
    pub fn write_settings(&mut self, settings: Value) {
        let values = json!({"module": "m", "settings": settings});
        std::fs::write(self.values_file(), values.to_string()).unwrap();
        self.settings = settings;
    }

    fn values_file(&self) -> String {
        self.folder.path().join("values.json").display().to_string()
    }

    /// Returns once the API server calls each policy that the chart renders.
    pub fn admit(&mut self) {
        let line = format!("helm template labels {CHART} -n labels -f {}", self.values_file());
        let mut policies = documents(&run(&mut command(&line), "").exits(0).stdout);
        for object in policies
            .iter()
            .filter(|object| object["apiVersion"] == "admissionregistration.k8s.io/v1")
        {
            let plural = if object["kind"] == "ValidatingAdmissionPolicy" {
                "policies"
            } else {
                "policybindings"
            };
            let path = format!("/apis/admissionregistration.k8s.io/v1/validatingadmission{plural}");
            self.plane.admin.send("POST", &path, Some(object)).unwrap();
        }
        policies.retain(|object| object["kind"] == "ClusterAdmissionPolicy");
        for policy in policies {
            let reader = Client::new(&self.plane.kubeconfig, Some(POLICY_SERVER)).unwrap();
            let webhook = Webhook::start(live_policy(reader, &policy["spec"]), 0).unwrap();
            let name = policy["metadata"]["name"].as_str().unwrap();
            self.plane.admin.create(&webhook.configuration(name, &policy["spec"])).unwrap();
            until("the webhook to be called", || {
                for kind in ["Namespace", "Node"] {
                    self.send(CLUSTER_ADMIN, "create --dry-run=server", &object(kind, "probe", ""));
                }
                webhook.requests() > 0
            });
            self.webhooks.push(webhook);
        }
    }

    /// The webhooks stay registered, and nothing answers them.
    pub fn stop_the_policy_server(&mut self) {
        self.webhooks.clear();
    }

    pub fn start_controller(&self) -> Replica {
        let file = self.values_file();
        let arguments = format!("controller -A --lease-namespace kube-system --settings {file}");
        Replica::start(&arguments, &self.plane.kubeconfig, self.folder.path()).leading()
    }

    pub fn run(&self, line: &str, input: &str) -> Ran {
        let mut command = command(line);
        command.env("KUBECONFIG", &self.plane.kubeconfig);
        run(command.env("KUBECACHEDIR", self.folder.path().join("cache")), input)
    }

    pub fn plugin(&self, arguments: &str) -> Ran {
        self.run(&format!("kubectl-propagate {arguments} --settings {}", self.values_file()), "")
    }

    pub fn kubectl(&self, person: &str, arguments: &str) -> Ran {
        self.run(&format!("kubectl {arguments} {person}"), "")
    }

    pub fn send(&self, person: &str, verb: &str, object: &Value) -> Ran {
        self.run(&format!("kubectl {verb} -f - -o json {person}"), &object.to_string())
    }

    /// `labels` is the inside of a YAML map.
    pub fn create_namespace(&self, person: &str, name: &str, labels: &str) -> Ran {
        let created = self.send(person, "create", &object("Namespace", name, labels));
        if created.code == Some(0) {
            let account = format!("/api/v1/namespaces/{name}/serviceaccounts/default");
            until("the service account", || self.plane.admin.get(&account).is_ok());
        }
        created
    }

    /// Creates a Pod, and returns it as it is stored.
    pub fn run_pod(&self, person: &str, namespace: &str, name: &str) -> Value {
        let line = format!("run {name} --image=app -n {namespace} -o json");
        self.kubectl(person, &line).exits(0).json()
    }

    /// `path` follows `/api/v1/`.
    pub fn label_of(&self, path: &str, key: &str) -> Value {
        let mut object = self.plane.admin.get(&format!("/api/v1/{path}")).unwrap();
        object["metadata"]["labels"][key].take()
    }

    /// Returns the Namespaces and Pods of the whole cluster.
    pub fn objects(&self) -> Vec<Value> {
        let list = |resource| self.plane.admin.get(&format!("/api/v1/{resource}")).unwrap();
        let lists = ["namespaces", "pods"].map(list);
        lists.iter().flat_map(|list| list["items"].as_array().unwrap().clone()).collect()
    }
}

/// `labels` is the inside of a YAML map.
pub fn object(kind: &str, name: &str, labels: &str) -> Value {
    let metadata = json!({"name": name, "labels": yaml(&format!("{{{labels}}}"))});
    json!({"apiVersion": "v1", "kind": kind, "metadata": metadata})
}
