//! A workload's life after its namespace has changed, with the real controllers.

use serde_json::{Value, json};
use system_tests::cost::{COST, cost};
use system_tests::installation::{Release, Replica};
use system_tests::program::Ran;
use system_tests::sandbox::{Sandbox, TEAM, team, template_team, uids};
use system_tests::{documents, read, until, yaml};

const ROLLING: [&str; 3] = ["Deployment", "StatefulSet", "DaemonSet"];

fn recipe(name: &str) -> String {
    let mut settings = yaml(&read(&format!("docs/recipes/{name}.yaml")));
    settings["templates"] = "onRollout".into();
    settings.to_string()
}

fn under_the_cost_recipe(name: &str) -> Sandbox<'static> {
    let mut sandbox = Sandbox::new(name);
    sandbox.patch_namespace(&json!({"labels": {COST: "old"}}));
    sandbox.admit_more(&recipe("cost-allocation"));
    sandbox
}

/// Runs a command on each of [`ROLLING`], and returns the Pods once it has had its effect.
fn roll(sandbox: &Sandbox<'_>, command: &str) -> Vec<Value> {
    for kind in ROLLING.map(str::to_lowercase) {
        sandbox.kubectl(&command.replace("IT", &format!("{kind}/{kind}")));
    }
    sandbox.rolled_out();
    sandbox.pods(3)
}

fn start_rolling(sandbox: &Sandbox<'_>) {
    sandbox.add_node();
    ROLLING.iter().for_each(|kind| drop(sandbox.create(kind)));
    sandbox.rolled_out();
}

fn status(sandbox: &Sandbox<'_>, settings: &str) -> Ran {
    sandbox.run("kubectl-propagate status --settings - -o json", settings)
}

#[test]
fn a_rollback_uses_the_old_revision_and_its_pods_get_the_new_value() {
    let sandbox = under_the_cost_recipe("rollback");
    start_rolling(&sandbox);
    sandbox.relabel_key(COST, Some("new"));
    roll(&sandbox, "set image IT app=app:2");
    for pod in roll(&sandbox, "rollout undo IT") {
        assert_eq!(
            (cost(&pod), pod["spec"]["containers"][0]["image"].as_str()),
            (Some("new"), Some("app:1"))
        );
    }
    assert_eq!(
        (sandbox.list("replicasets").len(), sandbox.list("controllerrevisions").len()),
        (2, 4)
    );
}

#[test]
fn a_sync_of_templates_can_be_undone() {
    let mut sandbox = Sandbox::new("undo-sync");
    sandbox.create("Deployment");
    sandbox.rolled_out();
    let settings = "{propagatedLabels: [team], templates: onRollout}";
    sandbox.admit(settings);
    sandbox.run("kubectl-propagate sync --templates --settings -", settings).exits(0);
    sandbox.rolled_out();
    sandbox.kubectl("rollout undo deployment/deployment");
    sandbox.rolled_out();
    assert_eq!(
        (template_team(&sandbox.only("deployments")), team(&sandbox.pods(1)[0])),
        (None, Some("old"))
    );
}

#[test]
fn a_stateful_set_scales_though_its_claim_template_has_the_old_value() {
    let sandbox = under_the_cost_recipe("claims");
    let mut refusing = yaml(&recipe("cost-allocation"));
    refusing["rules"][0]["onConflict"] = "reject".into();
    sandbox.resettle(&refusing);
    let mut stateful_set = sandbox.workload("StatefulSet", "{app: db}");
    stateful_set["spec"]["volumeClaimTemplates"] = yaml(
        "[{metadata: {name: data, labels: {cost-center: old}}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]",
    );
    sandbox.send("create", &stateful_set);
    sandbox.pods(1);
    sandbox.relabel_key(COST, Some("new"));
    sandbox.kubectl("scale statefulset/statefulset --replicas=2");
    sandbox.pods(2);
    let claims = sandbox.list("persistentvolumeclaims");
    assert_eq!(Vec::from_iter(claims.iter().map(cost)), [Some("old"), Some("new")]);
}

#[test]
fn a_pruned_label_does_not_come_back_with_a_rollback() {
    let mut sandbox = Sandbox::new("prune-undo");
    sandbox.admit("{propagatedLabels: [team], prune: true, templates: onRollout}");
    start_rolling(&sandbox);
    sandbox.relabel(None);
    for command in ["set image IT app=app:2", "rollout undo IT", "set image IT app=app:3"] {
        assert!(roll(&sandbox, command).iter().all(|pod| team(pod).is_none()), "{command}");
    }
    for resource in ["deployments", "statefulsets", "daemonsets"] {
        assert_eq!(template_team(&sandbox.only(resource)), None, "{resource}");
    }
}

#[test]
fn a_pod_is_replaced_though_the_namespace_has_a_value_that_cannot_be_a_label() {
    let mut sandbox = Sandbox::new("bad-value");
    sandbox.admit(&recipe("rename"));
    sandbox.create("Deployment");
    let first = sandbox.pods(1);
    sandbox.patch_namespace(&json!({"annotations": {"example.com/owner": "a@example.com"}}));
    until("the cache to expire", || sandbox.probe().is_none());
    sandbox.kubectl("delete pods --all");
    let replacement = sandbox.pods(1);
    assert_ne!(uids(&first), uids(&replacement));
    let mut copy = sandbox.workload("Pod", "{}");
    copy["metadata"]["ownerReferences"] = replacement[0]["metadata"]["ownerReferences"].clone();
    sandbox.send("create --dry-run=server", &copy).says("a@example.com");
}

#[test]
fn a_service_keeps_its_pods_and_status_names_it() {
    let mut sandbox = Sandbox::new("service");
    let mut deployment = sandbox.workload("Deployment", "{app: web}");
    deployment["spec"]["template"]["metadata"]["labels"]["team"] = "mine".into();
    sandbox.send("create", &deployment);
    sandbox.service("front", &json!({"team": "mine"})).exits(0);
    sandbox.pods(1);
    let settings = "{propagatedLabels: [team], templates: onRollout}";
    sandbox.admit(settings);
    sandbox.kubectl("annotate pods --all note=a").says("Service front selects by it");
    assert_eq!(team(&sandbox.only("pods")), Some("mine"));
    sandbox.kubectl("set image deployment/deployment app=app:2");
    sandbox.rolled_out();
    assert_eq!(team(&sandbox.pods(1)[0]), Some("mine"));
    status(&sandbox, settings).says("Service service/front");
}

#[test]
fn a_made_up_owner_does_not_keep_a_forged_value() {
    let sandbox = under_the_cost_recipe("forged-owner");
    let mut pod = sandbox.workload("Pod", "{cost-center: forged}");
    pod["metadata"]["ownerReferences"] =
        yaml("[{apiVersion: example.com/v1, kind: Queue, name: none, uid: a, controller: true}]");
    sandbox.run("kubectl create -f -", &pod.to_string()).exits(1).says("cannot be corrected");

    // An owner that is known not to exist has no selector. The garbage collector takes its Pod at once.
    pod["metadata"]["ownerReferences"] =
        yaml("[{apiVersion: apps/v1, kind: ReplicaSet, name: none, uid: a, controller: true}]");
    let created = sandbox.send("create -o json", &pod);
    assert_eq!(yaml(&created.stdout)["metadata"]["labels"]["cost-center"], "old");
}

#[test]
fn a_selector_does_not_keep_the_value_away() {
    let sandbox = under_the_cost_recipe("forged-selector");
    let mut deployment = sandbox.workload("Deployment", "{app: web}");
    deployment["spec"]["selector"]["matchExpressions"] =
        yaml("[{key: cost-center, operator: DoesNotExist}]");
    sandbox.run("kubectl create -f -", &deployment.to_string()).exits(1).says("selector");
    let mut for_pods = yaml(&recipe("cost-allocation"));
    for_pods["rules"][0]["match"]["kinds"] = json!(["Pod"]);
    sandbox.resettle(&for_pods);
    sandbox
        .run("kubectl create -f -", &deployment.to_string())
        .exits(1)
        .says("must be \"old\" on Pods");
}

#[test]
fn orphans_are_adopted_though_the_controller_saw_them() {
    let (mut sandbox, folder) = (Sandbox::new("adoption"), tempfile::tempdir().unwrap());
    let settings = "{propagatedLabels: [team], templates: onRollout}";
    sandbox.admit(settings);
    let controller = Replica::beside(&sandbox, &yaml(settings), folder.path());
    let manifests = ["Deployment", "StatefulSet"]
        .map(|kind| sandbox.workload(kind, &format!("{{team: mine, app: {kind}}}")));
    manifests.iter().for_each(|manifest| drop(sandbox.send("apply", manifest)));
    let pods = sandbox.pods(2);
    sandbox.kubectl("delete deployments,statefulsets --all --cascade=orphan");
    sandbox.kubectl("annotate pods,replicasets --all note=a");
    // A watch keeps the order of changes, so whoever counts these two has seen the orphans too.
    sandbox.create("ReplicaSet");
    controller.reports(r#"workloads{key="team",field="labels",state="correct"}"#, 1);
    controller.has_seen_pods(1, "team", "correct");
    sandbox.kubectl("delete replicaset/replicaset --cascade=foreground");
    assert!(sandbox.list("pods").iter().all(|pod| team(pod) == Some("mine")));
    manifests.iter().for_each(|manifest| drop(sandbox.send("apply", manifest)));
    sandbox.rolled_out();
    assert_eq!(uids(&sandbox.pods(2)), uids(&pods));
    assert!(sandbox.only("replicasets")["metadata"]["ownerReferences"].is_array());
}

#[test]
fn without_catch_up_a_frozen_label_stops_no_rollout() {
    let mut sandbox = Sandbox::new("frozen");
    sandbox.admit("{propagatedLabels: [team], templates: onRollout, catchUp: false}");
    sandbox.create("Deployment");
    let freeze = "
{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy, metadata: {name: frozen}, spec: {
  matchConstraints: {resourceRules: [{apiGroups: [apps], apiVersions: [v1], resources: [deployments], operations: [UPDATE]}]},
  validations: [{expression: \"request.namespace != 'frozen' || object.metadata.labels.team == oldObject.metadata.labels.team\"}]}}
---
{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, metadata: {name: frozen},
 spec: {policyName: frozen, validationActions: [Deny]}}";
    documents(freeze).iter().for_each(|object| drop(sandbox.send("create", object)));
    sandbox.relabel(Some("new"));
    let thaw = "kubectl label deployment/deployment team=new --overwrite --dry-run=server";
    until("the freeze", || sandbox.run(thaw, "").code == Some(1));
    sandbox.kubectl("set image deployment/deployment app=app:2");
    sandbox.rolled_out();
    assert_eq!(
        (team(&sandbox.only("deployments")), team(&sandbox.pods(1)[0])),
        (Some("old"), Some("new"))
    );
}

#[test]
fn validating_with_prune_leaves_no_drift() {
    let mut sandbox = Sandbox::new("validate-prune");
    let settings =
        "{propagatedLabels: [team], action: validate, prune: true, templates: onRollout}";
    sandbox.admit(settings);
    sandbox.send("create", &sandbox.workload("Deployment", "{team: old}"));
    sandbox.pods(1);
    assert_eq!(status(&sandbox, settings).exits(0).json()["clusters"][0]["totals"]["upToDate"], 3);
}

#[test]
fn a_deployment_with_nearly_full_annotations_gets_its_replica_set() {
    let mut sandbox = Sandbox::new("nearly-full");
    sandbox.admit(&format!(
        "rules: [{{name: note, annotations: [{{key: note, value: {}}}]}}]",
        "n".repeat(990)
    ));
    let mut deployment = sandbox.workload("Deployment", "{app: web}");
    deployment["metadata"]["annotations"] = json!({"big": "x".repeat((256 << 10) - 1000)});
    sandbox.send("create", &deployment).says("256 KiB");
    sandbox.pods(1);
}

#[test]
fn nothing_is_written_for_a_policy_that_only_monitors() {
    let sandbox = Sandbox::new("monitor");
    sandbox.create("Pod");
    let release = Release::install(&sandbox, TEAM);
    release.as_admin(r#"kubectl patch clusteradmissionpolicy monitor --type=merge -p {"spec":{"mode":"monitor"}}"#, "");
    let controller = release.leader("");
    until("the count", || controller.metric("drifting_objects") == 1);
    let sync = |flags| sandbox.run(&format!("kubectl-propagate sync --policy monitor {flags}"), "");
    sync("").exits(2).says("mode: monitor");
    sync("--dry-run").exits(1);
    controller.rest();
    assert_eq!((team(&sandbox.only("pods")), controller.metric("writes_total")), (None, 0));
    sync("--ignore-mode").exits(0).says("1 changed");
}
