//! From an AdmissionRequest to an AdmissionResponse, by way of the module.

use anyhow::Context;
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::capabilities::Capabilities;
use crate::module::Module;

/// The request itself, whether `document` is one or an AdmissionReview around one.
pub fn request_in(mut document: Value) -> Value {
    if document["kind"] == "AdmissionReview" { document["request"].take() } else { document }
}

/// The bytes that Kubewarden hands to `validate`: keys sorted, and null optionals left out.
pub fn payload(request: &Value, settings: &Value) -> Vec<u8> {
    let mut payload = json!({"request": request, "settings": settings});
    if let Some(request) = payload["request"].as_object_mut() {
        request.retain(|_, value| !value.is_null());
    }
    payload.sort_all_objects();
    payload.to_string().into_bytes()
}

/// Evaluates the request in a fresh instance.
pub fn evaluate(
    module: &Module,
    request: &Value,
    settings: &Value,
    capabilities: &Capabilities,
) -> Value {
    response_to(request, module.call("validate", &payload(request, settings), capabilities))
}

/// The AdmissionResponse for what the module's `validate` replied, or for its failure.
pub fn response_to(request: &Value, reply: anyhow::Result<Value>) -> Value {
    let reply = reply.unwrap_or_else(|error| json!({"accepted": false, "code": 500, "message": format!("internal server error: {error}")}));
    let mut response = json!({"uid": request["uid"], "allowed": reply["accepted"] == true});
    if !reply["mutated_object"].is_null() {
        let patch = json_patch::diff(&request["object"], &reply["mutated_object"]);
        if !patch.is_empty() {
            response["patchType"] = "JSONPatch".into();
            response["patch"] = BASE64_STANDARD.encode(patch.to_string()).into();
        }
    }
    if !reply["message"].is_null() {
        response["status"] = json!({"message": reply["message"], "code": reply["code"]});
    }
    response["auditAnnotations"] = reply["audit_annotations"].clone();
    response["warnings"] = reply["warnings"].clone();
    response
}

/// `object` as the API server would have it after `response`.
pub fn patched(object: &Value, response: &Value) -> anyhow::Result<Value> {
    let mut object = object.clone();
    if let Some(patch) = response["patch"].as_str() {
        let patch: json_patch::Patch = serde_json::from_slice(&BASE64_STANDARD.decode(patch)?)?;
        json_patch::patch(&mut object, &patch).context("the patch does not apply")?;
    }
    Ok(object)
}

/// A request to create `object`, as a user would cause it.
pub fn create_request(object: &Value, namespace: &str) -> Value {
    let api_version = object["apiVersion"].as_str().unwrap_or_default();
    let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
    let kind = object["kind"].as_str().unwrap_or_default();
    json!({
        "uid": "00000000-0000-0000-0000-000000000000",
        "kind": {"group": group, "version": version, "kind": kind},
        "resource": {"group": group, "version": version, "resource": format!("{}s", kind.to_lowercase())},
        "name": object["metadata"]["name"],
        "namespace": object["metadata"]["namespace"].as_str().unwrap_or(namespace),
        "operation": "CREATE",
        "userInfo": {"username": "admin"},
        "object": object,
    })
}

/// Returns the value without our records, and without annotations that hold nothing else.
pub fn without_records(value: &Value) -> Value {
    match value {
        Value::Array(items) => items.iter().map(without_records).collect(),
        Value::Object(members) => {
            let others = members.iter().filter(|(key, _)| *key != "label-propagator/managed");
            let stripped = others.map(|(key, member)| (key.clone(), without_records(member)));
            stripped.filter(|(key, member)| key != "annotations" || *member != json!({})).collect()
        }
        other => other.clone(),
    }
}
