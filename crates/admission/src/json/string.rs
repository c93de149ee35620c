//! Reads and writes JSON strings.

use std::borrow::Cow;

use super::escape;
use super::scan::{plain_end, short_string_end};

/// Returns the characters of the string whose opening quote is at `quote`, and where it ends.
#[inline(always)]
pub(super) fn decode(text: &str, quote: usize) -> Option<(Cow<'_, str>, usize)> {
    match short_string_end(text.as_bytes(), quote) {
        Some(end) => Some((Cow::Borrowed(text.get(quote + 1..end - 1)?), end)),
        None => decode_long(text, quote),
    }
}

#[inline(never)]
fn decode_long(text: &str, quote: usize) -> Option<(Cow<'_, str>, usize)> {
    let end = plain_end(text.as_bytes(), quote + 1);
    if text.as_bytes().get(end) == Some(&b'"') {
        return Some((Cow::Borrowed(text.get(quote + 1..end)?), end + 1));
    }
    decode_escaped(text, quote + 1)
}

#[cold]
fn decode_escaped(text: &str, mut at: usize) -> Option<(Cow<'_, str>, usize)> {
    let mut decoded = String::new();
    loop {
        let end = plain_end(text.as_bytes(), at);
        decoded.push_str(text.get(at..end)?);
        if *text.as_bytes().get(end)? == b'"' {
            return Some((Cow::Owned(decoded), end + 1));
        }
        let (character, length) = escape::read(&text.as_bytes()[end..])?;
        decoded.push(character);
        at = end + length;
    }
}

/// Appends `text` as a JSON string.
pub fn write_string(out: &mut String, mut text: &str) {
    out.push('"');
    loop {
        let (plain, rest) = text.split_at(plain_end(text.as_bytes(), 0));
        out.push_str(plain);
        match rest.as_bytes().first() {
            None => return out.push('"'),
            Some(b'"') => out.push_str("\\\""),
            Some(b'\\') => out.push_str("\\\\"),
            Some(control) => {
                out.push_str("\\u00");
                out.extend([control >> 4, control & 15].map(|half| char::from(HEX[half as usize])));
            }
        }
        text = &rest[1..];
    }
}

const HEX: &[u8; 16] = b"0123456789abcdef";

/// Appends a comma, unless `out` has just opened an object or an array.
pub fn write_separator(out: &mut String) {
    if !out.trim_ascii_end().ends_with(['{', '[']) {
        out.push(',');
    }
}

/// Appends `"key":` to the object that `out` is in the middle of.
pub fn write_key(out: &mut String, key: &str) {
    write_separator(out);
    write_string(out, key);
    out.push(':');
}
