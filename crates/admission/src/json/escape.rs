//! Reads JSON's escape sequences.

use std::ops::Range;

const HIGH_SURROGATES: Range<u32> = 0xd800..0xdc00;
const LOW_SURROGATES: Range<u32> = 0xdc00..0xe000;

/// Reads the escape that `bytes` starts with, and returns its character and its length.
pub(super) fn read(bytes: &[u8]) -> Option<(char, usize)> {
    let character = match *bytes.get(1)? {
        same @ (b'"' | b'\\' | b'/') => char::from(same),
        b'b' => '\u{8}',
        b'f' => '\u{c}',
        b'n' => '\n',
        b'r' => '\r',
        b't' => '\t',
        _ => return read_unicode(bytes),
    };
    Some((character, 2))
}

/// Reads one `\uXXXX`, or two of them where they are a surrogate pair.
fn read_unicode(bytes: &[u8]) -> Option<(char, usize)> {
    let first = code_unit(bytes, 0)?;
    if !HIGH_SURROGATES.contains(&first) {
        return Some((char::from_u32(first)?, 6));
    }
    let second = code_unit(bytes, 6).filter(|unit| LOW_SURROGATES.contains(unit))?;
    let high_bits = (first - HIGH_SURROGATES.start) << 10;
    let low_bits = second - LOW_SURROGATES.start;
    Some((char::from_u32(0x10000 + high_bits + low_bits)?, 12))
}

/// Returns the number in the `\uXXXX` that starts at `start`.
fn code_unit(bytes: &[u8], start: usize) -> Option<u32> {
    let [b'\\', b'u', digits @ ..] = bytes.get(start..start + 6)? else { return None };
    let mut unit = 0;
    for &digit in digits {
        unit = unit * 16 + char::from(digit).to_digit(16)?;
    }
    Some(unit)
}
