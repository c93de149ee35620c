//! Decides which labels and annotations an object gets, and why. Nothing here performs I/O.
//!
//! [`evaluate`] makes a [`Decision`] of an object under some [`Settings`], in stages that each import
//! only earlier ones: `select`, `desire`, `record`, `diff`, `guard` and `verdict`. [`answer`] does
//! that for one admission request.

pub mod self_service;
pub mod settings;

mod admission;
mod api_server_keys;
mod attributes;
mod decision;
mod desire;
mod diff;
mod evaluate;
mod goal;
mod guard;
mod keys;
mod lookups;
mod messages;
mod places;
mod record;
mod select;
mod size;
mod tags;
mod tool_keys;
mod trace;
mod verdict;
mod writers;

pub use admission::{Answer, CONTRADICTED, Request, admit, answer, changes_to_manifest};
pub use attributes::{Attributes, Operation, Sender, User};
pub use decision::{
    Breach, BreachCause, Decision, Failure, Guard, InvalidSource, JoinedTags, KeyDecision, Notice,
    Outcome, RecordChange, Refusal, SelectorConflict, TagHarm, TemplateOwner,
};
pub use evaluate::{adopt, evaluate, evaluate_as, take_back};
pub use goal::{Removal, RemovedKeys};
pub use keys::KeyPattern;
pub use record::{note_written_values, recorded_places};
pub use settings::Settings;
pub use trace::{RuleTrace, Trace, Unserved, trace};
pub use verdict::is_blocked;
