//! Which objects a change in the store can affect.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use propagator_kubernetes::store::{Change, Item, ObjectKey, PodSelector, Store};
use propagator_labels::Settings;
use propagator_labels::settings::Source;

#[derive(Default)]
pub struct Affected {
    pub objects: BTreeSet<ObjectKey>,
    /// These matter only if they wait to write their record, which they keep until what they own has
    /// been pruned.
    pub owners: HashSet<ObjectKey>,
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
        let (mut namespaces, mut with_services) = (HashSet::new(), HashSet::new());
        for Change { old, new } in changes {
            let Some(item) = new.as_ref().or(old.as_ref()) else { continue };
            let ObjectKey { namespace, kind, name } = &item.key;
            affected.objects.insert(item.key.clone());
            affected.add(store.owned_by(&item.key));
            if settings.options.prune {
                affected.owners.extend(store.owners_of(item).map(|it| it.key.clone()));
            }
            if kind.is("", "Namespace") && namespaces.insert(name) {
                affected.add(store.in_namespace(name));
            } else if kind.is("", "Node") && settings.copies_from(Source::Node) {
                affected.add(store.on_node(name));
            } else if kind.is("", "Service")
                && settings.copies_from(Source::Service)
                && with_services.insert(namespace)
            {
                affected.add(store.in_namespace(namespace).filter(|it| it.key.is_pod()));
            }
            let [before, after] =
                [old, new].map(|item| item.as_ref().map_or(&[][..], |item| &item.pod_selectors));
            if before != after {
                for selector in before.iter().chain(after) {
                    affected.add_selector(selector, &item.key);
                }
            }
        }
        affected
    }

    fn add_selector(&mut self, selector: &PodSelector, holder: &ObjectKey) {
        self.selected_keys.extend(selector.pods.keys().map(str::to_owned));
        match selector.namespace_names(holder) {
            Some(names) => self.selected_namespaces.extend(names.into_iter().map(Some)),
            None => self.selected_namespaces.extend([None]),
        }
    }

    fn add<'a>(&mut self, items: impl IntoIterator<Item = &'a Arc<Item>>) {
        self.objects.extend(items.into_iter().map(|item| item.key.clone()));
    }
}
