//! From the bytes that editors and shells write to one kind of text.

/// The text, and whether some bytes could not be decoded. On failure, the line and the cause.
pub(crate) fn decode(bytes: &[u8]) -> Result<(String, bool), (usize, String)> {
    // A byte order mark takes precedence over UTF-8.
    let (text, _, is_lossy) = encoding_rs::UTF_8.decode(bytes);
    // Files that were joined with `cat` carry a byte order mark each.
    let text = text.replace("\r\n", "\n").replace('\r', "\n").replace("\n\u{feff}", "\n");
    // The parser would take a NUL for the end, and lose what follows.
    match text.split_once('\0') {
        Some((before, _)) => {
            Err((before.split('\n').count(), "a NUL byte: save the file as text in UTF-8".into()))
        }
        None => Ok((text, is_lossy)),
    }
}
