//! Label selectors, in both of Kubernetes's spellings.

use std::sync::Arc;

use crate::json::Json;
use crate::keys::{self, Field};
use crate::metadata::Map;

/// Conditions on labels, all of which must hold. The default has none and selects everything.
///
/// A selector may have thousands of conditions, and is asked about each key of an object. So the
/// conditions are ordered by key, and a clone shares them.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Selector(Arc<[Requirement]>);

/// One condition of a selector.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Requirement {
    pub key: String,
    pub operator: Operator,
    pub values: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub enum Operator {
    In,
    NotIn,
    Exists,
    DoesNotExist,
}

impl Operator {
    pub const ALL: [Self; 4] = [Self::In, Self::NotIn, Self::Exists, Self::DoesNotExist];
    pub const NAMES: [&str; 4] = ["In", "NotIn", "Exists", "DoesNotExist"];

    /// Returns the operator that Kubernetes spells `name`.
    pub fn named(name: &str) -> Option<Self> {
        let index = Self::NAMES.iter().position(|known| *known == name)?;
        Some(Self::ALL[index])
    }
}

impl Requirement {
    pub fn equals(key: &str, value: String) -> Self {
        Self { key: key.to_owned(), operator: Operator::In, values: vec![value] }
    }

    fn read(expression: Json<'_>) -> Option<Self> {
        let [key, operator, listed] = expression.pick(["key", "operator", "values"]);
        let operator = operator?.as_str()?;
        let mut values = Vec::new();
        for value in listed.into_iter().flat_map(Json::items) {
            values.push(value.as_str()?.into_owned());
        }
        let operator = Operator::named(&operator)?;
        Some(Self { key: key?.as_str()?.into_owned(), operator, values })
    }

    /// Whether a controller adds the key to each Pod, so that no template has it.
    pub fn is_on_a_controllers_key(&self) -> bool {
        keys::is_controller_owned(Field::Labels, &self.key)
            || keys::CONTROLLER_MARKS.contains(&&*self.key)
    }

    fn holds(&self, value: Option<&str>) -> bool {
        let is_listed =
            || value.is_some_and(|value| self.values.iter().any(|listed| listed == value));
        match self.operator {
            Operator::In => is_listed(),
            Operator::NotIn => !is_listed(),
            Operator::Exists => value.is_some(),
            Operator::DoesNotExist => value.is_none(),
        }
    }
}

impl Selector {
    pub fn new(mut requirements: Vec<Requirement>) -> Self {
        requirements.sort_by(|left, right| left.key.cmp(&right.key));
        Self(requirements.into())
    }

    /// Reads a flat map, or `matchLabels` and `matchExpressions`. Returns `None` for anything else.
    pub fn read(json: Json<'_>) -> Option<Self> {
        let mut requirements = Vec::new();
        for (key, value) in json.sorted_members() {
            if key == "matchLabels" && value.is_object() {
                for (key, value) in value.sorted_members() {
                    requirements.push(Requirement::equals(&key, value.as_str()?.into_owned()));
                }
            } else if key == "matchExpressions" && value.is_array() {
                for expression in value.items() {
                    requirements.push(Requirement::read(expression)?);
                }
            } else {
                requirements.push(Requirement::equals(&key, value.as_str()?.into_owned()));
            }
        }
        json.is_object().then(|| Self::new(requirements))
    }

    pub fn matches(&self, labels: &Map<'_>) -> bool {
        self.0.iter().all(|requirement| requirement.holds(labels.get(&requirement.key)))
    }

    /// Whether it may select the Pods of a template with these labels, to which their controller
    /// adds some of its own.
    pub fn may_match_pods_of(&self, labels: &Map<'_>) -> bool {
        self.0.iter().all(|requirement| {
            requirement.holds(labels.get(&requirement.key)) || requirement.is_on_a_controllers_key()
        })
    }

    pub fn requirements(&self) -> &[Requirement] {
        &self.0
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|requirement| requirement.key.as_str())
    }

    /// Returns the conditions on one key.
    pub fn requirements_on(&self, key: &str) -> &[Requirement] {
        let first = self.0.partition_point(|requirement| *requirement.key < *key);
        let rest = &self.0[first..];
        &rest[..rest.partition_point(|requirement| requirement.key == key)]
    }

    /// Returns the one value that the selector allows for `key`, if it allows just one.
    pub fn only_value_of(&self, key: &str) -> Option<&str> {
        self.requirements_on(key).iter().find_map(|requirement| match &requirement.values[..] {
            [value] if requirement.operator == Operator::In => Some(value.as_str()),
            _ => None,
        })
    }

    /// Whether a condition on `key` that holds for the value `from` fails for `to`.
    pub fn is_broken_by(&self, key: &str, from: Option<&str>, to: Option<&str>) -> bool {
        let requirements = self.requirements_on(key);
        requirements.iter().any(|requirement| requirement.holds(from) && !requirement.holds(to))
    }
}
