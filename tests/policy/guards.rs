//! The guards that keep a key as it is, whatever the settings say.

use crate::support::*;

#[test]
fn deletions_and_subresources_are_admitted_before_any_look_up_or_setting() {
    for (pointer, value) in [
        ("/object/metadata/deletionTimestamp", "'2026-01-01T00:00:00Z'"),
        ("/operation", "DELETE"),
        ("/operation", "CONNECT"),
        ("/subResource", "status"),
        ("/subResource", "binding"),
    ] {
        let case =
            Case::touch(&workload("Deployment")).request(pointer, value).settings("{wrong: true}");
        case.send(case.payload().to_string().as_bytes()).is_untouched().is_silent().read(&[]);
    }
}

#[test]
fn a_jobs_template_stays_as_it_was_created() {
    let job = workload("Job").set(TEMPLATE, "{app: web, team: old}");
    Case::touch(&job)
        .run()
        .has(OWN, "{team: new}")
        .has(TEMPLATE, "{app: web, team: old}")
        .warns(&["\"team\"", "immutable"]);
    for manifest in ["{app: web}", "{app: web, team: mine}", "{app: web, team: new}"] {
        let replaced = || Case::update(&job, &job.set(TEMPLATE, manifest));
        for case in
            [replaced(), replaced().namespace_labels("{}"), replaced().option("templates", "never")]
        {
            case.run().has(TEMPLATE, "{app: web, team: old}");
        }
    }
}

#[test]
fn a_pattern_does_not_undo_a_users_edit_of_a_suspended_jobs_template() {
    let job = workload("Job").set(TEMPLATE, "{app: web, team: new}");
    let edited = job.set(TEMPLATE, "{app: web, queue: fast}");
    Case::update(&job, &edited)
        .option("propagatedLabels", "['*']")
        .run()
        .has(TEMPLATE, "{app: web, team: new, queue: fast}");
}

#[test]
fn a_job_template_gets_labels_only_if_it_has_some() {
    let job_labels = "/spec/jobTemplate/metadata/labels";
    let bare = workload("CronJob");
    Case::create(&bare)
        .run()
        .has(job_labels, "null")
        .has("/spec/jobTemplate/spec/template/metadata/labels", "{app: web, team: new}")
        .is_silent();
    let labelled = bare.set(job_labels, "{app: web}");
    Case::create(&labelled).run().has(job_labels, "{app: web, team: new}");
}

#[test]
fn an_owned_objects_templates_do_not_change() {
    let [deployment, replica_set, _] = lineage();
    let reply = Case::create(&replica_set).with(&[&deployment]).run();
    reply
        .has(OWN, "{app: web, team: new}")
        .has(TEMPLATE, "{app: web}")
        .warns(&["\"team\"", "owner"]);
}

#[test]
fn a_template_keeps_matching_its_selector() {
    for (selector, labels) in [
        ("{matchLabels: {team: old}}", "{team: old}"),
        ("{matchExpressions: [{key: team, operator: In, values: [old]}]}", "{team: old}"),
        ("{matchExpressions: [{key: team, operator: NotIn, values: [new]}]}", "{}"),
        ("{matchExpressions: [{key: team, operator: DoesNotExist}]}", "{}"),
    ] {
        let deployment =
            workload("Deployment").set("/spec/selector", selector).set(TEMPLATE, labels);
        Case::create(&deployment)
            .run()
            .has(OWN, "{team: new}")
            .has(TEMPLATE, labels)
            .warns(&["\"team\"", "\"new\"", "selector"]);
    }
    let roomy = workload("Deployment")
        .set("/spec/selector", "{matchExpressions: [{key: team, operator: Exists}]}");
    let roomy = roomy.set(TEMPLATE, "{team: old}");
    Case::create(&roomy).run().has(TEMPLATE, "{team: new}").is_silent();
    Case::create(&roomy)
        .namespace_labels("{}")
        .rule("labels: [team], onMissing: remove")
        .run()
        .is_untouched()
        .warns(&["selector"]);
}

#[test]
fn a_deployments_replica_set_gets_no_annotations() {
    let [deployment, replica_set, _] = lineage();
    let case =
        Case::create(&replica_set).with(&[&deployment]).namespace("annotations", "{note: hi}");
    let reply = case.option("propagatedAnnotations", "[note]").option("prune", "true").run();
    reply.has("/metadata/annotations", "null").warns(&["\"note\"", "Deployment overwrites"]);
}

#[test]
fn an_owned_object_keeps_matching_its_controllers_selector() {
    for (selector, labels) in [
        ("{matchLabels: {team: old}}", "{team: old}"),
        ("{matchExpressions: [{key: team, operator: DoesNotExist}]}", "{}"),
    ] {
        let owner = workload("StatefulSet").set("/spec/selector", selector);
        let reply = Case::create(&pod(labels).owned_by(&owner)).with(&[&owner]).run();
        reply
            .is_untouched()
            .warns(&["\"team\"", "StatefulSet web"])
            .read(&["Namespace", "StatefulSet"]);
    }
}

#[test]
fn an_owner_without_a_selector_pins_nothing_and_a_settled_pod_reads_no_owner() {
    let owner = workload("CronJob");
    Case::create(&pod("{team: old}").owned_by(&owner))
        .with(&[&owner])
        .run()
        .has(OWN, "{team: new}");
    Case::create(&pod("{team: new}").owned_by(&owner)).run().is_untouched().read(&["Namespace"]);
    let node = yaml("{apiVersion: v1, kind: Node, metadata: {name: one}}");
    Case::create(&pod("{team: old}").owned_by(&node))
        .run()
        .has(OWN, "{team: new}")
        .read_and_listed(&["Namespace"]);
}

#[test]
fn under_an_unread_owner_keys_are_added_and_values_stay() {
    let owner = workload("ReplicaSet");
    let case = || {
        Case::create(&pod("{team: old}").owned_by(&owner))
            .namespace_labels("{team: new, tier: gold}")
            .option("propagatedLabels", "[team, tier]")
    };
    let reply = case().failing("ReplicaSet", NOT_GRANTED).run();
    reply
        .has(OWN, "{team: old, tier: gold}")
        .warns(&["\"team\"", "owner"])
        .warns(&["{apiVersion: apps/v1, kind: ReplicaSet}"]);
    case()
        .with(&[&owner.set("/metadata/uid", "another")])
        .run()
        .has(OWN, "{team: old, tier: gold}")
        .warns(&["taken its name"]);
    case()
        .with(&[&owner.set("/spec/selector", "team=old")])
        .run()
        .has(OWN, "{team: old, tier: gold}");
}

#[test]
fn a_pod_that_is_being_orphaned_can_still_be_adopted() {
    let owner = workload("StatefulSet").set("/spec/selector", "{matchLabels: {team: old}}");
    let orphan = pod("{team: old}");
    Case::update(&orphan.owned_by(&owner), &orphan).with(&[&owner]).run().is_untouched();
}

#[test]
fn a_pattern_skips_the_keys_of_controllers_and_tools_unless_it_names_their_domain() {
    let labels = "{team: a, job-name: b, batch.kubernetes.io/x: c, app.kubernetes.io/instance: d, argocd.argoproj.io/instance: e,
        kustomize.toolkit.fluxcd.io/name: f, istio-injection: g, istio.io/rev: h, helm.sh/chart: i, k8s.io/j: j, notk8s.io/k: k}";
    let with = |keys| {
        Case::create(&pod("{}")).namespace_labels(labels).option("propagatedLabels", keys).run()
    };
    with("['*']").has(OWN, "{team: a, notk8s.io/k: k}").is_silent();
    with("['*.kubernetes.io/*', 'app*', 'batch*']").is_untouched();
    with("[app.kubernetes.io/*, istio.io/rev]")
        .has(OWN, "{app.kubernetes.io/instance: d, istio.io/rev: h}");
}

#[test]
fn a_backfill_has_only_its_own_keys_corrected() {
    let old = workload("Deployment");
    let case = Case::update(&old, &old.set(OWN, "{team: stale}"))
        .namespace_labels("{team: new, tier: gold}");
    let reply = case.option("propagatedLabels", "[team, tier]").backfill().run();
    reply
        .has(OWN, "{team: new}")
        .has(TEMPLATE, "{app: web}")
        .warns(&["\"tier\"", "sync changes only the keys that it sends"]);
}

#[test]
fn a_backfill_that_a_rule_refuses_gets_a_status_code_of_its_own() {
    let old = pod("{team: new}");
    let case =
        || Case::update(&old, &pod("{team: newer}")).rule("labels: [team], onConflict: reject");
    let code = |case: Case| case.run().response["code"].take();
    assert_eq!(code(case().backfill()), 424);
    assert_eq!(code(case()), 400);
    assert_eq!(code(case().backfill().failing("Namespace", UNREACHABLE)), 400);
}

#[test]
fn only_an_update_that_changes_a_named_key_can_be_rejected() {
    let old = pod("{team: old}");
    let update =
        |labels| Case::update(&old, &old.set(OWN, labels)).failing("Namespace", UNREACHABLE).run();
    update("{team: old, other: label}").is_untouched().warns(&["cannot read Namespace"]);
    update("{team: forged}").is_rejected(&["cannot read Namespace"]);
}

#[test]
fn annotations_never_grow_past_what_kubernetes_accepts() {
    let nearly_full = |room: usize| {
        let key = "kubectl.kubernetes.io/last-applied-configuration";
        let case =
            Case::create(&pod("{}").annotated(key, &"\"".repeat((256 << 10) - key.len() - room)));
        case.option("propagatedAnnotations", "[note]").namespace("annotations", "{note: hi}")
    };
    let record =
        r#"{"v":2,"labels":{"team":{"wrote":"new"}},"annotations":{"note":{"wrote":"hi"}}}"#;
    let all = 6 + RECORD.len() + record.len();
    nearly_full(all).run().has("/metadata/annotations/note", "hi").is_silent();
    nearly_full(5)
        .run()
        .has("/metadata/annotations/note", "null")
        .has(OWN, "{team: new}")
        .warns(&["\"note\"", "256 KiB"]);
    assert_eq!(nearly_full(all - 1).run().warns(&["record", "256 KiB"]).record(), None);
}
