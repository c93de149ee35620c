//! What rules copy from: the keys that exist there, and the namespaces that depend on others.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use propagator_admission::{Field, GroupKind, Metadata};
use propagator_kubernetes::store::{Item, Store};
use propagator_labels::Settings;
use propagator_labels::settings::{Source, Table};

/// Returns the keys in `field` of everything that can be such a source.
pub fn existing_keys(
    store: &Store,
    settings: &Settings,
    source: Source,
    field: Field,
) -> BTreeSet<String> {
    let mut keys = BTreeSet::new();
    let mut add = |metadata: &Metadata<'_>| {
        for (key, _) in metadata.map(field).iter() {
            if !keys.contains(key) {
                keys.insert(key.to_owned());
            }
        }
    };
    match source {
        Source::Cluster => add(&settings.cluster.metadata),
        Source::Table => {
            for table in &settings.tables {
                table.rows().iter().for_each(|row| add(&row.cells));
            }
        }
        _ => stored_sources(store, source).iter().for_each(|item| add(item.object().metadata())),
    }
    keys
}

fn stored_sources(store: &Store, source: Source) -> Vec<&Arc<Item>> {
    match source {
        Source::Namespace | Source::Parent => namespaces(store).collect(),
        Source::Node => store.of_kind(GroupKind::of("v1", "Node"), None).collect(),
        Source::Service => store.all().filter(|item| item.key.kind.is("", "Service")).collect(),
        Source::Owner => store.all().filter(|item| can_own(&item.key.kind)).collect(),
        Source::Table | Source::Cluster => Vec::new(),
    }
}

fn can_own(kind: &GroupKind<'_>) -> bool {
    let has_children = kind.built_in().is_none_or(|built_in| !built_in.owns.is_empty());
    has_children && !kind.is_namespace_or_node()
}

pub fn namespaces(store: &Store) -> impl Iterator<Item = &Arc<Item>> {
    store.of_kind(GroupKind::of("v1", "Namespace"), None)
}

/// Returns the Namespaces that inherit from one of `parents`, directly or not.
pub fn descendants<'s>(
    store: &'s Store,
    settings: &Settings,
    parents: &[Arc<str>],
) -> Vec<&'s Arc<Item>> {
    let label = settings.parent_label.as_ref().filter(|_| settings.copies_from(Source::Parent));
    let Some(label) = label.filter(|_| !parents.is_empty()) else { return Vec::new() };
    let mut children = HashMap::<Arc<str>, Vec<_>>::new();
    for namespace in namespaces(store) {
        if let Some(parent) = namespace.shared().metadata().labels.get(label) {
            children.entry(parent.into()).or_default().push(namespace);
        }
    }
    let mut found = Vec::new();
    let mut unvisited = parents.to_vec();
    while let Some(parent) = unvisited.pop() {
        // Each parent's children are taken out, so a cycle ends.
        for child in children.remove(&parent).unwrap_or_default() {
            unvisited.push(child.key.name.clone());
            found.push(child);
        }
    }
    found
}

/// Returns the namespaces with a label that names a row in which the two versions of the settings differ.
pub fn naming_a_changed_row(store: &Store, old: &Settings, new: &Settings) -> Vec<Arc<str>> {
    let copied = new.rules.iter().filter_map(|rule| rule.table.as_ref());
    let copied = copied.filter_map(|source| Some((&source.by, new.table(&source.name)?)));
    let allowed = new
        .namespace_labels
        .iter()
        .filter_map(|label| Some((&label.key, label.table(&new.tables)?)));
    let uses: Vec<(&String, &Table)> = copied.chain(allowed).collect();

    let names_one = |namespace: &&Arc<Item>| {
        let namespace = namespace.shared();
        uses.iter().any(|(label, table)| {
            let Some(row) = namespace.metadata().labels.get(label) else { return false };
            old.table(&table.name).and_then(|former| former.row(row)) != table.row(row)
        })
    };
    namespaces(store).filter(names_one).map(|namespace| namespace.key.name.clone()).collect()
}
