//! Reads YAML and JSON files as people save them, and writes changes back with the order and the
//! comments kept. The YAML is Kubernetes's: `on` is a boolean and `0644` is octal.

mod comments;
mod emit;
mod encoding;
mod events;
mod outline;
mod pairing;
mod read;
mod rewrite;
mod scalar;
mod value;

use std::io::Read;
use std::ops::Range;
use std::path::Path;
use std::sync::OnceLock;

pub use comments::{Comment, Fate};
pub use emit::to_yaml;
use serde_json::Value;
pub use value::AliasBudget;

/// serde_json, which reads our output again, stops at 128.
const NESTING: usize = 120;

/// Shown as `file:line: cause`.
#[derive(Debug, thiserror::Error)]
#[error("{file}{}: {cause}", .line.map(|line| format!(":{line}")).unwrap_or_default())]
pub struct Error {
    pub file: String,
    pub line: Option<usize>,
    pub cause: String,
}

#[derive(Debug)]
pub struct File {
    pub name: String,
    /// Empty documents are left out.
    pub documents: Vec<Document>,
    /// What kubectl accepts too, but is probably a mistake.
    pub warnings: Vec<Error>,
    /// UTF-8, with `\n` and without a byte order mark.
    text: String,
    /// The offset of each line break, once an error needs it.
    breaks: OnceLock<Vec<usize>>,
}

#[derive(Debug)]
pub struct Document {
    pub value: Value,
    range: Range<usize>,
    is_json: bool,
    /// Once an error needs it.
    outline: OnceLock<Option<outline::Node>>,
}

impl Document {
    fn new(value: Value, range: Range<usize>, is_json: bool) -> Self {
        Self { value, range, is_json, outline: OnceLock::new() }
    }
}

/// The name and the bytes of a file. `-` is standard input.
pub fn read_bytes(path: &Path) -> Result<(String, Vec<u8>), Error> {
    let mut bytes = Vec::new();
    let (name, read) = if path == Path::new("-") {
        ("standard input".to_owned(), std::io::stdin().read_to_end(&mut bytes))
    } else {
        (
            path.display().to_string(),
            std::fs::File::open(path).and_then(|mut file| file.read_to_end(&mut bytes)),
        )
    };
    read.map_err(|error| Error { file: name.clone(), line: None, cause: error.to_string() })?;
    Ok((name, bytes))
}

/// The name and the text of a file that is not YAML, with `\n` and without a byte order mark.
/// What is not UTF-8 or UTF-16 in it becomes U+FFFD.
///
/// # Errors
///
/// Fails if the file cannot be read, or holds a NUL.
pub fn read_text(path: &Path) -> Result<(String, String), Error> {
    let (file, bytes) = read_bytes(path)?;
    match encoding::decode(&bytes) {
        Ok((text, _)) => Ok((file, text)),
        Err((line, cause)) => Err(Error { file, line: Some(line), cause }),
    }
}

impl File {
    /// `-` is standard input.
    pub fn open(path: &Path) -> Result<Self, Error> {
        read_bytes(path).and_then(|(name, bytes)| Self::parse(&name, &bytes))
    }

    pub fn parse(name: &str, bytes: &[u8]) -> Result<Self, Error> {
        Self::parse_within(name, bytes, &mut AliasBudget::default())
    }

    /// For one of several files of an input.
    pub fn parse_within(name: &str, bytes: &[u8], budget: &mut AliasBudget) -> Result<Self, Error> {
        let (text, is_lossy) = encoding::decode(bytes).map_err(|(line, cause)| Error {
            file: name.to_owned(),
            line: Some(line),
            cause,
        })?;
        let mut file = Self {
            name: name.to_owned(),
            documents: Vec::new(),
            warnings: Vec::new(),
            text,
            breaks: OnceLock::new(),
        };
        let (documents, mut odd) =
            read::documents(&file.text, budget).map_err(|(at, cause)| file.error_at(at, cause))?;
        if let Some(at) = file.text.find(char::REPLACEMENT_CHARACTER).filter(|_| is_lossy) {
            odd.push((
                at,
                "the text is not UTF-8, and like kubectl we replace what is not: save it as UTF-8"
                    .into(),
            ));
        }
        file.warnings = odd.into_iter().map(|(at, cause)| file.error_at(at, cause)).collect();
        Ok(Self { documents, ..file })
    }

    fn error_at(&self, offset: usize, cause: String) -> Error {
        let breaks = self
            .breaks
            .get_or_init(|| self.text.trim_end().match_indices('\n').map(|(at, _)| at).collect());
        Error {
            file: self.name.clone(),
            line: Some(1 + breaks.partition_point(|at| *at < offset)),
            cause,
        }
    }

    /// The file's one document.
    pub fn into_only(mut self) -> Result<Value, Error> {
        match &self.documents[..] {
            [_] => Ok(self.documents.remove(0).value),
            [] => Err(Error { file: self.name, line: None, cause: "is empty".into() }),
            [_, second, ..] => {
                Err(self.error(second, "", "a second document begins, but one was expected"))
            }
        }
    }

    /// An error at `path`, such as `rules[2].name`, or at as much of it as the document has.
    pub fn error(&self, document: &Document, path: &str, cause: impl ToString) -> Error {
        let root = document
            .outline
            .get_or_init(|| outline::parse(&self.text[document.range.clone()]).ok().flatten());
        self.error_at(
            document.range.start + root.as_ref().map_or(0, |root| root.offset_of(path)),
            cause.to_string(),
        )
    }

    /// The file as a YAML stream in which the documents have `values`, one for each.
    pub fn rewritten(&self, values: &[Value]) -> String {
        let mut out = String::new();
        let mut copied = 0;
        for (index, (document, value)) in self.documents.iter().zip(values).enumerate() {
            out.push_str(&self.text[copied..document.range.start]);
            let text = &self.text[document.range.clone()];
            // JSON documents may follow each other directly, but YAML needs a marker between them.
            if document.is_json && index > 0 {
                out.push_str(if out.ends_with('\n') { "---\n" } else { "\n---\n" });
            }
            if *value == document.value {
                out.push_str(text);
            } else if document.is_json {
                out.push_str(&format!("{value:#}"));
            } else {
                out.push_str(&rewrite::document(text, &document.value, value));
            }
            copied = document.range.end;
        }
        out.push_str(&self.text[copied..]);
        if !out.is_empty() && !out.ends_with('\n') {
            out.push('\n');
        }
        out
    }
}

/// The one document of the file at `path`.
pub fn read_one(path: impl AsRef<Path>) -> Result<Value, Error> {
    File::open(path.as_ref())?.into_only()
}
