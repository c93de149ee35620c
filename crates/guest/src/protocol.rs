//! Kubewarden's small messages. Its SDK has types for them, and brings 80 crates that take minutes to
//! compile. So the SDK only judges them, in the test below.

use propagator_admission::Reference;
use serde_json::json;

pub(crate) const VERSION: &[u8] = br#""v1""#;

pub(crate) fn get_resource(reference: &Reference, disable_cache: bool) -> String {
    let request = json!({
        "api_version": reference.api_version,
        "kind": reference.kind,
        "name": reference.name,
        "namespace": reference.namespace,
        "disable_cache": disable_cache,
        // Masks never prune metadata, and replay files recorded without them would not match.
        "field_masks": null,
    });
    request.to_string()
}

pub(crate) fn list_resources_all(api_version: &str, kind: &str, field_masks: &[&str]) -> String {
    let request = json!({
        "api_version": api_version,
        "kind": kind,
        "label_selector": null,
        "field_selector": null,
        "field_masks": field_masks,
    });
    request.to_string()
}

/// Settings are valid where there is no `message`.
pub(crate) fn settings_response(message: Option<String>) -> String {
    json!({"valid": message.is_none(), "message": message}).to_string()
}

#[test]
fn each_message_is_the_one_that_the_sdk_would_send() {
    use kubewarden_policy_sdk::host_capabilities::kubernetes::{
        GetResourceRequest, ListAllResourcesRequest,
    };
    use kubewarden_policy_sdk::settings::SettingsValidationResponse;

    macro_rules! survives {
        ($theirs:ty, $ours:expr) => {
            let ours: serde_json::Value = serde_json::from_str(&$ours).unwrap();
            let theirs: $theirs = serde_json::from_value(ours.clone()).unwrap();
            assert_eq!(serde_json::to_value(theirs).unwrap(), ours);
        };
    }
    survives!(GetResourceRequest, get_resource(&Reference::core("Pod", Some("shop"), "web"), true));
    survives!(ListAllResourcesRequest, list_resources_all("v1", "Service", &["spec.selector"]));
    survives!(SettingsValidationResponse, settings_response(None));
    survives!(SettingsValidationResponse, settings_response(Some("no".into())));
    assert_eq!(kubewarden_policy_sdk::protocol_version_guest(&[]).unwrap(), VERSION);
}
