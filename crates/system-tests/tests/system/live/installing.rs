//! Installing with and without the chart, and what `check --cluster` then finds.

use system_tests::kubewarden::ClusterWithKubewarden;
use system_tests::manual::Reader;
use system_tests::playground::Playground;
use system_tests::program::Ran;
use system_tests::{until, yaml};
use testhost::cluster::{ControlPlane, Controllers};

const INSTALL: &str = "helm upgrade --install labels charts/namespace-label-propagator -n kubewarden \
                       --set module=namespace-label-propagator --set 'settings.propagatedLabels={team}'";
const CHECK: &str = "kubectl propagate check --cluster";

/// RBAC and the stand-in's controller both take a moment to follow an edit.
#[track_caller]
fn finds(reader: &Reader, problem: &str) {
    until(problem, || {
        let Ran { code, stderr, .. } = reader.run(CHECK);
        code == Some(1) && stderr.contains(problem)
    });
}

#[test]
fn the_example_manifest_labels_pods_and_commands_find_it_by_themselves() {
    let cluster = ClusterWithKubewarden::start();
    let reader = cluster.reader();
    reader
        .run("kubectl create namespace shop && kubectl label namespace shop cost-center=retail")
        .exits(0);
    reader.run("kubectl propagate status").exits(2).says("the cluster has no label policy");

    reader.run("kubectl apply -f docs/examples/policy.yaml").exits(0);
    reader
        .run("kubectl propagate check --wait")
        .exits(0)
        .says("using the policy namespace-label-propagator");
    let manifest = "kubectl -n shop create deployment web --image=nginx --dry-run";
    until("the webhook", || {
        reader.run(&format!("{manifest}=server -o yaml")).stdout.contains("retail")
    });
    reader
        .run(&format!("{manifest}=client -o yaml | kubectl propagate preview -f -"))
        .exits(1)
        .says("+ cost-center: retail");
    for command in ["status", "sync", "report --by cost-center", "explain --key cost-center"] {
        reader.run(&format!("kubectl propagate {command} -n shop")).exits(0);
    }
    reader.run("kubectl propagate diff --settings docs/examples/policy.yaml -A").exits(0);

    reader.run(INSTALL).exits(0);
    let several = "several label policies (labels, namespace-label-propagator): pass --settings FILE or --policy NAME";
    reader.run("kubectl propagate sync -A").exits(2).says(several);
}

#[test]
fn check_reads_the_policy_server_the_conditions_and_the_controllers_role() {
    let cluster = ClusterWithKubewarden::start();
    let reader = cluster.reader();
    let with_controller = format!("{INSTALL} --set controller.enabled=true,controller.image=i");
    reader.run(&format!("{with_controller} --set mode=monitor")).exits(0);
    reader.run("kubectl propagate check --wait").exits(0);

    cluster.kubewarden.hold_rollouts();
    reader.run(&with_controller).exits(0);
    finds(&reader, "does not have the newest settings of policy labels");
    reader.run("kubectl propagate check --wait=1s").exits(1).says("did not come into force");
    cluster.kubewarden.finish_rollouts();
    reader.run("kubectl propagate check --wait").exits(0);

    reader.run("kubectl delete clusterrole labels-controller").exits(0);
    finds(&reader, "system:serviceaccount:kubewarden:labels-controller may not patch pods");
    reader.run(r#"kubectl patch policyserver labels --type=merge -p '{"spec":{"serviceAccountName":null}}'"#).exits(0);
    finds(&reader, "system:serviceaccount:kubewarden:default may not get namespaces");
    reader.run("kubectl delete policyserver labels").exits(0);
    finds(&reader, "there is no PolicyServer labels");

    let values = "{policyServer: {name: other}, settings: {propagatedLabels: [team]}}";
    reader
        .run(&format!("echo '{values}' | {CHECK} --settings -"))
        .exits(1)
        .says("there is no PolicyServer other");
}

#[test]
fn the_readmes_install_survives_an_eviction_and_names_what_would_lock_it_out() {
    let cluster = ClusterWithKubewarden::start();
    let reader = cluster.reader();
    let in_the_cluster =
        "--set module=registry://harbor.registry.svc/labels/namespace-label-propagator:v1";
    reader.run("kubectl create namespace registry").exits(0);
    reader.run("kubectl -n registry create service clusterip harbor --tcp=443").exits(0);
    reader.run(&format!("{INSTALL} {in_the_cluster}")).exits(0);
    reader.run("kubectl propagate check --wait").says("served from the namespace registry");
    let to_monitor = format!("{INSTALL} {in_the_cluster} --set mode=monitor");
    reader.run(&to_monitor).exits(1).says("cannot take it back to monitor");

    testhost::kubewarden::report_an_eviction(&cluster.plane.admin, "labels").unwrap();
    reader.run(CHECK).says("a Pod of policy-server-labels is not ready");
    reader.run("kubectl propagate sync -A").exits(0).says("0 failed");
}

#[test]
fn bare_settings_leave_out_the_namespaces_that_the_chart_does() {
    let plane = ControlPlane::start(Controllers::Absent).unwrap();
    let reader = Reader::new(&plane.kubeconfig);
    let label =
        "kubectl -n $name create deployment web --image=app; kubectl label namespace $name team=a";
    reader.run(&format!("for name in kube-system default; do {label}; done")).exits(0);
    reader.run("echo 'propagatedLabels: [team]' | kubectl propagate sync -A --settings -").exits(0);
    let labelled = reader.run("kubectl get deployments -A -l team -o jsonpath={..namespace}");
    assert_eq!(labelled.stdout, "default");
}

#[test]
fn the_playground_has_the_usual_roles_and_names_a_module_that_it_lacks() {
    let playground = Playground::start();
    for role in ["admin", "edit"] {
        until(role, || {
            playground.kubectl(&format!("get clusterrole {role} -o yaml")).contains("deployments")
        });
    }
    let policy = "{apiVersion: policies.kubewarden.io/v1, kind: ClusterAdmissionPolicy, metadata: {name: typo},
        spec: {module: 'registry://example.com/lables:v1', settings: {propagatedLabels: [a], templates: never},
        rules: [{apiGroups: [''], apiVersions: [v1], resources: [pods], operations: [CREATE]}]}}";
    playground.run("kubectl create -f -", &yaml(policy).to_string()).exits(0);
    until("the condition", || {
        let checked = playground.run("kubectl propagate check --policy typo --cluster", "");
        let says = |text| checked.stderr.contains(text);
        says("policy typo is not active (the playground cannot pull")
            && says("namespace-label-propagator")
    });
}
