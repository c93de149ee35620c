//! How one object stands with one key.

use propagator_admission::text::glob;
use propagator_admission::{Field, GroupKind};
use propagator_labels::Settings;
use propagator_labels::settings::{Rule, Source};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Coverage, Fact, Subject};
use crate::State;

/// There is one for each count of [`Coverage`].
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "camelCase")]
pub enum Standing {
    Correct,
    Missing,
    Wrong,
    Unassigned,
    Invalid,
    Excepted,
    Excluded,
    Terminating,
}

/// One key, and the rules that write it.
pub struct KeyRules<'a> {
    settings: &'a Settings,
    field: Field,
    key: &'a str,
    /// This tells for each rule whether it writes the key.
    covers_key: Vec<bool>,
    is_for_pods: bool,
}

impl<'a> KeyRules<'a> {
    pub fn new(settings: &'a Settings, field: Field, key: &'a str) -> Self {
        let covers = |rule: &Rule| rule.entries.iter().any(|entry| entry.covers(field, key));
        let covers_key = settings.rules.iter().map(covers).collect();
        let pod = GroupKind::of("v1", "Pod");
        let is_for_pods = settings.rules.iter().any(|rule| covers(rule) && rule.writes_to(&pod));
        Self { settings, field, key, covers_key, is_for_pods }
    }

    /// Returns every rule that writes the key, to whatever objects.
    pub fn all(&self) -> impl Iterator<Item = &'a Rule> {
        let rules = self.settings.rules.iter().zip(&self.covers_key);
        rules.filter(|(_, covers)| **covers).map(|(rule, _)| rule)
    }

    fn matching(&self, fact: &Fact) -> impl Iterator<Item = &'a Rule> {
        let covering = fact.matching_rules().filter(|index| self.covers_key[*index]);
        covering.map(|index| &self.settings.rules[index])
    }

    /// Whether the object's namespace is what should give the value.
    pub fn asks_the_namespace(&self, fact: &Fact) -> bool {
        self.matching(fact).any(|rule| matches!(rule.from, Source::Namespace | Source::Table))
    }

    /// Returns what the object counts as in the key's coverage, if it counts at all.
    pub fn counted_as(&self, fact: &Fact) -> Option<Standing> {
        let standing =
            if fact.is_terminating { Standing::Terminating } else { self.standing_of(fact) };
        let is_counted = match fact.subject {
            // A key for Services, say, does not exclude every Pod of the cluster.
            Subject::Pod | Subject::Workload => self.is_for_pods || !standing.is_left_out(),
            Subject::Other => !standing.is_left_out(),
            Subject::Owned | Subject::OnlyBilled => false,
        };
        is_counted.then_some(standing)
    }

    /// Whether a rule for the key has failed on the object.
    pub fn fails_on(&self, fact: &Fact) -> bool {
        let mut rules = fact.rules.iter();
        rules.any(|(index, rule)| self.covers_key[*index] && rule.states.contains(&State::Failed))
    }

    /// An object that is being deleted is judged as if it were not.
    pub fn standing_of(&self, fact: &Fact) -> Standing {
        let Self { settings, field, key, .. } = *self;
        let carried = fact.carried.get(field, key);
        let wanted = fact.wanted.get(field, key);
        // Under self-service, a key is only for the objects whose source has chosen it.
        let is_served = self.matching(fact).any(|rule| !rule.self_service || wanted.is_some());
        // A source that has failed may well have a value.
        let has_failed = self.fails_on(fact);
        let is_invalid = |(invalid_field, pattern, _): &(Field, String, String)| {
            *invalid_field == field && glob(pattern, key)
        };
        if !is_served {
            Standing::Excluded
        } else if fact.exceptions.iter().any(|index| settings.exceptions[*index].covers(key)) {
            Standing::Excepted
        } else if fact.invalid_sources.iter().any(is_invalid) {
            Standing::Invalid
        } else if wanted.is_none() && !has_failed {
            Standing::Unassigned
        } else if carried.is_none() {
            Standing::Missing
        } else if carried == wanted {
            Standing::Correct
        } else {
            Standing::Wrong
        }
    }
}

impl Standing {
    /// Whether such an object is no part of the total.
    pub fn is_left_out(self) -> bool {
        matches!(self, Self::Excluded | Self::Terminating)
    }

    /// Returns the coverage of `count` objects that all stand like this.
    pub(super) fn times(self, count: usize) -> Coverage {
        let mut coverage = Coverage::default();
        let part = match self {
            Self::Correct => &mut coverage.correct,
            Self::Missing => &mut coverage.missing,
            Self::Wrong => &mut coverage.wrong,
            Self::Unassigned => &mut coverage.unassigned,
            Self::Invalid => &mut coverage.invalid,
            Self::Excepted => &mut coverage.excepted,
            Self::Excluded => &mut coverage.excluded,
            Self::Terminating => &mut coverage.terminating,
        };
        *part = count;
        coverage
    }
}
