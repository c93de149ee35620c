//! What holds back removals in `sync`. `live::brakes` has the controller.

use serde_json::json;
use system_tests::cost::{COST, cost};
use system_tests::mock_api::MockApi;
use system_tests::sandbox::team;
use system_tests::yaml;

/// Three Pods have got `cost-center` from their namespace, which has a `team` too.
fn synced() -> MockApi {
    let labels = json!({COST: "retail", "team": "a"});
    let mut objects =
        vec![json!({"kind": "Namespace", "metadata": {"name": "shop", "labels": labels}})];
    for name in ["a", "b", "c"] {
        objects.push(json!({"kind": "Pod", "metadata": {"name": name, "namespace": "shop"}}));
    }
    let api = MockApi::start(objects, Box::new(|_, _| None));
    api.run("sync", &pruning(COST)).exits(0).says("3 changed");
    api
}

fn pruning(keys: &str) -> String {
    format!("{{prune: true, propagatedLabels: [{keys}]}}")
}

fn pods_with_cost(api: &MockApi) -> usize {
    api.list("pods").iter().filter_map(cost).count()
}

fn pods_with_team(api: &MockApi) -> usize {
    api.list("pods").iter().filter_map(team).count()
}

#[test]
fn a_misspelt_key_is_named_and_prunes_nothing_until_it_is_forced() {
    let api = synced();
    let misspelt = pruning("cost-centre, team");
    api.run("sync --dry-run", &misspelt).exits(2).says("cost-centre");
    let ran = api.run("sync", &misspelt).exits(2).says("3 changed, 3 held");
    for word in ["cost-centre", COST, "--force"] {
        assert!(ran.stderr.contains(word), "no {word} in {ran:?}");
    }
    assert_eq!(pods_with_cost(&api), 3);
    assert_eq!(pods_with_team(&api), 3);

    api.run("sync --force", &misspelt).exits(0).says("3 changed, 0 held");
    assert_eq!(pods_with_cost(&api), 0);
}

#[test]
fn a_key_is_pruned_if_the_new_one_is_unlike_it_or_has_a_source() {
    let api = synced();
    api.run("sync", &pruning("owner")).exits(0);
    assert_eq!(pods_with_cost(&api), 0);

    let api = synced();
    let renamed = yaml("metadata: {labels: {cost-centre: retail}}");
    api.with(|objects| objects.merge("namespaces//shop", &renamed));
    api.run("sync", &pruning("cost-centre")).exits(0);
    assert_eq!(pods_with_cost(&api), 0);
}

#[test]
fn beyond_the_limit_nothing_is_removed_even_by_force_and_other_changes_go_on() {
    let api = synced();
    let without_cost = pruning("team");
    for flags in ["--max-removals 0", "--max-removals 2", "--max-removals 2 --force"] {
        api.run(&format!("sync {flags}"), &without_cost)
            .exits(2)
            .says("--max-removals")
            .says("3 held");
        assert_eq!(pods_with_cost(&api), 3, "{flags}");
        assert_eq!(pods_with_team(&api), 3, "{flags}");
    }
    api.run("sync --max-removals 3", &without_cost).exits(0).says("3 changed, 0 held");
    assert_eq!(pods_with_cost(&api), 0);
}
