//! The values that keep the chart from wedging a cluster.

use serde_json::{Value, json};
use system_tests::installation::CHART;
use system_tests::program::{command, run};
use system_tests::{documents, yaml};

use crate::chart::rendered;

fn with_labels(values: &str) -> String {
    format!("{{settings: {{propagatedLabels: [team]}}, {values}}}")
}

#[test]
fn our_own_policy_server_runs_both_policies_and_gets_the_role() {
    let registry = "imagePullSecret: login, insecureSources: [a], sourceAuthorities: {b: [PEM]}, verificationConfig: keys,
        webhookPort: 9443, labels: {a: b}, annotations: {c: d}, securityContexts: {pod: {runAsUser: 1}}";
    let values = with_labels(&format!(
        "podSecurity: {{enabled: true, module: m}}, ownPolicyServer: {{enabled: true, image: i, {registry}}}"
    ));
    let mut server = rendered(&values, "PolicyServer", "labels")["spec"].take();
    let spread = server.as_object_mut().unwrap().remove("affinity").unwrap();
    assert!(spread.to_string().contains(r#"{"kubewarden/policy-server":"labels"}"#), "{spread}");
    let expected = "image: i, serviceAccountName: labels-policy-server, replicas: 2, maxUnavailable: 1, requests: {cpu: 100m, memory: 256Mi}";
    assert_eq!(server, yaml(&format!("{{{expected}, {registry}}}")));

    for policy in ["labels", "labels-pod-security"] {
        assert_eq!(
            rendered(&values, "ClusterAdmissionPolicy", policy)["spec"]["policyServer"],
            "labels"
        );
    }
    let account = rendered(&values, "ServiceAccount", "labels-policy-server");
    assert_eq!(account["metadata"]["namespace"], "kubewarden");
    assert_eq!(
        rendered(&values, "ClusterRoleBinding", "labels-reader")["subjects"],
        yaml("[{kind: ServiceAccount, name: labels-policy-server, namespace: kubewarden}]")
    );
}

#[test]
fn a_long_or_dotted_release_gets_a_policy_server_that_can_start() {
    let values = with_labels("module: m, ownPolicyServer: {image: i}");
    let mut names = Vec::new();
    for release in ["labels.v2".to_owned(), "a".repeat(39), "a".repeat(40)] {
        let mut helm = command(&format!("helm template {release} {CHART} -f -"));
        let objects = documents(&run(&mut helm, &values).exits(0).stdout);
        let of_kind = |kind: &str| objects.iter().find(|object| object["kind"] == kind).unwrap();
        let name = of_kind("PolicyServer")["metadata"]["name"].as_str().unwrap().to_owned();
        assert_eq!(of_kind("ClusterAdmissionPolicy")["spec"]["policyServer"], name);
        assert!(name.len() <= 38 && !name.contains('.') && !names.contains(&name), "{name}");
        names.push(name);
    }
}

#[test]
fn under_ignore_the_api_server_gives_up_before_the_evaluation_would_deny() {
    let values = with_labels("failurePolicy: Ignore, timeoutEvalSeconds: 2");
    let spec = rendered(&values, "ClusterAdmissionPolicy", "labels")["spec"].take();
    assert_eq!(spec["timeoutEvalSeconds"], spec["timeoutSeconds"]);
}

#[test]
fn the_chart_and_the_plugin_leave_out_what_the_policy_server_needs() {
    let values = with_labels("alsoExcludedNamespaces: [harbor], timeoutEvalSeconds: 5");
    let spec = rendered(&values, "ClusterAdmissionPolicy", "labels")["spec"].take();
    assert_eq!(spec["timeoutEvalSeconds"], 5);
    let left_out = spec["namespaceSelector"]["matchExpressions"][0]["values"].as_array().unwrap();
    for name in ["harbor", "ingress-nginx", "cert-manager", "cattle-system", "openshift-dns"] {
        assert!(left_out.contains(&json!(name)), "{name}");
        let case = format!(
            "{{settings: {values}, expect: {{labels: {{team: null}}}},
              with: [{{apiVersion: v1, kind: Namespace, metadata: {{name: {name}, labels: {{team: a}}}}}}],
              object: {{apiVersion: v1, kind: Pod, metadata: {{name: web}}}}}}"
        );
        run(&mut command("kubectl-propagate test -"), case).exits(0);
    }
}

#[test]
fn the_controller_names_no_uid_and_runs_only_where_its_image_can() {
    let pod_with = |more: &str| {
        let values =
            with_labels(&format!("mode: monitor, controller: {{enabled: true, image: i, {more}}}"));
        rendered(&values, "Deployment", "labels-controller")["spec"]["template"]["spec"].take()
    };
    let required =
        "/affinity/nodeAffinity/requiredDuringSchedulingIgnoredDuringExecution/nodeSelectorTerms";

    let pod = pod_with("nodeSelector: {pool: system}, affinity: {podAffinity: {}}");
    assert!(!pod.to_string().contains("runAsUser"), "{pod}");
    assert_eq!(pod["nodeSelector"], yaml("{pool: system, kubernetes.io/os: linux}"));
    let both =
        "[{matchExpressions: [{key: kubernetes.io/arch, operator: In, values: [amd64, arm64]}]}]";
    assert_eq!(pod.pointer(required), Some(&yaml(both)));

    let terms = "[{matchExpressions: [{key: pool, operator: Exists}]}]";
    let own = format!(
        "affinity: {{nodeAffinity: {{requiredDuringSchedulingIgnoredDuringExecution: {{nodeSelectorTerms: {terms}}}}}}}"
    );
    assert_eq!(pod_with(&own).pointer(required), Some(&yaml(terms)));
    assert_eq!(pod_with("architectures: []").pointer(required), None);
}

#[test]
fn the_policy_names_only_versions_that_the_cluster_serves() {
    let versions_with = |flags: &str| -> Vec<Value> {
        let values = "{module: m, settings: {propagatedLabels: [a], customKinds: [{group: apps.kruise.io, kind: CloneSet}]}}";
        let ran = run(&mut command(&format!("helm template labels {CHART} -f - {flags}")), values);
        let policy = documents(&ran.exits(0).stdout).pop().unwrap();
        let rules = policy["spec"]["rules"].as_array().unwrap();
        let custom = rules.iter().filter(|rule| rule["resources"][0] == "clonesets");
        custom.map(|rule| rule["apiVersions"][0].clone()).collect()
    };
    let cluster = "--api-versions apps/v1/Deployment";
    assert_eq!(versions_with(""), ["v1alpha1", "v1beta1"]);
    assert_eq!(versions_with(&format!("{cluster},apps.kruise.io/v1alpha1/CloneSet")), ["v1alpha1"]);
    assert!(versions_with(cluster).is_empty());
}

#[test]
fn the_chart_packs_a_large_table_and_fails_for_settings_that_it_cannot_carry() {
    let with_rows = |count: usize, cell: &str| {
        let rows: Value =
            (0..count).map(|row| (format!("t{row}"), json!({"unit": cell}))).collect();
        json!({"module": "m", "settings": {"propagatedLabels": ["a"], "tables": {"teams": rows}}})
    };
    let values = with_rows(300, "a `quoted` \"word\"");
    let policy = rendered(&values.to_string(), "ClusterAdmissionPolicy", "labels");
    let settings = &policy["spec"]["settings"];
    assert_eq!(
        yaml(&propagator_labels::settings::Table::unpacked(
            settings["tables"]["teams"].as_str().unwrap()
        )),
        values["settings"]["tables"]["teams"]
    );
    system_tests::module().validate_settings(settings).unwrap();

    let template =
        |values: String| run(&mut command(&format!("helm template labels {CHART} -f -")), values);
    template(with_rows(1, "CELL").to_string().replace("CELL", "\\u0092"))
        .exits(1)
        .says("control character");
    template(with_rows(110, &"x".repeat(10_000)).to_string()).exits(1).says("ConfigMap");
}
