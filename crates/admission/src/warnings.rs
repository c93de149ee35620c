//! Keeps warnings and rejections within what the API server passes on, and what people read.

use std::fmt::Display;

use crate::limits;
use crate::text::Clipped;

/// Enough to act on, and short enough to read.
const MOST_REASONS: usize = 8;

/// One message. `None` without a reason.
pub fn joined_reasons(mut reasons: Vec<String>) -> Option<String> {
    if reasons.len() > MOST_REASONS {
        let more = reasons.split_off(MOST_REASONS).len();
        reasons.push(format!("and {more} more"));
    }
    (!reasons.is_empty()).then(|| reasons.join("; "))
}

#[derive(Default)]
pub struct Warnings {
    kept: Vec<String>,
    characters: usize,
    dropped: usize,
}

impl Warnings {
    /// Each message has shortened its own data. A control character would still make the API server
    /// drop it, so that becomes a space.
    pub fn add(&mut self, warning: &dyn Display) {
        let text = Clipped(&warning.to_string(), usize::MAX).to_string();
        // Room is left for the count of the rest.
        let characters = self.characters + text.chars().count();
        if characters + limits::WARNING_CHARS > limits::ALL_WARNINGS_CHARS {
            self.dropped += 1;
            return;
        }
        self.characters = characters;
        self.kept.push(text);
    }

    /// `command` is the one that shows them all.
    pub fn finish(mut self, command: &str) -> Vec<String> {
        if self.dropped > 0 {
            self.kept.push(format!("and {} more: {command} shows them all", self.dropped));
        }
        self.kept
    }
}
