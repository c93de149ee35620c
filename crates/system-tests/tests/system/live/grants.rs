//! The controller, when its role no longer lets it see a kind.

use serde_json::json;
use system_tests::cost::RECORD;
use system_tests::installation::{Release, Replica};
use system_tests::sandbox::{Sandbox, TEAM, team};
use system_tests::workloads::{converges, label, populated};
use system_tests::{until, yaml};

const PRUNING: &str = "{propagatedLabels: [team, tier], prune: true}";
const HELD_UNSEEN: &str = r#"holds{reason="SelectorsUnseen"}"#;

/// Waits for the gauge that the chart's alert reads, and checks that `/readyz` names the kind too.
#[track_caller]
fn misses(controller: &Replica, kind: &str) {
    controller.reports(&format!(r#"kind_unseen{{kind="{kind}"}}"#), 1);
    let (status, body) = controller.readiness();
    assert_eq!(status, 503);
    assert!(body.contains(kind), "{body}");
}

#[track_caller]
fn recovers(controller: &Replica) {
    until("readiness", || controller.readiness().0 == 200);
    assert!(!controller.get("metrics").unwrap().contains("kind_unseen{"));
}

/// `selecting` is an object of `resource` that selects Pods by `team=old`.
fn holds_the_key_without_a_grant_on(resource: &str, selecting: &str) {
    let sandbox = Sandbox::new(&format!("no-{resource}"));
    sandbox.create("Pod");
    let release = Release::install(&sandbox, PRUNING);
    let controller = release.leader("");
    converges(&sandbox, "team", Some("old"));

    let mut selecting = yaml(selecting);
    selecting["metadata"] = json!({"name": "by-team"});
    let rules = release.revoke(resource);
    misses(&controller, selecting["kind"].as_str().unwrap());
    sandbox.send("create", &selecting);
    // A missing key is still added, which proves that the controller has acted on the change.
    sandbox.patch_namespace(&yaml("labels: {team: new, tier: gold}"));
    converges(&sandbox, "tier", Some("gold"));
    controller.reports(HELD_UNSEEN, 1);
    controller.rest();
    assert_eq!(team(&sandbox.only("pods")), Some("old"));

    release.grant(&rules);
    recovers(&controller);
    until("the hold to name what selects the Pod", || {
        let events = sandbox.list("events");
        events.iter().any(|event| event["message"].as_str().unwrap().contains("/by-team"))
    });
    assert_eq!(team(&sandbox.only("pods")), Some("old"));
    sandbox.send("delete", &selecting);
    converges(&sandbox, "team", Some("new"));
}

#[test]
fn no_pod_leaves_a_service_that_the_controller_can_no_longer_see() {
    holds_the_key_without_a_grant_on(
        "services",
        "{apiVersion: v1, kind: Service, spec: {selector: {team: old}, clusterIP: None}}",
    );
}

#[test]
fn no_pod_leaves_a_network_policy_that_the_controller_can_no_longer_see() {
    holds_the_key_without_a_grant_on(
        "networkpolicies",
        "{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, spec: {podSelector: {matchLabels: {team: old}}}}",
    );
}

#[test]
fn it_adds_keys_but_prunes_nothing_until_budgets_have_been_listed() {
    let sandbox = Sandbox::new("no-budgets");
    let mut pod = sandbox.workload("Pod", "{app: web, gone: ours}");
    let record = json!({"v": 1, "places": {"metadata": {"labels": ["gone"]}}});
    pod["metadata"]["annotations"] = json!({RECORD: record.to_string()});
    sandbox.send("create", &pod);
    let release = Release::install(&sandbox, "{propagatedLabels: [team], retired: [gone]}");
    let rules = release.revoke("poddisruptionbudgets");

    let controller = release.start("");
    converges(&sandbox, "team", Some("old"));
    misses(&controller, "PodDisruptionBudget");
    controller.reports(HELD_UNSEEN, 1);
    controller.rest();
    assert_eq!(label(&sandbox.only("pods"), "gone"), Some("ours"));

    release.grant(&rules);
    converges(&sandbox, "gone", None);
    recovers(&controller);
}

#[test]
fn the_other_kinds_go_on_while_one_cannot_be_listed() {
    let sandbox = populated("no-cronjobs", 1);
    sandbox.create("CronJob");
    let release = Release::install(&sandbox, TEAM);
    let rules = release.revoke("cronjobs");

    let controller = release.start("");
    converges(&sandbox, "team", Some("old"));
    sandbox.label(Some("new"));
    converges(&sandbox, "team", Some("new"));
    misses(&controller, "CronJob");
    assert_eq!(team(&sandbox.only("cronjobs")), None);

    release.grant(&rules);
    until("the CronJob's label", || team(&sandbox.only("cronjobs")) == Some("new"));
    recovers(&controller);
}
