//! The names that `propagator-cluster` has had, for code that was written against it. New code uses
//! `propagator-kubernetes` and `propagator-operations`.

pub use propagator_kubernetes::{
    Cache, FETCH_LIFETIME, Kinds, Loaded, Scope, Unlisted, WatchFailure, api, as_json, store,
    unpoisoned,
};
pub use propagator_operations::{
    Assessment, Difference, Finding, Informer, Policy, Role, Session, State, access, coverage,
    settings_document, write,
};
