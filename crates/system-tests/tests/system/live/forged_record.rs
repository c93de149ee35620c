//! The controller undoes what a record lists, with rights that a tenant does not have.

use serde_json::json;
use system_tests::cost::{COST, RECORD, cost, retail_under};
use system_tests::installation::Replica;
use system_tests::tenant::Tenant;
use system_tests::until;

#[test]
fn a_record_cannot_cost_an_object_a_label_that_we_never_wrote() {
    for (name, key) in [("forged-record", COST), ("forged-under-a-star", "*")] {
        let settings = json!({"propagatedLabels": [key], "templates": "onRollout", "prune": true});
        let sandbox = retail_under(name, &settings);
        let folder = tempfile::tempdir().unwrap();
        let controller = Replica::beside(&sandbox, &settings, folder.path());
        let tenant = Tenant::of(&sandbox);
        let version_2 = json!({"v": 2, "labels": {"quarantined": {"wrote": "yes"}}});
        let version_1 = json!({"v": 1, "places": {"metadata": {"labels": ["quarantined"]}}});
        // The label is there when we see the Pod, as if an earlier webhook had added it.
        let mut pod = sandbox.workload("Pod", "{quarantined: 'yes'}");
        pod["metadata"]["annotations"][RECORD] = version_2.to_string().into();
        tenant.kubectl("create -f -", &pod).exits(0);
        sandbox.create("Deployment");
        sandbox.pods(2);
        sandbox.kubectl("label pods,deployments --all --overwrite quarantined=yes");

        for record in [version_1, version_2] {
            let patch = json!({"metadata": {"annotations": {RECORD: record.to_string()}}});
            for object in ["pod/pod", "deployment/deployment"] {
                for manager in ["label-propagator", "kubectl-patch"] {
                    tenant.patch(&format!("{object} --field-manager={manager}"), &patch).exits(0);
                }
            }
        }

        sandbox.relabel_key(COST, Some("outlet"));
        let objects = || [sandbox.list("pods"), sandbox.list("deployments")].concat();
        until("the controller's writes", || {
            objects().iter().all(|object| cost(object) == Some("outlet"))
        });
        controller.rest();
        for object in objects() {
            assert_eq!(object["metadata"]["labels"]["quarantined"], "yes", "under {key}");
        }
    }
}
