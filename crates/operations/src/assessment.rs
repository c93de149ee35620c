//! A decision as the plugin tells it: what differs, and how much that matters.

use std::collections::BTreeSet;
use std::sync::Arc;

use propagator_admission::{Field, Place};
use propagator_kubernetes::store::Item;
use propagator_labels::{
    Attributes, Decision, Failure, KeyDecision, Operation, Outcome, Settings, is_blocked,
};
use schemars::JsonSchema;
use serde::Serialize;

use crate::brake::{PresentKey, TOO_MANY_REMOVALS};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Difference {
    Missing,
    Conflicting,
    Stale,
    PendingRollout,
    Held,
    /// This occurs only in a preview of a manifest.
    Rejected,
    /// A Namespace's own label breaks `namespaceLabels`.
    Invalid,
}

/// States are ordered from the least to the most in need of attention.
#[derive(
    Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, JsonSchema,
)]
#[serde(rename_all = "camelCase")]
pub enum State {
    /// No rule has anything for it.
    #[default]
    Unaffected,
    UpToDate,
    PendingRollout,
    Held,
    Invalid,
    Drifting,
    Failed,
}

impl Difference {
    fn between(current: Option<&str>, wanted: Option<&str>) -> Self {
        match (current, wanted) {
            (None, _) => Self::Missing,
            (_, None) => Self::Stale,
            _ => Self::Conflicting,
        }
    }

    pub fn state(self) -> State {
        match self {
            Self::Missing | Self::Conflicting | Self::Stale | Self::Rejected => State::Drifting,
            Self::PendingRollout => State::PendingRollout,
            Self::Held => State::Held,
            Self::Invalid => State::Invalid,
        }
    }

    pub fn word(self) -> &'static str {
        match self {
            Self::Missing => "missing",
            Self::Conflicting => "conflicting",
            Self::Stale => "stale",
            Self::PendingRollout => "pending rollout",
            Self::Held => "held",
            Self::Rejected => "rejected",
            Self::Invalid => "invalid",
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, JsonSchema)]
pub struct Finding {
    pub difference: Difference,
    pub place: String,
    pub field: &'static str,
    pub key: String,
    pub current: Option<String>,
    pub wanted: Option<String>,
    pub rule: String,
    pub reason: String,
}

const RECORD_REASON: &str = "the record of the keys that we wrote";

impl Finding {
    /// The record's value is JSON, which is meant for programs.
    pub fn is_about_the_record(&self) -> bool {
        self.reason == RECORD_REASON
    }
}

pub struct Assessment {
    pub item: Arc<Item>,
    pub decision: Decision,
    /// An object that is being deleted is left alone, but billed until it is gone. This is what
    /// would be decided for it otherwise.
    pub if_not_deleted: Option<Box<Decision>>,
    /// Each key that is not as wanted, by its index in the decision.
    pub differences: Vec<(usize, Difference)>,
    /// Under `failurePolicy: fail`, admission would refuse a write as well.
    pub is_blocked: bool,
    /// Whether it rests on an object that no watch follows, or on a look-up that failed.
    pub used_a_fetch: bool,
    pub has_failed_fetch: bool,
    /// Whether it rests on a change of a source that has not been written yet.
    pub rests_on_foresight: bool,
    /// The labels for which it matters who selects on them.
    pub selectable_keys: Vec<String>,
}

impl Assessment {
    pub(crate) fn new(item: Arc<Item>, attributes: &Attributes<'_>, decision: Decision) -> Self {
        let keys = decision.keys.iter().enumerate();
        let differences =
            keys.filter_map(|(index, key)| Some((index, difference(attributes, key)?))).collect();
        let is_blocked = is_blocked(attributes, &decision);
        Self {
            item,
            decision,
            if_not_deleted: None,
            differences,
            is_blocked,
            used_a_fetch: false,
            has_failed_fetch: false,
            rests_on_foresight: false,
            selectable_keys: Vec::new(),
        }
    }

    pub fn state(&self) -> State {
        if !self.decision.failures.is_empty() {
            return State::Failed;
        }
        if !self.decision.records.is_empty() {
            return State::Drifting;
        }
        let settled = if !self.decision.breaches.is_empty() {
            State::Invalid
        } else if self.decision.keys.is_empty() {
            State::Unaffected
        } else {
            State::UpToDate
        };
        self.differences.iter().map(|(_, difference)| difference.state()).fold(settled, State::max)
    }

    pub fn has(&self, difference: Difference) -> bool {
        self.differences.iter().any(|(_, found)| *found == difference)
    }

    /// Returns each reason for which a key is held, once. See [`propagator_labels::Guard::reason`].
    pub fn hold_reasons(&self) -> Vec<&'static str> {
        let mut reasons = BTreeSet::new();
        for (index, difference) in &self.differences {
            if *difference == Difference::Held {
                let guard = self.decision.keys[*index].guard();
                reasons.insert(guard.map_or("NoValue", |guard| guard.reason()));
            }
        }
        reasons.into_iter().collect()
    }

    pub fn errors(&self) -> Vec<String> {
        self.decision.failures.iter().map(ToString::to_string).collect()
    }

    /// Returns the errors that leave it unknown what the object should have.
    pub fn failed_look_ups(&self) -> impl Iterator<Item = String> {
        let failures = self.decision.failures.iter();
        failures.filter(|failure| matches!(failure, Failure::Lookup(_))).map(ToString::to_string)
    }

    pub fn blocking_failure(&self) -> Option<String> {
        self.is_blocked.then(|| self.errors().join("; "))
    }

    pub fn has_changes(&self) -> bool {
        self.decision.has_changes()
    }

    /// Returns the keys that the object has, each with whether it would lose that.
    pub fn present_keys(&self) -> Vec<PresentKey> {
        let mut present = Vec::new();
        for (index, step) in self.decision.keys.iter().enumerate() {
            let position = self.differences.binary_search_by_key(&index, |(index, _)| *index);
            let is_missing = position.is_ok_and(|at| self.differences[at].1 == Difference::Missing);
            let is_braked = step.guard().is_some_and(|guard| guard.reason() == TOO_MANY_REMOVALS);
            let has_no_value = step.rule.is_none() || step.wanted.is_none();
            let is_lost = is_braked || (has_no_value && step.change().is_some());
            // What a template only waits for says nothing of what is there.
            if !is_missing && (is_lost || (!step.place.is_template() && step.wanted.is_some())) {
                present.push(PresentKey { field: step.field, key: step.key.clone(), is_lost });
            }
        }
        present
    }

    /// Whether a write would remove a key, were there no brake.
    pub fn loses_a_key(&self) -> bool {
        self.present_keys().iter().any(|key| key.is_lost)
    }

    pub fn changes_a_template(&self) -> bool {
        self.decision.keys.iter().any(|key| key.place.is_template() && key.change().is_some())
    }

    /// The differences in words, and that of a record which changes by itself.
    pub fn findings(&self, settings: &Settings) -> Vec<Finding> {
        let object = self.item.object();
        let finding = |&(index, difference): &(usize, Difference)| {
            let key = &self.decision.keys[index];
            Finding {
                difference,
                place: object[key.place].name.to_string(),
                field: key.field.plural(),
                key: key.key.clone(),
                current: key.current(&object).map(str::to_owned),
                wanted: key.wanted.clone(),
                rule: key.rule_name(settings).to_owned(),
                reason: reason(key, difference),
            }
        };
        let mut findings: Vec<Finding> = self.differences.iter().map(finding).collect();
        findings.extend(self.decision.breaches.iter().map(|breach| {
            let key = &settings.namespace_labels[breach.label].key;
            Finding {
                difference: Difference::Invalid,
                place: Place::OWN.into(),
                field: Field::Labels.plural(),
                key: key.clone(),
                current: object.metadata().labels.get(key).map(str::to_owned),
                wanted: None,
                rule: "namespaceLabels".into(),
                reason: breach.explain(settings),
            }
        }));
        // A record that is written with a key goes without saying.
        let changes_a_key = self.decision.keys.iter().any(|key| key.change().is_some());
        for record in self.decision.records.iter().filter(|_| !changes_a_key) {
            let change = record.change(settings);
            let place = &object[change.place];
            let current = place.metadata.annotations.get(change.key);
            findings.push(Finding {
                difference: Difference::between(current, change.value),
                place: place.name.to_string(),
                field: change.field.plural(),
                key: change.key.to_owned(),
                current: current.map(str::to_owned),
                wanted: change.value.map(str::to_owned),
                rule: "prune".into(),
                reason: RECORD_REASON.into(),
            });
        }
        findings
    }
}

fn difference(attributes: &Attributes<'_>, key: &KeyDecision) -> Option<Difference> {
    let is_stored = matches!(attributes.operation, Operation::Stored { .. });
    Some(match &key.outcome {
        Outcome::Settled | Outcome::Kept | Outcome::Restored { .. } => return None,
        Outcome::Held(guard) if is_stored && guard.is_routine(attributes.object) => return None,
        Outcome::Held(_) | Outcome::Tolerated => Difference::Held,
        Outcome::Refused | Outcome::RefusedHold(_) => Difference::Rejected,
        Outcome::Deferred => Difference::PendingRollout,
        Outcome::Applied | Outcome::Overruled => {
            Difference::between(key.current(attributes.object), key.wanted.as_deref())
        }
    })
}

fn reason(key: &KeyDecision, difference: Difference) -> String {
    String::from(match (difference, key.guard(), key.rule) {
        (Difference::Held, Some(guard), _) => return guard.to_string(),
        (Difference::Held, None, _) => "the rule requires it, and the source has no value",
        (Difference::Rejected | Difference::Invalid, ..) => "admission refuses this",
        (Difference::PendingRollout, ..) => {
            "the template changes with the next rollout, or with sync --templates"
        }
        (Difference::Missing | Difference::Conflicting, _, None) => {
            "this was its value before we changed it"
        }
        (Difference::Missing, ..) => "the object lacks it",
        (Difference::Conflicting, ..) => "the rule's value wins",
        (Difference::Stale, _, Some(_)) => "the source does not grant it",
        (Difference::Stale, _, None) => "no rule wants it any more",
    })
}
