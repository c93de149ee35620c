//! A namespace that an earlier release has labelled goes through an upgrade, and all that may follow.

use serde_json::{Value, json};
use system_tests::backup::Backup;
use system_tests::cost::{COST, RECORD, cost, template_cost};
use system_tests::released::fixtures;
use system_tests::sandbox::{Sandbox, uids};
use system_tests::{until, yaml};

const WORKLOADS: &str = "deployment/deployment statefulset/statefulset";

/// Makes the workloads of a fixture, revision by revision, and gives their Pods the saved records.
fn replay(sandbox: &Sandbox<'_>, saved: &Value) {
    for (number, revision) in saved["revisions"].as_array().unwrap().iter().enumerate() {
        for workload in revision.as_array().unwrap() {
            sandbox.send(if number == 0 { "create" } else { "replace" }, workload);
        }
        living_pods(sandbox);
    }
    for pod in living_pods(sandbox) {
        let path = format!(
            "/api/v1/namespaces/{}/pods/{}",
            sandbox.name,
            pod["metadata"]["name"].as_str().unwrap()
        );
        sandbox.plane.admin.send("PATCH", &path, Some(&saved["pod"])).unwrap();
    }
}

/// Waits until each workload has just its one Pod.
fn living_pods(sandbox: &Sandbox<'_>) -> Vec<Value> {
    sandbox.rolled_out();
    until("the old Pods to go", || sandbox.list("pods").len() == 2);
    sandbox.list("pods")
}

fn workloads(sandbox: &Sandbox<'_>) -> [Value; 2] {
    ["deployments", "statefulsets"].map(|resource| sandbox.only(resource))
}

fn templates(sandbox: &Sandbox<'_>) -> [Value; 2] {
    workloads(sandbox).map(|mut workload| workload["spec"]["template"].take())
}

#[track_caller]
fn assert_pods_have(sandbox: &Sandbox<'_>, value: &str) {
    for pod in living_pods(sandbox) {
        assert_eq!(cost(&pod), Some(value), "{}", pod["metadata"]);
    }
}

/// The manifests say `own` on the workloads and `chart` in their templates. The namespace had `first`
/// at the first revision, and `second` at the next.
fn live_on(name: &str, saved: &Value, templates_setting: &str) {
    let mut sandbox = Sandbox::new(name);
    sandbox.patch_namespace(&json!({"labels": {COST: "second"}}));
    replay(&sandbox, saved);
    let settings =
        json!({"propagatedLabels": [COST], "prune": true, "templates": templates_setting})
            .to_string();
    let pods = living_pods(&sandbox);
    let old_templates = templates(&sandbox);

    sandbox.admit(&settings);
    let propagate = |line: &str| {
        sandbox.run(&format!("kubectl-propagate {line} --settings -"), &settings).exits(0)
    };
    sandbox.kubectl("annotate deployment/deployment upgraded=yes");
    propagate("sync");
    propagate("status");
    for object in workloads(&sandbox).iter().chain(&sandbox.list("pods")) {
        assert_eq!(yaml(object["metadata"]["annotations"][RECORD].as_str().unwrap())["v"], 2);
    }
    sandbox.relabel_key(COST, Some("third"));
    propagate("sync");
    assert_pods_have(&sandbox, "third");
    assert_eq!(templates(&sandbox), old_templates);
    assert_eq!(uids(&sandbox.list("pods")), uids(&pods), "the upgrade has restarted Pods");

    sandbox.kubectl(&format!("set image {WORKLOADS} app=app:3"));
    assert_pods_have(&sandbox, "third");
    sandbox.kubectl(&format!("rollout undo {WORKLOADS} --to-revision=1"));
    assert_pods_have(&sandbox, "third");
    if templates_setting == "onRollout" {
        assert_eq!(workloads(&sandbox).each_ref().map(template_cost), [Some("first"); 2]);
    }
    for app in ["deployment", "statefulset"] {
        Backup::and_delete(&sandbox, app).restore(&sandbox);
    }
    until("the Pods to be adopted", || {
        living_pods(&sandbox).iter().all(|pod| pod["metadata"]["ownerReferences"].is_array())
    });

    sandbox.dismiss();
    let pods = living_pods(&sandbox);
    let summary = propagate("remove -o json").json();
    assert_eq!(summary["clusters"][0]["withoutFormerValue"], 0);
    assert_pods_have(&sandbox, "chart");
    assert_eq!(uids(&sandbox.list("pods")), uids(&pods));
    propagate("remove --templates");
    assert_pods_have(&sandbox, "chart");
    for workload in workloads(&sandbox) {
        assert_eq!([cost(&workload), template_cost(&workload)], [Some("own"), Some("chart")]);
        assert!(!workload["metadata"]["annotations"].to_string().contains(RECORD), "{workload}");
    }
    for replica_set in sandbox.list("replicasets") {
        assert_eq!(cost(&replica_set), Some("chart"), "{}", replica_set["metadata"]);
    }
}

#[test]
fn nothing_restarts_and_no_former_value_is_lost() {
    for (number, text) in fixtures("labelled.yaml").iter().enumerate() {
        live_on(&format!("upgraded-{number}"), &yaml(text), "onRollout");
        live_on(&format!("upgraded-always-{number}"), &yaml(text), "always");
    }
}

#[test]
fn backing_out_straight_after_the_upgrade_gives_the_manifests_values() {
    for (number, text) in fixtures("labelled.yaml").iter().enumerate() {
        let mut sandbox = Sandbox::new(&format!("upgraded-and-removed-{number}"));
        sandbox.patch_namespace(&json!({"labels": {COST: "second"}}));
        replay(&sandbox, &yaml(text));
        let pods = living_pods(&sandbox);
        let settings = json!({"propagatedLabels": [COST]}).to_string();

        sandbox.admit(&settings);
        sandbox.run("kubectl-propagate sync --settings -", &settings).exits(0);
        sandbox.dismiss();
        sandbox.run("kubectl-propagate remove --settings -", &settings).exits(0);

        assert_pods_have(&sandbox, "chart");
        assert_eq!(uids(&sandbox.list("pods")), uids(&pods));
        assert_eq!(workloads(&sandbox).each_ref().map(cost), [Some("own"); 2]);
    }
}
