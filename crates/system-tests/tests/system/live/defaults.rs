//! Ordinary situations, with nothing set but the key: once for the bare module, and once for the chart.

use serde_json::{Value, json};
use system_tests::installation::Rendered;
use system_tests::program::Ran;
use system_tests::sandbox::{Sandbox, TEAM, live_policy, team, template_team, uids};
use system_tests::tofu::Tofu;
use system_tests::{until, yaml};

use super::terraform::MANIFEST;

#[derive(Debug, Clone, Copy)]
enum Install {
    Bare,
    Chart,
}

impl Install {
    /// Returns a namespace with `team=old`, which no policy serves yet.
    fn namespace(self, name: &str) -> Sandbox<'static> {
        Sandbox::new(&format!("default-{name}-{self:?}").to_lowercase())
    }

    fn serve(self, sandbox: &mut Sandbox<'_>) {
        let mut spec = match self {
            Self::Bare => sandbox.spec(TEAM),
            Self::Chart => Rendered::with_settings(&yaml(TEAM)).policy_spec,
        };
        spec["namespaceSelector"] = sandbox.selector();
        sandbox.serve(live_policy(sandbox.plane.admin.clone(), &spec), &spec);
    }

    fn served(self, name: &str) -> Sandbox<'static> {
        let mut sandbox = self.namespace(name);
        self.serve(&mut sandbox);
        sandbox
    }
}

macro_rules! for_both_installs {
    ($($situation:ident),* $(,)?) => {
        mod bare {
            $(#[test] fn $situation() { super::$situation(super::Install::Bare) })*
        }
        mod chart {
            $(#[test] fn $situation() { super::$situation(super::Install::Chart) })*
        }
    };
}

for_both_installs!(
    a_relabel_restarts_nothing,
    a_pod_stays_with_whatever_selects_it,
    new_pods_lose_what_the_namespace_has_lost,
    backing_out_brings_overwritten_values_back,
    a_job_has_its_name_beside_our_label,
    terraform_applies_cleanly_after_a_relabel,
);

fn plugin(sandbox: &Sandbox<'_>, arguments: &str, settings: &str) -> Ran {
    sandbox.run(&format!("kubectl-propagate {arguments} --settings -"), settings)
}

fn a_relabel_restarts_nothing(install: Install) {
    let sandbox = install.served("restart");
    sandbox.create("Deployment");
    let pods = sandbox.pods(1);
    sandbox.relabel(Some("new"));
    sandbox.kubectl("annotate deployment/deployment reviewed=yes");
    sandbox.rolled_out();
    let deployment = sandbox.only("deployments");
    assert_eq!([team(&deployment), template_team(&deployment)], [Some("new"), Some("old")]);
    assert_eq!(uids(&sandbox.list("pods")), uids(&pods));
}

/// What selects the Pods of each app by `team=old`.
const HOLDERS: &str = "{apiVersion: v1, kind: List, items: [
  {apiVersion: v1, kind: Service, metadata: {name: a}, spec: {clusterIP: None, selector: {app: service, team: old}}},
  {apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: a},
   spec: {podSelector: {matchLabels: {app: network, team: old}}}},
  {apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: a},
   spec: {maxUnavailable: 1, selector: {matchLabels: {app: budget, team: old}}}}]}";
const ANTI_AFFINITY: &str =
    "affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution:
  [{topologyKey: rack, labelSelector: {matchLabels: {team: old}}}]}}";
const SPREAD: &str = "topologySpreadConstraints:
  [{topologyKey: rack, maxSkew: 1, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {team: old}}}]";

fn a_pod_stays_with_whatever_selects_it(install: Install) {
    let sandbox = install.served("selected");
    sandbox.send("create", &yaml(HOLDERS));
    let apps = [
        ("service", "{}", Some("Service a selects")),
        ("network", "{}", Some("NetworkPolicy a selects")),
        ("budget", "{}", Some("PodDisruptionBudget a selects")),
        ("affinity", ANTI_AFFINITY, Some("affinity or spread")),
        ("spread", SPREAD, Some("affinity or spread")),
        ("free", "{}", None),
    ];
    for (app, placement, _) in apps {
        let mut deployment = sandbox.workload("Deployment", &format!("{{app: {app}}}"));
        deployment["metadata"]["name"] = app.into();
        json_patch::merge(&mut deployment["spec"]["template"]["spec"], &yaml(placement));
        sandbox.send("create", &deployment);
    }
    sandbox.pods(apps.len());
    sandbox.relabel(Some("new"));

    for (app, _, warning) in apps {
        let expected = if warning.is_some() { "old" } else { "new" };
        let annotated = sandbox.kubectl(&format!("annotate pods -l app={app} reviewed=yes"));
        annotated.says(warning.unwrap_or("annotated"));
        let pod = sandbox.of_app("pods", app).remove(0);
        assert_eq!(team(&pod), Some(expected), "the annotated Pod of {app}");

        sandbox.delete_pod(&pod);
        until("its replacement", || !sandbox.of_app("pods", app).is_empty());
        assert_eq!(team(&sandbox.of_app("pods", app)[0]), Some(expected), "the new Pod of {app}");
    }

    plugin(&sandbox, "sync", TEAM).exits(0);
    plugin(&sandbox, "status --fail-on drift", TEAM).exits(0);
    plugin(&sandbox, "status", TEAM).exits(1);
    plugin(
        &sandbox,
        "status --fail-on pinned",
        "rules: [{name: a, labels: [team], onConflict: keep}]",
    )
    .exits(0);
    let exception = format!("exceptions: [{{namespace: {}, reason: moving}}]", sandbox.name);
    plugin(&sandbox, "status --fail-on pinned", &format!("{{{TEAM}, {exception}}}")).exits(0);
}

fn new_pods_lose_what_the_namespace_has_lost(install: Install) {
    let sandbox = install.served("prune");
    sandbox.create("Deployment");
    let pod = sandbox.pods(1).remove(0);
    sandbox.relabel(None);
    sandbox.delete_pod(&pod);
    assert_eq!(team(&sandbox.pods(1)[0]), None);
}

fn backing_out_brings_overwritten_values_back(install: Install) {
    let sandbox = install.served("back-out");
    let mut deployment = sandbox.workload("Deployment", "{app: web}");
    deployment["metadata"]["labels"]["team"] = "mine".into();
    deployment["spec"]["template"]["metadata"]["labels"]["team"] = "mine".into();
    sandbox.send("create", &deployment);
    assert_eq!(team(&sandbox.pods(1)[0]), Some("old"));

    sandbox.dismiss();
    plugin(&sandbox, "remove", TEAM).exits(0);
    assert_eq!(team(&sandbox.only("pods")), Some("mine"));
    plugin(&sandbox, "remove --templates", TEAM).exits(0);
    let deployment = sandbox.only("deployments");
    assert_eq!([team(&deployment), template_team(&deployment)], [Some("mine"); 2]);
}

fn a_job_has_its_name_beside_our_label(install: Install) {
    let sandbox = install.served("job");
    let job = sandbox.kubectl("create job once --image=app -o json").json();
    assert_eq!(team(&job), Some("old"));
    assert_eq!(job["metadata"]["labels"]["job-name"], "once");
}

fn terraform_applies_cleanly_after_a_relabel(install: Install) {
    let sandbox = install.served("tofu");
    let mut tofu = Tofu::init(&sandbox, MANIFEST);
    tofu.apply();
    sandbox.relabel(Some("new"));
    tofu.image = "app:2";
    tofu.apply();
    tofu.plan().exits(0);
    sandbox.rolled_out();
    assert_eq!(team(&sandbox.pods(1)[0]), Some("new"));
}

/// The bare module keeps the host's cache, which replay files for Kubewarden's own policy need.
#[test]
fn under_the_chart_the_very_next_pod_has_a_new_value() {
    let sandbox = Install::Chart.served("fresh");
    for value in ["first", "second", "third"] {
        sandbox.label(Some(value));
        assert_eq!(sandbox.probe().unwrap()["team"], value);
    }
}

#[test]
fn a_namespace_stays_a_peer_when_its_row_changes() {
    let sandbox = Sandbox::new("default-peer");
    let settings = |unit: &str| {
        let scope = json!({"kinds": ["Namespace"], "names": [sandbox.name]});
        let table = json!({"name": "teams", "by": "team"});
        let rule = json!({"name": "unit", "from": "table", "table": table, "match": scope, "labels": ["peer-unit"]});
        json!({"rules": [rule], "tables": {"teams": {"old": {"peer-unit": unit}}}}).to_string()
    };
    let unit = || -> Value {
        let namespace = sandbox.kubectl("get namespace default-peer -o json").json();
        namespace["metadata"]["labels"]["peer-unit"].clone()
    };
    plugin(&sandbox, "sync", &settings("retail")).exits(0);
    assert_eq!(unit(), "retail");

    let policy = "{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: peers},
        spec: {podSelector: {}, ingress: [{from: [{namespaceSelector: {matchLabels: {peer-unit: retail}}}]}]}}";
    sandbox.send("create", &yaml(policy));
    plugin(&sandbox, "sync --diff", &settings("outlet")).exits(0).says("1 held").says("peers");
    assert_eq!(unit(), "retail");
}
