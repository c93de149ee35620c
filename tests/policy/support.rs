//! Builds requests, and checks on every run what must always hold.

use std::cell::RefCell;
use std::time::{SystemTime, UNIX_EPOCH};

use namespace_label_propagator::{Host, validate, validate_settings};
use propagator_documents::File;
use serde_json::{Value, json};

use crate::model::without_metadata_maps;

pub const RECORD: &str = "label-propagator/managed";
pub const OWN: &str = "/metadata/labels";
pub const TEMPLATE: &str = "/spec/template/metadata/labels";
pub const IMAGE: &str = "/spec/template/spec/containers/0/image";
pub const CONTROLLER: &str = "system:serviceaccount:kube-system:replicaset-controller";
pub const NOT_GRANTED: &str =
    "Policy has not been granted access to Kubernetes apps/v1/ReplicaSet resources.";
pub const UNREACHABLE: &str = "Callback evaluation failure: ServiceError: client error (Connect)";

pub fn yaml(text: &str) -> Value {
    File::parse("test", text.as_bytes()).unwrap().into_only().unwrap()
}

pub fn pod(labels: &str) -> Value {
    json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "pod", "labels": yaml(labels)}, "spec": {}})
}

/// A workload named `web` that selects `app: web`.
pub fn workload(kind: &str) -> Value {
    let template = json!({"metadata": {"labels": {"app": "web"}}, "spec": {"containers": [{"image": "web:1"}]}});
    let selected = json!({"selector": {"matchLabels": {"app": "web"}}, "template": template});
    let (api_version, spec) = match kind {
        "ReplicationController" => {
            ("v1", json!({"selector": {"app": "web"}, "template": template}))
        }
        "CronJob" => ("batch/v1", json!({"jobTemplate": {"spec": selected}})),
        "Job" => ("batch/v1", selected),
        _ => ("apps/v1", selected),
    };
    json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": "web", "uid": kind}, "spec": spec})
}

/// A Deployment, its ReplicaSet and its Pod.
pub fn lineage() -> [Value; 3] {
    let deployment = workload("Deployment");
    let replica_set = workload("ReplicaSet")
        .set("/metadata/name", "web-1")
        .set(OWN, "{app: web}")
        .owned_by(&deployment);
    let pod = pod("{app: web}").set("/metadata/generateName", "web-1-").owned_by(&replica_set);
    [deployment, replica_set, pod]
}

pub fn namespace(name: &str, labels: &str) -> Value {
    json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": yaml(labels)}})
}

pub fn service(selector: &str) -> Value {
    json!({"apiVersion": "v1", "kind": "Service", "metadata": {"name": "front"}, "spec": {"selector": yaml(selector)}})
}

pub trait Edit: Sized {
    /// Puts YAML at a JSON pointer, creating the objects on the way.
    fn set(self, pointer: &str, value: &str) -> Value;
    fn annotated(self, key: &str, value: &str) -> Value;
    fn owned_by(self, owner: &Value) -> Value;
}

impl Edit for &Value {
    fn set(self, pointer: &str, value: &str) -> Value {
        let mut edited = self.clone();
        let keys = pointer.split('/').skip(1);
        *keys.fold(&mut edited, |at, key| match key.parse::<usize>() {
            Ok(index) => &mut at[index],
            Err(_) => &mut at[key],
        }) = yaml(&format!("[{value}]"))[0].take();
        edited
    }

    fn annotated(self, key: &str, value: &str) -> Value {
        let mut edited = self.clone();
        edited["metadata"]["annotations"][key] = value.into();
        edited
    }

    fn owned_by(self, owner: &Value) -> Value {
        let mut edited = self.clone();
        let (name, uid) = (&owner["metadata"]["name"], &owner["metadata"]["uid"]);
        edited["metadata"]["ownerReferences"] = json!([
            {"apiVersion": "v1", "kind": "ConfigMap", "name": "not-a-controller"},
            {"apiVersion": owner["apiVersion"], "kind": owner["kind"], "name": name, "uid": uid, "controller": true},
        ]);
        edited
    }
}

#[derive(Clone)]
pub struct Case {
    pub request: Value,
    pub settings: Value,
    /// The Namespace comes first.
    pub cluster: Vec<Value>,
    /// A kind, and the host's error for it.
    pub failing: Vec<(String, String)>,
    pub denied_capabilities: Vec<&'static str>,
    pub now: SystemTime,
    calls: RefCell<Vec<Value>>,
}

impl Case {
    pub fn create(object: &Value) -> Self {
        let group =
            object["apiVersion"].as_str().unwrap().split_once('/').map_or("", |(group, _)| group);
        let kind = json!({"group": group, "kind": object["kind"]});
        Self {
            request: json!({"kind": kind, "namespace": "shop", "operation": "CREATE", "userInfo": {"username": "dev"}, "object": object}),
            settings: yaml("propagatedLabels: [team]"),
            cluster: vec![yaml(
                "{apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {team: new}}}",
            )],
            failing: Vec::new(),
            denied_capabilities: Vec::new(),
            now: UNIX_EPOCH,
            calls: RefCell::default(),
        }
    }

    pub fn update(old: &Value, new: &Value) -> Self {
        let mut case = Self::create(new).request("/operation", "UPDATE");
        case.request["oldObject"] = old.clone();
        case
    }

    /// An UPDATE that changes nothing of interest.
    pub fn touch(object: &Value) -> Self {
        Self::update(object, &object.set("/spec/replicas", "3"))
    }

    pub fn request(self, pointer: &str, value: &str) -> Self {
        Self { request: self.request.set(pointer, value), ..self }
    }

    pub fn backfill(self) -> Self {
        self.request("/options/fieldManager", "label-propagator")
    }

    /// As `kubectl rollout undo` sends it.
    pub fn undo(self) -> Self {
        self.request("/options", "{kind: UpdateOptions}")
    }

    pub fn by(mut self, user: &str) -> Self {
        self.request["userInfo"]["username"] = user.into();
        self
    }

    pub fn in_groups(self, groups: &str) -> Self {
        self.request("/userInfo/groups", &format!("[{groups}]"))
    }

    pub fn settings(self, text: &str) -> Self {
        Self { settings: yaml(text), ..self }
    }

    /// One rule named `only`, with these further fields.
    pub fn rule(self, fields: &str) -> Self {
        self.settings(&format!("rules: [{{name: only, {fields}}}]"))
    }

    pub fn option(self, name: &str, value: &str) -> Self {
        Self { settings: self.settings.set(&format!("/{name}"), value), ..self }
    }

    pub fn namespace_labels(self, labels: &str) -> Self {
        self.namespace("labels", labels)
    }

    pub fn namespace(mut self, field: &str, value: &str) -> Self {
        self.cluster[0] = self.cluster[0].set(&format!("/metadata/{field}"), value);
        self
    }

    pub fn with(mut self, objects: &[&Value]) -> Self {
        self.cluster.extend(objects.iter().copied().cloned());
        self
    }

    pub fn failing(mut self, kind: &str, error: &str) -> Self {
        self.failing.push((kind.into(), error.into()));
        self
    }

    pub fn payload(&self) -> Value {
        json!({"request": self.request, "settings": self.settings})
    }

    pub fn send(&self, payload: &[u8]) -> Reply {
        let response: Value =
            serde_json::from_slice(&validate(payload, self)).expect("the response is JSON");
        let mutated = response.get("mutated_object");
        let object = mutated.unwrap_or(&self.request["object"]).clone();
        Reply {
            object,
            is_mutated: mutated.is_some(),
            warnings: serde_json::from_value(response["warnings"].clone()).unwrap_or_default(),
            calls: self.calls.take(),
            response,
        }
    }

    /// Also checks that only labels and annotations change, that no object is read twice, and that
    /// a second pass changes nothing.
    #[track_caller]
    pub fn run(&self) -> Reply {
        assert_eq!(refusal(&self.settings), None);
        let reply = self.send(self.payload().to_string().as_bytes());
        assert_eq!(
            without_metadata_maps(&reply.object),
            without_metadata_maps(&self.request["object"])
        );
        assert_eq!(
            reply.is_mutated,
            reply.object != self.request["object"],
            "a mutation that changes nothing"
        );
        assert!(
            reply.calls.iter().enumerate().all(|(at, call)| !reply.calls[..at].contains(call)),
            "{:?}",
            reply.calls
        );
        if reply.is_mutated {
            let mut again = self.clone();
            again.request["object"] = reply.object.clone();
            let second = again.send(again.payload().to_string().as_bytes());
            assert_eq!(second.object, reply.object, "the second pass changed it");
            // After a failed look-up, an UPDATE that brings our own changes is one that may be refused.
            let is_unread = second.response["message"]
                .as_str()
                .is_some_and(|message| message.starts_with("cannot read"));
            assert!(
                second.is_accepted() || is_unread,
                "the second pass was rejected: {}",
                second.response
            );
        }
        reply
    }
}

/// On one line, so that a failed property stays readable.
impl std::fmt::Debug for Case {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(
            out,
            "{}",
            json!({"payload": self.payload(), "cluster": self.cluster, "failing": self.failing})
        )
    }
}

impl Case {
    fn call(&self, request: &[u8]) -> anyhow::Result<Value> {
        let call: Value = serde_json::from_slice(request)?;
        self.calls.borrow_mut().push(call.clone());
        if let Some((_, error)) = self.failing.iter().find(|(kind, _)| call["kind"] == *kind) {
            anyhow::bail!("Host error: {error}");
        }
        Ok(call)
    }

    fn list(&self, capability: &str, request: &[u8]) -> anyhow::Result<Vec<u8>> {
        if self.denied_capabilities.contains(&capability) {
            anyhow::bail!(
                "Policy has not been granted access to the 'kubernetes/{capability}' host capability."
            );
        }
        let call = self.call(request)?;
        let items: Value =
            self.cluster.iter().filter(|object| object["kind"] == call["kind"]).cloned().collect();
        Ok(json!({"items": items}).to_string().into_bytes())
    }
}

impl Host for Case {
    fn list_resources_all(&self, request: &[u8]) -> anyhow::Result<Vec<u8>> {
        self.list("list_resources_all", request)
    }

    fn now(&self) -> SystemTime {
        self.now
    }

    fn get_resource(&self, request: &[u8]) -> anyhow::Result<Vec<u8>> {
        let call = self.call(request)?;
        let found = self.cluster.iter().find(|object| {
            object["kind"] == call["kind"] && object["metadata"]["name"] == call["name"]
        });
        let missing = || {
            anyhow::anyhow!(
                "Callback evaluation failure: Cannot find v1/It named 'x' inside of namespace 'None'"
            )
        };
        Ok(found.ok_or_else(missing)?.to_string().into_bytes())
    }
}

/// Fails unless each of the settings is refused with a message that starts as given.
#[track_caller]
pub fn assert_refused(cases: &[(&str, &str)]) {
    for (settings, start) in cases {
        let message = refusal(&yaml(settings)).unwrap_or_default();
        assert!(message.starts_with(start), "{settings} gave {message:?}");
    }
}

/// Why `validate_settings` refuses these, if it does.
pub fn refusal(settings: &Value) -> Option<String> {
    let reply: Value =
        serde_json::from_slice(&validate_settings(settings.to_string().as_bytes())).unwrap();
    assert_eq!(reply["valid"], reply["message"].is_null());
    reply["message"].as_str().map(str::to_owned)
}

#[derive(Debug)]
pub struct Reply {
    pub response: Value,
    /// As the API server would store it.
    pub object: Value,
    pub is_mutated: bool,
    pub warnings: Vec<String>,
    pub calls: Vec<Value>,
}

impl Reply {
    pub fn is_accepted(&self) -> bool {
        self.response["accepted"] == true
    }

    /// Records are left out of the comparison.
    #[track_caller]
    pub fn has(&self, pointer: &str, expected: &str) -> &Self {
        assert!(self.is_accepted(), "{}", self.response);
        assert_eq!(
            without_records(self.object.pointer(pointer).unwrap_or(&Value::Null)),
            yaml(&format!("[{expected}]"))[0],
            "at {pointer}"
        );
        self
    }

    #[track_caller]
    pub fn is_untouched(&self) -> &Self {
        assert!(self.is_accepted() && !self.is_mutated, "{}", self.response);
        self
    }

    #[track_caller]
    pub fn is_silent(&self) -> &Self {
        assert_eq!(self.warnings, [""; 0]);
        self
    }

    #[track_caller]
    pub fn warns(&self, parts: &[&str]) -> &Self {
        assert!(
            self.warnings.iter().any(|warning| parts.iter().all(|part| warning.contains(part))),
            "{parts:?} in {}",
            self.response
        );
        self
    }

    #[track_caller]
    pub fn is_rejected(&self, parts: &[&str]) -> &Self {
        let message = self.response["message"].as_str().unwrap_or_default();
        assert!(
            !self.is_accepted() && parts.iter().all(|part| message.contains(part)),
            "{parts:?} in {}",
            self.response
        );
        self
    }

    #[track_caller]
    pub fn read(&self, kinds: &[&str]) -> &Self {
        assert_eq!(
            self.calls.iter().map(|call| call["kind"].as_str().unwrap()).collect::<Vec<_>>(),
            kinds
        );
        self
    }

    /// Like [`Self::read`], for a request that then asks who selects the Pod: a probe and a list for each kind.
    #[track_caller]
    pub fn read_and_listed(&self, kinds: &[&str]) -> &Self {
        let listed = ["Service", "NetworkPolicy", "PodDisruptionBudget"].map(|kind| [kind; 2]);
        self.read(&[kinds, listed.as_flattened()].concat())
    }

    /// The record in the object's own metadata.
    pub fn record(&self) -> Option<&str> {
        self.object["metadata"]["annotations"][RECORD].as_str()
    }

    pub fn template_record(&self) -> Option<&str> {
        self.object["spec"]["template"]["metadata"]["annotations"][RECORD].as_str()
    }
}

/// Returns the value without any record, and without annotations that hold nothing else.
pub fn without_records(value: &Value) -> Value {
    match value {
        Value::Array(items) => items.iter().map(without_records).collect(),
        Value::Object(members) if members.len() == 1 && members.contains_key(RECORD) => Value::Null,
        Value::Object(members) => {
            let mut kept = serde_json::Map::new();
            for (key, member) in members.iter().filter(|(key, _)| *key != RECORD) {
                let stripped = without_records(member);
                let is_hollow =
                    key == "annotations" && (stripped.is_null() || stripped == json!({}));
                if !is_hollow {
                    kept.insert(key.clone(), stripped);
                }
            }
            kept.into()
        }
        other => other.clone(),
    }
}
