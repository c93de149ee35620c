//! What one object contributes to the coverage.

use std::collections::BTreeSet;
use std::sync::Arc;

use propagator_admission::{Field, GroupKind, Object};
use propagator_kubernetes::store::Item;
use propagator_labels::{Decision, KeyPattern, Settings};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::assessment::Assessment;

/// What one object has and should have. Most samples of a namespace are equal.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Sample {
    pub subject: Subject,
    pub(super) is_terminating: bool,
    pub(crate) namespace: Arc<str>,
    /// The indexes of the rules that match the object, or that may do so and have failed.
    pub(super) rules: Vec<usize>,
    pub(super) failed_rules: Vec<usize>,
    /// The indexes of the exceptions that the object comes under.
    pub(super) exceptions: Vec<usize>,
    /// The keys whose value would come from a label of the namespace that is not allowed.
    pub(super) invalid_keys: Vec<(Field, String)>,
    /// The object's values for the keys that rules cover, and for the labels that were asked for.
    pub(super) carried: Values,
    pub(super) wanted: Values,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Subject {
    Pod,
    /// A workload that no other workload controls.
    Workload,
    /// Coverage does not count these. A claim or a load balancer counts in the allocation.
    Other,
}

impl Sample {
    /// Returns `None` for an object that is not counted.
    pub fn of(assessment: &Assessment, settings: &Settings) -> Option<Self> {
        Self::with_labels(assessment, settings, &[])
    }

    /// Does what [`Self::of`] does, and keeps the values of `labels` even if no rule writes them.
    pub fn with_labels(
        assessment: &Assessment,
        settings: &Settings,
        labels: &[String],
    ) -> Option<Self> {
        let item = &assessment.item;
        let subject = if item.key.is_pod() {
            Subject::Pod
        } else if is_top_workload(item, settings) {
            Subject::Workload
        } else {
            item.usage.as_ref().map(|_| Subject::Other)?
        };
        let decision = assessment.if_not_deleted.as_deref().unwrap_or(&assessment.decision);
        Some(Self {
            subject,
            is_terminating: item.packed.is_deleting(),
            namespace: item.key.namespace.clone(),
            ..Self::of_any(&item.object(), decision, settings, labels)
        })
    }

    /// Returns a sample that tells how an object of any kind stands, and is not meant to be counted.
    pub fn of_any(
        object: &Object<'_>,
        decision: &Decision,
        settings: &Settings,
        labels: &[String],
    ) -> Self {
        let mut failed_rules = decision.failed_rules.clone();
        // A look-up has failed before any rule was tried, so each of them may be for the object.
        if failed_rules.is_empty()
            && decision.matched_rules.is_empty()
            && !decision.failures.is_empty()
        {
            failed_rules.extend(0..settings.rules.len());
        }
        let mut rules = [&decision.matched_rules[..], &failed_rules].concat();
        rules.sort();
        rules.dedup();
        let invalid_sources = decision.invalid_sources.iter();
        Self {
            subject: Subject::Other,
            is_terminating: false,
            namespace: Arc::default(),
            exceptions: decision.exceptions.clone(),
            invalid_keys: invalid_sources
                .map(|invalid| (invalid.field, invalid.key.clone()))
                .collect(),
            carried: Values::carried(object, settings, labels),
            wanted: Values::wanted(decision),
            rules,
            failed_rules,
        }
    }

    /// Returns the value that the object really has.
    pub fn value(&self, field: Field, key: &str) -> Option<&str> {
        self.carried.get(field, key)
    }

    /// Whether any rule is for the object.
    pub(crate) fn is_served(&self) -> bool {
        !self.rules.is_empty()
    }

    /// Returns the keys that the object's rules name, and not those of their patterns.
    pub(crate) fn named_keys<'s>(&self, settings: &'s Settings) -> BTreeSet<(Field, &'s str)> {
        let entries = self.rules.iter().flat_map(|rule| &settings.rules[*rule].entries);
        let exact = entries.filter(|entry| matches!(entry.key, KeyPattern::Exact(_)));
        exact.map(|entry| (entry.field, entry.key.as_str())).collect()
    }
}

/// Whether the object is a workload that no other workload controls.
pub(crate) fn is_top_workload(item: &Item, settings: &Settings) -> bool {
    let is_workload =
        |kind: &GroupKind<'_>| kind.built_in().is_some() || settings.custom_kind(kind).is_some();
    is_workload(&item.key.kind)
        && !item.packed.controller().is_some_and(|owner| is_workload(&owner.group_kind()))
}

/// Labels and annotations, ordered by field and key.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(super) struct Values(Vec<(Field, String, String)>);

impl Values {
    fn carried(object: &Object<'_>, settings: &Settings, labels: &[String]) -> Self {
        let entries = settings.rules.iter().flat_map(|rule| &rule.entries);
        let is_covered = |field, key: &str| {
            entries.clone().any(|entry| entry.covers(field, key))
                || (field == Field::Labels && labels.iter().any(|label| label == key))
        };
        let mut values = Vec::new();
        for field in Field::BOTH {
            for (key, value) in object.metadata().map(field).iter() {
                if is_covered(field, key) {
                    values.push((field, key.to_owned(), value.to_owned()));
                }
            }
        }
        for entry in entries.clone().filter(|entry| entry.tag().is_some()) {
            let key = entry.key.as_str();
            let value = object.metadata().get(entry.field, key);
            values.extend(value.map(|value| (entry.field, key.to_owned(), value.to_owned())));
        }
        values.sort();
        values.dedup();
        Self(values)
    }

    fn wanted(decision: &Decision) -> Self {
        let mut values = Vec::new();
        for decided in &decision.keys {
            if let Some(value) = &decided.wanted
                && decided.rule.is_some()
                && !decided.place.is_template()
            {
                values.push((decided.field, decided.key.clone(), value.clone()));
            }
        }
        values.sort();
        Self(values)
    }

    pub(super) fn keys(&self) -> impl Iterator<Item = (Field, &str)> {
        self.0.iter().map(|(field, key, _)| (*field, key.as_str()))
    }

    pub(super) fn get(&self, field: Field, key: &str) -> Option<&str> {
        let sought = (field, key);
        let found = self.0.binary_search_by(|(field, key, _)| (*field, key.as_str()).cmp(&sought));
        let (_, _, value) = &self.0[found.ok()?];
        Some(value)
    }
}
