//! The names that `propagator-engine` has had, for code that was written against it. New code uses
//! `propagator-admission` and `propagator-labels`.

mod deprecated;

pub use deprecated::*;
#[expect(deprecated)]
pub use propagator_admission::deprecated::{Change, Kind};
pub use propagator_admission::{
    Cause, Cluster, Dependent, Edited, FIELD_MANAGER, Field, GroupKind, KeyChange,
    LABEL_VALUE_SYNTAX, LookupFailure, Malformed, Map, Metadata, Object, Operator, Owner, Place,
    PlaceId, Projection, Reference, Rejection, Requirement, Selector, SettingsError, Shared,
    Verdict, Warnings, choices, input, is_key, is_label_value, is_trusted, joined_reasons, json,
    kinds, limits, targeting, text,
};
pub use propagator_labels::*;
pub use propagator_packing::{Interner, Kept, PackedObject, Pool};
