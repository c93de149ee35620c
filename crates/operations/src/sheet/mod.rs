//! Makes a table of a sheet, in a workbook or saved as text.

mod columns;
mod expected;
mod grid;
mod layout;
mod placing;
mod workbook;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;

pub use expected::Expected;
pub use layout::Layout;
pub use placing::{Changes, check_against, expected_by, put_into};
use propagator_admission::text::{is_unprintable, skeleton};
use propagator_admission::{LABEL_VALUE_SYNTAX, is_label_value};
use propagator_documents::{Error, read_text};
use serde_json::{Map, Value};

use self::columns::{Column, columns_of};
use self::grid::{Grid, Line};
use self::layout::Fault;

const TOTALS: [&str; 7] = ["total", "totals", "subtotal", "sum", "summe", "gesamt", "totaal"];

pub struct Sheet {
    file: String,
    pub rows: Vec<Row>,
    /// The headings of the columns that are not kept.
    pub left_out: Vec<String>,
    /// The lines that add the others up.
    totals: Vec<usize>,
    /// The columns whose cells can list groups.
    lists: BTreeSet<String>,
}

pub struct Row {
    pub name: String,
    pub line: usize,
    /// Each cell that is not empty, with the key of its column.
    pub cells: Vec<(String, String)>,
}

impl Sheet {
    /// Reads the sheet in a file. `-` is standard input.
    ///
    /// # Errors
    ///
    /// Fails for anything that could be read in two ways, and names its line.
    pub fn open(path: &Path, layout: &Layout) -> Result<Self, Error> {
        let (file, grid) = grid_of(path, layout)?;
        Self::of_grid(&file, &grid, layout).map_err(|fault| fault.in_file(&file))
    }

    fn of_grid(file: &str, grid: &Grid, layout: &Layout) -> Result<Self, Fault> {
        let expected = &layout.expected;
        let columns = columns_of(grid, layout)?;
        let (totals, body): (Vec<&Line>, Vec<&Line>) =
            grid.body.iter().partition(|line| is_a_total(line, &columns, expected));
        let rows = rows_of(&body, &grid.header, &columns)?;
        for column in expected.needed() {
            if !rows.iter().flat_map(|row| &row.cells).any(|(key, _)| key == column) {
                return Err(grid.fault_of_headings(&format!(
                    "a rule copies {column}, and no row has a value for it. \
                     If its column has a new heading, pass --column 'HEADING={column}'"
                )));
            }
        }
        let headed = grid.header.cells.iter().zip(&columns);
        let left_out = headed.filter(|(_, column)| **column == Column::LeftOut);
        Ok(Self {
            file: file.to_owned(),
            rows,
            left_out: left_out.map(|(heading, _)| heading.clone()).collect(),
            totals: totals.iter().map(|line| line.number).collect(),
            lists: expected.groups.clone(),
        })
    }

    /// Returns the rows as the setting `tables` has them.
    pub fn to_table(&self) -> Map<String, Value> {
        let cell = |(column, text): &(String, String)| {
            // The name of a group can hold commas, so several are set off by semicolons or lines.
            let separators = [';', '\n'];
            let is_a_list = self.lists.contains(column) && text.contains(separators);
            let groups = text.split(separators).map(str::trim).filter(|group| !group.is_empty());
            (column.clone(), if is_a_list { groups.collect() } else { Value::from(text.as_str()) })
        };
        let entry = |row: &Row| (row.name.clone(), row.cells.iter().map(cell).collect());
        self.rows.iter().map(entry).collect()
    }

    /// Names each line that was taken for a total.
    pub fn totals(&self) -> impl Iterator<Item = Error> {
        let left_out = |line: &usize| Fault::at(*line, "this line is a total, and is left out");
        self.totals.iter().map(move |line| left_out(line).in_file(&self.file))
    }

    /// Names each row without any cell, which may be a subheading.
    pub fn bare_rows(&self) -> Vec<Error> {
        let has_cells = self.rows.iter().any(|row| !row.cells.is_empty());
        let bare = self.rows.iter().filter(|row| has_cells && row.cells.is_empty());
        bare.map(|row| {
            self.error(
                row,
                format!("row {} has no values. If it is no row, delete its line", row.name),
            )
        })
        .collect()
    }

    /// Names, for each column, the first cell that no label could hold.
    pub fn unfit_cells(&self) -> Vec<Error> {
        let mut named = Vec::new();
        let mut warnings = Vec::new();
        for row in &self.rows {
            for (column, cell) in &row.cells {
                if !is_label_value(cell) && !named.contains(&column) {
                    named.push(column);
                    let cause = format!(
                        "\"{cell}\" cannot be a label's value, so no rule can copy {column} to a label"
                    );
                    warnings.push(self.error(row, cause));
                }
            }
        }
        warnings
    }

    fn error(&self, row: &Row, cause: String) -> Error {
        Error { file: self.file.clone(), line: Some(row.line), cause }
    }
}

/// Returns the values that a sheet has under each of `keys` for which it has a column.
///
/// # Errors
///
/// Fails if the sheet cannot be read, or has a column for none of them.
pub fn values_in(
    path: &Path,
    keys: &[String],
) -> Result<BTreeMap<String, BTreeSet<String>>, Error> {
    let layout = Layout { expected: Expected::of_columns(keys), ..Layout::default() };
    let (file, grid) = grid_of(path, &layout)?;
    let mut values = BTreeMap::new();
    for key in keys {
        let Some(column) = grid.header.position_of(key) else { continue };
        let cells = grid.body.iter().filter_map(|line| line.cells.get(column));
        values.insert(key.clone(), cells.cloned().collect());
    }
    if values.is_empty() {
        let cause = format!("no column is headed {}", keys.join(" or "));
        return Err(grid.fault_of_headings(&cause).in_file(&file));
    }
    Ok(values)
}

fn grid_of(path: &Path, layout: &Layout) -> Result<(String, Grid), Error> {
    let (file, grid) = if workbook::is_workbook(path) {
        let lines = workbook::lines_of(path, layout.sheet.as_deref());
        (path.display().to_string(), lines.and_then(|lines| Grid::of_lines(lines, layout)))
    } else {
        let (file, text) = read_text(path)?;
        (file, Grid::read(&text, layout))
    };
    let grid = grid.map_err(|fault| fault.in_file(&file))?;
    Ok((file, grid))
}

/// A total is called so in place of a name, or in its first cell if it has no name.
fn is_a_total(line: &Line, columns: &[Column], expected: &Expected) -> bool {
    let mut cells = line.cells.iter().zip(columns);
    let name = cells.find(|(cell, column)| **column == Column::NamesTheRow && !cell.is_empty());
    let title = name.map(|(cell, _)| cell.as_str()).or(line.filled().next()).unwrap_or_default();
    let says_total = title.split_whitespace().any(|word| TOTALS.contains(&&*skeleton(word)));
    says_total && !expected.former_rows.contains(title)
}

fn rows_of(body: &[&Line], header: &Line, columns: &[Column]) -> Result<Vec<Row>, Fault> {
    let mut rows = Vec::new();
    let mut first_lines = HashMap::new();
    for line in body {
        if line.cells == header.cells {
            return Err(Fault::at(line.number, "the headings stand here again: delete this line"));
        }
        let row = row_of(line, columns, header.number)?;
        if let Some(first) = first_lines.insert(row.name.clone(), line.number) {
            return Err(Fault::at(
                line.number,
                format!("row {} is in line {first} too: keep one of them", row.name),
            ));
        }
        rows.push(row);
    }
    if rows.is_empty() {
        return Err(Fault::at(header.number, "no row follows the headings"));
    }
    Ok(rows)
}

fn row_of(line: &Line, columns: &[Column], header_line: usize) -> Result<Row, Fault> {
    let mut row = Row { name: String::new(), line: line.number, cells: Vec::new() };
    for (index, cell) in line.cells.iter().enumerate().filter(|(_, cell)| !cell.is_empty()) {
        match columns.get(index).unwrap_or(&Column::WithoutHeading) {
            Column::NamesTheRow => row.name = readable(cell, line)?,
            Column::Cells(key) => row.cells.push((key.clone(), readable(cell, line)?)),
            Column::LeftOut => {}
            Column::WithoutHeading => {
                let cause = format!(
                    "\"{cell}\" stands in column {}, which has no heading in line {header_line}. \
                     Give it one, or pass --header-line if the headings are in another line",
                    index + 1
                );
                return Err(Fault::at(line.number, cause));
            }
        }
    }
    if row.name.is_empty() {
        return Err(Fault::at(
            line.number,
            "this row has values and no name: fill the name in, or delete the line",
        ));
    }
    if !is_label_value(&row.name) {
        let cause = format!(
            "\"{}\" cannot name a row, since a label chooses it: use {LABEL_VALUE_SYNTAX}",
            row.name
        );
        return Err(Fault::at(line.number, cause));
    }
    Ok(row)
}

/// Only a cell that is kept has to be text that settings can hold.
fn readable(cell: &str, line: &Line) -> Result<String, Fault> {
    if cell.contains(char::REPLACEMENT_CHARACTER) {
        return Err(Fault::at(line.number, "the text is not UTF-8: save it as UTF-8"));
    }
    match cell.chars().find(|letter| is_unprintable(*letter) && !matches!(letter, '\n' | '\t')) {
        Some(letter) => Err(Fault::at(
            line.number,
            format!("a cell holds the control character {}: delete that", letter.escape_unicode()),
        )),
        None => Ok(cell.to_owned()),
    }
}
