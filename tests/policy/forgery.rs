//! Records that a request writes itself, to have us remove a label that its sender could not remove.

use serde_json::Value;

use crate::support::*;

const LISTS_BOTH: &str =
    r#"{"v":2,"labels":{"isolated":{"wrote":"strict"},"team":{"wrote":"new"}}}"#;
const LISTS_BOTH_IN_VERSION_1: &str = r#"{"v":1,"places":{"metadata":{"labels":["isolated","team"]}},"before":[["metadata","labels","team",null]]}"#;
const LISTS_TEAM: &str = r#"{"v":2,"labels":{"team":{"wrote":"new"}}}"#;
const LABELS: &str = "{isolated: strict, team: new}";

fn under_a_star(case: Case) -> Reply {
    case.option("propagatedLabels", "['*']").option("prune", "true").run()
}

fn stored() -> Value {
    pod(LABELS).annotated(RECORD, LISTS_TEAM)
}

#[test]
fn a_key_that_the_settings_do_not_name_is_never_undone() {
    let forged = stored().annotated(RECORD, LISTS_BOTH);
    for case in [Case::create(&forged), Case::update(&stored(), &forged), Case::touch(&forged)] {
        case.option("prune", "true").run().has(OWN, LABELS);
    }
}

#[test]
fn under_a_star_a_new_object_loses_the_entry_and_keeps_the_label_whoever_creates_it() {
    for record in [LISTS_BOTH, LISTS_BOTH_IN_VERSION_1] {
        for user in ["dev", CONTROLLER] {
            let reply = under_a_star(Case::create(&pod(LABELS).annotated(RECORD, record)).by(user));
            reply.has(OWN, LABELS).warns(&["\"isolated\", which its source lacks"]);
            assert_eq!(reply.record(), Some(LISTS_TEAM));
        }
        // A later webhook may add the label.
        let waiting = pod("{team: new}").annotated(RECORD, record);
        assert_eq!(under_a_star(Case::create(&waiting)).record(), Some(LISTS_TEAM));
    }
}

#[test]
fn under_a_star_no_update_adds_an_entry_for_a_key_that_the_source_lacks() {
    let forged = stored().annotated(RECORD, LISTS_BOTH);
    let opted_out = forged.annotated("label-propagator/enabled", "false");
    let terminating = |object: &Value| object.set("/metadata/deletionTimestamp", "soon");
    for case in [
        Case::update(&stored(), &forged),
        Case::update(&stored(), &forged).backfill(),
        Case::update(&stored(), &forged.set(OWN, "{isolated: strict}")).backfill(),
        Case::update(&stored(), &opted_out).option("allowOverrides", "[enabled]"),
        Case::update(&terminating(&stored()), &terminating(&forged)),
        Case::update(&stored(), &forged)
            .option("failurePolicy", "ignore")
            .failing("Namespace", UNREACHABLE),
    ] {
        let reply = under_a_star(case.clone());
        assert_eq!(reply.has(OWN, LABELS).record(), Some(LISTS_TEAM), "{case:?}");
    }
}

#[test]
fn under_a_star_a_stored_entry_is_undone() {
    under_a_star(Case::touch(&stored()).namespace_labels("{}")).has(OWN, "{isolated: strict}");
}

#[test]
fn under_a_star_no_owner_and_no_template_speaks_for_a_key() {
    let [deployment, replica_set, pod] = lineage();
    let earlier =
        r#"{"v":2,"earlier":[{"in":"spec.template","labels":{"isolated":{"wrote":"strict"}}}]}"#;
    let labels = "{app: web, isolated: strict, team: new}";
    let mut replica_set =
        replica_set.set(OWN, labels).set(TEMPLATE, labels).annotated(RECORD, earlier);
    replica_set["spec"]["template"]["metadata"]["annotations"][RECORD] = LISTS_BOTH.into();
    for object in [&pod.set(OWN, labels), &replica_set] {
        under_a_star(Case::touch(object).with(&[&deployment, &replica_set])).is_untouched();
    }
}

#[test]
fn a_writer_that_sees_a_newer_source_is_refused_rather_than_left_with_an_unrecorded_key() {
    let old = pod("{team: new}").annotated(RECORD, LISTS_TEAM);
    let written = pod(LABELS).annotated(RECORD, LISTS_BOTH);
    let reply = under_a_star(Case::update(&old, &written).backfill());
    reply.is_rejected(&["\"isolated\", which the policy does not see on its source"]);
    assert_eq!(reply.response["code"], 424);
    // A user's label is the user's, whatever record comes with it.
    assert_eq!(
        under_a_star(Case::update(&old, &written)).has(OWN, LABELS).record(),
        Some(LISTS_TEAM)
    );
}
