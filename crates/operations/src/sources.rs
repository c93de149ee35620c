//! The keys that exist on the objects that rules copy from.

use std::collections::BTreeSet;
use std::sync::Arc;

use propagator_admission::{Field, GroupKind};
use propagator_kubernetes::store::{Item, Store};
use propagator_labels::settings::Source;

/// Returns the keys in `field` of every stored object that can be such a source.
pub(crate) fn existing_keys(store: &Store, source: Source, field: Field) -> BTreeSet<String> {
    let mut keys = BTreeSet::new();
    for item in sources(store, source) {
        let object = item.object();
        for (key, _) in object.metadata().map(field).iter() {
            if !keys.contains(key) {
                keys.insert(key.to_owned());
            }
        }
    }
    keys
}

fn sources(store: &Store, source: Source) -> Vec<&Arc<Item>> {
    match source {
        Source::Namespace => store.of_kind(GroupKind::of("v1", "Namespace"), None).collect(),
        Source::Node => store.of_kind(GroupKind::of("v1", "Node"), None).collect(),
        Source::Service => store.all().filter(|item| item.key.kind.is("", "Service")).collect(),
        Source::Owner => store.all().filter(|item| can_own(&item.key.kind)).collect(),
    }
}

fn can_own(kind: &GroupKind<'_>) -> bool {
    let has_children = kind.built_in().is_none_or(|built_in| !built_in.owns.is_empty());
    has_children && !kind.takes_only_constants()
}
