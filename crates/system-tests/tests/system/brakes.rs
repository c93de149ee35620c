//! What holds back removals in `sync`. `live::brakes` has the controller.

use serde_json::json;
use system_tests::cost::{COST, cost};
use system_tests::mock_api::MockApi;
use system_tests::sandbox::team;

/// In each of so many namespaces, a Pod has got `cost-center`. The namespaces have a `team` too.
fn synced(namespaces: usize) -> MockApi {
    let labels = json!({COST: "retail", "team": "a"});
    let mut objects = Vec::new();
    for name in (0..namespaces).map(|number| format!("shop-{number}")) {
        objects.push(json!({"kind": "Namespace", "metadata": {"name": name, "labels": labels}}));
        objects.push(json!({"kind": "Pod", "metadata": {"name": "web", "namespace": name}}));
    }
    let api = MockApi::start(objects, Box::new(|_, _| None));
    api.run("sync -A", &pruning(COST)).exits(0).says(&format!("{namespaces} changed"));
    api
}

fn pruning(keys: &str) -> String {
    format!("{{prune: true, propagatedLabels: [{keys}]}}")
}

fn unlabel(api: &MockApi, namespaces: usize) {
    for number in 0..namespaces {
        let patch = json!({"metadata": {"labels": {COST: null}}});
        api.with(|objects| objects.merge(&format!("namespaces//shop-{number}"), &patch));
    }
}

fn pods_with_cost(api: &MockApi) -> usize {
    api.list("pods").iter().filter_map(cost).count()
}

fn pods_with_team(api: &MockApi) -> usize {
    api.list("pods").iter().filter_map(team).count()
}

#[test]
fn a_misspelt_key_removes_nothing_and_the_right_one_is_named() {
    let api = synced(2);
    for misspelt in ["cost-centre", "Cost-Center", "cots-*"] {
        for command in ["sync -A", "sync -A --force", "status -A"] {
            api.run(command, &pruning(misspelt)).says("cost-center stays where we wrote it");
        }
        assert_eq!(pods_with_cost(&api), 2);
    }
    let report = api.run("status -A -o json", &pruning("team")).json();
    assert_eq!(report["clusters"][0]["unnamedKeys"], json!({COST: 2}));
}

#[test]
fn a_key_stays_if_more_than_half_of_five_or_more_namespaces_would_lose_it() {
    for (namespaces, losing, is_held) in [(5, 3, true), (6, 3, false), (4, 4, false)] {
        let api = synced(namespaces);
        unlabel(&api, losing);
        let ran =
            api.run("sync -A", &pruning("cost-center, team")).exits(if is_held { 2 } else { 0 });
        assert_eq!(ran.stderr.contains("3 of the 5 namespaces that have it"), is_held, "{ran:?}");
        assert_eq!(pods_with_cost(&api), if is_held { namespaces } else { namespaces - losing });
        assert_eq!(pods_with_team(&api), namespaces);
    }
}

#[test]
fn a_slip_in_the_source_of_a_key_is_held_and_force_does_not_lift_that() {
    let api = synced(5);
    let misspelt =
        "{prune: true, rules: [{name: a, labels: [{key: cost-center, fromLabel: Cost-Center}]}]}";
    for flags in ["", "--force", "--dry-run"] {
        api.run(&format!("sync -A {flags}"), misspelt).exits(2).says("--max-removals 5");
    }
    assert_eq!(pods_with_cost(&api), 5);
    api.run("sync -A --max-removals 5", misspelt).exits(0);
    assert_eq!(pods_with_cost(&api), 0);
}

#[test]
fn a_retired_key_and_remove_pass() {
    for (command, settings) in
        [("sync -A", "retired: [cost-center]"), ("remove -A", &pruning(COST))]
    {
        let api = synced(5);
        api.run(command, settings).exits(0).says("5 changed");
        assert_eq!(pods_with_cost(&api), 0);
    }
}

#[test]
fn beyond_the_limit_nothing_is_removed_even_by_force_and_other_changes_go_on() {
    let api = synced(3);
    let without_cost = "{propagatedLabels: [team], retired: [cost-center]}";
    for flags in ["--max-removals 0", "--max-removals 2", "--max-removals 2 --force"] {
        api.run(&format!("sync -A {flags}"), without_cost)
            .exits(2)
            .says("--max-removals")
            .says("3 held");
        assert_eq!(pods_with_cost(&api), 3, "{flags}");
        assert_eq!(pods_with_team(&api), 3, "{flags}");
    }
    api.run("sync -A --max-removals 3", without_cost).exits(0).says("3 changed, 0 held");
    assert_eq!(pods_with_cost(&api), 0);
}
