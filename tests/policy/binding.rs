//! A Pod's Binding, which brings it the keys of its node.

use serde_json::Value;

use crate::support::*;

const RULE: &str = "from: node, labels: [zone, rack], onConflict: reject, onMissing: reject";

fn node() -> Value {
    yaml("{kind: Node, metadata: {name: one, labels: {zone: a, rack: r1}}}")
}

fn binding() -> Case {
    let binding = yaml(
        "{apiVersion: v1, kind: Binding, metadata: {name: pod}, target: {kind: Node, name: one}}",
    );
    Case::create(&binding).request("/subResource", "binding")
}

#[test]
fn a_binding_carries_only_the_node_keys_that_its_pod_lacks() {
    let reply = binding()
        .rule(RULE)
        .option("propagatedLabels", "[team]")
        .with(&[&pod("{rack: mine}"), &node()])
        .run();
    reply.has(OWN, "{zone: a}");
}

#[test]
fn a_binding_is_never_rejected_and_costs_nothing_without_a_node_rule() {
    binding().run().is_untouched().read(&[]);
    binding().rule(RULE).run().is_untouched().warns(&["cannot read Pod"]);
    binding().rule(RULE).with(&[&pod("{}")]).run().is_untouched().warns(&["cannot read Node"]);
}

#[test]
fn a_binding_respects_the_owners_selector_and_extends_the_pods_record() {
    let owner = workload("ReplicaSet")
        .set("/spec/selector", "{matchExpressions: [{key: rack, operator: DoesNotExist}]}");
    let pod = pod("{team: old}")
        .owned_by(&owner)
        .annotated(RECORD, r#"{"v":2,"labels":{"team":{"wrote":"old"}}}"#);
    let reply = binding().rule(RULE).option("prune", "true").with(&[&pod, &owner, &node()]).run();
    assert_eq!(
        reply.has(OWN, "{zone: a}").record(),
        Some(r#"{"v":2,"labels":{"team":{"wrote":"old"},"zone":{"wrote":"a"}}}"#)
    );
}

#[test]
fn a_node_rule_serves_a_pod_that_names_its_node_and_waits_for_one_that_does_not() {
    Case::create(&pod("{}").set("/spec/nodeName", "one"))
        .rule(RULE)
        .with(&[&node()])
        .run()
        .has(OWN, "{zone: a, rack: r1}")
        .read(&["Node"]);
    for waiting in [pod("{}"), workload("Deployment")] {
        Case::create(&waiting)
            .rule("from: node, labels: [{key: zone, default: none}]")
            .run()
            .is_untouched()
            .read(&[]);
    }
}
