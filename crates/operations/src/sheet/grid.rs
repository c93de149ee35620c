//! Finds the cells of a sheet, and the line that has its headings.

use std::ops::Range;

use propagator_admission::text::skeleton;

use super::layout::{Fault, Layout};

const DELIMITERS: [u8; 3] = [b',', b';', b'\t'];
const MOST_TITLE_LINES: usize = 20;

/// The headings, and the lines below them that are not empty.
pub(super) struct Grid {
    pub header: Line,
    pub body: Vec<Line>,
}

pub(super) struct Line {
    /// The line of the file on which it begins.
    pub number: usize,
    /// The cells have no spaces around them.
    pub cells: Vec<String>,
    /// The line of the file that follows it.
    next: usize,
    is_before_an_empty_line: bool,
}

impl Line {
    pub fn filled(&self) -> impl Iterator<Item = &str> {
        self.cells.iter().map(String::as_str).filter(|cell| !cell.is_empty())
    }

    /// Finds a heading as it is written, or else in another spelling.
    pub fn position_of(&self, heading: &str) -> Option<usize> {
        let as_written = self.cells.iter().position(|cell| cell == heading.trim());
        as_written.or_else(|| {
            self.cells
                .iter()
                .position(|cell| !cell.is_empty() && skeleton(cell) == skeleton(heading))
        })
    }
}

impl Grid {
    pub fn read(text: &str, layout: &Layout) -> Result<Self, Fault> {
        // Excel goes by a first line such as `sep=;`, and tools write one for it.
        let first_line = text.lines().next().unwrap_or_default();
        let declared = first_line.strip_prefix("sep=").filter(|rest| rest.len() == 1);
        let text = if declared.is_some() { &text[first_line.len()..] } else { text };
        match layout.delimiter.or(declared.map(|delimiter| delimiter.as_bytes()[0])) {
            Some(delimiter) => Self::split_at(delimiter, text, layout),
            None => Self::split_best(text, layout),
        }
    }

    /// Takes the delimiter that makes the most lines as wide as the headings.
    fn split_best(text: &str, layout: &Layout) -> Result<Self, Fault> {
        let [by_comma, by_semicolon, by_tab] =
            DELIMITERS.map(|delimiter| Self::split_at(delimiter, text, layout));
        let mut best = by_comma;
        let mut has_rival = false;
        for other in [by_semicolon, by_tab] {
            let regularity = |grid: &Result<Self, Fault>| grid.as_ref().map_or(0, Self::regularity);
            if regularity(&other) > regularity(&best) {
                best = other;
                has_rival = false;
            } else if regularity(&best) == 0 && other.is_err() {
                // Its fault says more than a sheet of one column would.
                best = other;
            } else if regularity(&other) == regularity(&best) {
                has_rival = regularity(&best) > 0;
            }
        }
        let grid = best?;
        if has_rival {
            let cause =
                "two of comma, semicolon and tab could each separate the cells: pass --delimiter";
            return Err(Fault::at(grid.header.number, cause));
        }
        Ok(grid)
    }

    pub fn fault_of_headings(&self, cause: &str) -> Fault {
        let headings: Vec<&str> = self.header.filled().collect();
        Fault::at(self.header.number, format!("{cause}. The headings are: {}", headings.join(", ")))
    }

    fn regularity(&self) -> usize {
        let width = self.header.cells.len();
        let is_as_wide = |line: &&Line| line.cells.len() == width;
        if width < 2 { 0 } else { 1 + self.body.iter().filter(is_as_wide).count() }
    }

    fn split_at(delimiter: u8, text: &str, layout: &Layout) -> Result<Self, Fault> {
        Self::of_lines(lines_of(text, delimiter)?, layout)
    }

    pub fn of_lines(mut lines: Vec<Line>, layout: &Layout) -> Result<Self, Fault> {
        let header = match layout.header_line {
            Some(number) => {
                let found = lines.iter().position(|line| line.number == number);
                found.ok_or_else(|| {
                    Fault::at(number, "--header-line names this line, and no headings begin there")
                })?
            }
            None => find_header(&lines, layout)?,
        };
        let mut from_header = lines.drain(..).skip(header);
        let header = from_header.next().ok_or(Fault::of_file("is empty"))?;
        Ok(Self { header, body: from_header.collect() })
    }
}

fn find_header(lines: &[Line], layout: &Layout) -> Result<usize, Fault> {
    let known = |line: &Line| line.filled().filter(|cell| layout.expected.knows(cell)).count();
    let candidates = lines.iter().enumerate().take(MOST_TITLE_LINES);
    let best = candidates.min_by_key(|(_, line)| std::cmp::Reverse(known(line)));
    if let Some((index, _)) = best.filter(|(_, line)| known(line) > 1) {
        return Ok(index);
    }
    let index = count_titles(lines);
    let has_a_number = |line: &Line| {
        line.filled().any(|cell| cell.starts_with(|first: char| first.is_ascii_digit()))
    };
    match &lines[index.min(lines.len())..] {
        [first, second, _, ..] if has_a_number(first) && !has_a_number(second) => Err(Fault::at(
            first.number,
            "this line could be a title, or the headings: pass --header-line",
        )),
        _ => Ok(index),
    }
}

/// A title has one cell. Or else it is narrower than what follows, and set off by an empty line.
fn count_titles(lines: &[Line]) -> usize {
    let width = |line: &Line| line.filled().count();
    let has_columns = lines.iter().any(|line| width(line) > 1);
    if !has_columns {
        let has_title = lines.len() > 2
            && lines[0].is_before_an_empty_line
            && !lines[1].is_before_an_empty_line;
        return usize::from(has_title);
    }
    let is_title = |pair: &&[Line]| {
        let is_set_off = pair[0].is_before_an_empty_line && width(&pair[0]) < width(&pair[1]);
        width(&pair[0]) == 1 || is_set_off
    };
    lines.windows(2).take_while(is_title).count()
}

/// Returns the lines that have some cell filled.
fn lines_of(text: &str, delimiter: u8) -> Result<Vec<Line>, Fault> {
    let mut reader = csv::ReaderBuilder::new()
        .delimiter(delimiter)
        .has_headers(false)
        .flexible(true)
        .from_reader(text.as_bytes());
    let mut lines: Vec<Line> = Vec::new();
    let mut record = csv::StringRecord::new();
    let mut read_to = 0;
    let mut number = 1;
    while reader.read_record(&mut record).map_err(|error| Fault::at(number, error.to_string()))? {
        let end = usize::try_from(reader.position().byte()).unwrap_or(text.len());
        let written = text.get(read_to..end).unwrap_or_default();
        read_to = end;
        // The reader passes over empty lines, and counts them to the record that follows.
        let own_text = written.trim_start_matches('\n');
        let first = number + written.len() - own_text.len();
        number += written.matches('\n').count();
        if own_text.trim_end().contains('\n') && !own_text.matches('"').count().is_multiple_of(2) {
            return Err(Fault::at(
                first,
                "a quote opens here and is never closed, so the lines below would be lost",
            ));
        }
        if record.iter().any(|cell| has_swallowed_a_row(cell, delimiter.into())) {
            let cause =
                "a lone quote stands here, and would swallow the next line. Write the value out";
            return Err(Fault::at(first, cause));
        }
        add_line(&mut lines, first..number, record.iter());
    }
    Ok(lines)
}

/// A quote for "the same as above" opens a cell that runs to the next one, from a cell's end to a cell's start.
fn has_swallowed_a_row(cell: &str, delimiter: char) -> bool {
    let edges = [delimiter, '\n'];
    cell.contains('\n')
        && cell.contains(delimiter)
        && (cell.starts_with(edges) || cell.ends_with(delimiter))
}

/// Adds the line that takes up these `numbers` of the file, unless all its cells are empty.
pub(super) fn add_line<'c>(
    lines: &mut Vec<Line>,
    numbers: Range<usize>,
    cells: impl Iterator<Item = &'c str>,
) {
    let cells: Vec<String> = cells.map(cleaned).collect();
    if cells.iter().all(String::is_empty) {
        return;
    }
    if let Some(previous) = lines.last_mut() {
        previous.is_before_an_empty_line = numbers.start > previous.next;
    }
    lines.push(Line {
        number: numbers.start,
        next: numbers.end,
        cells,
        is_before_an_empty_line: false,
    });
}

/// Exports write `="0042"` so that a spreadsheet keeps the zeros. People type a space before a quote.
fn cleaned(cell: &str) -> String {
    let cell = cell.trim_matches(|letter: char| letter.is_whitespace() || letter == '\u{200b}');
    let quoted = cell
        .strip_prefix('=')
        .unwrap_or(cell)
        .strip_prefix('"')
        .and_then(|rest| rest.strip_suffix('"'));
    quoted.filter(|inner| !inner.contains('"')).unwrap_or(cell).trim().to_owned()
}
