//! From the bytes that editors and shells write to one kind of text.

/// The text, and whether it had bytes that are not UTF-8. On failure, the line and the cause.
pub(crate) fn decode(bytes: &[u8]) -> Result<(String, bool), (usize, String)> {
    let mut is_lossy = false;
    let text = match bytes {
        [0xff, 0xfe, 0, 0, ..] | [0, 0, 0xfe, 0xff, ..] => {
            return Err((1, "the file is UTF-32: save it as UTF-8".into()));
        }
        [0xff, 0xfe, ..] | [1..=255, 0, ..] => utf16(bytes, u16::from_le_bytes)?,
        [0xfe, 0xff, ..] | [0, 1..=255, ..] => utf16(bytes, u16::from_be_bytes)?,
        _ => {
            is_lossy = str::from_utf8(bytes).is_err();
            String::from_utf8_lossy(bytes).into_owned()
        }
    };
    // Files that were joined with `cat` carry a byte order mark each.
    let text = text.replace("\r\n", "\n").replace('\r', "\n").replace("\n\u{feff}", "\n");
    let text = text.trim_start_matches('\u{feff}');
    // The parser would take a NUL for the end, and lose what follows.
    match text.split_once('\0') {
        Some((before, _)) => {
            Err((before.split('\n').count(), "a NUL byte: this is not a text file".into()))
        }
        None => Ok((text.to_owned(), is_lossy)),
    }
}

fn utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Result<String, (usize, String)> {
    let (pairs, rest) = bytes.as_chunks::<2>();
    let mut text = String::new();
    let characters = char::decode_utf16(pairs.iter().copied().map(unit)).map(Result::ok);
    for character in characters.chain(rest.iter().map(|_| None)) {
        let damaged = || {
            (text.split('\n').count(), "the UTF-16 text is damaged: save it as UTF-8".to_owned())
        };
        let character = character.ok_or_else(damaged)?;
        text.push(character);
    }
    Ok(text)
}
