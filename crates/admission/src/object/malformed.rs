//! The error for an object of the wrong shape.

use crate::text::Clipped;

/// Names the part that has the wrong shape, never its content.
#[derive(Debug, Clone, PartialEq, Eq, Hash, thiserror::Error)]
#[error("{} {problem}", Clipped(.path, 100))]
pub struct Malformed {
    pub path: String,
    problem: &'static str,
}

impl Malformed {
    pub fn new(path: &str, problem: &'static str) -> Self {
        Self { path: path.to_owned(), problem }
    }

    /// Puts `outer` before the path.
    pub fn within(self, outer: &str) -> Self {
        Self { path: format!("{outer}.{}", self.path), ..self }
    }
}
