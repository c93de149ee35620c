//! Entries with `tags`, and `serviceTypes`.

use proptest::prelude::*;
use serde_json::Value;

use crate::support::*;

const TAGS: &str = "/metadata/annotations/tags";
const LIST: &str = "annotations: [{key: tags, tags: [cost-center, team]}]";
const JSON: &str = "annotations: [{key: tags, tags: [cost-center, team], format: json}]";

fn tagged(tags: &str) -> Value {
    service("{app: web}").annotated("tags", tags)
}

fn under(case: Case, rule: &str) -> Case {
    case.rule(rule).namespace_labels("{cost-center: CC-1, team: blue}")
}

fn tags_of(reply: &Reply) -> Option<&str> {
    assert!(reply.is_accepted(), "{}", reply.response);
    reply.object.pointer(TAGS).and_then(Value::as_str)
}

#[test]
fn ours_are_written_and_those_of_others_stay_in_their_order() {
    for (rule, given, expected) in [
        (LIST, "", "cost-center=CC-1,team=blue"),
        (LIST, "z=1, team = red, a=b=c,", "z=1,team=blue, a=b=c,cost-center=CC-1"),
        (LIST, "team=blue,z=1,team=forged", "team=blue,z=1,cost-center=CC-1"),
        (LIST, r"owners=ann\,bo,Team=x", r"owners=ann\,bo,Team=x,cost-center=CC-1,team=blue"),
        (JSON, "{}", r#"{"cost-center":"CC-1","team":"blue"}"#),
        (
            JSON,
            r#"{ "z": [1, "}"], "te\u0061m": "red" }"#,
            r#"{ "z": [1, "}"],"team":"blue","cost-center":"CC-1" }"#,
        ),
    ] {
        assert_eq!(tags_of(&under(Case::create(&tagged(given)), rule).run()), Some(expected));
    }
    under(Case::create(&tagged("team = blue, cost-center=CC-1")), LIST).run().is_untouched();
}

#[test]
fn several_rules_share_one_annotation_and_each_tag_has_its_own_winner() {
    let settings = "{cluster: {labels: {region: eu, team: platform}}, rules: [
        {name: team, annotations: [{key: tags, tags: [team]}], onConflict: keep},
        {name: cluster, from: cluster, annotations: [{key: tags, tags: [region, team]}]}]}";
    assert_eq!(
        tags_of(&Case::create(&tagged("")).settings(settings).run()),
        Some("region=eu,team=new")
    );
    assert_eq!(
        tags_of(&Case::create(&tagged("team=own")).settings(settings).run()),
        Some("team=own,region=eu")
    );
}

#[test]
fn an_annotation_that_cannot_be_read_is_held_or_else_refused() {
    for (rule, given) in [
        (LIST, "team=forged,bare"),
        (LIST, r"te\am=forged"),
        (LIST, r"a=b\,team=forged"),
        (LIST, r"a=b\"),
        (JSON, "team=forged"),
        (JSON, "[]"),
    ] {
        let unreadable = tagged(given);
        under(Case::create(&unreadable), rule).run().is_untouched().warns(&["cannot be read"]);
        let enforcing = format!("{rule}, onHeld: reject");
        under(Case::create(&unreadable), &enforcing).run().is_rejected(&["cannot be read"]);
        under(Case::update(&tagged(""), &unreadable), &enforcing)
            .run()
            .is_rejected(&["cannot be read"]);
        under(Case::touch(&unreadable), &enforcing).run().is_untouched();
    }
}

#[test]
fn a_tag_without_a_value_is_left_removed_or_refused_and_never_the_whole_annotation() {
    let create = |on_missing: &str| {
        under(
            Case::create(&tagged("env=prod,team=forged")),
            &format!("{LIST}, onMissing: {on_missing}"),
        )
        .namespace_labels("{}")
        .run()
    };
    create("ignore").is_untouched();
    assert_eq!(tags_of(&create("remove")), Some("env=prod"));
    create("reject").is_rejected(&["tags[team]"]);
}

#[test]
fn only_our_tags_are_taken_once_they_are_retired() {
    for (rule, given, left) in [
        (LIST, "env=prod", Some("env=prod")),
        (JSON, r#"{"env": "prod"}"#, Some(r#"{"env": "prod"}"#)),
        (LIST, "", None),
    ] {
        let ours = under(Case::create(&tagged(given)), rule).option("prune", "true").run().object;
        assert_eq!(tags_of(&Case::touch(&ours).settings("retired: [tags]").run()), left);
    }
}

#[test]
fn a_manifest_that_is_sent_again_starts_no_rollout_and_leaves_a_job_editable() {
    const IN_TEMPLATE: &str = "/spec/template/metadata/annotations/tags";
    for kind in ["Deployment", "Job"] {
        let manifest = workload(kind).set(IN_TEMPLATE, "env=prod");
        let stored = under(Case::create(&manifest), LIST).run().object;
        under(Case::update(&stored, &manifest), LIST)
            .option("templates", "onRollout")
            .namespace_labels("{cost-center: CC-2, team: red}")
            .run()
            .has(IN_TEMPLATE, "'env=prod,cost-center=CC-1,team=blue'");
    }
    let stored = under(Case::create(&workload("Deployment")), LIST).run().object;
    under(Case::update(&stored, &stored.set(IN_TEMPLATE, "env=dev")), LIST)
        .option("templates", "onRollout")
        .run()
        .has(IN_TEMPLATE, "'env=dev,cost-center=CC-1,team=blue'");
}

#[test]
fn service_types_narrow_services_and_nothing_else() {
    let objects = [tagged("").set("/spec/type", "LoadBalancer"), tagged(""), pod("{}")];
    for (scope, expected) in [
        ("match: {kinds: [Service, Pod], serviceTypes: [LoadBalancer]}", [true, false, true]),
        ("match: {kinds: [Service], serviceTypes: [ClusterIP]}", [false, true, false]),
        ("exclude: {serviceTypes: [LoadBalancer]}", [false, true, true]),
    ] {
        let is_changed =
            |object| under(Case::create(object), &format!("{LIST}, {scope}")).run().is_mutated;
        assert_eq!(objects.each_ref().map(is_changed), expected, "{scope}");
    }
}

#[test]
fn entries_that_cannot_work_are_refused() {
    let rule = |fields: &str| format!("rules: [{{name: a, {fields}}}]");
    assert_refused(&[
        (
            &rule("annotations: [{key: a, tags: ['cost-*']}]"),
            "rules[0].annotations[0].tags[0]: \"cost-*\" is a pattern",
        ),
        (
            &rule("labels: [{key: a, tags: [b]}]"),
            "rules[0].labels[0].tags: needs the exact key of an annotation",
        ),
        (&rule("annotations: [{key: a, tags: []}]"), "rules[0].annotations[0].tags: needs a list"),
        (
            &rule("annotations: [{key: a, format: json}]"),
            "rules[0].annotations[0].format: is only for",
        ),
        (
            &rule("annotations: [{key: a, tags: [b], default: c}]"),
            "rules[0].annotations[0].default: cannot be combined with tags",
        ),
        (
            &rule("annotations: [{key: x, tags: [b, c]}, 'a*', {key: a, tags: [b]}]"),
            "rules[0].annotations[2]: \"a\" takes tags here",
        ),
        (
            &rule("annotations: [{key: a, tags: [b]}, {key: a, tags: [c], format: json}]"),
            "rules[0].annotations[0]: \"a\" takes tags in two",
        ),
        (
            &rule("from: node, annotations: [{key: a, tags: [b]}]"),
            "rules[0].annotations[0]: \"a\" takes tags, and those cannot be copied from a Node",
        ),
        (
            &rule("labels: [a], match: {kinds: [Pod], serviceTypes: [NodePort]}"),
            "rules[0].match.serviceTypes: narrows Services",
        ),
        (
            &rule("labels: [a], match: {serviceTypes: [Loadbalancer]}"),
            "rules[0].match.serviceTypes[0]: unknown value",
        ),
    ]);
}

proptest! {
    /// Each run also checks that a second pass changes nothing.
    #[test]
    fn whatever_the_annotation_holds_it_is_held_or_its_last_entry_for_our_tag_is_ours(given in r#"(team|env|red|[=,\\ é"{}:]){0,12}"#) {
        let reply = under(Case::create(&tagged(&given)), LIST).option("prune", "true").run();
        let last = tags_of(&reply).unwrap().rsplit(',').find(|entry| entry.split('=').next().unwrap().trim() == "team");
        prop_assert!(!reply.warnings.is_empty() || last == Some("team=blue"));
        under(Case::create(&tagged(&given)), JSON).option("prune", "true").run();
    }
}

/// A Service with these annotations, under a rule that writes the tag `team` into `annotation`.
fn tagging(annotation: &str, format: &str, annotations: &str) -> Case {
    let entry = format!("{{key: {annotation}, tags: [team], format: {format}}}");
    Case::create(&service("{}").set("/metadata/annotations", annotations))
        .rule(&format!("annotations: [{entry}], onMissing: remove, onHeld: reject"))
}

/// Returns the case's object as an earlier release left it: tagged, and then given `annotation`.
fn tagged_before(case: &Case, annotation: &str, value: &str) -> Case {
    let stored = case.run().object.annotated(annotation, value);
    let mut update = Case::touch(&stored);
    update.settings = case.settings.clone();
    update
}

#[test]
fn a_tag_has_a_name_of_its_own_and_only_a_value_that_a_label_could_hold() {
    let tags = "[{key: Cost Center, fromLabel: cost-center}, {key: tier, default: free}, {key: Owner, fromAnnotation: owner}]";
    let case =
        under(Case::create(&tagged("")), &format!("annotations: [{{key: tags, tags: {tags}}}]"));
    let owned_by =
        |owner: &str| case.clone().namespace("annotations", &format!("{{owner: '{owner}'}}")).run();
    assert_eq!(tags_of(&owned_by("ann")), Some("Cost Center=CC-1,Owner=ann,tier=free"));
    owned_by("ann,admin=true").is_rejected(&["cannot be the value"]);
    assert_refused(&[(
        "rules: [{name: a, annotations: [{key: tags, tags: [{key: 'a=b', value: c}]}]}]",
        "rules[0].annotations[0].tags[0].key",
    )]);
}

#[test]
fn a_shared_load_balancer_gets_no_tag_and_loses_ours() {
    let tags = "alb.ingress.kubernetes.io/tags";
    let group = "alb.ingress.kubernetes.io/group.name";
    for own in ["stage=live", "team=platform"] {
        let shared = tagging(tags, "list", &format!("{{{group}: public, {tags}: {own}}}"));
        shared.run().is_untouched().warns(&["load balancer is shared"]);
    }
    let joined = tagged_before(&tagging(tags, "list", "{}"), group, "public").run();
    joined.has("/metadata/annotations", &format!("{{{group}: public}}"));
}

#[test]
fn a_claims_older_tags_are_not_hidden() {
    let newer = "k8s-pvc-tagger/tags";
    let older = r#"aws-ebs-tagger/tags: '{"backup":"nightly"}'"#;
    tagging(newer, "json", &format!("{{{older}}}")).run().is_untouched().warns(&["aws-ebs-tagger"]);
    let hidden = tagged_before(
        &tagging(newer, "json", "{}"),
        "aws-ebs-tagger/tags",
        r#"{"backup":"nightly"}"#,
    );
    hidden.run().has("/metadata/annotations", &format!("{{{older}}}"));

    let both =
        tagging(newer, "json", &format!(r#"{{{older}, {newer}: '{{"team":"forged"}}'}}"#)).run();
    assert_eq!(both.object["metadata"]["annotations"][newer], r#"{"team":"new"}"#);
}

#[test]
fn azure_has_one_tag_for_all_cases_and_none_with_a_slash() {
    let tags = "service.beta.kubernetes.io/azure-pip-tags";
    let reply = tagging(tags, "list", &format!("{{{tags}: 'Team=payments,a=b'}}")).run();
    assert_eq!(reply.object["metadata"]["annotations"][tags], "team=new,a=b");
    let slashed = Case::create(&service("{}"))
        .rule(&format!("annotations: [{{key: {tags}, tags: [example.com/team]}}]"));
    slashed
        .namespace_labels("{example.com/team: a}")
        .run()
        .is_untouched()
        .warns(&["Azure refuses"]);
}
