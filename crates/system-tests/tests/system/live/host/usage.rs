//! What the built module asks of its host. Only the test host counts that, so these tests always
//! evaluate in it.

use serde_json::{Value, json};
use system_tests::sandbox::{Sandbox, TEAM, live_policy};
use testhost::policy_server::Policy;
use testhost::review;

fn counting_policy(sandbox: &Sandbox<'_>) -> Policy {
    live_policy(sandbox.plane.admin.clone(), &sandbox.spec(TEAM))
}

fn admit(policy: &Policy, pod: &Value, namespace: &str) -> Value {
    let request = review::create_request(pod, namespace);
    review::evaluate(&policy.module, &request, &policy.settings, &policy.capabilities)
}

#[test]
fn a_pod_of_an_up_to_date_deployment_costs_one_lookup() {
    let mut sandbox = Sandbox::new("one-lookup");
    sandbox.admit(TEAM);
    sandbox.create("Deployment");
    let replica_set = sandbox.pods(1)[0]["metadata"]["ownerReferences"].clone();
    let mut pod = sandbox.only("replicasets")["spec"]["template"].take();
    json_patch::merge(
        &mut pod,
        &json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"ownerReferences": replica_set}}),
    );

    let policy = counting_policy(&sandbox);
    assert_eq!(admit(&policy, &pod, &sandbox.name)["allowed"], true);
    assert_eq!(policy.capabilities.usage.lookups(), 1);
    assert_eq!(policy.capabilities.usage.lists(), 0);
}

#[test]
fn pods_of_all_namespaces_share_one_watch_for_each_kind() {
    let sandboxes = ["one-watch-a", "one-watch-b", "one-watch-c"].map(Sandbox::new);
    let policy = counting_policy(&sandboxes[0]);
    for sandbox in &sandboxes {
        let response = admit(&policy, &sandbox.workload("Pod", "{team: other}"), &sandbox.name);
        assert!(response["patch"].is_string(), "{response}");
    }
    assert_eq!(policy.capabilities.usage.lists(), 3 * sandboxes.len());
    assert_eq!(policy.capabilities.usage.watches(), 3);
}
