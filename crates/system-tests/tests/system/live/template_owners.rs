//! Templates that are somebody else's: an operator's, a backup's, or the one that a Job takes its
//! labels from.

use serde_json::{Value, json};
use system_tests::backup::Backup;
use system_tests::cost::{COST, cost, retail, retail_under, template_cost};
use system_tests::operator::{FIELD_MANAGER, OPERATED, Operator};
use system_tests::sandbox::{Sandbox, uids};

/// Settings under which any update of a workload writes its template.
fn eager() -> Value {
    json!({"propagatedLabels": [COST], "templates": "always", "prune": true})
}

fn eager_with_owners(owners: Value) -> Value {
    let mut settings = eager();
    settings["templateOwners"] = owners;
    settings
}

fn sync_templates(sandbox: &Sandbox<'_>, settings: &Value) {
    sandbox.run("kubectl-propagate sync --templates --settings -", &settings.to_string()).exits(0);
}

/// The operator finds its own template after its own requests, after somebody else's, and after
/// `sync`. The StatefulSet and its Pod are labelled all the same.
fn is_never_provoked(sandbox: &Sandbox<'_>, mut operator: Operator<'_>, settings: &Value) {
    operator.install();
    assert!(!operator.replaces(), "after its creation");
    let pods = sandbox.pods(1);
    assert_eq!(cost(&pods[0]), Some("retail"));
    assert_eq!(cost(&operator.stateful_set()), Some("retail"));

    sandbox.relabel_key(COST, Some("outlet"));
    sandbox.kubectl(&format!("annotate statefulset {OPERATED} note=edited"));
    assert!(!operator.replaces(), "after an edit");
    sync_templates(sandbox, settings);
    assert!(!operator.replaces(), "after a sync");
    assert_eq!(uids(&sandbox.pods(1)), uids(&pods));
    assert_eq!(cost(&sandbox.only("pods")), Some("outlet"));

    operator.upgrade("app:2");
    assert!(!operator.replaces(), "after its upgrade");
    assert_eq!(cost(&sandbox.pods(1)[0]), Some("outlet"));
}

#[test]
fn an_owner_that_is_not_the_controller_keeps_its_template() {
    let sandbox = retail_under("plain-owner", &eager());
    is_never_provoked(&sandbox, Operator::with_owner(&sandbox), &eager());
}

#[test]
fn a_named_field_manager_keeps_its_template() {
    let settings = eager_with_owners(json!({"fieldManagers": ["queue-*"]}));
    let sandbox = retail_under("named-manager", &settings);
    is_never_provoked(&sandbox, Operator::without_owner(&sandbox), &settings);
}

#[test]
fn remove_cleans_an_operators_workload_when_no_record_is_left_in_its_namespace() {
    let settings = eager_with_owners(json!({"fieldManagers": [FIELD_MANAGER]}));
    for (name, is_labelled_by_sync) in [("left-by-admission", false), ("left-by-sync", true)] {
        let sandbox = retail_under(name, &settings);
        if is_labelled_by_sync {
            sandbox.dismiss();
        }
        let operator = Operator::without_owner(&sandbox);
        operator.install();
        sync_templates(&sandbox, &settings);
        assert_eq!(cost(&operator.stateful_set()), Some("retail"));

        if !is_labelled_by_sync {
            sandbox.dismiss();
        }
        sandbox.relabel_key(COST, None);
        sync_templates(&sandbox, &settings);
        assert_eq!(cost(&sandbox.only("pods")), None);
        let remove = || sandbox.run("kubectl-propagate remove --settings -", &settings.to_string());
        remove().exits(0).says("1 changed");
        assert_eq!(cost(&operator.stateful_set()), None);

        sandbox.kubectl(&format!("label statefulset {OPERATED} {COST}=theirs"));
        remove().exits(0);
        assert_eq!(cost(&operator.stateful_set()), Some("theirs"));
    }
}

#[test]
fn a_named_user_keeps_its_template_in_its_own_requests() {
    let sandbox = retail_under("named-user", &eager_with_owners(json!({"users": ["operators:*"]})));
    let mut operator = Operator::without_owner(&sandbox).acting_as("operators:queue");
    operator.install();
    operator.upgrade("app:2");
    assert!(!operator.replaces());
    assert_eq!(cost(&sandbox.pods(1)[0]), Some("retail"));

    // A stored object does not say which user wrote it.
    sandbox.kubectl(&format!("annotate statefulset {OPERATED} note=edited"));
    assert_eq!(template_cost(&operator.stateful_set()), Some("retail"));
}

#[test]
fn an_operator_that_is_neither_an_owner_nor_named_replaces_its_workload_on_every_pass() {
    let sandbox = retail_under("unnamed-operator", &eager());
    let operator = Operator::without_owner(&sandbox);
    operator.install();
    assert!(operator.replaces());
    assert!(operator.replaces());
}

#[test]
fn a_field_manager_that_only_annotates_a_workload_does_not_own_its_template() {
    let settings = eager_with_owners(json!({"fieldManagers": [FIELD_MANAGER]}));
    let sandbox = retail_under("annotating-manager", &settings);
    sandbox.create("Deployment");
    sandbox
        .kubectl(&format!("annotate deployments --all seen=yes --field-manager={FIELD_MANAGER}"));
    sandbox.relabel_key(COST, Some("outlet"));
    sandbox.kubectl("set image deployment/deployment app=app:2");
    assert_eq!(template_cost(&sandbox.only("deployments")), Some("outlet"));
}

#[test]
fn a_restored_pod_stays_and_its_template_catches_up_at_the_next_rollout() {
    let mut sandbox = retail("restore");
    sandbox.create("StatefulSet");
    sandbox.rolled_out();
    let backup = Backup::and_delete(&sandbox, "statefulset");
    sandbox.admit(&eager().to_string());

    let restored = backup.restore(&sandbox);
    sandbox.rolled_out();
    sync_templates(&sandbox, &eager());
    let pods = sandbox.pods(1);
    assert_eq!(uids(&pods), uids(&restored));
    assert_eq!(cost(&pods[0]), Some("retail"));
    assert_eq!(cost(&sandbox.only("statefulsets")), Some("retail"));
    assert_eq!(template_cost(&sandbox.only("statefulsets")), None);

    sandbox.kubectl("set image statefulset/statefulset app=app:2");
    assert_eq!(template_cost(&sandbox.only("statefulsets")), Some("retail"));
}

#[test]
fn a_restored_workload_that_selects_by_our_label_adopts_its_pod() {
    let mut sandbox = retail("restore-pinned");
    sandbox.send("create", &sandbox.workload("StatefulSet", "{app: db, cost-center: own}"));
    sandbox.rolled_out();
    let backup = Backup::and_delete(&sandbox, "db");
    sandbox.admit(&eager().to_string());

    let restored = backup.restore(&sandbox);
    assert_eq!(cost(&restored[0]), Some("own"));
    sandbox.rolled_out();
    assert_eq!(uids(&sandbox.pods(1)), uids(&restored));
}

#[test]
fn the_jobs_of_a_cron_job_keep_the_labels_of_its_pod_template() {
    let sandbox = retail_under("cron-labels", &eager());
    sandbox.create("CronJob");
    sync_templates(&sandbox, &eager());
    sandbox.kubectl("create job now --from=cronjob/cronjob");
    let job = sandbox.only("jobs");
    assert_eq!(job["metadata"]["labels"]["app"], "cronjob");
    assert_eq!(cost(&job), Some("retail"));
    assert_eq!(cost(&sandbox.pods(1)[0]), Some("retail"));
}

#[test]
fn a_job_template_with_labels_of_its_own_gets_ours_too() {
    let sandbox = retail_under("cron-own-labels", &eager());
    let mut cron_job = sandbox.workload("CronJob", "{app: report}");
    cron_job["spec"]["jobTemplate"]["metadata"] = json!({"labels": {"run": "weekly"}});
    let created = sandbox.send("create -o json", &cron_job).json();
    assert_eq!(cost(&created["spec"]["jobTemplate"]), Some("retail"));
}
