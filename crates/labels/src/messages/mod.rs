//! Puts a decision into words. Nothing else makes text of one.

mod decision;
mod keys;
mod namespace;
