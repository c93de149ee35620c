//! The controller removes what a record lists, with rights that a tenant does not have.

use serde_json::json;
use system_tests::cost::{COST, RECORD, cost, retail_under};
use system_tests::installation::Replica;
use system_tests::tenant::Tenant;
use system_tests::until;

#[test]
fn a_record_cannot_list_a_label_that_no_rule_names() {
    let settings = json!({"propagatedLabels": [COST], "templates": "onRollout", "prune": true});
    let sandbox = retail_under("forged-record", &settings);
    let folder = tempfile::tempdir().unwrap();
    let controller = Replica::beside(&sandbox, &settings, folder.path());
    let tenant = Tenant::of(&sandbox);
    sandbox.create("Pod");
    sandbox.create("Deployment");
    sandbox.pods(2);
    sandbox.kubectl("label pods,deployments --all quarantined=yes");

    // An entry for a template reaches the Pods that were made from it.
    let keys = json!({"labels": [COST, "quarantined"]});
    let record = json!({"v": 1, "places": {"metadata": keys, "spec.template": keys}});
    let patch = json!({"metadata": {"annotations": {RECORD: record.to_string()}}});
    for object in ["pod/pod", "deployment/deployment"] {
        for manager in ["label-propagator", "kubectl-patch"] {
            let patched = tenant.patch(&format!("{object} --field-manager={manager}"), &patch);
            let stored = patched.exits(0).json();
            let listed = stored["metadata"]["annotations"][RECORD].as_str().unwrap();
            assert!(
                listed.contains(COST) && !listed.contains("quarantined"),
                "{manager}: {listed}"
            );
        }
    }

    sandbox.relabel_key(COST, Some("outlet"));
    let objects = || [sandbox.list("pods"), sandbox.list("deployments")].concat();
    until("the controller's writes", || {
        objects().iter().all(|object| cost(object) == Some("outlet"))
    });
    controller.rest();
    for object in objects() {
        assert_eq!(object["metadata"]["labels"]["quarantined"], "yes");
    }
}
