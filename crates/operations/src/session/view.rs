//! The engine's view of the cache, for one evaluation.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::sync::Arc;

use propagator_admission::{Cause, Cluster, Dependent, GroupKind, Map, Reference, Shared};
use propagator_kubernetes::store::{Item, NotCached, ObjectKey, Store};
use propagator_kubernetes::{Cache, Doubt, Fetched};

/// The engine cannot wait for the network. So what it misses is noted, to be fetched before it is
/// asked again.
pub(super) struct View<'a> {
    pub cache: &'a Cache,
    pub store: &'a Store,
    /// Fetched for this evaluation. Unlike those in the cache, they cannot expire in its course.
    pub fetched: &'a [(Reference, Fetched)],
    pub protects_dependents: bool,
    pub draft: Option<&'a Arc<Item>>,
    pub reads: RefCell<Reads>,
}

#[derive(Default)]
pub(super) struct Reads {
    pub missed: Vec<Reference>,
    pub fetched: Vec<(Reference, Fetched)>,
    pub selectable_keys: BTreeSet<String>,
}

impl View<'_> {
    fn shared(&self, item: &Item) -> Shared {
        self.draft.filter(|draft| draft.key == item.key).map_or(item, |draft| draft).shared()
    }
}

impl Cluster for View<'_> {
    fn get(&self, reference: &Reference) -> Result<Shared, Cause> {
        self.store.get(&ObjectKey::of(reference)).map(|item| self.shared(item)).or_else(
            |NotCached| {
                let own = self
                    .fetched
                    .iter()
                    .find(|(it, _)| it == reference)
                    .map(|(_, found)| found.clone());
                let mut reads = self.reads.borrow_mut();
                let Some(found) = own.or_else(|| self.cache.fetched(reference)) else {
                    reads.missed.push(reference.clone());
                    return Err(Cause::NotFound);
                };
                reads.fetched.push((reference.clone(), found.clone()));
                found
            },
        )
    }

    fn services(&self, namespace: &str) -> Option<Result<Vec<Shared>, Cause>> {
        let kind = GroupKind::of("v1", "Service");
        Some(match self.cache.health.doubt(&kind) {
            Some(Doubt::Failing(error)) => Err(error.cause()),
            Some(doubt @ Doubt::Listing) => Err(Cause::Other(doubt.to_string())),
            None => Ok(self
                .store
                .of_kind(kind, Some(namespace))
                .map(|item| self.shared(item))
                .collect()),
        })
    }

    fn dependents(&self, namespace: &str, key: &str, labels: &Map<'_>) -> Vec<Dependent> {
        if !self.protects_dependents {
            return Vec::new();
        }
        self.reads.borrow_mut().selectable_keys.insert(key.to_owned());
        self.store.dependents(namespace, key, labels)
    }
}
