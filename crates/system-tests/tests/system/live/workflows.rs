//! What people do every day, with the policy on.

use serde_json::json;
use system_tests::sandbox::{Sandbox, TEAM, team, template_team};
use system_tests::yaml;

#[test]
fn all_eight_kinds_end_with_labelled_pods() {
    let mut sandbox = Sandbox::new("eight-kinds");
    sandbox.add_node();
    sandbox.admit(TEAM);
    for kind in [
        "Pod",
        "ReplicationController",
        "Deployment",
        "ReplicaSet",
        "StatefulSet",
        "DaemonSet",
        "Job",
        "CronJob",
    ] {
        sandbox.create(kind);
    }
    // The controller makes up for a run that it seems to have missed.
    sandbox.kubectl(r#"patch cronjob/cronjob --subresource=status --type=merge -p {"status":{"lastScheduleTime":"2020-06-01T00:00:00Z"}}"#);
    let pods = sandbox.pods(8);
    assert!(pods.iter().any(|pod| pod["metadata"]["labels"]["app"] == "cronjob"));
    assert!(pods.iter().chain(&sandbox.list("jobs")).all(|object| team(object) == Some("old")));
}

#[test]
fn fields_that_older_libraries_lack_survive() {
    let mut sandbox = Sandbox::new("new-fields");
    sandbox.admit(TEAM);
    let mut deployment = sandbox.workload("Deployment", "{app: web}");
    let spec = &mut deployment["spec"]["template"]["spec"];
    spec["securityContext"] = yaml("appArmorProfile: {type: RuntimeDefault}");
    if sandbox.has_pod_level_resources() {
        spec["resources"] = yaml("limits: {cpu: '2'}");
    }
    let limits = spec.pointer("/resources/limits").cloned().unwrap_or_default();
    sandbox.send("create", &deployment);
    let pod = sandbox.pods(1).remove(0);
    assert_eq!(team(&pod), Some("old"));
    assert_eq!(pod["spec"]["resources"]["limits"], limits);
    assert_eq!(
        pod["spec"]["securityContext"]["appArmorProfile"],
        json!({"type": "RuntimeDefault"})
    );
}

#[test]
fn applying_and_replacing_settle() {
    let mut sandbox = Sandbox::new("apply");
    sandbox.admit(TEAM);
    let mut manifest = sandbox.workload("Deployment", "{app: web}");
    manifest["spec"]["template"]["metadata"]["labels"]["team"] = "in-git".into();
    assert_eq!(
        template_team(&sandbox.send("apply --dry-run=server -o json", &manifest).json()),
        Some("old")
    );
    assert!(sandbox.list("deployments").is_empty());

    for verb in ["apply", "apply --server-side --force-conflicts", "replace"] {
        // The Deployment's revision annotation, which `replace` drops, would raise the generation.
        manifest["metadata"]["annotations"] = json!({"deployment.kubernetes.io/revision": "1"});
        let generation = || {
            sandbox.send(verb, &manifest);
            sandbox.pods(1);
            sandbox.only("deployments")["metadata"]["generation"].clone()
        };
        assert_eq!(generation(), generation(), "{verb}");
        assert_eq!(template_team(&sandbox.only("replicasets")), Some("old"), "{verb}");
    }
}

#[test]
fn restarting_and_undoing_settle() {
    let mut sandbox = Sandbox::new("rollout");
    sandbox.admit(TEAM);
    sandbox.create("Deployment");
    sandbox.pods(1);
    sandbox.relabel(Some("new"));
    for (command, replica_sets) in [("restart", 2), ("undo", 2)] {
        let generation = sandbox
            .kubectl(&format!("rollout {command} deployment/deployment -o json"))
            .json()["metadata"]["generation"]
            .as_i64();
        system_tests::until("the new ReplicaSet", || {
            sandbox.list("replicasets").len() >= replica_sets
        });
        sandbox.rolled_out();
        assert_eq!(team(&sandbox.pods(1)[0]), Some("new"));
        assert_eq!(sandbox.list("replicasets").len(), replica_sets, "{command}");
        assert!(
            sandbox.only("deployments")["metadata"]["generation"].as_i64()
                <= generation.map(|before| before + 1),
            "{command}"
        );
    }
}
