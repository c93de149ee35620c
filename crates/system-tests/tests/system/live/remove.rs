//! `kubectl propagate remove` takes back what was given, and no more.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use system_tests::cost::{COST, RECORD, cost, template_cost};
use system_tests::installation::Release;
use system_tests::kubewarden::ClusterWithKubewarden;
use system_tests::program::Ran;
use system_tests::sandbox::{Sandbox, plane_without_policies, team};
use system_tests::workloads::label;
use system_tests::{until, yaml};

fn remove(sandbox: &Sandbox<'_>, arguments: &str) -> Ran {
    sandbox.run(&format!("kubectl-propagate remove {arguments}"), "")
}

/// A namespace with `cost-center=retail`, in a cluster without a policy to go by.
fn retail(name: &str) -> Sandbox<'static> {
    let sandbox = Sandbox::on(plane_without_policies(), name);
    sandbox.patch_namespace(&json!({"labels": {COST: "retail"}}));
    sandbox
}

/// Returns the labels and annotations of the namespace, of its objects and of their templates.
fn all_metadata(sandbox: &Sandbox<'_>) -> BTreeMap<String, Value> {
    let listed = sandbox.kubectl("get deployments,replicasets,statefulsets,pods -o json").json();
    let mut objects = listed["items"].as_array().unwrap().clone();
    objects.push(namespace(sandbox));
    let mut found = BTreeMap::new();
    for object in objects {
        let own = &object["metadata"];
        let template = &object["spec"]["template"]["metadata"];
        let name = format!("{} {}", object["kind"], own["name"]);
        found.insert(name, json!([own["labels"], own["annotations"], template]));
    }
    found
}

fn namespace(sandbox: &Sandbox<'_>) -> Value {
    sandbox.plane.admin.get(&format!("/api/v1/namespaces/{}", sandbox.name)).unwrap()
}

#[test]
fn it_stays_inside_the_policy_and_under_bare_settings_reaches_every_kind() {
    // With -A, a key that other tests use too would put them at risk.
    const KEY: &str = "bounded-team";
    let sandbox = Sandbox::new("bounded");
    let admin = &sandbox.plane.admin;
    let values = "{
        objectSelector: {matchExpressions: [{key: exempt, operator: DoesNotExist}]},
        namespaceExpressions: [{key: kubernetes.io/metadata.name, operator: In, values: [bounded, kube-system]}]}";
    let _release =
        Release::install_with(&sandbox, "propagatedLabels: [bounded-team]", yaml(values));

    sandbox.kubectl(&format!("run served --image=app --labels={KEY}=a"));
    sandbox.kubectl(&format!("run exempt --image=app --labels={KEY}=a,exempt=yes"));
    sandbox.kubectl("create secret generic unserved");
    sandbox.kubectl(&format!("label secret/unserved {KEY}=a"));
    let mut system_pod = sandbox.workload("Pod", &format!("{{{KEY}: a}}"));
    system_pod["metadata"]["namespace"] = "kube-system".into();
    until("the Pod in kube-system", || admin.create(&system_pod).is_ok());
    let paths = [
        "/api/v1/namespaces/bounded/pods/served",
        "/api/v1/namespaces/bounded/pods/exempt",
        "/api/v1/namespaces/bounded/secrets/unserved",
        "/api/v1/namespaces/kube-system/pods/pod",
    ];
    let have_the_key = || paths.map(|path| label(&admin.get(path).unwrap(), KEY).is_some());

    remove(&sandbox, &format!("--policy bounded -A --key {KEY} --yes")).exits(0).says("1 changed");
    assert_eq!(have_the_key(), [false, true, true, true]);

    // The policy's manifest sets the same bounds as the policy in the cluster.
    sandbox.kubectl(&format!("label pod/served {KEY}=a"));
    let manifest = sandbox.kubectl("get clusteradmissionpolicy/bounded -o yaml").stdout;
    sandbox
        .run(&format!("kubectl-propagate remove --settings - -A --key {KEY} --yes"), &manifest)
        .exits(0);
    assert_eq!(have_the_key(), [false, true, true, true]);

    let ran = sandbox
        .run(&format!("kubectl-propagate remove --settings - --key {KEY} --yes"), "retired: [a]");
    let ran = ran.exits(0).says("2 changed");
    for word in ["Secret", "Pod"] {
        assert!(ran.stderr.contains(word), "no {word} in {ran:?}");
    }
    assert_eq!(have_the_key(), [false, false, false, true]);
    admin.send("DELETE", paths[3], None).unwrap();
}

#[test]
fn a_pod_brings_its_record_from_its_template() {
    let sandbox = retail("inherited-note");
    let mut deployment = sandbox.workload("Deployment", "{app: web}");
    deployment["spec"]["replicas"] = 2.into();
    deployment["spec"]["template"]["metadata"]["annotations"] = json!({"note": "chart"});
    sandbox.send("create", &deployment);
    sandbox.pods(2);
    let settings = "{prune: true, rules: [{name: note, annotations: [{key: note, value: ours}]}]}";
    sandbox.run("kubectl-propagate sync --templates --settings -", settings).exits(0);
    sandbox.rolled_out();
    // No policy runs, so these Pods have the template's value and its record.
    let canary = sandbox.pods(2)[0]["metadata"]["name"].as_str().unwrap().to_owned();
    sandbox.kubectl(&format!("annotate --overwrite pod/{canary} note=canary"));

    remove(&sandbox, "--diff").exits(0).says("+ note: chart  # rule prune: this was its value");
    for pod in sandbox.pods(2) {
        let expected = if pod["metadata"]["name"] == *canary { "canary" } else { "chart" };
        assert_eq!(pod["metadata"]["annotations"], json!({"note": expected}));
    }
    remove(&sandbox, "--templates").exits(0);
    assert_eq!(sandbox.only("deployments")["metadata"]["annotations"][RECORD], Value::Null);
}

#[test]
fn a_replica_set_that_was_made_while_an_annotation_was_taken_off_gets_it_back() {
    let sandbox = retail("pruned-note");
    let mut deployment = sandbox.workload("Deployment", "{app: web}");
    deployment["metadata"]["annotations"] = json!({"note": "mine"});
    sandbox.send("create", &deployment);
    let settings = "rules: [{name: note, annotations: [note], onMissing: remove}]";
    sandbox.run("kubectl-propagate sync --settings -", settings).exits(0);
    assert_eq!(sandbox.only("deployments")["metadata"]["annotations"]["note"], Value::Null);
    for image in ["app:2", "app:3"] {
        sandbox.kubectl(&format!("set image deployments --all *={image}"));
        sandbox.rolled_out();
    }

    // The Deployment and all three ReplicaSets count in a dry run too.
    remove(&sandbox, "--dry-run").exits(1).says("4 would change");
    remove(&sandbox, "--templates").exits(0);
    sandbox.rolled_out();
    let replica_sets = sandbox.kubectl("get replicasets -o json").json();
    let replica_sets = replica_sets["items"].as_array().unwrap();
    let notes: Vec<_> =
        replica_sets.iter().map(|item| item["metadata"]["annotations"]["note"].as_str()).collect();
    assert_eq!(notes, [Some("mine"); 3]);
}

#[test]
fn it_puts_back_what_a_chart_and_the_namespace_had_of_their_own() {
    let sandbox = retail("as-it-was");
    for (kind, stated) in [("Deployment", "chart"), ("StatefulSet", "retail")] {
        let mut workload = sandbox.workload(kind, &format!("{{app: {kind}}}"));
        workload["metadata"]["labels"][COST] = stated.into();
        workload["spec"]["template"]["metadata"]["labels"][COST] = stated.into();
        sandbox.send("create", &workload);
    }
    sandbox.create("Pod");
    sandbox.pods(3);
    let original = all_metadata(&sandbox);

    let settings = "{prune: true, rules: [
        {name: cost, labels: [cost-center]},
        {name: team, labels: [{key: team, value: platform}], match: {kinds: [workloads, Namespace]}},
        {name: same, labels: [{key: cost-center, value: retail}], match: {kinds: [Namespace]}}]}";
    sandbox.run("kubectl-propagate sync --settings -", settings).exits(0);
    let deployment = sandbox.only("deployments");
    assert_eq!(cost(&deployment), Some("retail"));
    assert_eq!(template_cost(&deployment), Some("chart"));
    assert_eq!(team(&namespace(&sandbox)), Some("platform"));
    // The former value is the one from before our first write, not from before our last.
    for value in ["outlet", "retail"] {
        let settings = settings.replace("value: retail", &format!("value: {value}"));
        sandbox.run("kubectl-propagate sync --settings -", &settings).exits(0);
        assert_eq!(cost(&sandbox.only("deployments")), Some(value));
    }

    let report = remove(&sandbox, "-o json").exits(0).json();
    assert_eq!(all_metadata(&sandbox), original);
    assert_eq!(report["clusters"][0]["withoutFormerValue"], 0);
    remove(&sandbox, "--dry-run").exits(0);

    let without_former_values = json!({"v": 1, "places": {"metadata": {"labels": ["team"]}}});
    let metadata = json!({"labels": {"team": "a"}, "annotations": {RECORD: without_former_values.to_string()}});
    let pod = "/api/v1/namespaces/as-it-was/pods/pod";
    sandbox.plane.admin.send("PATCH", pod, Some(&json!({"metadata": metadata}))).unwrap();
    remove(&sandbox, "--dry-run").exits(1).says("former value");
    let report = remove(&sandbox, "-o json").exits(0).json();
    assert_eq!(all_metadata(&sandbox), original);
    assert_eq!(report["clusters"][0]["withoutFormerValue"], 1);
}

#[test]
fn the_limit_counts_the_annotations_of_old_replica_sets() {
    let sandbox = retail("limited-copies");
    sandbox.create("Deployment");
    let settings = "rules: [{name: note, annotations: [{key: note, value: ours}], match: {kinds: [Deployment]}, cascade: false}]";
    sandbox.run("kubectl-propagate sync --settings -", settings).exits(0);
    sandbox.kubectl("set image deployments --all *=app:2");
    sandbox.rolled_out();
    let noted = || {
        let replica_sets = sandbox.list("replicasets");
        replica_sets.iter().filter(|item| item["metadata"]["annotations"]["note"] == "ours").count()
    };
    until("both copies", || noted() == 2);

    remove(&sandbox, "--max-removals 2").exits(2).says("3 objects would lose one");
    assert_eq!(noted(), 2);
    remove(&sandbox, "--max-removals 3").exits(0);
    assert_eq!(noted(), 0);
}

#[test]
fn a_listed_key_gets_its_former_value_back() {
    let mut sandbox = retail("listed");
    sandbox.admit("propagatedLabels: [cost-center, team]");
    sandbox.send("create", &sandbox.workload("Pod", "{cost-center: mine}"));
    sandbox.dismiss();
    remove(&sandbox, "--key cost-center").exits(0);
    assert_eq!(sandbox.only("pods")["metadata"]["labels"], json!({COST: "mine", "team": "old"}));

    remove(&sandbox, "--key cost-center --yes").exits(0);
    assert_eq!(cost(&sandbox.only("pods")), None);
    let namespace = sandbox.kubectl(&format!("get namespace {} -o json", sandbox.name)).json();
    assert_eq!(cost(&namespace), Some("retail"), "the source has lost its label");
}

#[test]
fn it_finds_the_labels_that_a_rollback_brings_back_after_backing_out() {
    let mut sandbox = retail("back-again");
    sandbox.admit("propagatedLabels: [cost-center]");
    for kind in ["Deployment", "StatefulSet"] {
        sandbox.create(kind);
    }
    sandbox.rolled_out();
    sandbox.dismiss();
    let has_the_label = || {
        sandbox.rolled_out();
        let workloads = [sandbox.only("deployments"), sandbox.only("statefulsets")];
        workloads.map(|workload| template_cost(&workload).is_some())
    };
    remove(&sandbox, "--templates").exits(0);
    assert_eq!(has_the_label(), [false; 2]);
    sandbox.kubectl("rollout undo deployment/deployment statefulset/statefulset");
    assert_eq!(has_the_label(), [true; 2]);

    remove(&sandbox, "").exits(0);
    let pods = sandbox.list("pods");
    assert!(
        pods.iter()
            .all(|pod| cost(pod).is_none() || pod["metadata"]["deletionTimestamp"].is_string())
    );
    remove(&sandbox, "--templates").exits(0);
    assert_eq!(has_the_label(), [false; 2]);
}

#[test]
fn a_tenants_overruled_edit_of_a_namespace_does_not_come_into_force() {
    let mut sandbox = retail("overruled");
    let settings = "rules: [{name: a, labels: [{key: cost-center, value: granted}], match: {kinds: [Namespace]}}]";
    let rule =
        "{apiGroups: [''], apiVersions: [v1], resources: [namespaces], operations: [UPDATE]}";
    sandbox.admit_as(testhost::cluster::POLICY_SERVER, settings, &[yaml(rule)]);
    sandbox.run("kubectl-propagate sync --settings -", settings).exits(0);
    for edit in ["--overwrite cost-center=research", "cost-center-"] {
        sandbox.kubectl(&format!("label namespace/overruled {edit}")).says("is now \"granted\"");
    }
    sandbox.dismiss();
    remove(&sandbox, "").exits(0);
    assert_eq!(cost(&namespace(&sandbox)), Some("retail"));
}

#[test]
fn it_goes_by_the_installed_policy_and_takes_nothing_of_others_without_yes() {
    let cluster = ClusterWithKubewarden::start();
    let sandbox = Sandbox::on(&cluster.plane, "shop");
    sandbox.kubectl("create secret generic release");
    sandbox.kubectl("label secret/release owner=helm");
    sandbox.kubectl("run web --image=app --labels=owner=ann");
    let owners =
        || ["secrets", "pods"].map(|resource| label(&sandbox.only(resource), "owner").is_some());

    remove(&sandbox, "--key owner").exits(2).says("Secret: 1 in shop").says("--yes");
    assert_eq!(owners(), [true, true]);

    let policy = "{apiVersion: policies.kubewarden.io/v1, kind: ClusterAdmissionPolicy, metadata: {name: labels},
        spec: {module: namespace-label-propagator, mode: monitor, mutating: true, settings: {propagatedLabels: [team]},
        rules: [{apiGroups: [''], apiVersions: [v1], resources: [pods], operations: [CREATE, UPDATE]}]}}";
    sandbox.send("create", &yaml(policy));
    remove(&sandbox, "--key owner").exits(2).says("using the policy labels");
    remove(&sandbox, "--key owner --yes").exits(0);
    assert_eq!(owners(), [true, false]);
}
