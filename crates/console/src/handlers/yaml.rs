//! Reads and writes YAML for the editor, since the page has no parser of its own.

use axum::Json;
use propagator_documents::{File, to_yaml};
use serde::Deserialize;
use serde_json::Value;

use crate::refusal::Answer;
use crate::replies::Converted;

#[derive(Deserialize)]
pub struct Given {
    text: Option<String>,
    #[serde(default)]
    value: Value,
}

/// Turns `text` into a value, or else `value` into text.
pub async fn convert(Json(given): Json<Given>) -> Answer<Converted> {
    let Some(text) = given.text else {
        return Ok(Json(Converted::Text(to_yaml(&given.value))));
    };
    let mut file = File::parse("YAML", text.as_bytes())?;
    // Such as a key that stands twice. kubectl would drop the first, and nobody types it for that.
    if let Some(warning) = file.warnings.pop() {
        return Err(warning.into());
    }
    let comments = file.comments().into_iter().map(|comment| comment.text).collect();
    Ok(Json(Converted::Read { value: file.into_only()?, comments }))
}
