//! What is true of an object: as a whole, under each rule, and under each key.

use std::collections::{BTreeMap, BTreeSet};

use propagator_admission::Field;
use propagator_labels::Settings;
use propagator_operations::ledger::{Fact, KeyReport, KeyRules, Standing, Subject, UnderRule};
use propagator_operations::{Difference, State, allocation};
use serde::{Deserialize, Serialize};

/// The worst stands first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub enum Status {
    Failed,
    Drifting,
    Invalid,
    Held,
    PendingRollout,
    /// A rule is for the object, and its source has no value for some key.
    Unassigned,
    Excepted,
    UpToDate,
    Unaffected,
}

#[derive(PartialEq, Eq, Hash, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct Traits {
    pub subject: Subject,
    pub states: BTreeSet<Status>,
    /// Its state in an allocation, before any of its labels is looked at.
    pub billing: allocation::State,
    /// The rules that are for the object, by name.
    pub rules: BTreeMap<String, RuleTraits>,
    /// The keys go by [`key_name`].
    pub keys: BTreeMap<String, KeyTraits>,
    /// The positions in the settings of the exceptions that it comes under.
    pub exceptions: Vec<usize>,
}

#[derive(Clone, Default, PartialEq, Eq, Hash, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct RuleTraits {
    pub states: BTreeSet<Status>,
    /// Each reason why the rule fails or is held here.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub causes: BTreeMap<String, Status>,
}

#[derive(PartialEq, Eq, Hash, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub struct KeyTraits {
    pub states: BTreeSet<Status>,
    /// What it counts as in the key's coverage. A ReplicaSet, say, does not count.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub standing: Option<Standing>,
    pub billing: allocation::State,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub value: Option<String>,
}

/// A label and an annotation may have the same key.
pub fn key_name(field: Field, key: &str) -> String {
    match field {
        Field::Labels => key.to_owned(),
        Field::Annotations => format!("{key} (annotation)"),
    }
}

/// The keys of a report, each with its rules.
pub(super) struct Keys<'a> {
    settings: &'a Settings,
    keys: Vec<(&'a KeyReport, KeyRules<'a>)>,
}

impl<'a> Keys<'a> {
    pub fn new(settings: &'a Settings, reports: &'a [KeyReport]) -> Self {
        let with_rules = |key: &'a KeyReport| (key, KeyRules::new(settings, key.field, &key.key));
        Self { settings, keys: reports.iter().map(with_rules).collect() }
    }
}

impl Traits {
    pub(super) fn of(fact: &Fact, keys: &Keys<'_>) -> Self {
        let mut states: BTreeSet<Status> = fact.states.iter().copied().map(Status::from).collect();
        let mut rules = BTreeMap::new();
        for (index, under_rule) in fact.rules.iter() {
            let name = &keys.settings.rules[*index].name;
            rules.insert(name.clone(), RuleTraits::of(fact, name, under_rule));
        }

        let mut by_key = BTreeMap::new();
        for (report, key_rules) in &keys.keys {
            let (traits, lack) = key_traits(fact, report, key_rules);
            if let Some(lack) = lack {
                states.insert(lack);
                for rule in key_rules.all().filter(|rule| !rule.self_service) {
                    if let Some(own) = rules.get_mut(&rule.name) {
                        own.states.insert(lack);
                    }
                }
            }
            let has_news =
                traits.standing.is_some() || traits.value.is_some() || !traits.states.is_empty();
            if has_news || fact.subject == Subject::Pod {
                by_key.insert(key_name(report.field, &report.key), traits);
            }
        }

        drop_the_vacuous(&mut states);
        rules.values_mut().for_each(|rule| drop_the_vacuous(&mut rule.states));
        Self {
            subject: fact.subject,
            states,
            billing: allocation::State::without_labels(fact),
            rules,
            keys: by_key,
            exceptions: fact.exceptions.clone(),
        }
    }
}

/// Also returns why the rules give the object no value for the key, if they give none.
fn key_traits(
    fact: &Fact,
    report: &KeyReport,
    rules: &KeyRules<'_>,
) -> (KeyTraits, Option<Status>) {
    let counted = rules.counted_as(fact);
    let standing = rules.standing_of(fact);
    let mut states = BTreeSet::new();
    for finding in &fact.details.findings {
        if finding.key == report.key && finding.field == report.field.plural() {
            states.insert(finding.difference.state().into());
        }
    }
    if rules.fails_on(fact) {
        states.insert(Status::Failed);
    }

    let lack = match counted.unwrap_or(standing) {
        Standing::Unassigned => Some(Status::Unassigned),
        Standing::Excepted => Some(Status::Excepted),
        Standing::Invalid => Some(Status::Invalid),
        _ => None,
    };
    states.extend(lack);
    if states.is_empty() && standing == Standing::Correct {
        states.insert(Status::UpToDate);
    }
    let value = fact.value(report.field, &report.key).map(str::to_owned);
    let billing = allocation::State::of(standing, value.is_some());
    (KeyTraits { states, standing: counted, billing, value }, lack)
}

impl RuleTraits {
    fn of(fact: &Fact, name: &str, under_rule: &UnderRule) -> Self {
        let mut states = BTreeSet::from([Status::Unaffected]);
        states.extend(under_rule.states.iter().copied().map(Status::from));
        let mut causes = BTreeMap::new();
        for finding in fact.details.findings.iter().filter(|finding| finding.rule == name) {
            if finding.difference == Difference::Held {
                causes.insert(finding.reason.clone(), Status::Held);
            }
        }
        causes.extend(under_rule.failures.iter().map(|failure| (failure.clone(), Status::Failed)));
        Self { states, causes }
    }
}

/// An object is up to date, or left alone, only if nothing else is true of it.
fn drop_the_vacuous(states: &mut BTreeSet<Status>) {
    for vacuous in [Status::Unaffected, Status::UpToDate] {
        if states.len() > 1 {
            states.remove(&vacuous);
        }
    }
}

impl From<State> for Status {
    fn from(state: State) -> Self {
        match state {
            State::Unaffected => Self::Unaffected,
            State::UpToDate => Self::UpToDate,
            State::PendingRollout => Self::PendingRollout,
            State::Held => Self::Held,
            State::Invalid => Self::Invalid,
            State::Drifting => Self::Drifting,
            State::Failed => Self::Failed,
        }
    }
}
