//! What real helm makes of the chart. `live::controller` installs it.

use std::collections::BTreeSet;

use propagator_kubernetes::api::Resource;
use propagator_operations::Policy;
use propagator_operations::access::{Grant, required_access};
use serde_json::{Value, json};
use system_tests::installation::CHART;
use system_tests::mock_api::{MockApi, Reply};
use system_tests::program::{Ran, command, run};
use system_tests::{documents, module, read, yaml};

use crate::recipes;

pub fn render(values: &str) -> Ran {
    run(
        &mut command(&format!(
            "helm template labels {CHART} -n platform --set module=registry://example.com/m:v1 -f -"
        )),
        values,
    )
}

pub fn rendered(values: &str, kind: &str, name: &str) -> Value {
    let objects = documents(&render(values).exits(0).stdout);
    objects
        .into_iter()
        .find(|object| object["kind"] == kind && object["metadata"]["name"] == name)
        .unwrap()
}

/// The sorted words under `field` in every item.
fn words(list: &Value, field: &str) -> Vec<String> {
    let of =
        |item: &Value| item[field].as_array().cloned().unwrap_or_else(|| vec![item[field].clone()]);
    let mut words: Vec<_> = list
        .as_array()
        .unwrap()
        .iter()
        .flat_map(of)
        .map(|word| word.as_str().unwrap().to_owned())
        .collect();
    words.sort();
    words
}

#[test]
fn the_defaults_wait_for_rollouts_and_leave_system_namespaces_out() {
    let values = "settings: {propagatedLabels: [team]}";
    run(&mut command(&format!("helm lint --strict {CHART} --set module=m -f -")), values).exits(0);
    assert_eq!(
        words(&documents(&render(values).stdout).into(), "kind"),
        ["ClusterAdmissionPolicy", "ClusterRole", "ClusterRoleBinding"]
    );
    let spec = &rendered(values, "ClusterAdmissionPolicy", "labels")["spec"];
    assert_eq!(spec["settings"], yaml("{propagatedLabels: [team], disableCache: true}"));
    let left_out = words(&spec["namespaceSelector"]["matchExpressions"], "values");
    for name in ["kube-system", "kubewarden", "platform", "calico-system", "longhorn-system"] {
        assert!(left_out.contains(&name.to_owned()), "{name}");
    }
    let role = rendered(values, "ClusterRole", "labels-reader");
    assert_eq!(
        role["rules"][8],
        yaml("{apiGroups: [''], resources: [services], verbs: [get, list, watch]}")
    );
    let grants = [
        "CronJob",
        "DaemonSet",
        "Deployment",
        "Job",
        "Namespace",
        "NetworkPolicy",
        "PodDisruptionBudget",
        "ReplicaSet",
        "ReplicationController",
        "Service",
        "StatefulSet",
    ];
    assert_eq!(words(&spec["contextAwareResources"], "kind"), grants);
}

#[test]
fn a_node_rule_brings_exactly_the_modules_own_rules_and_grants() {
    let (spec, metadata) = (
        &rendered(
            "settings: {rules: [{name: a, from: node, labels: [a]}]}",
            "ClusterAdmissionPolicy",
            "labels",
        )["spec"],
        yaml(&read("metadata.yml")),
    );
    assert_eq!(words(&spec["rules"], "resources"), words(&metadata["rules"], "resources"));
    assert_eq!(
        words(&spec["contextAwareResources"], "kind"),
        words(&metadata["contextAwareResources"], "kind")
    );
}

#[test]
fn the_settings_drive_the_rules_the_grants_and_both_roles() {
    let values = "{controller: {enabled: true, image: i}, kinds: [{group: db.io, version: v2, kind: Db, resource: dbs}],
        settings: {customKinds: [{group: db.io, kind: db}], rules: [{name: a, labels: [a], match: {kinds: [Service, Pod]}}]}}";
    let spec = &rendered(values, "ClusterAdmissionPolicy", "labels")["spec"];
    assert_eq!(spec["contextAwareResources"][8], json!({"apiVersion": "db.io/v2", "kind": "Db"}));
    assert_eq!(
        words(&spec["rules"].as_array().unwrap()[8..].into(), "resources"),
        ["dbs", "services"]
    );
    let reader = rendered(values, "ClusterRole", "labels-reader");
    assert_eq!(reader["rules"][8], yaml("{apiGroups: [db.io], resources: [dbs], verbs: [get]}"));
    let controller = rendered(values, "ClusterRole", "labels-controller");
    let patching = controller["rules"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|rule| rule["verbs"].to_string().contains("patch"));
    assert_eq!(
        words(&patching.cloned().collect(), "resources"),
        words(&spec["rules"], "resources")
    );
}

#[test]
fn a_kind_with_two_versions_is_granted_in_both() {
    let values =
        "settings: {propagatedLabels: [a], customKinds: [{group: apps.kruise.io, kind: CloneSet}]}";
    let grants =
        &rendered(values, "ClusterAdmissionPolicy", "labels")["spec"]["contextAwareResources"];
    let of_kind = grants.as_array().unwrap().iter().filter(|grant| grant["kind"] == "CloneSet");
    assert_eq!(
        words(&of_kind.cloned().collect(), "apiVersion"),
        ["apps.kruise.io/v1alpha1", "apps.kruise.io/v1beta1"]
    );
}

#[test]
fn every_recipe_goes_through_the_chart_as_valid_settings() {
    for file in recipes::all() {
        let values = json!({"settings": yaml(&read(&file))}).to_string();
        module()
            .validate_settings(
                &rendered(&values, "ClusterAdmissionPolicy", "labels")["spec"]["settings"],
            )
            .unwrap();
    }
}

#[test]
fn wrong_values_are_refused_with_the_cause() {
    for (values, cause) in [
        ("{}", "at least one key"),
        ("settings: {propagatedLabel: [a]}", "propagatedLabel"),
        ("settings: {propagatedLabels: [cost center]}", "/settings/propagatedLabels/0"),
        (
            "{settings: {propagatedLabels: [a]}, policy: {enabled: false}}",
            "nothing is left to install",
        ),
        ("{settings: {propagatedLabels: [a]}, controler: {}}", "controler"),
        ("{settings: {propagatedLabels: [a]}, controller: {enabled: true}}", "controller.image"),
        (
            "{settings: {propagatedLabels: [a]}, mode: monitor, policy: {enabled: false}, controller: {enabled: true, image: i}}",
            "it would change nothing",
        ),
        ("{settings: {propagatedLabels: [a]}, timeoutEvalSeconds: 11}", "raise timeoutSeconds"),
        (
            "{settings: {propagatedLabels: [a]}, ownPolicyServer: {enabled: true}}",
            "set ownPolicyServer.image",
        ),
        (
            "settings: {propagatedLabels: [a], customKinds: [{group: db.io, kind: Db}]}",
            "name the kind db.io/Db",
        ),
    ] {
        render(values).exits(1).says(cause);
    }
}

#[test]
fn the_policy_is_always_mutating_and_never_hides_from_the_audit_scanner() {
    let values = "settings: {action: validate, rules: [{name: a, from: node, labels: [a]}]}";
    let spec = &rendered(values, "ClusterAdmissionPolicy", "labels")["spec"];
    assert_eq!(spec["mutating"], true);
    for rules in [&spec["rules"], &yaml(&read("metadata.yml"))["rules"]] {
        let binding =
            rules.as_array().unwrap().iter().find(|rule| rule["resources"][0] == "pods/binding");
        assert_eq!(binding.unwrap()["apiVersions"], json!(["*"]));
    }
}

#[test]
fn services_are_served_where_their_selectors_could_hold_a_forged_value() {
    let serves_them = |settings: &str| {
        let policy = rendered(&format!("settings: {settings}"), "ClusterAdmissionPolicy", "labels");
        words(&policy["spec"]["rules"], "resources").contains(&"services".to_owned())
    };
    assert!(serves_them("{rules: [{name: a, labels: [a], onHeld: reject}]}"));
    assert!(!serves_them("{rules: [{name: a, labels: [a]}]}"));
}

#[test]
fn the_chart_grants_exactly_the_required_access() {
    let granted = |role: Value| {
        let rules = role["rules"].as_array().unwrap().iter().map(|rule| json!([rule]));
        let pairs = rules.flat_map(|rule| {
            words(&rule, "resources").into_iter().flat_map(move |name| {
                words(&rule, "verbs").into_iter().map(move |verb| (name.clone(), verb))
            })
        });
        BTreeSet::from_iter(
            pairs.filter(|(name, _)| name != "events" && name != "clusteradmissionpolicies"),
        )
    };
    let required = |grants: &[Grant]| {
        BTreeSet::from_iter(grants.iter().flat_map(|grant| {
            grant.verbs.iter().map(|verb| (grant.resource.plural.clone(), verb.to_string()))
        }))
    };
    for file in recipes::all() {
        let values =
            json!({"settings": yaml(&read(&file)), "controller": {"enabled": true, "image": "i"}})
                .to_string();
        let policy = rendered(&values, "ClusterAdmissionPolicy", "labels");
        let access = required_access(&Policy::read(&policy).unwrap().settings, Resource::known());
        assert_eq!(
            granted(rendered(&values, "ClusterRole", "labels-reader")),
            required(&access.admission),
            "{file}"
        );
        assert_eq!(
            granted(rendered(&values, "ClusterRole", "labels-controller")),
            required(&access.controller),
            "{file}"
        );
        let served = access
            .served
            .iter()
            .map(|resource| resource.plural.clone())
            .chain(access.needs_binding.then(|| "pods/binding".into()));
        let objects = documents(&render(&values).exits(0).stdout);
        let rules = objects.iter().map(|object| &object["spec"]["rules"]);
        let called_for = rules.filter(|rules| rules.is_array());
        let called_for = called_for.flat_map(|rules| words(rules, "resources"));
        assert_eq!(BTreeSet::from_iter(called_for), served.collect(), "{file}");
    }
}

#[test]
fn the_pod_security_module_comes_with_its_grant_beside_the_label_policy_or_alone() {
    let metadata = yaml(&read("crates/pod-security/metadata.yml"));
    for (labels, policies, grants) in [("", 1, 1), (", settings: {propagatedLabels: [a]}", 2, 11)] {
        let values = format!("{{podSecurity: {{enabled: true, module: m}}{labels}}}");
        let spec = &rendered(&values, "ClusterAdmissionPolicy", "labels-pod-security")["spec"];
        assert_eq!(
            [&spec["rules"], &spec["contextAwareResources"]],
            [&metadata["rules"], &metadata["contextAwareResources"]]
        );
        system_tests::security_module().validate_settings(&spec["settings"]).unwrap();
        let rules = rendered(&values, "ClusterRole", "labels-reader")["rules"].take();
        assert_eq!(
            (&rules[0]["resources"], rules.as_array().unwrap().len()),
            (&json!(["namespaces"]), grants)
        );
        assert_eq!(
            render(&values).stdout.matches("kind: ClusterAdmissionPolicy").count(),
            policies
        );
    }
    render("podSecurity: {enabled: true}").exits(1).says("podSecurity.module");
    render("podSecurity: {enabled: true, module: m, settings: {rules: [{name: a, standard: baseline}]}}").exits(1).says("standard");
}

const EVERYTHING: &str = "{settings: {propagatedLabels: [team]}, failurePolicy: Ignore, timeoutSeconds: 3, backgroundAudit: false, objectSelector: {matchLabels: {a: b}},
    controller: {enabled: true, image: i, priorityClassName: high, podLabels: {team: platform, app.kubernetes.io/name: other}, podAnnotations: {a: b},
                 affinity: {nodeAffinity: {}}, serviceMonitor: {enabled: true, labels: {release: prometheus}}, alerts: {enabled: true}, dashboard: {enabled: true}}}";

#[test]
fn a_platforms_values_reach_the_policy_and_the_controller() {
    let spec = rendered(EVERYTHING, "ClusterAdmissionPolicy", "labels")["spec"].take();
    assert_eq!(
        json!(
            ["failurePolicy", "timeoutSeconds", "backgroundAudit", "objectSelector"]
                .map(|field| &spec[field])
        ),
        yaml("[Ignore, 3, false, {matchLabels: {a: b}}]")
    );
    let of = |kind| rendered(EVERYTHING, kind, "labels-controller");
    let (deployment, monitor) = (of("Deployment")["spec"].take(), of("ServiceMonitor"));
    let (pod, selector) = (&deployment["template"], &deployment["selector"]);
    assert_eq!(
        json!([
            pod["spec"]["priorityClassName"],
            pod["metadata"]["labels"]["team"],
            pod["metadata"]["annotations"]["a"],
            monitor["metadata"]["labels"]["release"]
        ]),
        yaml("[high, platform, b, prometheus]")
    );
    assert_eq!(
        pod["metadata"]["labels"]["app.kubernetes.io/name"],
        selector["matchLabels"]["app.kubernetes.io/name"]
    );
    assert_eq!(
        [
            &pod["spec"]["topologySpreadConstraints"][0]["labelSelector"],
            &of("PodDisruptionBudget")["spec"]["selector"],
            &monitor["spec"]["selector"]
        ],
        [selector; 3]
    );
    assert_eq!(
        [&of("Service")["spec"]["selector"], &of("Service")["metadata"]["labels"]],
        [&selector["matchLabels"]; 2]
    );
}

#[test]
fn the_brakes_are_passed_to_the_controller_only_when_they_are_set() {
    let values = |brakes: &str| {
        format!(
            "{{settings: {{propagatedLabels: [a]}}, controller: {{enabled: true, image: i, {brakes}}}}}"
        )
    };
    for (brakes, expected) in [
        ("replicas: 1", vec![]),
        ("maxRemovals: null, force: null", vec![]),
        ("maxRemovals: 0", vec!["--max-removals=0"]),
        ("maxRemovals: 2000000, force: true", vec!["--max-removals=2000000"]),
    ] {
        let deployment = rendered(&values(brakes), "Deployment", "labels-controller");
        let mut flags = words(&deployment["spec"]["template"]["spec"]["containers"], "args");
        flags.retain(|flag| flag == "--force" || flag.starts_with("--max-removals"));
        assert_eq!(flags, expected, "{brakes}");
    }
    render(&values("maxRemovals: -1")).exits(1).says("/controller/maxRemovals");
    render(&values("force: always")).exits(1).says("/controller/force");
}

/// A series of the controller's, with its healthy value and with one that makes `alert` fire.
struct Fault {
    metric: &'static str,
    labels: &'static str,
    healthy: u32,
    broken: u32,
    alert: &'static str,
}

const fn fault(metric: &'static str, healthy: u32, broken: u32, alert: &'static str) -> Fault {
    Fault { metric, labels: "", healthy, broken, alert }
}

const FAULTS: [Fault; 8] = [
    fault("leader", 1, 0, "HasNoLeader"),
    fault("ready", 1, 0, "NotReady"),
    fault("settings_valid", 1, 0, "SettingsInvalid"),
    fault("drifting_objects", 0, 3, "DriftRemains"),
    fault("contested_objects", 0, 1, "Contested"),
    Fault { labels: r#"kind="Service""#, ..fault("kind_unseen", 0, 1, "KindUnseen") },
    Fault { labels: r#"reason="TooManyRemovals""#, ..fault("braking", 0, 1, "Braking") },
    Fault { labels: r#"key="team",state="missing""#, ..fault("pods", 0, 10, "CoverageLow") },
];

/// Returns a test for promtool, in which no alert fires but that of `present`.
fn alert_test(present: Option<&Fault>) -> Value {
    let steady = |metric: &str, labels: &str, value: u32| {
        let series = format!(r#"label_propagator_{metric}{{job="labels-controller",{labels}}}"#);
        json!({"series": series, "values": format!("{value}+0x90")})
    };
    let mut series =
        vec![steady("writes_total", "", 5), steady("pods", r#"key="team",state="correct""#, 100)];
    let mut firing = Vec::new();
    for fault in &FAULTS {
        if present.is_some_and(|present| present.alert == fault.alert) {
            series.push(steady(fault.metric, fault.labels, fault.broken));
            let labels = format!(r#"{{alertname="LabelPropagator{}"}}"#, fault.alert);
            firing.push(json!({"labels": labels, "value": 1}));
        } else {
            series.push(steady(fault.metric, fault.labels, fault.healthy));
        }
    }
    let query = r#"count by (alertname) (ALERTS{alertstate="firing"})"#;
    let check = json!({"expr": query, "eval_time": "80m", "exp_samples": firing});
    json!({"interval": "1m", "input_series": series, "promql_expr_test": [check]})
}

#[test]
fn promtool_accepts_the_dashboards_queries_and_sees_each_alert_fire() {
    let folder = tempfile::tempdir().unwrap();
    let promtool = |verb: &str, name: &str, content: &Value| {
        std::fs::write(folder.path().join(name), content.to_string()).unwrap();
        run(command(&format!("promtool {verb} rules {name}")).current_dir(&folder), "").exits(0);
    };
    let dashboard = yaml(
        rendered(EVERYTHING, "ConfigMap", "labels-dashboard")["data"]["label-propagator.json"]
            .as_str()
            .unwrap(),
    );
    let queries = dashboard["panels"]
        .as_array()
        .unwrap()
        .iter()
        .flat_map(|panel| panel["targets"].as_array().unwrap());
    promtool(
        "check",
        "queries.json",
        &json!({"groups": [{"name": "a", "rules": Value::from_iter(queries.map(|query| json!({"record": "a", "expr": query["expr"]})))}]}),
    );
    let alerts = rendered(EVERYTHING, "PrometheusRule", "labels-controller")["spec"].take();
    promtool("check", "alerts.json", &alerts);

    assert_eq!(FAULTS.len(), alerts["groups"][0]["rules"].as_array().unwrap().len());
    let mut tests: Vec<Value> = FAULTS.iter().map(|fault| alert_test(Some(fault))).collect();
    tests.push(alert_test(None));
    // Beside a policy that only monitors, drift is what the operator has asked for.
    let mut monitoring = alert_test(FAULTS.iter().find(|fault| fault.alert == "DriftRemains"));
    let paused = r#"label_propagator_paused{job="labels-controller",reason="Monitors"}"#;
    monitoring["input_series"]
        .as_array_mut()
        .unwrap()
        .push(json!({"series": paused, "values": "1+0x90"}));
    monitoring["promql_expr_test"][0]["exp_samples"] = json!([]);
    tests.push(monitoring);
    promtool("test", "tests.json", &json!({"rule_files": ["alerts.json"], "tests": tests}));

    let objects = documents(
        "{kind: Namespace, metadata: {name: a}}\n---\n{kind: Pod, metadata: {name: b, namespace: a}}",
    );
    let api = MockApi::start(objects, Box::new(|_, _| None));
    let controller = api.controller("--allocate-by team", "propagatedLabels: [team]").leading();
    controller.has_seen_pods(1, "team", "unassigned");
    let exported = controller.get("metrics").unwrap();
    for used in format!("{dashboard}{alerts}").split("label_propagator_").skip(1) {
        let name = used
            .split(|character: char| !character.is_alphabetic() && character != '_')
            .next()
            .unwrap()
            .trim_end_matches("_total")
            .trim_end_matches("_bucket");
        // A family is exported only once it has a member.
        assert!(
            exported.contains(&format!("label_propagator_{name}"))
                || ["holds", "errors", "kind_unseen", "paused"].contains(&name),
            "{name}"
        );
    }
}

/// The Pod security policy, as `helm template` renders it with `flags` and these settings.
fn security_policy(flags: &str, settings: &str) -> Value {
    let values = format!("podSecurity: {{enabled: true, module: m, settings: {settings}}}");
    let ran = run(&mut command(&format!("helm template labels {CHART} {flags} -f -")), values);
    let objects = documents(&ran.exits(0).stdout);
    objects.into_iter().find(|object| object["kind"] == "ClusterAdmissionPolicy").unwrap()
}

#[test]
fn the_kubernetes_version_is_the_users_or_the_clusters_and_never_helms_own() {
    for (flags, settings, expected) in [
        ("", "{}", None),
        ("", "{kubernetesVersion: ''}", None),
        ("--kube-version v1.35.2-eks-abc", "{}", Some("v1.35")),
        ("--kube-version v1.31.4+k3s1", "{kubernetesVersion: ''}", Some("v1.31")),
        ("--kube-version 1.35", "{rules: null}", Some("v1.35")),
        ("--kube-version v1.99.1", "{}", Some("v1.99")),
        // Argo CD passes both flags.
        ("--kube-version 1.36.0 --api-versions v1/Pod", "{}", Some("v1.36")),
        ("--kube-version v1.35.2", "{kubernetesVersion: v1.33}", Some("v1.33")),
    ] {
        let rendered = &security_policy(flags, settings)["spec"]["settings"];
        assert_eq!(rendered["kubernetesVersion"].as_str(), expected, "{flags} {settings}");
        system_tests::security_module().validate_settings(rendered).unwrap();
    }
}

/// Runs `security` in a restricted namespace of Kubernetes 1.`minor`, where `policy` is installed.
/// Its one Pod passes from 1.35 on, because it has a user namespace.
fn survey(minor: &str, policy: Value, arguments: &str, input: &str) -> Ran {
    let namespace = yaml(
        "{kind: Namespace, metadata: {name: shop, labels: {pod-security.kubernetes.io/enforce: restricted}}}",
    );
    let context = "{allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}, seccompProfile: {type: RuntimeDefault}}";
    let pod = yaml(&format!(
        "{{kind: Pod, metadata: {{name: builder, namespace: shop}}, spec: {{hostUsers: false, containers: [{{name: build, securityContext: {context}}}]}}}}"
    ));
    let version = json!({"major": "1", "minor": minor});
    let api = MockApi::start(
        vec![namespace, pod],
        Box::new(move |call, _| match call.url.as_str() {
            url if url.starts_with("/version") => Some(Reply::Status(200, version.clone())),
            url if url.contains("/clusteradmissionpolicies/") => {
                Some(Reply::Status(200, policy.clone()))
            }
            _ => None,
        }),
    );
    let mut plugin = command(&format!("kubectl-propagate security -o json {arguments}"));
    run(plugin.arg("--kubeconfig").arg(api.kubeconfig()), input)
}

#[test]
fn security_judges_by_the_installed_policys_version_and_warns_where_the_servers_would_differ() {
    for (server, flags, expected, warning) in [
        ("35+", "--kube-version v1.35.2-eks-abc", "[passes, [], []]", None),
        ("34", "", "[willBeFixed, [runAsNonRoot], []]", None),
        ("33", "", "[willBeFixed, [runAsNonRoot], []]", None),
        ("36", "--kube-version v1.35.2", "[passes, [], []]", None),
        ("35", "", "[passes, [runAsNonRoot], []]", Some("v1.34, but the server runs v1.35")),
        (
            "34",
            "--kube-version v1.35.2",
            "[cannotBeFixed, [], [runAsNonRoot]]",
            Some("v1.35, but the server runs v1.34"),
        ),
    ] {
        let ran = survey(server, security_policy(flags, "{}"), "--policy labels-pod-security", "");
        let workload = &ran.json()["clusters"][0]["workloads"][0];
        let found = json!([workload["verdict"], workload["fields"], workload["checks"]]);
        assert_eq!(found, yaml(expected), "{server} {flags}");
        match warning {
            Some(warning) => {
                assert!(ran.stderr.contains(warning), "{ran:?}");
                assert!(workload["messages"].to_string().contains(warning), "{workload}");
            }
            None => assert_eq!(ran.stderr, ""),
        }
    }
}

#[test]
fn security_makes_the_same_of_the_values_as_of_the_policy_that_the_chart_renders() {
    for settings in ["{}", "{kubernetesVersion: ''}", "{kubernetesVersion: v1.34}", "{rules: null}"]
    {
        let policy = security_policy("--kube-version v1.35.2", settings);
        let values = format!("podSecurity: {{enabled: true, settings: {settings}}}");
        let of_values = survey("35", Value::Null, "--settings -", &values);
        let of_policy = survey("35", policy, "--policy labels-pod-security", "");
        assert_eq!(of_values.json()["clusters"], of_policy.json()["clusters"], "{settings}");
    }
}
