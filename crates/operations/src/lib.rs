//! What a user can do with a label policy. Inputs are plain values and results are typed: nothing
//! here parses arguments or prints.
//!
//! A [`Policy`] tells which kinds are needed. A [`Session`] lists or watches those, and evaluates an
//! object against them.

pub mod access;
pub mod capabilities;
pub mod coverage;
pub mod effect;
pub mod explanation;
pub mod installation;
pub mod manifest;
pub mod relabel;
pub mod report;
pub mod selecting;
pub mod write;

mod assessment;
mod informer;
mod lint;
mod policy;
mod session;

pub use assessment::{Assessment, Difference, Finding, State};
pub use informer::Informer;
pub use policy::{Policy, settings_document};
pub use session::{Role, Session};
