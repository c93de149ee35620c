//! The annotation that says which keys are ours, and what stood there before. It stands in the same
//! `metadata` as its keys, so whatever copies them copies it too.

mod format;
mod ours;
mod read;
mod undo;
mod version1;
mod write;

pub(crate) use format::Was;
pub(crate) use ours::{Ours, Records};
pub(crate) use read::Unselected;
pub use read::{note_written_values, recorded_places};
pub(crate) use undo::{Undoing, Undos};
pub(crate) use write::{Decided, NewRecords, Rewrite, extended, without_forged_keys};
