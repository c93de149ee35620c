//! Keeps warnings and rejections within what the API server passes on, and what people read.

use std::fmt::Display;

use crate::limits;
use crate::text::Clipped;

/// This many reasons are enough to act on, and short enough to read.
const MOST_REASONS: usize = 8;

/// Joins the reasons into one message. Returns `None` if there is no reason.
pub fn joined_reasons(mut reasons: Vec<String>) -> Option<String> {
    if reasons.len() > MOST_REASONS {
        let more = reasons.split_off(MOST_REASONS).len();
        reasons.push(format!("and {more} more"));
    }
    (!reasons.is_empty()).then(|| reasons.join("; "))
}

/// Collects the warnings of one response, and counts those that do not fit.
#[derive(Default)]
pub struct Warnings {
    kept: Vec<String>,
    characters: usize,
    dropped: usize,
}

impl Warnings {
    /// Adds a warning, which must have shortened its own names and values. A control character
    /// would make the API server drop it, so that becomes a space.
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

    /// Returns the warnings. If some did not fit, the last one names `command`, which shows them
    /// all.
    pub fn finish(mut self, command: &str) -> Vec<String> {
        if self.dropped > 0 {
            self.kept.push(format!("and {} more: {command} shows them all", self.dropped));
        }
        self.kept
    }
}
