//! Applies each change that the settings ask for, or holds it because it would break something.

mod access;
pub(crate) mod checks;
mod dependents;
mod enforcement;
mod holds;
mod place;
mod selected;
mod tags;

pub(crate) use holds::Context;
pub(crate) use place::judge;
