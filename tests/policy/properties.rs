//! Seeded, so that CI is repeatable. PROPTEST_CASES and PROPTEST_RNG_SEED look further.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use crate::generate::{self, KEYS};
use crate::model::{self, keeps_matching, templates};
use crate::support::{CONTROLLER, Case, RECORD, without_records};

fn config() -> ProptestConfig {
    let mut config = ProptestConfig {
        failure_persistence: None,
        max_local_rejects: u32::MAX,
        ..Default::default()
    };
    if std::env::var_os("PROPTEST_CASES").is_none() {
        (config.cases, config.rng_seed) = (1500, RngSeed::Fixed(1));
    }
    config
}

fn owner(case: &Case) -> Option<Option<&Value>> {
    case.request["object"]["metadata"]
        .get("ownerReferences")
        .map(|_| case.cluster.get(2).filter(|object| object["kind"] != "Service"))
}

fn labels<'v>(object: &'v Value, place: &str) -> &'v Value {
    &object.pointer(place).unwrap()["metadata"]["labels"]
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn propagated_labels_agree_with_the_model(mut case in generate::case()) {
        case.settings = json!({"propagatedLabels": KEYS[..3], "templates": "always", "prune": false});
        // The model does not know that a Job without labels of its own takes its template's.
        if case.request["object"]["kind"] == "Job" {
            case.request["object"]["metadata"]["labels"]["own"] = "label".into();
        }
        let reply = case.run();
        prop_assert!(reply.is_accepted());
        let expected = model::propagated(&case.request, &KEYS[..3], labels(&case.cluster[0], ""), owner(&case));
        prop_assert_eq!(without_records(&reply.object), without_records(&expected));
    }

    #[test]
    fn the_spelling_of_a_request_changes_nothing(case in generate::configured_case(), dice in vec(any::<u8>(), 97)) {
        let mut dice = dice.into_iter().cycle();
        let request = generate::respelled(&case.request, &mut || dice.next().unwrap());
        let payload = format!(r#" {{"settings":{},"request":{request}}} "#, case.settings);
        prop_assert_eq!(case.send(payload.as_bytes()).response, case.run().response);
    }

    /// `run` checks idempotence, and that only labels and annotations change.
    #[test]
    fn safety_holds_under_any_settings(case in generate::configured_case()) {
        let (reply, sent) = (case.run(), &case.request["object"]);
        let old = case.request.get("oldObject");
        for (place, selector) in templates(&sent["kind"]) {
            let (before, after) = (labels(sent, place), labels(&reply.object, place));
            prop_assert!(keeps_matching(sent.pointer(selector), before, after));
            if let Some(old) = old.filter(|_| sent["kind"] == "Job") {
                prop_assert!(KEYS.iter().all(|key| after[key] == before[key] || after[key] == labels(old, place)[key]));
            }
        }
        let (before, after) = (labels(sent, ""), labels(&reply.object, ""));
        match owner(&case) {
            Some(Some(owner)) => prop_assert!(keeps_matching(owner.pointer("/spec/selector"), before, after)),
            // Without its owner an object keeps its values, but for an enforced one that the request brings.
            Some(None) => {
                let mut rules = case.settings["rules"].as_array().into_iter().flatten();
                let enforces = rules.any(|rule| rule["onHeld"] == "reject");
                let is_brought = |key| old.is_none_or(|old| labels(old, "")[key] != before[key]);
                let stays = |key| before[key].is_null() || before[key] == after[key];
                prop_assert!(KEYS.iter().all(|key| stays(key) || (enforces && is_brought(key))));
            }
            None => {}
        }
        if owner(&case).is_some() {
            prop_assert_eq!(&reply.object["spec"], &sent["spec"]);
        }
        // An annotation may go together with its entry, which only its Deployment overwrites.
        let keeps_its_record = old.is_none_or(|old| old["metadata"]["annotations"][RECORD] == sent["metadata"]["annotations"][RECORD]);
        if sent["kind"] == "ReplicaSet" && sent["metadata"]["ownerReferences"][1]["kind"] == "Deployment" && keeps_its_record {
            prop_assert_eq!(&reply.object["metadata"]["annotations"], &sent["metadata"]["annotations"]);
        }
        if old.is_some_and(|old| old["metadata"] == sent["metadata"] && sent["spec"]["replicas"] == 3) {
            prop_assert!(reply.is_accepted(), "an unrelated UPDATE was rejected");
            prop_assert!(case.request["options"]["fieldManager"].is_null() || !reply.is_mutated, "a backfill was widened");
            prop_assert!(case.settings["templates"] == "always" || reply.object["spec"] == sent["spec"], "a rollout was started");
        }
        if case.request["userInfo"]["username"] == CONTROLLER && case.failing.is_empty() && owner(&case) != Some(None) {
            prop_assert!(reply.is_accepted(), "a controller was rejected");
        }
        for (place, _) in templates(&sent["kind"]) {
            let template = |object: &Value| object.pointer(place).unwrap().clone();
            let Some(old) = old.filter(|_| template(&reply.object) != template(sent)) else { continue };
            let differs_in_record = template(&reply.object)["metadata"]["annotations"][RECORD] != template(old)["metadata"]["annotations"][RECORD];
            let differs_otherwise = without_records(&template(&reply.object)) != without_records(&template(old));
            prop_assert!(differs_otherwise || !differs_in_record, "a record started a rollout");
        }
        prop_assert!(case.settings["action"] == "mutate" || !reply.is_mutated);
    }

    #[test]
    fn damaged_bytes_always_get_a_response(case in generate::configured_case(), damage in vec(any::<(usize, u8)>(), 1..4)) {
        let mut payload = case.payload().to_string().into_bytes();
        for (at, byte) in damage {
            let at = at % payload.len();
            payload[at] = byte;
        }
        let reply = case.send(&payload);
        prop_assert!(reply.response["accepted"].is_boolean());
        prop_assert!(serde_json::from_slice::<Value>(&payload).is_ok() || !reply.is_accepted());
    }
}
