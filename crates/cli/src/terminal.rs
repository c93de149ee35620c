//! Output for people. What users wrote stays text: it never reaches the terminal as a command.

use std::fmt::Display;
use std::io::{BufWriter, ErrorKind, StdoutLock, Write};

use propagator_admission::text::{printable, printable_json};

/// Returns `text` with its control characters, and those that reorder a line, spelled out.
pub fn plain(text: impl Display) -> String {
    printable(&text.to_string())
}

/// Prints `text` as it is. What users wrote has to pass through [`plain`] first.
pub fn print(text: &str) -> anyhow::Result<()> {
    stream(|out| out.write_all(text.as_bytes()))
}

pub fn print_json(value: &impl serde::Serialize) -> anyhow::Result<()> {
    stream(|out| {
        serde_json::to_writer_pretty(PrintableJson(&mut *out), value)?;
        writeln!(out)
    })
}

/// Passes JSON on with escapes for all that a terminal would act on.
pub struct PrintableJson<W>(pub W);

impl<W: Write> Write for PrintableJson<W> {
    /// Its callers write whole strings, so no character is split between two calls.
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        self.0.write_all(printable_json(&String::from_utf8_lossy(bytes)).as_bytes())?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> std::io::Result<()> {
        self.0.flush()
    }
}

/// Prints output that is too large to hold. It is no error if the reader has seen enough and leaves,
/// as `head` does.
pub fn stream(
    write: impl FnOnce(&mut BufWriter<StdoutLock<'_>>) -> std::io::Result<()>,
) -> anyhow::Result<()> {
    let mut out = BufWriter::with_capacity(64 << 10, std::io::stdout().lock());
    match write(&mut out).and_then(|()| out.flush()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}

/// Prints one line on standard error.
pub fn note(text: impl Display) {
    // There is nowhere left to report a failure to.
    let _ = writeln!(std::io::stderr(), "{}", plain(text));
}

pub fn warning(text: impl Display) {
    note(format_args!("warning: {text}"));
}

pub fn error(text: impl Display) {
    note(format_args!("error: {text}"));
}
