//! What is written, and what cannot be, is as the console and the plugin say.

use serde_json::{Value, json};
use system_tests::browser::Browser;
use system_tests::console::Console;
use system_tests::installation::Replica;
use system_tests::sandbox::{Sandbox, TEAM};
use system_tests::{until, yaml};

fn console_for(sandbox: &Sandbox<'_>, file: &tempfile::NamedTempFile) -> Console {
    let arguments = format!("-n {} --settings {}", sandbox.name, file.path().display());
    let console = Console::start(&arguments, &sandbox.plane.kubeconfig);
    until("the first report", || console.has_a_report());
    console
}

#[test]
fn a_relabel_writes_what_it_has_shown_and_leaves_older_drift_alone() {
    let sandbox = Sandbox::new("only-shown");
    sandbox.create("Deployment");
    sandbox.pods(1);
    sandbox.kubectl("create configmap notes");
    // Nothing has applied these settings yet, so all objects lack `team` and `org`.
    let settings = "rules: [{name: a, match: {kinds: [workloads]}, labels: [team, env]},
        {name: b, match: {kinds: [workloads, ConfigMap]}, labels: [{key: org, value: acme}]}]";
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, settings).unwrap();
    let labels = || {
        let pod = sandbox.only("pods");
        Value::from_iter(["env", "team", "org"].map(|key| pod["metadata"]["labels"][key].clone()))
    };
    let notes = || sandbox.kubectl("get configmap notes -o json").json();
    let untouched = notes();

    let line = format!(
        "kubectl propagate label ns/only-shown env=dev --yes --settings {}",
        file.path().display()
    );
    sandbox
        .run(&line, "")
        .exits(0)
        .says("3 objects will change")
        .says(": 3 changed")
        .says("differed already in org, team");
    assert_eq!(labels(), json!(["dev", null, null]));

    let console = console_for(&sandbox, &file);
    let browser = Browser::open(&console.address);
    browser.visit("#/object?cluster=admin&type=Namespace&name=only-shown");
    browser.edit_label("env", "prod");
    browser.press("Review and save");
    browser.shows("dialog", "3objects change");
    browser.press("Save");
    browser.shows("#toast", "3 written from here");
    assert_eq!(labels(), json!(["prod", null, null]));
    assert_eq!(notes(), untouched);
}

#[test]
fn a_write_that_an_admission_policy_refuses_makes_its_rule_fail_with_that_cause() {
    let sandbox = Sandbox::new("frozen-pods");
    sandbox.kubectl("run web --image=app");
    let policy = "{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy, metadata: {name: frozen-pods}, spec: {
        matchConstraints: {resourceRules: [{apiGroups: [''], apiVersions: [v1], operations: [UPDATE], resources: [pods]}]},
        validations: [{expression: 'false', message: the release is frozen}]}}";
    let mut binding = yaml("{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, metadata: {name: frozen-pods},
        spec: {policyName: frozen-pods, validationActions: [Deny]}}");
    binding["spec"]["matchResources"] = json!({"namespaceSelector": sandbox.selector()});
    sandbox.send("create", &yaml(policy)).exits(0);
    sandbox.send("create", &binding).exits(0);
    until("the freeze", || {
        sandbox.run("kubectl label pod web a=b --dry-run=server", "").stderr.contains("frozen")
    });

    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, TEAM).unwrap();
    let console = console_for(&sandbox, &file);
    let folder = tempfile::tempdir().unwrap();
    let controller = Replica::beside(&sandbox, &yaml(TEAM), folder.path()).leading();
    let browser = Browser::open(&console.address);
    browser.visit("#/rule?name=propagatedLabels");
    browser.shows("#causes", "the release is frozen");
    let status = || sandbox.run("kubectl propagate status -o json --settings -", TEAM);
    let report = status().exits(2).says("the release is frozen").json();
    assert_eq!(report["clusters"][0]["rules"][0]["state"], "Failed");

    sandbox.kubectl("delete validatingadmissionpolicybinding frozen-pods");
    until("the write", || status().json()["clusters"][0]["rules"][0]["state"] == "Completed");
    browser.lists("#causes", &[]);

    // The Event is still there, and says nothing about the next write.
    drop(controller);
    sandbox.label(Some("next"));
    assert_eq!(status().exits(1).json()["clusters"][0]["rules"][0]["state"], "Propagating");
}
