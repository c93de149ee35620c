//! What every policy module needs around its decision: Kubewarden's protocol in both directions.

mod cluster;
mod dependents;
mod host;
mod log;
mod protocol;
pub mod response;

use std::fmt::Display;

pub use cluster::HostCluster;
pub use host::{Host, Wapc};
use propagator_admission::json::{Document, Json};
use propagator_admission::{SettingsError, limits};
use wapc_guest::{CallResult, register_function};

/// Registers the module's functions with the host. A module calls this in its `wapc_init`.
pub fn register(validate: fn(&[u8]) -> CallResult, validate_settings: fn(&[u8]) -> CallResult) {
    register_function("validate", validate);
    register_function("validate_settings", validate_settings);
    register_function("protocol_version", |_| Ok(protocol::VERSION.to_vec()));
}

/// Answers `{"request": …, "settings": …}` with what `answer` makes of the two. Whatever the bytes
/// are, the result is a response: the host turns anything else into a rejection that names no cause.
pub fn respond(
    payload: &[u8],
    answer: impl FnOnce(Json<'_>, Option<Json<'_>>) -> Result<Vec<u8>, String>,
) -> Vec<u8> {
    let answered = answer_payload(payload, answer);
    answered.unwrap_or_else(|message| response::rejection(&message))
}

fn answer_payload(
    payload: &[u8],
    answer: impl FnOnce(Json<'_>, Option<Json<'_>>) -> Result<Vec<u8>, String>,
) -> Result<Vec<u8>, String> {
    let document =
        parse(payload).map_err(|cause| malformed(&format_args!("the payload is {cause}")))?;
    let [request, settings] = document.root().pick(["request", "settings"]);
    let request = request.ok_or_else(|| malformed(&"the field request is missing"))?;
    answer(request, settings)
}

/// Returns the message for a request that cannot be read.
pub fn malformed(cause: &dyn Display) -> String {
    format!("malformed request: {cause}. Send an AdmissionRequest as the API server would")
}

/// Answers the bare settings with `valid`, and with the cause where they are not.
pub fn respond_to_settings(
    payload: &[u8],
    check: fn(Json<'_>) -> Option<SettingsError>,
) -> Vec<u8> {
    let message = match parse(payload) {
        Ok(document) => check(document.root()).map(|error| error.to_string()),
        Err(cause) => Some(format!("the settings are {cause}")),
    };
    protocol::settings_response(message).into_bytes()
}

fn parse(payload: &[u8]) -> Result<Document<'_>, String> {
    if payload.len() > limits::PAYLOAD_BYTES {
        return Err(format!("larger than the limit of {} MiB", limits::PAYLOAD_BYTES >> 20));
    }
    Document::parse(payload).map_err(|error| error.to_string())
}
