//! How `protectServices` asks the host for Services.

use serde_json::{Value, json};

use crate::support::*;

/// A Pod with an old value, by which a Service of `namespace` selects.
fn beside_a_service_in(namespace: &str) -> Case {
    let selecting = service("{team: old}").set("/metadata/namespace", namespace);
    Case::create(&pod("{team: old}")).option("protectServices", "true").with(&[&selecting])
}

fn list_query(reply: &Reply) -> &Value {
    &reply.read(&["Namespace", "Service"]).calls[1]
}

#[test]
fn every_namespace_shares_one_masked_query() {
    let in_shop = beside_a_service_in("shop").run();
    in_shop.is_untouched().warns(&["Service front selects"]);
    assert_eq!(list_query(&in_shop)["field_masks"], json!(["spec.selector"]));

    let in_bank =
        beside_a_service_in("bank").namespace("name", "bank").request("/namespace", "bank");
    assert_eq!(list_query(in_bank.run().is_untouched()), list_query(&in_shop));
}

#[test]
fn a_service_of_another_namespace_holds_nothing() {
    beside_a_service_in("bank").run().has(OWN, "{team: new}").is_silent();
}

#[test]
fn either_capability_protects_services() {
    for is_kwctl in [false, true] {
        for (denied, namespace) in
            [("list_resources_all", json!("shop")), ("list_resources_by_namespace", Value::Null)]
        {
            let mut case = beside_a_service_in("shop");
            case.is_kwctl = is_kwctl;
            case.denied_capabilities = vec![denied];
            let reply = case.run();
            reply.is_untouched().warns(&["Service front selects"]);
            assert_eq!(list_query(&reply)["namespace"], namespace);
        }
    }
}

#[test]
fn without_both_capabilities_the_value_stays_and_the_better_one_is_named() {
    let mut case = beside_a_service_in("bank");
    case.denied_capabilities = vec!["list_resources_all", "list_resources_by_namespace"];
    case.run().is_untouched().warns(&["Allow the kubernetes/list_resources_all"]);
}

#[test]
fn a_failed_list_is_not_tried_again_for_the_namespace() {
    let reply = beside_a_service_in("bank").failing("Service", UNREACHABLE).run();
    reply.is_untouched().read(&["Namespace", "Service"]);
}

#[test]
fn kwctl_is_asked_for_the_namespace_as_its_replay_files_expect() {
    let mut case = beside_a_service_in("shop");
    case.is_kwctl = true;
    let reply = case.run();
    assert_eq!(list_query(&reply)["namespace"], "shop");
    assert_eq!(list_query(&reply)["field_masks"], Value::Null);
}
