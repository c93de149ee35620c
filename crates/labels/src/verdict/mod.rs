//! Whether admission refuses an object: for its keys, for its selector, or for a Namespace's own labels.

pub(crate) mod namespace;
mod refusals;
pub(crate) mod selectors;

pub use refusals::is_blocked;
pub(crate) use refusals::{changes_what_we_judge, is_judged_without_an_entry, refusals};
