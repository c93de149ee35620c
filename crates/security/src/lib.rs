//! Decides which `securityContext` fields a Pod gets, and why.
//!
//! A [`Pod`] is read in place. [`evaluate`] applies the rules to it under the guards, and then adds
//! what Pod Security Admission (PSA) asks for, by its [`checks`]. [`admit`] does that for one request.

pub mod checks;

mod admission;
mod context;
mod decision;
mod evaluate;
mod guards;
mod matching;
mod namespace;
mod obstacles;
mod pod;
mod reapply;
mod rules;
#[cfg(feature = "schema")]
mod schema;
mod settings;
mod standard;

pub use admission::admit;
pub use decision::Decision;
pub use evaluate::evaluate;
pub use obstacles::offenders;
pub use pod::Pod;
#[cfg(feature = "schema")]
pub use schema::json_schema;
pub use settings::Settings;
pub use standard::enforced_in;
