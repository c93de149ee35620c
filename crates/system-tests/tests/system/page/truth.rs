//! Nothing that the console says may be false.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::{Value, json};
use system_tests::browser::Browser;
use system_tests::console::Console;
use system_tests::mock_api::{MockApi, Reply, refusal};
use system_tests::{documents, until, yaml};

use super::{CLUSTER, SETTINGS, console, mock};

/// Previews and saves a change to the labels of a namespace, and returns the last answer.
fn relabel(console: &Console, namespace: &str, labels: &Value) -> (u16, Value) {
    let object = json!({"cluster": "up", "type": "Namespace", "name": namespace});
    let mut draft = json!({"object": object, "change": {"labels": labels}});
    let (code, mut preview) = console.call("labels/preview", Some(&draft));
    if code != 200 {
        return (code, preview);
    }
    draft["version"] = preview["version"].take();
    console.call("labels/save", Some(&draft))
}

#[test]
fn a_save_does_not_delete_a_rule_that_somebody_has_mistyped_into_the_file() {
    let api = mock().0;
    let console = console(&api, "");
    let mut draft = json!({"cluster": "up", "base": yaml(SETTINGS), "settings": yaml(SETTINGS)});
    draft["settings"]["rules"][1]["priority"] = 3.into();
    draft["version"] = console.call("settings/preview", Some(&draft)).1["version"].take();

    let mistyped = format!("{SETTINGS}  - {{name: new, lables: [a]}}\n");
    std::fs::write(api.settings_file(), &mistyped).unwrap();
    let (code, answer) = console.call("settings/save", Some(&draft));
    assert_eq!(code, 409);
    assert!(answer["message"].as_str().unwrap().contains("lables"), "{answer}");
    assert_eq!(std::fs::read_to_string(api.settings_file()).unwrap(), mistyped);
}

#[test]
fn of_two_rules_for_one_key_the_one_that_matches_the_namespace_carries_it() {
    let api = mock().0;
    let settings = "rules:
      - {name: for-shop, priority: 1, match: {namespaces: [shop]}, labels: [env]}
      - {name: for-lab, selfService: true, match: {namespaces: [lab]}, labels: [env]}";
    std::fs::write(api.settings_file(), settings).unwrap();
    let console = console(&api, "");
    assert_eq!(relabel(&console, "lab", &json!({"env": "dev"})).0, 200);
    let pod = api.with(|objects| objects.get("pods/lab/toy")).unwrap();
    assert_eq!(pod["metadata"]["labels"]["env"], "dev");
}

#[test]
fn a_review_says_that_a_rule_will_fail_and_whose_key_it_takes() {
    let api = mock().0;
    let console = console(&api, "");
    let browser = Browser::open(&console.address);
    browser.visit("#/edit");
    browser.press("Edit as YAML");
    browser.retype("[name=yaml]", "{name: new, labels: [{key: pager, fromAnnotation: on-call}]}");
    browser.press("Review and save");
    browser.shows("dialog .stats", "1would fail");
    browser.shows("dialog details[open]", r#"cannot be the value of label "pager""#);
    browser.click("dialog .actions button");

    browser.retype("[name=yaml]", "{name: new, priority: 5, labels: [{key: team, value: ours}]}");
    browser.press("Review and save");
    browser.shows("dialog .warning", "for team on 4 objects: new wins, and propagatedLabels loses");
}

#[test]
fn a_save_tells_what_really_happened() {
    let mut objects = documents(CLUSTER);
    objects[2]["metadata"]["labels"] = json!({"mark": "a"});
    let api = MockApi::start(
        objects,
        Box::new(|call, _| match call.method.as_str() {
            "PATCH" if call.url.contains("/pods/") => refusal(403, "a webhook says no"),
            "GET" if call.url.contains("/jobs") => refusal(403, "no Jobs for you"),
            _ => None,
        }),
    );
    std::fs::write(api.settings_file(), SETTINGS).unwrap();
    let console = console(&api, "");

    let (code, answer) = relabel(&console, "lab", &json!({"mark": null}));
    assert_eq!(code, 422);
    assert!(answer["message"].as_str().unwrap().contains("marks"), "{answer}");

    let browser = Browser::open(&console.address);
    browser.visit("#/object?cluster=up&type=Namespace&name=data");
    browser.edit_label("team", "science");
    browser.press("Review and save");
    browser.shows("dialog .warning", "Job");
    browser.press("Save");
    browser.shows("dialog", "0 written from here, 0 held, 1 failed");
    browser.shows("dialog .warning", "a webhook says no");
    browser.shows("dialog .warning", "no Jobs for you");
    browser.press("Close");
    browser.lists("dialog", &[]);

    browser.press("Overview");
    browser.shows("#summary", "unknownobjects failed");
    browser.shows("#freshness", "incomplete");
    browser.press("Rules");
    browser.shows("#rules [data-key='up/cluster/marks']", "Unknown");
}

#[test]
fn a_silent_api_server_makes_the_figures_stale_until_it_answers_again() {
    let is_silent = Arc::new(AtomicBool::new(false));
    let switch = is_silent.clone();
    let script = move |_: &_, _: &mut _| switch.load(Ordering::SeqCst).then_some(Reply::Silence);
    let api = MockApi::start(documents(CLUSTER), Box::new(script));
    std::fs::write(api.settings_file(), SETTINGS).unwrap();
    let console = console(&api, "");
    let browser = Browser::open(&console.address);
    browser.lists("#freshness", &["live"]);

    is_silent.store(true, Ordering::SeqCst);
    browser.shows("#freshness", "stale: figures ");
    browser.shows("#problems", "Its figures are those of ");
    is_silent.store(false, Ordering::SeqCst);
    browser.lists("#freshness", &["live"]);

    drop(console);
    browser.shows("#freshness", "offline: figures ");
    browser.press("Objects");
    browser.shows("#objects .error", "The console does not answer");
}

#[test]
fn every_screen_says_that_it_covers_one_namespace() {
    let api = mock().0;
    let console = console(&api, "-n shop");
    let browser = Browser::open(&console.address);
    for screen in ["Namespaces", "Allocation", "Objects", "Rules", "Security", "Overview"] {
        browser.press(screen);
        browser.lists("h1", &[screen]);
        browser.lists("#scope b", &["only the namespace shop"]);
    }
}

#[test]
fn a_rules_page_has_its_own_troubles_and_since_when() {
    let api = mock().0;
    let console = console(&api, "");
    let browser = Browser::open(&console.address);
    browser.visit("#/rule?name=propagatedLabels&search=cart");
    browser.lists("#objects summary", &["team conflicting"]);
    browser.lists("#counts [data-title=Failed]", &["0"]);
    assert!(!browser.texts("main")[0].contains("cannot be the value"));

    browser.visit("#/rule?name=on-call");
    let failing = "#conditions dd:first-of-type";
    browser.shows(failing, "yes since");
    browser.shows(failing, ", or earlier");
    let mended = json!({"metadata": {"annotations": {"on-call": "ana"}}});
    api.with(|objects| objects.merge("namespaces//shop", &mended));
    browser.shows(failing, "no since");
    assert!(!browser.texts(failing)[0].contains("or earlier"));

    std::fs::write(api.settings_file(), "propagatedLabels: [team]").unwrap();
    browser.shows("main", "There is no such rule");
    browser.finds(
        "[...document.querySelectorAll('.loading, .card')].some((node) => node.checkVisibility())",
        &json!(false),
    );
}

#[test]
fn the_record_is_told_of_in_words() {
    let api = mock().0;
    std::fs::write(api.settings_file(), "{propagatedLabels: [team], prune: true}").unwrap();
    let record = json!({"label-propagator/managed": "{}"});
    let patch = json!({"metadata": {"labels": {"team": "checkout"}, "annotations": record}});
    api.with(|objects| objects.merge("pods/shop/cart", &patch));
    let console = console(&api, "");
    until("a report", || console.has_a_report());
    let browser = Browser::open(&console.address);
    browser.visit("#/objects");
    browser.shows("#objects", "record out of date");
    assert!(!browser.texts("#objects")[0].contains('{'));
}
