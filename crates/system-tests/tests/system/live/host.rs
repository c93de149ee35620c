//! The test host is as true to Kubewarden as the other tests need it to be. With `POLICY_SERVER`,
//! the same tests show that it is.

mod drain;
mod usage;

use serde_json::{Value, json};
use system_tests::sandbox::{Sandbox, TEAM, team};
use system_tests::{module, until, yaml};
use testhost::capabilities::{ListResources, Resources};
use testhost::cluster::{LiveResources, Process, RESTRICTED_POLICY_SERVER, ScratchDir};
use testhost::policy_server::PERMITS;

/// Runs `testhost serve` with a policy for this sandbox, until the result is dropped.
fn serve(sandbox: &Sandbox<'_>, edit: impl FnOnce(&mut Value)) -> (Process, ScratchDir) {
    let folder = ScratchDir::new().unwrap();
    let mut spec = module().spec_with(yaml("propagatedLabels: [team]")).unwrap();
    spec["namespaceSelector"] = sandbox.selector();
    edit(&mut spec);
    let policy =
        json!({"kind": "ClusterAdmissionPolicy", "metadata": {"name": sandbox.name}, "spec": spec});
    let file = folder.path().join("policy.json");
    std::fs::write(&file, policy.to_string()).unwrap();
    let (kubeconfig, wasm) =
        (&sandbox.plane.kubeconfig, system_tests::project("annotated-policy.wasm"));
    let line = format!(
        "serve --kubeconfig {} -s {} {}",
        kubeconfig.display(),
        file.display(),
        wasm.display()
    );
    let arguments = Vec::from_iter(line.split(' ').map(str::to_owned));
    (Process::start("testhost", &arguments, folder.path().join("log")).unwrap(), folder)
}

#[test]
fn serve_obeys_the_policys_rules_and_selectors() {
    let sandbox = Sandbox::new("serve-scope");
    let _server = serve(&sandbox, |spec| {
        spec["rules"].as_array_mut().unwrap().truncate(1);
        spec["objectSelector"] = yaml("matchExpressions: [{key: skip, operator: DoesNotExist}]");
        spec["namespaceSelector"]["matchLabels"] = json!({"is": "ignored"});
    });
    until("the webhook", || sandbox.probe().is_some_and(|labels| labels["team"] == "old"));
    for (kind, labels) in [("Deployment", "{app: web}"), ("Pod", "{skip: me}")] {
        assert_eq!(
            team(
                &sandbox
                    .send("create --dry-run=server -o json", &sandbox.workload(kind, labels))
                    .json()
            ),
            None
        );
    }
}

#[test]
fn serve_obeys_the_policys_mode_and_grants() {
    let sandbox = Sandbox::new("serve-mode");
    let _server = serve(&sandbox, |spec| {
        (spec["mode"], spec["contextAwareResources"]) = ("monitor".into(), json!([]));
        spec["settings"] = yaml(
            "{failurePolicy: ignore, propagatedLabels: [team], rules: [{name: a, labels: [{key: a, value: b}]}]}",
        );
    });
    let run = || sandbox.kubectl("run pod --image=app --dry-run=server -o json");
    until("the warning", || run().stderr.contains("the policy has no grant for it"));
    assert_eq!(run().json()["metadata"]["labels"], json!({"run": "pod"}));
}

/// The module's own metadata is what `kwctl scaffold` makes a manifest of.
#[test]
fn a_scaffolded_manifest_beside_the_default_role_admits_with_a_warning() {
    let mut sandbox = Sandbox::new("scaffolded");
    sandbox.admit_as(RESTRICTED_POLICY_SERVER, TEAM, &[]);
    // A list that hung would take one of the workers each time.
    for _ in 0..=PERMITS {
        let pod = sandbox.workload("Pod", "{team: mine}");
        let admitted = sandbox.send("create --dry-run=server -o json", &pod);
        assert_eq!(team(&admitted.says("get, list and watch NetworkPolicy").json()), Some("mine"));
    }
    assert_eq!(sandbox.probe().unwrap()["team"], "old");
}

#[test]
fn a_list_is_masked_and_follows_the_cluster() {
    let sandbox = Sandbox::new("listed");
    let spec = json!({"selector": {"app": "web"}, "clusterIP": "None"});
    let metadata = json!({"name": "web", "labels": {"sandbox": "listed"}});
    let service =
        json!({"apiVersion": "v1", "kind": "Service", "metadata": metadata, "spec": spec});
    sandbox.send("apply", &service);
    let resources = LiveResources::new(sandbox.plane.admin.clone());
    let query = ListResources {
        api_version: "v1".into(),
        kind: "Service".into(),
        label_selector: Some("sandbox=listed".into()),
        field_masks: Some(["spec.selector".to_owned()].into()),
        ..ListResources::default()
    };
    let items = || yaml(&resources.list(&query).unwrap())["items"].take();

    let listed = &items()[0];
    assert_eq!(listed["spec"], json!({"selector": {"app": "web"}}));
    assert_eq!(listed["status"], Value::Null);
    assert_eq!(listed["metadata"]["namespace"], "listed");
    assert_eq!(listed["metadata"]["annotations"], json!({}));
    assert_eq!(listed["metadata"]["managedFields"], json!([]));

    sandbox.kubectl("set selector service web app=shop");
    until("the new selector", || items()[0]["spec"]["selector"]["app"] == "shop");
    sandbox.kubectl("delete service web");
    until("the Service to go", || items() == json!([]));
}
