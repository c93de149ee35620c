//! Where somebody uses server-side apply, the writer gives up the fields that it has written. That is
//! a second call, which can fail by itself. `live::helm` shows why it matters.

use serde_json::{Value, json};
use system_tests::mock_api::{Call, MockApi, Objects, Reply, refusal};
use system_tests::sandbox::{TEAM, team};
use system_tests::{until, yaml};

const POD: &str = "pods/shop/web";

fn entry(manager: &str, operation: &str, label: &str) -> Value {
    let fields = json!({"f:metadata": {"f:labels": {format!("f:{label}"): {}}}});
    json!({"manager": manager, "operation": operation, "fieldsType": "FieldsV1", "fieldsV1": fields})
}

fn shared_fields() -> Value {
    json!([entry("helm", "Apply", "app"), entry("label-propagator", "Update", "team")])
}

/// Has one Pod that Helm has applied. `on_release` may answer a call that gives up fields.
fn applied(mut on_release: impl FnMut(&mut Objects) -> Option<Reply> + Send + 'static) -> MockApi {
    let namespace = yaml("{kind: Namespace, metadata: {name: shop, labels: {team: a}}}");
    let mut pod = yaml("{kind: Pod, metadata: {name: web, namespace: shop, uid: one}}");
    pod["metadata"]["managedFields"] = json!([entry("helm", "Apply", "app")]);
    let script = move |call: &Call, objects: &mut Objects| {
        if call.method != "PATCH" || !call.url.contains("/pods/") {
            return None;
        }
        if call.body["metadata"]["managedFields"].is_array() {
            return on_release(objects);
        }
        // An API server notes who has written the label.
        let mut pod = objects.get(POD)?;
        json_patch::merge(&mut pod, &call.body);
        pod["metadata"]["managedFields"] = shared_fields();
        Some(Reply::Text(objects.put(pod).to_string()))
    };
    MockApi::start(vec![namespace, pod], Box::new(script))
}

fn managers(api: &MockApi) -> Vec<Value> {
    let pod = api.list("pods").remove(0);
    let entries = pod["metadata"]["managedFields"].as_array().unwrap();
    entries.iter().map(|entry| entry["manager"].clone()).collect()
}

#[test]
fn it_is_tried_again_when_somebody_else_has_written_in_between() {
    let mut other_writes = vec![yaml("status: {phase: Running}"), yaml("status: {phase: Pending}")];
    let api = applied(move |objects| {
        objects.merge(POD, &other_writes.pop()?);
        None
    });
    api.run("sync", TEAM).exits(0).says("1 changed");
    assert_eq!(managers(&api), ["helm"]);
}

#[test]
fn its_failure_is_reported_and_the_next_sync_makes_up_for_it() {
    let mut fault = refusal(403, "not now");
    let api = applied(move |_| fault.take());
    api.run("sync", TEAM).exits(2).says("Pod shop/web").says("not now").says("1 failed");
    assert_eq!(team(&api.list("pods")[0]), Some("a"));
    assert_eq!(managers(&api), ["helm", "label-propagator"]);

    api.run("sync", TEAM).exits(0);
    assert_eq!(managers(&api), ["helm"]);
}

#[test]
fn the_controller_finishes_what_a_killed_writer_has_left() {
    let api = applied(|_| None);
    let left = json!({"metadata": {"labels": {"team": "a"}, "managedFields": shared_fields()}});
    api.with(|objects| objects.merge(POD, &left));
    let _controller = api.controller("", TEAM);
    until("the fields to be given up", || managers(&api) == ["helm"]);
}
