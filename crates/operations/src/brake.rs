//! Holds back removals that look like a mistake by their size. A writer takes a key off a whole cluster
//! in seconds.

use std::collections::BTreeMap;
use std::fmt::{self, Display};
use std::sync::{Arc, Mutex, MutexGuard};

use propagator_admission::{Field, Hold};
use propagator_kubernetes::store::ObjectKey;
use propagator_kubernetes::unpoisoned;
use propagator_labels::Settings;

/// The reasons for which the writer itself holds a key, as reports and metrics spell them.
pub const TOO_MANY_REMOVALS: &str = "TooManyRemovals";
pub const SELECTORS_UNSEEN: &str = "SelectorsUnseen";

/// Among fewer namespaces than this, a majority is no sign of a mistake.
const FEWEST_NAMESPACES: usize = 5;

/// A key that one object has.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct PresentKey {
    pub field: Field,
    pub key: String,
    /// Whether a write would take it off or undo it, were there no brake.
    pub is_lost: bool,
}

/// How many objects have each key, and how many would lose it.
#[derive(Default)]
pub struct Removals {
    losing_objects: usize,
    by_key: BTreeMap<(Field, String), Spread>,
}

/// The number of objects in each namespace. One without any has no entry.
#[derive(Default)]
struct Spread {
    having: BTreeMap<Arc<str>, usize>,
    losing: BTreeMap<Arc<str>, usize>,
}

impl Removals {
    /// Counts so many objects like `object`, or with a negative `count` no longer counts them.
    pub fn add(&mut self, object: &ObjectKey, keys: &[PresentKey], count: isize) {
        let namespace =
            if object.kind.is("", "Namespace") { &object.name } else { &object.namespace };
        if keys.iter().any(|key| key.is_lost) {
            self.losing_objects = self.losing_objects.saturating_add_signed(count);
        }
        for PresentKey { field, key, is_lost } in keys {
            let address = (*field, key.clone());
            let spread = self.by_key.entry(address.clone()).or_default();
            add_to(&mut spread.having, namespace, count);
            if *is_lost {
                add_to(&mut spread.losing, namespace, count);
            }
            if spread.having.is_empty() {
                self.by_key.remove(&address);
            }
        }
    }

    /// Returns what goes beyond `limit`, or without one beyond the default.
    pub fn excesses(&self, limit: Option<usize>, settings: &Settings) -> Vec<Excess> {
        if let Some(limit) = limit {
            let objects = self.losing_objects;
            return Vec::from_iter((objects > limit).then_some(Excess::Objects { objects, limit }));
        }
        let mut excesses = Vec::new();
        for ((field, key), spread) in &self.by_key {
            let having = spread.having.len();
            let losing = spread.losing.len();
            if having >= FEWEST_NAMESPACES && 2 * losing > having && !settings.retires(*field, key)
            {
                let objects = self.losing_objects;
                excesses.push(Excess::Namespaces {
                    field: *field,
                    key: key.clone(),
                    losing,
                    having,
                    objects,
                });
            }
        }
        excesses
    }
}

fn add_to(counts: &mut BTreeMap<Arc<str>, usize>, namespace: &Arc<str>, count: isize) {
    let known = counts.entry(namespace.clone()).or_default();
    *known = known.saturating_add_signed(count);
    if *known == 0 {
        counts.remove(namespace);
    }
}

/// A removal that is too large to go ahead unasked.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Excess {
    /// More objects than `--max-removals` would lose some key.
    Objects { objects: usize, limit: usize },
    /// Most of the namespaces that have this key would lose it. `objects` would lose some key.
    Namespaces { field: Field, key: String, losing: usize, having: usize, objects: usize },
}

impl Excess {
    /// Returns the key that is held, or `None` if all are.
    fn key(&self) -> Option<(Field, &str)> {
        match self {
            Self::Objects { .. } => None,
            Self::Namespaces { field, key, .. } => Some((*field, key)),
        }
    }
}

impl Display for Excess {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Objects { objects, limit } => write!(
                out,
                "no key is removed, because {objects} objects would lose one and --max-removals is \
                 {limit}. Check the settings and the sources, or raise the limit"
            ),
            Self::Namespaces { key, losing, having, objects, .. } => write!(
                out,
                "{key} is not removed, because {losing} of the {having} namespaces that have it would \
                 lose it. Check the settings and the sources. If that is meant, list the key under \
                 retired, or pass --max-removals {objects}"
            ),
        }
    }
}

/// The removals that a writer holds back now.
#[derive(Default)]
pub struct Brake(Mutex<Vec<Excess>>);

impl Brake {
    /// Holds just these back from now on, and returns whether those are other keys than before.
    pub fn set(&self, excesses: Vec<Excess>) -> bool {
        let mut engaged = self.engaged();
        let has_changed = !engaged.iter().map(Excess::key).eq(excesses.iter().map(Excess::key));
        *engaged = excesses;
        has_changed
    }

    pub fn excesses(&self) -> Vec<Excess> {
        self.engaged().clone()
    }

    /// Returns why the key may not be removed now, if it may not.
    pub(crate) fn hold_of_removal(&self, field: Field, key: &str) -> Option<Hold> {
        let engaged = self.engaged();
        let excess =
            engaged.iter().find(|excess| excess.key().is_none_or(|held| held == (field, key)))?;
        Some(Hold { reason: TOO_MANY_REMOVALS, message: excess.to_string() })
    }

    fn engaged(&self) -> MutexGuard<'_, Vec<Excess>> {
        unpoisoned(self.0.lock())
    }
}
