//! Output for people. What users wrote stays text: it never reaches the terminal as a command.

use std::fmt::Display;
use std::io::{BufWriter, ErrorKind, StdoutLock, Write};

/// Returns `text` with its control characters, and those that reorder a line, spelled out.
pub fn plain(text: impl Display) -> String {
    let mut out = String::new();
    for character in text.to_string().chars() {
        let reorders = matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        if character.is_control() || reorders {
            out.extend(character.escape_default());
        } else {
            out.push(character);
        }
    }
    out
}

/// Prints `text` as it is. What users wrote has to pass through [`plain`] first.
pub fn print(text: &str) -> anyhow::Result<()> {
    stream(|out| out.write_all(text.as_bytes()))
}

pub fn print_json(value: &impl serde::Serialize) -> anyhow::Result<()> {
    stream(|out| {
        serde_json::to_writer_pretty(&mut *out, value)?;
        writeln!(out)
    })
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
