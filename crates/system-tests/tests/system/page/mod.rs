//! The console against a mock, and as the static page. `live::console` has it on a real control plane.

mod claims;
mod saving;
mod truth;
mod work;

use std::sync::Arc;
use std::sync::atomic::{AtomicU16, Ordering};

use serde_json::{Value, json};
use system_tests::browser::Browser;
use system_tests::console::Console;
use system_tests::mock_api::{MockApi, refusal};
use system_tests::program::{command, run};
use system_tests::{documents, until, yaml};

const MARKUP: &str = r#"</script><img src=x onerror="document.title='owned'"><!-- /*SCRIPT*/"#;
const NAMES: &str = "#objects td:first-child a";

const CLUSTER: &str = "
{kind: Namespace, metadata: {name: shop, labels: {team: checkout}}}
---
{kind: Namespace, metadata: {name: data, labels: {team: analytics}}}
---
{kind: Namespace, metadata: {name: lab}}
---
{kind: Pod, metadata: {name: cart, namespace: shop, labels: {team: old}}}
---
{kind: Pod, metadata: {name: toy, namespace: lab}}
---
{kind: Pod, metadata: {name: airflow, namespace: data}}
---
{kind: Job, metadata: {name: backup, namespace: data}, spec: {template: {}}}
";
const SETTINGS: &str = "propagatedLabels: [team] # ours
rules:
  - {name: on-call, annotations: [on-call], labels: [{key: who, fromAnnotation: on-call}]} # theirs
  - {name: marks, match: {kinds: [Namespace], names: [lab]}, labels: [{key: mark, value: a}]}
";

/// With the number in the result above 0, calls about Jobs get that code.
fn mock() -> (MockApi, Arc<AtomicU16>) {
    let (mut objects, fault) = (documents(CLUSTER), Arc::new(AtomicU16::new(0)));
    objects[0]["metadata"]["annotations"] = json!({"on-call": MARKUP});
    let code = fault.clone();
    let api = MockApi::start(
        objects,
        Box::new(move |call, _| {
            Some(code.load(Ordering::SeqCst))
                .filter(|code| *code > 0 && call.url.contains("/jobs"))
                .and_then(|code| refusal(code, MARKUP))
        }),
    );
    std::fs::write(api.settings_file(), SETTINGS).unwrap();
    (api, fault)
}

fn console(api: &MockApi, arguments: &str) -> Console {
    let console = Console::start(
        &format!("--qps 0 --settings {} {arguments}", api.settings_file().display()),
        &api.kubeconfig(),
    );
    until("the first report", || console.has_a_report());
    console
}

fn tells_the_truth_and_keeps_its_filters_in_step(browser: &Browser, name: &str) {
    browser.shows("#summary", "≥ 1object held");
    browser.shows("#keys .without", "lab");
    browser.shows("#problems", "down cannot be reached");
    browser.look(&format!("{name}-overview"));
    browser.click("#summary .held");
    browser.lists(NAMES, &["backup"]);
    browser.press("Clear filters");
    browser.lists(NAMES, &["cart", "lab", "airflow", "backup", "toy", "data", "shop"]);
    browser.press("Workload");
    browser.lists(NAMES, &["airflow", "backup", "cart", "data", "lab", "shop", "toy"]);
    browser.click("[name=namespace] [value='(none)']");
    browser.lists(NAMES, &["data", "lab", "shop"]);
    browser.back();
    browser.lists("select[name=namespace] :checked", &["Every namespace"]);

    browser.type_into("[name=search]", "CART");
    browser.lists(NAMES, &["cart"]);
    browser.click("#objects summary");
    browser.shows("#objects details[open] code", MARKUP);
    browser.look(&format!("{name}-objects"));
    browser.visit("#/rule?name=on-call");
    browser.shows("#causes", "cannot be the value of label");
    browser.lists("#counts [data-title=Failed]", &["1"]);
    browser.click("[name=state] [value=failed]");
    browser.lists(NAMES, &["cart"]);
    assert!(browser.texts("img").is_empty() && browser.errors().is_empty());
}

#[test]
fn the_static_page_has_its_date_and_loads_nothing() {
    let page =
        mock().0.run("status -A -o html --context up --context down", SETTINGS).exits(2).stdout;
    let file = tempfile::Builder::new().suffix(".html").tempfile().unwrap();
    std::fs::write(&file, page).unwrap();
    let browser = Browser::open(&format!("file://{}", file.path().display()));
    tells_the_truth_and_keeps_its_filters_in_step(&browser, "static");
    browser.shows("#freshness", "As of ");
    assert_eq!(browser.run("return performance.getEntriesByType('resource')", ""), json!([]));
}

#[test]
fn the_console_shows_the_same_and_names_each_fault_until_it_is_over() {
    let (api, fault) = mock();
    let console = console(&api, "--context up --context down");
    let browser = Browser::open(&console.address);
    tells_the_truth_and_keeps_its_filters_in_step(&browser, "fleet");
    browser.visit("#/");
    for (code, says) in [(403, "up denies a permission"), (503, "up cannot be reached")] {
        fault.store(code, Ordering::SeqCst);
        api.with(|objects| objects.expire_watches());
        browser.shows("#problems", says);
    }
    fault.store(0, Ordering::SeqCst);
    api.with(|objects| objects.remove("jobs/data/backup"));
    browser.shows("#summary", "unknownobjects held");
    browser.lists("#problems b", &["down cannot be reached: "]);
    drop(console);
    browser.shows("#problems", "The connection to the console is lost");
    assert!(browser.texts("img").is_empty());
}

#[test]
fn only_its_own_page_with_the_token_gets_anything() {
    let api = mock().0;
    let (console, other) = (console(&api, ""), console(&api, "--read-only"));
    let (host, with_token) =
        (format!("host: {}", console.host), format!("GET /?token={}", console.token));
    let bearer = format!("authorization: Bearer {}", console.token);
    for (start, headers, code) in [
        ("GET /", vec![host.clone()], 401),
        ("GET /api/overview", vec![host.clone()], 401),
        (&format!("GET /?token={}", other.token), vec![host.clone()], 401),
        (&with_token, vec!["host: rebound.example.com".into()], 403),
        (
            "POST /api/settings/save",
            vec![host.clone(), bearer.clone(), "origin: http://127.0.0.1:1".into()],
            403,
        ),
        ("GET /api/overview", vec![host.clone(), bearer, "origin: null".into()], 403),
        (&with_token, vec![host.clone()], 200),
    ] {
        let response = console.send(start, &headers, "");
        assert!(
            response.starts_with(&format!("HTTP/1.1 {code}"))
                && response.contains("content-security-policy: default-src 'none'"),
            "{start} {headers:?}"
        );
        assert!(!response.contains("unsafe-") && !response.contains("checkout"));
    }
    let settings =
        json!({"cluster": "up", "base": yaml(SETTINGS), "settings": {"propagatedLabels": ["a"]}});
    let labels = json!({"object": {"cluster": "up", "type": "Namespace", "name": "lab"}, "change": {"labels": {"team": "a"}}});
    for (what, mut draft) in [("settings", settings), ("labels", labels)] {
        draft["version"] = other.call(&format!("{what}/preview"), Some(&draft)).1["version"].take();
        assert_eq!(
            (draft["version"].is_string(), other.call(&format!("{what}/save"), Some(&draft)).0),
            (true, 403)
        );
    }
    assert!(api.calls("PATCH").is_empty());
    run(&mut command("kubectl-propagate ui --listen 192.0.2.1:0"), "")
        .exits(2)
        .says("only on loopback");
}

#[test]
fn a_save_edits_the_file_and_keeps_its_comments() {
    let api = mock().0;
    let console = console(&api, "");
    let mut draft = json!({"cluster": "up", "base": yaml(SETTINGS), "settings": yaml(SETTINGS)});
    draft["settings"]["rules"]
        .as_array_mut()
        .unwrap()
        .push(yaml("{name: more, labels: [{key: a, value: b}]}"));
    let mut preview = console.call("settings/preview", Some(&draft)).1;
    assert_eq!(preview["effects"][0]["effect"]["changes"]["count"], 4);
    draft["version"] = preview["version"].take();
    assert_eq!([(); 2].map(|()| console.call("settings/save", Some(&draft)).0), [200, 409]);
    let saved = std::fs::read_to_string(api.settings_file()).unwrap();
    assert!(saved.starts_with(SETTINGS) && yaml(&saved) == draft["settings"], "{saved}");
}

#[test]
fn lists_are_paged_by_the_server_and_the_static_page_is_bounded() {
    let pod =
        |at| json!({"kind": "Pod", "metadata": {"name": format!("p{at}"), "namespace": "shop"}});
    let api = mock().0;
    api.with(|objects| {
        objects.page_size = None;
        (0..2100).for_each(|at| drop(objects.put(pod(at))));
    });
    let page: Value = console(&api, "").call("groups?namespace=shop&page=85", None).1;
    assert_eq!(
        (page["groups"].as_array().unwrap().len(), &page["pages"], &page["objects"]),
        (1, &json!(85), &json!(2101))
    );

    // The rows that the page has no room to name still count, in every figure and in its list.
    let file = tempfile::Builder::new().suffix(".html").tempfile().unwrap();
    std::fs::write(&file, api.run("status -A -o html", SETTINGS).stdout).unwrap();
    let browser = Browser::open(&format!("file://{}", file.path().display()));
    for screen in ["#/", "#/allocation?by=team"] {
        assert!(browser.follow_every_figure(screen) > 1);
    }
    browser.visit("#/objects?kind=Pod&namespace=shop");
    browser.counts(2101);
    browser.shows("#left-out", "It counts 107 more objects");
}
