//! Objects that are being deleted, and those that only say so.

use serde_json::Value;

use crate::support::*;

const FINALIZERS: &str = "/metadata/finalizers";

fn terminating(object: &Value) -> Value {
    object.set("/metadata/deletionTimestamp", "'2026-01-01T00:00:00Z'").set(FINALIZERS, "[a, b]")
}

fn enforcing(case: Case) -> Case {
    let rule = "labels: [team], onConflict: reject, onMissing: remove, onHeld: reject";
    case.rule(rule)
}

#[test]
fn a_deletion_timestamp_on_a_new_object_counts_only_in_an_audit() {
    let claiming = terminating(&pod("{}"));
    Case::create(&claiming).run().has(OWN, "{team: new}");
    Case::create(&claiming).request("/userInfo", "{}").run().is_untouched();
    let pinning = terminating(&service("{team: forged}"));
    enforcing(Case::create(&pinning)).run().is_rejected(&["which the selector does not allow"]);
}

#[test]
fn a_changed_key_is_judged_and_no_other_catches_up() {
    let old = terminating(&pod("{team: new}"));
    for labels in ["{team: forged}", "{}"] {
        let case =
            Case::update(&old, &old.set(OWN, labels)).namespace_labels("{team: new, tier: gold}");
        case.option("propagatedLabels", "[team, tier]").run().has(OWN, "{team: new}").is_silent();
    }
    let forging = Case::update(&old, &old.set(OWN, "{team: forged}"));
    enforcing(forging).run().is_rejected(&["must be \"new\""]);
}

#[test]
fn a_change_of_other_labels_needs_no_look_up() {
    let old = terminating(&pod("{team: old}"));
    let case = Case::update(&old, &old.set(OWN, "{team: old, draining: now}"));
    enforcing(case).run().is_untouched().is_silent().read(&[]);
}

#[test]
fn a_changed_selector_is_judged() {
    let old = terminating(&service("{app: web}"));
    let case = Case::update(&old, &old.set("/spec/selector", "{team: forged}"));
    enforcing(case).run().is_rejected(&["which the selector does not allow"]);
}

#[test]
fn a_terminating_service_holds_no_label() {
    let front = service("{team: old}");
    let case = || Case::create(&pod("{team: old}"));
    case().with(&[&front]).run().is_untouched();
    case().with(&[&terminating(&front)]).run().has(OWN, "{team: new}");
}

#[test]
fn removing_a_finalizer_passes_and_takes_no_forged_value_along() {
    let old = terminating(&pod("{team: new}"));
    let sent = old.set(FINALIZERS, "[b]").set(OWN, "{team: forged, mine: kept}");
    let case = enforcing(Case::update(&old, &sent));
    for case in [case.clone(), case.failing("Namespace", UNREACHABLE)] {
        let reply = case.run();
        reply.has(FINALIZERS, "[b]").has(OWN, "{team: new, mine: kept}").warns(&["finalizer"]);
    }
}

#[test]
fn a_put_that_leaves_the_timestamp_out_still_removes_its_finalizer() {
    let manifest = pod("{team: old}");
    let case = Case::update(&terminating(&manifest), &manifest).failing("Namespace", UNREACHABLE);
    case.run().is_untouched().is_silent().read(&[]);
}
