//! Kubewarden's small messages. Its SDK has types for them, and brings 80 crates that take minutes to
//! compile. So the SDK only judges them, in the test below.

use propagator_admission::Reference;
use propagator_admission::json::{write_key, write_separator, write_string};

pub(crate) const VERSION: &[u8] = br#""v1""#;

pub(crate) fn get_resource(reference: &Reference, disable_cache: bool) -> String {
    // Masks never prune metadata, and replay files recorded without them would not match.
    let mut out = format!(r#"{{"disable_cache":{disable_cache},"field_masks":null"#);
    write_member(&mut out, "api_version", Some(&reference.api_version));
    write_member(&mut out, "kind", Some(&reference.kind));
    write_member(&mut out, "name", Some(&reference.name));
    write_member(&mut out, "namespace", reference.namespace.as_deref());
    out + "}"
}

pub(crate) fn list_resources_all(api_version: &str, kind: &str, field_masks: &[&str]) -> String {
    let mut out = String::from(r#"{"label_selector":null,"field_selector":null"#);
    write_member(&mut out, "api_version", Some(api_version));
    write_member(&mut out, "kind", Some(kind));
    write_key(&mut out, "field_masks");
    out.push('[');
    for mask in field_masks {
        write_separator(&mut out);
        write_string(&mut out, mask);
    }
    out + "]}"
}

/// Settings are valid where there is no `message`.
pub(crate) fn settings_response(message: Option<String>) -> String {
    let mut out = format!(r#"{{"valid":{}"#, message.is_none());
    write_member(&mut out, "message", message.as_deref());
    out + "}"
}

fn write_member(out: &mut String, key: &str, text: Option<&str>) {
    write_key(out, key);
    match text {
        Some(text) => write_string(out, text),
        None => out.push_str("null"),
    }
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
    survives!(
        ListAllResourcesRequest,
        list_resources_all("v1", "Service", &["spec.ports", "spec.selector"])
    );
    survives!(SettingsValidationResponse, settings_response(None));
    survives!(SettingsValidationResponse, settings_response(Some("no".into())));
    assert_eq!(kubewarden_policy_sdk::protocol_version_guest(&[]).unwrap(), VERSION);
}
