//! `import` makes a table of a sheet, and prints it or puts it into a file of settings.

use std::path::Path;

use anyhow::{Context, ensure};
use propagator_documents::to_yaml;
use propagator_operations::sheet::{self, Changes, Expected, Layout, Sheet};
use serde_json::json;

use super::Exit;
use crate::arguments::Import;
use crate::terminal;

pub fn run(arguments: Import) -> anyhow::Result<Exit> {
    let Import { file, name, into, .. } = &arguments;
    let is_from_numbers =
        file.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("numbers"));
    ensure!(!is_from_numbers, "{}: export it from Numbers as Excel or CSV", file.display());
    let mut settings = arguments.settings.clone();
    settings.extend(into.clone().filter(|into| !arguments.settings.contains(into)));
    let expected = if settings.is_empty() {
        Expected::default()
    } else {
        sheet::expected_by(&settings, name)?
    };
    let sheet = Sheet::open(file, &layout_of(&arguments, expected)?)?;
    sheet.totals().chain(sheet.bare_rows()).for_each(terminal::warning);
    if !sheet.left_out.is_empty() {
        terminal::note(format_args!("columns that are left out: {}", sheet.left_out.join(", ")));
    }

    let warnings =
        if settings.is_empty() { None } else { sheet::check_against(&sheet, name, &settings)? };
    match warnings {
        Some(warnings) => warnings.iter().for_each(terminal::warning),
        // Without rules to go by, any column may come to be copied.
        None => sheet.unfit_cells().iter().for_each(terminal::warning),
    }

    let text = match into {
        Some(path) => summary(path, name, &sheet::put_into(&sheet, name, path)?),
        None => to_yaml(&json!({"tables": {name: sheet.to_table()}})),
    };
    terminal::print(&text)?;
    Ok(Exit::Clean)
}

fn layout_of(arguments: &Import, expected: Expected) -> anyhow::Result<Layout> {
    let mut renamed = Vec::new();
    for column in &arguments.columns {
        let (heading, key) = column.rsplit_once('=').context("--column takes HEADING=KEY")?;
        renamed.push((heading.to_owned(), key.trim().to_owned()));
    }
    Ok(Layout {
        key: arguments.key.clone(),
        renamed,
        sheet: arguments.sheet.clone(),
        delimiter: arguments.delimiter,
        header_line: arguments.header_line,
        expected,
    })
}

fn summary(path: &Path, table: &str, changes: &Changes) -> String {
    let Changes { added, changed, removed } = changes;
    let mut text = format!(
        "{}: table {table}: {added} rows added, {changed} changed, {} removed",
        path.display(),
        removed.len()
    );
    if !removed.is_empty() {
        text += &format!(" ({})", removed.join(", "));
    }
    terminal::plain(text) + "\n"
}
