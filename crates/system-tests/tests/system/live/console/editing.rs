//! Changes made in the console, through to the labels on the Pods.

use serde_json::json;
use system_tests::browser::{Browser, CONTROL_S, ENTER};
use system_tests::playground::Playground;
use system_tests::until;

#[test]
fn a_rule_is_made_edited_by_two_people_suspended_and_deleted() {
    let playground = Playground::start();
    let browser = Browser::open(&playground.address);
    playground.has(20 + 3, "pods -A -l cost-center");
    browser.shows("#keys .without", "sandbox");
    browser.shows("#summary", "5objects drifting");
    browser.look("overview");
    browser.press("Rules");
    browser.lists(
        "#rules td:first-child a",
        &["cost", "team", "owner", "self-service", "payments", "shop"],
    );
    browser.look("rules");
    browser.press("team");
    browser.shows("#causes", "the selector of");
    browser.shows("#events", "LabelHeld");
    browser.look("rule");

    browser.visit("#/edit");
    browser.type_into("[name=name]", "stage");
    browser.type_into("[name=labels]", &format!("team{ENTER}not a key{CONTROL_S}"));
    browser.shows(".taken", "also written by team");
    browser.shows("[name=labels] ~ .error-text", "cannot be a key");
    assert!(browser.run("return [...document.querySelector('[name=labels]').list.options].map((option) => option.value)", "").to_string().contains("cost-center"));
    browser.look("editor");
    browser.press("Edit as YAML");
    browser.retype("[name=yaml]", "{name: stage, from: node, labels: [rack]}");
    browser.press("Review and save");
    browser.shows("dialog .error", "policy-server may not get nodes");
    assert_eq!(browser.texts("dialog button:disabled"), ["Save"]);
    browser.click("dialog .actions button");
    browser.retype("[name=yaml]", "{name: stage, match: {namespaces: [shop], kinds: [workloads, ConfigMap]}, labels: [{key: stage, fromLabel: env}]}");
    browser.press("Edit as a form");
    browser.shows(".chips", "ConfigMap");
    browser.press("Review and save");
    browser.shows("dialog", "17objects change12Pods would restart");
    browser.shows("dialog", r#""resources":["configmaps"]"#);
    browser.look("review");
    browser.press("Save");
    playground.has(12, "pods -A -l stage=prod");
    until("admission to follow", || {
        playground
            .kubectl("-n shop create configmap new --dry-run=server -o yaml")
            .contains("stage: prod")
    });

    let other = Browser::open(&playground.address);
    for (person, priority) in [(&browser, "7"), (&other, "8")] {
        person.visit("#/edit?name=stage");
        person.retype("[name=priority]", priority);
        person.press("Review and save");
        person.shows("dialog", "0objects change");
    }
    other.press("Save");
    other.shows("dl", "priority8");
    browser.press("Save");
    browser.shows("dialog", "Your draft is kept");
    browser.shows("main", "Somebody has changed this rule");
    browser.press("Review again");
    browser.shows("dialog dl", "priority8");
    // Kubewarden writes the status all the time, and that is nobody's edit.
    let condition = json!({"type": "PolicyActive", "status": "True", "reason": "PolicyActive", "message": "It serves", "lastTransitionTime": "2026-01-02T12:00:00Z"});
    let status = json!({"status": {"conditions": [condition]}}).to_string();
    let patch = "kubectl patch clusteradmissionpolicy labels --subresource status --type merge --patch-file /dev/stdin";
    playground.run(patch, &status).exits(0);
    browser.press("Save");
    browser.shows("#toast", "Saved.");
    browser.shows("#conditions", "PolicyActiveTrue since 1/2/2026");
    other.shows("dl", "priority7");

    playground.kubectl("annotate clusteradmissionpolicy labels meta.helm.sh/release-name=labels");
    browser.press("Suspend");
    browser.shows("dialog .warning", "Helm 4 fails with a conflict. Helm 3 keeps the edit");
    browser.shows("dialog .warning pre", "suspend: true");
    assert!(!browser.texts("dialog .warning pre")[0].contains("prune"));
    browser.click("dialog .primary");
    browser.shows("#counts", "Suspended");
    browser.press("Delete");
    browser.shows("dialog", "The keys that it wrote stay on every object");
    assert_eq!(browser.texts("dialog button:disabled"), ["Delete anyway"]);
    browser.type_into("[name=confirmation]", &format!("stage{ENTER}"));
    until("the rule to go", || {
        !playground
            .kubectl("get clusteradmissionpolicy labels -o jsonpath={.spec.settings}")
            .contains("stage")
    });
    assert_ne!(playground.count("pods -A -l stage"), 0);
    assert!(browser.errors().is_empty() && other.errors().is_empty());

    playground.kubectl("label namespace shop pod-security.kubernetes.io/enforce=restricted");
    let admitted =
        || playground.run("kubectl -n shop run both --image=a --dry-run=server -o yaml", "").stdout;
    until("both modules to act", || {
        ["runAsNonRoot: true", "cost-center: retail"].iter().all(|field| admitted().contains(field))
    });
}

#[test]
fn a_team_labels_its_namespace_and_chooses_what_gets_the_label() {
    let playground = Playground::start();
    let browser = Browser::open(&playground.address);
    browser.visit("#/object?cluster=admin&type=Deployment.apps&namespace=payments&name=ledger");
    browser.shows("#explanation", "Recreate the workload with a selector on other keys");
    browser.look("object");
    browser.visit("#/object?cluster=admin&type=Namespace&name=sandbox");
    browser.press("Add a label");
    browser.type_into("[name=key]", "colour");
    browser.type_into("[name=value]", &format!("dev{ENTER}"));
    browser.shows("dialog .error", "no rule would carry colour");
    browser.retype("[name=key]", "env");
    browser.click("[type=checkbox][value=Deployment]");
    browser.look("label");
    browser.press("Review and save");
    browser.shows("dialog", "1objects change");
    browser.press("Save");
    playground.has(1, "deployments,replicasets,pods -n sandbox -l env=dev");

    browser.edit_label("env", "test");
    browser.click("[type=checkbox][value=Pod]");
    browser.press("Review and save");
    browser.shows("dialog .warning", "this replaces env=dev");
    browser.press("Save");
    playground.has(3, "pods -n sandbox -l env=test");
    browser.shows("[data-title=Value]", "test");
    browser.click("[data-label=env] button");
    browser.retype("[name=key]", &format!("tier{ENTER}"));
    browser.press("Save");
    playground.has(3, "pods -n sandbox -l tier=test,!env");
    browser.click("[data-label=tier] .danger");
    browser.press("Save");
    playground.has(0, "deployments,pods -n sandbox -l tier");

    playground.has(8, "pods -n payments -l env");
    browser.visit("#/object?cluster=admin&type=Namespace&name=payments");
    browser.press("Clear all chosen labels");
    browser.shows("dialog h2", "Remove env, tier?");
    browser.press("Save");
    playground.has(0, "pods -n payments -l env");
    playground.has(0, "deployments -n payments -l tier");
    assert_eq!(playground.count("namespaces -l team=payments,cost-center,!env,!tier"), 1);
}

const POLICY_ON_A_NAMESPACES_LABEL: &str = "
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: from-checkout, namespace: payments}
spec:
  podSelector: {}
  ingress: [{from: [{namespaceSelector: {matchLabels: {team: checkout}}}]}]
";

/// The chart's binding, to a role that has everything but ConfigMaps.
const CONTROLLERS_GRANTS: &str = "
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: labels-controller}
rules:
  - {apiGroups: [apps, batch, policies.kubewarden.io, events.k8s.io], resources: ['*'], verbs: ['*']}
  - {apiGroups: [''], resources: [namespaces, pods, services, replicationcontrollers, events], verbs: ['*']}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: labels-controller}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: labels-controller}
subjects: [{kind: ServiceAccount, name: labels-controller, namespace: labels}]
";

#[test]
fn a_review_names_who_selects_from_elsewhere_and_the_grant_that_the_controller_lacks() {
    let playground = Playground::start();
    playground.run("kubectl apply -f -", POLICY_ON_A_NAMESPACES_LABEL).exits(0);
    playground.run("kubectl apply -f -", CONTROLLERS_GRANTS).exits(0);
    let browser = Browser::open(&playground.address);
    browser.visit("#/object?cluster=admin&type=Namespace&name=shop");
    browser.click("[data-label=team] .danger");
    browser.shows("dialog", "NetworkPolicy payments/from-checkout has team");
    browser.press("Cancel");

    // Without prune nothing below the namespace changes, and the policy breaks all the same.
    for change in ["team-", "--rename team=squad"] {
        let line =
            format!("kubectl-propagate label --settings - namespace/shop {change} --dry-run");
        playground.run(&line, "propagatedLabels: [team, squad]").says("from-checkout");
    }

    browser.visit("#/edit");
    browser.type_into("[name=name]", "maps");
    browser.type_into("[name=labels]", "env");
    browser.type_into("[name='match.kinds']", "ConfigMap");
    browser.press("Review and save");
    browser.shows("dialog .error", "labels-controller may not");
    browser.shows("dialog .error", "configmaps");
    assert_eq!(browser.texts("dialog button:disabled"), ["Save"]);
}
