//! What `onConflict` and `onMissing` do.

use crate::support::*;

#[test]
fn keep_only_adds() {
    Case::create(&pod("{team: mine}"))
        .rule("labels: [team], onConflict: keep")
        .run()
        .is_untouched()
        .is_silent();
    Case::create(&pod("{}")).rule("labels: [team], onConflict: keep").run().has(OWN, "{team: new}");
}

#[test]
fn reject_names_the_rule_the_key_both_values_and_the_fix_even_where_a_selector_pins_it() {
    let rule = "labels: [team], onConflict: reject";
    Case::create(&pod("{team: mine}")).rule(rule).run().is_rejected(&[
        "rule only",
        "\"team\"",
        "\"mine\"",
        "\"new\"",
        "Drop the key",
    ]);
    let pinned = workload("Deployment")
        .set("/spec/selector", "{matchLabels: {team: mine}}")
        .set(TEMPLATE, "{team: mine}");
    Case::create(&pinned).rule(rule).run().is_rejected(&["spec.template", "selector"]);
    Case::update(&pod("{team: new}"), &pod("{team: mine}"))
        .rule(rule)
        .run()
        .is_rejected(&["\"mine\""]);
}

#[test]
fn reject_spares_owned_objects_and_keys_that_an_update_leaves() {
    let owner = workload("ReplicaSet");
    for case in [
        Case::create(&pod("{team: old}").owned_by(&owner)).with(&[&owner]),
        Case::touch(&pod("{team: old}")),
    ] {
        case.clone()
            .rule("labels: [team], onConflict: reject")
            .run()
            .has(OWN, "{team: new}")
            .warns(&["\"old\"", "\"new\""]);
        case.namespace_labels("{}")
            .rule("labels: [team], onMissing: reject")
            .run()
            .is_untouched()
            .warns(&["no value"]);
    }
}

#[test]
fn remove_takes_away_what_the_namespace_does_not_grant() {
    let forged = "{app: web, team: forged, cost.io/a: forged, cost.io/b: forged}";
    let case = Case::create(&workload("Deployment").set(OWN, forged).set(TEMPLATE, forged))
        .namespace_labels("{cost.io/a: real}");
    let reply = case
        .rule("labels: [team, cost.io/*], onMissing: remove")
        .option("propagatedLabels", "[team]")
        .run();
    reply.has(OWN, "{app: web, cost.io/a: real}").has(TEMPLATE, "{app: web, cost.io/a: real}");
}

#[test]
fn on_missing_reject_requires_the_key_of_the_source_unless_there_is_a_default() {
    let case = Case::create(&pod("{}")).namespace_labels("{}");
    case.clone()
        .rule("labels: [team], onMissing: reject")
        .run()
        .is_rejected(&["\"team\"", "the namespace has no value"]);
    case.rule("labels: [{key: team, default: none}], onMissing: reject")
        .run()
        .has(OWN, "{team: none}");
    let update = |old, new| {
        Case::update(&pod(old), &pod(new))
            .namespace_labels("{}")
            .rule("labels: [team], onMissing: reject")
            .run()
    };
    update("{}", "{team: forged}").is_rejected(&["\"forged\""]);
    update("{team: old}", "{}").is_untouched();
}

#[test]
fn validate_rejects_what_would_change_and_spares_owned_objects_outside_an_audit() {
    let validating = |case: Case| case.option("action", "validate");
    validating(Case::create(&pod("{team: old}")))
        .run()
        .is_rejected(&["\"old\"", "should be \"new\""]);
    validating(Case::create(&workload("Deployment").set(OWN, "{team: new}")))
        .option("prune", "true")
        .run()
        .is_untouched()
        .is_silent();
    validating(Case::touch(&pod("{team: old}"))).run().is_untouched().warns(&["should be \"new\""]);
    let [_, replica_set, pod] = lineage();
    let owned = validating(Case::create(&pod).with(&[&replica_set]));
    owned.run().is_untouched().warns(&["should be \"new\""]);
    owned.request("/userInfo", "{}").run().is_rejected(&["is absent but should be"]);
}
