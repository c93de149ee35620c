//! `kubectl propagate diff`, when it cannot tell. `live::diff` compares it with what `sync` does.

use serde_json::json;
use system_tests::mock_api::{Call, MockApi, Objects, refusal};
use system_tests::sandbox::TEAM;
use system_tests::yaml;

/// Has the policy `labels` for Pods and Jobs, and one Pod that is in step with it.
fn cluster(forbidden: &'static str) -> MockApi {
    let rules = json!([
        {"apiGroups": [""], "resources": ["pods"]},
        {"apiGroups": ["batch"], "resources": ["jobs"]},
    ]);
    let spec = json!({"settings": yaml(TEAM), "rules": rules});
    let objects = vec![
        json!({"kind": "ClusterAdmissionPolicy", "metadata": {"name": "labels"}, "spec": spec}),
        yaml("{kind: Namespace, metadata: {name: shop, labels: {team: a, tier: gold}}}"),
        yaml("{kind: Pod, metadata: {name: web, namespace: shop, labels: {team: a}}}"),
    ];
    let script = move |call: &Call, _: &mut Objects| {
        call.url.contains(forbidden).then(|| refusal(403, "forbidden"))?
    };
    MockApi::start(objects, Box::new(script))
}

#[test]
fn a_kind_that_cannot_be_listed_never_passes_for_one_without_changes() {
    let api = cluster("/jobs");
    api.run("diff --policy labels", TEAM).exits(2).says("Job");
    let report = api.run("diff --policy labels -o json", TEAM).exits(2).json();
    assert_eq!(report["clusters"][0]["complete"], false);
}

#[test]
fn wrong_input_and_a_cluster_that_is_down_exit_with_2_and_nothing_is_ever_written() {
    let api = cluster("/secrets");
    api.run("diff --policy labels", "propagatedLabels: [job-name]")
        .exits(2)
        .says("propagatedLabels[0]");
    api.run("diff --policy absent", TEAM).exits(2).says("absent");

    let more = "propagatedLabels: [team, tier]";
    api.run("diff --policy labels", more).exits(1);
    let fleet = "diff --policy labels --context down --context up -o json";
    let clusters = api.run(fleet, more).exits(2).json()["clusters"].take();
    assert!(clusters[0]["error"].is_string(), "{clusters}");
    assert_eq!(clusters[1]["effect"]["changes"]["count"], 1);
    assert!(api.calls("PATCH").is_empty());
}
