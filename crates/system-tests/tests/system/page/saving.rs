//! A save writes what its review has shown, and loses nothing unannounced.

use serde_json::{Value, json};
use system_tests::browser::Browser;
use system_tests::console::Console;
use system_tests::dice::{Dice, seeds};
use system_tests::mock_api::{MockApi, refusal};
use system_tests::{documents, until, yaml};

use super::{CLUSTER, console, mock};

const COMMENTED: &str = "# top
rules:
  # - name: disabled
  #   labels: [old]
  # above first
  - name: first # beside first
    priority: 3 # beside a priority
    labels:
    - team # beside a key
    # between keys
    - env
  # above second
  - {name: second, labels: [tier]} # beside second
  - name: third
    labels: [zone] # beside brackets
# bottom
";

/// Saves `edit` of the file, and returns the review's warnings and the file afterwards.
fn save(api: &MockApi, console: &Console, edit: impl FnOnce(&mut Vec<Value>)) -> (String, String) {
    std::fs::write(api.settings_file(), COMMENTED).unwrap();
    let mut draft = json!({"cluster": "up", "base": yaml(COMMENTED), "settings": yaml(COMMENTED)});
    edit(draft["settings"]["rules"].as_array_mut().unwrap());
    let (code, mut preview) = console.call("settings/preview", Some(&draft));
    assert_eq!(code, 200, "{preview}");
    draft["version"] = preview["version"].take();
    assert_eq!(console.call("settings/save", Some(&draft)).0, 200);
    let saved = std::fs::read_to_string(api.settings_file()).unwrap();
    assert_eq!(yaml(&saved), draft["settings"]);
    (preview["warnings"].to_string(), saved)
}

#[test]
fn comments_stay_through_a_rename_and_a_disabled_rule_through_a_deletion() {
    let api = mock().0;
    let console = console(&api, "");
    let (_, saved) = save(&api, &console, |rules| {
        rules[0] = yaml("{name: new, priority: 4, labels: [team, env, more]}")
    });
    assert_eq!(
        saved,
        COMMENTED
            .replace("name: first", "name: new")
            .replace("3 #", "4 #")
            .replace("- env\n", "- env\n    - more\n")
    );
    let (_, saved) = save(&api, &console, |rules| rules[2]["labels"] = json!(["zone", "rack"]));
    assert_eq!(saved, COMMENTED.replace("[zone]", "[zone, rack]"));

    let (warnings, saved) = save(&api, &console, |rules| drop(rules.remove(0)));
    assert!(
        saved.contains("rules:\n  # - name: disabled\n  #   labels: [old]\n  # above second\n"),
        "{saved}"
    );
    assert!(warnings.contains("is deleted with what it is about: # above first"), "{warnings}");
}

fn edit_at_random(dice: &mut Dice, rules: &mut Vec<Value>) {
    let index = dice.below(rules.len());
    match dice.below(7) {
        0 if rules.len() > 1 => drop(rules.remove(index)),
        1 => rules.insert(
            index,
            json!({"name": format!("added-{}", dice.below(1 << 30)), "labels": ["a"]}),
        ),
        2 => rules[index]["name"] = format!("renamed-{}", dice.below(1 << 30)).into(),
        3 => {
            rules[index]["labels"] =
                yaml(dice.pick(&["[env]", "[env, team]", "[a, team, b]", "[{key: k, value: v}]"]))
        }
        4 => drop(rules[index].as_object_mut().unwrap().shift_remove("priority")),
        5 => rules[index]["match"] = json!({"namespaces": ["shop"]}),
        _ => rules.swap(0, index),
    }
}

#[test]
fn every_comment_stays_as_it_stood_or_the_review_names_it() {
    let api = mock().0;
    let console = console(&api, "");
    for seed in seeds(0..120) {
        let dice = &mut Dice::new(seed);
        let (warnings, saved) = save(&api, &console, |rules| {
            (0..=dice.below(3)).for_each(|_| edit_at_random(dice, rules))
        });
        for line in COMMENTED.lines() {
            let Some(comment) = line.find('#').map(|start| &line[start..]) else { continue };
            let stands_alone = |line: &str| line.trim() == comment;
            let stays = saved
                .lines()
                .any(|new| new.ends_with(comment) && stands_alone(new) == stands_alone(line));
            let is_named = warnings.contains(&format!(": {comment}\""));
            assert!(stays != is_named, "SEEDS={seed}..{seed}: {comment}\n{saved}\n{warnings}");
        }
    }
}

#[test]
fn what_is_typed_wrong_is_refused_and_a_typed_comment_is_named() {
    let api = mock().0;
    let console = console(&api, "");
    let browser = Browser::open(&console.address);
    browser.visit("#/edit?name=on-call");
    browser.retype("[name=priority]", "5-");
    browser.press("Review and save");
    browser.finds("document.querySelector('[name=priority]').ariaInvalid", &json!("true"));

    browser.press("Edit as YAML");
    browser.retype("[name=yaml]", "{name: a, labels: [a], labels: [b]}");
    browser.press("Review and save");
    browser.shows(".error-text", "labels stands twice");
    browser.retype("[name=yaml]", "{name: a, labels: [a]} # for the audit");
    browser.press("Review and save");
    browser.shows("dialog .warning", "not these comments:# for the audit");
}

#[test]
fn a_refused_save_stays_on_the_screen_and_a_double_click_saves_once() {
    let api = MockApi::start(
        documents(CLUSTER),
        Box::new(|call, _| {
            refusal(403, "not yours")
                .filter(|_| call.method == "PATCH" && call.url.contains("/namespaces/data?"))
        }),
    );
    std::fs::write(api.settings_file(), "propagatedLabels: [team]").unwrap();
    let console = console(&api, "");
    let browser = Browser::open(&console.address);
    let review = |namespace: &str| {
        browser.visit(&format!("#/object?cluster=up&type=Namespace&name={namespace}"));
        browser.shows("h1", namespace);
        browser.edit_label("team", "science");
        browser.press("Review and save");
        browser.shows("dialog .writes", "team=science");
    };
    review("data");
    browser.press("Save");
    browser.shows("dialog .review .error", "Not saved: not yours");

    review("shop");
    let twice = "document.querySelector('.review .primary').click();
        document.querySelector('.review button').dispatchEvent(new MouseEvent('click', {detail: 2, bubbles: true}))";
    browser.run(twice, "");
    browser.shows("#toast", "1 written from here");
    until("the Pod's label", || {
        api.with(|objects| objects.get("pods/shop/cart")).unwrap()["metadata"]["labels"]["team"]
            == "science"
    });
}
