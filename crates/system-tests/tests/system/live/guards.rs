//! Each guard, against the real controller or API server check that it exists for.

use serde_json::{Value, json};
use system_tests::sandbox::{Sandbox, TEAM, team, template_team};
use system_tests::{until, yaml};
use testhost::cluster::{POLICY_SERVER, RESTRICTED_POLICY_SERVER};

fn admitting(name: &str, settings: &str) -> Sandbox<'static> {
    let mut sandbox = Sandbox::new(name);
    sandbox.admit(settings);
    sandbox
}

#[test]
fn a_job_can_be_edited_after_the_value_changes() {
    let sandbox = admitting("job-edit", TEAM);
    let manifest = sandbox.create("Job");
    sandbox.relabel(Some("new"));
    sandbox.kubectl("annotate job/job edited=yes").says("this template is immutable");
    sandbox.send("apply --server-side", &manifest);
    let job = sandbox.only("jobs");
    assert_eq!((team(&job), template_team(&job)), (Some("new"), Some("old")));
}

#[test]
fn a_deleted_job_is_untouched_and_lets_its_namespace_go() {
    let sandbox = admitting("job-delete", TEAM);
    let mut job = sandbox.workload("Job", "{app: job}");
    job["metadata"]["finalizers"] = json!(["example.com/hold"]);
    sandbox.send("create", &job);
    sandbox.relabel(Some("new"));
    sandbox.kubectl("delete job/job --wait=false");
    assert_eq!(team(&sandbox.kubectl("annotate job/job late=yes -o json").json()), Some("old"));
    sandbox.kubectl(r#"patch job/job --type=merge -p {"metadata":{"finalizers":null}}"#);
    sandbox.kubectl("delete namespace job-delete --wait=false");
    until("the namespace to go", || {
        sandbox.plane.admin.get("/api/v1/namespaces/job-delete").is_err()
    });
}

#[test]
fn a_finalizer_is_removed_without_a_look_up() {
    let mut sandbox = Sandbox::new("no-look-up");
    let mut pod = sandbox.workload("Pod", "{app: web}");
    pod["spec"]["nodeName"] = "unread".into();
    pod["metadata"]["finalizers"] = json!(["example.com/hold"]);
    sandbox.send("create", &pod);
    let from_node = "rules: [{name: racks, from: node, labels: [rack]}]";
    sandbox.admit_as(RESTRICTED_POLICY_SERVER, from_node, &[]);
    // Each look-up fails here, and so shows as a warning.
    sandbox.kubectl("annotate pod/pod edited=yes").says("RBAC forbids it");
    sandbox.kubectl("delete pod/pod --wait=false");
    let release = r#"patch pod/pod --type=merge -p {"metadata":{"finalizers":null}}"#;
    assert_eq!(sandbox.kubectl(release).stderr, "");
}

#[test]
fn a_made_up_deletion_timestamp_does_not_escape_the_policy() {
    let sandbox = admitting("not-deleted", TEAM);
    for (name, verb) in [("created", "create"), ("applied", "apply --server-side")] {
        let mut pod = sandbox.workload("Pod", "{team: forged}");
        pod["metadata"]["name"] = name.into();
        pod["metadata"]["deletionTimestamp"] = "2030-01-01T00:00:00Z".into();
        assert_eq!(
            team(&sandbox.send(&format!("{verb} -o json"), &pod).json()),
            Some("old"),
            "{verb}"
        );
    }
}

#[test]
fn deletions_and_subresources_pass_where_a_creation_would_be_refused() {
    let mut sandbox = Sandbox::new("subresources");
    sandbox.create("Pod");
    sandbox.create("Deployment");
    sandbox.pods(2);
    let everything = yaml(
        "{apiGroups: ['*'], apiVersions: ['*'], resources: [pods, pods/eviction, pods/status, deployments/scale], operations: ['*']}",
    );
    sandbox.admit_as(
        POLICY_SERVER,
        "{rules: [{name: needed, labels: [team], onMissing: reject}], disableCache: true}",
        &[everything],
    );
    sandbox.label(None);
    sandbox.run("kubectl run refused --image=app", "").exits(1).says("the namespace has no value");

    let eviction =
        json!({"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": "pod"}});
    sandbox
        .plane
        .admin
        .send("POST", "/api/v1/namespaces/subresources/pods/pod/eviction", Some(&eviction))
        .unwrap();
    sandbox.kubectl("scale deployment/deployment --replicas=2");
    sandbox.kubectl("delete pods --all");
}

#[test]
fn scaling_after_a_change_makes_no_new_replica_set() {
    let sandbox = admitting("scale", TEAM);
    sandbox.create("Deployment");
    sandbox.pods(1);
    sandbox.relabel(Some("new"));
    sandbox.kubectl("scale deployment/deployment --replicas=3");
    assert_eq!(sandbox.pods(3).iter().filter(|pod| team(pod) == Some("new")).count(), 2);
    let replica_set = sandbox.only("replicasets");
    assert_eq!((team(&replica_set), template_team(&replica_set)), (Some("new"), Some("old")));
}

#[test]
fn a_selector_on_a_propagated_key_is_admitted_with_a_warning() {
    let sandbox = admitting("pinned", TEAM);
    let created = sandbox.send("create", &sandbox.workload("Deployment", "{team: mine}"));
    created.says(
        r#"Warning: rule propagatedLabels: label "team" in spec.template stays "mine", not "old""#,
    );
    assert_eq!(team(&sandbox.pods(1)[0]), Some("mine"));
    sandbox.only("replicasets");
}

/// A workload that selects on `team` and is older than the policy.
fn replaces_a_pod_with_exactly_one(name: &str, kind: &str, reader: &str) {
    let mut sandbox = Sandbox::new(name);
    sandbox.add_node();
    let mut workload = sandbox.workload(kind, "{team: mine}");
    if kind == "Job" {
        (workload["spec"]["manualSelector"], workload["spec"]["selector"]) =
            (true.into(), yaml("matchLabels: {team: mine}"));
    }
    sandbox.send("create", &workload);
    let first = sandbox.pods(1).remove(0);
    sandbox.admit_as(reader, "propagatedLabels: [team, kubernetes.io/metadata.name]", &[]);
    sandbox.delete_pod(&first);
    let replacement = sandbox.pods(1).remove(0);
    assert_ne!(replacement["metadata"]["uid"], first["metadata"]["uid"]);
    assert_eq!(replacement["metadata"]["ownerReferences"], first["metadata"]["ownerReferences"]);
    assert_eq!(team(&replacement), Some("mine"));
    assert_eq!(replacement["metadata"]["labels"]["kubernetes.io/metadata.name"], name);
}

macro_rules! pinned_pod_tests {
    ($($test:ident: $kind:literal as $reader:expr,)*) => {$(
        #[test]
        fn $test() {
            replaces_a_pod_with_exactly_one(&stringify!($test).replace('_', "-"), $kind, $reader);
        }
    )*};
}

pinned_pod_tests! {
    one_pod_replaces_one_of_a_deployment: "Deployment" as POLICY_SERVER,
    one_pod_replaces_one_of_a_stateful_set: "StatefulSet" as POLICY_SERVER,
    one_pod_replaces_one_of_a_replication_controller: "ReplicationController" as POLICY_SERVER,
    one_pod_replaces_one_of_a_job: "Job" as POLICY_SERVER,
    one_pod_replaces_one_of_a_daemon_set: "DaemonSet" as POLICY_SERVER,
    the_default_role_gives_labelled_pods_and_no_loop: "Deployment" as RESTRICTED_POLICY_SERVER,
}

#[test]
fn an_added_key_does_not_take_a_pod_from_its_controller() {
    let sandbox = admitting("added-key", TEAM);
    let mut replica_set = sandbox.workload("ReplicaSet", "{app: web}");
    replica_set["spec"]["selector"]["matchExpressions"] =
        yaml("[{key: team, operator: DoesNotExist}]");
    sandbox.send("create", &replica_set);
    assert_eq!(team(&sandbox.pods(1)[0]), None);
}

#[test]
fn a_pod_keeps_what_its_unread_deployment_was_given() {
    let mut sandbox = Sandbox::new("unread-lineage");
    let settings = "{propagatedAnnotations: [note], rules: [{name: web, priority: 1, match: {kinds: [Deployment]}, annotations: [{key: note, value: web}]}]}";
    sandbox.kubectl("annotate namespace unread-lineage note=namespace");
    sandbox.admit_as(RESTRICTED_POLICY_SERVER, settings, &[]);
    sandbox.create("Deployment");
    assert_eq!(sandbox.pods(1)[0]["metadata"]["annotations"]["note"], "web");
}

#[test]
fn orphaned_pods_are_adopted_by_the_workload_that_is_made_again() {
    let sandbox = admitting("orphans", TEAM);
    // Its Pods have no hash, so only the departing owner shows that they are spoken for.
    let replica_set = sandbox.workload("ReplicaSet", "{team: mine}");
    sandbox.send("create", &replica_set);
    sandbox.pods(1);
    sandbox.kubectl("delete replicaset/replicaset --cascade=orphan");
    assert_eq!(team(&sandbox.only("pods")), Some("mine"));
    sandbox.send("create", &replica_set);
    until("the adoption", || sandbox.only("pods")["metadata"]["ownerReferences"].is_array());
}

#[test]
fn a_replica_set_keeps_its_template_while_it_loses_its_owner() {
    let sandbox = admitting("orphaned-template", "{propagatedLabels: [team], templates: always}");
    sandbox.create("Deployment");
    sandbox.pods(1);
    sandbox.relabel(Some("new"));
    sandbox.kubectl("delete deployment/deployment --cascade=orphan");
    assert_eq!(template_team(&sandbox.only("replicasets")), Some("old"));
}

#[test]
fn a_deployment_and_its_replica_set_do_not_fight_over_annotations() {
    let settings = "{prune: true, rules: [{name: sets, match: {kinds: [ReplicaSet]}, cascade: false, annotations: [{key: note, value: ours}]}]}";
    let sandbox = admitting("annotations", settings);
    let mut deployment = sandbox.workload("Deployment", "{app: web}");
    deployment["metadata"]["annotations"] = json!({"note": "theirs"});
    sandbox.send("create", &deployment);
    sandbox.pods(1);
    assert_eq!(sandbox.only("replicasets")["metadata"]["annotations"]["note"], "theirs");
}

#[test]
fn a_pattern_copies_no_key_of_a_controller_or_a_tool() {
    let mut sandbox = Sandbox::new("pattern");
    sandbox.kubectl(
        "label namespace pattern pod-template-hash=x argocd.argoproj.io/instance=platform",
    );
    sandbox.admit("propagatedLabels: ['*']");
    sandbox.create("Pod");
    assert_eq!(sandbox.only("pods")["metadata"]["labels"], json!({"app": "pod", "team": "old"}));
}

#[test]
fn a_backfill_restarts_nothing() {
    let sandbox = admitting("backfill", TEAM);
    sandbox.create("Deployment");
    sandbox.relabel(Some("new"));
    sandbox.kubectl(
        "label deployment/deployment team=stale --overwrite --field-manager=label-propagator",
    );
    let deployment = sandbox.only("deployments");
    assert_eq!((team(&deployment), template_team(&deployment)), (Some("new"), Some("old")));
}

#[test]
fn an_unrelated_update_passes_when_look_ups_fail() {
    let mut sandbox = Sandbox::new("unrelated");
    let mut pod: Value = sandbox.workload("Pod", "{app: web}");
    pod["spec"]["nodeName"] = "unread".into();
    sandbox.send("create", &pod);
    sandbox.admit_as(
        RESTRICTED_POLICY_SERVER,
        "rules: [{name: racks, from: node, labels: [rack]}]",
        &[],
    );
    sandbox.kubectl("label pod/pod other=label").says("RBAC forbids it");
    sandbox.run("kubectl label pod/pod rack=forged", "").exits(1).says("RBAC forbids it");
}

#[test]
fn full_annotations_do_not_get_an_object_refused() {
    let sandbox =
        admitting("full", "rules: [{name: note, annotations: [{key: note, value: ours}]}]");
    let mut pod = sandbox.workload("Pod", "{app: web}");
    pod["metadata"]["annotations"] = json!({"big": "x".repeat((256 << 10) - 3)});
    sandbox.send("create", &pod).says("256 KiB");
}

#[test]
fn a_key_that_a_sync_with_other_settings_writes_keeps_its_entry() {
    let sandbox = admitting("other-settings", "{propagatedLabels: [team], prune: true}");
    sandbox.create("Pod");
    let others = "{prune: true, rules: [{name: a, labels: [team, {key: stage, value: test}]}]}";
    sandbox.run("kubectl-propagate sync --settings -", others).exits(0);
    sandbox.kubectl("annotate pod/pod touched=yes");
    assert_eq!(sandbox.only("pods")["metadata"]["labels"]["stage"], "test");
    sandbox.run("kubectl-propagate sync --settings -", "retired: [stage]").exits(0);
    assert_eq!(sandbox.only("pods")["metadata"]["labels"].get("stage"), None);
}
