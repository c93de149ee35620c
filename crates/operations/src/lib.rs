//! What a user can do with a label policy. Inputs are plain values and results are typed: nothing
//! here parses arguments or prints.
//!
//! A [`Policy`] tells which kinds are needed. A [`Session`] lists or watches those, and evaluates an
//! object against them. A [`writer::Writer`] patches it, as long as the settings that a
//! [`follow::Follower`] sees allow that.

pub mod access;
pub mod allocation;
pub mod brake;
pub mod capabilities;
pub mod cases;
pub mod check;
pub mod diff;
pub mod effect;
pub mod explanation;
pub mod files;
pub mod follow;
pub mod gate;
pub mod given_settings;
pub mod init;
pub mod installation;
pub mod ledger;
pub mod live;
pub mod manifest;
pub mod offline;
pub mod preview;
pub mod relabel;
pub mod remove;
pub mod report;
pub mod security;
pub mod selecting;
pub mod sheet;
pub mod sources;
pub mod spreadsheet;
pub mod sync;
pub mod write;
pub mod writer;

mod assessment;
mod informer;
mod policy;
mod rights;
mod session;

pub use assessment::{Assessment, Difference, Finding, State};
pub use informer::Informer;
pub use policy::{
    Policy, SettingsFiles, comments_disturbed_by, edit_settings_file, settings_document,
};
pub use session::{Goal, Role, Session};
