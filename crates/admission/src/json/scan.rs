//! The one pass over a JSON text: it checks the grammar and notes where large values end.
//!
//! Kubewarden's host makes every loop check for a time-out. So the common cases (no white space,
//! a short string) are handled without one, and the loops are kept out of line.

use wide::u8x16;

use super::escape;
use crate::limits;

/// Why a text is not a [`Document`](super::Document). The message never quotes the text.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum SyntaxError {
    #[error("not valid JSON at byte {0}")]
    At(usize),
    #[error("nested deeper than the limit of {} levels", limits::NESTING)]
    TooDeep,
    #[error("larger than 4 GiB")]
    TooLarge,
}

/// Shorter values are quicker to walk again than they are worth in memory.
const LARGE_CONTAINER: usize = 24;
const LARGE_STRING: usize = 64;

/// A large object, array or string.
#[derive(Debug, Clone, Copy)]
pub(super) struct Span {
    pub start: u32,
    pub end: u32,
    /// The index of the first span after it. While it is open, that of the span around it.
    pub next: u32,
}

/// The offset at which a token ends, or else the offset at which the text is wrong.
type Scanned = Result<usize, usize>;

/// Checks that `bytes` is one JSON value. Returns its large values, ordered by start.
pub(super) fn scan(bytes: &[u8]) -> Result<Vec<Span>, SyntaxError> {
    let mut spans: Vec<Span> = Vec::with_capacity(bytes.len() / 48);
    // These tell of the innermost open container: the index of its span, its depth, and its closing bracket.
    let mut innermost = 0;
    let mut depth = 0;
    let mut closer = 0;
    let mut at = 0;
    loop {
        // Each round passes one value, or opens a container.
        let first = token(bytes, &mut at);
        let start = at;
        match first {
            b'"' => {
                at = string_end(bytes, at).map_err(SyntaxError::At)?;
                if at - start >= LARGE_STRING {
                    let next = spans.len() as u32 + 1;
                    spans.push(Span { start: start as u32, end: at as u32, next });
                }
            }
            b'{' | b'[' => {
                at += 1;
                // In ASCII, each closing bracket stands two after its opening one.
                if token(bytes, &mut at) != first + 2 {
                    if depth == limits::NESTING {
                        return Err(SyntaxError::TooDeep);
                    }
                    spans.push(Span { start: start as u32, end: 0, next: innermost as u32 });
                    innermost = spans.len() - 1;
                    depth += 1;
                    closer = first + 2;
                    if first == b'{' {
                        at = key_end(bytes, at).map_err(SyntaxError::At)?;
                    }
                    continue;
                }
                at += 1;
            }
            _ => at = scalar_end(bytes, at).map_err(SyntaxError::At)?,
        }
        // Then it closes containers, until a comma leads to the next value or the text ends.
        let mut next = token(bytes, &mut at);
        while next != b',' || depth == 0 {
            if depth == 0 && at == bytes.len() {
                return Ok(spans);
            } else if depth == 0 || next != closer {
                return Err(SyntaxError::At(at));
            }
            at += 1;
            let after = spans.len() as u32;
            let closed = &mut spans[innermost];
            innermost = closed.next as usize;
            closed.next = after;
            closed.end = at as u32;
            // Whatever a small container holds is small too and already gone, so it is the last.
            if at - (closed.start as usize) < LARGE_CONTAINER {
                spans.pop();
            }
            depth -= 1;
            closer = spans.get(innermost).map_or(0, |span| bytes[span.start as usize] + 2);
            next = token(bytes, &mut at);
        }
        at += 1;
        if closer == b'}' {
            at = key_end(bytes, at).map_err(SyntaxError::At)?;
        }
    }
}

/// Returns where the value at `start` ends, in a text that [`scan`] accepted.
#[inline(always)]
pub(super) fn value_end(bytes: &[u8], start: usize) -> Scanned {
    match bytes.get(start) {
        Some(b'"') => string_end(bytes, start),
        Some(b'{' | b'[') => container_end(bytes, start),
        _ => scalar_end(bytes, start),
    }
}

#[inline(never)]
fn container_end(bytes: &[u8], mut at: usize) -> Scanned {
    let mut depth = 0;
    loop {
        match bytes.get(at).ok_or(at)? {
            b'"' => at = string_end(bytes, at)? - 1,
            b'{' | b'[' => depth += 1,
            b'}' | b']' if depth == 1 => return Ok(at + 1),
            b'}' | b']' => depth -= 1,
            _ => {}
        }
        at += 1;
    }
}

/// Moves `at` over white space and returns the byte there, or 0 at the end.
#[inline(always)]
pub(super) fn token(bytes: &[u8], at: &mut usize) -> u8 {
    match bytes.get(*at) {
        Some(&byte) if byte > b' ' => byte,
        _ => {
            *at = space_end(bytes, *at);
            bytes.get(*at).copied().unwrap_or(0)
        }
    }
}

#[cold]
#[inline(never)]
fn space_end(bytes: &[u8], at: usize) -> usize {
    let is_space = |byte: &&u8| matches!(byte, b' ' | b'\n' | b'\r' | b'\t');
    at + bytes.iter().skip(at).take_while(is_space).count()
}

/// Returns where the `"key":` at `at` ends.
#[inline(always)]
fn key_end(bytes: &[u8], mut at: usize) -> Scanned {
    if token(bytes, &mut at) == b'"' {
        at = string_end(bytes, at)?;
        if token(bytes, &mut at) == b':' {
            return Ok(at + 1);
        }
    }
    Err(at)
}

#[inline(always)]
fn string_end(bytes: &[u8], quote: usize) -> Scanned {
    match short_string_end(bytes, quote) {
        Some(end) => Ok(end),
        None => any_string_end(bytes, quote + 1),
    }
}

/// Returns the end of the string at `quote`, if it has fewer than 32 bytes and no escape.
#[inline(always)]
pub(super) fn short_string_end(bytes: &[u8], quote: usize) -> Option<usize> {
    let window = bytes.get(quote + 1..)?.first_chunk::<32>()?;
    let [low, high] = window.as_chunks::<16>().0 else { return None };
    let length = (specials(low) | specials(high) << 16).trailing_zeros() as usize;
    (*window.get(length)? == b'"').then_some(quote + length + 2)
}

#[inline(never)]
fn any_string_end(bytes: &[u8], mut at: usize) -> Scanned {
    loop {
        let chunk = bytes.get(at..).and_then(<[u8]>::first_chunk);
        match chunk.map(unescaped_specials) {
            Some(0) => {
                at += 16;
                continue;
            }
            Some(found) => at += found.trailing_zeros() as usize,
            // The last bytes of the text fill no chunk, and are taken one at a time.
            None => {}
        }
        at += match bytes.get(at..) {
            Some([b'"', ..]) => return Ok(at + 1),
            Some(sequence @ [b'\\', ..]) => escape::read(sequence).ok_or(at)?.1,
            Some([b' '..=0xff, ..]) => 1,
            _ => return Err(at),
        };
    }
}

/// Returns one bit for each quote, backslash and control character.
#[inline(always)]
fn specials(chunk: &[u8; 16]) -> u32 {
    let chunk = u8x16::from_array(*chunk);
    let is_control = chunk.simd_eq(chunk.min(u8x16::splat(0x1f)));
    let is_quote = chunk.simd_eq(u8x16::splat(b'"'));
    let is_backslash = chunk.simd_eq(u8x16::splat(b'\\'));
    (is_quote | is_backslash | is_control).to_bitmask()
}

/// Returns [`specials`] without each `\"`, which fill an annotation that holds JSON. Only the first
/// bit is sure, because a backslash before such a pair changes what it means.
#[inline(always)]
fn unescaped_specials(chunk: &[u8; 16]) -> u32 {
    let positions = |byte| u8x16::from_array(*chunk).simd_eq(u8x16::splat(byte)).to_bitmask();
    let pairs = positions(b'\\') & (positions(b'"') >> 1);
    specials(chunk) & !(pairs | pairs << 1)
}

/// Returns the offset of the first quote, backslash or control character from `at` on, or else the
/// end of the text.
pub(super) fn plain_end(bytes: &[u8], mut at: usize) -> usize {
    while let Some(chunk) = bytes.get(at..).and_then(<[u8]>::first_chunk) {
        match specials(chunk) {
            0 => at += 16,
            found => return at + found.trailing_zeros() as usize,
        }
    }
    while bytes.get(at).is_some_and(|byte| !matches!(byte, b'"' | b'\\' | 0..=0x1f)) {
        at += 1;
    }
    at
}

/// Returns where the number, `true`, `false` or `null` at `start` ends.
#[inline(never)]
fn scalar_end(bytes: &[u8], start: usize) -> Scanned {
    let digits = |from: usize| {
        let mut at = from;
        while bytes.get(at).is_some_and(u8::is_ascii_digit) {
            at += 1;
        }
        if at == from { Err(from) } else { Ok(at) }
    };
    let mut at = match bytes.get(start..) {
        Some([b't', b'r', b'u', b'e', ..] | [b'n', b'u', b'l', b'l', ..]) => return Ok(start + 4),
        Some([b'f', b'a', b'l', b's', b'e', ..]) => return Ok(start + 5),
        Some([b'-', ..]) => start + 1,
        _ => start,
    };
    at = if bytes.get(at) == Some(&b'0') { at + 1 } else { digits(at)? };
    if bytes.get(at) == Some(&b'.') {
        at = digits(at + 1)?;
    }
    if matches!(bytes.get(at), Some(b'e' | b'E')) {
        let has_sign = matches!(bytes.get(at + 1), Some(b'+' | b'-'));
        at = digits(at + 1 + usize::from(has_sign))?;
    }
    Ok(at)
}
