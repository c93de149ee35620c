//! Which objects a change in the store can affect.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use propagator_admission::Date;
use propagator_admission::PodSelector;
use propagator_kubernetes::store::{Address, Change, Item, ObjectKey, Store, namespace_names};
use propagator_labels::Settings;
use propagator_labels::settings::Source;
use propagator_operations::sources::{descendants, naming_a_changed_row};

#[derive(Default)]
pub struct Affected {
    pub objects: BTreeSet<ObjectKey>,
    /// Labels that a selector began or ceased to depend on. That matters only to objects on which
    /// such a label is about to change.
    pub selected_keys: HashSet<String>,
    /// Where those selectors select, with `None` for anywhere. It is not noted for each label,
    /// because one selector can name thousands of labels and thousands of namespaces.
    pub selected_namespaces: HashSet<Option<Arc<str>>>,
}

impl Affected {
    pub fn by(changes: &[Change], store: &Store, settings: &Settings) -> Self {
        let mut affected = Self::default();
        // A namespace is gone through once, however many of the changes concern it.
        let mut changed_namespaces = HashSet::new();
        let mut namespaces_of_services = HashSet::new();
        for change in changes {
            let Some(item) = change.new.as_ref().or(change.old.as_ref()) else { continue };
            affected.objects.insert(item.key.clone());
            affected.add(store.owned_by(&item.key));
            affected.add_selectors(change, &item.key);

            let Address { namespace, kind } = &*item.key;
            let name = &item.key.name;
            if kind.is("", "Namespace") {
                changed_namespaces.insert(name);
            } else if kind.is("", "Service") && settings.copies_from(Source::Service) {
                namespaces_of_services.insert(namespace);
            } else if kind.is("", "Node") && settings.copies_from(Source::Node) {
                affected.add(store.on_node(name));
            }
        }
        let changed_namespaces: Vec<Arc<str>> = changed_namespaces.into_iter().cloned().collect();
        for namespace in &changed_namespaces {
            affected.add(store.in_namespace(namespace));
        }
        // What is inside a child follows when the child has been written.
        affected.add(descendants(store, settings, &changed_namespaces));
        for namespace in namespaces_of_services {
            affected.add(store.in_namespace(namespace).filter(|item| item.key.is_pod()));
        }
        affected
    }

    /// Returns what can differ between two versions of the settings that differ only in their rows.
    pub fn by_rows(old: &Settings, new: &Settings, store: &Store) -> Self {
        let namespaces = naming_a_changed_row(store, old, new);
        let mut affected = Self::whole_namespaces(&namespaces, store);
        affected.add(descendants(store, new, &namespaces));
        affected
    }

    /// Returns what the exceptions are for whose last day lies between the two dates.
    pub fn by_date(old: Date, new: Date, store: &Store, settings: &Settings) -> Self {
        let mut affected = Self::default();
        for exception in settings.exceptions.iter() {
            if exception.has_ended_by(old) == exception.has_ended_by(new) {
                continue;
            }
            // A Namespace's children go by what it would have, so all cluster-wide objects count.
            let may_be_affected = |item: &&Arc<Item>| {
                item.key.namespace().is_none_or(|name| {
                    exception.namespace.is_some() && exception.is_for_namespace(Some(name))
                })
            };
            affected.add(store.all().filter(may_be_affected));
        }
        affected
    }

    fn whole_namespaces(names: &[Arc<str>], store: &Store) -> Self {
        let mut affected = Self::default();
        for name in names {
            affected.objects.insert(ObjectKey::of_namespace(name));
            affected.add(store.in_namespace(name));
        }
        affected
    }

    fn add<'a>(&mut self, items: impl IntoIterator<Item = &'a Arc<Item>>) {
        self.objects.extend(items.into_iter().map(|item| item.key.clone()));
    }

    fn add_selectors(&mut self, change: &Change, holder: &ObjectKey) {
        let before = selectors_of(change.old.as_deref());
        let after = selectors_of(change.new.as_deref());
        if before == after {
            return;
        }
        for selector in before.iter().chain(after) {
            self.selected_keys.extend(selector.keys().map(str::to_owned));
            // Namespaces themselves stand under the empty name.
            if selector.namespaces.is_some() {
                self.selected_namespaces.extend([Some("".into())]);
            }
            match namespace_names(selector, holder) {
                Some(names) => self.selected_namespaces.extend(names.into_iter().map(Some)),
                None => self.selected_namespaces.extend([None]),
            }
        }
    }
}

fn selectors_of(item: Option<&Item>) -> &[PodSelector] {
    item.map_or(&[], Item::pod_selectors)
}
