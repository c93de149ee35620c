//! Compares two values by meaning: order, white space, escapes and null members do not count.

use super::Json;

/// Comparing whole texts at every level of a deep value would take quadratic time.
const TEXT_COMPARED_TO_DEPTH: usize = 8;

/// Whether the two values mean the same.
pub fn equal(left: Json<'_>, right: Json<'_>) -> bool {
    // This uses a list and not recursion, because the module's stack is small and nesting may be deep.
    let mut pending = vec![(left, right, 0)];
    while let Some((left, right, depth)) = pending.pop() {
        let is_container = left.is_object() || left.is_array();
        let compares_text = depth < TEXT_COMPARED_TO_DEPTH || !is_container;
        if compares_text && same_text(left.text(), right.text()) {
            continue;
        }
        if left.is_object() && right.is_object() {
            let left_members = left.sorted_members();
            let right_members = right.sorted_members();
            if left_members.len() != right_members.len() {
                return false;
            }
            for ((left_key, left), (right_key, right)) in left_members.iter().zip(&right_members) {
                if left_key != right_key {
                    return false;
                }
                pending.push((*left, *right, depth + 1));
            }
        } else if left.is_array() && right.is_array() {
            if left.items().count() != right.items().count() {
                return false;
            }
            for (left, right) in left.items().zip(right.items()) {
                pending.push((left, right, depth + 1));
            }
        } else if left.as_str().is_none_or(|text| Some(text) != right.as_str()) {
            return false;
        }
    }
    true
}

/// Does what `==` does, but faster. That calls wasi-libc's `memcmp`, which takes one byte at a
/// time.
#[inline(always)]
pub fn same_text(left: &str, right: &str) -> bool {
    left.len() == right.len() && same_bytes(left.as_bytes(), right.as_bytes())
}

fn same_bytes(left: &[u8], right: &[u8]) -> bool {
    let (left_words, left_rest) = left.as_chunks();
    let (right_words, right_rest) = right.as_chunks();
    let mut words = left_words.iter().zip(right_words);
    let mut rest = left_rest.iter().zip(right_rest);
    words.all(|(left, right)| u64::from_ne_bytes(*left) == u64::from_ne_bytes(*right))
        && rest.all(|(left, right)| left == right)
}
