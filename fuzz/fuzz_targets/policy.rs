//! Any payload gets a response, a changed object is valid, and a second pass changes nothing.

use namespace_label_propagator::Host;
use serde_json::Value;

struct Cluster;

impl Host for Cluster {
    fn get_resource(&self, request: &[u8]) -> anyhow::Result<Vec<u8>> {
        let request: Value = serde_json::from_slice(request)?;
        anyhow::ensure!(request["name"] != "gone", "Cannot find it named 'gone'");
        let object = r#"{"metadata": {"labels": {"a": "x", "b.io/c": "", "pod-security.kubernetes.io/enforce": "restricted"}, "annotations": {"a": "no label"}},
                         "spec": {"selector": {"matchLabels": {"a": "y"}}}}"#;
        Ok(object.into())
    }
}

pub fn check(
    payload: &[u8],
    validate: fn(&[u8], &dyn Host) -> Vec<u8>,
    validate_settings: fn(&[u8]) -> Vec<u8>,
) {
    let response = validate(payload, &Cluster);
    propagator_admission::json::Document::parse(&response).expect("the response is JSON");
    let Ok(mut payload) = serde_json::from_slice::<Value>(payload) else { return };
    let response: Value = serde_json::from_slice(&response).unwrap();
    assert!(response["accepted"].is_boolean());

    let is_valid = validate_settings(payload["settings"].to_string().as_bytes())
        .starts_with(br#"{"valid":true"#);
    if let Some(object) = response.get("mutated_object").filter(|_| is_valid) {
        payload["request"]["object"] = object.clone();
        let second: Value =
            serde_json::from_slice(&validate(payload.to_string().as_bytes(), &Cluster)).unwrap();
        assert_eq!(second.get("mutated_object"), None, "the second pass changed {object}");
    }
}
