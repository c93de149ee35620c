//! The files that describe the policy agree with each other and with the code.

use serde_json::{Value, json};
use system_tests::{documents, module, project, read, security_module, yaml};

fn yaml_blocks(page: &str) -> impl Iterator<Item = &str> {
    page.split("```yaml\n").skip(1).map(|block| block.split("```").next().unwrap())
}

fn example_policy() -> Value {
    documents(&read("docs/examples/policy.yaml")).pop().unwrap()
}

#[test]
fn the_settings_page_has_a_valid_example_of_each_setting() {
    let page = read("docs/settings.md") + &read("docs/rare-settings.md");
    for block in yaml_blocks(&page) {
        module().validate_settings(&yaml(block)).unwrap();
    }
    let schema = yaml(&read("settings.schema.json"));
    let fields = &schema["properties"];
    let rule = &fields["rules"]["items"];
    let rule = rule["$ref"].as_str().map_or(rule, |path| schema.pointer(&path[1..]).unwrap());
    for name in [fields, &rule["properties"]]
        .into_iter()
        .flat_map(|properties| properties.as_object().unwrap().keys())
    {
        let has_no_effect = name == "protectServices";
        assert!(has_no_effect || page.contains(&format!("{name}:")), "{name} has no example");
    }
}

#[test]
fn every_manifest_has_the_crates_version() {
    let (version, package) = (env!("CARGO_PKG_VERSION"), yaml(&read("artifacthub-pkg.yml")));
    let annotations = &yaml(&read("metadata.yml"))["annotations"];
    assert_eq!(annotations["io.kubewarden.policy.version"], version);
    assert_eq!(package["version"], version);
    let chart = yaml(&read("charts/namespace-label-propagator/Chart.yaml"));
    assert_eq!([&chart["version"], &chart["appVersion"]], [version; 2]);
    assert_eq!(yaml(&read("packaging/helm-plugin/plugin.yaml"))["version"], version);
    let image =
        format!("{}:v{version}", annotations["io.kubewarden.policy.ociUrl"].as_str().unwrap());
    assert_eq!(package["containersImages"][0]["image"], image);
    assert_eq!(example_policy()["spec"]["module"], format!("registry://{image}"));
}

#[test]
fn the_module_the_package_and_the_example_have_the_same_rules_and_grants() {
    let (embedded, package) =
        (module().metadata.clone().unwrap(), yaml(&read("artifacthub-pkg.yml")));
    for field in ["rules", "contextAwareResources"] {
        assert_eq!(
            embedded[field].as_array().unwrap().len(),
            yaml(&read("metadata.yml"))[field].as_array().unwrap().len()
        );
        assert_eq!(
            yaml(package["annotations"][format!("kubewarden/{field}")].as_str().unwrap()),
            yaml(&read("metadata.yml"))[field]
        );
    }
    // The example leaves out what only node rules need.
    let (metadata, policy) = (yaml(&read("metadata.yml")), example_policy());
    let without = |field: &str, unwanted: fn(&Value) -> bool| {
        Value::from_iter(
            metadata[field].as_array().unwrap().iter().filter(|entry| !unwanted(entry)).cloned(),
        )
    };
    assert_eq!(
        policy["spec"]["rules"],
        without("rules", |rule| rule["resources"][0] == "pods/binding")
    );
    assert_eq!(
        policy["spec"]["contextAwareResources"],
        without("contextAwareResources", |resource| resource["kind"] == "Node"
            || resource["kind"] == "Pod")
    );
    module().validate_settings(&policy["spec"]["settings"]).unwrap();
}

#[test]
fn the_module_speaks_protocol_v1() {
    assert_eq!(module().call_alone("protocol_version", &[]).unwrap(), "v1");
}

#[test]
fn the_module_answers_bad_and_extreme_input_without_a_trap() {
    let deep = format!(r#"{{"request": {}"#, "[".repeat(1 << 20));
    for payload in [&b""[..], b"\xff", b"null", deep.as_bytes(), &vec![b' '; 9 << 20]] {
        assert_eq!(module().call_alone("validate", payload).unwrap()["accepted"], false);
        assert_eq!(module().call_alone("validate_settings", payload).unwrap()["valid"], false);
    }
}

#[test]
fn the_schemas_are_those_that_the_types_give() {
    let settings = propagator_labels::settings::json_schema().to_value();
    let chart_file = "charts/namespace-label-propagator/values.schema.json";
    let mut chart = yaml(&read(chart_file));
    chart["properties"]["settings"] = json!({"type": "object", "additionalProperties": false, "properties": settings["properties"]});
    // Stored values may take away with a null what an earlier chart had as a default.
    for field in ["templates", "protectServices"] {
        let described = &mut chart["properties"]["settings"]["properties"][field];
        *described = json!({"anyOf": [described.take(), {"type": "null"}]});
    }
    // Helm leaves the null in place with which a later file takes a layer away.
    let mut layer = json!({"type": ["object", "null"], "additionalProperties": false});
    layer["properties"]["priority"] =
        json!({"description": "It is added to that of each rule.", "type": ["integer", "null"]});
    for field in ["rules", "tables", "namespaceLabels", "exceptions"] {
        let mut described = settings["properties"][field].clone();
        described["type"] = json!([described["type"], "null"]);
        layer["properties"][field] = described;
    }
    chart["properties"]["layers"] =
        json!({"type": ["object", "null"], "additionalProperties": layer});
    chart["definitions"] = settings["definitions"].clone();
    let security = propagator_security::json_schema().to_value();
    chart["properties"]["podSecurity"]["properties"]["settings"] = json!({"type": "object", "additionalProperties": false, "properties": security["properties"]});
    // Both modules have a `Scope`, which the merge widens to the fields of either.
    json_patch::merge(&mut chart["definitions"], &security["definitions"]);
    for (file, schema) in [
        ("settings.schema.json", settings),
        ("crates/pod-security/settings.schema.json", security),
        (chart_file, chart),
    ] {
        if std::env::var_os("UPDATE_SCHEMA").is_some() {
            std::fs::write(project(file), format!("{schema:#}\n")).unwrap();
        }
        assert_eq!(yaml(&read(file)), schema, "run `make schema`");
    }
}

#[test]
fn the_schema_refuses_what_the_module_refuses_for_its_shape() {
    let schema = jsonschema::validator_for(&yaml(&read("settings.schema.json"))).unwrap();
    for wrong in [
        "propagatedLabel: [a]",
        "propagatedLabels: [cost center]",
        "propagatedLabels: [job-name]",
        "rules: [{name: a}]",
        "rules: [{name: '', labels: [a]}]",
        "rules: [{name: a, labels: [{key: a/b/c}]}]",
        "rules: [{name: a, labels: [pod-template-hash]}]",
        "rules: [{labels: [a]}]",
        "{propagatedLabels: [a], templates: sometimes}",
        "rules: [{name: a, labels: [{key: a, from: b}]}]",
    ] {
        assert!(
            !schema.is_valid(&yaml(wrong)) && module().validate_settings(&yaml(wrong)).is_err(),
            "{wrong}"
        );
    }
}

#[test]
fn ranchers_form_gives_valid_settings_whatever_is_chosen() {
    let questions = yaml(&read("questions-ui.yml"))["questions"].as_array().unwrap().clone();
    let mut settings = Value::Null;
    for question in &questions {
        // Rancher takes a dot in a variable for a step into a map.
        let steps = question["variable"].as_str().unwrap().split('.');
        *steps.fold(&mut settings, |holder, step| &mut holder[step]) = question["default"].clone();
    }
    settings["propagatedLabels"] = yaml("[team]");
    module().validate_settings(&settings).unwrap();
    for question in &questions {
        for option in question["options"].as_array().into_iter().flatten() {
            settings[question["variable"].as_str().unwrap()] = option.clone();
            module().validate_settings(&settings).unwrap();
        }
    }
}

#[test]
fn the_pod_security_modules_files_agree() {
    let [metadata, package, form] = ["metadata", "artifacthub-pkg", "questions-ui"]
        .map(|name| yaml(&read(&format!("crates/pod-security/{name}.yml"))));
    assert_eq!(
        [&metadata["annotations"]["io.kubewarden.policy.version"], &package["version"]],
        [env!("CARGO_PKG_VERSION"); 2]
    );
    for field in ["rules", "contextAwareResources"] {
        assert_eq!(
            yaml(package["annotations"][format!("kubewarden/{field}")].as_str().unwrap()),
            metadata[field]
        );
    }
    let defaults: Value = form["questions"]
        .as_array()
        .unwrap()
        .iter()
        .map(|question| (question["variable"].as_str().unwrap(), question["default"].clone()))
        .collect();
    let schema =
        jsonschema::validator_for(&yaml(&read("crates/pod-security/settings.schema.json")))
            .unwrap();
    let documented = read("docs/pod-security.md");
    let examples = yaml_blocks(&documented).map(yaml);
    for settings in examples.chain([defaults]) {
        security_module().validate_settings(&settings).unwrap();
        assert!(schema.is_valid(&settings), "{settings}");
    }
    for payload in [&b""[..], b"\xff", br#"{"request":1,"settings":1}"#] {
        assert_eq!(security_module().call_alone("validate", payload).unwrap()["accepted"], false);
    }
}
