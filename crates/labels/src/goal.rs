//! What an evaluation is for.

use std::collections::{BTreeMap, BTreeSet};

use propagator_admission::Field;
use propagator_admission::tags::TagKey;
use propagator_admission::text::digest;

use crate::settings::Settings;

#[derive(Clone, Copy)]
pub(crate) enum Goal<'a> {
    Propagate,
    /// Propagate, and make a value ours that is right already.
    Adopt,
    TakeBack(&'a Removal),
}

/// What `remove` takes back.
#[derive(Debug, Clone)]
pub struct Removal {
    keys: RemovedKeys,
    /// What the records in each namespace tell. An object that cannot have a record goes by that.
    written: BTreeMap<String, WrittenValues>,
}

/// For each key, the digests of the values that we wrote.
type WrittenValues = BTreeMap<(Field, String), BTreeSet<String>>;

#[derive(Debug, Clone)]
pub enum RemovedKeys {
    /// The keys that the settings name or retire.
    Named,
    /// Whatever a record lists. This is for when there are no settings.
    Recorded,
    /// These keys. Where one is not ours, it goes all the same.
    Listed(Vec<String>),
}

impl Removal {
    pub fn of(keys: RemovedKeys) -> Self {
        Self { keys, written: BTreeMap::new() }
    }

    pub(crate) fn covers(&self, settings: &Settings, field: Field, key: &str) -> bool {
        match &self.keys {
            RemovedKeys::Named => settings.names(field, key) || settings.retires(field, key),
            RemovedKeys::Recorded => true,
            RemovedKeys::Listed(_) => self.lists(key) || self.lists_annotation_of(key),
        }
    }

    /// Returns the keys that go whoever wrote them.
    pub fn listed(&self) -> &[String] {
        match &self.keys {
            RemovedKeys::Listed(keys) => keys,
            RemovedKeys::Named | RemovedKeys::Recorded => &[],
        }
    }

    fn lists(&self, key: &str) -> bool {
        self.listed().iter().any(|listed| listed == key)
    }

    /// Whether `key` is a tag whose whole annotation goes.
    pub(crate) fn lists_annotation_of(&self, key: &str) -> bool {
        TagKey::read(key).is_some_and(|tag| self.lists(tag.annotation))
    }

    /// `wrote` is a digest, or `None` if we took the key off.
    pub(crate) fn note(&mut self, namespace: &str, field: Field, key: &str, wrote: Option<&str>) {
        let in_namespace = self.written.entry(namespace.to_owned()).or_default();
        let values = in_namespace.entry((field, key.to_owned())).or_default();
        values.extend(wrote.map(str::to_owned));
    }

    /// Whether some record in the namespace lists the key.
    pub(crate) fn has_seen_key(&self, namespace: Option<&str>, field: Field, key: &str) -> bool {
        self.values(namespace, field, key).is_some()
    }

    /// Whether some record in the namespace says that we wrote this value.
    pub(crate) fn has_seen_value(
        &self,
        namespace: Option<&str>,
        field: Field,
        key: &str,
        value: &str,
    ) -> bool {
        self.values(namespace, field, key).is_some_and(|values| values.contains(&*digest(value)))
    }

    fn values(
        &self,
        namespace: Option<&str>,
        field: Field,
        key: &str,
    ) -> Option<&BTreeSet<String>> {
        self.written.get(namespace?)?.get(&(field, key.to_owned()))
    }
}

impl<'a> Goal<'a> {
    pub fn removal(self) -> Option<&'a Removal> {
        match self {
            Self::TakeBack(removal) => Some(removal),
            Self::Propagate | Self::Adopt => None,
        }
    }
}
