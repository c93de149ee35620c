//! Saves edited settings in their file, and keeps its comments.

use std::path::Path;
use std::{fs, io};

use propagator_documents::File;
use propagator_operations::settings_document;
use serde_json::Value;

use crate::secret::secret;

/// Applies a merge patch of a policy's `spec` to a file with a policy, the chart's values or bare
/// settings.
pub fn edit(path: &Path, spec_patch: &Value) -> anyhow::Result<()> {
    let file = File::open(path)?;
    let settings = settings_document(&file)?;
    let mut values = Vec::new();
    for document in &file.documents {
        let mut value = document.value.clone();
        if std::ptr::eq(document, settings) {
            patch_document(&mut value, spec_patch);
        }
        values.push(value);
    }
    replace(path, &file.rewritten(&values))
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

/// The file is replaced in one step, since a controller may be reading it.
fn replace(path: &Path, text: &str) -> anyhow::Result<()> {
    // A symbolic link stays, and the file that it leads to is replaced.
    let path = path.canonicalize()?;
    let temporary = path.with_added_extension(secret()?);
    let replaced = replace_through(&temporary, &path, text);
    if replaced.is_err() {
        // The temporary file may never have been made, and the first error is the one to report.
        fs::remove_file(&temporary).ok();
    }
    Ok(replaced?)
}

fn replace_through(temporary: &Path, path: &Path, text: &str) -> io::Result<()> {
    // Copying gives the new file the permissions of the old one.
    fs::copy(path, temporary)?;
    fs::write(temporary, text)?;
    fs::rename(temporary, path)
}
