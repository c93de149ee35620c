//! When a template is written, and when it waits for its next rollout.

use serde_json::Value;

use crate::support::*;

const STALE: &str = "{app: web, team: old}";
const CURRENT: &str = "{app: web, team: new}";

fn stale() -> Value {
    workload("Deployment").set(TEMPLATE, STALE)
}

#[test]
fn always_warns_only_when_it_alone_replaces_pods() {
    let run = |case: Case| case.option("templates", "always").run();
    run(Case::touch(&stale())).has(TEMPLATE, CURRENT).warns(&["replace the Pods", "onRollout"]);
    run(Case::update(&stale(), &stale().set(IMAGE, "web:2"))).has(TEMPLATE, CURRENT).is_silent();
    run(Case::update(&stale().set(TEMPLATE, CURRENT), &workload("Deployment")))
        .has(TEMPLATE, CURRENT)
        .is_silent();
    run(Case::touch(&workload("CronJob"))).is_silent();
}

#[test]
fn on_rollout_waits_for_a_change_of_the_users() {
    let update = |new: Value| Case::update(&stale(), &new).option("templates", "onRollout").run();
    for unchanged in [
        stale(),
        workload("Deployment"),
        stale().set(TEMPLATE, CURRENT),
        stale().set("/spec/template/metadata/creationTimestamp", "null"),
    ] {
        update(unchanged).has(OWN, "{team: new}").has(TEMPLATE, STALE).is_silent();
    }
    update(stale().set(IMAGE, "web:2")).has(TEMPLATE, CURRENT);
    update(stale().set("/spec/template/metadata/annotations", "{restartedAt: now}"))
        .has(TEMPLATE, CURRENT);
    update(stale().set(TEMPLATE, "{app: web, version: two}"))
        .has(TEMPLATE, "{app: web, version: two, team: new}");
}

#[test]
fn on_rollout_loses_no_edit_of_a_key_that_is_the_users() {
    let edit = || Case::update(&stale(), &stale().set(TEMPLATE, "{app: web, team: mine}"));
    for case in [edit().namespace_labels("{}"), edit().rule("labels: [team], onConflict: keep")] {
        case.option("templates", "onRollout").run().has(TEMPLATE, "{app: web, team: mine}");
    }
}

#[test]
fn on_rollout_starts_none_after_a_failed_look_up() {
    let case = Case::update(&stale(), &workload("Deployment")).failing("Namespace", UNREACHABLE);
    case.option("templates", "onRollout")
        .option("failurePolicy", "ignore")
        .run()
        .has(TEMPLATE, STALE);
}

#[test]
fn on_rollout_lets_the_plugin_write_a_template() {
    Case::update(&stale(), &stale().set(TEMPLATE, CURRENT))
        .option("templates", "onRollout")
        .backfill()
        .run()
        .is_untouched();
}

#[test]
fn never_leaves_templates_alone_on_creation_too() {
    Case::create(&stale())
        .option("templates", "never")
        .run()
        .has(OWN, "{team: new}")
        .has(TEMPLATE, STALE)
        .is_silent();
}
