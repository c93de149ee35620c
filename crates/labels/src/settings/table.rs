//! Tables: rows of values, such as a cost centre for each team.
//!
//! Every request carries all rows and needs one of them. So a table that [`Settings::read`] has
//! read stays text, and only [`Settings::validate`] decodes it.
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
        if json.text().len() > limits::TABLE_BYTES {
            return Err(too_large("KiB", limits::TABLE_BYTES >> 10));
        }
        let mut tables = Vec::new();
        for (name, rows) in input::members(json)? {
            tables.push(Self {
                name: name.into_owned(),
                rows: Rows::Written(rows.text().to_owned()),
            });
        }
        Ok(tables)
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

/// Finds a row in a valid table's JSON by a search, which is several times faster than a walk. Cells
/// are texts, so only a row's name is followed by an object. No host escapes a label's value.
fn find_row<'t>(table: &'t str, name: &str) -> Option<&'t str> {
    let quoted = ["\"", name, "\""].concat();
    let mut rest = table;
    loop {
        let start = memmem::find(rest.as_bytes(), quoted.as_bytes())?;
        rest = rest.get(start + quoted.len()..)?;
        let value = rest.trim_ascii_start().strip_prefix(':').map(str::trim_ascii_start);
        if let Some(row) = value.filter(|value| value.starts_with('{')) {
            return first_value(row);
        }
    }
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
            let cell = input::string(cell).map_err(|error| error.within(&column))?;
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
