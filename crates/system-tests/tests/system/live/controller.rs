//! The controller, installed by the chart and run with the chart's arguments and service account.

use serde_json::{Value, json};
use system_tests::installation::{Release, Replica};
use system_tests::sandbox::{Sandbox, TEAM, team, uids};
use system_tests::witness::Witness;
use system_tests::workloads::{converges, populated};
use system_tests::{until, yaml};
use testhost::cluster::{ControlPlane, Controllers};

const PRUNING: &str = "{propagatedLabels: [team], prune: true}";

#[track_caller]
fn event(sandbox: &Sandbox<'_>, reason: &str, note: &str) {
    until(reason, || {
        sandbox.list("events").iter().any(|event| {
            event["reason"] == reason && event["message"].as_str().unwrap().contains(note)
        })
    });
}

#[test]
fn it_follows_the_namespace_restarts_nothing_and_then_writes_nothing() {
    let sandbox = populated("follow", 3);
    let (pods, release) = (sandbox.pods(3), Release::install(&sandbox, PRUNING));
    sandbox.label(None);
    let controller = release.leader("");
    for value in [Some("added"), Some("changed"), None] {
        sandbox.label(value);
        converges(&sandbox, "team", value);
    }
    assert_eq!(uids(&sandbox.pods(3)), uids(&pods));
    sandbox.only("replicasets");
    controller.rest();
    assert_eq!(
        ["writes_total", "convergence_seconds_count", "drifting_objects"]
            .map(|name| controller.metric(name)),
        [15, 15, 0]
    );
    controller.terminate();

    let successor = release.leader("");
    successor.has_seen_pods(3, "team", "unassigned");
    assert_eq!(successor.metric("drifting_objects"), 0);
    assert_eq!(successor.metric("writes_total"), 0);
    // The namespace enforces the restricted Pod security standard.
    until("the chart's own Pods", || {
        release.as_admin("kubectl get pods -o name", "").lines().count() == 2
    });
}

#[test]
fn it_follows_the_settings_and_keeps_the_last_good_ones() {
    let sandbox = populated("resettle", 1);
    let rule = |fields: &str| format!("{{prune: true, rules: [{{name: it, {fields}}}]}}");
    let release = Release::install(&sandbox, &rule("labels: [team]"));
    let controller = release.leader("");
    converges(&sandbox, "team", Some("old"));

    let renamed = "labels: [{key: squad, fromLabel: team}]";
    release.upgrade(&format!("{{retired: [team], rules: [{{name: it, {renamed}}}]}}"));
    converges(&sandbox, "squad", Some("old"));
    converges(&sandbox, "team", None);

    release.upgrade(&rule("labels: [{key: a, value: not a label}]"));
    until("the refusal", || controller.metric("settings_valid") == 0);
    assert!(controller.log().contains("rules[0].labels[0]"));
    until("the Event", || {
        release.as_admin("kubectl get events -A", "").contains("InvalidSettings")
    });
    sandbox.label(Some("new"));
    converges(&sandbox, "squad", Some("new"));

    // The second rule's writes prove that the controller has acted on the new value.
    let proof = "{name: proof, labels: [{key: seen, fromLabel: team}]}";
    let suspended = format!("{{name: it, {renamed}, suspend: true}}");
    release.upgrade(&format!("{{prune: true, rules: [{suspended}, {proof}]}}"));
    converges(&sandbox, "seen", Some("new"));
    assert_eq!(controller.metric("settings_valid"), 1);
    sandbox.label(Some("later"));
    converges(&sandbox, "seen", Some("later"));
    assert_eq!(sandbox.only("pods")["metadata"]["labels"]["squad"], "new");
    release.upgrade(&rule(renamed));
    converges(&sandbox, "squad", Some("later"));
    controller.terminate();
}

#[test]
fn it_follows_nodes_and_services_and_reports_what_is_held() {
    let sandbox = Sandbox::new("other-sources");
    sandbox.add_node();
    let mut pod = sandbox.workload("Pod", "{app: web, team: mine}");
    pod["spec"]["nodeName"] = "other-sources".into();
    sandbox.send("create", &pod);
    let service = |name, selector| {
        yaml(&format!(
            "{{apiVersion: v1, kind: Service, metadata: {{name: {name}, labels: {{via: {name}}}}}, spec: {{selector: {selector}, ports: [{{port: 80}}]}}}}"
        ))
    };
    sandbox.send("create", &service("pin", "{team: mine}"));
    let settings = "{propagatedLabels: [team], prune: true, rules: [{name: a, from: node, labels: [rack]}, {name: b, from: service, labels: [via]}]}";
    let release = Release::install(&sandbox, settings);
    let controller = release.leader("");
    event(&sandbox, "LabelHeld", "Service other-sources/pin");
    until("the metric", || controller.metric("held_objects") == 1);

    sandbox.kubectl("label node other-sources rack=r2 --overwrite");
    converges(&sandbox, "rack", Some("r2"));
    sandbox.send("create", &service("front", "{app: web}"));
    converges(&sandbox, "via", Some("front"));
    sandbox.kubectl("delete services --all");
    converges(&sandbox, "via", None);
    converges(&sandbox, "team", Some("old"));
    controller.terminate();
}

#[test]
fn a_standby_writes_nothing_and_finishes_what_a_killed_leader_began() {
    let sandbox = populated("failover", 20);
    sandbox.label(None);
    let release = Release::install(&sandbox, PRUNING);
    let leader = release.leader("--qps 2 --concurrency 1 --lease-seconds 9");
    let standby = release.start("--lease-seconds 9");
    until("the standby to be ready", || standby.get("readyz").is_some());
    sandbox.label(Some("new"));
    until("the first write", || {
        leader.metric("writes_total") > 0 && standby.metric("drifting_objects") > 0
    });
    assert_eq!((standby.metric("leader"), standby.metric("writes_total")), (0, 0));
    drop(leader);
    assert!(sandbox.list("pods").iter().any(|pod| team(pod).is_none()));
    converges(&sandbox, "team", Some("new"));
    standby.terminate();
}

#[test]
fn it_outlives_a_restart_of_the_api_server_and_forgets_what_a_restore_of_etcd_has_lost() {
    let plane = ControlPlane::start(Controllers::Running).unwrap();
    let sandbox = Sandbox::on(&plane, "restart");
    sandbox.create("Pod");
    let release = Release::install(&sandbox, PRUNING);
    let controller = release.leader("");
    converges(&sandbox, "team", Some("old"));
    plane.restart_api_server().unwrap();
    sandbox.label(Some("saved"));
    converges(&sandbox, "team", Some("saved"));

    let snapshot = plane.snapshot().unwrap();
    // These take the resource versions further than the restored cluster will come.
    for step in 0..500 {
        sandbox.patch_namespace(&json!({"annotations": {"step": step.to_string()}}));
    }
    sandbox.kubectl("run lost-1 --image=app");
    sandbox.kubectl("run lost-2 --image=app");
    sandbox.label(Some("lost"));
    converges(&sandbox, "team", Some("lost"));
    plane.restore(&snapshot).unwrap();

    let witness = Witness::of(&sandbox);
    sandbox.kubectl("run later --image=app");
    converges(&sandbox, "team", Some("saved"));
    controller.has_seen_pods(2, "team", "correct");
    sandbox.label(Some("new"));
    converges(&sandbox, "team", Some("new"));
    controller.reports("drifting_objects", 0);
    for pod in witness.versions(&sandbox) {
        assert_ne!(pod["labels"]["team"], "lost", "Pod {}", pod["name"]);
    }
}

#[test]
fn beside_a_stale_webhook_it_waits_and_does_not_loop() {
    let mut sandbox = populated("beside", 3);
    sandbox.admit(PRUNING);
    let release = Release::install(&sandbox, PRUNING);
    let controller = release.leader("");
    converges(&sandbox, "team", Some("old"));
    // Returns just after the cache was filled, so it is stale for the whole of what follows.
    sandbox.relabel(Some("cached"));
    converges(&sandbox, "team", Some("cached"));
    controller.rest();
    let before = controller.metric("writes_total");
    sandbox.label(Some("new"));
    converges(&sandbox, "team", Some("new"));
    sandbox.pods(3);
    controller.rest();
    assert!(
        controller.metric("writes_total") - before <= 2 * 5,
        "at most one write and one repeat for each object"
    );
    assert!(!controller.log().contains("LabelContested"));
}

#[test]
fn it_backs_off_from_another_controller_and_says_so() {
    let sandbox = Sandbox::new("contested");
    sandbox.create("Pod");
    let release = Release::install(&sandbox, PRUNING);
    let controller = release.leader("");
    let undo = json!({"metadata": {"labels": {"team": "theirs"}}});
    until("the controller to give way", || {
        sandbox
            .plane
            .admin
            .send("PATCH", "/api/v1/namespaces/contested/pods/pod", Some(&undo))
            .unwrap();
        controller.metric("contested_objects") == 1
    });
    assert_eq!(controller.metric("writes_total"), 2);
    event(&sandbox, "LabelContested", "keeps undoing team");
}

#[test]
fn it_follows_a_file_of_settings_within_one_namespace_and_selector() {
    let sandbox = Sandbox::new("from-file");
    for name in ["picked", "other"] {
        sandbox.kubectl(&format!("run {name} --image=app"));
    }
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("settings.yaml");
    std::fs::write(&file, TEAM).unwrap();
    let arguments = format!(
        "controller -n from-file -l run=picked --lease-namespace from-file --settings {}",
        file.display()
    );
    let controller = Replica::start(&arguments, &sandbox.plane.kubeconfig, folder.path());
    let values = |key| {
        Value::from_iter(
            sandbox.list("pods").iter().map(|pod| pod["metadata"]["labels"][key].clone()),
        )
    };
    until("the first settings", || values("team") == json!([null, "old"]));

    std::fs::write(&file, "propagatedLabels: [").unwrap();
    until("the refusal", || controller.metric("settings_valid") == 0);
    std::fs::write(&file, "rules: [{name: it, labels: [{key: cluster, value: eu}]}]").unwrap();
    until("the new settings", || values("cluster") == json!([null, "eu"]));
    controller.terminate();
}

#[test]
fn labels_that_change_one_after_another_beside_the_webhook_are_no_fight() {
    let (mut sandbox, settings) =
        (populated("one-by-one", 2), "{propagatedLabels: [team, a, b, c, d], prune: true}");
    sandbox.admit(settings);
    let release = Release::install(&sandbox, settings);
    let controller = release.leader("");
    sandbox.patch_namespace(&yaml("labels: {a: old, b: old, c: old, d: old}"));
    sandbox.relabel(Some("cached"));
    converges(&sandbox, "team", Some("cached"));
    for key in ["a", "b", "c", "d"] {
        let before = controller.metric("writes_total");
        sandbox.patch_namespace(&json!({"labels": {key: "new"}}));
        until("a write", || controller.metric("writes_total") > before);
    }
    ["a", "b", "c", "d"].iter().for_each(|key| converges(&sandbox, key, Some("new")));
    assert!(!controller.log().contains("LabelContested"));
}

#[test]
fn alone_it_needs_no_kubewarden() {
    let plane = ControlPlane::start(Controllers::Running).unwrap();
    let sandbox = Sandbox::on(&plane, "alone");
    let release =
        Release::with_values(&sandbox, TEAM, yaml("{module: '', policy: {enabled: false}}"));
    let controller = release.leader("");
    sandbox.create("Deployment");
    sandbox.pods(1);
    converges(&sandbox, "team", Some("old"));
    let values = release.as_admin("helm get values alone -o yaml", "");
    sandbox
        .run("kubectl propagate status --settings - -A --fail-on missing", &values)
        .exits(0)
        .says("100%");
    controller.terminate();
}
