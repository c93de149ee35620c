//! Decides which labels and annotations an object gets, and why.
//!
//! Data flows one way: a [`Projection`] reads an [`Object`], [`evaluate`] makes a [`Decision`] of it
//! under some [`Settings`], and a decision gives an [`Edited`] object or a message. [`admit`] does all
//! of that for one admission request. Nothing here performs I/O: other objects are asked for through
//! [`Cluster`].

pub mod input;
pub mod json;
pub mod kinds;
pub mod limits;
pub mod self_service;
pub mod settings;
pub mod targeting;
pub mod text;

mod admission;
mod api_server_keys;
mod cluster;
mod custom_kind;
mod deprecated;
mod edit;
mod evaluate;
mod keys;
mod messages;
mod metadata;
mod object;
mod selector;
mod tool_keys;

pub use admission::{FIELD_MANAGER, Rejection, Request, Verdict, admit};
pub use cluster::{Cause, Cluster, Dependent, LookupFailure, Reference, Shared};
pub use deprecated::*;
pub use edit::Edited;
pub use evaluate::guards::is_trusted;
pub use evaluate::{
    Attributes, Decision, Failure, Guard, KeyChange, KeyDecision, Notice, Operation, Outcome,
    RecordChange, Refusal, RuleTrace, SelectorConflict, TemplateOwner, Trace, Unserved, User,
    evaluate, is_blocked, recorded_keys, trace,
};
pub use keys::{Field, KeyPattern, LABEL_VALUE_SYNTAX, is_key, is_label_value};
pub use kinds::GroupKind;
pub use messages::{Warnings, joined_reasons};
pub use metadata::{Map, Metadata};
pub use object::{
    Interner, Kept, Malformed, Object, Owner, PackedObject, Place, PlaceId, Pool, Projection,
};
pub use selector::{Operator, Requirement, Selector};
pub use settings::{Settings, SettingsError};
