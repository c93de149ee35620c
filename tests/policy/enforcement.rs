//! `onHeld: reject`.

use serde_json::Value;

use crate::support::*;

const RULE: &str = "labels: [team], onMissing: remove, onHeld: reject";
const FORGED: &str = "{app: web, team: forged}";

fn enforcing(case: Case) -> Case {
    case.rule(RULE).option("templates", "onRollout")
}

fn selecting(kind: &str, expression: &str, labels: &str) -> Value {
    let at = if kind == "CronJob" { "/spec/jobTemplate" } else { "" };
    workload(kind)
        .set(
            &format!("{at}/spec/selector/matchExpressions"),
            &format!("[{{key: team, {expression}}}]"),
        )
        .set(&format!("{at}{TEMPLATE}"), labels)
}

#[test]
fn a_value_that_a_guard_would_hold_is_refused_whatever_exempts_others() {
    let unread = workload("ReplicaSet");
    let (honest, forged) = (pod("{team: new}").owned_by(&unread), pod(FORGED).owned_by(&unread));
    for case in [
        Case::create(&forged),
        Case::create(&forged).namespace_labels("{}"),
        Case::update(&honest, &forged),
        Case::update(&honest, &forged).backfill(),
        Case::update(&honest, &pod(FORGED)),
        Case::create(&workload("Deployment").set(TEMPLATE, FORGED).owned_by(&unread)),
    ] {
        let case = case.failing("ReplicaSet", UNREACHABLE);
        enforcing(case.clone()).run().is_rejected(&["\"forged\" but must be", "trustedUsers"]);
        assert!(enforcing(case.clone()).by(CONTROLLER).run().is_accepted());
        assert!(case.rule("labels: [team], onMissing: remove").run().is_accepted());
    }
}

#[test]
fn a_pod_that_is_made_as_its_owner_goes_is_corrected() {
    let owner = workload("ReplicaSet");
    let successor = owner.set("/metadata/uid", "another");
    let made = Case::create(&pod(FORGED).owned_by(&owner));
    for case in [made.clone(), made.with(&[&successor])] {
        enforcing(case.clone()).run().has(OWN, "{app: web, team: new}");
        enforcing(case.clone()).by(CONTROLLER).run().has(OWN, "{app: web, team: new}");
        case.rule("labels: [team]").by(CONTROLLER).run().has(OWN, FORGED);
    }
}

#[test]
fn a_claim_under_on_missing_reject_is_not_exempt_by_an_owner() {
    let owner = workload("ReplicaSet");
    let case =
        |labels| Case::create(&pod(labels).owned_by(&owner)).with(&[&owner]).namespace_labels("{}");
    let rule = "labels: [team], onMissing: reject, onHeld: reject";
    case(FORGED).rule(rule).run().is_rejected(&["has no value"]);
    case("{app: web}").rule(rule).run().is_untouched();
}

#[test]
fn an_owned_template_without_the_key_and_a_readable_owner_are_no_forgery() {
    let owner = workload("ReplicaSet");
    enforcing(Case::create(&workload("Deployment").owned_by(&owner))).run().has(OWN, "{team: new}");
    enforcing(Case::create(&pod(FORGED).owned_by(&owner)).with(&[&owner]))
        .run()
        .has(OWN, "{app: web, team: new}");
}

#[test]
fn a_hold_that_a_request_leaves_alone_is_a_warning_and_fails_an_audit() {
    let pinned = selecting("Deployment", "operator: In, values: [forged]", FORGED);
    enforcing(Case::update(&pinned, &pinned.set(IMAGE, "web:2")))
        .run()
        .has(TEMPLATE, FORGED)
        .warns(&["selector"]);
    let audit = |object: &Value| enforcing(Case::create(object).request("/userInfo", "{}"));
    audit(&pinned).run().is_rejected(&["selector"]);
    audit(&pod("{team: old, pod-template-hash: a}")).run().is_rejected(&["has lost its owner"]);
    let [deployment, replica_set, _] = lineage();
    assert!(audit(&replica_set.set(TEMPLATE, FORGED)).with(&[&deployment]).run().is_accepted());
}

#[test]
fn a_selector_that_the_wanted_value_cannot_meet_is_refused() {
    let for_pods = format!("{RULE}, match: {{kinds: [Pod]}}");
    for kind in ["Deployment", "StatefulSet", "CronJob"] {
        for (expression, labels) in [
            ("operator: DoesNotExist", "{app: web}"),
            ("operator: NotIn, values: [new]", "{app: web}"),
            ("operator: In, values: [forged]", FORGED),
        ] {
            let object = selecting(kind, expression, labels);
            for case in [
                enforcing(Case::create(&object)),
                enforcing(Case::create(&object)).option("templates", "never"),
                enforcing(Case::create(&object.owned_by(&workload("Job")))),
                enforcing(Case::update(&workload(kind), &object)).backfill(),
                Case::create(&object).rule(&for_pods),
            ] {
                case.run().is_rejected(&["must be \"new\" on Pods", "selector"]);
                assert!(case.by(CONTROLLER).run().is_accepted());
            }
        }
    }
    let met = selecting("Deployment", "operator: Exists", FORGED);
    enforcing(Case::create(&met)).run().has(TEMPLATE, "{app: web, team: new}");
    enforcing(Case::create(&met)).namespace_labels("{}").run().is_rejected(&["must be absent"]);
    let excluded = format!("{RULE}, exclude: {{kinds: [Deployment]}}");
    Case::create(&selecting("Deployment", "operator: DoesNotExist", "{app: web}"))
        .rule(&excluded)
        .run()
        .is_untouched();
}

#[test]
fn a_services_selector_is_checked_only_where_it_can_hold_a_value() {
    let run = |case: Case| enforcing(case).run();
    let (honest, forged) = (service("{team: new}"), service(FORGED));
    run(Case::create(&forged)).is_rejected(&["must be \"new\" on Pods"]);
    run(Case::create(&honest).namespace_labels("{}")).is_rejected(&["must be absent"]);
    run(Case::update(&honest, &forged)).is_rejected(&["selector"]);
    assert!(run(Case::create(&honest)).is_accepted() && run(Case::touch(&forged)).is_accepted());

    let layered =
        "{rules: [{name: all, labels: [team], onHeld: reject, match: {kinds: [Deployment]}},
        {name: jobs, labels: [{key: team, value: batch}], match: {kinds: [Job]}}]}";
    Case::create(&service("{team: batch}")).settings(layered).run().is_untouched();
    Case::create(&forged).settings(layered).run().is_rejected(&["rule all"]);
}

#[test]
fn an_old_service_holds_no_value_that_is_brought_to_it() {
    let run = |case: Case| case.with(&[&service("{role: bait, team: forged}")]).run();
    let (waiting, baited) =
        (workload("Deployment").set(TEMPLATE, FORGED), "{app: web, role: bait, team: forged}");
    run(enforcing(Case::create(&pod(baited)))).is_rejected(&["Service front"]);
    run(enforcing(Case::update(&waiting, &waiting.set(TEMPLATE, baited))))
        .is_rejected(&["Service front"]);
    let unwritten =
        enforcing(Case::create(&waiting.set(TEMPLATE, baited))).option("templates", "never");
    run(unwritten).is_rejected(&["selector of Service front"]);
    for stored in [&waiting, &workload("Deployment")] {
        run(enforcing(Case::update(stored, &waiting.set(TEMPLATE, baited)).undo()))
            .has(TEMPLATE, "{app: web, role: bait, team: new}");
    }
}

#[test]
fn a_pretended_rollback_leaves_no_value_that_a_selector_could_hold_later() {
    let stored =
        selecting("Deployment", "operator: In, values: [old, forged]", "{app: web, team: old}");
    for namespace in ["{team: old}", "{team: new}", "{}"] {
        let case = Case::update(&stored, &stored.set(TEMPLATE, FORGED).set(IMAGE, "web:2")).undo();
        enforcing(case).namespace_labels(namespace).run().has(TEMPLATE, "{app: web, team: old}");
    }
}

#[test]
fn filling_the_annotations_does_not_keep_one_away() {
    let full = pod("{}").annotated("big", &"x".repeat((256 << 10) - 3));
    Case::create(&full)
        .rule("annotations: [{key: note, value: ours}], onHeld: reject")
        .run()
        .is_rejected(&["256 KiB"]);
}

/// Spread constraints that allow both `forged` and `new`, and would lose a Pod at a later relabel.
const LOOSE: [&str; 3] =
    ["operator: Exists", "operator: In, values: [new, forged]", "operator: NotIn, values: [next]"];

fn spread(object: &Value, expression: &str) -> Value {
    let constraints =
        format!("[{{labelSelector: {{matchExpressions: [{{key: team, {expression}}}]}}}}]");
    object.set("/spec/template/spec/topologySpreadConstraints", &constraints)
}

#[test]
fn another_tools_template_has_no_value_that_its_placement_could_hold_later() {
    let owner = "[{apiVersion: example.com/v1, kind: Queue, name: orders}]";
    let plain = workload("ReplicaSet").set("/metadata/ownerReferences", owner);
    let forged = plain.set(TEMPLATE, FORGED);
    enforcing(Case::create(&forged)).run().has(TEMPLATE, FORGED);
    for expression in LOOSE {
        let (placed, both) = (spread(&plain, expression), spread(&forged, expression));
        for case in
            [Case::create(&both), Case::update(&placed, &both), Case::update(&forged, &both)]
        {
            enforcing(case).run().is_rejected(&["\"forged\" but must be \"new\""]);
        }
        let honest = placed.set(TEMPLATE, "{app: web, team: new}");
        for case in [Case::create(&placed), Case::create(&honest), Case::touch(&both)] {
            assert!(enforcing(case).run().is_accepted(), "{expression}");
        }
    }
}

#[test]
fn a_pretended_rollback_or_sync_leaves_no_value_that_a_placement_could_hold_later() {
    let plain = workload("Deployment");
    let forged = plain.set(TEMPLATE, FORGED);
    for expression in LOOSE {
        let both = spread(&forged, expression);
        for stored in [&plain, &forged, &spread(&plain, expression)] {
            let rollback = Case::update(stored, &both.set(IMAGE, "web:2")).undo();
            enforcing(rollback).run().has(TEMPLATE, "{app: web, team: new}");
        }
        enforcing(Case::update(&forged, &both).backfill()).run().is_rejected(&["\"forged\""]);
    }
}
