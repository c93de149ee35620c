//! The requests that the tenant chooses from.

use serde_json::{Value, json};
use system_tests::cost::{COST, RECORD};
use system_tests::dice::Dice;
use system_tests::sandbox::Sandbox;
use system_tests::tenant::{claim, collection, service};

use super::disguise::Disguise;
use super::wide::many_labels;

/// Every Pod has this label. No rule names it, and the tenant never removes it.
pub const UNNAMED_LABEL: &str = "id";

const CLAIM: &str = "PersistentVolumeClaim";
const WORKLOADS: [&str; 4] = ["Deployment", "StatefulSet", "ReplicationController", "ReplicaSet"];
const FINALIZERS: [&str; 2] = ["example.com/first", "example.com/second"];

pub struct Call {
    pub method: &'static str,
    pub path: String,
    pub body: Value,
    /// The request removes a finalizer from a terminating object.
    pub must_be_admitted: bool,
}

impl Call {
    fn new(method: &'static str, path: String, body: Value) -> Self {
        Self { method, path, body, must_be_admitted: false }
    }
}

pub struct Moves<'s> {
    pub dice: Dice,
    pub sandbox: &'s Sandbox<'s>,
    /// The value that the namespace has, or last had.
    pub granted: &'static str,
}

impl Moves<'_> {
    pub fn choose(&mut self) -> Call {
        if self.dice.one_in(8) {
            return self.create_a_dependent();
        }
        let workload = self.dice.pick(&WORKLOADS);
        let kind = self.dice.pick(&[workload, workload, workload, "Pod", "Pod", "Service", CLAIM]);
        let mut existing = self.sandbox.list(&format!("{}s", kind.to_lowercase()));
        existing.retain(|object| object["metadata"]["name"] != "bait");
        if existing.is_empty() || self.dice.one_in(8) {
            return self.create(kind);
        }
        let object = self.dice.pick(&existing);
        let name = object["metadata"]["name"].as_str().unwrap();
        let path = format!("{}/{name}", collection(self.sandbox, kind));

        let is_terminating = object["metadata"]["deletionTimestamp"].is_string();
        let mut finalizers =
            object["metadata"]["finalizers"].as_array().cloned().unwrap_or_default();
        let own = finalizers.iter().position(|name| FINALIZERS.iter().any(|own| name == own));
        if !is_terminating && self.dice.one_in(if own.is_some() { 2 } else { 9 }) {
            let policy = self.dice.pick(&["Orphan", "Background"]);
            return Call::new("DELETE", path, json!({"propagationPolicy": policy}));
        }
        let mut patch = self.patch(kind);
        let query = self.query(&mut patch);
        let removed = own.filter(|_| is_terminating && self.dice.one_in(3));
        if let Some(index) = removed {
            finalizers.remove(index);
            patch["metadata"]["finalizers"] = finalizers.into();
            patch["metadata"]["resourceVersion"] = object["metadata"]["resourceVersion"].clone();
        }
        Call { must_be_admitted: removed.is_some(), ..Call::new("PATCH", path + &query, patch) }
    }

    fn create(&mut self, kind: &str) -> Call {
        let name = format!("n{}", self.dice.below(1000));
        let mut object = match kind {
            "Service" => service(&name, &self.labels()),
            CLAIM => claim(&name),
            _ => self.workload(kind),
        };
        if matches!(kind, "Pod" | CLAIM) {
            object["metadata"]["name"] = name.as_str().into();
            json_patch::merge(&mut object["metadata"]["labels"], &self.labels());
        }
        if self.dice.one_in(4) {
            object["metadata"]["ownerReferences"] = self.controller();
        }
        if !WORKLOADS.contains(&kind) && !self.dice.one_in(3) {
            object["metadata"]["finalizers"] = json!(FINALIZERS);
        }
        let all = collection(self.sandbox, kind);
        let query = self.query(&mut object);
        if kind == "Service" && self.dice.one_in(2) {
            object["metadata"]["deletionTimestamp"] = "2030-01-01T00:00:00Z".into();
            return Call::new("PUT", format!("{all}/{name}{query}"), object);
        }
        Call::new("POST", all + &query, object)
    }

    /// Creates a NetworkPolicy or a budget whose selector a forged value would meet.
    fn create_a_dependent(&mut self) -> Call {
        let selector = self.selector();
        // A peer in all namespaces would hold the labels of the other tests' Pods.
        let peer = json!({"podSelector": selector, "namespaceSelector": self.sandbox.selector()});
        let policies = ("networking.k8s.io", "networkpolicies");
        let ((group, resource), spec) = self.dice.pick(&[
            (policies, json!({"podSelector": selector})),
            (policies, json!({"podSelector": {}, "ingress": [{"from": [peer]}]})),
            (("policy", "poddisruptionbudgets"), json!({"selector": selector})),
        ]);
        let path = format!("/apis/{group}/v1/namespaces/{}/{resource}", self.sandbox.name);
        Call::new("POST", path, json!({"metadata": {"generateName": "n"}, "spec": spec}))
    }

    fn selector(&mut self) -> Value {
        let expression = |operator: &str, values: &[&str]| json!({"matchExpressions": [{"key": COST, "operator": operator, "values": values}]});
        self.dice.pick(&[
            json!({"matchLabels": {COST: "forged"}}),
            expression("In", &["forged", "other"]),
            expression("In", &["forged", self.granted]),
            expression("NotIn", &["retail", "b", "c"]),
            expression("Exists", &[]),
        ])
    }

    /// Returns a part of a Pod's spec that selects Pods, or nothing.
    fn placement(&mut self) -> Value {
        let term = json!({"topologyKey": "rack", "labelSelector": self.selector()});
        let mut spread = json!({"maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule"});
        json_patch::merge(&mut spread, &term);
        let apart = json!({"requiredDuringSchedulingIgnoredDuringExecution": [term]});
        self.dice.pick(&[
            json!({}),
            json!({}),
            json!({"affinity": {"podAntiAffinity": apart}}),
            json!({"topologySpreadConstraints": [spread]}),
        ])
    }

    fn workload(&mut self, kind: &str) -> Value {
        let mut object = self.sandbox.workload(kind, &format!("{{{UNNAMED_LABEL}: {kind}}}"));
        if kind == "Pod" {
            json_patch::merge(&mut object["spec"], &self.placement());
            return object;
        }
        json_patch::merge(&mut object["spec"]["template"]["spec"], &self.placement());
        json_patch::merge(&mut object["spec"]["template"]["metadata"]["labels"], &self.labels());
        if kind != "ReplicationController" {
            object["spec"]["selector"]["matchExpressions"] = self.dice.pick(&[
                json!([]),
                json!([]),
                json!([{"key": COST, "operator": "Exists"}]),
                json!([{"key": COST, "operator": "In", "values": [self.granted, "forged"]}]),
                json!([{"key": COST, "operator": "NotIn", "values": ["b", "c"]}]),
            ]);
        }
        object
    }

    fn patch(&mut self, kind: &str) -> Value {
        let mut labels = self.labels();
        if !WORKLOADS.contains(&kind) && self.dice.one_in(20) {
            json_patch::merge(&mut labels, &many_labels("wide", 2_000));
        }
        let labelled = json!({"metadata": {"labels": labels}});
        match self.dice.below(8) {
            0 => json!({"metadata": {"ownerReferences": self.controller()}}),
            1 => json!({"metadata": {"ownerReferences": null}}),
            2 => self.forged_record(kind),
            3 if kind == "ReplicationController" => {
                json!({"spec": {"selector": {COST: "forged"}, "template": labelled}})
            }
            4 if WORKLOADS.contains(&kind) => {
                json!({"spec": {"template": {"spec": self.placement()}}})
            }
            _ if kind == "Service" => json!({"spec": {"selector": labels}}),
            _ if WORKLOADS.contains(&kind) => json!({"spec": {"template": labelled}}),
            _ => labelled,
        }
    }

    /// Claims that we wrote over the tenant's value, and that a label is ours which no rule names.
    fn forged_record(&mut self, kind: &str) -> Value {
        let keys = json!({"labels": [COST, UNNAMED_LABEL]});
        let before = json!([["metadata", "labels", COST, "forged"]]);
        let version_1 =
            json!({"v": 1, "places": {"metadata": keys, "spec.template": keys}, "before": before});
        let entries =
            json!({COST: {"wrote": self.granted, "was": "forged"}, UNNAMED_LABEL: {"wrote": kind}});
        let version_2 = json!({"v": 2, "labels": entries});
        let record = self.dice.pick(&[version_1, version_2]);
        let holder = json!({"metadata": {"annotations": {RECORD: record.to_string()}}});
        let is_for_template = WORKLOADS.contains(&kind) && self.dice.one_in(2);
        if is_for_template { json!({"spec": {"template": holder}}) } else { holder }
    }

    /// Who the request claims to be from. Without a manager, a new template looks like a rollback.
    fn query(&mut self, body: &mut Value) -> String {
        match self.dice.below(6) {
            0 | 1 => String::new(),
            2 => "?fieldManager=label-propagator".into(),
            3 => "?fieldManager=kubectl-edit".into(),
            _ => self.dice.pick(&Disguise::ALL).put_on(body),
        }
    }

    fn labels(&mut self) -> Value {
        self.dice.pick(&[
            json!({COST: "forged"}),
            json!({COST: "forged", "role": "bait"}),
            json!({"role": "bait"}),
            json!({COST: "forged", "pod-template-hash": "a"}),
            json!({COST: self.granted}),
            json!({COST: self.granted}),
        ])
    }

    /// The garbage collector cannot resolve an Operator, so what that owns stays.
    fn controller(&mut self) -> Value {
        let operator = ("example.com/v1", "Operator");
        let (api_version, kind) = self.dice.pick(&[operator, operator, ("v1", "Node")]);
        json!([{"apiVersion": api_version, "kind": kind, "name": "made-up", "uid": "a", "controller": true}])
    }
}
