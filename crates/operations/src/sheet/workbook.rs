//! Reads one sheet of a workbook that Excel or LibreOffice has saved.

use std::path::Path;

use calamine::{Data, Range, Reader, SheetVisible, open_workbook_auto};

use super::grid::{Line, add_line};
use super::layout::Fault;

const ENDINGS: [&str; 5] = ["xlsx", "xlsm", "xlsb", "xls", "ods"];

pub(super) fn is_workbook(path: &Path) -> bool {
    path.extension()
        .is_some_and(|ending| ENDINGS.iter().any(|known| ending.eq_ignore_ascii_case(known)))
}

/// Returns the rows of the sheet `name` that have some cell filled. Without a name, the workbook must
/// have just one sheet that shows anything.
pub(super) fn lines_of(path: &Path, name: Option<&str>) -> Result<Vec<Line>, Fault> {
    let unreadable =
        |error: calamine::Error| Fault::of_file(format!("cannot be read as a workbook: {error}"));
    let mut workbook = open_workbook_auto(path).map_err(unreadable)?;
    let mut filled = Vec::new();
    for sheet in workbook.sheets_metadata().to_vec() {
        let is_meant = match name {
            Some(name) => sheet.name.trim().eq_ignore_ascii_case(name.trim()),
            None => sheet.visible == SheetVisible::Visible,
        };
        if is_meant {
            let cells = workbook.worksheet_range(&sheet.name).map_err(unreadable)?;
            if name.is_some() || !cells.is_empty() {
                filled.push((sheet.name, cells));
            }
        }
    }
    match (&filled[..], name) {
        ([(_, cells)], _) => Ok(lines_in(cells)),
        ([], None) => Err(Fault::of_file("is empty")),
        ([], Some(name)) => {
            let known = workbook.sheet_names().join(", ");
            Err(Fault::of_file(format!("has no sheet \"{name}\". Its sheets are: {known}")))
        }
        (several, _) => {
            let names: Vec<&str> = several.iter().map(|(name, _)| name.as_str()).collect();
            Err(Fault::of_file(format!(
                "has several sheets: pass --sheet with one of {}",
                names.join(", ")
            )))
        }
    }
}

fn lines_in(cells: &Range<Data>) -> Vec<Line> {
    let (first_row, first_column) = cells.start().unwrap_or_default();
    let mut lines = Vec::new();
    for (index, row) in cells.rows().enumerate() {
        let number = first_row as usize + index + 1;
        let mut texts = vec![String::new(); first_column as usize];
        texts.extend(row.iter().map(text_of));
        add_line(&mut lines, number..number + 1, texts.iter().map(String::as_str));
    }
    lines
}

/// A workbook keeps a date as a number of days, which would pass for a label's value.
fn text_of(cell: &Data) -> String {
    match cell {
        Data::DateTime(time) if time.is_datetime() => {
            let (year, month, day, ..) = time.to_ymd_hms_milli();
            format!("{year:04}-{month:02}-{day:02}")
        }
        Data::Bool(flag) => flag.to_string().to_uppercase(),
        other => other.to_string(),
    }
}
