//! The objects that are known, with an index for each question that is asked of them.

mod index;
mod item;
mod key;
mod reader;
mod selectors;
#[cfg(test)]
mod tests;

use std::borrow::Borrow;
use std::cmp::Ordering;
use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

pub use item::Item;
pub use key::{Address, ObjectKey};
use propagator_admission::{Dependent, GroupKind, Map, limits};
pub use reader::Reader;
pub use selectors::namespace_names;

use self::index::Index;
use self::selectors::SelectorIndex;

/// The store lacks the object. The cluster may have it all the same.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct NotCached;

/// An object as it was and as it is, where the difference can change a decision.
#[derive(Debug, Clone)]
pub struct Change {
    pub old: Option<Arc<Item>>,
    pub new: Option<Arc<Item>>,
}

#[derive(Default)]
pub struct Store {
    objects: BTreeSet<ByKey>,
    by_owner: Index,
    by_node: Index,
    selectors: SelectorIndex,
    /// Under `-l`, these are the objects that it selects. Others are here only as sources.
    selected: HashSet<ObjectKey>,
    /// This is `None` until somebody asks for changes.
    journal: Option<Vec<Change>>,
    version: u64,
}

/// An entry of a set that costs one pointer.
#[derive(Clone)]
struct ByKey(Arc<Item>);

impl Store {
    /// Stores `item`, unless a newer version of it is there already.
    pub fn insert(&mut self, item: Arc<Item>) {
        let is_overtaken = self.get(&item.key).is_ok_and(|known| item.is_older_than(known));
        if !is_overtaken {
            self.replace(item);
        }
    }

    /// Stores `item` whatever its version, which after a restored backup can be a lower one.
    pub fn replace(&mut self, mut item: Arc<Item>) {
        let old = self.get(&item.key).ok().cloned();
        // Queues and summaries hold the old key. So the name is kept once, and not for each version.
        if let Some((old, new)) = old.as_ref().zip(Arc::get_mut(&mut item)) {
            new.key = old.key.clone();
        }
        if let Some(old) = &old {
            // A new list brings mostly what is here already. Others hold parts of that, and would keep them.
            if old.resource_version == item.resource_version && old.evaluates_like(&item) {
                return;
            }
            self.unindex(old);
        }
        if let Some(owner) = item.owner() {
            self.by_owner.insert(owner, item.clone());
        }
        if let Some(node) = item.packed.node_name() {
            self.by_node.insert(node, item.clone());
        }
        self.selectors.add(&item.key, item.pod_selectors());
        self.objects.replace(ByKey(item.clone()));
        if old.as_ref().is_none_or(|old| !old.evaluates_like(&item)) {
            self.note(Change { old, new: Some(item) });
        }
    }

    pub fn remove(&mut self, key: &ObjectKey) {
        self.selected.remove(key);
        if let Some(ByKey(old)) = self.objects.take(key) {
            self.unindex(&old);
            self.note(Change { old: Some(old), new: None });
        }
    }

    pub(crate) fn remove_kind(&mut self, kind: &GroupKind<'static>) {
        let keys: Vec<_> = self.keys_of(kind).cloned().collect();
        for key in &keys {
            self.remove(key);
        }
    }

    /// Takes in what a read of `key` has `found`. The store held `before` when that read began.
    pub(crate) fn settle_read(
        &mut self,
        key: &ObjectKey,
        before: Option<&Arc<Item>>,
        found: Option<Arc<Item>>,
    ) {
        let known = self.get(key).ok();
        let is_untouched = known.map(Arc::as_ptr) == before.map(Arc::as_ptr);
        let is_known =
            |item: &Item| known.is_some_and(|known| known.packed.uid() == item.packed.uid());
        match found {
            Some(item) if is_untouched => self.replace(item),
            Some(item) if is_known(&item) => self.insert(item),
            None if is_untouched || before.is_some_and(|item| is_known(item)) => self.remove(key),
            // A watch has reported the object's deletion, or its successor, since the read began.
            _ => {}
        }
    }

    fn unindex(&mut self, item: &Item) {
        if let Some(owner) = item.owner() {
            self.by_owner.remove(owner, &item.key);
        }
        if let Some(node) = item.packed.node_name() {
            self.by_node.remove(node, &item.key);
        }
        self.selectors.remove(&item.key, item.pod_selectors());
    }

    /// Notes whether `-l` selects the object. If that is news, it counts as a change of the object.
    pub fn set_selected(&mut self, key: &ObjectKey, is_selected: bool) {
        let has_changed =
            if is_selected { self.selected.insert(key.clone()) } else { self.selected.remove(key) };
        if has_changed && let Ok(item) = self.get(key).cloned() {
            self.note(Change { old: Some(item.clone()), new: Some(item) });
        }
    }

    pub fn is_selected(&self, key: &ObjectKey) -> bool {
        self.selected.contains(key)
    }

    fn note(&mut self, change: Change) {
        self.version += 1;
        if let Some(journal) = &mut self.journal {
            journal.push(change);
        }
    }

    /// Returns the changes since the last call. The first call starts the journal.
    pub fn take_changes(&mut self) -> Vec<Change> {
        self.journal.replace(Vec::new()).unwrap_or_default()
    }

    pub fn stop_journal(&mut self) {
        self.journal = None;
    }

    /// Returns a number that grows with every change.
    pub fn version(&self) -> u64 {
        self.version
    }

    pub fn get(&self, key: &ObjectKey) -> Result<&Arc<Item>, NotCached> {
        self.objects.get(key).map(ByKey::item).ok_or(NotCached)
    }

    /// Returns all objects, in the order of their keys.
    pub fn all(&self) -> impl Iterator<Item = &Arc<Item>> {
        self.objects.iter().map(ByKey::item)
    }

    /// Returns the keys of one kind, in all namespaces.
    pub(crate) fn keys_of(&self, kind: &GroupKind<'static>) -> impl Iterator<Item = &ObjectKey> {
        self.all().map(|item| &item.key).filter(move |key| *key.kind == *kind)
    }

    /// Returns the objects from `first` on, in the order of their keys.
    pub fn from(&self, first: ObjectKey) -> impl Iterator<Item = &Arc<Item>> {
        self.objects.range(first..).map(ByKey::item)
    }

    pub fn in_namespace<'a>(&'a self, namespace: &'a str) -> impl Iterator<Item = &'a Arc<Item>> {
        self.from(ObjectKey::first_in(namespace))
            .take_while(move |item| *item.key.namespace == *namespace)
    }

    /// `namespace` is `None` for a cluster-wide kind.
    pub fn of_kind<'a>(
        &'a self,
        kind: GroupKind<'_>,
        namespace: Option<&str>,
    ) -> impl Iterator<Item = &'a Arc<Item>> + use<'a> {
        let first = ObjectKey::new(kind, namespace, "");
        self.from(first.clone()).take_while(move |item| {
            item.key.kind == first.kind && item.key.namespace == first.namespace
        })
    }

    pub fn on_node(&self, name: &str) -> impl Iterator<Item = &Arc<Item>> {
        let candidates = self.by_node.candidates(name).iter();
        candidates.filter(move |item| item.packed.node_name() == Some(name))
    }

    /// Returns all that `owner` owns, directly or not. It need not be in the store itself.
    pub fn owned_by(&self, owner: &ObjectKey) -> Vec<&Arc<Item>> {
        let children = |owner: &ObjectKey| -> Vec<&Arc<Item>> {
            let candidates = self.by_owner.candidates(owner).iter();
            candidates.filter(|item| item.owner().as_ref() == Some(owner)).collect()
        };
        let mut found = children(owner);
        let mut next = 0;
        while let Some(item) = found.get(next).copied() {
            // Each object has one owner, so a cycle can only lead back to the start.
            if item.key != *owner {
                found.extend(children(&item.key));
            }
            next += 1;
        }
        found
    }

    /// Returns the owners above `item` that are in the store, nearest first.
    pub fn owners_of(&self, item: &Item) -> impl Iterator<Item = &Arc<Item>> {
        let above = |item: &Item| self.get(&item.owner()?).ok();
        std::iter::successors(above(item), move |item| above(item)).take(limits::OWNER_CHAIN)
    }

    /// Returns the top-most owner that is known by name, or else the object itself.
    pub fn workload_of(&self, item: &Item) -> ObjectKey {
        let top = self.owners_of(item).last().map_or(item, Arc::as_ref);
        match top.owner() {
            // A Node owns its static Pods, but is no workload.
            Some(owner) if !owner.kind.is("", "Node") => owner,
            _ => top.key.clone(),
        }
    }

    /// Returns who selects on `key` here: see [`propagator_admission::Cluster::dependents`].
    pub fn dependents(&self, namespace: &str, key: &str, labels: &Map<'_>) -> Vec<Dependent> {
        let stored = self.get(&ObjectKey::of_namespace(namespace)).ok().map(|item| item.shared());
        let namespace_labels = stored.as_ref().map(|object| &object.metadata().labels);
        self.selectors.find(namespace, namespace_labels, key, labels)
    }

    /// Returns the peers of NetworkPolicies that select Namespaces by `key`.
    pub fn peers_by_namespace(&self, key: &str) -> Vec<Dependent> {
        self.selectors.find_on_namespaces(key)
    }
}

impl ByKey {
    fn item(&self) -> &Arc<Item> {
        &self.0
    }
}

impl Borrow<ObjectKey> for ByKey {
    fn borrow(&self) -> &ObjectKey {
        &self.0.key
    }
}

impl Ord for ByKey {
    fn cmp(&self, other: &Self) -> Ordering {
        self.0.key.cmp(&other.0.key)
    }
}

impl PartialOrd for ByKey {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for ByKey {
    fn eq(&self, other: &Self) -> bool {
        self.0.key == other.0.key
    }
}

impl Eq for ByKey {}
