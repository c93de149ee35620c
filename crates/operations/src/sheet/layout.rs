//! What is known of a sheet before it is read, and what can be wrong with it.

use propagator_admission::{Field, is_key};
use propagator_documents::Error;

use super::expected::Expected;

/// What the user and the settings have said about the sheet.
#[derive(Default)]
pub struct Layout {
    /// The heading of the column that names the rows, in place of the first column.
    pub key: Option<String>,
    /// Headings, each with the key that its column gets. An empty key leaves the column out.
    pub renamed: Vec<(String, String)>,
    /// The sheet of a workbook.
    pub sheet: Option<String>,
    pub delimiter: Option<u8>,
    /// The line that has the headings.
    pub header_line: Option<usize>,
    pub expected: Expected,
}

/// What is wrong in one line.
pub(super) struct Fault {
    pub line: Option<usize>,
    pub cause: String,
}

impl Fault {
    pub fn of_file(cause: impl Into<String>) -> Self {
        Self { line: None, cause: cause.into() }
    }

    pub fn in_file(self, file: &str) -> Error {
        Error { file: file.to_owned(), line: self.line, cause: self.cause }
    }

    pub fn at(line: usize, cause: impl Into<String>) -> Self {
        Self { line: Some(line), cause: cause.into() }
    }
}

/// Turns a heading such as `Cost Center` into `cost-center`. One with a domain keeps that.
pub(super) fn key_of(heading: &str) -> String {
    let heading = heading.to_lowercase();
    if heading.contains('/') && heading.contains('.') && is_key(Field::Labels, &heading) {
        return heading;
    }
    let words = heading.split(|letter: char| !letter.is_alphanumeric());
    words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("-")
}
