//! `check` names valid settings that can never act, or that leave a way around them.

use system_tests::program::{Ran, command, run};

use crate::recipes;

const TEAMS: &str = "tables: {teams: {a: {unit: x, group: g}}}";
const CHOSEN: &str =
    "namespaceLabels: [{key: team, values: {table: teams}, chosenBy: {column: group}}]";

fn check(settings: &str) -> Ran {
    let checked =
        run(&mut command("kubectl-propagate check --settings -"), format!("{{{settings}}}"));
    let has_a_problem = checked.stderr.contains("problem: rule");
    checked.exits(has_a_problem.into())
}

#[test]
fn each_idle_or_open_part_is_named() {
    let rule = |fields: &str| format!("rules: [{{name: a, {fields}}}]");
    for (settings, warning) in [
        (rule("labels: [{key: a, map: {'*': x}}]"), "the map of a takes \"*\" literally"),
        (rule("labels: [{key: a, map: {'a b': x}}]"), "can never meet \"a b\""),
        (rule("labels: [{key: a, sanitize: true}]"), "sanitize can never change a"),
        (rule("labels: [{key: a, default: x}], onMissing: reject"), "onMissing can never act"),
        (rule("labels: [a], match: {serviceTypes: [NodePort]}"), "all workloads match too"),
        (
            format!("cluster: {{name: a}}, {}", rule("from: cluster, labels: [region]")),
            "copies region, which cluster.labels lacks",
        ),
        (
            format!(
                "{TEAMS}, {}",
                rule("from: table, table: {name: teams, by: team}, labels: [unti]")
            ),
            "no row of table teams has. Did you mean unit?",
        ),
        (format!("{TEAMS}, {}", CHOSEN.replace("group", "gruop")), "nobody can choose a team"),
        (format!("{TEAMS}, propagatedLabels: [a]"), "table teams: neither a rule"),
        ("parentLabel: p, propagatedLabels: [a]".into(), "no rule has from: parent"),
        ("namespaceLabels: [{key: a}]".into(), "a has no condition"),
        (
            "propagatedLabels: [a], exceptions: [{namespace: shop, keys: [b], reason: r}]".into(),
            "names b, which no rule writes",
        ),
        (
            "propagatedLabels: [a], exceptions: [{namespace: shop, reason: r, until: 2020-01-01}]"
                .into(),
            "ended on 2020-01-01",
        ),
        (
            format!("{TEAMS}, {CHOSEN}, parentLabel: p, {}", rule("from: parent, labels: [unit]")),
            "anyone may name any parent",
        ),
        (
            format!("settings: {{{TEAMS}, {CHOSEN}}}, objectSelector: {{matchLabels: {{a: b}}}}"),
            "out of the policy's selectors",
        ),
        (
            format!("settings: {{{TEAMS}, {CHOSEN}}}, excludedNamespaces: []"),
            "kube-system is judged too",
        ),
    ] {
        check(&settings).says(warning);
    }
}

#[test]
fn no_recipe_gets_a_warning() {
    for file in recipes::all() {
        let checked = run(&mut command(&format!("kubectl-propagate check --settings {file}")), "");
        assert_eq!(checked.exits(0).stderr, "", "{file}");
    }
}
