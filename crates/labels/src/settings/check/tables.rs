//! Refuses a table that does not exist, and a cell that cannot be what a rule makes of it.

use propagator_admission::input::{self, SettingsError};
use propagator_admission::text::Quoted;
use propagator_admission::{LABEL_VALUE_SYNTAX, is_label_value};

use super::refusal::Checked;
use crate::settings::entry::Entry;
use crate::settings::model::Settings;
use crate::settings::namespace_label::{AllowedValues, NamespaceLabel};
use crate::settings::rule::Rule;

pub(super) fn exists(settings: &Settings, name: &str) -> Checked {
    let names: Vec<&str> = settings.tables.iter().map(|table| table.name.as_str()).collect();
    if names.is_empty() {
        let problem = "is not among the tables: add it with kubectl propagate import";
        return Err(SettingsError::about(name, problem));
    }
    if names.contains(&name) { Ok(()) } else { Err(input::unknown("table", name, &names)) }
}

pub(super) fn of_namespace_label(settings: &Settings, label: &NamespaceLabel) -> Checked {
    let AllowedValues::Rows { table, .. } = &label.values else { return Ok(()) };
    exists(settings, table).map_err(|error| error.within("values.table"))
}

pub(super) fn copied_cells(settings: &Settings, rule: &Rule) -> Checked {
    let Some(table) = rule.table.as_ref().and_then(|source| settings.table(&source.name)) else {
        return Ok(());
    };
    for row in table.rows().iter() {
        for (column, cell) in row.cells.labels.iter() {
            if is_label_value(cell)
                || !rule.entries.iter().any(|entry| fails_on(entry, column, cell))
            {
                continue;
            }
            let problem = format!(
                "is copied by rule {}, and cannot be a label's value: use {LABEL_VALUE_SYNTAX}",
                Quoted(&rule.name)
            );
            let path = ["tables", &table.name, &row.name, column].join(".");
            return Err(SettingsError::about(cell, &problem).within(&path));
        }
    }
    Ok(())
}

/// Whether the entry would make a label or a tag of a cell that cannot be a label's value.
fn fails_on(entry: &Entry, column: &str, cell: &str) -> bool {
    let is_exact = entry.source_key(entry.key.as_str()).is_some_and(|(_, read)| read == column);
    let is_by_pattern = !is_exact && entry.key_written_from(column).is_some();
    let is_unfit = !is_label_value(entry.conversion.mapped(cell));
    entry.needs_a_label_value()
        && is_unfit
        && (is_by_pattern || (is_exact && !entry.conversion.sanitize))
}
