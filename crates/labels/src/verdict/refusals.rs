//! Whether admission refuses an object, and for which reasons.

use propagator_admission::{Field, Metadata, Object};

use super::selectors;
use crate::attributes::{Attributes, Operation, User};
use crate::decision::{Decision, Failure, Outcome, Refusal};
use crate::guard::checks;
use crate::settings::{Action, FailurePolicy, Settings};

/// Returns the reasons for which admission refuses the object.
pub(crate) fn refusals(
    settings: &Settings,
    attributes: &Attributes<'_>,
    decision: &Decision,
) -> Vec<Refusal> {
    let mut refusals = Vec::new();
    for (index, failure) in decision.failures.iter().enumerate() {
        if blocks(failure, attributes, decision) {
            refusals.push(Refusal::Failure(index));
        }
    }
    let mut brings_a_hold = false;
    for (index, key) in decision.keys.iter().enumerate() {
        if matches!(key.outcome, Outcome::Refused | Outcome::RefusedHold(_)) {
            brings_a_hold |= key.outcome != Outcome::Refused;
            refusals.push(Refusal::Key(index));
        }
    }
    refusals.extend_from_slice(&decision.refusals);
    // A request for an owned object is taken to come from its controller, which cannot read a
    // rejection.
    let is_audit = matches!(attributes.operation, Operation::Audit);
    let is_from_a_controller = attributes.controller().is_some() && !is_audit;
    let is_spared = attributes.user == User::Trusted || is_from_a_controller;
    if settings.options.action == Action::Validate && !is_spared {
        refusals.extend(decision.own_changes().map(Refusal::Drift));
    }
    let brings_a_key = refusals
        .iter()
        .any(|refusal| matches!(refusal, Refusal::UnwantedKey(_) | Refusal::Breach(_)));
    let concerns_us =
        || brings_a_hold || brings_a_key || changes_what_we_judge(settings, attributes);
    if !refusals.is_empty() && checks::must_not_reject(attributes.old().is_some(), concerns_us) {
        refusals.clear();
    }
    refusals
}

/// Whether a failure would make admission refuse any write of our keys to the object.
pub fn is_blocked(attributes: &Attributes<'_>, decision: &Decision) -> bool {
    decision.failures.iter().any(|failure| blocks(failure, attributes, decision))
}

fn blocks(failure: &Failure, attributes: &Attributes<'_>, decision: &Decision) -> bool {
    let is_tolerated = matches!(failure, Failure::NotALabelValue { .. })
        && checks::tolerates_a_bad_value(attributes);
    decision.failure_policy == FailurePolicy::Fail
        && !is_tolerated
        && !checks::keeps_the_cluster_going(attributes)
}

/// Whether an UPDATE changes a key that a rule names, or brings a selector on an enforced one.
pub(crate) fn changes_what_we_judge(settings: &Settings, attributes: &Attributes<'_>) -> bool {
    attributes.old().is_some()
        && (changes_a_named_key(settings, attributes)
            || selectors::selects_on_an_enforced_key(settings, attributes))
}

fn changes_a_named_key(settings: &Settings, attributes: &Attributes<'_>) -> bool {
    let nothing = Metadata::default();
    for id in attributes.object.place_ids() {
        let old = attributes.old_place(id).map_or(&nothing, |old| &old.metadata);
        for (field, key) in old.differing_keys(&attributes.object[id].metadata) {
            if settings.options.is_record(field, key) || attributes.is_rolled_back(id, field) {
                continue;
            }
            if settings.entries_for(field, key).any(|(rule, _)| rule.is_active())
                || is_judged_without_an_entry(settings, attributes.object, field, key)
            {
                return true;
            }
        }
    }
    false
}

/// Whether a key that no entry covers matters all the same: an annotation that holds our tags, or
/// a Namespace's label that is governed or names its parent.
pub(crate) fn is_judged_without_an_entry(
    settings: &Settings,
    object: &Object<'_>,
    field: Field,
    key: &str,
) -> bool {
    if field == Field::Annotations {
        return settings.tags_in(key).next().is_some();
    }
    let is_governed = settings.namespace_labels.iter().any(|label| label.key == key);
    object.kind.is("", "Namespace")
        && (is_governed || settings.parent_label.as_deref() == Some(key))
}
