//! What `prune` and `retired` undo.

use serde_json::Value;

use crate::support::*;

fn pruning(case: Case) -> Case {
    case.option("prune", "true")
}

/// `object` as it is stored after its creation.
fn created(object: &Value) -> Value {
    Case::create(object).run().object
}

#[test]
fn a_key_whose_source_loses_it_goes_back_to_what_it_was() {
    for labels in ["{team: mine}", "{}"] {
        let lost = Case::touch(&created(&pod(labels))).namespace_labels("{}");
        lost.clone().option("prune", "false").run().is_untouched();
        assert_eq!(lost.run().has(OWN, labels).record(), None);
    }
}

#[test]
fn a_key_is_undone_when_its_rule_stops_matching_or_its_team_stops_choosing_it() {
    for rule in
        ["labels: [team], match: {namespaces: [other]}", "labels: [team], selfService: true"]
    {
        pruning(Case::touch(&created(&pod("{}"))).rule(rule)).run().has(OWN, "{}");
    }
}

#[test]
fn a_misspelt_key_removes_nothing() {
    for misspelt in ["[taem]", "[Team]", "[taem*]"] {
        let case = Case::touch(&created(&pod("{}"))).option("propagatedLabels", misspelt);
        pruning(case).run().is_untouched();
    }
}

#[test]
fn a_key_is_retired_in_one_step_without_a_restart() {
    let deployment = created(&workload("Deployment"));
    for retired in ["[team]", "[te*]"] {
        let retiring = |case: Case| {
            case.settings(&format!("{{retired: {retired}, templates: onRollout}}"))
                .namespace_labels("{}")
        };
        let waiting = retiring(Case::touch(&deployment)).run();
        assert_eq!(
            waiting.has(OWN, "{}").object["spec"]["template"],
            deployment["spec"]["template"]
        );

        let mut made = pod("{}");
        made["metadata"] = deployment["spec"]["template"]["metadata"].clone();
        assert_eq!(retiring(Case::create(&made)).run().has(OWN, "{app: web}").record(), None);
        retiring(Case::create(&pod("{team: mine}"))).run().is_untouched();

        let rolled =
            retiring(Case::update(&waiting.object, &waiting.object.set(IMAGE, "web:2"))).run();
        assert_eq!(rolled.has(TEMPLATE, "{app: web}").template_record(), None);
    }
}

#[test]
fn a_key_cannot_be_both_written_and_retired() {
    assert_refused(&[
        ("{propagatedLabels: [team], retired: [team]}", "retired[0]: \"team\" is also written"),
        (
            "{propagatedLabels: [a.io/*], retired: [a.io/old]}",
            "retired[0]: \"a.io/old\" is also written",
        ),
        ("{retired: [not a key]}", "retired[0]: "),
    ]);
}

#[test]
fn a_renamed_key_moves() {
    let case = Case::touch(&created(&pod("{}"))).rule("labels: [{key: squad, fromLabel: team}]");
    case.option("retired", "[team]").run().has(OWN, "{squad: new}");
}

#[test]
fn two_policies_that_share_the_record_leave_each_others_keys() {
    let under = |case: Case, key: &str, labels: &str| {
        pruning(case.option("propagatedLabels", &format!("[{key}]"))).namespace_labels(labels).run()
    };
    let both = "{team: new, tier: gold}";
    let first = under(Case::create(&pod("{tier: mine}")), "team", both);
    let stored = under(Case::create(&first.object), "tier", both).has(OWN, both).object.clone();
    for key in ["team", "tier"] {
        under(Case::touch(&stored), key, both).is_untouched();
    }
    let pruned = under(Case::touch(&stored), "tier", "{}");
    assert_eq!(pruned.has(OWN, "{team: new, tier: mine}").record(), first.record());
}

#[test]
fn an_update_that_drops_the_record_hides_nothing() {
    let stored = created(&pod("{}"));
    let case = Case::update(&stored, &without_records(&stored));
    pruning(case).namespace_labels("{}").run().has(OWN, "{}");
}

#[test]
fn nothing_is_undone_for_a_suspended_rule_or_after_a_failed_look_up() {
    let stored = created(&pod("{}"));
    for rule in [
        "labels: [team], suspend: true",
        "labels: [team], from: service",
        "labels: [team], from: node",
    ] {
        pruning(Case::touch(&stored).rule(rule)).run().is_untouched();
    }
    pruning(Case::touch(&stored)).failing("Namespace", UNREACHABLE).run().is_untouched();
}

#[test]
fn a_value_that_the_user_chose_is_not_ours() {
    let keep = |case: Case| pruning(case.rule("labels: [team], onConflict: keep")).run();
    let defaulted = keep(Case::create(&pod("{}")));
    assert!(defaulted.record().is_some());
    let taken_over = Case::update(&defaulted.object, &defaulted.object.set(OWN, "{team: mine}"));
    assert_eq!(keep(taken_over).has(OWN, "{team: mine}").record(), None);
}

#[test]
fn a_manifest_that_repeats_the_value_costs_no_rollout_when_the_namespace_loses_it() {
    let stored = created(&workload("Deployment").set(TEMPLATE, "{app: web, team: new}"));
    let reply = pruning(Case::touch(&stored)).namespace_labels("{}").run();
    assert_eq!(reply.is_silent().object["spec"]["template"], stored["spec"]["template"]);
}

#[test]
fn a_manifest_that_is_sent_again_starts_no_rollout_while_its_key_waits_to_be_undone() {
    for labels in ["{app: web}", "{app: web, team: mine}"] {
        let manifest = workload("Deployment").set(TEMPLATE, labels);
        let stored = created(&manifest);
        let case = pruning(Case::update(&stored, &manifest)).option("templates", "onRollout");
        assert_eq!(case.namespace_labels("{}").run().object["spec"], stored["spec"]);
    }
}

#[test]
fn a_value_that_on_missing_would_refuse_is_not_put_back() {
    let case =
        Case::touch(&created(&pod("{team: mine}"))).rule("labels: [team], onMissing: reject");
    let reply = pruning(case).namespace_labels("{}").run();
    let record = r#"{"v":2,"labels":{"team":{"wrote":null,"was":"mine"}}}"#;
    assert_eq!(reply.has(OWN, "{}").record(), Some(record));
}

#[test]
fn a_replica_sets_own_labels_go_by_its_template() {
    let [deployment, replica_set, _] = lineage();
    for chart in ["{app: web, team: chart}", "{app: web}"] {
        let ours = created(&deployment.set(TEMPLATE, chart))["spec"]["template"].to_string();
        let relabelled = replica_set.set(OWN, "{app: web, team: newer}");
        for stored in [relabelled.set("/spec/template", &ours), relabelled.set(TEMPLATE, chart)] {
            let case = pruning(Case::touch(&stored)).namespace_labels("{}").with(&[&deployment]);
            assert_eq!(case.run().has(OWN, chart).record(), None);
        }
    }
}

#[test]
fn a_replica_set_loses_an_annotation_when_its_deployment_overwrites_the_entry() {
    let [deployment, replica_set, _] = lineage();
    let record = r#"{"v":2,"annotations":{"note":{"wrote":"ours"}}}"#;
    let stored = replica_set.annotated("note", "ours").annotated(RECORD, record);
    let overwritten = stored.annotated(RECORD, r#"{"v":2,"labels":{"team":{"wrote":"new"}}}"#);
    let run = |sent| {
        let case =
            Case::update(&stored, sent).settings("{propagatedAnnotations: [note], prune: false}");
        case.with(&[&deployment]).run()
    };
    assert_eq!(run(&overwritten).object["metadata"]["annotations"].get("note"), None);
    run(&stored).is_untouched();
}

#[test]
fn a_key_of_the_workloads_own_metadata_does_not_cost_its_pods_theirs() {
    let [deployment, replica_set, pod] = lineage();
    let record = r#"{"v":2,"labels":{"team":{"wrote":"mine"}}}"#;
    let mine = "{app: web, team: mine}";
    let deployment = deployment.set(OWN, mine).annotated(RECORD, record);
    let replica_set = replica_set.set(OWN, mine).set(TEMPLATE, mine).annotated(RECORD, record);
    for owned in [&replica_set, &pod.set(OWN, mine)] {
        let case =
            Case::touch(owned).rule("labels: [team], cascade: false, match: {kinds: [Deployment]}");
        pruning(case).with(&[&deployment, &replica_set]).run().is_untouched();
    }
}

#[test]
fn a_job_loses_the_label_that_it_took_from_its_template() {
    let cron_job = created(&workload("CronJob"));
    let template = &cron_job["spec"]["jobTemplate"]["spec"]["template"];
    let job = workload("Job").set("/spec/template", &template.to_string()).owned_by(&cron_job);
    let case = Case::touch(&job.set(OWN, "{app: web, team: new}")).with(&[&cron_job]);
    pruning(case).namespace_labels("{}").run().has(OWN, "{app: web}");
}

#[test]
fn the_record_that_argo_copies_from_a_rollout_is_never_rewritten() {
    let record = r#"{"v":2,"labels":{"team":{"wrote":"new"}}}"#;
    let rollout = workload("Deployment").set("/apiVersion", "argoproj.io/v1alpha1");
    let rollout = rollout.set("/kind", "Rollout").annotated(RECORD, record);
    let replica_set = workload("ReplicaSet").set(OWN, "{app: web, team: new}").owned_by(&rollout);
    let case = Case::touch(&replica_set.annotated(RECORD, record)).with(&[&rollout]);
    let kinds = "[{group: argoproj.io, kind: Rollout, templates: [spec.template]}]";
    let reply = pruning(case).option("customKinds", kinds).namespace_labels("{}").run();
    assert_eq!(reply.has(OWN, "{app: web}").record(), Some(record));
}

#[test]
fn a_record_never_reaches_a_controllers_key() {
    let record = r#"{"v":2,"labels":{"job-name":{"wrote":"a"}}}"#;
    let case = Case::touch(&pod("{job-name: a}").annotated(RECORD, record));
    case.settings("retired: [job*]").run().has(OWN, "{job-name: a}");
}
