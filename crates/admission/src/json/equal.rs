//! Compares two values by meaning: order, white space, escapes and null members do not count.

use super::Json;

/// Comparing whole texts at every level of a deep value would take quadratic time.
const TEXT_COMPARED_TO_DEPTH: usize = 8;

pub fn equal(left: Json<'_>, right: Json<'_>) -> bool {
    // A list, not recursion: the module's stack is small and nesting may be deep.
    let mut pending = vec![(left, right, 0)];
    while let Some((left, right, depth)) = pending.pop() {
        let is_container = left.is_object() || left.is_array();
        if (depth < TEXT_COMPARED_TO_DEPTH || !is_container) && same_text(left.text(), right.text())
        {
            continue;
        }
        if left.is_object() && right.is_object() {
            let (left, right) = (left.sorted_members(), right.sorted_members());
            if !left.iter().map(|(key, _)| key).eq(right.iter().map(|(key, _)| key)) {
                return false;
            }
            pending.extend(left.iter().zip(&right).map(|(l, r)| (l.1, r.1, depth + 1)));
        } else if left.is_array() && right.is_array() {
            if left.items().count() != right.items().count() {
                return false;
            }
            pending.extend(left.items().zip(right.items()).map(|(l, r)| (l, r, depth + 1)));
        } else if left.as_str().is_none_or(|text| Some(text) != right.as_str()) {
            return false;
        }
    }
    true
}

/// `==` calls wasi-libc's `memcmp`, which takes one byte at a time.
#[inline(always)]
pub fn same_text(left: &str, right: &str) -> bool {
    left.len() == right.len() && same_bytes(left.as_bytes(), right.as_bytes())
}

fn same_bytes(left: &[u8], right: &[u8]) -> bool {
    let ((left_words, left_rest), (right_words, right_rest)) =
        (left.as_chunks(), right.as_chunks());
    left_words
        .iter()
        .zip(right_words)
        .all(|(l, r)| u64::from_ne_bytes(*l) == u64::from_ne_bytes(*r))
        && left_rest.iter().zip(right_rest).all(|(l, r)| l == r)
}
