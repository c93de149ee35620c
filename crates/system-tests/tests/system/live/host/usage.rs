//! What the built module asks of its host. Only the test host counts that, so these tests always
//! evaluate in it.

use serde_json::{Value, json};
use system_tests::sandbox::{Sandbox, TEAM, live_policy};
use system_tests::until;
use testhost::policy_server::Policy;
use testhost::review;

fn counting_policy(sandbox: &Sandbox<'_>) -> Policy {
    live_policy(sandbox.plane.admin.clone(), &sandbox.spec(TEAM))
}

fn admit(policy: &Policy, pod: &Value, namespace: &str) -> Value {
    let request = review::create_request(pod, namespace);
    review::evaluate(&policy.module, &request, &policy.settings, &policy.capabilities)
}

/// Returns how many look-ups and lists the next Pod of the sandbox's Deployment costs.
fn cost_of_a_pod(sandbox: &Sandbox<'_>) -> [usize; 2] {
    let replica_set = sandbox.only("pods")["metadata"]["ownerReferences"].clone();
    let mut pod = sandbox.only("replicasets")["spec"]["template"].take();
    json_patch::merge(
        &mut pod,
        &json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"ownerReferences": replica_set}}),
    );
    let policy = counting_policy(sandbox);
    assert_eq!(admit(&policy, &pod, &sandbox.name)["allowed"], true);
    [policy.capabilities.usage.lookups(), policy.capabilities.usage.lists()]
}

#[test]
fn a_pod_costs_lists_only_between_a_relabel_and_the_next_sync_or_while_it_is_selected() {
    let mut sandbox = Sandbox::new("one-lookup");
    sandbox.admit(TEAM);
    sandbox.create("Deployment");
    sandbox.pods(1);
    assert_eq!(cost_of_a_pod(&sandbox), [1, 0]);

    sandbox.relabel(Some("new"));
    assert_eq!(cost_of_a_pod(&sandbox), [5, 3]);
    let sync = || sandbox.run("kubectl-propagate sync --settings -", TEAM).exits(0);
    sync();
    until("the ReplicaSet to get the record", || cost_of_a_pod(&sandbox) == [2, 0]);
    sync().says("0 changed");

    sandbox.service("late", &json!({"team": "old"})).exits(0);
    sync();
    until("the note to go", || cost_of_a_pod(&sandbox) == [5, 3]);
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
