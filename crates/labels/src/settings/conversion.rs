//! What becomes of a source's value on its way: `map` first, and then `sanitize`.

use propagator_admission::Field;
use propagator_admission::input::{self, Input, SettingsError};
use propagator_admission::text::fingerprint;

/// A stem of this length leaves room for a hyphen and a hash in a label's 63 characters.
const STEM_CHARS: usize = 46;

/// An entry's `map` and `sanitize`.
#[derive(Debug, Clone, Default)]
pub struct Conversion {
    /// The pairs are ordered by the value that is replaced.
    pub map: Vec<(String, String)>,
    pub sanitize: bool,
}

impl Conversion {
    pub(super) fn read(
        map: Input<'_>,
        sanitize: Input<'_>,
        field: Field,
    ) -> Result<Self, SettingsError> {
        let mut conversion = Self { map: Vec::new(), sanitize: sanitize.flag(false)? };
        if conversion.sanitize && field == Field::Annotations {
            return Err(sanitize.error("is only for labels: an annotation can hold any text"));
        }
        let Some(json) = map.json else { return Ok(conversion) };
        if !json.is_object() {
            return Err(input::expected("an object", json).within(map.name));
        }
        let read_value = if field == Field::Labels { input::label_value } else { input::string };
        for (from, to) in json.sorted_members() {
            let to = read_value(to).map_err(|error| error.within(&from).within(map.name))?;
            conversion.map.push((from.into_owned(), to));
        }
        Ok(conversion)
    }

    /// Returns what `map` has for `value`, or else the value itself.
    pub fn mapped<'a>(&'a self, value: &'a str) -> &'a str {
        match self.map.binary_search_by(|(from, _)| from.as_str().cmp(value)) {
            Ok(index) => &self.map[index].1,
            Err(_) => value,
        }
    }
}

/// Makes a label's value of a text that cannot be one. Results are stored on users' objects, so
/// this must never change. Where more than punctuation is lost, a hash of the text keeps the result
/// distinct.
pub(crate) fn sanitized(text: &str) -> String {
    let mut value = String::new();
    for byte in text.bytes() {
        match byte {
            _ if byte.is_ascii_alphanumeric() => value.push(byte.into()),
            _ if value.is_empty() => {}
            b'_' | b'.' => value.push(byte.into()),
            _ if value.ends_with('-') => {}
            _ => value.push('-'),
        }
    }
    drop_trailing_punctuation(&mut value);
    if value.len() <= 63 && !value.is_empty() && text.is_ascii() {
        return value;
    }
    value.truncate(STEM_CHARS);
    drop_trailing_punctuation(&mut value);
    let separator = if value.is_empty() { "" } else { "-" };
    format!("{value}{separator}{:016x}", fingerprint(text))
}

fn drop_trailing_punctuation(value: &mut String) {
    let last_kept = value.bytes().rposition(|byte| byte.is_ascii_alphanumeric());
    value.truncate(last_kept.map_or(0, |last| last + 1));
}
