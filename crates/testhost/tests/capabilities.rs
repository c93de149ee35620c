//! The calls out of a module are allowed, counted and replayed as Kubewarden does it.

use std::sync::Arc;

use serde_json::{Value, json};
use testhost::capabilities::{Capabilities, Grant, NoCluster, Resources};
use testhost::replay::Replay;

const ALL: &str = "list_resources_all";
const BY_NAMESPACE: &str = "list_resources_by_namespace";

fn granting_services(resources: impl Resources + 'static) -> Capabilities {
    let services = Grant { api_version: "v1".into(), kind: "Service".into() };
    Capabilities::new(vec![services], Arc::new(resources))
}

/// Returns the reply, or the text of the failure.
fn call(capabilities: &Capabilities, operation: &str, fields: Value) -> String {
    let mut payload = json!({"api_version": "v1", "kind": "Service"});
    json_patch::merge(&mut payload, &fields);
    match capabilities.call("kubewarden", "kubernetes", operation, payload.to_string().as_bytes()) {
        Ok(reply) => String::from_utf8(reply).unwrap(),
        Err(failure) => failure,
    }
}

/// Each request's answer is its index.
fn replaying(requests: &[&str]) -> Capabilities {
    let exchanges = requests.iter().enumerate().map(|(index, request)| {
        let response = json!({"type": "Success", "payload": index.to_string()});
        json!({"type": "Exchange", "request": request, "response": response})
    });
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, exchanges.collect::<Value>().to_string()).unwrap();
    granting_services(Replay::open(file.path()).unwrap())
}

#[test]
fn a_capability_is_denied_unless_a_pattern_matches_it() {
    let answer = |patterns| call(&granting_services(NoCluster).allowing(patterns), ALL, json!({}));
    for allowing in [&["*"], &["kubernetes/*"], &["kubernetes/list_resources_all"]] {
        assert!(answer(allowing).starts_with("Callback evaluation failure"), "{allowing:?}");
    }
    for denying in [&[][..], &["oci/*"], &["kubernetes/list_resources_by_namespace"]] {
        assert_eq!(
            answer(denying),
            "Policy has not been granted access to the 'kubernetes/list_resources_all' host \
             capability. The violation has been reported."
        );
    }
}

#[test]
fn each_distinct_query_counts_as_one_watch() {
    let capabilities = granting_services(NoCluster);
    for namespace in ["shop", "shop", "bank"] {
        call(&capabilities, BY_NAMESPACE, json!({"namespace": namespace}));
        call(&capabilities, ALL, json!({"field_masks": ["spec.selector"]}));
    }
    call(&capabilities, "get_resource", json!({"name": "web", "disable_cache": false}));
    assert!(call(&capabilities, ALL, json!({"kind": "Secret"})).contains("not been granted"));
    assert_eq!(capabilities.usage.watches(), 3);
    assert_eq!(capabilities.usage.lists(), 6);
    assert_eq!(capabilities.usage.lookups(), 1);
}

#[test]
fn a_replayed_list_must_match_its_exchange_and_uses_it_up_either_way() {
    let all = "!KubernetesListResourceAll\napi_version: v1\nkind: Service\n\
               label_selector: null\nfield_selector: null\nfield_masks: [spec.selector]";
    let in_shop =
        "!KubernetesListResourceNamespace\napi_version: v1\nkind: Service\nnamespace: shop";
    let capabilities = replaying(&[all, all, in_shop, in_shop]);
    let masked = json!({"field_masks": ["spec.selector"]});
    assert_eq!(call(&capabilities, ALL, masked), "0");
    assert!(call(&capabilities, ALL, json!({})).contains("Replay error"));
    assert!(call(&capabilities, ALL, json!({})).contains("Replay error"));
    assert_eq!(call(&capabilities, BY_NAMESPACE, json!({"namespace": "shop"})), "3");
}
