//! Where the record stands, what it says, and when it is written.

use serde_json::Value;

use crate::support::*;

const ADDED: &str = r#"{"v":2,"labels":{"team":{"wrote":"new"}}}"#;
const OVERWRITTEN: &str = r#"{"v":2,"labels":{"team":{"wrote":"new","was":"mine"}}}"#;
const MINE: &str = "{app: web, team: mine}";

fn created(object: &Value) -> Value {
    Case::create(object).run().object
}

#[test]
fn it_stands_in_the_same_metadata_as_its_keys() {
    let reply = Case::create(&workload("Deployment").set(TEMPLATE, MINE)).run();
    assert_eq!(reply.record(), Some(ADDED));
    assert_eq!(reply.template_record(), Some(OVERWRITTEN));
}

#[test]
fn what_is_right_already_gets_no_patch_and_no_record() {
    let labels = "{app: web, team: new}";
    let deployment = workload("Deployment").set(OWN, labels).set(TEMPLATE, labels);
    for object in [pod(labels), pod(labels).annotated(RECORD, OVERWRITTEN), deployment] {
        for case in [Case::create(&object), Case::touch(&object)] {
            case.option("prune", "true").run().is_untouched().read(&["Namespace"]);
        }
    }
}

#[test]
fn a_key_that_goes_back_to_what_its_manifest_says_is_no_longer_ours() {
    let stored = created(&pod("{team: new}"));
    let relabelled = Case::touch(&stored).namespace_labels("{team: other}").run().object;
    assert_eq!(Case::touch(&relabelled).run().has(OWN, "{team: new}").record(), None);
}

#[test]
fn a_long_value_stands_as_a_hash_and_a_long_former_value_whole() {
    let former = "x".repeat(20_000);
    let reply = Case::create(&pod("{}").annotated("note", &former))
        .settings("propagatedAnnotations: [note]")
        .namespace("annotations", &format!("{{note: {}}}", "y".repeat(100)))
        .run();
    let entry = &yaml(reply.record().unwrap())["annotations"]["note"];
    assert_eq!(entry["wrote"].as_str().unwrap().len(), 17);
    assert_eq!(entry["was"], former);
}

#[test]
fn a_manifest_without_the_record_starts_no_rollout_and_loses_no_former_value() {
    for kind in ["Deployment", "Job"] {
        let manifest = workload(kind).set(OWN, "{team: mine}").set(TEMPLATE, MINE);
        let stored = created(&manifest);
        let exported = without_records(&stored);
        for (sent, templates) in
            [(&manifest, "always"), (&manifest, "onRollout"), (&exported, "always")]
        {
            let reply = Case::update(&stored, sent).option("templates", templates).run();
            assert_eq!(reply.object, stored, "{kind} under {templates}");
        }
    }
}

#[test]
fn a_former_value_that_a_template_cannot_take_waits_on_the_object_for_the_next_rollout() {
    for templates in ["always", "onRollout"] {
        let admit = |case: Case| case.option("templates", templates).run();
        let stored = created(&workload("Deployment").set(TEMPLATE, "{app: web, team: first}"));
        let waiting = admit(Case::update(&stored, &stored.set(TEMPLATE, MINE)));
        assert_eq!(waiting.object["spec"], stored["spec"]);
        assert!(
            waiting
                .record()
                .unwrap()
                .contains(r#""spec.template":{"labels":{"team":{"wrote":"new","was":"mine"}"#)
        );

        let rolled = admit(Case::update(&waiting.object, &waiting.object.set(IMAGE, "web:2")));
        assert_eq!(rolled.template_record(), Some(OVERWRITTEN));
        assert!(yaml(rolled.record().unwrap())["templates"].is_null());
    }
}

#[test]
fn a_bare_map_of_labels_has_its_record_on_the_object() {
    let application = yaml(
        "{apiVersion: example.com/v1, kind: App, metadata: {name: a, labels: {team: new}}, spec: {driver: {}}}",
    );
    let kinds = "[{group: example.com, kind: App, labelMaps: [spec.driver.labels]}]";
    let admit = |case: Case| case.option("customKinds", kinds).option("templates", "always");
    let reply = admit(Case::create(&application)).run();
    let record =
        r#"{"v":2,"templates":{"spec.driver.labels":{"labels":{"team":{"wrote":"new"}}}}}"#;
    assert_eq!(reply.record(), Some(record));
    let pruned = admit(Case::touch(&reply.object)).namespace_labels("{}").run();
    assert_eq!(pruned.has("/spec/driver/labels", "{}").has(OWN, "{team: new}").record(), None);
}

#[test]
fn an_operators_workload_gets_labels_and_no_record() {
    let database =
        yaml("{apiVersion: example.com/v1, kind: Database, metadata: {name: db, uid: a}}");
    let owned = workload("StatefulSet").owned_by(&database);
    let named = Case::create(&workload("StatefulSet")).option("templateOwners", "{users: [dev]}");
    for case in [Case::create(&owned).with(&[&database]), named] {
        let reply = case.run();
        assert_eq!(reply.has(OWN, "{team: new}").record(), None);
        assert_eq!(reply.template_record(), None);
    }
    let [deployment, replica_set, _] = lineage();
    let reply = Case::create(&replica_set).with(&[&deployment]).run();
    assert_eq!(reply.has(OWN, "{app: web, team: new}").record(), None);
}

#[test]
fn a_damaged_record_is_written_anew_and_a_newer_one_is_kept() {
    let damaged = pod("{}").annotated(RECORD, "{oops");
    assert_eq!(Case::touch(&damaged).run().warns(&["damaged"]).record(), Some(ADDED));

    let newer = pod("{team: new}").annotated(RECORD, r#"{"v":3}"#);
    let case = Case::update(&newer, &pod("{team: new}")).option("prune", "true");
    let reply = case.namespace_labels("{}").run();
    assert_eq!(reply.has(OWN, "{team: new}").warns(&["newer format"]).record(), Some(r#"{"v":3}"#));
}

#[test]
fn an_edit_of_a_namespace_that_is_overruled_gets_a_warning_and_is_not_its_former_value() {
    let governed = |case: Case| {
        case.rule("labels: [{key: team, value: new}], match: {kinds: [Namespace]}").run()
    };
    let installed = governed(Case::touch(&namespace("shop", "{team: mine}")));
    assert_eq!(installed.is_silent().record(), Some(OVERWRITTEN));
    let stored = &installed.object;
    let forged = r#"{"v":2,"labels":{"team":{"wrote":"new","was":"theirs"}}}"#;
    for sent in [
        stored.set(OWN, "{team: theirs}"),
        stored.set(OWN, "{}"),
        namespace("shop", "{team: theirs}"),
    ] {
        let reply = governed(Case::update(stored, &sent));
        assert_eq!(reply.warns(&["is now \"new\""]).record(), Some(OVERWRITTEN));
    }
    for sent in [stored.annotated(RECORD, forged), without_records(stored)] {
        assert_eq!(governed(Case::update(stored, &sent)).record(), Some(OVERWRITTEN));
        assert_eq!(governed(Case::update(stored, &sent).backfill()).record(), Some(OVERWRITTEN));
    }

    let right_already = namespace("shop", "{team: new}");
    let reply = governed(Case::update(&right_already, &namespace("shop", "{team: theirs}")));
    assert_eq!(reply.has(OWN, "{team: new}").record(), None);
    let reply = governed(Case::create(&namespace("shop", "{team: theirs}")));
    assert_eq!(reply.warns(&["theirs"]).record(), Some(ADDED));
}
