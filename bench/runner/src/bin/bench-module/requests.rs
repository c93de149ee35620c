//! The benchmark's requests, made from those that a real API server sent.

use std::sync::Arc;

use anyhow::Context;
use propagator_documents::read_one;
use serde_json::{Value, json};
use testhost::review;

use crate::guest::Exchange;

const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

pub struct Request {
    pub name: String,
    pub ours: Arc<Exchange>,
    /// The baseline knows only `propagatedLabels`, so it always gets two keys.
    pub baseline: Arc<Exchange>,
}

fn recorded(name: &str) -> anyhow::Result<Value> {
    Ok(read_one(format!("test_data/requests/{name}.json"))?)
}

fn request(name: &str, request: &Value, rules: usize) -> anyhow::Result<Request> {
    let exchanges = read_one("test_data/replay/namespace-and-replicaset.yml")?;
    let reply = |at: usize| {
        exchanges[at]["response"]["payload"].as_str().map(Vec::from).context("no payload")
    };
    let replies = vec![reply(0)?, reply(1)?];
    let exchange = |settings: &Value| {
        Arc::new(Exchange { payload: review::payload(request, settings), replies: replies.clone() })
    };
    let mut two_keys = read_one("test_data/settings.json")?;
    // The baseline writes a template at every update, and both have to do the same job.
    two_keys["templates"] = "always".into();
    let ours = if rules == 0 {
        exchange(&two_keys)
    } else {
        exchange(&json!({"rules": Value::from_iter((0..rules).map(rule))}))
    };
    Ok(Request { name: name.into(), ours, baseline: exchange(&two_keys) })
}

/// Of every five rules, four match and each of those writes a key.
fn rule(number: usize) -> Value {
    let (name, key) = (format!("rule-{number}"), format!("example.com/key-{number}"));
    match number % 5 {
        0 => json!({"name": name, "labels": [{"key": key, "fromLabel": "team"}]}),
        1 => {
            json!({"name": name, "priority": 5, "match": {"kinds": ["Deployment"]}, "labels": [{"key": key, "value": "eu-1"}]})
        }
        2 => {
            json!({"name": name, "match": {"namespaces": ["prod-*"]}, "labels": [key], "onConflict": "keep"})
        }
        3 => {
            json!({"name": name, "match": {"namespaceSelector": {"matchLabels": {"tier": "gold"}}}, "labels": [{"key": key, "default": "none"}]})
        }
        _ => {
            json!({"name": name, "exclude": {"names": ["canary-*"]}, "labels": [{"key": key, "fromLabel": "cost-center"}]})
        }
    }
}

fn without_last_applied(object: &mut Value) {
    if let Some(annotations) = object["metadata"]["annotations"].as_object_mut() {
        annotations.remove(LAST_APPLIED);
    }
}

fn settled_update() -> anyhow::Result<Value> {
    let mut request = recorded("deployment-update")?;
    for object in ["object", "oldObject"] {
        without_last_applied(&mut request[object]);
        for place in ["", "/spec/template"] {
            let labels = &mut request[object].pointer_mut(place).context("no template")?["metadata"]
                ["labels"];
            (labels["cost-center"], labels["team"]) = ("retail".into(), "checkout".into());
        }
    }
    Ok(request)
}

/// It grows as real objects do: in its spec, its managedFields and its last-applied annotation.
fn large_update(variables: usize) -> anyhow::Result<Value> {
    let mut request = recorded("deployment-update")?;
    let names = || (0..variables).map(|number| format!("FEATURE_FLAG_{number:05}"));
    for object in ["object", "oldObject"] {
        let object = &mut request[object];
        let env =
            names().map(|name| json!({"name": name, "value": "https://flags.example.com/shop"}));
        object["spec"]["template"]["spec"]["containers"][0]["env"] = env.collect();
        let owned = names().map(|name| {
            (format!("k:{}", json!({"name": name})), json!({".": {}, "f:name": {}, "f:value": {}}))
        });
        object["metadata"]["managedFields"][0]["fieldsV1"]["f:spec"]["f:env"] = owned.collect();
        object["metadata"]["annotations"][LAST_APPLIED] =
            json!({"spec": object["spec"]}).to_string().into();
    }
    Ok(request)
}

pub fn all() -> anyhow::Result<[Request; 8]> {
    let mut pod = recorded("pod-create")?;
    without_last_applied(&mut pod["object"]);
    let deployment = recorded("deployment-create")?;
    Ok([
        request("Pod CREATE", &pod, 0)?,
        request("Deployment CREATE", &deployment, 0)?,
        request("UPDATE, nothing to do", &settled_update()?, 0)?,
        request("large UPDATE", &large_update(2020)?, 0)?,
        request("owned Pod", &recorded("owned-pod-create")?, 0)?,
        request("Deployment, 20 rules", &deployment, 20)?,
        request("a tenth of the large UPDATE", &large_update(160)?, 0)?,
        request("Deployment, 200 rules", &deployment, 200)?,
    ])
}

/// For the Pod security module, in a restricted namespace.
pub fn pods() -> anyhow::Result<[Request; 5]> {
    let settings = read_one("crates/pod-security/test_data/settings.yaml")?;
    let replies =
        vec![read_one("crates/pod-security/test_data/namespace.yaml")?.to_string().into_bytes()];
    let request = |name: &str, request: &Value| {
        let exchange = Arc::new(Exchange {
            payload: review::payload(request, &settings),
            replies: replies.clone(),
        });
        Request { name: name.into(), ours: exchange.clone(), baseline: exchange }
    };
    let owned = recorded("owned-pod-create")?;
    let with_containers = |count: usize| {
        let mut request = owned.clone();
        let containers = &mut request["object"]["spec"]["containers"];
        *containers = vec![containers[0].clone(); count].into();
        request
    };
    let mut passing = owned.clone();
    passing["object"]["spec"]["securityContext"] =
        json!({"runAsNonRoot": true, "seccompProfile": {"type": "RuntimeDefault"}});
    for container in passing["object"]["spec"]["containers"].as_array_mut().into_iter().flatten() {
        container["securityContext"] =
            json!({"allowPrivilegeEscalation": false, "capabilities": {"drop": ["ALL"]}});
    }
    Ok([
        request("plain Pod", &recorded("pod-create")?),
        request("owned Pod", &owned),
        request("Pod that passes", &passing),
        request("4 containers", &with_containers(4)),
        request("40 containers", &with_containers(40)),
    ])
}
