//! Saves edited settings in their file, and keeps its comments.

use std::path::Path;

use propagator_documents::Fate;
use propagator_operations::{comments_disturbed_by, edit_settings_file};
use serde_json::Value;

/// Applies a merge patch of a policy's `spec` to a file with a policy, the chart's values or bare
/// settings.
pub fn edit(path: &Path, spec_patch: &Value) -> anyhow::Result<()> {
    edit_settings_file(path, |document| {
        patch_document(document, spec_patch);
        Ok(())
    })
}

/// Returns a sentence for each comment that [`edit`] would delete or move.
pub fn comment_warnings(path: &Path, spec_patch: &Value) -> anyhow::Result<Vec<String>> {
    let disturbed = comments_disturbed_by(path, |document| {
        patch_document(document, spec_patch);
        Ok(())
    })?;
    let warning = |(fate, comment)| match fate {
        Fate::Deleted => format!("This comment is deleted with what it is about: {comment}"),
        Fate::Moved => format!("This comment gets a line of its own: {comment}"),
    };
    Ok(disturbed.into_iter().map(warning).collect())
}

fn patch_document(document: &mut Value, spec_patch: &Value) {
    if let Some(spec) = document.get_mut("spec") {
        json_patch::merge(spec, spec_patch);
    } else if document.get("settings").is_some() {
        json_patch::merge(document, spec_patch);
    } else {
        json_patch::merge(document, &spec_patch["settings"]);
    }
}
