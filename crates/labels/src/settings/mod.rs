//! The settings language. The doc comments on these types become the JSON Schema's descriptions.

mod check;
mod cluster;
mod conversion;
mod entry;
#[cfg(feature = "schema")]
mod entry_schema;
mod exception;
mod model;
mod namespace_label;
mod parse;
mod rule;
#[cfg(feature = "schema")]
mod schema;
mod table;
mod template_owners;

pub use cluster::{ClusterIdentity, ClusterScope};
pub use conversion::Conversion;
pub(crate) use conversion::sanitized;
pub use entry::{Entry, Origin};
pub use exception::Exception;
pub use model::{Options, Settings, Templates};
pub use namespace_label::{AllowedValues, NamespaceLabel};
pub use propagator_admission::Action;
pub use propagator_admission::custom_kind::CustomKind;
pub use propagator_admission::input::SettingsError;
pub use propagator_admission::targeting::{FailurePolicy, KindName, Override, Scope};
pub use rule::{OnConflict, OnHeld, OnMissing, Rule, Source};
#[cfg(feature = "schema")]
pub use schema::json_schema;
pub use table::{Row, Table, TableSource};
pub use template_owners::TemplateOwners;
