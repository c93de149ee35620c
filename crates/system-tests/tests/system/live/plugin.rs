//! `status`, `sync` and `preview` on live objects.

use std::process::Stdio;

use serde_json::{Value, json};
use system_tests::program::{Ran, command};
use system_tests::sandbox::{Sandbox, TEAM, team, template_team, uids};
use system_tests::{until, yaml};
use testhost::review::without_records;

const PRUNING: &str = "{propagatedLabels: [team], prune: true}";

fn propagate(sandbox: &Sandbox<'_>, arguments: &str, settings: &str) -> Ran {
    sandbox.run(&format!("kubectl propagate {arguments} --settings -"), settings)
}

fn follows_the_namespace(name: &str, has_webhook: bool) {
    let mut sandbox = Sandbox::new(name);
    sandbox.label(None);
    sandbox.add_node();
    if has_webhook {
        sandbox.admit(PRUNING);
    }
    for kind in
        ["Pod", "ReplicationController", "Deployment", "StatefulSet", "DaemonSet", "Job", "CronJob"]
    {
        sandbox.create(kind);
    }
    let pods = sandbox.pods(6);
    for value in [Some("added"), Some("changed"), None] {
        // No waiting: the webhook's cache is as stale as it would be for an operator.
        sandbox.label(value);
        propagate(&sandbox, "status", PRUNING).exits(1).says(if value.is_some() {
            "Propagating"
        } else {
            "team stale"
        });
        // Admission may correct a ReplicaSet by itself, when its Deployment's record is copied to it.
        propagate(&sandbox, "sync", PRUNING).exits(0).says(if has_webhook {
            "0 failed"
        } else {
            "13 changed"
        });
        propagate(&sandbox, "status", PRUNING).exits(0).says("Completed");

        let now = sandbox.pods(6);
        assert_eq!(uids(&now), uids(&pods));
        assert!(
            now.iter()
                .chain([&sandbox.only("replicasets"), &sandbox.only("jobs")])
                .all(|object| team(object) == value)
        );
        assert_eq!(sandbox.list("controllerrevisions").len(), 2);
        let versions = sandbox.versions();
        propagate(&sandbox, "sync", PRUNING).exits(0).says(" 0 changed");
        assert_eq!(sandbox.versions(), versions);
    }
}

#[test]
fn sync_follows_the_namespace_without_the_webhook() {
    follows_the_namespace("sync-alone", false);
}

#[test]
fn sync_follows_the_namespace_beside_the_webhook() {
    follows_the_namespace("sync-webhook", true);
}

#[test]
fn a_pod_stays_in_its_service_policy_and_budget_unless_forced() {
    let sandbox = Sandbox::new("dependents");
    let selecting = [
        "{apiVersion: v1, kind: Service, spec: {selector: {team: mine}, ports: [{port: 80}]}}",
        "{apiVersion: policy/v1, kind: PodDisruptionBudget, spec: {minAvailable: 1, selector: {matchLabels: {team: mine}}}}",
        "{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, spec: {podSelector: {matchLabels: {team: mine}}}}",
        "{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, spec: {podSelector: {}, ingress: [{from: [{podSelector: {matchLabels: {team: mine}}}]}]}}",
    ];
    sandbox.send("create", &sandbox.workload("Pod", "{team: mine}"));
    for (at, mut dependent) in selecting.map(yaml).into_iter().enumerate() {
        dependent["metadata"] = json!({"name": "web"});
        sandbox.send("create", &dependent);
        let reason =
            format!("{} dependents/web selects by it", dependent["kind"].as_str().unwrap());
        propagate(&sandbox, "sync --diff", TEAM).exits(0).says("0 changed, 1 held").says(&reason);
        assert_eq!(team(&sandbox.only("pods")), Some("mine"));
        if at + 1 < selecting.len() {
            sandbox.send("delete", &dependent);
        }
    }
    propagate(&sandbox, "sync --force", TEAM).exits(0);
    assert_eq!(team(&sandbox.only("pods")), Some("old"));
}

#[test]
fn a_sync_of_one_namespace_keeps_a_pod_that_another_namespace_admits() {
    let (client, server) = (Sandbox::new("peer-client"), Sandbox::new("peer-server"));
    client.send("create", &client.workload("Pod", "{team: mine}"));
    let mut policy = yaml(
        "{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: web},
          spec: {podSelector: {}, ingress: [{from: [{podSelector: {matchLabels: {team: mine}}}]}]}}",
    );
    policy["spec"]["ingress"][0]["from"][0]["namespaceSelector"] = client.selector();
    server.send("create", &policy);

    let synced = propagate(&client, "sync --diff", TEAM).exits(0);
    synced.says("0 changed, 1 held").says("NetworkPolicy peer-server/web selects by it");
    assert_eq!(team(&client.only("pods")), Some("mine"));

    // The other namespace's NetworkPolicy is read, and is not among the objects that get labels.
    let for_policies = "rules: [{name: policies, labels: [team], match: {kinds: [networking.k8s.io/NetworkPolicy]}}]";
    propagate(&client, "sync", for_policies).exits(0).says("0 changed");
    propagate(&server, "sync", for_policies).exits(0).says("1 changed");
}

#[test]
fn a_job_that_preview_has_rewritten_keeps_its_name_and_its_templates_labels() {
    let sandbox = Sandbox::new("rewritten-job");
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("job.json");
    for (name, templates) in [("inheriting", "onRollout"), ("stating", "never")] {
        let mut job = sandbox.workload("Job", "{app: once}");
        job["metadata"] = json!({"name": name});
        std::fs::write(&file, job.to_string()).unwrap();
        let settings = format!("{{propagatedLabels: [team], templates: {templates}}}");
        let line = format!("preview -o yaml -f {}", file.display());
        let rewritten = yaml(&propagate(&sandbox, &line, &settings).exits(0).stdout);

        let created = sandbox.send("create -o json", &rewritten).json();
        let labels = &created["metadata"]["labels"];
        assert_eq!([&labels["team"], &labels["app"], &labels["job-name"]], ["old", "once", name]);
    }
}

#[test]
fn templates_roll_only_when_asked_and_only_up_to_the_limit() {
    let mut sandbox = Sandbox::new("rollouts");
    for name in ["a", "b", "c"] {
        sandbox.kubectl(&format!("create deployment {name} --image=app"));
    }
    sandbox.create("CronJob");
    sandbox.pods(3);
    let settings = "{propagatedLabels: [team], templates: onRollout}";
    sandbox.admit(settings);
    let rolled = || {
        sandbox
            .list("deployments")
            .iter()
            .filter(|deployment| template_team(deployment).is_some())
            .count()
    };
    propagate(&sandbox, "sync", settings).exits(0).says("4 pending rollout");
    propagate(&sandbox, "sync --templates --dry-run", settings)
        .exits(1)
        .says("3 workloads would roll");
    assert_eq!(rolled(), 0);
    propagate(&sandbox, "sync --templates --max-rollouts 2", settings)
        .exits(0)
        .says("2 workloads will roll; 1 more stay pending");
    assert_eq!(rolled(), 2);
    let job_template = &sandbox.only("cronjobs")["spec"]["jobTemplate"];
    assert_eq!(template_team(job_template), Some("old"));
    assert_eq!(job_template["metadata"]["labels"], json!(null));
}

#[test]
fn sync_serves_all_four_sources() {
    let sandbox = Sandbox::new("sources");
    sandbox.add_node();
    let mut deployment = sandbox.workload("Deployment", "{app: web}");
    deployment["metadata"]["labels"]["product"] = "search".into();
    deployment["spec"]["template"]["spec"]["nodeName"] = "sources".into();
    sandbox.send("create", &deployment);
    for (name, selector) in [
        ("a-on-a-written-key", "{app: web, team: old}"),
        ("b-first", "{app: web}"),
        ("c-second", "{app: web}"),
    ] {
        let spec = json!({"selector": yaml(selector), "ports": [{"port": 80}]});
        sandbox.send("create", &json!({"apiVersion": "v1", "kind": "Service", "metadata": {"name": name, "labels": {"exposed": name}}, "spec": spec}));
    }
    sandbox.pods(1);
    let settings = "{propagatedLabels: [team], rules: [{name: a, from: owner, labels: [product]},
        {name: b, from: node, labels: [rack]}, {name: c, from: service, labels: [exposed]}]}";
    propagate(&sandbox, "sync", settings).exits(0);
    propagate(&sandbox, "status", settings).exits(0);
    let labels = &sandbox.only("pods")["metadata"]["labels"];
    assert_eq!(
        ["team", "product", "rack", "exposed"].map(|key| &labels[key]),
        ["old", "search", "r1", "b-first"]
    );
}

#[test]
fn a_second_run_finishes_what_a_killed_one_began() {
    let sandbox = Sandbox::new("killed");
    sandbox.kubectl("create deployment web --image=app --replicas=20");
    let pods = sandbox.pods(20);
    let labelled = || sandbox.list("pods").iter().filter(|pod| team(pod).is_some()).count();
    let mut slow = command(
        "kubectl-propagate sync --settings test_data/settings.json -n killed --qps 3 --concurrency 1",
    );
    let mut slow =
        slow.env("KUBECONFIG", &sandbox.plane.kubeconfig).stdout(Stdio::null()).spawn().unwrap();
    until("the first write", || labelled() > 0);
    slow.kill().and_then(|()| slow.wait()).unwrap();
    assert!(labelled() < 20);
    propagate(&sandbox, "sync", TEAM).exits(0);
    assert_eq!((labelled(), uids(&sandbox.pods(20))), (20, uids(&pods)));
}

#[test]
fn a_policy_in_the_cluster_brings_its_resources_and_selectors() {
    let sandbox = Sandbox::new("by-policy");
    testhost::kubewarden::define_policies(&sandbox.plane.admin).unwrap();
    sandbox.define("example.com", "Fleet", "fleets", "Namespaced");
    sandbox.send("create", &yaml("{apiVersion: policies.kubewarden.io/v1, kind: ClusterAdmissionPolicy, metadata: {name: by-policy}, spec: {
        rules: [{apiGroups: ['', example.com], resources: [configmaps, fleets, pods/binding]}],
        namespaceSelector: {matchExpressions: [{key: kubernetes.io/metadata.name, operator: In, values: [by-policy]}]},
        objectSelector: {matchExpressions: [{key: skip, operator: DoesNotExist}]},
        settings: {propagatedLabels: [team], customKinds: [{group: example.com, kind: Fleet, templates: ['spec.groups[*]']}]}}}"));
    sandbox.send("create", &yaml("{apiVersion: example.com/v1, kind: Fleet, metadata: {name: a}, spec: {groups: [{size: 1}, {size: 2}]}}"));
    sandbox.send(
        "create",
        &yaml("{apiVersion: v1, kind: ConfigMap, metadata: {name: served, labels: {pick: me}}}"),
    );
    sandbox.send(
        "create",
        &yaml("{apiVersion: v1, kind: ConfigMap, metadata: {name: skipped, labels: {skip: me}}}"),
    );
    sandbox.create("Pod");

    sandbox
        .run("kubectl propagate preview cm/served --policy by-policy", "")
        .exits(1)
        .says("+ team: old");
    assert_eq!(
        team(&yaml(
            &sandbox.kubectl("propagate preview fleet/a --policy by-policy -o yaml").stdout
        )),
        Some("old")
    );
    sandbox.kubectl("propagate sync --policy by-policy -l pick=me").says("1 changed");
    let mut everywhere =
        command("kubectl propagate sync --policy by-policy -A --templates -o json");
    assert_eq!(
        system_tests::program::run(everywhere.env("KUBECONFIG", &sandbox.plane.kubeconfig), "")
            .exits(0)
            .json()["clusters"][0]["changed"],
        1
    );
    let groups: Value = sandbox.kubectl("get fleet/a -o json").json()["spec"]["groups"].take();
    assert_eq!(without_records(&groups[1]), yaml("{size: 2, metadata: {labels: {team: old}}}"));
    assert_eq!(
        Vec::from_iter(sandbox.list("configmaps").iter().chain(&sandbox.list("pods")).map(team)),
        [Some("old"), None, None]
    );
}
