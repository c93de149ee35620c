//! The requests with which a tenant could make time grow faster than their size: thousands of
//! labels, all in one selector or in the record, and thousands of tags.

use std::sync::Arc;

use serde_json::{Map, Value, json};
use testhost::review;

use crate::guest::Exchange;

pub const NAMES: [&str; 5] = [
    "Pod that a Service selects by every label",
    "Service that selects by every label",
    "Deployment that selects by every label",
    "Deployment whose record lists every label",
    "Service that gets ten tags, and has 40 bytes of its own for each label",
];

/// One request for each of [`NAMES`], with so many labels.
pub fn requests(width: usize) -> [Arc<Exchange>; 5] {
    let labels: Map<String, Value> =
        (0..width).map(|number| (format!("billing/k{number:06}"), "mine".into())).collect();
    let metadata = json!({"name": "wide", "namespace": "shop", "labels": labels});
    let pod = json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata});
    let service = json!({
        "apiVersion": "v1", "kind": "Service",
        "metadata": {"name": "wide", "namespace": "shop"}, "spec": {"selector": labels},
    });
    let deployment = |selected: Value| {
        let spec = json!({"selector": {"matchLabels": selected}, "template": {"metadata": {"labels": labels}}});
        json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": metadata, "spec": spec})
    };

    let entries: Map<String, Value> =
        labels.keys().map(|key| (key.clone(), json!({"wrote": "mine"}))).collect();
    let record = json!({"v": 2, "labels": entries});
    let mut recorded = deployment(json!({}));
    recorded["spec"]["template"]["metadata"]["annotations"] =
        json!({"label-propagator/managed": record.to_string()});
    let mut update = review::create_request(&recorded, "shop");
    update["operation"] = "UPDATE".into();
    update["oldObject"] = recorded;

    let create = |object: &Value| review::create_request(object, "shop");
    [
        exchange(&create(&pod), &[&service]),
        exchange(&create(&service), &[]),
        exchange(&create(&deployment(labels.clone().into())), &[]),
        exchange(&update, &[]),
        with_tags(width),
    ]
}

fn with_tags(width: usize) -> Arc<Exchange> {
    let own: Vec<String> = (0..width).map(|number| format!("tag{number:06}={:029}", 0)).collect();
    let metadata = json!({"name": "wide", "namespace": "shop", "annotations": {"example.com/tags": own.join(",")}});
    let service = json!({"apiVersion": "v1", "kind": "Service", "metadata": metadata, "spec": {}});
    let keys: Vec<String> = (0..10).map(|number| format!("key{number}")).collect();
    let entry = json!({"key": "example.com/tags", "tags": keys});
    let rule = json!({"name": "tags", "match": {"kinds": ["Service"]}, "annotations": [entry]});
    let labels = Value::from_iter(keys.iter().map(|key| (key, "ours")));
    let namespace = json!({"metadata": {"name": "shop", "labels": labels}});
    Arc::new(Exchange {
        payload: review::payload(
            &review::create_request(&service, "shop"),
            &json!({"rules": [rule]}),
        ),
        replies: vec![namespace.to_string().into_bytes()],
    })
}

fn exchange(request: &Value, services: &[&Value]) -> Arc<Exchange> {
    let rule =
        json!({"name": "cost", "labels": ["billing/*"], "onMissing": "remove", "onHeld": "reject"});
    let settings = json!({"rules": [rule], "prune": true});
    let namespace = json!({"metadata": {"name": "shop"}});
    let replies = [namespace, json!({"items": services})];
    Arc::new(Exchange {
        payload: review::payload(request, &settings),
        replies: replies.iter().map(|reply| reply.to_string().into_bytes()).collect(),
    })
}
