//! Decides which labels and annotations an object gets, and why.
//!
//! Data flows one way: [`Settings`] and an [`Object`] give a [`Plan`], and a plan gives an
//! [`Edited`] object. [`admit`] does all of that for one admission request. Nothing here performs
//! I/O: other objects are asked for through [`Cluster`].

pub mod json;
pub mod kinds;
pub mod limits;
pub mod settings;

mod admission;
mod cluster;
mod edit;
mod keys;
mod object;
mod plan;
mod selector;
mod text;
mod tool_keys;

pub use admission::{FIELD_MANAGER, Rejection, Request, Verdict, admit, rejection, warnings};
pub use cluster::{Cause, Cluster, LookupFailure, Reference, Shared};
pub use edit::Edited;
pub use keys::{Field, KeyPattern};
pub use kinds::Kind;
pub use object::{Malformed, Map, Metadata, Object, Owner, Place};
pub use plan::{
    Change, Dependent, Failure, Guard, Notice, Occasion, Outcome, Plan, SelectorConflict, Step,
    Subject, User, plan,
};
pub use selector::Selector;
pub use settings::{Settings, SettingsError};
