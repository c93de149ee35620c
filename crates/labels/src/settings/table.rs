//! Tables: rows of values, such as a cost centre for each team.
//!
//! Every request carries all rows and needs one of them. So a table that [`Settings::read`] has
//! read stays text, and only [`Settings::validate`] decodes it.
//!
//! The host copies every JSON value of the settings for each request. So a table may be *packed*:
//! its JSON then stands in one string, with a backtick for each quote so that nothing has to be
//! escaped. The chart does that for a large one.
//!
//! [`Settings::read`]: super::Settings::read
//! [`Settings::validate`]: super::Settings::validate

use std::borrow::Cow;

use memchr::memmem;
use propagator_admission::input::{self, SettingsError, fields};
use propagator_admission::json::{Document, Json, first_value};
use propagator_admission::{Field, Metadata, keys, limits};

#[derive(Debug, Clone)]
pub struct Table {
    pub name: String,
    rows: Rows,
}

#[derive(Debug, Clone)]
enum Rows {
    /// The table's JSON.
    Written(String),
    /// The rows are ordered by name.
    Decoded(Vec<Row>),
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Row {
    pub name: String,
    /// Each cell that is not empty, as a label and as an annotation, so that both can be copied.
    pub cells: Metadata<'static>,
}

/// A rule's `table`: which row the rule copies from.
#[derive(Debug, Clone, PartialEq, Eq)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(deny_unknown_fields))]
pub struct TableSource {
    /// The name of one of the tables.
    pub name: String,
    /// The label of the namespace whose value names the row.
    pub by: String,
}

pub(super) const SOURCE_FIELDS: [&str; 2] = ["name", "by"];

impl TableSource {
    pub(super) fn read(json: Json<'_>) -> Result<Self, SettingsError> {
        let [name, by] = fields(json, &SOURCE_FIELDS)?;
        Ok(Self {
            name: name.required(input::name)?,
            by: by.required(|json| input::key(json, Field::Labels))?,
        })
    }
}

impl Table {
    /// Reads the setting `tables`, without looking at any row.
    pub(super) fn read_all(json: Json<'_>) -> Result<Vec<Self>, SettingsError> {
        let mut tables = Vec::new();
        let mut bytes = 0;
        for (name, rows) in input::members(json)? {
            let text = rows
                .as_str()
                .map_or_else(|| rows.text().to_owned(), |packed| Self::unpacked(&packed));
            bytes += text.len();
            tables.push(Self { name: name.into_owned(), rows: Rows::Written(text) });
        }
        if bytes > limits::TABLE_BYTES {
            return Err(too_large("KiB", limits::TABLE_BYTES >> 10));
        }
        Ok(tables)
    }

    /// Returns the JSON of a packed table.
    pub fn unpacked(packed: &str) -> String {
        packed.replace('`', "\"")
    }

    /// Decodes and checks every row of every table.
    pub(super) fn decode_all(tables: &mut [Self]) -> Result<(), SettingsError> {
        let mut row_count = 0;
        for table in tables {
            let rows = table.decoded().map_err(|error| error.within(&table.name))?.into_owned();
            row_count += rows.len();
            table.rows = Rows::Decoded(rows);
        }
        if row_count > limits::TABLE_ROWS {
            return Err(too_large("rows", limits::TABLE_ROWS));
        }
        Ok(())
    }

    fn decoded(&self) -> Result<Cow<'_, [Row]>, SettingsError> {
        let text = match &self.rows {
            Rows::Decoded(rows) => return Ok(rows.into()),
            Rows::Written(text) => text,
        };
        let document = Document::parse(text.as_bytes())
            .map_err(|error| SettingsError::new(error.to_string()))?;
        let mut rows = Vec::new();
        for (name, cells) in input::members(document.root())? {
            rows.push(Row::read(&name, cells).map_err(|error| error.within(&name))?);
        }
        Ok(rows.into())
    }

    /// Returns all rows, ordered by name. At admission only a message needs them.
    pub fn rows(&self) -> Cow<'_, [Row]> {
        self.decoded().unwrap_or_default()
    }

    /// Whether some row has a value in this column.
    pub fn has_column(&self, column: &str) -> bool {
        match &self.rows {
            Rows::Decoded(rows) => rows.iter().any(|row| row.cells.labels.get(column).is_some()),
            Rows::Written(text) => values_under(text, column).any(is_filled_cell),
        }
    }

    /// Returns one row, and decodes no other.
    pub fn row(&self, name: &str) -> Option<Cow<'_, Row>> {
        match &self.rows {
            Rows::Decoded(rows) => {
                let index = rows.binary_search_by(|row| row.name.as_str().cmp(name)).ok()?;
                Some(Cow::Borrowed(&rows[index]))
            }
            Rows::Written(text) => {
                let document = Document::parse(find_row(text, name)?.as_bytes()).ok()?;
                Row::read(name, document.root()).ok().map(Cow::Owned)
            }
        }
    }
}

/// Finds a row in a valid table's JSON by a search, which is several times faster than a walk. No cell
/// is an object, so only a row's name is followed by one.
fn find_row<'t>(table: &'t str, name: &str) -> Option<&'t str> {
    first_value(values_under(table, name).find(|value| value.starts_with('{'))?)
}

/// Returns the rest of the table from each value on that stands under `key`. No host escapes the
/// characters that a key can have.
fn values_under<'t>(table: &'t str, key: &str) -> impl Iterator<Item = &'t str> + use<'t> {
    let quoted = ["\"", key, "\""].concat();
    let ends = memmem::find_iter(table.as_bytes(), &quoted).into_owned();
    ends.filter_map(move |start| {
        let rest = table.get(start + quoted.len()..)?;
        rest.trim_ascii_start().strip_prefix(':').map(str::trim_ascii_start)
    })
}

fn is_filled_cell(value: &str) -> bool {
    value.starts_with(['"', '[']) && !value.starts_with("\"\"") && !value.starts_with("[]")
}

/// Reads a text, or a list of them as one text with a line for each.
fn read_cell(json: Json<'_>) -> Result<String, SettingsError> {
    if !json.text().starts_with('[') {
        return input::string(json);
    }
    let lines: Result<Vec<String>, _> = json.items().map(input::string).collect();
    Ok(lines?.join("\n"))
}

impl Row {
    fn read(name: &str, json: Json<'_>) -> Result<Self, SettingsError> {
        if name.is_empty() || !keys::is_label_value(name) {
            let problem = format!(
                "cannot name a row, since a label chooses it: use {}",
                keys::LABEL_VALUE_SYNTAX
            );
            return Err(SettingsError::about(name, &problem));
        }
        let mut cells = Metadata::default();
        for (column, cell) in input::members(json)? {
            if !keys::is_key(Field::Labels, &column) {
                return Err(input::not_a_key(&column, Field::Labels));
            }
            let cell = read_cell(cell).map_err(|error| error.within(&column))?;
            if !cell.is_empty() {
                cells.labels.set(&column, Some(&cell));
            }
        }
        cells.annotations = cells.labels.clone();
        Ok(Self { name: name.to_owned(), cells })
    }
}

fn too_large(unit: &str, limit: usize) -> SettingsError {
    SettingsError::new(format!(
        "more than the limit of {limit} {unit} in all tables together: \
         leave out the rows and columns that this cluster does not need"
    ))
}
