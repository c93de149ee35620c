//! Small helpers for patterns and for messages that quote what users wrote.

use std::borrow::Cow;
use std::fmt::{self, Display, Write};

/// Whether a terminal would act on the character, or reorder its line for it.
pub fn is_unprintable(character: char) -> bool {
    character.is_control() || matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Spells out each character that a terminal would act on, or that turns the text around.
pub fn printable(text: &str) -> String {
    let mut spelt = String::with_capacity(text.len());
    for character in text.chars() {
        if is_unprintable(character) {
            spelt.extend(character.escape_default());
        } else {
            spelt.push(character);
        }
    }
    spelt
}

/// Returns the same JSON, with an escape for each character that JSON allows raw and a terminal acts on.
pub fn printable_json(json: &str) -> Cow<'_, str> {
    // Below the space, JSON has only its own line breaks and tabs raw.
    let needs_an_escape = |character: char| character > ' ' && is_unprintable(character);
    if json.bytes().all(|byte| byte < 0x7f) {
        return json.into();
    }
    let mut escaped = String::with_capacity(json.len());
    for character in json.chars() {
        if needs_an_escape(character) {
            escaped.push_str(&format!("\\u{:04x}", u32::from(character)));
        } else {
            escaped.push(character);
        }
    }
    escaped.into()
}

/// Whether `text` fits `pattern`, in which `*` stands for any run of characters.
pub fn glob(pattern: &str, text: &str) -> bool {
    let pattern = pattern.as_bytes();
    let text = text.as_bytes();
    let mut in_pattern = 0;
    let mut in_text = 0;
    // After a mismatch, the last star swallows one more byte and the rest is tried again.
    let mut last_star = None;
    while in_text < text.len() {
        match (pattern.get(in_pattern), &mut last_star) {
            (Some(b'*'), _) => {
                in_pattern += 1;
                last_star = Some((in_pattern, in_text));
            }
            (Some(&byte), _) if byte == text[in_text] => {
                in_pattern += 1;
                in_text += 1;
            }
            (_, Some((after_star, swallowed_to))) => {
                *swallowed_to += 1;
                in_pattern = *after_star;
                in_text = *swallowed_to;
            }
            (_, None) => return false,
        }
    }
    pattern[in_pattern..].iter().all(|&byte| byte == b'*')
}

/// Returns the FNV-1a hash of `text`. Its results are stored on users' objects, so it must never
/// change.
pub fn fingerprint(text: &str) -> u64 {
    text.bytes().fold(0xcbf2_9ce4_8422_2325, |hash, byte| {
        (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3)
    })
}

/// Returns a short text that stands for `value`. One that could be a label's value stays as it is,
/// and a longer one becomes a hash.
pub fn digest(value: &str) -> Cow<'_, str> {
    if value.len() <= 63 { value.into() } else { format!("#{:016x}", fingerprint(value)).into() }
}

/// Shows a text on one line, cut to a number of characters.
pub struct Clipped<'a>(pub &'a str, pub usize);

impl Display for Clipped<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self(text, width) = *self;
        let is_cut = text.chars().nth(width).is_some();
        let shown = if is_cut { width - 1 } else { width };
        for character in text.chars().take(shown) {
            // The API server drops a warning that holds a control character.
            out.write_char(if is_unprintable(character) { ' ' } else { character })?;
        }
        if is_cut { out.write_char('…') } else { Ok(()) }
    }
}

/// Returns the fullest form of a sentence that fits in one warning after `lead` other characters.
/// `sentence` cuts each name and value in it to the width that it is given.
pub fn fitted(lead: usize, sentence: &dyn Fn(usize) -> String) -> String {
    let mut width = 100;
    loop {
        let text = sentence(width);
        if lead + text.chars().count() <= crate::limits::WARNING_CHARS || width <= 4 {
            return text;
        }
        width = width * 3 / 4;
    }
}

/// Shows a key, a value or a name in quotes. Any valid label value fits uncut.
pub struct Quoted<'a>(pub &'a str);

impl Display for Quoted<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "\"{}\"", Clipped(self.0, 100))
    }
}

/// Returns the name that takes the fewest edits to reach from `typed`, and how many it takes. Another
/// case is no edit, and only decides between names that are equally near.
pub fn nearest<'n>(typed: &str, names: &[&'n str]) -> Option<(&'n str, usize)> {
    // No key is longer, and the time grows with the product of the two lengths.
    const LONGEST: usize = 317;
    let typed = &typed[..typed.floor_char_boundary(LONGEST)];
    let lowered = typed.to_ascii_lowercase();
    let distances =
        names.iter().map(|name| (*name, strsim::levenshtein(&lowered, &name.to_ascii_lowercase())));
    distances.min_by_key(|(name, distance)| (*distance, *name != typed))
}

/// Returns the name that `typed` is probably a slip for. A far one would only mislead.
pub fn near<'n>(typed: &str, names: &[&'n str]) -> Option<&'n str> {
    let (name, _) = nearest(typed, names)?;
    let edits = strsim::osa_distance(&skeleton(typed), &skeleton(name));
    (edits <= name.len().div_ceil(4) && edits < name.len()).then_some(name)
}

/// Returns what is the same in all spellings of one key: `Cost Centre`, `CostCenter` and
/// `example.com/cost_center` are each `costcenter`.
pub fn skeleton(key: &str) -> String {
    let name = match key.split_once('/') {
        Some((domain, name)) if domain.contains('.') => name,
        _ => key,
    };
    let letters: String = name.chars().filter(|letter| letter.is_alphanumeric()).collect();
    letters.to_lowercase().replace("centre", "center").replace("isation", "ization")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_star_stands_for_any_run_of_characters() {
        for (pattern, text) in [("*", ""), ("a*", "a/b"), ("*b*d", "abcbd"), ("a**", "a")] {
            assert!(glob(pattern, text), "{pattern} should fit {text}");
        }
        for (pattern, text) in [("a", "ab"), ("a*c", "acb"), ("*a", ""), ("", "a")] {
            assert!(!glob(pattern, text), "{pattern} should not fit {text}");
        }
    }

    #[test]
    fn long_keys_are_told_apart_by_their_ends() {
        let domain = "a".repeat(100);
        let [unit, team] = ["unit", "team"].map(|name| format!("{domain}/{name}"));
        assert_eq!(nearest(&format!("{domain}/Taem"), &[&unit, &team]), Some((&*team, 2)));
    }

    #[test]
    fn clipped_text_is_one_line_of_at_most_the_given_length() {
        assert_eq!(Clipped("a\nb\u{1b}", 4).to_string(), "a b ");
        assert_eq!(Clipped("ééééé", 4).to_string(), "ééé…");
    }
}
