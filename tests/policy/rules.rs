//! Which objects a rule is for, and where its values come from.

use crate::support::*;

#[test]
fn a_rule_copies_renames_defaults_and_sets_constants() {
    let case = Case::create(&workload("Deployment"))
        .namespace_labels("{team: new, billing.io/a: '1', billing.io/b: '2', field.cattle.io/projectId: p-1}")
        .namespace("annotations", "{example.com/owner: ann, note: \"two\\nlines\"}")
        .rule("labels: [billing.io/*, {key: project, fromLabel: field.cattle.io/projectId}, {key: cluster, value: eu},
                        {key: owner, fromAnnotation: example.com/owner, default: nobody}, {key: tier, default: free}],
               annotations: [note, {key: team, fromLabel: team}]");
    let reply = case.run();
    reply.has(
        OWN,
        "{billing.io/a: '1', billing.io/b: '2', project: p-1, cluster: eu, owner: ann, tier: free}",
    );
    reply.has("/spec/template/metadata/annotations", "{note: \"two\\nlines\", team: new}");
}

#[test]
fn a_value_that_cannot_be_a_label_follows_the_failure_policy() {
    let case = Case::create(&pod("{}")).namespace("annotations", "{owner: ann@example.com}");
    let case = case.rule("labels: [team, {key: owner, fromAnnotation: owner}]");
    case.run().is_rejected(&["\"only\"", "ann@example.com", "label \"owner\"", "at most 63"]);
    case.option("failurePolicy", "ignore")
        .run()
        .has(OWN, "{team: new}")
        .warns(&["ann@example.com"]);
}

#[test]
fn the_strongest_rule_that_has_a_value_wins_and_among_equals_the_earlier() {
    let settings = "{propagatedLabels: [team, a], rules: [
        {name: weak, priority: -1, labels: [{key: a, value: weak}, {key: b, value: weak}, {key: c, value: weak}]},
        {name: equal, labels: [{key: team, value: equal}, {key: b, value: equal}]},
        {name: strong, priority: 5, labels: [c, {key: d, value: strong}], onMissing: remove},
        {name: later, priority: 5, labels: [{key: d, value: later}]},
        {name: paused, priority: 9, suspend: true, labels: [{key: team, value: suspended}]}]}";
    let case = Case::create(&pod("{}")).settings(settings);
    case.run().has(OWN, "{team: new, a: weak, b: equal, c: weak, d: strong}");
}

#[test]
fn every_field_of_match_must_hold_and_exclude_is_its_mirror() {
    let web = workload("Deployment").set(OWN, "{app: web}");
    for (scope, fits) in [
        ("{kinds: [deployment], names: [w*], namespaces: [shop]}", true),
        ("{kinds: [apps/Deployment], namespaceSelector: {matchLabels: {team: new}}}", true),
        ("{objectSelector: {matchExpressions: [{key: app, operator: Exists}]}}", true),
        ("{kinds: [Deployment], names: [api]}", false),
        ("{kinds: [example.com/Deployment]}", false),
        ("{namespaces: [prod-*]}", false),
        ("{names: [web], namespaceSelector: {matchLabels: {team: other}}}", false),
        ("{objectSelector: {matchLabels: {app: api}}}", false),
    ] {
        for (field, expected) in [("match", fits), ("exclude", !fits)] {
            let reply = Case::create(&web).rule(&format!("labels: [team], {field}: {scope}")).run();
            assert_eq!(reply.is_mutated, expected, "{field}: {scope}");
        }
    }
}

#[test]
fn a_bare_kind_is_kubernetes_own_and_generate_name_stands_for_the_name() {
    let service = |api| {
        Case::create(&yaml(&format!("{{apiVersion: {api}, kind: Service}}")))
            .rule("labels: [team], match: {kinds: [Service]}")
            .run()
    };
    service("v1").has(OWN, "{team: new}");
    service("serving.knative.dev/v1").is_untouched();
    let generated = Case::create(&pod("{}").set("/metadata/generateName", "web-"));
    generated.clone().rule("labels: [team], match: {names: [web-]}").run().has(OWN, "{team: new}");
    generated.rule("labels: [team], match: {names: [pod]}").run().is_untouched();
}

#[test]
fn with_cascade_a_pod_never_undoes_what_its_deployment_was_given() {
    let [deployment, replica_set, pod] = lineage();
    let settings = "{propagatedLabels: [team], rules: [{name: web, priority: 1, match: {kinds: [Deployment]}, labels: [{key: team, value: web}]}]}";
    Case::create(&deployment).settings(settings).run().has(TEMPLATE, "{app: web, team: web}");
    let case = || Case::create(&pod.set(OWN, "{app: web, team: web}")).settings(settings);
    case().with(&[&deployment, &replica_set]).run().is_untouched().is_silent();
    case().with(&[&replica_set]).run().is_untouched().warns(&["cannot read Deployment"]);
}

#[test]
fn an_excluded_workload_takes_its_pods_with_it() {
    let [deployment, replica_set, pod] = lineage();
    let run = |exclude: &str| {
        Case::create(&pod)
            .with(&[&deployment, &replica_set])
            .rule(&format!("labels: [team], exclude: {exclude}"))
            .run()
    };
    run("{kinds: [Deployment], names: [web]}").is_untouched();
    run("{kinds: [Pod]}").has(OWN, "{app: web, team: new}");
}

#[test]
fn without_cascade_only_the_matched_objects_own_metadata_changes() {
    let [deployment, _, pod] = lineage();
    let rule = "labels: [team], cascade: false, match: {kinds: [Deployment]}";
    Case::create(&deployment).rule(rule).run().has(OWN, "{team: new}").has(TEMPLATE, "{app: web}");
    Case::create(&pod).rule(rule).run().is_untouched().read(&[]);
}

#[test]
fn an_owner_rule_hands_down_the_top_workloads_labels_as_planned() {
    let [deployment, replica_set, pod] = lineage();
    let deployment = deployment.set(OWN, "{team: stale, tier: gold}");
    let settings = "rules: [{name: top, cascade: false, match: {kinds: [Deployment]}, labels: [team]}, {name: down, from: owner, labels: [team, tier]}]";
    let expected = "{app: web, team: new, tier: gold}";
    Case::create(&deployment).settings(settings).run().has(TEMPLATE, expected);
    let reply = Case::create(&pod).settings(settings).with(&[&deployment, &replica_set]).run();
    reply.has(OWN, expected).read_and_listed(&["ReplicaSet", "Deployment", "Namespace"]);
    let up = workload("Deployment").set(TEMPLATE, "{app: web, tier: gold}");
    Case::create(&up).rule("from: owner, labels: [tier]").run().is_untouched();
}

#[test]
fn an_unread_owner_fails_an_owner_rule_unless_it_is_an_unknown_operators() {
    let rule = "from: owner, labels: [team]";
    Case::create(&lineage()[2])
        .rule(rule)
        .failing("ReplicaSet", NOT_GRANTED)
        .run()
        .is_rejected(&["contextAwareResources"]);
    let operator = yaml("{apiVersion: db.example.com/v1, kind: Database, metadata: {name: db}}");
    let reply = Case::create(&pod("{}").owned_by(&operator))
        .rule(rule)
        .failing("Database", NOT_GRANTED)
        .run();
    reply.is_untouched().warns(&["kind: Database"]);
}

#[test]
fn constants_reach_namespaces_and_nodes_only_where_they_are_named() {
    for kind in ["Namespace", "Node"] {
        let case = || {
            Case::create(&yaml(&format!(
                "{{apiVersion: v1, kind: {kind}, metadata: {{name: fresh}}}}"
            )))
            .request("/namespace", "fresh")
        };
        let rule = "labels: [{key: cluster, value: eu}]";
        case().rule(rule).run().is_untouched();
        let named = case()
            .rule(&format!("{rule}, match: {{kinds: [Namespace, Node]}}"))
            .option("propagatedLabels", "[team]");
        named.run().has(OWN, "{cluster: eu}").read(&[]);
    }
}
