//! The console says "unknown" where it cannot know, and hides nothing that it does.

use serde_json::{Value, json};
use system_tests::browser::Browser;
use system_tests::console::Console;
use system_tests::mock_api::{Call, MockApi, Reply, refusal};
use system_tests::{documents, yaml};

use super::{CLUSTER, console};

const GOVERNED: &str =
    "{propagatedLabels: [team], namespaceLabels: [{key: team, values: [checkout, analytics]}]}";

fn mock(settings: &str, more: impl IntoIterator<Item = Value>) -> MockApi {
    let api =
        MockApi::start(documents(CLUSTER).into_iter().chain(more).collect(), Box::new(|_, _| None));
    api.with(|objects| objects.page_size = None);
    std::fs::write(api.settings_file(), settings).unwrap();
    api
}

fn open(console: &Console, screen: &str) -> Browser {
    let browser = Browser::open(&console.address);
    browser.visit(screen);
    browser
}

#[test]
fn a_key_that_nothing_has_is_not_taken_for_a_cluster_that_nobody_pays_for() {
    let api = mock(GOVERNED, []);
    let console = console(&api, "");
    let browser = open(&console, "#/allocation?by=taem");
    browser.shows("#allocation .warning", "Did you mean team?");
    browser.lists("#headline", &[]);
    browser.visit("#/allocation?by=team,namespace");
    browser.shows("#allocation tr", "oldshopwrong1");
    assert_eq!(browser.follow_every_figure("#/allocation?by=team,namespace"), 3);
}

#[test]
fn under_a_selector_or_without_pods_a_namespace_is_unknown() {
    let blind = MockApi::start(
        documents(CLUSTER),
        Box::new(|call, _| refusal(403, "no").filter(|_| call.url.contains("/pods"))),
    );
    std::fs::write(blind.settings_file(), GOVERNED).unwrap();
    // The mock knows no selectors, so it answers for one that fits nothing.
    let nothing = |call: &Call, _: &mut _| {
        (call.url.contains("labelSelector") && !call.url.contains("watch="))
            .then(|| Reply::Status(200, yaml("{metadata: {resourceVersion: '99'}, items: []}")))
    };
    let narrowed = MockApi::start(documents(CLUSTER), Box::new(nothing));
    std::fs::write(narrowed.settings_file(), GOVERNED).unwrap();
    for (api, arguments) in [(narrowed, "-l app=none"), (blind, "")] {
        let console = console(&api, arguments);
        let browser = open(&console, "#/namespaces");
        browser.shows("#namespaces [data-key='up/lab'] [data-title^=Pods]", "unknown");
        let text = &browser.texts("main")[0];
        assert!(!text.contains("Every namespace has") && !text.contains("has no Pod"), "{text}");
    }
}

#[test]
fn a_misspelt_namespace_is_not_found() {
    let api = mock(GOVERNED, []);
    let console = Console::start(
        &format!("-n shpo --settings {}", api.settings_file().display()),
        &api.kubeconfig(),
    );
    let browser = Browser::open(&console.address);
    browser.shows("#problems", "the namespace shpo was not found");
    browser.lists("#freshness", &["no figures"]);
}

#[test]
fn every_key_and_every_namespace_is_listed_and_the_list_keeps_its_place() {
    let keys: Vec<String> = (10..25).map(|number| format!("k{number}")).collect();
    let mut settings = yaml(GOVERNED);
    settings["propagatedLabels"] = json!(keys);
    let odd = |number| json!({"kind": "Namespace", "metadata": {"name": format!("odd-{number}"), "labels": {"team": "x"}}});
    let api = mock(&settings.to_string(), (100..350).map(odd));
    let console = console(&api, "");
    let browser = open(&console, "#/namespaces?search=lab");
    browser.shows("#namespaces", "k24: 1 with no value");
    browser.visit("#/namespaces?search=odd-349");
    browser.lists("#namespaces td:first-child", &["odd-349"]);
    browser.lists("#breaches a", &["odd-349"]);

    browser.visit("#/namespaces");
    browser.finds("document.querySelectorAll('#breaches li').length", &json!(250));
    browser.run("document.querySelector('#breaches').scrollTo(0, 900)", "");
    api.with(|objects| objects.remove("namespaces//odd-349"));
    browser.finds("document.querySelectorAll('#breaches li').length", &json!(249));
    browser.finds("document.querySelector('#breaches').scrollTop", &json!(900));
}

#[test]
fn a_namespaces_page_says_what_it_lacks_and_offers_the_allowed_values() {
    let api = mock(
        GOVERNED,
        [yaml("{kind: Namespace, metadata: {name: slip, labels: {team: chekout}}}")],
    );
    let console = console(&api, "");
    let browser = open(&console, "#/object?cluster=up&type=Namespace&name=lab");
    browser.shows(
        "#contents",
        "It gives no value for team.Pods without the right value: team: 1 with no value",
    );
    assert!(!browser.texts("main")[0].contains("does not fit"));

    browser.visit("#/object?cluster=up&type=Namespace&name=slip");
    browser.shows("main", "Did you mean checkout?");
    assert!(!browser.texts("main")[0].contains("(absent)"));
    browser.click("[data-label=team] button");
    browser.finds("document.querySelector('[name=value]').value", &json!("checkout"));
    browser.finds(
        "[...document.querySelector('[name=value]').list.options].map(({value}) => value)",
        &json!(["checkout", "analytics"]),
    );
}

#[test]
fn an_exception_has_its_fix_and_an_excluded_object_its_reason() {
    let settings = "{propagatedLabels: [team], exceptions: [
        {namespace: shop, reason: a move, until: 2020-01-31}, {namespace: gone, reason: a trial}]}";
    let system = "
{kind: Namespace, metadata: {name: kube-system, labels: {kubernetes.io/metadata.name: kube-system}}}
---
{kind: Deployment, metadata: {name: dns, namespace: kube-system}, spec: {template: {}}}";
    let api = mock(settings, documents(system));
    let console = console(&api, "");
    let browser = open(&console, "#/namespaces");
    browser.shows("#exceptions", "Remove it, or extend it");
    browser.shows("#exceptions", "It fits nothing. Correct it, or remove it");
    browser.visit("#/objects?namespace=kube-system");
    browser.shows("#objects summary", "leaves its namespace out");
    browser.visit("#/object?cluster=up&type=Deployment.apps&namespace=kube-system&name=dns");
    browser.shows("main .info", "namespaceSelector");
}

#[test]
fn security_names_the_container_and_a_namespace_that_a_cluster_lacks_is_no_error() {
    let pod = "{kind: Pod, metadata: {name: root, namespace: shop}, spec: {containers: [{name: agent, securityContext: {privileged: true}}]}}";
    let api = mock(GOVERNED, [yaml(pod)]);
    let console = console(&api, "");
    let browser = open(&console, "#/security?level=baseline");
    browser.shows("#security", "container agent is privileged");
    browser.visit("#/security?namespace=elsewhere");
    browser.shows("#security", "It has no namespace elsewhere.");
    browser.lists("#security .error", &[]);
}

#[test]
fn objects_show_their_values_all_their_pods_and_what_is_left_out() {
    let owners = yaml(
        "[{apiVersion: v1, kind: Node, name: one}, {apiVersion: apps/v1, kind: StatefulSet, name: db, controller: true}]",
    );
    let replica = |number| json!({"kind": "Pod", "metadata": {"name": format!("db-{number}"), "namespace": "shop", "labels": {"zone": "retail-eu"}, "ownerReferences": owners}});
    let single = |number| json!({"kind": "Pod", "metadata": {"name": format!("p{number}"), "namespace": "lab"}});
    let others = "
{kind: StatefulSet, metadata: {name: db, namespace: shop}}
---
{kind: Pod, metadata: {name: done, namespace: shop}, status: {phase: Succeeded}}";
    let api =
        mock(GOVERNED, (0..30).map(replica).chain((0..40).map(single)).chain(documents(others)));
    let console = console(&api, "");
    let browser = open(&console, "#/objects?search=retail");
    browser.lists("#objects [data-title=Values]", &["zone=retail-eu"]);
    browser.shows("#finished", "Left out: 1 finished object,");
    browser.click("#objects summary");
    browser.press("10 more");
    browser.finds("document.querySelectorAll('#objects details[open] p a').length", &json!(30));

    browser.visit("#/objects");
    browser.press("Next");
    browser.shows("#objects .pager", "Page 2 of 2");
    browser.finds("document.activeElement.textContent", &json!("Next"));
    browser.finds(
        "document.querySelector('#objects thead').getBoundingClientRect().top >= 0",
        &json!(true),
    );
    browser.click("[name=subject] [value=workload]");
    browser.counts(2);
}
