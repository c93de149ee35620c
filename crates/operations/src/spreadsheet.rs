//! Cells that stay text, in a spreadsheet and on the terminal that the file is printed to.

use propagator_admission::text::printable;

/// Spells out control characters, and puts an apostrophe before whatever a spreadsheet would run as
/// a formula. Some split a cell at a semicolon, so a formula can start there too.
pub fn as_text(cell: &str) -> String {
    let mut safe = String::new();
    for part in cell.split_inclusive(';') {
        if part.trim_start_matches([' ', '"']).starts_with(['=', '+', '-', '@']) {
            safe.push('\'');
        }
        safe.push_str(&printable(part));
    }
    safe
}

/// Names a label's value where an empty cell stands for no label at all. No value has brackets.
pub fn value_cell(value: Option<&str>) -> &str {
    match value {
        Some("") => "(empty)",
        _ => value.unwrap_or_default(),
    }
}
