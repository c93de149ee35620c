//! Sorts what is billed into rows, by the values that the objects carry.

use anyhow::ensure;
use propagator_admission::{Field, is_key};
use propagator_labels::Settings;
use propagator_labels::settings::Rule;

use super::{Row, State};
use crate::ledger::{Fact, KeyRules, Ledger};

const NAMESPACE: &str = "namespace";
const CLUSTER: &str = "cluster";

/// The keys that a report goes by. Each is a label, or `namespace` or `cluster`.
#[derive(Debug, Clone, Default)]
pub struct Grouping(Vec<String>);

impl Grouping {
    /// # Errors
    ///
    /// Fails if a key cannot be that of a label.
    pub fn new(keys: &[String]) -> anyhow::Result<Self> {
        let mut distinct: Vec<String> = Vec::new();
        for key in keys.iter().map(|key| key.trim()) {
            ensure!(
                is_key(Field::Labels, key),
                "cannot group by \"{key}\", which is not the key of a label"
            );
            if !distinct.iter().any(|known| known == key) {
                distinct.push(key.to_owned());
            }
        }
        Ok(Self(distinct))
    }

    /// Reads keys with commas between them.
    ///
    /// # Errors
    ///
    /// Fails as [`Self::new`] does.
    pub fn read(keys: &str) -> anyhow::Result<Self> {
        Self::new(
            &keys
                .split(',')
                .filter(|key| !key.trim().is_empty())
                .map(str::to_owned)
                .collect::<Vec<_>>(),
        )
    }

    pub fn keys(&self) -> &[String] {
        &self.0
    }

    /// Returns a grouping by each of the keys alone.
    pub fn each(&self) -> impl Iterator<Item = Self> {
        self.0.iter().map(|key| Self(vec![key.clone()]))
    }

    /// `context` names the cluster, unless the settings do.
    pub fn columns<'a>(&'a self, settings: &'a Settings, context: &'a str) -> Columns<'a> {
        let cluster = settings.cluster.name.as_deref().unwrap_or(context);
        Columns(self.0.iter().map(|key| (key, Column::new(key, settings, cluster))).collect())
    }
}

/// What the keys of a grouping mean under some settings. Facts must have kept those keys.
pub struct Columns<'a>(Vec<(&'a String, Column<'a>)>);

impl Columns<'_> {
    /// Returns one row for each set of values and state.
    pub fn rows(&self, ledger: &Ledger) -> Vec<Row> {
        let groups = ledger.group_by(|fact| {
            let values: Vec<_> = self.0.iter().map(|(_, column)| column.value_of(fact)).collect();
            [(values, self.state_of(fact))]
        });
        let billed = groups.into_iter().filter(|(_, sum)| !sum.usage.is_empty());
        super::merged(billed.map(|((values, state), sum)| {
            let keys = self.0.iter().map(|(key, _)| (*key).clone());
            let values = values.into_iter().map(|value| value.map(str::to_owned));
            Row { values: keys.zip(values).collect(), state, usage: sum.usage }
        }))
    }

    pub fn state_of(&self, fact: &Fact) -> State {
        let of_labels = self.0.iter().filter_map(|(_, column)| column.state_of(fact)).max();
        match of_labels {
            Some(state) if !fact.is_waiting => state,
            _ => State::without_labels(fact),
        }
    }

    /// Returns the keys that stand for a label, and not for the namespace or the cluster.
    pub fn labels(&self) -> impl Iterator<Item = &String> {
        let is_label =
            |column: &Column<'_>| matches!(column, Column::Propagated(..) | Column::Plain(_));
        self.0.iter().filter(move |(_, column)| is_label(column)).map(|(key, _)| *key)
    }

    /// Returns the labels that no rule writes.
    pub(super) fn plain_labels(&self) -> impl Iterator<Item = &String> {
        self.0.iter().filter(|(_, column)| matches!(column, Column::Plain(_))).map(|(key, _)| *key)
    }
}

enum Column<'a> {
    Namespace,
    Cluster(&'a str),
    /// A label that some rule writes.
    Propagated(&'a str, KeyRules<'a>),
    /// Any other label. Nothing tells whether its value is right.
    Plain(&'a str),
}

impl<'a> Column<'a> {
    fn new(key: &'a str, settings: &'a Settings, cluster: &'a str) -> Self {
        let rules = KeyRules::new(settings, Field::Labels, key);
        let is_propagated = rules.all().next().is_some();
        match key {
            // Clouds bill by the label, so one that we write comes before the word's other meaning.
            _ if is_propagated && settings.rules.iter().any(|rule| names(rule, key)) => {
                Self::Propagated(key, rules)
            }
            NAMESPACE => Self::Namespace,
            CLUSTER => Self::Cluster(cluster),
            _ if is_propagated => Self::Propagated(key, rules),
            _ => Self::Plain(key),
        }
    }

    fn value_of<'f>(&'f self, fact: &'f Fact) -> Option<&'f str> {
        match self {
            Self::Namespace => Some(&fact.namespace),
            Self::Cluster(name) => Some(name),
            Self::Propagated(key, _) | Self::Plain(key) => fact.value(Field::Labels, key),
        }
    }

    /// Only a label has a state.
    fn state_of(&self, fact: &Fact) -> Option<State> {
        let has_value = self.value_of(fact).is_some();
        Some(match self {
            Self::Namespace | Self::Cluster(_) => return None,
            Self::Plain(_) if !fact.is_served() => State::Excluded,
            Self::Plain(_) if has_value => State::Allocated,
            Self::Plain(_) => State::Unallocated,
            Self::Propagated(_, rules) => State::of(rules.standing_of(fact), has_value),
        })
    }
}

/// Whether the rule writes this label by its name, and not only by a pattern.
fn names(rule: &Rule, key: &str) -> bool {
    rule.entries.iter().any(|entry| entry.field == Field::Labels && entry.key.as_str() == key)
}
