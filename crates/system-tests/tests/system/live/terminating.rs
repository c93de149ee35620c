//! A finalizer lets a tenant keep a deleted object for as long as they like. Its labels and its
//! selector are judged all that time.

use serde_json::{Value, json};
use system_tests::cost::{COST, cost, recipe, retail_under};
use system_tests::sandbox::Sandbox;
use system_tests::tenant::{Tenant, claim, collection, service};
use system_tests::until;

const FINALIZERS: [&str; 2] = ["example.com/first", "example.com/second"];

/// Creates the object and deletes it, but its finalizers keep it.
fn leave_terminating(tenant: &Tenant<'_>, mut object: Value) {
    object["metadata"]["finalizers"] = json!(FINALIZERS);
    tenant.kubectl("create -f -", &object).exits(0);
    tenant.kubectl("delete --wait=false -f -", &object).exits(0);
}

fn refusing() -> Value {
    let mut settings = recipe();
    settings["rules"][0]["onConflict"] = "reject".into();
    settings
}

#[test]
fn a_terminating_pod_or_claim_cannot_be_relabelled() {
    let sandbox = retail_under("relabel-terminating", &recipe());
    let tenant = Tenant::of(&sandbox);
    leave_terminating(&tenant, sandbox.workload("Pod", "{app: web}"));
    leave_terminating(&tenant, claim("data"));
    let relabel =
        |object, value| tenant.patch(object, &json!({"metadata": {"labels": {COST: value}}}));

    for object in ["pod/pod", "pvc/data"] {
        for value in [Some("forged"), None] {
            let stored = relabel(object, value).exits(0).json();
            assert!(stored["metadata"]["deletionTimestamp"].is_string());
            assert_eq!(cost(&stored), Some("retail"), "{object} with {value:?}");
        }
    }
    sandbox.resettle(&refusing());
    for object in ["pod/pod", "pvc/data"] {
        relabel(object, Some("forged")).exits(1).says(r#"must be "retail""#);
    }
}

#[test]
fn removing_a_finalizer_passes_and_a_value_sent_with_it_is_put_back() {
    let sandbox = retail_under("finalizer", &refusing());
    let tenant = Tenant::of(&sandbox);
    leave_terminating(&tenant, sandbox.workload("Pod", "{app: web}"));
    let forge_and_keep = |finalizers: &[&str]| {
        let metadata = json!({"finalizers": finalizers, "labels": {COST: "forged"}});
        tenant.patch("pod/pod", &json!({"metadata": metadata})).exits(0)
    };

    let stored = forge_and_keep(&FINALIZERS[..1]).says("Warning:").json();
    assert_eq!(cost(&stored), Some("retail"));
    assert_eq!(stored["metadata"]["finalizers"], json!(FINALIZERS[..1]));
    forge_and_keep(&[]);
    until("the Pod to go", || sandbox.list("pods").is_empty());
}

#[test]
fn a_terminating_service_cannot_be_given_a_forged_selector() {
    let sandbox = retail_under("terminating-selector", &recipe());
    let tenant = Tenant::of(&sandbox);
    leave_terminating(&tenant, service("front", &json!({"app": "web"})));
    let select =
        |selector: Value| tenant.patch("service/front", &json!({"spec": {"selector": selector}}));
    select(json!({COST: "forged"})).exits(1).says("denied the request");
    select(json!({"app": "shop"})).exits(0);
}

#[test]
fn a_terminating_service_holds_no_label() {
    let settings = recipe();
    let sandbox = retail_under("leaving-service", &settings);
    let tenant = Tenant::of(&sandbox);
    let mut front = service("front", &json!({COST: "retail"}));
    front["metadata"]["finalizers"] = json!(FINALIZERS);
    tenant.kubectl("create -f -", &front).exits(0);
    sandbox.kubectl("run edited --image=app");
    sandbox.kubectl("run synced --image=app");
    sandbox.relabel_key(COST, Some("outlet"));
    let after_an_edit = || {
        let edit = "annotate pod/edited note=edited --dry-run=server -o json";
        cost(&sandbox.kubectl(edit).json()).map(str::to_owned)
    };
    assert_eq!(after_an_edit().as_deref(), Some("retail"));

    tenant.kubectl("delete --wait=false -f -", &front).exits(0);
    until("admission to let the label go", || after_an_edit().as_deref() == Some("outlet"));
    sandbox.run("kubectl-propagate sync --settings -", &settings.to_string()).exits(0);
    assert!(sandbox.pods(2).iter().all(|pod| cost(pod) == Some("outlet")));
}

/// Creates a Service by a PUT, which shows admission the `deletionTimestamp` that its sender wrote.
fn put_as_terminating(
    sandbox: &Sandbox<'_>,
    tenant: &Tenant<'_>,
    mut service: Value,
) -> anyhow::Result<String> {
    service["metadata"]["deletionTimestamp"] = "2030-01-01T00:00:00Z".into();
    let path = format!("{}/front", collection(sandbox, "Service"));
    tenant.client.send("PUT", &path, Some(&service))
}

#[test]
fn a_service_that_only_claims_to_be_terminating_is_judged() {
    let sandbox = retail_under("claims-deletion", &recipe());
    let tenant = Tenant::of(&sandbox);
    let pinning = service("front", &json!({COST: "forged"}));
    let refusal = put_as_terminating(&sandbox, &tenant, pinning).unwrap_err().to_string();
    assert!(refusal.contains("denied the request"), "{refusal}");

    put_as_terminating(&sandbox, &tenant, service("front", &json!({"app": "web"}))).unwrap();
    assert_eq!(cost(&sandbox.only("services")), Some("retail"));
}
