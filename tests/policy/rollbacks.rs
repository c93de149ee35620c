//! `kubectl rollout undo`, and what `prune` remembers for it.

use serde_json::Value;

use crate::support::*;

const OLD: &str = "{app: web, team: old}";
const NEW: &str = "{app: web, team: new}";

fn revision(image: &str, labels: &str) -> Value {
    workload("Deployment").set(OWN, "{team: new}").set(IMAGE, image).set(TEMPLATE, labels)
}

fn on_rollout(case: Case) -> Case {
    case.option("templates", "onRollout")
}

#[test]
fn a_rollback_is_left_as_sent_and_never_rejected() {
    for (current, earlier) in [(NEW, OLD), (OLD, OLD), (NEW, "{app: web}")] {
        let case = Case::update(&revision("web:2", current), &revision("web:1", earlier)).undo();
        let rejecting =
            case.rule("labels: [team], onConflict: reject, onMissing: reject, onHeld: reject");
        on_rollout(rejecting.clone()).run().is_untouched().is_silent();
        on_rollout(rejecting.clone()).failing("Namespace", UNREACHABLE).run().is_untouched();
        rejecting.option("templates", "always").run().has(TEMPLATE, NEW);
    }
}

#[test]
fn a_request_that_names_its_manager_or_has_no_options_is_no_rollback() {
    let case = Case::update(&revision("web:2", NEW), &revision("web:1", OLD));
    for case in [case.clone().request("/options/fieldManager", "kubectl-replace"), case] {
        on_rollout(case.rule("labels: [team], onConflict: reject")).run().is_rejected(&["must be"]);
    }
}

#[test]
fn dropping_our_keys_alone_starts_no_rollout_unless_it_undoes_a_sync() {
    let (stored, manifest) = (revision("web:1", NEW), revision("web:1", "{app: web}"));
    on_rollout(Case::update(&stored, &manifest).undo()).run().has(TEMPLATE, NEW);
    let synced = stored
        .set("/metadata/managedFields", "[{manager: label-propagator, fieldsV1: {'f:spec': {}}}]");
    on_rollout(Case::update(&synced, &manifest).undo()).run().is_untouched();
}

#[test]
fn a_rollback_gains_nothing_in_the_objects_own_metadata() {
    let stored = revision("web:2", NEW).annotated("note", "new");
    let undo = |sent: Value| {
        let rule = "labels: [team], annotations: [note], onConflict: reject, onMissing: reject";
        on_rollout(Case::update(&stored, &sent.set(IMAGE, "web:1")).undo().rule(rule))
    };
    let noted = |case: Case| case.namespace("annotations", "{note: new}").run();
    noted(undo(stored.set(OWN, "{team: forged}"))).is_rejected(&["forged"]);
    noted(undo(stored.annotated("note", "old"))).has("/metadata/annotations", "{note: new}");
    undo(stored.annotated("note", "forged")).run().has("/metadata/annotations", "{note: new}");
}

/// The object as it is stored after an UPDATE under `prune`, while the namespace has `labels`.
fn pruned(case: Case, labels: &str) -> Value {
    on_rollout(case.option("prune", "true").namespace_labels(labels)).run().object
}

/// Three revisions of a StatefulSet: with `team: a`, with `team: b`, and after the key was pruned.
fn history() -> [Value; 3] {
    let first = pruned(Case::create(&workload("StatefulSet")), "{team: a}");
    let second = pruned(Case::update(&first, &first.set(IMAGE, "web:2")), "{team: b}");
    let third = pruned(Case::update(&second, &second.set(IMAGE, "web:3")), "{}");
    assert_eq!(third.pointer(TEMPLATE), Some(&yaml("{app: web}")));
    [first, second, third]
}

fn with_template(stored: &Value, of: &Value) -> Value {
    stored.set("/spec/template", &of["spec"]["template"].to_string())
}

#[test]
fn a_pruned_key_that_a_rollback_brings_back_is_still_ours() {
    let [first, second, third] = history();
    for earlier in [first, second] {
        let undone = pruned(Case::update(&third, &with_template(&third, &earlier)).undo(), "{}");
        assert_eq!(undone["spec"], earlier["spec"]);
        let mut made = pod("{}");
        made["metadata"] = earlier["spec"]["template"]["metadata"].clone();
        assert_eq!(pruned(Case::create(&made), "{}").pointer(OWN), Some(&yaml("{app: web}")));
        let next = pruned(Case::update(&undone, &undone.set(IMAGE, "web:4")), "{}");
        assert_eq!(next.pointer(TEMPLATE), Some(&yaml("{app: web}")));
    }
}

#[test]
fn a_value_that_the_user_gives_a_pruned_key_is_theirs() {
    let [_, second, third] = history();
    let own_value = Case::update(&third, &third.set(TEMPLATE, "{app: web, team: mine}")).undo();
    let applied = Case::update(&third, &without_records(&with_template(&third, &second)));
    for case in [own_value, applied] {
        let labels = case.request["object"].pointer(TEMPLATE).unwrap().clone();
        let stored = pruned(case, "{}");
        let made = pruned(
            Case::create(&pod(&labels.to_string()).owned_by(&stored)).with(&[&stored]),
            "{}",
        );
        assert_eq!(made.pointer(OWN), Some(&labels));
    }
}

#[test]
fn an_annotation_that_an_old_replica_set_hands_back_is_pruned_again() {
    let long = "x".repeat(500);
    let run = |case: Case| case.settings("{propagatedAnnotations: [note], prune: true}");
    let first = run(Case::create(&workload("Deployment")))
        .namespace("annotations", &format!("{{note: {long}}}"))
        .run()
        .object;
    let second = run(Case::update(&first, &first.set(IMAGE, "web:2"))).run();
    assert!(second.record().unwrap().len() < 200);
    let sent = first.set("/metadata/annotations", &format!("{{note: {long}}}"));
    run(Case::update(&second.object, &sent).undo()).run().has("/metadata/annotations/note", "null");
}

#[test]
fn a_rollback_keeps_the_former_value_of_the_deployments_own_label() {
    let admit = |case: Case| on_rollout(case).run().object;
    let first = admit(Case::create(&workload("Deployment").set(OWN, "{team: first}")));
    let second = admit(Case::update(&first, &first.set(OWN, "{team: second}").set(IMAGE, "web:2")));
    // kubectl takes the annotations from the old ReplicaSet, the record among them.
    let undone = on_rollout(Case::update(&second, &first).undo()).run();
    assert_eq!(
        undone.record(),
        Some(r#"{"v":2,"labels":{"team":{"wrote":"new","was":"second"}}}"#)
    );
    assert_eq!(undone.object["spec"], first["spec"]);
}
