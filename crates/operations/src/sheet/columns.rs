//! Tells what each column of a sheet is, however it is spelt and wherever it stands.

use std::collections::HashMap;

use propagator_admission::{Field, is_key};

use super::expected::Expected;
use super::grid::Grid;
use super::layout::{Fault, Layout, key_of};

#[derive(PartialEq, Eq)]
pub(super) enum Column {
    NamesTheRow,
    Cells(String),
    LeftOut,
    WithoutHeading,
}

pub(super) fn columns_of(grid: &Grid, layout: &Layout) -> Result<Vec<Column>, Fault> {
    let Grid { header, .. } = grid;
    let expected = &layout.expected;
    let mut renamed = HashMap::new();
    for (heading, key) in &layout.renamed {
        renamed.insert(find(grid, heading)?, key.clone());
    }
    let naming = match &layout.key {
        Some(heading) => find(grid, heading)?,
        None => naming_column(grid, expected)?,
    };

    let mut columns = Vec::new();
    for (index, heading) in header.cells.iter().enumerate() {
        let known = || expected.column_headed(heading).cloned();
        let column = match renamed.remove(&index) {
            _ if heading.is_empty() => Column::WithoutHeading,
            _ if index == naming => Column::NamesTheRow,
            Some(key) if key.is_empty() => Column::LeftOut,
            Some(key) => Column::Cells(key),
            None => {
                let key = known().unwrap_or_else(|| key_of(heading));
                if expected.keeps(&key) { Column::Cells(key) } else { Column::LeftOut }
            }
        };
        if let Column::Cells(key) = &column {
            let advice = format!(
                "name it with --column '{heading}=KEY', or leave it out with --column '{heading}='"
            );
            if !is_key(Field::Labels, key)
                || heading.contains(char::REPLACEMENT_CHARACTER) && layout.renamed.is_empty()
            {
                let cause =
                    format!("\"{key}\" cannot be the key of the column \"{heading}\": {advice}");
                return Err(Fault::at(header.number, cause));
            }
            if columns.contains(&column) {
                let cause = format!("two columns would have the key {key}: {advice}");
                return Err(Fault::at(header.number, cause));
            }
        }
        columns.push(column);
    }
    Ok(columns)
}

fn find(grid: &Grid, heading: &str) -> Result<usize, Fault> {
    let position = grid.header.position_of(heading);
    position.ok_or_else(|| grid.fault_of_headings(&format!("no column is headed \"{heading}\"")))
}

/// Goes by the label that chooses a row, and else by the rows that the table has had.
fn naming_column(grid: &Grid, expected: &Expected) -> Result<usize, Fault> {
    let headings = &grid.header.cells;
    if let Some(index) = headings.iter().position(|heading| expected.names_the_rows(heading)) {
        return Ok(index);
    }
    let is_free = |index: &usize| {
        !headings[*index].is_empty() && expected.column_headed(&headings[*index]).is_none()
    };
    let has_the_former_rows = |index: &usize| {
        let cells = grid.body.iter().filter_map(|line| line.cells.get(*index));
        let known = cells.filter(|cell| expected.former_rows.contains(*cell)).count();
        2 * known >= expected.former_rows.len()
    };
    let mut candidates = (0..headings.len()).filter(is_free).filter(has_the_former_rows);
    let first = candidates.next();
    // Without any settings, the first column names the rows.
    let has_rival = !expected.naming.is_empty() && candidates.next().is_some();
    first.filter(|_| !has_rival).ok_or_else(|| {
        grid.fault_of_headings("it is not clear which column names the rows: pass --key HEADING")
    })
}
