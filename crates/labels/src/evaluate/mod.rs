//! From settings and an object to a decision: for each place and key, what happens and why.

mod attributes;
mod decide;
mod decision;
mod foreign;
mod forgery;
mod former;
pub(crate) mod guards;
mod lookups;
mod managed;
pub(crate) mod record;
mod rejection;
mod removed;
mod rules;
mod selected;
mod selectors;
mod sources;
mod taking_back;
mod trace;
mod wanted;

pub use attributes::{Attributes, Operation, User};
pub use decision::{
    Decision, Failure, Guard, KeyDecision, Notice, Outcome, RecordChange, Refusal,
    SelectorConflict, TemplateOwner,
};
use propagator_admission::Cluster;
pub use record::{former_value, recorded_annotations, recorded_keys};
pub use rejection::{is_blocked, refusals};
pub use trace::{RuleTrace, Trace, Unserved, trace};

use self::lookups::{Lookups, NamespaceCache};
use crate::settings::Settings;

/// Decides what becomes of one object. This is the one way to a decision, and it never fails: what
/// could not be read is part of the result.
pub fn evaluate(
    settings: &Settings,
    attributes: Attributes<'_>,
    cluster: &dyn Cluster,
) -> Decision {
    let cache = NamespaceCache::new(cluster, settings);
    let lookups = Lookups::new(attributes, guards::controller(&attributes), &cache);
    let mut decision = rules::apply(settings, attributes, &lookups);
    forgery::check_record(settings, &attributes, &lookups, &mut decision);
    decision.refusals = refusals(settings, &attributes, &decision);
    decision
}
