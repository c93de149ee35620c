//! The engine's view of the cache, for one evaluation.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::sync::Arc;

use propagator_admission::{
    Cause, Cluster, Date, Dependent, Dependents, Field, GroupKind, Hold, Map, Reference, Shared,
};
use propagator_kubernetes::api::Resource;
use propagator_kubernetes::store::{Item, ObjectKey, Store};
use propagator_kubernetes::{Doubt, Fetched};

use super::Session;
use crate::brake::SELECTORS_UNSEEN;

/// The engine cannot wait for the network. So what it misses is noted, to be fetched before it is
/// asked again.
pub(super) struct View<'a> {
    pub session: &'a Session,
    pub store: &'a Store,
    /// What was fetched for this evaluation. Unlike the cache's copies, it cannot expire meanwhile.
    pub fetched: &'a [(Reference, Fetched)],
    pub reads: RefCell<Reads>,
}

#[derive(Default)]
pub(super) struct Reads {
    pub missed: Vec<Reference>,
    pub fetched: Vec<(Reference, Fetched)>,
    pub selectable_keys: BTreeSet<String>,
    pub used_foresight: bool,
}

impl View<'_> {
    /// Returns a source as it will be, or would be, if that is not as it is stored.
    fn changed(&self, key: &ObjectKey) -> Option<Shared> {
        if let Some(foreseen) = self.session.foreseen.get(key) {
            self.reads.borrow_mut().used_foresight = true;
            return Some(foreseen.clone());
        }
        self.session.draft.as_ref().filter(|draft| draft.key == *key).map(|draft| draft.shared())
    }

    /// An object whose kind is in doubt may be out of date, and counts as not stored.
    fn stored(&self, key: &ObjectKey) -> Option<&Arc<Item>> {
        let item = self.store.get(key).ok()?;
        self.session.cache.health.doubt(&key.kind).is_none().then_some(item)
    }

    fn get_fetched(&self, reference: &Reference) -> Fetched {
        let own = self.fetched.iter().find(|(fetched, _)| fetched == reference);
        let found =
            own.map(|(_, found)| found.clone()).or_else(|| self.session.cache.fetched(reference));
        let mut reads = self.reads.borrow_mut();
        let Some(found) = found else {
            reads.missed.push(reference.clone());
            return Err(Cause::NotFound);
        };
        reads.fetched.push((reference.clone(), found.clone()));
        found
    }

    /// Notes that the decision depends on who selects by `key`.
    fn selecting_by(&self, key: &str, find: impl FnOnce() -> Vec<Dependent>) -> Dependents {
        if !self.session.protects_dependents {
            return Ok(Vec::new());
        }
        self.reads.borrow_mut().selectable_keys.insert(key.to_owned());
        Ok(find())
    }

    /// A label may be the one by which a Service that we cannot see finds its Pods.
    fn hold_for_unseen_selectors(&self) -> Option<Hold> {
        let doubts = self.session.cache.health.doubts();
        let (unseen, _) =
            doubts.iter().find(|(resource, _)| Resource::dependents().contains(resource))?;
        let message = format!(
            "{} cannot be listed or watched, and one may select Pods by it. Grant that, or use sync --force",
            unseen.qualified_name()
        );
        Some(Hold { reason: SELECTORS_UNSEEN, message })
    }
}

impl Cluster for View<'_> {
    fn get(&self, reference: &Reference) -> Result<Shared, Cause> {
        let key = ObjectKey::of(reference);
        match self.changed(&key).or_else(|| Some(self.stored(&key)?.shared())) {
            Some(object) => Ok(object),
            None => self.get_fetched(reference),
        }
    }

    fn services(&self, namespace: &str) -> Option<Result<Vec<Shared>, Cause>> {
        let kind = GroupKind::of("v1", "Service");
        Some(match self.session.cache.health.doubt(&kind) {
            Some(Doubt::Failing(error)) => Err(error.cause()),
            Some(doubt @ Doubt::Listing) => Err(Cause::Other(doubt.to_string())),
            None => {
                let services = self.store.of_kind(kind, Some(namespace));
                Ok(services
                    .map(|item| self.changed(&item.key).unwrap_or_else(|| item.shared()))
                    .collect())
            }
        })
    }

    fn dependents(&self, namespace: &str, key: &str, labels: &Map<'_>) -> Dependents {
        self.selecting_by(key, || self.store.dependents(namespace, key, labels))
    }

    fn peers_by_namespace(&self, key: &str) -> Dependents {
        self.selecting_by(key, || self.store.peers_by_namespace(key))
    }

    fn today(&self) -> Option<Date> {
        Some(self.session.today())
    }

    fn holds_back(&self, field: Field, key: &str, is_removal: bool) -> Option<Hold> {
        let brake = self.session.brake.as_ref()?;
        if field == Field::Labels
            && self.session.protects_dependents
            && let Some(hold) = self.hold_for_unseen_selectors()
        {
            return Some(hold);
        }
        if is_removal { brake.hold_of_removal(field, key) } else { None }
    }
}
