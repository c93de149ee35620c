//! What a team sees with its own rights: its Report, `status` and `explain`.

use serde_json::{Value, json};
use system_tests::installation::Release;
use system_tests::sandbox::{Sandbox, TEAM};
use system_tests::tenant::Tenant;
use system_tests::{eventually, until, yaml};

/// `REPORT_DEFINITION` names the file of that project's own definition. Without it, one that accepts
/// anything stands in.
fn define_reports(sandbox: &Sandbox<'_>) {
    let stand_in = || {
        let schema =
            yaml("openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}");
        let version =
            json!({"name": "v1alpha1", "served": true, "storage": true, "schema": schema});
        let names = json!({"kind": "Report", "plural": "reports"});
        let spec = json!({"group": "openreports.io", "scope": "Namespaced", "names": names, "versions": [version]});
        let metadata = json!({"name": "reports.openreports.io"});
        json!({"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "metadata": metadata, "spec": spec})
    };
    let real = std::env::var("REPORT_DEFINITION")
        .map(|file| yaml(&std::fs::read_to_string(file).unwrap()));
    sandbox.send("create", &real.unwrap_or_else(|_| stand_in()));
    until("the new kind", || {
        sandbox.plane.admin.get("/apis/openreports.io/v1alpha1/reports").is_ok()
    });
}

fn pinned(sandbox: &Sandbox<'_>, name: &str, replicas: usize) -> Value {
    let mut workload = sandbox.workload("Deployment", &format!("{{app: {name}, team: mine}}"));
    workload["metadata"]["name"] = name.into();
    workload["spec"]["replicas"] = replicas.into();
    workload
}

#[test]
fn a_report_tells_each_hold_and_its_fix_stays_small_and_costs_no_write_at_rest() {
    let sandbox = Sandbox::new("reported");
    define_reports(&sandbox);
    sandbox.send("apply", &pinned(&sandbox, "web", 2));
    let values =
        yaml("{controller: {reports: true, allocateBy: [team]}, tenants: {enabled: true}}");
    let mut release = Release::install_with(&sandbox, TEAM, values);
    let mut controller = release.leader("");
    let tenant = Tenant::of(&sandbox);
    let path = "/apis/openreports.io/v1alpha1/namespaces/reported/reports/reported";
    let report_with = |warnings: usize| {
        eventually("the Report", || {
            tenant.client.get(path).ok().filter(|report| report["summary"]["warn"] == warnings)
        })
    };

    // One result is for the Deployment's template, and one for what its ReplicaSet selects.
    sandbox.pods(2);
    controller.has_seen_pods(2, "team", "wrong");
    let report = report_with(3);
    let result = &report["results"][0];
    assert_eq!(result["resources"][0]["uid"], sandbox.only("deployments")["metadata"]["uid"]);
    assert_eq!(
        [&result["policy"], &result["rule"], &result["result"]],
        ["reported", "propagatedLabels", "warn"]
    );
    assert_eq!(
        result["properties"],
        yaml("{key: team, fix: Recreate the workload with a selector on other keys}")
    );
    assert_eq!(
        report["metadata"]["ownerReferences"][0]["uid"],
        release.policy()["metadata"]["uid"]
    );

    // Neither more Pods nor a new controller is news. The next real change is the very next write.
    sandbox.kubectl("scale deployment/web --replicas=4");
    controller.has_seen_pods(4, "team", "wrong");
    controller.terminate();
    controller = release.leader("");
    controller.has_seen_pods(4, "team", "wrong");
    sandbox.label(Some("mine"));
    let settled = report_with(0);
    assert_eq!(settled["results"], json!([]));
    assert_eq!(
        settled["metadata"]["generation"],
        report["metadata"]["generation"].as_u64().unwrap() + 1
    );

    let many: Vec<Value> = (0..110)
        .map(|number| {
            let mut workload = pinned(&sandbox, &format!("app-{number}"), 0);
            workload["kind"] = "StatefulSet".into();
            workload["spec"]["serviceName"] = "app".into();
            workload
        })
        .collect();
    sandbox.send("create", &json!({"apiVersion": "v1", "kind": "List", "items": many}));
    sandbox.label(Some("old"));
    let crowded = report_with(113);
    assert_eq!(crowded["results"].as_array().unwrap().len(), 100);
    assert_eq!(
        crowded["results"][99]["properties"]["furtherResults"],
        "13: run kubectl propagate status"
    );

    release.set("excludedNamespaces: [reported]");
    release.upgrade(TEAM);
    until("the Report to go", || sandbox.plane.admin.get(path).is_err());
    controller.terminate();
}

#[test]
fn status_and_explain_work_with_a_namespaces_own_rights_and_a_missing_right_is_named() {
    let sandbox = Sandbox::new("own-rights");
    sandbox.create("Deployment");
    sandbox.pods(1);
    let values = yaml("tenants: {enabled: false, groups: ['system:serviceaccounts:own-rights']}");
    let mut release = Release::install_with(&sandbox, TEAM, values);
    let tenant = Tenant::of(&sandbox);
    tenant
        .plugin("status --policy own-rights")
        .exits(2)
        .says("cannot get resource \"clusteradmissionpolicies\"")
        .says("tenants.enabled");

    release.set("tenants: {enabled: true}");
    release.upgrade(TEAM);
    until("the right", || tenant.plugin("status").code == Some(1));
    tenant.plugin("explain deployment/deployment").exits(0).says("should be old");
    tenant
        .plugin("explain --policy own-rights --key team")
        .exits(0)
        .says("NOT CHECKED: MutatingWebhookConfiguration");
    tenant.plugin("report --by team").exits(0).says("1 of 1 Pods");
    tenant.plugin("status --policy own-rights -A").exits(2).says("cannot list resource \"pods\"");

    let dry_run = "label --policy own-rights namespace/own-rights team=new --dry-run";
    let refused = tenant.plugin(dry_run).exits(2).says("cannot patch resource \"namespaces\"");
    assert!(!refused.stdout.contains("will change"), "{refused:?}");
    sandbox.kubectl("create role labeller --verb=patch --resource=namespaces");
    sandbox
        .kubectl("create rolebinding labeller --role=labeller --serviceaccount=own-rights:tenant");
    until("the right", || tenant.plugin(dry_run).code == Some(1));
    sandbox
        .kubectl("create rolebinding view --clusterrole=view --serviceaccount=own-rights:tenant");
    sandbox.kubectl("delete rolebinding edit");
    until("the loss of the right", || tenant.plugin(dry_run).code == Some(2));
    tenant.plugin(dry_run).says("you may not patch pods in the namespace own-rights");
    assert_eq!(
        sandbox.plane.admin.get("/api/v1/namespaces/own-rights").unwrap()["metadata"]["labels"]["team"],
        "old"
    );
}

#[test]
fn explain_names_what_selects_on_a_key_at_admission() {
    let sandbox = Sandbox::new("admission-selects");
    testhost::kubewarden::define_policies(&sandbox.plane.admin).unwrap();
    let selector = "{matchLabels: {only-here: x}}";
    let objects = format!(
        "{{apiVersion: v1, kind: List, items: [
          {{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {{name: hook}}, webhooks: [
            {{name: a.example.com, admissionReviewVersions: [v1], sideEffects: None, objectSelector: {selector},
              clientConfig: {{service: {{name: a, namespace: admission-selects}}}}}}]}},
          {{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, metadata: {{name: binding}},
            spec: {{policyName: absent, validationActions: [Warn], matchResources: {{namespaceSelector: {selector}}}}}}},
          {{apiVersion: policies.kubewarden.io/v1, kind: ClusterAdmissionPolicy, metadata: {{name: selecting}}, spec: {{objectSelector: {selector}}}}}]}}"
    );
    sandbox.send("create", &yaml(&objects));
    let answer = sandbox
        .run("kubectl-propagate explain --key only-here -o json --settings -", TEAM)
        .exits(0)
        .json();
    let uses = answer["clusters"][0]["selectors"].as_array().unwrap().iter();
    let uses: Value = uses.map(|found| json!([found["name"], found["what"]])).collect();
    assert_eq!(
        uses,
        yaml(
            "[[selecting, object selector], [binding, namespace selector], [hook, object selector]]"
        )
    );
}
