//! The settings whose effect depends on how Kubernetes reacts.

use serde_json::json;
use system_tests::cost::RECORD;
use system_tests::sandbox::{Sandbox, team, template_team, uids};
use system_tests::{read, yaml};
use testhost::cluster::POLICY_SERVER;

#[test]
fn prune_takes_a_label_from_a_deployment_and_from_its_new_pods() {
    let mut sandbox = Sandbox::new("prune");
    sandbox.admit("{propagatedLabels: [team], prune: true, templates: onRollout}");
    sandbox.create("Deployment");
    assert_eq!(team(&sandbox.pods(1)[0]), Some("old"));
    sandbox.relabel(None);
    sandbox.kubectl("annotate deployment/deployment touched=yes");
    sandbox.kubectl("delete pods --all");
    assert_eq!(sandbox.pods(1)[0]["metadata"]["labels"]["app"], "deployment");
    for resource in ["deployments", "replicasets", "pods"] {
        assert_eq!(team(&sandbox.only(resource)), None, "{resource}");
    }
    sandbox.kubectl("rollout restart deployment/deployment");
    let deployment = sandbox.only("deployments");
    assert_eq!(template_team(&deployment), None);
    assert!(!deployment["metadata"]["annotations"].to_string().contains(RECORD), "{deployment}");
    assert_eq!(deployment["spec"]["template"]["metadata"]["annotations"].get(RECORD), None);
}

#[test]
fn on_rollout_restarts_nothing_until_the_user_does() {
    let mut sandbox = Sandbox::new("on-rollout");
    sandbox.admit("{propagatedLabels: [team], templates: onRollout}");
    let manifest = sandbox.create("Deployment");
    let before = sandbox.pods(1);
    sandbox.relabel(Some("new"));
    sandbox.send("replace", &manifest);
    assert_eq!(uids(&sandbox.pods(1)), uids(&before));
    assert_eq!(team(&sandbox.only("deployments")), Some("new"));
    assert_eq!(template_team(&sandbox.only("replicasets")), Some("old"));
    sandbox.kubectl("set image deployment/deployment app=app:2");
    assert_eq!(template_team(&sandbox.only("deployments")), Some("new"));
}

#[test]
fn an_owner_rule_reaches_the_replica_set_and_the_pods_without_a_template() {
    let mut sandbox = Sandbox::new("owner-rule");
    sandbox.admit("{templates: never, rules: [{name: down, from: owner, labels: [product]}]}");
    let mut deployment = sandbox.workload("Deployment", "{app: web}");
    deployment["metadata"]["labels"]["product"] = "search".into();
    sandbox.send("create", &deployment);
    for object in [sandbox.pods(1).remove(0), sandbox.only("replicasets")] {
        assert_eq!(object["metadata"]["labels"]["product"], "search");
    }
}

#[test]
fn a_node_rule_labels_a_pod_when_it_is_bound() {
    let mut sandbox = Sandbox::new("node-rule");
    sandbox.add_node();
    sandbox.admit("{prune: true, rules: [{name: racks, from: node, labels: [rack]}]}");
    sandbox.create("Pod");
    let binding =
        json!({"metadata": {"name": "pod"}, "target": {"kind": "Node", "name": sandbox.name}});
    sandbox
        .plane
        .admin
        .send("POST", "/api/v1/namespaces/node-rule/pods/pod/binding", Some(&binding))
        .unwrap();
    let metadata = &sandbox.only("pods")["metadata"];
    assert_eq!(
        metadata["labels"]["rack"].as_str(),
        testhost::cluster::passes_binding_labels().unwrap().then_some("r1")
    );
    let record = yaml(metadata["annotations"][RECORD].as_str().unwrap());
    assert_eq!(record, json!({"v": 2, "labels": {"rack": {"wrote": "r1"}}}));
}

#[test]
fn a_custom_kind_has_each_of_its_templates_labelled() {
    let mut sandbox = Sandbox::new("custom-kind");
    sandbox.define("ray.io", "RayCluster", "rayclusters", "Namespaced");
    let rule = yaml(
        "{apiGroups: [ray.io], apiVersions: [v1], resources: [rayclusters], operations: [CREATE, UPDATE]}",
    );
    sandbox.admit_as(
        POLICY_SERVER,
        &read("docs/recipes/custom-kinds.yaml").replace("cost-center", "team"),
        &[rule],
    );
    let cluster = yaml(
        "{apiVersion: ray.io/v1, kind: RayCluster, metadata: {name: ray},
        spec: {headGroupSpec: {template: {}}, workerGroupSpecs: [{template: {}}, {template: {}}]}}",
    );
    let spec = &sandbox.send("create -o json", &cluster).json()["spec"];
    for group in
        [&spec["headGroupSpec"], &spec["workerGroupSpecs"][0], &spec["workerGroupSpecs"][1]]
    {
        assert_eq!(team(&group["template"]), Some("old"));
    }
    // Its Pods are labelled too, though the policy has no grant to read it.
    let mut pod = sandbox.workload("Pod", "{app: ray}");
    let uid = &sandbox.kubectl("get raycluster/ray -o json").json()["metadata"]["uid"];
    pod["metadata"]["ownerReferences"] = json!([{"apiVersion": "ray.io/v1", "kind": "RayCluster", "name": "ray", "uid": uid, "controller": true}]);
    sandbox.send("create", &pod);
    assert_eq!(team(&sandbox.only("pods")), Some("old"));
}
