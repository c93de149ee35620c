//! What was written against a release, or stored by one, works in every later one. Each folder of
//! `test_data/released` is one release, and is never edited.

use serde_json::{Value, json};
use system_tests::installation::CHART;
use system_tests::mock_api::MockApi;
use system_tests::program::{command, run};
use system_tests::released::{fixtures, holds, items, paths};
use system_tests::sandbox::TEAM;
use system_tests::{documents, module, read, security_module, yaml};

fn render(chart: &str, values: &str) -> Value {
    documents(
        &run(&mut command(&format!("helm template labels {chart} -f -")), values).exits(0).stdout,
    )
    .into()
}

#[test]
fn settings_pass_the_module_the_schema_and_the_chart() {
    let schema = jsonschema::validator_for(&yaml(&read("settings.schema.json"))).unwrap();
    for settings in fixtures("settings.yaml").iter().flat_map(|text| documents(text)) {
        module().validate_settings(&settings).unwrap();
        assert!(schema.is_valid(&settings), "{settings}");
        render(CHART, &json!({"module": "m", "settings": settings}).to_string());
    }
}

#[test]
fn pod_security_settings_pass_the_module_and_the_chart() {
    for settings in fixtures("pod-security.yaml").iter().flat_map(|text| documents(text)) {
        security_module().validate_settings(&settings).unwrap();
        let values = json!({
            "module": "m",
            "settings": {"propagatedLabels": ["team"]},
            "podSecurity": {"enabled": true, "module": "s", "settings": settings},
        });
        render(CHART, &values.to_string());
    }
}

#[test]
fn test_cases_pass() {
    for folder in paths("cases") {
        run(command("kubectl-propagate test").arg(folder), "").exits(0);
    }
}

#[test]
fn chart_values_render() {
    for values in fixtures("values.yaml") {
        let objects = render(CHART, &values);
        let of = |kind: &str| {
            let mut all = objects.as_array().unwrap().iter();
            let found = all.find(|object| {
                object["kind"] == kind && object["metadata"]["name"] != "labels-pod-security"
            });
            found.unwrap()["spec"].clone()
        };
        let policy = json!({"settings": yaml(&values)["settings"], "failurePolicy": "Fail", "backgroundAudit": true});
        assert!(holds(&of("ClusterAdmissionPolicy"), &policy));
        assert_eq!(
            of("Deployment")["selector"],
            yaml(
                "matchLabels: {app.kubernetes.io/name: namespace-label-propagator, app.kubernetes.io/instance: labels}"
            )
        );
    }
}

#[test]
fn the_defaults_of_an_older_chart_are_refused_with_the_flag_to_use() {
    // `helm upgrade --reuse-values` puts the old release's values in place of the chart's.
    let folder = tempfile::tempdir().unwrap();
    run(command(&format!("cp -R {CHART}/.")).arg(folder.path()), "").exits(0);
    std::fs::write(
        folder.path().join("values.yaml"),
        read("test_data/released/abb177d/values.yaml"),
    )
    .unwrap();
    run(command("helm template labels").arg(folder.path()), "")
        .exits(1)
        .says("--reset-then-reuse-values");
}

#[test]
fn records_are_read_whole() {
    for mut case in items("records.yaml") {
        case["settings"] = yaml("{retired: [team, tier, on-call], templates: always}");
        if case.get("oldObject").is_none() {
            case["oldObject"] = case["object"].clone();
        }
        case["with"] = yaml("[{apiVersion: v1, kind: Namespace, metadata: {name: shop}}]");
        run(&mut command("kubectl-propagate test -"), case.to_string()).exits(0);
    }
}

#[test]
fn command_lines_keep_their_exit_codes_and_their_json() {
    for commands in fixtures("commands.yaml") {
        let (pod, file) = (
            yaml("{apiVersion: v1, kind: Pod, metadata: {name: web, namespace: shop}}"),
            tempfile::NamedTempFile::new().unwrap(),
        );
        std::fs::write(&file, pod.to_string()).unwrap();
        let api = MockApi::start(
            vec![yaml("{kind: Namespace, metadata: {name: shop, labels: {team: a}}}"), pod],
            Box::new(|_, _| None),
        );
        for step in yaml(&commands).as_array().unwrap() {
            let line =
                step["line"].as_str().unwrap().replace("POD", &file.path().display().to_string());
            let ran = api.run(&line, TEAM).exits(step["exit"].as_i64().unwrap() as i32);
            assert!(
                step.get("json").is_none_or(|part| holds(&ran.json(), part)),
                "{line}: {}",
                ran.stdout
            );
        }
    }
}

#[test]
fn metrics_and_make_targets_keep_their_names() {
    for names in fixtures("names.yaml").iter().map(|text| yaml(text)) {
        let api = MockApi::start(Vec::new(), Box::new(|_, _| None));
        let (controller, list) = (
            api.controller(names["controllerArguments"].as_str().unwrap(), TEAM).leading(),
            |key: &str| names[key].as_array().unwrap().iter().filter_map(Value::as_str),
        );
        assert!(list("metrics").all(|name| controller.metric(name) >= 0));
        run(command("make --dry-run").args(list("makeTargets")), "").exits(0);
    }
}
