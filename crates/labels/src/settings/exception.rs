//! An object that is left alone, with all that it owns, for a stated reason.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::{self, Display};
use std::ops::Deref;

use propagator_admission::input::{self, SettingsError, fields};
use propagator_admission::json::Json;
use propagator_admission::tags::TagKey;
use propagator_admission::targeting::{KindName, fits_any};
use propagator_admission::text::glob;
use propagator_admission::{Date, GroupKind, Object};

/// One item of `exceptions`.
#[derive(Debug, Clone)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(deny_unknown_fields))]
pub struct Exception {
    /// A name or a pattern. Only an exception for a Namespace or a Node has none.
    pub namespace: Option<String>,
    /// As in match.kinds. Without it, any kind inside the namespace.
    #[cfg_attr(feature = "schema", schemars(with = "Option<String>"))]
    pub kind: Option<KindName>,
    /// A name or a pattern. Without it, every object of the kind.
    pub name: Option<String>,
    /// The keys or patterns that are left alone. Without any, all keys.
    #[cfg_attr(feature = "schema", schemars(length(min = 1)))]
    pub keys: Vec<String>,
    /// Why the exception is needed. Reports show it.
    #[cfg_attr(feature = "schema", schemars(length(min = 1)))]
    pub reason: String,
    /// The last day, in UTC, such as 2027-03-31.
    #[cfg_attr(
        feature = "schema",
        schemars(
            with = "Option<String>",
            regex(pattern = r"^[0-9]{4}-[0-9]{2}-[0-9]{2}(T00:00:00Z)?$")
        )
    )]
    pub until: Option<Date>,
}

/// All `exceptions`, in their order. A fleet can have one for each namespace, so they have an index.
#[derive(Debug, Clone, Default)]
pub struct Exceptions {
    all: Vec<Exception>,
    /// The positions of those that name one namespace, ordered by that.
    named: Vec<usize>,
    others: Vec<usize>,
}

impl Exceptions {
    pub(super) fn new(all: Vec<Exception>) -> Self {
        let names_one =
            |index: &usize| all[*index].namespace.as_ref().is_some_and(|name| !name.contains('*'));
        let mut named: Vec<usize> = (0..all.len()).filter(names_one).collect();
        named.sort_by_key(|index| &all[*index].namespace);
        let others = (0..all.len()).filter(|index| !names_one(index)).collect();
        Self { all, named, others }
    }

    /// Returns these, and after them more that leave the given keys alone in each namespace and on it.
    pub fn and_for(&self, keys: &BTreeMap<String, BTreeSet<String>>) -> Self {
        let mut all = self.all.clone();
        for (namespace, keys) in keys {
            all.extend([None, Some(KindName::of_kubernetes("Namespace"))].map(|kind| {
                Exception {
                    namespace: Some(namespace.clone()),
                    kind,
                    name: None,
                    keys: keys
                        .iter()
                        .map(|key| TagKey::read(key).map_or(key.as_str(), |key| key.tag).to_owned())
                        .collect(),
                    reason: String::new(),
                    until: None,
                }
            }));
        }
        Self::new(all)
    }

    /// Returns the positions of those that can be for something in the namespace, in order.
    pub fn for_namespace(&self, namespace: Option<&str>) -> Vec<usize> {
        let name_at = |index: &usize| self.all[*index].namespace.as_deref();
        let first = self.named.partition_point(|index| name_at(index) < namespace);
        let named = self.named[first..].iter().take_while(|index| name_at(index) == namespace);
        let others =
            self.others.iter().filter(|index| self.all[**index].is_for_namespace(namespace));
        let mut positions: Vec<usize> = named.chain(others).copied().collect();
        positions.sort();
        positions
    }
}

impl Deref for Exceptions {
    type Target = [Exception];

    fn deref(&self) -> &[Exception] {
        &self.all
    }
}

pub(super) const FIELDS: [&str; 6] = ["namespace", "kind", "name", "keys", "reason", "until"];

impl Exception {
    pub(super) fn read(json: Json<'_>) -> Result<Self, SettingsError> {
        let [namespace, kind, name, keys, reason, until] = fields(json, &FIELDS)?;
        keys.refuse_if_empty()?;
        let exception = Self {
            namespace: namespace.read(input::name)?,
            kind: kind.read(KindName::read)?,
            name: name.read(input::name)?,
            keys: keys.list(input::name)?,
            reason: reason.required(input::name)?,
            until: until.read(date)?,
        };
        let kind = exception.kind.as_ref().map(KindName::as_kind).unwrap_or_default();
        match exception.namespace {
            None if !kind.is_namespace_or_node() => Err(namespace.error("is required")),
            Some(_) if kind.is("", "Node") => Err(namespace.error("cannot hold a Node: remove it")),
            _ => Ok(exception),
        }
    }

    /// Whether the exception can be for something in the namespace. A Node has none.
    pub fn is_for_namespace(&self, namespace: Option<&str>) -> bool {
        self.namespace
            .as_ref()
            .is_none_or(|pattern| namespace.is_some_and(|name| glob(pattern, name)))
    }

    /// Whether it names the object itself. A name that was generated counts, and so does its stem.
    pub fn is_for_object(&self, object: &Object<'_>) -> bool {
        let stem = object.generate_name.as_deref();
        self.is_for(&object.kind, &object.name)
            || stem.is_some_and(|stem| self.is_for(&object.kind, stem))
    }

    pub fn is_for(&self, kind: &GroupKind<'_>, name: &str) -> bool {
        let fits_kind = match &self.kind {
            Some(named) if named.name.eq_ignore_ascii_case("workloads") => {
                kind.built_in().is_some()
            }
            Some(named) => named.fits(kind),
            None => !kind.is_namespace_or_node(),
        };
        fits_kind && fits_any(self.name.as_slice(), name)
    }

    /// Whether it can be for an object that owns others. If it cannot, no owner is read for it.
    pub(crate) fn can_be_for_an_owner(&self) -> bool {
        self.kind.as_ref().is_none_or(|kind| !kind.as_kind().is_namespace_or_node())
    }

    /// Whether it tells one Pod of a workload from the others.
    pub fn can_name_a_pod(&self) -> bool {
        self.name.as_ref().is_some_and(|name| self.is_for(&GroupKind::of("v1", "Pod"), name))
    }

    /// Whether the key is left alone. A tag goes by its own name, and by that of its annotation.
    pub fn covers(&self, key: &str) -> bool {
        match TagKey::read(key) {
            Some(key) => fits_any(&self.keys, key.tag) || fits_any(&self.keys, key.annotation),
            None => fits_any(&self.keys, key),
        }
    }

    pub fn has_ended_by(&self, today: Date) -> bool {
        self.until.is_some_and(|last_day| last_day < today)
    }
}

fn date(json: Json<'_>) -> Result<Date, SettingsError> {
    let text = input::string(json)?;
    Date::read(&text).ok_or_else(|| {
        SettingsError::about(&text, "is not a day of the calendar: write it like 2027-03-31")
    })
}

/// Says what the exception is for, such as `Deployment erp in legacy`.
impl Display for Exception {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.kind, &self.name) {
            (Some(kind), Some(name)) => write!(out, "{kind} {name}")?,
            (Some(kind), None) => write!(out, "every {kind}")?,
            (None, Some(name)) => out.write_str(name)?,
            (None, None) => out.write_str("everything")?,
        }
        self.namespace.as_ref().map_or(Ok(()), |namespace| write!(out, " in {namespace}"))
    }
}
