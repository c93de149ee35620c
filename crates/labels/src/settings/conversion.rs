//! What becomes of a source's value on its way: `map` first, and then `sanitize`.

use propagator_admission::Field;
use propagator_admission::input::{
    Input, SettingsError, {self},
};
use propagator_admission::text::fingerprint;

/// Leaves room for a hyphen and a hash in a label's 63 characters.
const STEM_CHARS: usize = 46;

#[derive(Debug, Clone, Default)]
pub struct Conversion {
    /// Ordered by the value that is replaced.
    pub map: Vec<(String, String)>,
    pub sanitize: bool,
}

impl Conversion {
    #[inline(never)]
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

    pub fn mapped<'a>(&'a self, value: &'a str) -> &'a str {
        self.map
            .binary_search_by(|(from, _)| from.as_str().cmp(value))
            .map_or(value, |at| &self.map[at].1)
    }
}

/// A label's value for a text that cannot be one. Results are stored on users' objects, so this must
/// never change. Where more than punctuation is lost, a hash of the text keeps it distinct.
#[cold]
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
    let trim = |value: &mut String| {
        value.truncate(
            value.bytes().rposition(|it| it.is_ascii_alphanumeric()).map_or(0, |last| last + 1),
        )
    };
    trim(&mut value);
    if value.len() <= 63 && !value.is_empty() && text.is_ascii() {
        return value;
    }
    value.truncate(STEM_CHARS);
    trim(&mut value);
    format!("{value}{}{:016x}", if value.is_empty() { "" } else { "-" }, fingerprint(text))
}
