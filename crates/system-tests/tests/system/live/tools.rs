//! `explain`, `check --cluster` and `remove` on live objects.

use serde_json::json;
use system_tests::installation::Release;
use system_tests::program::Ran;
use system_tests::sandbox::{Sandbox, TEAM, plane_without_policies, team, template_team, uids};
use system_tests::{until, yaml};

const PRUNING: &str = "{propagatedLabels: [team], propagatedAnnotations: [on-call], prune: true}";

fn propagate(sandbox: &Sandbox<'_>, arguments: &str, settings: &str) -> Ran {
    sandbox.run(&format!("kubectl propagate {arguments} --settings -"), settings)
}

#[test]
fn explain_tells_what_holds_a_key_and_all_that_selects_on_it() {
    let sandbox = Sandbox::new("explained");
    let mut set = sandbox.workload("StatefulSet", "{team: mine}");
    let term =
        "{topologyKey: zone, labelSelector: {matchExpressions: [{key: team, operator: Exists}]}}";
    let pod = &mut set["spec"]["template"]["spec"];
    pod["affinity"] = yaml(&format!(
        "podAntiAffinity: {{requiredDuringSchedulingIgnoredDuringExecution: [{term}]}}"
    ));
    pod["topologySpreadConstraints"] = yaml(
        "[{topologyKey: zone, maxSkew: 1, whenUnsatisfiable: ScheduleAnyway, labelSelector: {}, matchLabelKeys: [team]}]",
    );
    sandbox.send("create", &set);
    sandbox.service("front", &json!({"team": "mine"})).exits(0);
    sandbox.service("other", &json!({"app": "team"})).exits(0);
    sandbox.pods(1);
    propagate(&sandbox, "explain pod/statefulset-0", TEAM)
        .exits(0)
        .says("label team: wrong, is mine, should be old")
        .says("held in metadata: the selector of StatefulSet statefulset")
        .says("fix: Recreate the workload");
    let answer =
        propagate(&sandbox, "explain --key team -o json", TEAM).exits(0).json()["clusters"][0]
            .take();
    let found = answer["selectors"].as_array().unwrap().iter().map(|found| {
        format!("{} {}", found["name"].as_str().unwrap(), found["what"].as_str().unwrap())
    });
    assert_eq!(
        Vec::from_iter(found),
        [
            "front selector",
            "statefulset affinity",
            "statefulset selector",
            "statefulset spread constraint"
        ]
    );
    assert_eq!(answer["rules"][0]["name"], "propagatedLabels");
}

#[test]
fn check_finds_what_the_cluster_lacks_and_a_policy_in_the_way() {
    let sandbox = Sandbox::new("checked");
    let release = Release::install(
        &sandbox,
        "{propagatedLabels: [team], prune: true, recordAnnotation: example.com/checked, templates: never}",
    );
    sandbox.run("kubectl propagate check --cluster --policy checked", "").exits(0);

    let mut policy =
        yaml(&release.as_admin("kubectl get clusteradmissionpolicy checked -o json", ""));
    policy["metadata"]["name"] = "second".into();
    policy["spec"]["settings"]["rules"] = yaml(
        "[{name: a, from: node, labels: [rack]}, {name: b, labels: [a], onHeld: reject, match: {kinds: [Secret, FlowSchema]}}]",
    );
    let mut pod = sandbox.workload("Pod", "{app: a}");
    pod["metadata"]["ownerReferences"] =
        yaml("[{apiVersion: checked.io/v1, kind: Db, name: a, uid: a, controller: true}]");
    sandbox.send("create", &pod);
    propagate(&sandbox, "check --cluster --policy-server-account nobody", &policy.to_string())
        .exits(1)
        .says("system:serviceaccount:kubewarden:nobody may not get nodes")
        .says(r#""resources":["secrets"]"#)
        .says(r#"contextAwareResources lack {"apiVersion":"v1","kind":"Node"}"#)
        .says("policy checked also names team, and shares the record example.com/checked")
        .says("no rule can reach a FlowSchema")
        .says("checked.io/v1 Db owns Pods");
}

#[test]
fn check_reads_the_capabilities_that_the_policy_server_allows() {
    let sandbox = Sandbox::new("capable");
    let policy = "{kind: ClusterAdmissionPolicy, metadata: {name: labels},
        spec: {rules: [], settings: {propagatedLabels: [team]}}}";
    let check = || propagate(&sandbox, "check --cluster --policy-server-namespace capable", policy);
    let allow = |capability: &str| {
        let policies = json!({"clusterwide-labels": {"hostCapabilities": [capability]}});
        let mut config =
            yaml("{apiVersion: v1, kind: ConfigMap, metadata: {name: policy-server-default}}");
        config["data"]["policies.yml"] = policies.to_string().into();
        sandbox.send("apply", &config);
    };
    assert!(!check().exits(1).stderr.contains("apabilities"));
    allow("kubernetes/list_resources_by_namespace");
    check().says("warning: hostCapabilities lack kubernetes/list_resources_all");
    allow("*");
    assert!(!check().exits(1).stderr.contains("apabilities"));
}

#[test]
fn remove_takes_everything_back_and_templates_only_when_asked() {
    let sandbox = Sandbox::on(plane_without_policies(), "backed-out");
    sandbox.patch_namespace(&json!({"annotations": {"on-call": "ann"}}));
    sandbox.define("backed-out.io", "Pool", "pools", "Namespaced");
    sandbox.create("Deployment");
    sandbox.kubectl("create configmap settings");
    sandbox.kubectl("label configmap settings legacy=unrecorded");
    sandbox.send("create", &yaml("{apiVersion: backed-out.io/v1, kind: Pool, metadata: {name: a}, spec: {groups: [{template: {}}]}}"));
    let settings = "{prune: true, customKinds: [{group: backed-out.io, kind: Pool, templates: ['spec.groups[*].template']}],
        rules: [{name: a, labels: [team], annotations: [on-call], match: {kinds: [workloads, ConfigMap, backed-out.io/Pool]}}]}";
    sandbox.pods(1);
    propagate(&sandbox, "sync --templates", settings).exits(0);
    sandbox.rolled_out();
    until("the old Pod to go", || sandbox.list("pods").len() == 1);
    propagate(&sandbox, "sync", settings).exits(0);
    let pods = sandbox.pods(1);
    let remove =
        |arguments: &str| sandbox.run(&format!("kubectl propagate remove {arguments}"), "");
    let everything = |kinds: &str| sandbox.kubectl(&format!("get {kinds} -o json")).stdout;

    remove("--dry-run").exits(1);
    assert_eq!(team(&sandbox.only("pods")), Some("old"));
    remove("").exits(0);
    let deployment = sandbox.only("deployments");
    assert_eq!(
        (team(&deployment), template_team(&deployment), team(&sandbox.only("pods"))),
        (None, Some("old"), None)
    );
    assert_eq!(uids(&sandbox.pods(1)), uids(&pods));
    assert!(
        everything("pools").contains("label-propagator/managed")
            && everything("configmaps").contains("unrecorded")
    );

    remove("--key legacy --yes").exits(0);
    remove("--templates").exits(0).says("workloads will roll");
    sandbox.rolled_out();
    let left = everything("deployments,pods,pools,configmaps");
    assert!(
        ["label-propagator/", "\"team\"", "on-call", "unrecorded"]
            .iter()
            .all(|trace| !left.contains(trace)),
        "{left}"
    );
    assert!(
        sandbox
            .list("replicasets")
            .iter()
            .all(|object| !object["metadata"]["annotations"].to_string().contains("on-call"))
    );
    remove("--key pod-template-hash").exits(2).says("--key: ");
}

#[test]
fn remove_says_when_an_active_policy_puts_the_keys_back() {
    let mut sandbox = Sandbox::on(plane_without_policies(), "put-back");
    sandbox.admit(PRUNING);
    sandbox.create("Pod");
    sandbox
        .run("kubectl propagate remove", "")
        .exits(2)
        .says("An active policy puts the keys back");
}
