//! Finds the YAML and JSON files in a folder.

use std::fs::DirEntry;
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};

/// Returns `path` itself if it is a file, or else the YAML and JSON files in and below it, by name.
///
/// # Errors
///
/// Fails if a folder cannot be read, or holds no such file.
pub(crate) fn files_at(path: &Path) -> anyhow::Result<Vec<PathBuf>> {
    let mut found = Vec::new();
    collect(path, &mut found).with_context(|| format!("cannot read {}", path.display()))?;
    ensure!(!found.is_empty(), "{} holds no .yaml, .yml or .json file", path.display());
    Ok(found)
}

fn collect(path: &Path, found: &mut Vec<PathBuf>) -> io::Result<()> {
    if !path.is_dir() {
        found.push(path.to_owned());
        return Ok(());
    }
    let mut entries: Vec<DirEntry> = std::fs::read_dir(path)?.collect::<io::Result<_>>()?;
    entries.sort_by_key(DirEntry::file_name);
    for entry in entries {
        let name = entry.file_name().to_string_lossy().to_lowercase();
        if name.starts_with('.') {
            continue;
        }
        // `file_type` does not follow links, so a link to a folder cannot lead in a circle.
        let is_folder = entry.file_type()?.is_dir();
        if is_folder || (is_name_of_a_manifest(&name) && entry.path().is_file()) {
            collect(&entry.path(), found)?;
        }
    }
    Ok(())
}

/// kustomize's own file has the same ending as a manifest, but is no object of a cluster.
fn is_name_of_a_manifest(name: &str) -> bool {
    let has_ending = [".yaml", ".yml", ".json"].iter().any(|ending| name.ends_with(ending));
    has_ending && !name.starts_with("kustomization.")
}
