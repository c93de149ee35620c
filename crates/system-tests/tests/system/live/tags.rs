//! Tags on a real Service, beside its owner's own.

use serde_json::json;
use system_tests::read;
use system_tests::sandbox::{Sandbox, plane_without_policies};
use system_tests::tenant::Tenant;

const TAGS: &str = "service.beta.kubernetes.io/aws-load-balancer-additional-resource-tags";

#[test]
fn a_tenants_own_tags_outlive_a_change_a_prune_and_a_removal() {
    let settings = read("docs/recipes/aws-load-balancers.yaml");
    let mut sandbox = Sandbox::new("tagged");
    sandbox.patch_namespace(&json!({"labels": {"cost-center": "retail"}}));
    sandbox.admit_more(&settings);
    let tenant = Tenant::of(&sandbox);
    let metadata = json!({"name": "front", "annotations": {TAGS: "zone=dmz,team=mine,app=web"}});
    let spec = json!({"type": "LoadBalancer", "ports": [{"port": 80}]});
    let service =
        json!({"apiVersion": "v1", "kind": "Service", "metadata": metadata, "spec": spec});
    let tags = || sandbox.only("services")["metadata"]["annotations"][TAGS].take();

    tenant.kubectl("apply -f -", &service).exits(0);
    assert_eq!(tags(), "zone=dmz,team=old,app=web,cost-center=retail");
    tenant.kubectl("apply -f -", &service).exits(0);
    assert_eq!(tags(), "zone=dmz,team=old,app=web,cost-center=retail");

    sandbox.patch_namespace(&json!({"labels": {"team": "new", "cost-center": null}}));
    sandbox.run("kubectl-propagate sync --settings -", &settings).exits(0);
    assert_eq!(tags(), "zone=dmz,team=new,app=web");

    sandbox.dismiss();
    sandbox.run("kubectl-propagate remove --yes --settings -", &settings).exits(0);
    assert_eq!(tags(), "zone=dmz,team=mine,app=web");
}

#[test]
fn an_annotation_that_is_named_whole_gets_no_former_tag_back() {
    let entry = json!({"key": "example.com/tags", "tags": ["team"]});
    let rule = json!({"name": "tags", "annotations": [entry]});
    let mut sandbox = Sandbox::on(plane_without_policies(), "untagged");
    sandbox.admit(&json!({"prune": true, "rules": [rule]}).to_string());
    let mut deployment = sandbox.workload("Deployment", "{app: web}");
    let own = json!({"example.com/tags": "team=mine"});
    deployment["metadata"]["annotations"] = own.clone();
    deployment["spec"]["template"]["metadata"]["annotations"] = own;
    sandbox.send("create", &deployment).exits(0);
    sandbox.pods(1);

    sandbox.dismiss();
    for _ in 0..2 {
        sandbox.run("kubectl-propagate remove --yes --key example.com/tags", "").exits(0);
        for resource in ["deployments", "replicasets", "pods"] {
            let annotations = sandbox.only(resource)["metadata"]["annotations"].take();
            assert_eq!(annotations.get("example.com/tags"), None, "{resource}");
        }
    }
}

#[test]
fn tags_that_cannot_be_read_are_left_as_they_are() {
    let mut sandbox = Sandbox::new("badly-tagged");
    let entry = json!({"key": "example.com/tags", "tags": ["team"], "format": "json"});
    sandbox.admit(&json!({"rules": [{"name": "tags", "annotations": [entry]}]}).to_string());
    let mut pod = sandbox.workload("Pod", "{app: web}");
    pod["metadata"]["annotations"] = json!({"example.com/tags": "{\"backup\": "});
    sandbox.send("create", &pod).says("cannot be read");
    assert_eq!(sandbox.only("pods")["metadata"]["annotations"], pod["metadata"]["annotations"]);
}
