//! `preview --fail-on`, as a pipeline uses it.

use system_tests::program::{Ran, command, run};

const SETTINGS: &str = "
namespaceLabels: [{key: team, values: [checkout]}]
rules:
  - {name: team, labels: [team], match: {kinds: [Pod]}}
  - {name: tier, labels: [tier], onConflict: reject}
  - {name: unit, labels: [unit]}";

const CONCERNS: [&str; 5] = ["rejected", "unassigned", "invalid", "held", "change"];

fn preview(flags: &str, namespace_labels: &str, labels: &str) -> Ran {
    let settings = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&settings, SETTINGS).unwrap();
    let manifests = format!(
        "{{apiVersion: v1, kind: Namespace, metadata: {{name: shop, labels: {{tier: gold, unit: web, {namespace_labels}}}}}}}
---
{{apiVersion: apps/v1, kind: Deployment, metadata: {{name: web, labels: {{{labels}}}}},
  spec: {{selector: {{matchLabels: {{{labels}}}}}, template: {{metadata: {{labels: {{{labels}}}}}}}}}}}"
    );
    let line =
        format!("kubectl-propagate preview -f - --settings {} {flags}", settings.path().display());
    run(&mut command(&line), manifests)
}

#[test]
fn each_concern_fails_alone() {
    for (namespace_labels, labels, expected) in [
        ("team: checkout", "tier: gold, unit: web, team: checkout", &[][..]),
        ("team: checkout", "app: web", &["change"]),
        ("", "tier: gold, unit: web", &["unassigned"]),
        ("team: made-up", "tier: gold, unit: web", &["rejected", "invalid"]),
        ("team: checkout", "tier: gold, unit: mine, team: checkout", &["held", "change"]),
        ("team: checkout", "tier: mine, unit: web, team: checkout", &["rejected"]),
    ] {
        let fails = |concern: &&str| {
            let ran = preview(&format!("--fail-on {concern}"), namespace_labels, labels);
            assert_ne!(ran.code, Some(2), "{ran:?}");
            assert_eq!(
                ran.code == Some(1),
                ran.stderr.contains(&format!(": {concern}: ")),
                "{ran:?}"
            );
            ran.code == Some(1)
        };
        let failing: Vec<&str> = CONCERNS.into_iter().filter(fails).collect();
        assert_eq!(failing, expected, "{namespace_labels} with {labels}");
    }
}

#[test]
fn junit_has_a_case_for_each_object_and_a_failed_gate_prints_no_manifest() {
    preview("--fail-on unassigned -o junit", "", "app: web")
        .exits(1)
        .says(r#"tests="2" failures="1" errors="0""#)
        .says(r#"name="Deployment shop/web"><failure message="unassigned: no source has a value for team"/>"#);
    assert_eq!(preview("--fail-on unassigned -o yaml", "", "app: web").exits(1).stdout, "");
    preview("--fail-on rejected -o yaml", "", "app: web").exits(0).says("tier: gold");
}

#[test]
fn conflict_passes_a_clean_repository_and_stops_a_manifest_that_states_another_value() {
    let gate = |labels: &str| {
        let pod = format!(
            "{{apiVersion: v1, kind: Pod, metadata: {{name: a, namespace: shop, labels: {labels}}}}}"
        );
        let line = "kubectl-propagate preview --settings test_data/settings.json --with test_data/namespace.yaml -f - --fail-on conflict";
        system_tests::program::run(&mut system_tests::program::command(line), pod)
    };
    gate("{}").exits(0);
    gate("{cost-center: retail}").exits(0);
    gate("{cost-center: mine}").exits(1).says("conflict: cost-center");
}
