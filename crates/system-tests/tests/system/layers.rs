//! Several files of values add up to the same settings for Helm and for the plugin.

use std::path::PathBuf;

use propagator_operations::Policy;
use serde_json::Value;
use system_tests::installation::CHART;
use system_tests::program::{Ran, command, run};
use system_tests::{documents, module, project, read, yaml};
use tempfile::TempDir;

const ORGANISATION: &str = "
settings: {prune: true, tables: {teams: {own: {unit: settings}}}}
layers:
  organisation:
    priority: 100
    tables: {teams: {a: {unit: organisation}, b: {unit: organisation}, gone: {unit: x}}}
    namespaceLabels: [{key: team, values: {table: teams}}]
    rules:
      - {name: finance, from: table, table: {name: teams, by: team}, labels: [unit]}
      - {name: stronger, priority: 5, labels: [env]}
  trial: {rules: [{name: trial, labels: [trial]}]}
";
const GROUP: &str = "
layers:
  group:
    tables: {teams: {a: {unit: group}, c: {unit: '007'}, own: {unit: group}}}
    rules: [{name: tier, labels: [tier]}]
    exceptions: [{namespace: legacy, reason: old, until: 2027-03-31}]
  weak: {priority: -1, tables: {teams: {c: {unit: weak}}}, rules: [{name: weak, labels: [weak]}]}
";
const CLUSTER: &str = "
settings: {cluster: {name: eu-1}, templates: null, rules: [{name: first, labels: [first]}]}
layers:
  trial: null
  organisation: {tables: {teams: {gone: null, b: {unit: cluster}}}}
";

struct Files {
    paths: Vec<PathBuf>,
    _folder: TempDir,
}

impl Files {
    fn of(texts: &[&str]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let mut paths = Vec::new();
        for (index, text) in texts.iter().enumerate() {
            paths.push(folder.path().join(format!("{index}.yaml")));
            std::fs::write(&paths[index], text).unwrap();
        }
        Self { paths, _folder: folder }
    }

    fn run(&self, line: &str, flag: &str) -> Ran {
        let mut program = command(line);
        for path in &self.paths {
            program.arg(flag).arg(path);
        }
        run(&mut program, "")
    }

    fn render(&self, helm: &str) -> Ran {
        self.run(&format!("{helm} template labels {CHART} --set module=m"), "-f")
    }

    fn policies(&self, helm: &str) -> Vec<Value> {
        let mut objects = documents(&self.render(helm).exits(0).stdout);
        objects.retain(|object| object["kind"] == "ClusterAdmissionPolicy");
        objects
    }

    fn check(&self) -> Ran {
        self.run("kubectl-propagate check", "--settings")
    }
}

#[test]
fn the_plugin_reaches_the_settings_of_helm_3_and_4() {
    let examples =
        ["organisation", "eu-1"].map(|name| read(&format!("docs/examples/layers/{name}.yaml")));
    let helm_3 = project(".tools/deployers/bin/helm").display().to_string();
    for texts in [
        &[ORGANISATION][..],
        &[ORGANISATION, GROUP, "# Nothing yet.\n", CLUSTER],
        &[GROUP, ORGANISATION],
        &[&examples[0], &examples[1]],
    ] {
        let files = Files::of(texts);
        let ours = Policy::from_files(&files.paths).unwrap().written;
        for helm in ["helm", &helm_3] {
            let theirs = &files.policies(helm)[0]["spec"]["settings"];
            assert_eq!(*theirs, ours, "{helm} {texts:?}");
            module().validate_settings(theirs).unwrap();
        }
    }
}

#[test]
fn priorities_add_up_and_the_stronger_layer_has_the_row() {
    let files = Files::of(&[ORGANISATION, GROUP, CLUSTER]);
    let policy = Policy::from_files(&files.paths).unwrap();
    let ranked: Vec<_> =
        policy.settings.rules.iter().map(|rule| (rule.name.as_str(), rule.priority)).collect();
    assert_eq!(
        ranked,
        [("stronger", 105), ("finance", 100), ("first", 0), ("tier", 0), ("weak", -1)]
    );
    let rows =
        "{a: {unit: organisation}, b: {unit: cluster}, c: {unit: '007'}, own: {unit: group}}";
    assert_eq!(policy.written["tables"]["teams"], yaml(rows));
    assert!(files.policies("helm")[0]["spec"]["rules"].to_string().contains("namespaces"));
}

#[test]
fn an_error_names_the_file_and_the_line_that_it_is_in() {
    let wrong = "layers:\n  group:\n    rules:\n      - {name: a, labels: [a]}\n      - {name: b, labels: [a b]}\n";
    Files::of(&[ORGANISATION, wrong, CLUSTER])
        .check()
        .exits(2)
        .says("1.yaml:5: layers.group.rules[1].labels[0]: \"a b\"");
    Files::of(&[ORGANISATION, "layers: {group: {rulez: []}}"])
        .check()
        .exits(2)
        .says("1.yaml:1: layers.group.rulez: unknown field");
    Files::of(&[ORGANISATION, "propagatedLabels: [a]"])
        .check()
        .exits(2)
        .says("1.yaml: has propagatedLabels at its top");
}

#[test]
fn helm_refuses_layers_that_would_crash_the_policy_server() {
    for (layer, message) in [
        ("rules: [{name: finance, labels: [a]}]", "two rules have the name finance"),
        ("rules: [{name: a, from: cluster, labels: [a]}]", "rule a needs to know this cluster"),
        ("namespaceLabels: [{key: a, values: {table: units}}]", "use the table units"),
    ] {
        let files = Files::of(&[ORGANISATION, &format!("layers: {{other: {{{layer}}}}}")]);
        files.render("helm").exits(1).says(message);
        files.check().exits(2);
    }
}

#[test]
fn nodes_get_a_policy_of_their_own_that_fails_open() {
    let values = format!("{{settings: {}}}", yaml(&read("docs/recipes/fleet.yaml")));
    let policies = Files::of(&[&values]).policies("helm");
    let [main, for_nodes] = &policies[..] else { panic!("{policies:?}") };
    assert_eq!(
        [&main["spec"]["failurePolicy"], &for_nodes["spec"]["failurePolicy"]],
        ["Fail", "Ignore"]
    );
    assert!(!main["spec"]["rules"].to_string().contains("nodes"));
    assert_eq!(for_nodes["spec"]["rules"][0]["resources"], yaml("[nodes]"));
    module().validate_settings(&for_nodes["spec"]["settings"]).unwrap();
    assert_eq!(Files::of(&[&main.to_string()]).check().exits(0).stderr, "");

    let mut fails_closed = for_nodes.clone();
    fails_closed["spec"]["failurePolicy"] = "Fail".into();
    Files::of(&[&fails_closed.to_string()]).check().says("no Node can register");
}

#[test]
fn check_and_the_chart_give_one_advice_for_each_kind_without_a_namespace() {
    let unreachable = &yaml(&read(&format!("{CHART}/kinds.yaml")))["unreachable"];
    assert_eq!(*unreachable, Value::from(&propagator_admission::kinds::CLUSTER_WIDE[2..]));
    let files = Files::of(&[
        "settings: {rules: [{name: a, labels: [a], match: {kinds: [PersistentVolume]}}]}",
    ]);
    let advice =
        "can never reach a PersistentVolume, which has no namespace. Remove it from match.kinds";
    files.render("helm").exits(1).says(advice);
    assert_eq!(files.check().says(advice).stderr.lines().count(), 1);
}
