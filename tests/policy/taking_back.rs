//! What `remove` puts back, and what `sync --adopt` makes ours.

use propagator_labels::{RemovedKeys, adopt};
use serde_json::Value;

use crate::backing_out::*;
use crate::support::*;

const CHART: &str = "{app: web, team: chart}";

fn admitted(case: Case) -> Value {
    let reply = case.run();
    assert!(reply.is_accepted(), "{}", reply.response);
    reply.object
}

/// Returns the ReplicaSet and the Pod that Kubernetes makes of `deployment`.
pub fn made_by(deployment: &Value) -> [Value; 2] {
    let [_, mut replica_set, mut pod] = lineage();
    let template = &deployment["spec"]["template"];
    replica_set["spec"]["template"] = template.clone();
    replica_set["metadata"]["labels"] = template["metadata"]["labels"].clone();
    replica_set["metadata"]["annotations"] = deployment["metadata"]["annotations"].clone();
    for field in ["labels", "annotations"] {
        pod["metadata"][field] = template["metadata"][field].clone();
    }
    [replica_set, pod]
}

#[test]
fn another_value_the_same_value_and_nothing_all_come_back() {
    for labels in ["{team: chart}", "{team: new}", "{}"] {
        let created = admitted(Case::create(&pod(labels)));
        let relabelled = admitted(Case::touch(&created).namespace_labels("{team: newer}"));
        let caught_up = admitted(Case::touch(&pod(labels)));
        for stored in [created, relabelled, caught_up] {
            goes_back_to(&stored, &[], labels);
        }
    }
}

#[test]
fn the_former_value_follows_what_the_user_sends_and_a_repeat_changes_nothing() {
    let installed = admitted(Case::create(&pod("{team: first}")));
    let upgraded = admitted(Case::update(&installed, &installed.set(OWN, "{team: second}")));
    goes_back_to(&upgraded, &[], "{team: second}");
    assert_eq!(admitted(Case::update(&upgraded, &upgraded.set(OWN, "{team: second}"))), upgraded);
    goes_back_to(&admitted(Case::update(&upgraded, &pod("{}"))), &[], "{}");
}

#[test]
fn a_value_that_on_missing_took_off_comes_back_too() {
    let removing = |case: Case| case.rule("labels: [team], onMissing: remove");
    let removed = admitted(removing(Case::create(&pod("{team: chart}"))).namespace_labels("{}"));
    assert_eq!(removed["metadata"]["labels"], yaml("{}"));
    goes_back_to(&removed, &[], "{team: chart}");
    goes_back_to(&admitted(removing(Case::touch(&removed))), &[], "{team: chart}");
}

#[test]
fn a_listed_key_is_undone_where_it_is_ours_and_known_to_be_foreign_elsewhere() {
    let under_two_keys =
        Case::create(&pod("{team: mine}")).option("propagatedLabels", "[team, tier]");
    let ours = admitted(under_two_keys.namespace_labels("{team: new, tier: gold}"));
    let listed = |stored| {
        let (result, decision) = removed(
            RemovedKeys::Listed(vec!["team".into()]),
            &settings("propagatedLabels: [a]"),
            stored,
            &[],
        );
        (result["metadata"]["labels"].clone(), decision.removes_what_is_not_ours)
    };
    assert_eq!(listed(&ours), (yaml("{team: mine, tier: gold}"), false));
    assert_eq!(listed(&pod("{team: mine}")), (yaml("{}"), true));
}

#[test]
fn with_settings_only_their_keys_are_taken_back_and_the_others_are_named() {
    let both = Case::create(&pod("{}")).option("propagatedLabels", "[team, tier]");
    let stored = admitted(both.namespace_labels("{team: new, tier: gold}"));
    let (result, decision) =
        removed(RemovedKeys::Named, &settings("propagatedLabels: [team]"), &stored, &[]);
    assert_eq!(result["metadata"]["labels"], yaml("{tier: gold}"));
    assert_eq!(decision.unnamed_keys, ["tier"]);
}

#[test]
fn what_a_workload_made_brings_its_own_record() {
    for chart in [CHART, "{app: web}"] {
        let deployment = admitted(Case::create(&workload("Deployment").set(TEMPLATE, chart)));
        let [replica_set, pod] = made_by(&deployment);
        let clean = backed_out(&deployment, &[]);
        assert!(!clean.to_string().contains(RECORD), "{clean}");
        assert_eq!(clean.pointer(TEMPLATE), Some(&yaml(chart)));
        goes_back_to(&pod, &[&replica_set, &clean], chart);
        goes_back_to(&replica_set, &[&clean], chart);

        let rolled_back = clean.set("/spec/template", &replica_set["spec"]["template"].to_string());
        assert_eq!(backed_out(&rolled_back, &[]).pointer(TEMPLATE), Some(&yaml(chart)));
    }
}

#[test]
fn a_replica_set_that_is_older_than_we_are_goes_back_to_its_own_template() {
    let [deployment, replica_set, pod] = lineage();
    let replica_set = replica_set.set(OWN, "{app: web, team: new, by: hand}").set(TEMPLATE, CHART);
    let pod = admitted(Case::touch(&pod.set(OWN, CHART)).with(&[&replica_set]));
    goes_back_to(&replica_set, &[&deployment, &pod], "{app: web, team: chart, by: hand}");
}

#[test]
fn an_old_replica_set_loses_an_annotation_that_was_undone_on_its_deployment() {
    let noting = Case::create(&workload("Deployment")).option("propagatedAnnotations", "[note]");
    let first = admitted(noting.namespace("annotations", "{note: ours}"));
    let second = admitted(Case::touch(&first).option("retired", "[note]"));
    // The Deployment overwrites the record on its ReplicaSet, and leaves the annotation there.
    let [replica_set, _] = made_by(&first);
    let record = second["metadata"]["annotations"][RECORD].as_str().unwrap();
    let result = backed_out(&replica_set.annotated(RECORD, record), &[&second]);
    assert_eq!(result["metadata"]["annotations"], yaml("{}"));
}

#[test]
fn a_replica_set_keeps_the_copies_that_its_deployment_would_write_again() {
    let noting = Case::create(&workload("Deployment")).option("propagatedAnnotations", "[note]");
    let deployment = admitted(noting.namespace("annotations", "{note: ours}"));
    let [replica_set, _] = made_by(&deployment);
    let (result, _) = removed(
        RemovedKeys::Named,
        &settings("propagatedLabels: [team]"),
        &replica_set,
        &[&deployment],
    );
    assert_eq!(result["metadata"]["annotations"], replica_set["metadata"]["annotations"]);
}

#[test]
fn an_operators_workload_loses_what_we_gave_it_and_keeps_its_own() {
    let database =
        yaml("{apiVersion: example.com/v1, kind: Database, metadata: {name: db, uid: a}}");
    let operated = workload("StatefulSet").owned_by(&database);
    let pod = admitted(Case::create(&pod("{}")));
    let ours = operated.set(OWN, "{team: new}");
    goes_back_to(&ours, &[&database, &pod], "{}");
    let (by_settings, _) =
        removed(RemovedKeys::Named, &settings("propagatedLabels: [team]"), &ours, &[&database]);
    assert_eq!(by_settings["metadata"]["labels"], yaml("{}"));

    goes_back_to(&operated.set(OWN, "{team: theirs}"), &[&database, &pod], "{team: theirs}");
    goes_back_to(&ours.set(TEMPLATE, "{app: web, team: new}"), &[&database, &pod], "{team: new}");
}

#[test]
fn an_operators_workload_loses_a_key_that_no_record_knows_only_if_nobody_else_has_sent_it() {
    let database =
        yaml("{apiVersion: example.com/v1, kind: Database, metadata: {name: db, uid: a}}");
    let stale = workload("StatefulSet").owned_by(&database).set(OWN, "{team: old}");
    let of_spec = "{manager: operator, fieldsV1: {'f:spec': {}}}";
    let claimed_by = |manager: &str| {
        let labels = "{'f:metadata': {'f:labels': {'f:team': {}}}}";
        format!("[{of_spec}, {{manager: {manager}, fieldsV1: {labels}}}]")
    };
    let named = "propagatedLabels: [team]";
    let retired = "{propagatedLabels: [x], retired: [team]}";
    for (text, managed_fields, left) in [
        (named, format!("[{of_spec}]"), "{}"),
        (retired, format!("[{of_spec}]"), "{}"),
        (retired, claimed_by("label-propagator"), "{}"),
        (retired, claimed_by("operator"), "{team: old}"),
        (retired, "[]".to_owned(), "{team: old}"),
        ("propagatedLabels: ['*']", format!("[{of_spec}]"), "{team: old}"),
    ] {
        let stored = stale.set("/metadata/managedFields", &managed_fields);
        let (result, _) = removed(RemovedKeys::Named, &settings(text), &stored, &[&database]);
        assert_eq!(result["metadata"]["labels"], yaml(left), "{text} {managed_fields}");
    }
}

#[test]
fn a_former_value_that_the_api_server_would_refuse_is_never_put_back() {
    let record = r#"{"v":2,"labels":{"team":{"wrote":"new","was":"no label"}}}"#;
    for sent in [pod("{team: no label}"), pod("{team: new}").annotated(RECORD, record)] {
        goes_back_to(&admitted(Case::create(&sent)), &[], "{}");
    }
}

#[test]
fn a_restore_brings_the_former_values_along() {
    let saved = admitted(Case::create(&pod("{team: chart}")).namespace_labels("{team: first}"));
    let restored =
        admitted(Case::create(&saved.set(OWN, "{team: first, velero.io/restore-name: monday}")));
    goes_back_to(&restored, &[], "{team: chart, velero.io/restore-name: monday}");

    let saved = admitted(
        Case::create(&workload("Deployment").set(TEMPLATE, CHART))
            .namespace_labels("{team: first}"),
    );
    let restored = admitted(Case::create(&saved.set(OWN, "{velero.io/restore-name: monday}")));
    assert_eq!(restored["spec"], saved["spec"]);
    assert_eq!(backed_out(&restored, &[]).pointer(TEMPLATE), Some(&yaml(CHART)));
}

#[test]
fn adopting_makes_a_right_value_ours_and_restarts_nothing() {
    let labels = "{app: web, team: new}";
    let stored = workload("Deployment").set(OWN, labels).set(TEMPLATE, labels);
    assert_eq!(backed_out(&stored, &[]), stored);

    let settings = settings("propagatedLabels: [team]");
    let adopted = |object| {
        written(&settings, object, &[], true, |attributes, cluster| {
            adopt(&settings, attributes, cluster)
        })
        .0
    };
    let ours = adopted(&stored);
    assert_eq!(ours["spec"], stored["spec"]);
    assert_eq!(adopted(&ours), ours);
    Case::update(&stored, &ours).backfill().run().is_untouched();
    goes_back_to(&ours, &[], "{app: web}");
    assert_eq!(backed_out(&ours, &[]).pointer(TEMPLATE), Some(&yaml("{app: web}")));

    let [replica_set, pod] = made_by(&ours);
    let case = Case::create(&pod).option("prune", "true").namespace_labels("{}");
    case.with(&[&replica_set, &ours]).run().has(OWN, "{app: web}");
}
