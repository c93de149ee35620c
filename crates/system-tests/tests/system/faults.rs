//! The plugin against an API server that misbehaves.

use serde_json::{Value, json};
use system_tests::mock_api::{Call, MockApi, Objects, Reply, refusal};
use system_tests::sandbox::{TEAM, team};
use system_tests::yaml;

/// The Namespace, and then five Pods without labels.
fn objects() -> Vec<Value> {
    let pod =
        |at| json!({"kind": "Pod", "metadata": {"name": format!("pod-{at}"), "namespace": "shop"}});
    [yaml("{kind: Namespace, metadata: {name: shop, labels: {team: a}}}")]
        .into_iter()
        .chain((1..=5).map(pod))
        .collect()
}

fn mock(script: impl FnMut(&Call, &mut Objects) -> Option<Reply> + Send + 'static) -> MockApi {
    MockApi::start(objects(), Box::new(script))
}

fn labelled(api: &MockApi) -> usize {
    api.list("pods").iter().filter(|pod| team(pod) == Some("a")).count()
}

#[test]
fn a_write_is_a_merge_patch_of_the_differing_keys_with_a_precondition() {
    let api = mock(|_, _| None);
    api.run("sync --dry-run", TEAM).exits(1).says("up: 5 would change");
    api.run("sync --concurrency 1", TEAM)
        .exits(0)
        .says("up: 5 changed, 0 held, 0 pending rollout, 0 skipped, 0 failed");
    api.run("sync", TEAM).exits(0).says("up: 0 changed");
    let patches = api.calls("PATCH");
    assert_eq!(patches.len(), 5);
    assert_eq!(patches[0].url, "/api/v1/namespaces/shop/pods/pod-1?fieldManager=label-propagator");
    assert_eq!(
        patches[0].body,
        json!({"metadata": {
            "labels": {"team": "a"},
            "annotations": {"label-propagator/managed": r#"{"v":2,"labels":{"team":{"wrote":"a"}}}"#},
            "resourceVersion": "2",
        }})
    );
}

#[test]
fn sync_prints_each_object_only_when_asked_and_never_the_records_json() {
    let pruning = "{propagatedLabels: [team], prune: true}";
    let summary = mock(|_, _| None).run("sync", pruning).exits(0).stdout;
    assert_eq!(summary, "up: 5 changed, 0 held, 0 pending rollout, 0 skipped, 0 failed\n");

    for flag in ["--diff", "--dry-run"] {
        let printed = mock(|_, _| None).run(&format!("sync {flag}"), pruning).stdout;
        assert_eq!(printed.matches("+ team: a").count(), 5, "{printed}");
        assert!(!printed.contains('{'), "{printed}");
    }
}

#[test]
fn a_list_survives_an_expired_token_with_or_without_a_new_one() {
    for resume in [json!("shop/pod-2"), Value::Null] {
        let mut status = Some(json!({"message": "too old", "metadata": {"continue": resume}}));
        let api = mock(move |call, _| {
            Some(Reply::Status(
                410,
                status.take_if(|_| call.url.ends_with("continue=shop%2Fpod-2"))?,
            ))
        });
        assert_eq!(
            api.run("status -o json", TEAM).exits(1).json()["clusters"][0]["totals"]["drifting"],
            5
        );
    }
}

#[test]
fn overload_server_errors_and_silence_are_retried() {
    let mut faults = vec![
        refusal(429, "slow down"),
        refusal(500, "oops"),
        refusal(503, "later"),
        Some(Reply::Silence),
    ];
    let api = mock(move |call, _| call.url.contains("pod-1").then(|| faults.pop())??);
    api.run("sync --request-timeout 2s", TEAM).exits(0).says("5 changed");
    assert_eq!(api.calls("PATCH").len(), 9);
}

#[test]
fn a_conflict_is_planned_again() {
    let api = mock(|call, objects| {
        if call.method == "PATCH" && call.url.contains("pod-1") {
            objects.merge("pods/shop/pod-1", &yaml("metadata: {labels: {team: theirs}}"));
        }
        None
    });
    api.run("sync --concurrency 1", "rules: [{name: add, labels: [team], onConflict: keep}]")
        .exits(0)
        .says("4 changed");
    assert_eq!(team(&api.list("pods")[0]), Some("theirs"));
}

#[test]
fn a_vanished_object_is_no_error_and_a_refused_one_is_named() {
    let api = mock(|call, objects| {
        if call.method == "PATCH" {
            objects.remove("pods/shop/pod-1");
        }
        None
    });
    api.run("sync", TEAM)
        .exits(0)
        .says("4 changed, 0 held, 0 pending rollout, 1 skipped, 0 failed");

    let api =
        mock(|call, _| call.url.contains("/pod-2").then(|| refusal(403, "no \u{1b}[31mentry"))?);
    api.run("sync", TEAM).exits(2).says(r"Pod shop/pod-2: no \u{1b}[31mentry").says("1 failed");
    assert_eq!(labelled(&api), 4);
}

#[test]
fn a_write_that_admission_keeps_undoing_is_reported_as_overridden() {
    let api = mock(|call, objects| {
        call.url
            .contains("pod-1")
            .then(|| Reply::Status(200, objects.get("pods/shop/pod-1").unwrap()))
    });
    api.run("sync", TEAM).exits(2).says("Pod shop/pod-1: overridden").says("4 changed");
    assert_eq!(api.calls("PATCH").len(), 6);
}

#[test]
fn a_kind_that_cannot_be_listed_is_never_shown_as_covered() {
    let api =
        mock(|call, _| call.url.contains("/jobs").then(|| refusal(403, "jobs are forbidden"))?);
    api.run("sync", TEAM).exits(2).says("cannot list Job").says("5 changed");
    let cluster = &api.run("status -o json", TEAM).exits(2).json()["clusters"][0];
    assert_eq!(cluster["unlisted"], json!([{"kind": "Job", "cause": "jobs are forbidden"}]));
    assert_eq!(
        (&cluster["complete"], &cluster["rules"][0]["state"]),
        (&json!(false), &json!("Failed"))
    );
    assert!(
        cluster["totals"]["coverage"].is_null() && cluster["namespaces"][0]["coverage"].is_null()
    );
    assert!(!api.run("status", TEAM).says("NOT CHECKED: Job").stdout.contains('%'));
}

#[test]
fn keys_are_only_added_while_it_is_unknown_what_selects_the_pods() {
    for (resource, kind) in [
        ("/services", "Service"),
        ("/networkpolicies", "NetworkPolicy"),
        ("/poddisruptionbudgets", "PodDisruptionBudget"),
    ] {
        let api = mock(move |call, _| call.url.contains(resource).then(|| refusal(403, "no"))?);
        let theirs = yaml("metadata: {labels: {team: theirs}}");
        api.with(|objects| objects.merge("pods/shop/pod-1", &theirs));
        api.run("sync", TEAM)
            .exits(2)
            .says(&format!("cannot list {kind}"))
            .says("--force")
            .says("4 changed, 1 held");
        assert_eq!(team(&api.list("pods")[0]), Some("theirs"));
        assert_eq!(labelled(&api), 4);
        api.run("sync --force", TEAM).exits(0).says("1 changed");
        assert_eq!(labelled(&api), 5);
    }
}

#[test]
fn a_cluster_that_is_down_is_reported_and_the_others_go_on() {
    let api = mock(|_, _| None);
    api.run("sync --context down --context up --context typo", TEAM)
        .exits(2)
        .says("down: the API server cannot be reached")
        .says("typo: ");
    assert_eq!(labelled(&api), 5);
    let clusters =
        &api.run("status --context down --context up -o json", TEAM).exits(2).json()["clusters"];
    assert!(clusters[0]["error"].is_string() && clusters[1]["totals"]["coverage"] == 100);
}

#[test]
fn no_more_writes_are_in_flight_than_the_concurrency_allows() {
    let api = mock(|call, _| (call.method == "PATCH").then_some(Reply::Silence));
    api.run("sync --concurrency 3 --request-timeout 1", TEAM)
        .exits(2)
        .says("no answer within 1 s")
        .says("stopped answering");
    // Each is tried five times before its place is free for another.
    assert!(
        api.calls("PATCH")[..13]
            .iter()
            .all(|call| !call.url.contains("pod-4") && !call.url.contains("pod-5"))
    );
}

#[test]
fn nothing_is_called_before_the_settings_are_known_to_be_valid() {
    let api = mock(|_, _| None);
    api.run("sync", "prune: true\npropagatedLabels: [job-name]")
        .exits(2)
        .says("standard input:2: propagatedLabels[0]");
    api.run("sync", "{propagatedLabels: [team], action: validate}")
        .exits(2)
        .says("action: validate");
    assert!(api.calls("GET").is_empty() && api.calls("PATCH").is_empty());
}

#[test]
fn finished_objects_are_skipped_unless_asked_for() {
    let mut objects = objects();
    objects[1]["status"] = yaml("phase: Succeeded");
    objects.push(yaml("{kind: Job, metadata: {name: j, namespace: shop}, status: {conditions: [{type: Failed, status: 'True'}]}}"));
    objects.push(yaml(
        "{kind: ReplicaSet, metadata: {name: r, namespace: shop}, spec: {replicas: 0}, status: {}}",
    ));
    let api = MockApi::start(objects, Box::new(|_, _| None));
    api.run("sync --dry-run", TEAM).says("4 would change, 0 held, 0 pending rollout, 3 skipped");
    api.run("sync --dry-run --include-finished", TEAM).says("7 would change");
}

#[test]
fn the_json_report_keeps_its_shape() {
    let api = MockApi::start(objects()[..2].to_vec(), Box::new(|_, _| None));
    let counts = "objects: 1, upToDate: 0, pendingRollout: 0, held: 0, drifting: 1, failed: 0, invalid: 0, unaffected: 0, withHeldKeys: 0, withPendingRollout: 0, coverage: 0";
    let finding = "{difference: missing, place: metadata, field: labels, key: team, current: null, wanted: a, rule: propagatedLabels, reason: the object lacks it}";
    let expected = format!(
        "{{version: 1, clusters: [{{context: up, error: null, complete: true, unlisted: [], totals: {{{counts}}}, skipped: 0,
          settings: {{{TEAM}}}, withHeldKeys: 0, holds: {{}}, invalidNamespaces: 0, refusedDeploys: [], crowdedWorkloads: [], twinKeys: [], unnamedKeys: {{}},
          scope: {{namespace: shop, labelSelector: null, includesFinished: false}}, excludedNamespaces: [],
          keys: [{{key: team, field: labels, pods: {{correct: 0, missing: 1, wrong: 0, unassigned: 0, invalid: 0, excepted: 0, excluded: 0, terminating: 0}}, hasSource: true, nearestKey: null,
                  workloads: {{correct: 0, missing: 0, wrong: 0, unassigned: 0, invalid: 0, excepted: 0, excluded: 0, terminating: 0}},
                  others: {{correct: 0, missing: 0, wrong: 0, unassigned: 0, invalid: 0, excepted: 0, excluded: 0, terminating: 0}}, namespacesWithout: [], namespacesWithExcluded: [], values: []}}],
          namespaces: [{{name: shop, {counts}}}],
          rules: [{{name: propagatedLabels, state: Propagating, priority: 0, from: namespace, labels: [team], annotations: [], {counts}}}],
          objects: [{{apiVersion: v1, kind: Pod, namespace: shop, name: pod-1, state: drifting, findings: [{finding}], errors: [], notices: []}}]}}]}}"
    );
    let mut report = api.run("status -o json", TEAM).exits(1).json();
    assert!(
        report
            .as_object_mut()
            .unwrap()
            .remove("generatedAt")
            .unwrap()
            .as_str()
            .unwrap()
            .ends_with('Z')
    );
    assert_eq!(report, yaml(&expected));
}

#[test]
fn match_labels_of_a_namespace_selector_count_only_where_kubewarden_keeps_them() {
    let policy = |inside| {
        let selector = json!({"matchLabels": {"tier": "gold"}});
        let rules = json!([{"apiGroups": [""], "resources": ["pods"]}]);
        let spec = json!({"settings": yaml(TEAM), "rules": rules, "namespaceSelector": selector, "allowInsideAdmissionControllerNamespace": inside});
        json!({"kind": "ClusterAdmissionPolicy", "spec": spec}).to_string()
    };
    let api = mock(|_, _| None);
    api.run("sync --dry-run", &policy(false)).says("5 would change").says("Kubewarden ignores");
    assert_eq!(api.run("sync --dry-run", &policy(true)).says("0 would change").stderr, "");
}
