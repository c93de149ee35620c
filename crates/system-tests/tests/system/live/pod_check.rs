//! No workload rolls unless the API server would admit its new Pods.

use serde_json::json;
use system_tests::sandbox::{Sandbox, TEAM, plane_without_policies, team, template_team, uids};
use system_tests::{until, yaml};
use testhost::cluster::NOBODY;

const ROLL: &str = "kubectl propagate sync --settings - --templates";

fn restrict(sandbox: &Sandbox<'_>) {
    sandbox.patch_namespace(&yaml("labels: {pod-security.kubernetes.io/enforce: restricted}"));
    until("the restriction", || sandbox.probe().is_none());
}

#[test]
fn a_workload_whose_new_pods_would_be_refused_keeps_its_old_ones() {
    let sandbox = Sandbox::on(plane_without_policies(), "refused-pods");
    let mut deployment = sandbox.workload("Deployment", "{app: web}");
    deployment["spec"]["strategy"] = json!({"type": "Recreate"});
    sandbox.send("create", &deployment);
    sandbox.run(ROLL, TEAM).exits(0).says("1 workloads will roll");
    sandbox.rolled_out();
    let pods = sandbox.pods(1);
    restrict(&sandbox);

    let remove = "kubectl propagate remove --key team --templates";
    for line in [format!("{remove} --dry-run=server"), remove.to_owned()] {
        let ran = sandbox.run(&line, "").exits(2).says("0 workloads w");
        ran.says("its new Pods would not be admitted").says("violates PodSecurity");
    }
    assert_eq!(template_team(&sandbox.only("deployments")), Some("old"));
    assert_eq!(uids(&sandbox.pods(1)), uids(&pods));

    sandbox.run(&format!("{remove} --skip-pod-check"), "").exits(0);
    assert_eq!(template_team(&sandbox.only("deployments")), None);
}

#[test]
fn claims_a_full_quota_and_a_rule_that_rejects_stop_no_rollout() {
    let mut sandbox = Sandbox::new("admitted-pods");
    let mut database = sandbox.workload("StatefulSet", "{app: db, tier: pinned}");
    let claim = "{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}";
    database["spec"]["volumeClaimTemplates"] = json!([yaml(claim)]);
    database["spec"]["template"]["spec"]["containers"][0]["volumeMounts"] =
        yaml("[{name: data, mountPath: /data}]");
    sandbox.send("create", &database);
    sandbox.send("create", &sandbox.workload("Deployment", "{app: web, tier: pinned}"));
    sandbox.pods(2);

    sandbox.patch_namespace(&yaml("labels: {tier: gold}"));
    let enforcing =
        "{templates: onRollout, rules: [{name: a, labels: [team, tier], onHeld: reject}]}";
    sandbox.admit(enforcing);
    sandbox.kubectl("create quota pods --hard=pods=2");
    until("the quota", || sandbox.only("resourcequotas")["status"]["used"]["pods"] == "2");

    sandbox.run(ROLL, enforcing).exits(0).says("2 workloads will roll");
    assert_eq!(template_team(&sandbox.only("statefulsets")), Some("old"));
    assert_eq!(template_team(&sandbox.only("deployments")), Some("old"));
}

#[test]
fn a_user_who_may_not_create_pods_is_warned_and_goes_on() {
    let sandbox = Sandbox::new("unchecked-pods");
    sandbox.create("Deployment");
    sandbox.pods(1);
    let resources = "pods,deployments,replicasets,statefulsets,daemonsets,jobs,cronjobs,\
                     replicationcontrollers,services,networkpolicies,poddisruptionbudgets,namespaces";
    sandbox.kubectl(&format!("create role syncer --verb=get,list,patch --resource={resources}"));
    sandbox.kubectl(&format!("create rolebinding syncer --role=syncer --user={NOBODY}"));
    until("the role", || {
        sandbox.run(&format!("kubectl auth can-i patch pods --as {NOBODY}"), "").code == Some(0)
    });

    let ran = sandbox.run(&format!("{ROLL} --context {NOBODY}"), TEAM).exits(0);
    ran.says("cannot check that its new Pods will be admitted: you may not create Pods");
    let deployment = sandbox.only("deployments");
    assert_eq!([team(&deployment), template_team(&deployment)], [Some("old"); 2]);
}
