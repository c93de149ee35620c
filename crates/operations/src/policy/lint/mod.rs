//! Finds the parts of valid settings that can never act, or that leave a way around them.
//!
//! These are warnings, because settings that an earlier release took must still be taken.

mod entries;
mod governance;
mod rules;

pub(super) use entries::lost_columns;
use propagator_kubernetes::api::Resource;

use super::Policy;

pub(super) fn warnings(policy: &Policy) -> Vec<String> {
    let serves = |resource: &Resource| policy.serves(resource);
    let mut warnings = rules::idle_rules(&policy.settings, &policy.namespace_selector, &serves);
    warnings.extend(lost_columns(&policy.settings));
    warnings.extend(governance::warnings(policy));
    warnings
}
