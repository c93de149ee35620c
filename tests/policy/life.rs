//! What holds through a workload's life: trusted users, orphans, Services and `catchUp`.

use crate::support::*;

#[test]
fn a_trusted_user_is_corrected_and_never_rejected_by_a_rule() {
    let operator = "system:serviceaccount:db:operator";
    for user in [CONTROLLER, "system:kube-controller-manager", "system:kube-scheduler", operator] {
        let case = Case::create(&pod("{team: old}")).by(user);
        let trusting =
            |case: Case| case.option("trustedUsers", "['system:serviceaccount:db:*']").run();
        trusting(case.clone().rule("labels: [team], onConflict: reject")).has(OWN, "{team: new}");
        trusting(case.clone().rule("labels: [absent], onMissing: reject")).is_untouched();
        trusting(case.option("action", "validate")).is_untouched().warns(&["should be"]);
    }
    for user in [operator, "system:serviceaccount:kube-system-2:a", "system:kube-schedulers"] {
        let case = Case::create(&pod("{team: old}")).by(user);
        case.rule("labels: [team], onConflict: reject").run().is_rejected(&["must be"]);
    }
}

#[test]
fn a_value_that_cannot_be_a_label_stops_only_what_a_user_creates() {
    let [_, replica_set, owned] = lineage();
    let run = |case: Case| {
        let case = case.rule("labels: [team, {key: owner, fromAnnotation: owner}]");
        case.namespace("annotations", "{owner: a@example.com}").with(&[&replica_set]).run()
    };
    for case in [Case::create(&owned), Case::create(&pod("{app: web}")).by(CONTROLLER)] {
        run(case).has(OWN, "{app: web, team: new}").warns(&["a@example.com"]);
    }
    run(Case::create(&pod("{}"))).is_rejected(&["a@example.com"]);
}

#[test]
fn an_orphan_gets_missing_keys_and_keeps_all_else() {
    let orphan = pod("{team: old, controller-revision-hash: a}");
    let case = |case: Case| {
        case.namespace_labels("{team: new, tier: gold}").option("propagatedLabels", "[team, tier]")
    };
    case(Case::touch(&orphan))
        .run()
        .has(OWN, "{team: old, tier: gold, controller-revision-hash: a}")
        .warns(&["has lost its owner"]);
    case(Case::update(&orphan, &orphan.set("/metadata/labels/team", "forged")))
        .run()
        .has("/metadata/labels/team", "new");
    // The signs count only on the stored copy.
    case(Case::create(&orphan)).run().has("/metadata/labels/team", "new");
    case(Case::update(&pod("{team: old}"), &orphan)).run().has("/metadata/labels/team", "new");

    let replica_set = workload("ReplicaSet").set(OWN, "{pod-template-hash: a}");
    Case::touch(&replica_set)
        .run()
        .has(OWN, "{pod-template-hash: a, team: new}")
        .has(TEMPLATE, "{app: web}");
}

#[test]
fn prune_leaves_an_orphan_what_its_owner_gave_it() {
    let record = r#"{"v":2,"labels":{"app":{"wrote":"web"}}}"#;
    let orphan = pod("{app: web, controller-revision-hash: a}").annotated(RECORD, record);
    Case::touch(&orphan)
        .rule("from: owner, labels: [app]")
        .option("prune", "true")
        .run()
        .is_untouched();
}

fn protecting(case: Case) -> Case {
    case.with(&[&service("{app: web, team: mine}")])
}

#[test]
fn a_label_that_a_service_selects_by_is_held_on_pods_and_templates() {
    let mine = "{app: web, team: mine}";
    protecting(Case::touch(&pod(mine)))
        .run()
        .is_untouched()
        .warns(&["Service front"])
        .read_and_listed(&["Namespace"]);
    protecting(Case::create(&workload("Deployment").set(OWN, mine).set(TEMPLATE, mine)))
        .run()
        .has(OWN, "{app: web, team: new}")
        .has(TEMPLATE, mine);
    protecting(Case::touch(&pod(mine)).rule("labels: [team], onMissing: remove"))
        .namespace_labels("{}")
        .run()
        .is_untouched();
    protecting(Case::touch(&pod("{app: other, team: mine}")))
        .run()
        .has(OWN, "{app: other, team: new}");
}

#[test]
fn a_service_of_one_pod_of_a_stateful_set_holds_its_template() {
    let one = service("{team: mine, statefulset.kubernetes.io/pod-name: web-0}");
    let case = Case::create(&workload("StatefulSet").set(TEMPLATE, "{app: web, team: mine}"));
    case.with(&[&one]).run().has(TEMPLATE, "{app: web, team: mine}");
}

#[test]
fn a_manifest_that_is_sent_again_gets_back_what_a_service_selects_by() {
    let stored = workload("Deployment").set(TEMPLATE, "{app: web, team: mine}");
    protecting(Case::update(&stored, &workload("Deployment").set(IMAGE, "web:2")))
        .run()
        .has(TEMPLATE, "{app: web, team: mine}")
        .warns(&["Service front"]);
}

#[test]
fn services_are_listed_only_for_a_change_and_a_failed_list_keeps_values() {
    protecting(Case::create(&workload("Deployment"))).run().read(&["Namespace"]);
    protecting(Case::touch(&pod("{team: new}"))).run().read(&["Namespace"]);
    protecting(Case::create(&pod("{team: old}")))
        .failing("Service", "Policy has not been granted access to the 'x' host capability")
        .run()
        .is_untouched()
        .warns(&["list_resources_all"]);
}

#[test]
fn without_catch_up_an_update_corrects_only_what_it_changes() {
    let stored = workload("Deployment").set(OWN, "{team: old}");
    let run = |case: Case| case.option("catchUp", "false").run();
    run(Case::update(&stored, &stored.set(IMAGE, "web:2")))
        .has(OWN, "{team: old}")
        .has(TEMPLATE, "{app: web, team: new}")
        .warns(&["catchUp"]);
    run(Case::touch(&pod("{}"))).is_untouched();
    run(Case::update(&stored, &stored.set(OWN, "{team: mine}"))).has(OWN, "{team: new}");
    run(Case::create(&stored)).has(OWN, "{team: new}");
}

#[test]
fn a_workload_leaves_room_for_the_annotations_of_its_controller() {
    let run = |object: serde_json::Value, free: usize| {
        let full = object.annotated("big", &"x".repeat((256 << 10) - free));
        Case::create(&full).rule("cascade: false, annotations: [{key: note, value: ours}]").run()
    };
    run(workload("Deployment"), 100).is_untouched().warns(&["256 KiB"]);
    run(workload("Deployment"), 5000).has("/metadata/annotations/note", "ours");
    run(pod("{}"), 100).has("/metadata/annotations/note", "ours");
}

#[test]
fn a_pattern_skips_the_keys_of_tools_that_mark_or_steer_namespaces() {
    let marks = "{team: new, kapp.k14s.io/app: '1', objectset.rio.cattle.io/hash: a, hnc.x-k8s.io/inherited-from: a,
        linkerd.io/inject: enabled, generate.kyverno.io/policy-name: a, knative-eventing-injection: enabled, notk14s.io/a: b}";
    let run = |keys| {
        Case::create(&pod("{}")).namespace_labels(marks).option("propagatedLabels", keys).run()
    };
    run("['*']").has(OWN, "{team: new, notk14s.io/a: b}");
    run("[kapp.k14s.io/*, linkerd.io/inject]")
        .has(OWN, "{kapp.k14s.io/app: '1', linkerd.io/inject: enabled}");
}
