//! Records that a request writes itself, to have `prune` remove a label that was never ours.

use serde_json::Value;

use crate::support::*;

const LISTS_BOTH: &str = r#"{"v":1,"places":{"metadata":{"labels":["isolated","team"]}}}"#;
const LISTS_TEAM: &str = r#"{"v":1,"places":{"metadata":{"labels":["team"]}}}"#;
const LABELS: &str = "{isolated: strict, team: new}";

fn pruning(case: Case) -> Reply {
    case.option("prune", "true").run()
}

fn stored() -> Value {
    pod(LABELS).annotated(RECORD, LISTS_TEAM)
}

#[test]
fn no_update_adds_a_key_that_no_rule_names() {
    let forged = stored().annotated(RECORD, LISTS_BOTH);
    let opted_out = forged.annotated("label-propagator/enabled", "false");
    let terminating = |object: &Value| object.set("/metadata/deletionTimestamp", "soon");
    for case in [
        Case::update(&stored(), &forged),
        Case::update(&stored(), &forged).backfill(),
        Case::update(&stored(), &forged.set(OWN, "{isolated: strict, team: forged}")).backfill(),
        Case::update(&stored(), &opted_out).option("allowOverrides", "[enabled]"),
        Case::update(&terminating(&stored()), &terminating(&forged)),
        Case::update(&stored(), &forged)
            .option("failurePolicy", "ignore")
            .failing("Namespace", UNREACHABLE),
    ] {
        let reply = pruning(case.clone());
        assert_eq!(reply.has(OWN, LABELS).record(), Some(LISTS_TEAM), "{case:?}");
    }
}

#[test]
fn a_new_object_loses_the_entry_and_keeps_the_label_whoever_creates_it() {
    let forged = pod(LABELS).annotated(RECORD, LISTS_BOTH);
    for user in ["dev", CONTROLLER] {
        let reply = pruning(Case::create(&forged).by(user));
        reply.has(OWN, LABELS).warns(&["\"isolated\", which no rule names"]);
        assert_eq!(reply.record(), Some(LISTS_TEAM));
    }
}

#[test]
fn a_forged_former_value_is_dropped_too() {
    let remembering =
        r#"{"v":1,"places":{},"removed":[["spec.template","labels","isolated","strict"]]}"#;
    let old = workload("Deployment");
    let reply = pruning(Case::update(&old, &old.annotated(RECORD, remembering)).backfill());
    assert_eq!(reply.record(), None);
}

#[test]
fn a_replica_set_may_hold_only_what_its_deployment_recorded() {
    let [deployment, replica_set, _] = lineage();
    let record = r#"{"v":1,"places":{"spec.template":{"labels":["isolated"]}}}"#;
    let copying = || Case::update(&replica_set, &replica_set.annotated(RECORD, record));
    assert_eq!(pruning(copying().with(&[&deployment])).record(), None);
    let recording = deployment.annotated(RECORD, record);
    assert_eq!(pruning(copying().with(&[&recording])).record(), Some(record));
    assert_eq!(pruning(copying().by(CONTROLLER).with(&[&deployment])).record(), Some(record));
}

#[test]
fn a_key_that_left_the_settings_stays_recorded_while_it_is_held() {
    let old = pod("{former: value}").annotated(RECORD, &LISTS_TEAM.replace("team", "former"));
    let both = LISTS_BOTH.replace("isolated", "former");
    let sent = old.set(OWN, "{former: value, team: new}").annotated(RECORD, &both);
    pruning(Case::update(&old, &sent).backfill()).is_untouched();
}

#[test]
fn a_writer_with_other_settings_is_refused_rather_than_left_with_an_unrecorded_key() {
    let old = pod("{team: new}").annotated(RECORD, LISTS_TEAM);
    let written = pod(LABELS).annotated(RECORD, LISTS_BOTH);
    let reply = pruning(Case::update(&old, &written).backfill());
    reply.is_rejected(&["\"isolated\", which no rule of the policy names"]);
    assert_eq!(reply.response["code"], 424);
    // A user's label is the user's, whatever record comes with it.
    assert_eq!(pruning(Case::update(&old, &written)).has(OWN, LABELS).record(), Some(LISTS_TEAM));
}
