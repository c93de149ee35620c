//! The drained cluster: in each namespace a Deployment, its ReplicaSet, a Pod to admit, five
//! Services, two NetworkPolicies and a budget. The workloads are those that a real API server sent.

use std::fmt::{self, Display};
use std::sync::Arc;

use anyhow::ensure;
use propagator_documents::read_one;
use serde_json::{Value, json};
use testhost::capabilities::{Capabilities, GetResource, Grant, ListResources, Resources};
use testhost::module::Module;
use testhost::review;

pub const NAMESPACES: usize = 600;
/// The label that is propagated.
pub const KEY: &str = "cost-center";
/// Objects are built once, for this namespace. Its name is then replaced in their text.
const MODEL: usize = 0;
const OLD_VALUE: &str = "closed-budget";

/// What the Pod's template says about the label.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Template {
    Current,
    /// The workload is older than the policy.
    Missing,
    /// The namespace has been relabelled since the last rollout.
    Old,
    /// Since then, `sync` or the controller has seen the workload.
    Synced,
}

impl Template {
    pub const ALL: [Self; 4] = [Self::Current, Self::Missing, Self::Synced, Self::Old];
}

impl Display for Template {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Self::Current => "has the label",
            Self::Missing => "lacks it",
            Self::Synced => "has an old value",
            Self::Old => "has an old value, and no sync has run",
        })
    }
}

/// A kind that selects Pods.
#[derive(Clone, Copy)]
pub struct Dependents {
    pub api_version: &'static str,
    pub kind: &'static str,
    pub resource: &'static str,
    /// Returns the `spec` of the one with this name. None selects by the propagated label.
    spec: fn(&str) -> Value,
    pub names: &'static [&'static str],
}

impl Dependents {
    pub const ALL: [Self; 3] = [
        Self {
            api_version: "v1",
            kind: "Service",
            resource: "services",
            spec: service_spec,
            names: &["web", "catalogue", "orders", "cache", "search"],
        },
        Self {
            api_version: "networking.k8s.io/v1",
            kind: "NetworkPolicy",
            resource: "networkpolicies",
            spec: network_policy_spec,
            names: &["web", "orders"],
        },
        Self {
            api_version: "policy/v1",
            kind: "PodDisruptionBudget",
            resource: "poddisruptionbudgets",
            spec: |name| json!({"maxUnavailable": 1, "selector": {"matchLabels": {"app": name}}}),
            names: &["web"],
        },
    ];

    /// Returns those of the first namespace, separated by commas.
    pub fn models(&self) -> String {
        let model = |name: &&str| installed(name, &(self.spec)(name)).to_string();
        self.names.iter().map(model).collect::<Vec<_>>().join(",")
    }
}

pub fn namespace_name(namespace: usize) -> String {
    format!("tenant-{namespace:04}")
}

/// The number of the namespace with this name, if the cluster has it.
pub fn namespace_number(name: &str) -> Option<usize> {
    name.strip_prefix("tenant-")?.parse().ok().filter(|number| *number < NAMESPACES)
}

pub fn wanted_value(namespace: usize) -> String {
    format!("{}-budget", namespace_name(namespace))
}

/// The model namespace's objects, as JSON.
pub struct Cluster {
    namespace: String,
    deployment: String,
    replica_set: String,
    pod_review: String,
}

impl Cluster {
    /// The workloads are as `module` admitted them, so they carry whatever it records on them.
    pub fn new(template: Template, module: &Module, settings: &Value) -> anyhow::Result<Self> {
        let mut deployment = recorded("deployment-create")?;
        let mut replica_set = recorded("owned-replicaset-create")?["object"].take();
        let mut pod = recorded("owned-pod-create")?;
        let value_at_rollout = match template {
            Template::Current => Some(wanted_value(MODEL)),
            Template::Missing => None,
            Template::Old | Template::Synced => Some(OLD_VALUE.into()),
        };
        let mut deployment = match value_at_rollout {
            Some(value) => admitted(&deployment, &value, module, settings)?,
            None => deployment["object"].take(),
        };
        if template == Template::Synced {
            let wrote = wanted_value(MODEL);
            let unselected = json!({"labels": {KEY: {"wrote": wrote, "was": OLD_VALUE}}});
            let record =
                json!({"v": 2, "labels": {KEY: {"wrote": wrote}}, "unselected": unselected});
            deployment["metadata"]["labels"][KEY] = wrote.into();
            deployment["metadata"]["annotations"]["label-propagator/managed"] =
                record.to_string().into();
        }
        deployment["metadata"]["uid"] = owner_uid(&replica_set);
        replica_set["metadata"]["uid"] = owner_uid(&pod["object"]);

        let stamped = &deployment["spec"]["template"]["metadata"];
        inherit(&mut replica_set, "labels", stamped);
        inherit(&mut replica_set, "annotations", &deployment["metadata"]);
        for field in ["labels", "annotations"] {
            inherit(&mut replica_set["spec"]["template"], field, stamped);
            inherit(&mut pod["object"], field, stamped);
        }
        pod["userInfo"] =
            json!({"username": "system:serviceaccount:kube-system:replicaset-controller"});
        let pod_review =
            json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": pod});
        Ok(Self {
            namespace: namespace(&wanted_value(MODEL)).to_string(),
            deployment: deployment.to_string(),
            replica_set: replica_set.to_string(),
            pod_review: pod_review.to_string(),
        })
    }

    /// A namespace has one object of each resource that can be read by name.
    pub fn object(&self, resource: &str, namespace: usize) -> Option<String> {
        let model = match resource {
            "namespaces" => &self.namespace,
            "deployments" => &self.deployment,
            "replicasets" => &self.replica_set,
            _ => return None,
        };
        Some(moved(model, namespace))
    }

    /// The AdmissionReview for the Pod that replaces the evicted one.
    pub fn pod_review(&self, namespace: usize) -> String {
        moved(&self.pod_review, namespace)
    }
}

pub fn moved(model: &str, namespace: usize) -> String {
    model.replace(&namespace_name(MODEL), &namespace_name(namespace))
}

fn recorded(name: &str) -> anyhow::Result<Value> {
    let mut request = read_one(format!("test_data/requests/{name}.json"))?;
    request["namespace"] = namespace_name(MODEL).into();
    request["object"]["metadata"]["namespace"] = namespace_name(MODEL).into();
    Ok(request)
}

fn owner_uid(object: &Value) -> Value {
    object["metadata"]["ownerReferences"][0]["uid"].clone()
}

/// Copies labels or annotations as the Deployment's and the ReplicaSet's controllers do.
fn inherit(object: &mut Value, field: &str, metadata: &Value) {
    for (key, value) in metadata[field].as_object().into_iter().flatten() {
        if key != "kubectl.kubernetes.io/last-applied-configuration" {
            object["metadata"][field][key] = value.clone();
        }
    }
}

/// The object of `request` after admission, in a namespace that has `value`.
fn admitted(
    request: &Value,
    value: &str,
    module: &Module,
    settings: &Value,
) -> anyhow::Result<Value> {
    let grants =
        ["Namespace", "Service"].map(|kind| Grant { api_version: "v1".into(), kind: kind.into() });
    let resources = Arc::new(EmptyNamespace(namespace(value)));
    let capabilities = Capabilities::new(grants.into(), resources);
    let response = review::evaluate(module, request, settings, &capabilities);
    let workload = review::patched(&request["object"], &response)?;
    let labels = &workload["spec"]["template"]["metadata"]["labels"];
    ensure!(labels[KEY] == value, "the policy did not label the template: {response}");
    Ok(workload)
}

struct EmptyNamespace(Value);

impl Resources for EmptyNamespace {
    fn get(&self, _: &GetResource) -> Result<String, String> {
        Ok(self.0.to_string())
    }

    fn list(&self, _: &ListResources) -> Result<String, String> {
        Ok(json!({"items": []}).to_string())
    }
}

fn namespace(value: &str) -> Value {
    let name = namespace_name(MODEL);
    let labels = json!({"kubernetes.io/metadata.name": name, KEY: value});
    json!({
        "apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": labels},
        "spec": {"finalizers": ["kubernetes"]}, "status": {"phase": "Active"},
    })
}

fn service_spec(name: &str) -> Value {
    json!({
        "selector": {"app": name}, "type": "ClusterIP", "sessionAffinity": "None",
        "ports": [{"name": "http", "protocol": "TCP", "port": 80, "targetPort": "http"}],
        "clusterIP": "10.96.0.10", "clusterIPs": ["10.96.0.10"], "ipFamilies": ["IPv4"],
        "ipFamilyPolicy": "SingleStack", "internalTrafficPolicy": "Cluster",
    })
}

fn network_policy_spec(name: &str) -> Value {
    let gateway = json!({"matchLabels": {"kubernetes.io/metadata.name": "gateway"}});
    json!({
        "podSelector": {"matchLabels": {"app": name}}, "policyTypes": ["Ingress"],
        "ingress": [{"from": [{"namespaceSelector": gateway}], "ports": [{"port": 80, "protocol": "TCP"}]}],
    })
}

/// An object as Helm installs it and the API server lists it.
fn installed(name: &str, spec: &Value) -> Value {
    let namespace = namespace_name(MODEL);
    let labels = json!({
        "app.kubernetes.io/name": name, "app.kubernetes.io/instance": name,
        "app.kubernetes.io/managed-by": "Helm", "helm.sh/chart": format!("{name}-1.4.2"),
    });
    let annotations =
        json!({"meta.helm.sh/release-name": name, "meta.helm.sh/release-namespace": namespace});
    let created = "2026-01-05T09:30:00Z";
    let metadata_fields =
        json!({"f:labels": fields(&labels), "f:annotations": fields(&annotations)});
    let manager = json!({
        "manager": "helm", "operation": "Update", "apiVersion": "v1", "time": created,
        "fieldsType": "FieldsV1", "fieldsV1": {"f:metadata": metadata_fields, "f:spec": fields(spec)},
    });
    let metadata = json!({
        "name": name, "namespace": namespace, "uid": "5f0c2b1e-7a43-4d8e-9c61-3b2a8e4f7d10",
        "resourceVersion": "1", "creationTimestamp": created, "labels": labels,
        "annotations": annotations, "managedFields": [manager],
    });
    json!({"metadata": metadata, "spec": spec})
}

/// The keys of an object, as `managedFields` lists them.
fn fields(object: &Value) -> Value {
    let keys = object.as_object().into_iter().flat_map(|object| object.keys());
    keys.map(|key| (format!("f:{key}"), json!({}))).collect()
}
