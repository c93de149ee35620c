//! What a Namespace's own labels must be, and who may set them.

use propagator_admission::Field;
use propagator_admission::input::{self, SettingsError, fields};
use propagator_admission::json::Json;
use propagator_admission::text::glob;

use super::table::Table;

/// One item of `namespaceLabels`.
#[derive(Debug, Clone)]
pub struct NamespaceLabel {
    pub key: String,
    pub required: bool,
    pub values: AllowedValues,
    /// The users and groups that alone may change or remove the label. Without any, everyone may.
    pub changed_by: Vec<String>,
}

#[derive(Debug, Clone)]
pub enum AllowedValues {
    Any,
    /// Values and patterns.
    Listed(Vec<String>),
    /// The names of a table's rows.
    Rows {
        table: String,
        /// The column that names the groups whose members may choose a row.
        chosen_by: Option<String>,
    },
}

pub(super) const FIELDS: [&str; 5] = ["key", "required", "values", "chosenBy", "changedBy"];

impl NamespaceLabel {
    pub(super) fn read(json: Json<'_>) -> Result<Self, SettingsError> {
        let [key, required, values, chosen_by, changed_by] = fields(json, &FIELDS)?;
        values.refuse_if_empty()?;
        changed_by.refuse_if_empty()?;
        let column = chosen_by.read(|json| only_field(json, "column"))?;
        let values = match values.json {
            Some(json) if json.is_object() => AllowedValues::Rows {
                table: values.required(|json| only_field(json, "table"))?,
                chosen_by: column,
            },
            _ if column.is_some() => {
                return Err(chosen_by.error("names a column, so it needs values: {table: NAME}"));
            }
            Some(_) => AllowedValues::Listed(values.list(value_or_pattern)?),
            None => AllowedValues::Any,
        };
        Ok(Self {
            key: key.required(|json| input::key(json, Field::Labels))?,
            required: required.flag(false)?,
            values,
            changed_by: changed_by.list(input::name)?,
        })
    }

    /// Returns the table whose rows are the allowed values.
    pub fn table<'s>(&self, tables: &'s [Table]) -> Option<&'s Table> {
        let AllowedValues::Rows { table, .. } = &self.values else { return None };
        tables.iter().find(|candidate| candidate.name == *table)
    }

    /// Returns the column that tells who may choose a value.
    pub fn chosen_by(&self) -> Option<&str> {
        let AllowedValues::Rows { chosen_by, .. } = &self.values else { return None };
        chosen_by.as_deref()
    }

    /// Returns the allowed values that can be named: not those that only fit a pattern.
    pub fn choices(&self, tables: &[Table]) -> Vec<String> {
        match (&self.values, self.table(tables)) {
            (AllowedValues::Listed(values), _) => {
                values.iter().filter(|value| !value.contains('*')).cloned().collect()
            }
            (_, Some(table)) => table.rows().iter().map(|row| row.name.to_string()).collect(),
            _ => Vec::new(),
        }
    }

    pub fn allows(&self, value: &str, tables: &[Table]) -> bool {
        match &self.values {
            // An empty value would meet `required`, and tell nothing.
            _ if value.is_empty() && self.required => false,
            AllowedValues::Any => true,
            AllowedValues::Listed(patterns) => patterns.iter().any(|pattern| glob(pattern, value)),
            AllowedValues::Rows { .. } => {
                self.table(tables).is_some_and(|table| table.row(value).is_some())
            }
        }
    }
}

/// Reads an object that has one field, which is a name.
fn only_field(json: Json<'_>, name: &'static str) -> Result<String, SettingsError> {
    let [field] = fields(json, &[name])?;
    field.required(input::name)
}

fn value_or_pattern(json: Json<'_>) -> Result<String, SettingsError> {
    let pattern = input::string(json)?;
    if propagator_admission::is_label_value(&pattern.replace('*', "a")) {
        return Ok(pattern);
    }
    input::label_value(json)
}
