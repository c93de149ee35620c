//! From the rules' sources to the values that are wanted. A workload or a parent is a source as it
//! will be, so this is the one stage that evaluates other objects.

mod allowed;
mod candidates;
mod parents;
mod sources;
mod wanted;

pub(crate) use allowed::invalid_sources;
pub(crate) use candidates::{cascading, is_same_for_templates, note_bad_choices};
pub(crate) use parents::parent_name;
pub(crate) use sources::{SourceState, Sources};
pub(crate) use wanted::{Candidate, Level, Want, Wanted};
