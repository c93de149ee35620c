//! What every admission decision needs, whichever module makes it.
//!
//! A [`Projection`] reads an [`Object`] from [`json`] in place, [`input`] reads settings, [`targeting`]
//! tells which objects a rule is for, and a [`Verdict`] carries an [`Edited`] object back. Nothing here
//! performs I/O: other objects are asked for through [`Cluster`].

pub mod custom_kind;
pub mod input;
pub mod json;
pub mod keys;
pub mod kinds;
pub mod limits;
pub mod object;
pub mod tags;
pub mod targeting;
pub mod text;

mod cluster;
mod date;
mod dependents;
mod edit;
mod metadata;
#[cfg(feature = "schema")]
mod schema;
mod selector;
mod users;
mod verdict;
mod warnings;

pub use cluster::{Cause, Cluster, Dependents, Hold, LookupFailure, Reference, Shared};
pub use date::Date;
pub use dependents::{Dependent, PodSelector};
pub use edit::{Edited, KeyChange};
pub use input::SettingsError;
pub use keys::{Field, LABEL_VALUE_SYNTAX, is_key, is_label_value};
pub use kinds::GroupKind;
pub use metadata::{Map, Metadata};
pub use object::{Malformed, Object, Owner, Place, PlaceId, Projection, Reads, ServiceType};
#[cfg(feature = "schema")]
pub use schema::schema_of;
pub use selector::{Operator, Requirement, Selector};
pub use users::is_trusted;
pub use verdict::{Action, Rejection, Verdict};
pub use warnings::{Warnings, joined_reasons};

/// The field manager of the plugin's writes.
pub const FIELD_MANAGER: &str = "label-propagator";
