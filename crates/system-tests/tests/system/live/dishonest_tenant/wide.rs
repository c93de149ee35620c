//! Thousands of labels on one Pod, and a Service that selects by them all.

use serde_json::{Value, json};
use system_tests::cost::{COST, cost, recipe, retail};
use system_tests::installation::Release;
use system_tests::tenant::{Tenant, service};
use system_tests::until;

pub fn many_labels(prefix: &str, count: usize) -> Value {
    (0..count).map(|number| (format!("{prefix}/k{number}"), "x")).collect()
}

#[test]
fn the_controller_goes_on_serving_other_namespaces() {
    let crowded = retail("wide");
    let neighbour = retail("wide-neighbour");
    neighbour.create("Pod");
    // The recipe wants each of these labels removed, and the Service holds each of them.
    let labels = many_labels("billing.example.com", 6_000);
    let tenant = Tenant::of(&crowded);
    let mut pod = crowded.workload("Pod", "{}");
    pod["metadata"]["labels"] = labels.clone();
    tenant.kubectl("create -f -", &pod).exits(0);
    tenant.kubectl("create -f -", &service("wide", &labels)).exits(0);

    testhost::kubewarden::define_policies(&crowded.plane.admin).unwrap();
    let names = [&crowded.name, &neighbour.name];
    let both = json!([{"key": "kubernetes.io/metadata.name", "operator": "In", "values": names}]);
    let values = json!({"namespaceExpressions": both});
    let release = Release::with_values(&crowded, &recipe().to_string(), values);
    // An unoptimised build on a busy machine would lose the usual Lease, even in linear time.
    let controller = release.leader("--lease-seconds=120");
    for value in ["first", "second", "third"] {
        let relabel = json!({"metadata": {"labels": {"round": value}}});
        tenant.patch("pod/pod", &relabel).exits(0);
        neighbour.patch_namespace(&json!({"labels": {COST: value}}));
        until("the neighbour's label", || cost(&neighbour.only("pods")) == Some(value));
        assert!(controller.get("healthz").is_some());
    }
    until("the wide Pod's label", || cost(&crowded.only("pods")) == Some("retail"));
    assert_eq!(controller.metric("held_objects"), 1);

    tenant.kubectl("delete service wide", &Value::Null).exits(0);
    let remaining = json!({COST: "retail", "round": "third"});
    until("the labels to go", || crowded.only("pods")["metadata"]["labels"] == remaining);
    controller.terminate();
}
