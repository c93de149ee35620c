//! A file's comments, and what an edit has done to them.

use crate::{File, outline};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Comment {
    pub text: String,
    /// Whether it ends a line that has a value.
    is_beside_a_value: bool,
}

/// What has become of a comment that is not where it was.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Fate {
    Deleted,
    /// The value beside it is gone, and it now has a line of its own.
    Moved,
}

impl File {
    pub fn comments(&self) -> Vec<Comment> {
        let mut comments = Vec::new();
        for document in &self.documents {
            let text = &self.text[document.range.clone()];
            let Ok(Some(root)) = outline::parse(text) else { continue };
            for range in root.comments(text) {
                let before = text[..range.start].rsplit('\n').next().unwrap_or_default();
                let is_beside_a_value = !before.trim().is_empty();
                comments
                    .push(Comment { text: text[range].trim_end().to_owned(), is_beside_a_value });
            }
        }
        comments
    }

    /// Returns each of this file's comments that `edited` lacks, or has moved.
    pub fn disturbed_comments(&self, edited: &Self) -> Vec<(Fate, String)> {
        let mut unclaimed = edited.comments();
        let mut claim = |fits: &dyn Fn(&Comment) -> bool| {
            unclaimed.iter().position(fits).map(|index| unclaimed.remove(index)).is_some()
        };
        let mut disturbed = self.comments();
        disturbed.retain(|comment| !claim(&|other| other == comment));
        let with_fate = |comment: Comment| {
            let is_left = claim(&|other| other.text == comment.text);
            (if is_left { Fate::Moved } else { Fate::Deleted }, comment.text)
        };
        disturbed.into_iter().map(with_fate).collect()
    }
}
