//! Which objects a change in the store can affect.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use propagator_kubernetes::store::{Change, Item, ObjectKey, PodSelector, Store};
use propagator_labels::Settings;
use propagator_labels::settings::Source;

#[derive(Default)]
pub struct Affected {
    pub objects: BTreeSet<ObjectKey>,
    /// The owners of changed objects. An owner keeps its record until what it owns has been pruned,
    /// so it matters only if it waits to write that record.
    pub owners: HashSet<ObjectKey>,
    /// Labels that a selector began or ceased to depend on. That matters only to objects on which
    /// such a label is about to change.
    pub selected_keys: HashSet<String>,
    /// Where those selectors select, with `None` for anywhere. It is not noted for each label,
    /// because one selector can name thousands of labels and thousands of namespaces.
    pub selected_namespaces: HashSet<Option<Arc<str>>>,
    /// Whether a Namespace has changed, or a Node or a Service that rules copy from.
    pub has_source: bool,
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
            if settings.options.prune {
                affected.owners.extend(store.owners_of(item).map(|owner| owner.key.clone()));
            }

            let ObjectKey { namespace, kind, name } = &item.key;
            if kind.is("", "Namespace") {
                changed_namespaces.insert(name);
            } else if kind.is("", "Service") && settings.copies_from(Source::Service) {
                namespaces_of_services.insert(namespace);
            } else if kind.is("", "Node") && settings.copies_from(Source::Node) {
                affected.has_source = true;
                affected.add(store.on_node(name));
            }
        }
        for namespace in changed_namespaces {
            affected.has_source = true;
            affected.add(store.in_namespace(namespace));
        }
        for namespace in namespaces_of_services {
            affected.has_source = true;
            affected.add(store.in_namespace(namespace).filter(|item| item.key.is_pod()));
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
            self.selected_keys.extend(selector.pods.keys().map(str::to_owned));
            match selector.namespace_names(holder) {
                Some(names) => self.selected_namespaces.extend(names.into_iter().map(Some)),
                None => self.selected_namespaces.extend([None]),
            }
        }
    }
}

fn selectors_of(item: Option<&Item>) -> &[PodSelector] {
    item.map_or(&[], |item| &item.pod_selectors)
}
