//! Makes a table of a sheet, in a workbook or saved as text.

mod grid;
mod layout;
mod placing;
mod workbook;

use std::collections::HashMap;
use std::path::Path;

pub use layout::Layout;
pub use placing::{Changes, check_against, put_into};
use propagator_admission::{Field, LABEL_VALUE_SYNTAX, is_key, is_label_value};
use propagator_documents::{Error, read_text};
use serde_json::{Map, Value};

use self::grid::{Grid, Line};
use self::layout::{Fault, key_of};

pub struct Sheet {
    file: String,
    pub rows: Vec<Row>,
}

pub struct Row {
    pub name: String,
    pub line: usize,
    /// Each cell that is not empty, with the key of its column.
    pub cells: Vec<(String, String)>,
}

/// What becomes of one of the sheet's columns.
#[derive(PartialEq, Eq)]
enum Column {
    NamesTheRow,
    Cells(String),
    LeftOut,
}

impl Sheet {
    /// Reads the sheet in a file. `-` is standard input.
    ///
    /// # Errors
    ///
    /// Fails for anything that could be read in two ways, and names its line.
    pub fn open(path: &Path, layout: &Layout) -> Result<Self, Error> {
        let (file, grid) = if workbook::is_workbook(path) {
            let lines = workbook::lines_of(path, layout.sheet.as_deref());
            (path.display().to_string(), lines.and_then(|lines| Grid::of_lines(lines, layout)))
        } else {
            let (file, text) = read_text(path)?;
            (file, Grid::read(&text, layout))
        };
        match grid.and_then(|grid| rows_of(&grid, layout)) {
            Ok(rows) => Ok(Self { file, rows }),
            Err(Fault { line, cause }) => Err(Error { file, line, cause }),
        }
    }

    /// Returns the rows as the setting `tables` has them.
    pub fn to_table(&self) -> Map<String, Value> {
        let entry = |row: &Row| (row.name.clone(), row.cells.iter().cloned().collect());
        self.rows.iter().map(entry).collect()
    }

    /// Names each row without any cell, which may be a total or a subheading.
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

fn rows_of(grid: &Grid, layout: &Layout) -> Result<Vec<Row>, Fault> {
    let columns = columns_of(&grid.header, layout)?;
    let mut rows = Vec::new();
    let mut first_lines = HashMap::new();
    for line in &grid.body {
        if line.cells == grid.header.cells {
            return Err(Fault::at(line.number, "the headings stand here again: delete this line"));
        }
        let row = row_of(line, &columns, grid.header.number)?;
        if let Some(first) = first_lines.insert(row.name.clone(), line.number) {
            return Err(Fault::at(
                line.number,
                format!("row {} is in line {first} too: keep one of them", row.name),
            ));
        }
        rows.push(row);
    }
    if rows.is_empty() {
        return Err(Fault::at(grid.header.number, "no row follows the headings"));
    }
    Ok(rows)
}

/// A column without a heading is `None`.
fn columns_of(header: &Line, layout: &Layout) -> Result<Vec<Option<Column>>, Fault> {
    let fault = |cause: String| Fault::at(header.number, cause);
    let find = |heading: &str| {
        let known: Vec<&str> = header.filled().collect();
        header.position_of(heading).ok_or_else(|| {
            fault(format!(
                "no column is headed \"{heading}\". The headings are: {}",
                known.join(", ")
            ))
        })
    };
    let mut renamed = HashMap::new();
    for (heading, key) in &layout.renamed {
        renamed.insert(find(heading)?, key.clone());
    }
    let first = header.cells.iter().position(|heading| !heading.is_empty());
    let naming = layout.key.as_deref().map(find).transpose()?.or(first);

    let mut columns = Vec::new();
    for (index, heading) in header.cells.iter().enumerate() {
        let column = match renamed.remove(&index) {
            _ if heading.is_empty() => None,
            _ if naming == Some(index) => Some(Column::NamesTheRow),
            Some(key) if key.is_empty() => Some(Column::LeftOut),
            given => Some(Column::Cells(given.unwrap_or_else(|| key_of(heading)))),
        };
        if let Some(Column::Cells(key)) = &column {
            let advice = format!(
                "name it with --column '{heading}=KEY', or leave it out with --column '{heading}='"
            );
            if !is_key(Field::Labels, key) {
                return Err(fault(format!(
                    "\"{key}\" cannot be the key of the column \"{heading}\": {advice}"
                )));
            }
            if columns.contains(&column) {
                return Err(fault(format!("two columns would have the key {key}: {advice}")));
            }
        }
        columns.push(column);
    }
    Ok(columns)
}

fn row_of(line: &Line, columns: &[Option<Column>], header_line: usize) -> Result<Row, Fault> {
    let mut row = Row { name: String::new(), line: line.number, cells: Vec::new() };
    for (index, cell) in line.cells.iter().enumerate().filter(|(_, cell)| !cell.is_empty()) {
        match columns.get(index).and_then(Option::as_ref) {
            Some(Column::NamesTheRow) => row.name.clone_from(cell),
            Some(Column::Cells(key)) => row.cells.push((key.clone(), cell.clone())),
            Some(Column::LeftOut) => {}
            None => {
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
