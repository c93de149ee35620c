//! Records of version 1 are users' data. They become version 2, and lose nothing on the way.

use propagator_labels::{RemovedKeys, Settings};
use serde_json::Value;

use crate::backing_out::*;
use crate::support::*;
use crate::taking_back::made_by;

const OURS: &str = "{app: web, team: new}";
const CHART: &str = "{app: web, team: chart}";
const ON_A_WORKLOAD: &str = r#"{"v":1,"places":{"metadata":{"labels":["team"]},"spec.template":{"labels":["team"]}},"before":[["metadata","labels","team","own"],["spec.template","labels","team","chart"]],"of":"00"}"#;
/// A Pod took the value in its template for its former one.
const ON_ITS_POD: &str = r#"{"v":1,"places":{"metadata":{"labels":["team"]}},"before":[["metadata","labels","team","new"]]}"#;

fn labelled(kind: &str) -> Value {
    workload(kind).set(OWN, "{team: new}").set(TEMPLATE, OURS).annotated(RECORD, ON_A_WORKLOAD)
}

fn admitted(case: Case, templates: &str) -> Value {
    case.option("prune", "true").option("templates", templates).run().object
}

#[test]
fn the_next_write_turns_it_into_version_2_and_restarts_nothing() {
    for templates in ["always", "onRollout", "never"] {
        let stored = labelled("Deployment");
        let migrated = admitted(Case::touch(&stored), templates);
        assert_eq!(migrated["spec"]["template"], stored["spec"]["template"]);
        assert_eq!(
            migrated["metadata"]["annotations"][RECORD],
            r#"{"v":2,"labels":{"team":{"wrote":"new","was":"own"}},"templates":{"spec.template":{"labels":{"team":{"wrote":"new","was":"chart"}}}}}"#
        );
        for object in [stored, migrated] {
            goes_back_to(&object, &[], "{team: own}");
            assert_eq!(backed_out(&object, &[]).pointer(TEMPLATE), Some(&yaml(CHART)));
        }
    }
}

#[test]
fn what_it_says_of_a_template_moves_there_at_the_next_rollout_and_survives_a_rollback() {
    let stored = labelled("StatefulSet");
    let case = Case::update(&stored, &stored.set(IMAGE, "web:2")).namespace_labels("{team: newer}");
    let rolled = admitted(case, "onRollout");
    assert_eq!(
        rolled["spec"]["template"]["metadata"]["annotations"][RECORD],
        r#"{"v":2,"labels":{"team":{"wrote":"newer","was":"chart"}}}"#
    );

    let sent = rolled.set("/spec/template", &stored["spec"]["template"].to_string());
    let undone = admitted(
        Case::update(&rolled, &sent).undo().namespace_labels("{team: newer}"),
        "onRollout",
    );
    assert_eq!(undone["spec"], stored["spec"]);
    assert_eq!(backed_out(&undone, &[]).pointer(TEMPLATE), Some(&yaml(CHART)));

    let made = Case::create(&pod(OURS).owned_by(&undone))
        .with(&[&undone])
        .namespace_labels("{team: newer}");
    goes_back_to(&admitted(made, "onRollout"), &[&undone], CHART);
}

#[test]
fn the_pods_and_the_replica_set_get_the_former_value_of_their_template() {
    let stored = labelled("Deployment");
    for deployment in [admitted(Case::touch(&stored), "onRollout"), stored] {
        let [replica_set, new_pod] = made_by(&deployment);
        let owners = [&replica_set, &deployment];
        let old_pod = new_pod.annotated(RECORD, ON_ITS_POD);
        let relabel = |pod| {
            admitted(Case::touch(pod).with(&owners).namespace_labels("{team: newer}"), "onRollout")
        };
        for pod in [&relabel(&old_pod), &relabel(&new_pod), &old_pod, &new_pod] {
            goes_back_to(pod, &owners, CHART);
            let lost = admitted(Case::touch(pod).with(&owners).namespace_labels("{}"), "onRollout");
            assert_eq!(lost["metadata"]["labels"], yaml(CHART));
        }
        assert_eq!(backed_out(&replica_set, &[&deployment])["metadata"]["labels"], yaml(CHART));
    }
}

#[test]
fn a_value_that_was_pruned_comes_back_but_starts_no_rollout() {
    let pruned = r#"{"v":1,"places":{},"removed":[["spec.template","labels","team","new"]],"before":[["metadata","labels","team","own"],["spec.template","labels","team","chart"]]}"#;
    let stored = workload("Deployment").set(OWN, "{}").annotated(RECORD, pruned);
    let migrated = admitted(Case::touch(&stored).namespace_labels("{}"), "always");
    assert_eq!(migrated["spec"]["template"], stored["spec"]["template"]);
    assert_eq!(migrated["metadata"]["labels"], yaml("{team: own}"));
    let labelled_again = admitted(Case::touch(&migrated), "always");
    for object in [stored.set(TEMPLATE, OURS), stored, migrated, labelled_again] {
        assert_eq!(backed_out(&object, &[]).pointer(TEMPLATE), Some(&yaml(CHART)));
    }
}

#[test]
fn a_key_without_a_former_value_is_removed_and_counted() {
    let stored = pod("{team: new}")
        .annotated(RECORD, r#"{"v":1,"places":{"metadata":{"labels":["team"]}}}"#);
    for object in [admitted(Case::touch(&stored), "always"), stored] {
        let (result, decision) =
            removed(RemovedKeys::Recorded, &Settings::without_rules(), &object, &[]);
        assert_eq!(result["metadata"]["labels"], yaml("{}"));
        assert_eq!(decision.removals_without_a_former_value, 1);
    }
}

#[test]
fn a_value_that_the_user_sends_is_theirs_although_we_once_wrote_it() {
    let stored = labelled("StatefulSet");
    let lost = |case: Case| admitted(case.namespace_labels("{}"), "onRollout");
    let pruned = lost(Case::update(&stored, &stored.set(IMAGE, "web:2")));
    assert_eq!(pruned.pointer(TEMPLATE), Some(&yaml(CHART)));
    let chosen = lost(Case::update(&pruned, &pruned.set(TEMPLATE, OURS)));
    assert_eq!(
        lost(Case::update(&chosen, &chosen.set(IMAGE, "web:3"))).pointer(TEMPLATE),
        Some(&yaml(OURS))
    );
}

#[test]
fn a_restore_of_an_old_backup_is_left_as_it_was_saved() {
    let restored = labelled("Deployment").set(OWN, "{team: new, velero.io/restore-name: monday}");
    Case::create(&restored).option("prune", "true").run().is_untouched();
}
