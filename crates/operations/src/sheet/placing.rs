//! Puts a sheet's table where settings keep their tables, and checks it against their rules.

use std::path::{Path, PathBuf};

use anyhow::{Context, bail};
use serde_json::{Map, Value};

use super::{Expected, Sheet};
use crate::policy::{Form, member_map};
use crate::{Policy, SettingsFiles, edit_settings_file};

/// How the rows of a table differ from those that it had.
#[derive(Debug, Default)]
pub struct Changes {
    pub added: usize,
    pub changed: usize,
    /// The names of the rows that are gone.
    pub removed: Vec<String>,
}

/// Returns what the settings in `files` tell of their table `name`. That is nothing if they are
/// incomplete.
///
/// # Errors
///
/// Fails if the files cannot be read.
pub fn expected_by(files: &[PathBuf], name: &str) -> anyhow::Result<Expected> {
    let mut document = SettingsFiles::open(files)?.document;
    if Policy::read(&document).is_err() {
        let path = place_in(&document, name)?;
        replace_table(&mut document, &path, Map::new())?;
    }
    let policy = Policy::read(&document);
    Ok(policy.map(|policy| Expected::by(&policy.settings, name)).unwrap_or_default())
}

/// Checks the settings that `files` add up to, with the sheet as their table `name`. Returns their
/// warnings, or `None` if they are incomplete or invalid without the sheet too.
///
/// # Errors
///
/// Fails if the sheet is what makes them invalid. The error names the line of a cell that is at fault.
pub fn check_against(
    sheet: &Sheet,
    name: &str,
    files: &[PathBuf],
) -> anyhow::Result<Option<Vec<String>>> {
    let files = SettingsFiles::open(files)?;
    let mut document = files.document.clone();
    let path = place_in(&document, name)?;
    replace_table(&mut document, &path, sheet.to_table())?;
    let error = match Policy::read(&document) {
        Ok(policy) => match policy.too_large_to_apply() {
            Some(cause) => bail!("{}: {cause}", sheet.file),
            None => return Ok(Some(policy.warnings)),
        },
        Err(error) => error,
    };

    let table = path.join(".");
    for row in &sheet.rows {
        let is_at = |(column, _): &&(String, String)| {
            error.path == format!("{table}.{}.{column}", row.name)
        };
        if let Some((column, _)) = row.cells.iter().find(is_at) {
            return Err(sheet
                .error(row, format!("in the column {column}, {}", error.problem))
                .into());
        }
    }
    if error.path.ends_with("tables") || Policy::read(&files.document).is_ok() {
        bail!("{}: {error}", sheet.file);
    }
    Ok(None)
}

/// Makes the sheet the table `name` in a file of settings, and keeps the file's comments.
///
/// # Errors
///
/// Fails if the file cannot be edited, or if it is not clear where in it the table belongs.
pub fn put_into(sheet: &Sheet, name: &str, file: &Path) -> anyhow::Result<Changes> {
    let mut changes = Changes::default();
    let edited = edit_settings_file(file, |document| {
        let path = place_in(document, name)?;
        changes = replace_table(document, &path, sheet.to_table())?;
        Ok(())
    });
    edited.with_context(|| format!("cannot edit {}", file.display()))?;
    Ok(changes)
}

/// Returns the path of the table: where it is already, else in a file's only layer, else in its settings.
fn place_in(document: &Value, name: &str) -> anyhow::Result<Vec<String>> {
    let holder = match Form::of(document) {
        Form::Manifest => vec!["spec", "settings"],
        Form::ChartValues => holder_in_values(document, name)?,
        Form::Bare
            if ["module", "controller"].iter().any(|value| document.get(value).is_some()) =>
        {
            vec!["settings"]
        }
        Form::Bare => Vec::new(),
    };
    Ok(holder.into_iter().chain(["tables", name]).map(str::to_owned).collect())
}

fn holder_in_values<'v>(values: &'v Value, name: &str) -> anyhow::Result<Vec<&'v str>> {
    let layers: Vec<_> = values["layers"].as_object().into_iter().flatten().collect();
    let has_it = |holder: &Value| holder["tables"].get(name).is_some();
    let mut holders = Vec::new();
    if has_it(&values["settings"]) {
        holders.push(vec!["settings"]);
    }
    for (layer, _) in layers.iter().filter(|(_, layer)| has_it(layer)) {
        holders.push(vec!["layers", layer]);
    }
    match (&holders[..], &layers[..]) {
        ([only], _) => Ok(only.clone()),
        ([], [(only, _)]) if values.get("settings").is_none() => Ok(vec!["layers", only]),
        ([], _) => Ok(vec!["settings"]),
        _ => {
            let places: Vec<String> = holders.iter().map(|path| path.join(".")).collect();
            bail!(
                "{} each have a table {name}: pass only the file with the one to replace",
                places.join(" and ")
            )
        }
    }
}

/// A row that stays keeps its place, and with it its comments.
fn replace_table(
    document: &mut Value,
    path: &[String],
    rows: Map<String, Value>,
) -> anyhow::Result<Changes> {
    let table = path.iter().fold(document.as_object_mut(), |holder, key| member_map(holder?, key));
    let table = table.with_context(|| format!("{} is not a map", path.join(".")))?;
    let removed = table.keys().filter(|name| !rows.contains_key(*name)).cloned().collect();
    table.retain(|name, _| rows.contains_key(name));
    let mut changes = Changes { removed, ..Changes::default() };
    for (name, row) in rows {
        match table.insert(name, row.clone()) {
            None => changes.added += 1,
            Some(former) if former != row => changes.changed += 1,
            Some(_) => {}
        }
    }
    Ok(changes)
}
