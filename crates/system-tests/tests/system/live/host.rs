//! The test host is as true to Kubewarden as the other tests need it to be. With `POLICY_SERVER`,
//! the same tests show that it is.

mod drain;
mod usage;

use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};
use system_tests::sandbox::{Sandbox, live_policy, team};
use system_tests::{eventually, module, until, yaml};
use testhost::capabilities::{ListResources, Resources};
use testhost::cluster::{LiveResources, Process, ScratchDir, runtime};
use testhost::policy_server::{PERMITS, PolicyServer};
use testhost::review;
use tokio::time::timeout;

/// A request that has no answer after this long counts as waiting.
const SILENCE: Duration = Duration::from_secs(3);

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

#[test]
fn a_list_that_rbac_denies_stalls_every_request() {
    let sandbox = Sandbox::new("stalled");
    let role = |resources: &str| {
        let rules =
            format!("[{{apiGroups: [''], verbs: [get, list, watch], resources: [{resources}]}}]");
        let metadata = json!({"name": "stalled"});
        json!({"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole", "metadata": metadata, "rules": yaml(&rules)})
    };
    sandbox.send("apply", &role("namespaces"));
    let reader = sandbox.plane.new_account("stalled", "reader").unwrap();
    sandbox.kubectl(
        "create clusterrolebinding stalled --clusterrole=stalled --serviceaccount=stalled:reader",
    );
    until("the role to count", || reader.get("/api/v1/namespaces/stalled").is_ok());
    let spec = sandbox.spec("{propagatedLabels: [team], protectServices: true}");
    let server = Arc::new(PolicyServer::start(live_policy(reader, &spec)).unwrap());
    let send = |labels: &str| {
        let request = review::create_request(&sandbox.workload("Pod", labels), "stalled");
        let review = json!({"kind": "AdmissionReview", "request": request}).to_string();
        let server = server.clone();
        runtime().spawn(async move { server.validate(review.into()).await.unwrap() })
    };

    let mut waiting: Vec<_> = (0..PERMITS).map(|_| send("{team: mine}")).collect();
    // This Pod needs no list. It is answered for as long as it finds a permit free.
    let bystander = eventually("every permit to be taken", || {
        let mut request = send("{app: web}");
        let answer = runtime().block_on(async { timeout(SILENCE, &mut request).await });
        answer.is_err().then_some(request)
    });
    waiting.push(bystander);
    assert!(waiting.iter().all(|request| !request.is_finished()));

    sandbox.send("apply", &role("namespaces, services"));
    until("the policy server to recover", || waiting.iter().all(|request| request.is_finished()));
    for request in waiting {
        runtime().block_on(request).unwrap();
    }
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
