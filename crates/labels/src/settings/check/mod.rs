//! Refuses settings whose parts are each valid, but cannot work together.

mod combinations;
mod refusal;
mod sources;
mod tables;

pub(super) use combinations::combinations;
