//! `security` never says yes wrongly: it judges every template that can make a Pod.

use serde_json::{Value, json};
use system_tests::mock_api::MockApi;
use system_tests::yaml;

const SETTINGS: &str = "rules: [{name: defaults, standard: namespace}]";
const HARMLESS: &str = "{containers: [{name: app}]}";
const PRIVILEGED: &str = "{
    containers: [{name: export, securityContext: {privileged: true}}, {name: app}, {name: send, securityContext: {privileged: true}}],
    volumes: [{name: logs, hostPath: {path: /a}}, {name: socket, hostPath: {path: /b}}]}";

/// `owner` is a kind. Its name is `shop`.
fn workload(kind: &str, name: &str, owner: Option<&str>, pod: &str) -> Value {
    let mut spec = json!({"template": {"spec": yaml(pod)}});
    if kind == "CronJob" {
        spec = json!({"jobTemplate": {"spec": spec}});
    }
    let owners =
        Vec::from_iter(owner.map(|kind| json!({"kind": kind, "name": "shop", "controller": true})));
    json!({"kind": kind, "metadata": {"name": name, "namespace": "shop", "ownerReferences": owners}, "spec": spec})
}

fn replica_set(created: &str, replicas: usize, owner: &str, pod: &str) -> Value {
    let mut set = workload("ReplicaSet", created, Some(owner), pod);
    set["metadata"]["creationTimestamp"] = created.into();
    set["spec"]["replicas"] = replicas.into();
    set
}

fn mock(mut objects: Vec<Value>) -> MockApi {
    objects.push(yaml("{kind: Namespace, metadata: {name: shop}}"));
    MockApi::start(objects, Box::new(|_, _| None))
}

#[test]
fn an_operators_cron_job_is_judged_and_every_offender_is_named_at_both_levels() {
    let api = mock(vec![workload("CronJob", "nightly", Some("Warehouse"), PRIVILEGED)]);
    for level in ["baseline", "restricted"] {
        let ran = api.run(&format!("security --level {level} -o json"), SETTINGS).exits(1);
        let offenders = "[container export is privileged, container send is privileged,
            the Pod has the hostPath volume logs, the Pod has the hostPath volume socket]";
        assert_eq!(ran.json()["clusters"][0]["workloads"][0]["offenders"], yaml(offenders));
        api.run(&format!("security --level {level}"), SETTINGS)
            .says("shop/CronJob/nightly:\n  container export");
    }
}

#[test]
fn a_replica_set_counts_if_it_can_make_a_pod_or_is_all_that_we_know_of_its_owner() {
    let deployment = || workload("Deployment", "shop", None, HARMLESS);
    for (objects, exit) in [
        (vec![deployment(), replica_set("2025", 0, "Deployment", PRIVILEGED)], 0),
        (vec![deployment(), replica_set("2025", 1, "Deployment", PRIVILEGED)], 1),
        (
            vec![
                replica_set("2025", 0, "Rollout", HARMLESS),
                replica_set("2026", 0, "Rollout", PRIVILEGED),
            ],
            1,
        ),
        (
            vec![
                replica_set("2025", 0, "Rollout", PRIVILEGED),
                replica_set("2026", 0, "Rollout", HARMLESS),
            ],
            0,
        ),
    ] {
        mock(objects).run("security --level restricted", SETTINGS).exits(exit);
    }
}

#[test]
fn a_selector_gives_no_verdict_on_a_namespace_and_a_missing_uid_can_fail_a_pipeline() {
    let api = mock(vec![workload("Deployment", "web", None, HARMLESS)]);
    let ran = api
        .run("security --level restricted -l app=web", SETTINGS)
        .exits(0)
        .says("no verdict on a namespace");
    assert!(!ran.stdout.contains("WILL BE FIXED"));
    api.run("security --level restricted --fail-on noUid", SETTINGS).exits(1);
    api.run("security --level baseline --fail-on noUid", SETTINGS).exits(0);
}
