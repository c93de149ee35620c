//! `tables`, and the rules that copy from a row.

use serde_json::{Value, json};

use crate::support::*;

const TABLES: &str = "{teams: {
    checkout: {cost-center: CC-1001, unit: retail, owner: Ann Lee},
    search: {cost-center: '0042', unit: '', note: checkout},
    unit: {cost-center: CC-3}}}";
const FINANCE: &str = "from: table, table: {name: teams, by: team}";

fn in_team(case: Case, team: &str, fields: &str) -> Case {
    case.rule(&format!("{FINANCE}, {fields}"))
        .option("tables", TABLES)
        .namespace_labels(&format!("{{team: '{team}'}}"))
}

#[test]
fn a_pod_gets_its_namespaces_row_for_one_look_up() {
    // The names of the last two rows also stand earlier in the table: as a cell, and as a column.
    for (team, expected) in [
        ("search", "{cost-center: '0042'}"),
        ("checkout", "{cost-center: CC-1001, unit: retail}"),
        ("unit", "{cost-center: CC-3}"),
    ] {
        let case = in_team(Case::create(&pod("{}")), team, "labels: [cost-center, unit]");
        case.run().has(OWN, expected).is_silent().read(&["Namespace"]);
        let indented = serde_json::to_vec_pretty(&case.payload()).unwrap();
        case.send(&indented).has(OWN, expected);
    }
}

#[test]
fn without_a_row_the_default_and_on_missing_apply() {
    for team in ["nobody", "cost-center", "retail", ""] {
        let forged = || Case::create(&pod("{cost-center: forged}"));
        in_team(forged(), team, "labels: [{key: cost-center, default: none}]")
            .run()
            .has(OWN, "{cost-center: none}");
        in_team(forged(), team, "labels: [cost-center], onMissing: remove").run().has(OWN, "{}");
        in_team(forged(), team, "labels: [cost-center], onMissing: reject")
            .run()
            .is_rejected(&["row has no value"]);
    }
}

#[test]
fn any_cell_can_be_an_annotation_and_a_sanitized_one_a_label() {
    let fields = "labels: [{key: owner, sanitize: true}], annotations: [{key: example.com/owner, fromLabel: owner}, unit]";
    in_team(Case::create(&pod("{}")), "checkout", fields)
        .run()
        .has(OWN, "{owner: Ann-Lee}")
        .has("/metadata/annotations", "{example.com/owner: Ann Lee, unit: retail}");
}

#[test]
fn a_namespace_gets_the_row_of_the_label_that_it_is_given_in_the_same_request() {
    let rules = format!(
        "[{{name: finance, {FINANCE}, labels: [cost-center], match: {{kinds: [Namespace]}}}},
          {{name: team, labels: [{{key: team, value: search}}], match: {{kinds: [Namespace]}}}}]"
    );
    Case::create(&namespace("new", "{team: checkout}"))
        .settings(&format!("{{tables: {TABLES}, rules: {rules}}}"))
        .run()
        .has(OWN, "{team: search, cost-center: '0042'}")
        .read(&[]);
}

#[test]
fn a_service_cannot_select_on_another_rows_value() {
    let selecting = |value: &str| {
        let case = Case::create(&service(&format!("{{cost-center: {value}}}")));
        in_team(case, "checkout", "labels: [cost-center], onHeld: reject").run()
    };
    selecting("CC-3").is_rejected(&["must be \"CC-1001\" on Pods"]);
    assert!(selecting("CC-1001").is_accepted());
}

#[test]
fn a_request_decodes_no_row_that_it_does_not_use() {
    let mut case = in_team(Case::create(&pod("{}")), "checkout", "labels: [unit]");
    case.settings["tables"]["teams"]["search"] = json!({"unit": 5});
    assert!(
        refusal(&case.settings).unwrap().starts_with("tables.teams.search.unit: expected a string")
    );
    case.send(case.payload().to_string().as_bytes()).has(OWN, "{unit: retail}");
}

#[test]
fn tables_are_refused_beyond_their_limits() {
    let with_rows = |count: usize, cell: &str| {
        let rows: Value =
            (0..count).map(|number| (format!("t{number}"), json!({"a": cell}))).collect();
        refusal(&json!({"propagatedLabels": ["a"], "tables": {"one": rows, "two": {"t": {}}}}))
    };
    assert_eq!(with_rows(4_999, "b"), None);
    assert!(with_rows(5_000, "b").unwrap().starts_with("tables: more than the limit of 5000 rows"));
    assert!(
        with_rows(600, &"b".repeat(1_000))
            .unwrap()
            .starts_with("tables: more than the limit of 512 KiB")
    );
}

#[test]
fn a_table_or_a_rule_that_cannot_work_is_refused() {
    let rule = |fields: &str| format!("{{tables: {TABLES}, rules: [{{name: a, {fields}}}]}}");
    assert_refused(&[
        (&rule("from: table, labels: [a]"), "rules[0].table: and from: table need each other"),
        (&rule("table: {name: teams, by: team}, labels: [a]"), "rules[0].table: and from: table"),
        (
            &rule("from: table, table: {name: taems, by: team}, labels: [a]"),
            "rules[0].table.name: unknown table \"taems\": did you mean \"teams\"",
        ),
        (
            &rule(&format!("{FINANCE}, labels: [owner]")),
            "tables.teams.checkout.owner: \"Ann Lee\" is copied by rule \"a\"",
        ),
        (&rule(&format!("{FINANCE}, labels: ['*']")), "tables.teams.checkout.owner:"),
        (
            &rule(&format!("{FINANCE}, annotations: [{{key: a, tags: [owner]}}]")),
            "tables.teams.checkout.owner:",
        ),
        (
            &rule(&format!("{FINANCE}, labels: [unit], match: {{kinds: [Node]}}")),
            "rules[0].match.kinds: has Node",
        ),
        (
            &rule(&format!("{FINANCE}, labels: [team], match: {{kinds: [Namespace]}}")),
            "rules[0].table.by: is a label that a table writes",
        ),
        (
            "{propagatedLabels: [a], tables: {teams: {'a b': {}}}}",
            "tables.teams.a b: \"a b\" cannot name a row",
        ),
        ("{propagatedLabels: [a], tables: {teams: [a]}}", "tables.teams: expected an object"),
    ]);
}

const BY_TEAM: &str = "rules: [{name: a, from: table, table: {name: teams, by: team}, labels: [unit], onMissing: remove}]";

#[test]
fn a_column_that_no_row_has_takes_nothing_off() {
    let under = |case: Case, rows| case.settings(BY_TEAM).option("tables/teams", rows).run();
    let labelled = under(Case::create(&pod("{}")), "{new: {unit: retail}}").object;
    under(Case::touch(&labelled), "{new: {Unit: retail}, unit: {a: b}, other: {unit: ''}}")
        .is_untouched();
    under(Case::touch(&labelled), "{new: {}, other: {unit: x}}").has(OWN, "{}");
}

#[test]
fn a_packed_table_means_the_same() {
    let packed =
        |rows: &str| Case::create(&pod("{}")).settings(BY_TEAM).option("tables/teams", rows);
    packed("'{`new`:{`unit`:`retail`}}'").run().has(OWN, "{unit: retail}");
    assert!(
        refusal(&packed("'{`new`:'").settings)
            .is_some_and(|message| message.starts_with("tables.teams"))
    );
}
