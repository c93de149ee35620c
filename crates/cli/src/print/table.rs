//! Columns without borders, as kubectl prints them.

use comfy_table::Table;
use comfy_table::presets::NOTHING;
use propagator_admission::text::Clipped;

use crate::terminal::plain;

const LONGEST_CELL: usize = 400;

/// Returns the table without a final line break. The cells may hold text that users wrote.
pub fn table(header: &[&str], rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let mut table = Table::new();
    table.load_style(NOTHING).set_header(header);
    for row in rows {
        table.add_row(row.iter().map(|cell| Clipped(&plain(cell), LONGEST_CELL).to_string()));
    }
    for column in table.column_iter_mut() {
        column.set_padding((0, 3));
    }
    table.trim_fmt()
}
