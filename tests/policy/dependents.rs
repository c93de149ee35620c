//! What selects Pods without owning them, and how the host is asked for it.

use serde_json::{Value, json};

use crate::support::*;

const FORBIDDEN: &str = "Callback evaluation failure: ApiError: networkpolicies is forbidden";
const ENFORCED: &str = "labels: [team], onHeld: reject";

fn object(kind: &str, namespace: &str, spec: &str) -> Value {
    let api_version = match kind {
        "Service" => "v1",
        "NetworkPolicy" => "networking.k8s.io/v1",
        _ => "policy/v1",
    };
    json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": "front", "namespace": namespace}, "spec": yaml(spec)})
}

fn selecting_old(namespace: &str) -> [Value; 3] {
    [
        object("Service", namespace, "selector: {team: old}"),
        object("NetworkPolicy", namespace, "podSelector: {matchLabels: {team: old}}"),
        object("PodDisruptionBudget", namespace, "selector: {matchLabels: {team: old}}"),
    ]
}

fn allowing(peer: &str) -> Value {
    object(
        "NetworkPolicy",
        "bank",
        &format!("{{podSelector: {{}}, ingress: [{{from: [{peer}]}}]}}"),
    )
}

fn old_pod() -> Case {
    Case::create(&pod("{team: old}"))
}

fn lists(reply: &Reply) -> Vec<&Value> {
    reply.calls.iter().filter(|call| call["name"].is_null()).collect()
}

const PLACEMENTS: [&str; 3] = [
    "{topologySpreadConstraints: [{labelSelector: {matchLabels: {team: old}}}]}",
    "{affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{labelSelector: {matchLabels: {team: old}}}]}}}",
    "{affinity: {podAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [{podAffinityTerm: {labelSelector: {matchLabels: {team: old}}}}]}}}",
];

#[test]
fn each_kind_holds_a_label_in_its_own_namespace_only() {
    for holder in selecting_old("shop") {
        let named = format!("{} front selects", holder["kind"].as_str().unwrap());
        old_pod().with(&[&holder]).run().is_untouched().warns(&[&named]);
    }
    old_pod().with(&selecting_old("bank").each_ref()).run().has(OWN, "{team: new}").is_silent();
}

#[test]
fn a_peer_holds_a_label_in_the_namespaces_that_it_selects() {
    let peer_in = |team| {
        allowing(&format!(
            "{{podSelector: {{matchLabels: {{team: old}}}}, namespaceSelector: {{matchLabels: {{team: {team}}}}}}}"
        ))
    };
    old_pod().with(&[&peer_in("new")]).run().is_untouched().warns(&["NetworkPolicy bank/front"]);
    old_pod().with(&[&peer_in("other")]).run().has(OWN, "{team: new}");
}

#[test]
fn a_running_pod_does_not_gain_a_label_whose_absence_selects_it() {
    let absent = "podSelector: {matchExpressions: [{key: team, operator: DoesNotExist}]}";
    let policy = object("NetworkPolicy", "shop", absent);
    Case::touch(&pod("{}")).with(&[&policy]).run().is_untouched().warns(&["NetworkPolicy front"]);
    Case::create(&pod("{}")).with(&[&policy]).run().has(OWN, "{team: new}").read(&["Namespace"]);
}

#[test]
fn a_pods_own_placement_holds_its_label_without_a_list() {
    for spec in PLACEMENTS {
        let placed = pod("{team: old}").set("/spec", spec);
        Case::create(&placed)
            .run()
            .is_untouched()
            .warns(&["affinity or spread"])
            .read(&["Namespace"]);
        Case::create(&placed).rule(ENFORCED).run().is_rejected(&["affinity or spread"]);
        Case::create(&placed.set(OWN, "{team: other}")).run().has(OWN, "{team: new}");
    }
}

#[test]
fn a_namespace_stays_a_peer_but_cannot_make_itself_one() {
    let policy = allowing("{namespaceSelector: {matchLabels: {unit: old}}}");
    let run = |case: Case| {
        case.rule("labels: [{key: unit, value: new}], match: {kinds: [Namespace]}")
            .with(&[&policy])
            .run()
    };
    let peer = namespace("shop", "{unit: old}");
    run(Case::touch(&peer)).is_untouched().warns(&["NetworkPolicy bank/front"]);
    run(Case::update(&peer, &peer.set(OWN, "{}"))).has(OWN, "{unit: old}");
    run(Case::create(&peer)).has(OWN, "{unit: new}");
    run(Case::update(&peer.set(OWN, "{unit: new}"), &peer)).has(OWN, "{unit: new}");
}

#[test]
fn every_namespace_shares_the_same_three_masked_queries() {
    let in_shop = old_pod().run();
    let in_bank = old_pod().namespace("name", "bank").request("/namespace", "bank").run();
    assert_eq!(lists(&in_shop), lists(&in_bank));
    assert_eq!(lists(&in_shop).len(), 3);
    assert!(lists(&in_shop).iter().all(|query| query["field_masks"].is_array()));
}

#[test]
fn a_kind_that_rbac_denies_is_never_listed_and_the_value_stays() {
    let reply = old_pod().failing("NetworkPolicy", FORBIDDEN).run();
    reply.is_untouched().warns(&["may select by it"]).warns(&["get, list and watch NetworkPolicy"]);
    assert!(lists(&reply).iter().all(|query| query["kind"] == "Service"));
    Case::touch(&pod("{}")).failing("NetworkPolicy", FORBIDDEN).run().has(OWN, "{team: new}");
}

#[test]
fn a_kind_without_a_grant_or_an_exchange_has_no_objects() {
    for error in [NOT_GRANTED, "the list of recorded responses is empty"] {
        let case = old_pod().with(&selecting_old("shop").each_ref());
        let case = case.failing("Service", error).failing("NetworkPolicy", error);
        case.failing("PodDisruptionBudget", error).run().has(OWN, "{team: new}").is_silent();
    }
}

#[test]
fn without_the_capability_the_value_stays_and_it_is_named() {
    let mut case = old_pod();
    case.denied_capabilities = vec!["list_resources_all"];
    case.run()
        .is_untouched()
        .warns(&["may select by it"])
        .warns(&["Allow the kubernetes/list_resources_all"]);
}

#[test]
fn under_enforcement_a_selector_that_could_hold_a_wrong_value_is_refused() {
    for holder in selecting_old("shop") {
        Case::create(&holder).rule(ENFORCED).run().is_rejected(&["must be \"new\" on Pods"]);
        old_pod().rule(ENFORCED).with(&[&holder]).run().is_rejected(&["selects by it"]);
        old_pod().rule(ENFORCED).by(CONTROLLER).with(&[&holder]).run().is_untouched();
    }
}

#[test]
fn under_enforcement_any_other_selector_is_admitted_and_holds_only_a_stored_value() {
    let expression = |text| {
        object("NetworkPolicy", "shop", &format!("podSelector: {{matchExpressions: [{text}]}}"))
    };
    for policy in [
        expression("{key: team, operator: NotIn, values: [new]}"),
        expression("{key: team, operator: In, values: [old, other]}"),
        allowing("{podSelector: {matchLabels: {team: old}}, namespaceSelector: {}}"),
    ] {
        assert!(Case::create(&policy).rule(ENFORCED).run().is_accepted());
        old_pod().rule(ENFORCED).by(CONTROLLER).with(&[&policy]).run().has(OWN, "{team: new}");
        Case::touch(&pod("{team: old}")).rule(ENFORCED).with(&[&policy]).run().is_untouched();
    }
}

#[test]
fn under_enforcement_no_placement_comes_to_hold_a_value_in_a_template() {
    let stored = workload("StatefulSet").set(TEMPLATE, "{app: web, team: old}");
    let placed = stored.set("/spec/template/spec", PLACEMENTS[0]);
    for templates in ["onRollout", "never"] {
        let case = Case::update(&stored, &placed).rule(ENFORCED).option("templates", templates);
        case.run().is_rejected(&["team"]);
    }
}

#[test]
fn under_enforcement_a_loose_selector_is_no_cover_for_joining_one_that_holds() {
    let loose =
        "podSelector: {matchExpressions: [{key: team, operator: In, values: [old, other]}]}";
    let holders = [object("NetworkPolicy", "shop", loose), service("{team: old, role: bait}")];
    let stored = workload("Deployment").set(TEMPLATE, "{app: web, team: old}");
    let joining = stored.set(TEMPLATE, "{app: web, team: old, role: bait}");
    let case = Case::update(&stored, &joining).request("/options/fieldManager", "HashiCorp");
    case.rule(ENFORCED).with(&holders.each_ref()).run().is_rejected(&["team"]);
}
