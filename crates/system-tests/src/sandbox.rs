//! A namespace of its own on a real control plane, with the module as its webhook if asked.

use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use testhost::cluster::{Client, ControlPlane, Controllers, LiveResources, POLICY_SERVER, Watch};
use testhost::webhook::{Policy, Webhook};

use crate::program::{Ran, command, run};
use crate::tenant::service;
use crate::{module, until, yaml};

pub const TEAM: &str = "propagatedLabels: [team]";

/// Started by the first test that needs it, and stopped when the test process ends.
pub fn shared_plane() -> &'static ControlPlane {
    static PLANE: LazyLock<ControlPlane> =
        LazyLock::new(|| ControlPlane::start(Controllers::Running).unwrap());
    &PLANE
}

/// A second one, in which no test installs a ClusterAdmissionPolicy. So `remove` finds none there.
pub fn plane_without_policies() -> &'static ControlPlane {
    static PLANE: LazyLock<ControlPlane> =
        LazyLock::new(|| ControlPlane::start(Controllers::Running).unwrap());
    &PLANE
}

pub struct Sandbox<'p> {
    pub plane: &'p ControlPlane,
    pub name: String,
    webhook: Option<Webhook>,
}

impl Sandbox<'static> {
    /// A namespace labelled `team=old`.
    pub fn new(name: &str) -> Self {
        Self::on(shared_plane(), name)
    }
}

impl<'p> Sandbox<'p> {
    pub fn on(plane: &'p ControlPlane, name: &str) -> Self {
        let namespace = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": {"team": "old"}}});
        plane.admin.create(&namespace).unwrap();
        until("the service account", || {
            plane.admin.get(&format!("/api/v1/namespaces/{name}/serviceaccounts/default")).is_ok()
        });
        Self { plane, name: name.to_owned(), webhook: None }
    }

    pub fn admit(&mut self, settings: &str) {
        self.admit_as(POLICY_SERVER, settings, &[]);
    }

    /// Claims, Services, NetworkPolicies and budgets go through the policy too.
    pub fn admit_more(&mut self, settings: &str) {
        let more = "{apiGroups: ['', networking.k8s.io, policy], apiVersions: [v1], operations: [CREATE, UPDATE],
            resources: [persistentvolumeclaims, services, networkpolicies, poddisruptionbudgets]}";
        self.admit_as(POLICY_SERVER, settings, &[yaml(more)]);
    }

    /// `reader` is the context that look-ups are made as. `rules` come on top of the module's.
    pub fn admit_as(&mut self, reader: &str, settings: &str, rules: &[Value]) {
        let mut spec = self.spec(settings);
        spec["rules"].as_array_mut().unwrap().extend_from_slice(rules);
        self.serve(live_policy(self.client(reader), &spec), &spec);
    }

    /// The `spec` of a policy with these settings, for this namespace alone.
    pub fn spec(&self, settings: &str) -> Value {
        let mut spec = module().spec_with(yaml(settings)).unwrap();
        spec["namespaceSelector"] = self.selector();
        spec
    }

    /// Returns once the API server calls `policy`, for what `spec` selects.
    pub fn serve(&mut self, policy: Policy, spec: &Value) {
        let webhook = Webhook::start(policy, 0).unwrap();
        self.plane.admin.create(&webhook.configuration(&self.name, spec)).unwrap();
        until("the webhook to be called", || {
            self.probe();
            webhook.requests() > 0
        });
        self.webhook = Some(webhook);
    }

    /// Gives the running webhook other settings.
    pub fn resettle(&self, settings: &Value) {
        let spec = module().spec_with(settings.clone()).unwrap();
        let policy = live_policy(self.client(POLICY_SERVER), &spec);
        self.webhook.as_ref().unwrap().replace(policy).unwrap();
    }

    /// Unregisters the webhook, and returns once the API server admits a Pod without calling it.
    pub fn dismiss(&self) {
        self.kubectl(&format!("delete mutatingwebhookconfiguration {}", self.name));
        let webhook = self.webhook.as_ref().unwrap();
        until("the webhook to be left alone", || {
            let requests = webhook.requests();
            self.probe().is_some() && webhook.requests() == requests
        });
    }

    fn client(&self, context: &str) -> Client {
        Client::new(&self.plane.kubeconfig, Some(context)).unwrap()
    }

    /// A namespace selector for this namespace alone.
    pub fn selector(&self) -> Value {
        json!({"matchExpressions": [{"key": "kubernetes.io/metadata.name", "operator": "In", "values": [self.name]}]})
    }

    /// The labels that admission would give a new Pod now.
    pub fn probe(&self) -> Option<Value> {
        let path = format!("/api/v1/namespaces/{}/pods?dryRun=All", self.name);
        let pod = json!({"metadata": {"name": "probe"}, "spec": {"containers": [{"name": "app", "image": "app"}]}});
        let created: Value =
            serde_json::from_str(&self.plane.admin.send("POST", &path, Some(&pod)).ok()?).unwrap();
        Some(created["metadata"]["labels"].clone())
    }

    /// Sets the namespace's `team`, or removes it. The webhook's cache may still hold the old one.
    pub fn label(&self, team: Option<&str>) {
        self.patch_namespace(&json!({"labels": {"team": team}}));
    }

    /// Like [`Self::label`], and waits until admission has seen it.
    pub fn relabel(&self, team: Option<&str>) {
        self.relabel_key("team", team);
    }

    pub fn relabel_key(&self, key: &str, value: Option<&str>) {
        self.patch_namespace(&json!({"labels": {key: value}}));
        until("the cache to expire", || {
            self.probe().is_some_and(|labels| labels[key].as_str() == value)
        });
    }

    pub fn patch_namespace(&self, metadata: &Value) {
        let path = format!("/api/v1/namespaces/{}", self.name);
        self.plane.admin.send("PATCH", &path, Some(&json!({"metadata": metadata}))).unwrap();
    }

    /// Runs a kubectl-like command line against this namespace.
    pub fn run(&self, line: &str, input: &str) -> Ran {
        let mut command = command(line);
        command.args(["-n", &self.name]).env("KUBECONFIG", &self.plane.kubeconfig);
        run(command.env("KUBECACHEDIR", self.plane.kubeconfig.with_file_name("cache")), input)
    }

    #[track_caller]
    pub fn kubectl(&self, arguments: &str) -> Ran {
        self.run(&format!("kubectl {arguments}"), "").exits(0)
    }

    /// `replace` loses to any controller that writes between its read and its write. That is no
    /// refusal, so it is sent again, as the API server advises. Any other verb must pass at once.
    #[track_caller]
    pub fn send(&self, verb: &str, object: &Value) -> Ran {
        let attempt = || self.run(&format!("kubectl {verb} -f -"), &object.to_string());
        let has_lost = |ran: &Ran| ran.stderr.contains("the object has been modified");
        let retries = if verb.split_whitespace().next() == Some("replace") { 4 } else { 0 };
        (0..retries).map(|_| attempt()).find(|ran| !has_lost(ran)).unwrap_or_else(attempt).exits(0)
    }

    /// Returns once it is gone. kubectl's own wait can miss that, and then never ends, if a
    /// StatefulSet makes a Pod of the same name at once.
    #[track_caller]
    pub fn delete_pod(&self, pod: &Value) -> Ran {
        let (name, uid) = (pod["metadata"]["name"].as_str().unwrap(), &pod["metadata"]["uid"]);
        let ran = self.kubectl(&format!("delete pod {name} --wait=false"));
        until("the Pod to go", || !uids(&self.list("pods")).contains(&uid));
        ran
    }

    /// Every object of a built-in resource, such as `pods`.
    pub fn list(&self, resource: &str) -> Vec<Value> {
        let base = match resource {
            "deployments"
            | "replicasets"
            | "statefulsets"
            | "daemonsets"
            | "controllerrevisions" => "apis/apps/v1",
            "jobs" | "cronjobs" => "apis/batch/v1",
            _ => "api/v1",
        };
        let list =
            self.plane.admin.get(&format!("/{base}/namespaces/{}/{resource}", self.name)).unwrap();
        list["items"].as_array().unwrap().clone()
    }

    /// Those of [`Self::list`] that have the label `app`.
    pub fn of_app(&self, resource: &str, app: &str) -> Vec<Value> {
        let mut objects = self.list(resource);
        objects.retain(|object| object["metadata"]["labels"]["app"] == app);
        objects
    }

    #[track_caller]
    pub fn only(&self, resource: &str) -> Value {
        let mut items = self.list(resource);
        assert_eq!(items.len(), 1, "there should be one of {resource}");
        items.remove(0)
    }

    /// Waits for `count` Pods and for the controllers to come to rest, and returns the Pods.
    #[track_caller]
    pub fn pods(&self, count: usize) -> Vec<Value> {
        until(&format!("{count} Pods"), || self.list("pods").len() >= count);
        self.settle();
        let pods = self.list("pods");
        assert_eq!(pods.len(), count, "Pods");
        pods
    }

    /// The resource version of every workload and Pod.
    pub fn versions(&self) -> Vec<Value> {
        let resources = [
            "pods",
            "replicasets",
            "deployments",
            "statefulsets",
            "daemonsets",
            "jobs",
            "cronjobs",
            "replicationcontrollers",
        ];
        resources
            .into_iter()
            .flat_map(|resource| self.list(resource))
            .map(|object| object["metadata"]["resourceVersion"].clone())
            .collect()
    }

    /// Whether Kubernetes' controllers report that they have acted on the newest `spec` of every
    /// workload. A controller may stop reporting on one that is being deleted.
    pub fn workloads_are_observed(&self) -> bool {
        let resources =
            ["deployments", "replicasets", "statefulsets", "daemonsets", "replicationcontrollers"];
        resources.into_iter().flat_map(|resource| self.list(resource)).all(|workload| {
            let metadata = &workload["metadata"];
            metadata["deletionTimestamp"].is_string()
                || workload["status"]["observedGeneration"] == metadata["generation"]
        })
    }

    /// Waits until Kubernetes' controllers have seen every workload as it is, and nothing is written
    /// any more. A fight between controllers never gets there. This proves nothing about our own
    /// controller: for that, see [`crate::installation::Replica::has_seen_pods`].
    #[track_caller]
    pub fn settle(&self) {
        let (mut versions, mut since, mut changes) = (self.versions(), Instant::now(), 0);
        until("the controllers to come to rest", || {
            let now = self.versions();
            if now != versions {
                (versions, since, changes) = (now, Instant::now(), changes + 1);
            }
            assert!(changes < 40, "the controllers do not come to rest");
            since.elapsed() > Duration::from_secs(1)
                && self.workloads_are_observed()
                && self.versions() == versions
        });
    }

    /// A made-up Node, which only this sandbox's DaemonSets select.
    pub fn add_node(&self) {
        let metadata = json!({"name": self.name, "labels": {"sandbox": self.name, "topology.kubernetes.io/zone": "zone-a", "rack": "r1"}});
        self.plane
            .admin
            .create(&json!({"apiVersion": "v1", "kind": "Node", "metadata": metadata}))
            .unwrap();
    }

    /// Stands in for the scheduler until the result is dropped: binds each Pod to [`Self::add_node`]'s.
    pub fn schedule(&self) -> Watch {
        let (client, name) = (self.plane.admin.clone(), self.name.clone());
        self.plane.admin.watch_pods(Some(&self.name), move |pod| {
            let (pod_name, uid) = (pod["metadata"]["name"].as_str().unwrap(), &pod["metadata"]["uid"]);
            if pod["spec"]["nodeName"].is_null() {
                let binding = json!({"metadata": {"name": pod_name, "uid": uid}, "target": {"kind": "Node", "name": name}});
                let path = format!("/api/v1/namespaces/{name}/pods/{pod_name}/binding");
                // By now it may be bound, or gone.
                client.send("POST", &path, Some(&binding)).ok();
            }
        })
    }

    /// A Pod, or a workload of one Pod, named after its kind, that selects by `labels`.
    pub fn workload(&self, kind: &str, labels: &str) -> Value {
        let (name, labels) = (kind.to_lowercase(), yaml(labels));
        let mut pod = json!({"containers": [{"name": "app", "image": "app:1"}], "tolerations": [{"operator": "Exists"}]});
        pod["nodeSelector"] = json!({"sandbox": self.name});
        pod["restartPolicy"] = if kind.ends_with("Job") { "Never" } else { "Always" }.into();
        let template = json!({"metadata": {"labels": labels}, "spec": pod});
        let (api_version, spec) = match kind {
            "Pod" => ("v1", pod),
            "ReplicationController" => ("v1", json!({"selector": labels, "template": template})),
            "Job" => ("batch/v1", json!({"template": template})),
            "CronJob" => (
                "batch/v1",
                json!({"schedule": "0 0 1 1 *", "jobTemplate": {"spec": {"template": template}}}),
            ),
            _ => ("apps/v1", json!({"selector": {"matchLabels": labels}, "template": template})),
        };
        json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name, "labels": labels}, "spec": spec})
    }

    /// Creates a [`Self::workload`] that selects by its own name, and returns its manifest.
    pub fn create(&self, kind: &str) -> Value {
        let manifest = self.workload(kind, &format!("{{app: {}}}", kind.to_lowercase()));
        self.send("create", &manifest);
        manifest
    }

    /// Creates a Service with this selector.
    pub fn service(&self, name: &str, selector: &Value) -> Ran {
        self.run("kubectl create -f -", &service(name, selector).to_string())
    }

    /// Waits until every workload has all its Pods, from its newest template unless it is paused.
    pub fn rolled_out(&self) {
        let is_done = |workload: &Value| {
            let (spec, status) = (&workload["spec"], &workload["status"]);
            let count =
                |names: [&str; 2]| names.iter().find_map(|name| status[name].as_u64()).unwrap_or(0);
            let wanted = spec["replicas"].as_u64().unwrap_or(1);
            status["observedGeneration"] == workload["metadata"]["generation"]
                && count(["replicas", "currentNumberScheduled"]) == wanted
                && count(["readyReplicas", "numberReady"]) == wanted
                && (spec["paused"] == true
                    || count(["updatedReplicas", "updatedNumberScheduled"]) == wanted)
        };
        until("the rollouts to finish", || {
            ["deployments", "statefulsets", "daemonsets"]
                .iter()
                .flat_map(|resource| self.list(resource))
                .all(|object| is_done(&object))
        });
    }

    /// A Pod has resources of its own from Kubernetes 1.34.
    pub fn has_pod_level_resources(&self) -> bool {
        self.minor_version() >= 34
    }

    /// Kubelets resize Pods, and say so in their status, from Kubernetes 1.33.
    pub fn has_resizes(&self) -> bool {
        self.minor_version() >= 33
    }

    /// Returns the cluster's version as Pod Security Admission spells it, such as `v1.34`.
    pub fn kubernetes_version(&self) -> String {
        format!("v1.{}", self.minor_version())
    }

    fn minor_version(&self) -> u32 {
        self.plane.admin.get("/version").unwrap()["minor"].as_str().unwrap().parse().unwrap()
    }

    /// Installs a CustomResourceDefinition that accepts anything.
    pub fn define(&self, group: &str, kind: &str, plural: &str, scope: &str) {
        testhost::kubewarden::define(&self.plane.admin, group, kind, plural, scope).unwrap();
        until("the new kind", || {
            self.run(&format!("kubectl get {plural}.{group}"), "").code == Some(0)
        });
    }
}

/// The label module as `spec` describes it, with its look-ups made by `reader`.
pub fn live_policy(reader: Client, spec: &Value) -> Policy {
    Policy::of(module(), spec, Arc::new(LiveResources::new(reader))).unwrap()
}

pub fn team(object: &Value) -> Option<&str> {
    object["metadata"]["labels"]["team"].as_str()
}

pub fn template_team(workload: &Value) -> Option<&str> {
    team(&workload["spec"]["template"])
}

pub fn uids(objects: &[Value]) -> Vec<&Value> {
    objects.iter().map(|object| &object["metadata"]["uid"]).collect()
}
