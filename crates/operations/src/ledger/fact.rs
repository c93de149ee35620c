//! All that an object can be counted under.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use propagator_admission::{Field, GroupKind, Object};
use propagator_kubernetes::store::Item;
use propagator_labels::settings::{Rule, Source};
use propagator_labels::{Decision, Failure, KeyPattern, Settings};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::details::Details;
use super::values::Values;
use crate::assessment::{Assessment, State};

/// What an object has and should have, the verdict, and its cause. Most objects of a namespace share one.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Fact {
    pub namespace: Arc<str>,
    pub subject: Subject,
    pub is_terminating: bool,
    /// A Pod that no Node has been found for.
    pub is_waiting: bool,
    /// Every state that is true of it. The last is the worst, and the one that `details` has.
    pub states: BTreeSet<State>,
    pub details: Arc<Details>,
    /// The rules that are for the object or for a template of it, by their index.
    pub rules: Arc<BTreeMap<usize, UnderRule>>,
    /// The indexes of the exceptions that it comes under.
    pub exceptions: Vec<usize>,
    /// Each reason for which a key is held. See [`propagator_labels::Guard::reason`].
    pub hold_reasons: Vec<&'static str>,
    /// Whether it is a Pod on which a guard keeps a value that its rule would replace or remove.
    pub is_pinned: bool,
    /// The keys that we wrote, and that the settings neither name nor retire.
    pub unnamed_keys: Vec<String>,
    /// The keys whose value would come from a label of the namespace that is not allowed, each with why.
    pub invalid_sources: Vec<(Field, String, String)>,
    /// The errors that leave it unknown what the object should have.
    pub failed_look_ups: Vec<String>,
    pub(super) carried: Values,
    pub(super) wanted: Values,
}

#[derive(
    Debug,
    Clone,
    Copy,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    JsonSchema,
)]
#[serde(rename_all = "camelCase")]
pub enum Subject {
    Pod,
    /// A workload that no other workload controls.
    Workload,
    /// Any other workload, such as a Deployment's ReplicaSet. Coverage counts its owner in its place.
    Owned,
    /// A Service, a claim, a Namespace, and so on.
    #[default]
    Other,
    /// It counts in an allocation and nowhere else, because the policy does not serve its kind.
    OnlyBilled,
}

/// How an object stands with one rule.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct UnderRule {
    /// Whether the rule is, or may be, for the object itself, and not only for a template.
    pub matches: bool,
    /// This is empty if the rule has no value for it.
    pub states: BTreeSet<State>,
    /// Why the rule fails here.
    pub failures: Vec<String>,
}

impl Fact {
    pub fn of(assessment: &Assessment, settings: &Settings) -> Self {
        let item = &assessment.item;
        let object = item.object();
        let decision = &assessment.decision;
        // An object that is being deleted is left alone, and billed until it is gone.
        let living = assessment.if_not_deleted.as_deref().unwrap_or(decision);
        let details = Details::of(assessment, settings);
        let mut states = BTreeSet::from([details.state]);
        states.extend(details.findings.iter().map(|finding| finding.difference.state()));
        let mut held = decision.keys.iter().filter(|step| step.guard().is_some());
        let mut fact = Self {
            namespace: item.key.namespace.clone(),
            subject: Subject::of(item, settings),
            is_terminating: item.packed.is_deleting(),
            is_waiting: item.is_waiting,
            states,
            details: Arc::new(details),
            hold_reasons: assessment.hold_reasons(),
            is_pinned: item.key.is_pod() && held.any(|step| step.current(&object).is_some()),
            unnamed_keys: decision.unnamed_keys.clone(),
            failed_look_ups: assessment.failed_look_ups().collect(),
            ..Self::of_draft(&object, living, settings)
        };
        let rules = Arc::make_mut(&mut fact.rules);
        for index in decision.keys.iter().filter_map(|key| key.rule) {
            rules.entry(index).or_default().states.insert(State::UpToDate);
        }
        for (position, difference) in &assessment.differences {
            if let Some(index) = decision.keys[*position].rule {
                rules.entry(index).or_default().states.insert(difference.state());
            }
        }
        fact
    }

    /// Tells only what an object has and should have. It need not exist, and is not meant to be counted.
    pub(crate) fn of_draft(object: &Object<'_>, decision: &Decision, settings: &Settings) -> Self {
        let invalid_sources = decision.invalid_sources.iter();
        Self {
            rules: Arc::new(matching_rules(decision, settings)),
            exceptions: decision.exceptions.clone(),
            invalid_sources: invalid_sources
                .map(|source| (source.field, source.key.clone(), source.to_string()))
                .collect(),
            carried: Values::carried(object, settings),
            wanted: Values::wanted(decision),
            ..Self::default()
        }
    }

    /// Returns the fact of an object whose kind the policy does not serve.
    pub fn only_billed(unserved: &Assessment, settings: &Settings) -> Self {
        Self { subject: Subject::OnlyBilled, ..Self::of(unserved, settings) }
    }

    /// Keeps the values of these labels too, even if no rule writes them.
    pub fn with_labels(mut self, item: &Item, keys: &[String]) -> Self {
        if !keys.is_empty() {
            self.carried.add_labels(&item.packed.labels(), keys);
        }
        self
    }

    /// Notes that the write which would correct the object has failed.
    pub fn with_refusal(mut self, cause: &str) -> Self {
        if self.details.state != State::Drifting {
            return self;
        }
        // The fix is what follows the first sentence, so the API server's words have to stay in that.
        let cause = cause.trim_end_matches('.').replace(". ", "; ");
        let error = format!(
            "its labels cannot be written: {cause}. Remove that obstacle, and the controller tries again"
        );
        let rules = Arc::make_mut(&mut self.rules).values_mut();
        for rule in rules.filter(|rule| rule.states.contains(&State::Drifting)) {
            rule.states.insert(State::Failed);
            rule.failures.push(error.clone());
        }
        self.states.insert(State::Failed);
        let details = Arc::make_mut(&mut self.details);
        details.state = State::Failed;
        details.errors.push(error);
        self
    }

    /// Returns the value that the object really has.
    pub fn value(&self, field: Field, key: &str) -> Option<&str> {
        self.carried.get(field, key)
    }

    /// Returns the indexes of the rules that are for the object itself.
    pub(crate) fn matching_rules(&self) -> impl Iterator<Item = usize> {
        self.rules.iter().filter(|(_, rule)| rule.matches).map(|(index, _)| *index)
    }

    /// Whether any rule is for the object.
    pub fn is_served(&self) -> bool {
        self.matching_rules().next().is_some()
    }

    /// Returns the keys that the object's rules name, and not those of their patterns.
    pub(crate) fn named_keys<'s>(&self, settings: &'s Settings) -> BTreeSet<(Field, &'s str)> {
        let entries = self.matching_rules().flat_map(|rule| &settings.rules[rule].entries);
        let exact = entries.filter(|entry| matches!(entry.key, KeyPattern::Exact(_)));
        exact.map(|entry| (entry.field, entry.key.as_str())).collect()
    }
}

fn matching_rules(decision: &Decision, settings: &Settings) -> BTreeMap<usize, UnderRule> {
    let mut rules = BTreeMap::new();
    for index in &decision.matched_rules {
        rules.insert(*index, UnderRule { matches: true, ..UnderRule::default() });
    }
    for index in failed_rules(decision, settings) {
        let own =
            decision.failures.iter().filter(|failure| can_stop(failure, &settings.rules[index]));
        let failures = own.map(ToString::to_string).collect();
        rules.insert(index, UnderRule { matches: true, states: [State::Failed].into(), failures });
    }
    rules
}

fn failed_rules(decision: &Decision, settings: &Settings) -> Vec<usize> {
    // A look-up has failed before any rule was tried, so each of them may be for the object.
    let has_tried_none = decision.failed_rules.is_empty() && decision.matched_rules.is_empty();
    if has_tried_none && !decision.failures.is_empty() {
        return (0..settings.rules.len()).collect();
    }
    decision.failed_rules.clone()
}

/// Two rules can fail on one object, each for its own reason.
fn can_stop(failure: &Failure, rule: &Rule) -> bool {
    match failure {
        Failure::NotALabelValue { rule: name, .. } => *name == rule.name,
        Failure::Lookup(lookup) if lookup.target.kind == "Node" => rule.from == Source::Node,
        Failure::Lookup(lookup) if lookup.target.kind == "Service" => rule.from == Source::Service,
        Failure::Lookup(_) | Failure::TooManyDecisions => true,
    }
}

impl Subject {
    fn of(item: &Item, settings: &Settings) -> Self {
        if item.key.is_pod() {
            Self::Pod
        } else if is_top_workload(item, settings) {
            Self::Workload
        } else if is_workload(&item.key.kind, settings) {
            Self::Owned
        } else {
            Self::Other
        }
    }
}

fn is_workload(kind: &GroupKind<'_>, settings: &Settings) -> bool {
    kind.built_in().is_some() || settings.custom_kind(kind).is_some()
}

/// Whether the object is a workload that no other workload controls.
pub(crate) fn is_top_workload(item: &Item, settings: &Settings) -> bool {
    is_workload(&item.key.kind, settings)
        && !item.packed.controller().is_some_and(|owner| is_workload(&owner.group_kind(), settings))
}
