//! Command lines of earlier releases that need a real API server.

use serde_json::Value;
use system_tests::cost::RECORD;
use system_tests::kubewarden::ClusterWithKubewarden;
use system_tests::released::{fixtures, holds};
use system_tests::yaml;

#[test]
fn command_lines_keep_their_exit_codes_and_their_json() {
    for commands in fixtures("cluster-commands.yaml") {
        let cluster = ClusterWithKubewarden::start();
        let reader = cluster.reader();
        for step in yaml(&commands).as_array().unwrap() {
            let line = step["line"].as_str().unwrap();
            let ran = reader.run(line).exits(step["exit"].as_i64().unwrap() as i32);
            if let Some(part) = step.get("json") {
                let part = &without_findings_on_the_record(part);
                assert!(holds(&ran.json(), part), "{line}: {}", ran.stdout);
            }
        }
    }
}

/// A record that is written with a key is no finding of its own, as the changelog says.
fn without_findings_on_the_record(value: &Value) -> Value {
    match value {
        Value::Array(items) => items
            .iter()
            .filter(|item| item["key"] != RECORD)
            .map(without_findings_on_the_record)
            .collect(),
        Value::Object(members) => members
            .iter()
            .map(|(key, member)| (key.clone(), without_findings_on_the_record(member)))
            .collect(),
        other => other.clone(),
    }
}
