//! Objects by something that they name: their owner, or their Node.

use std::collections::HashMap;
use std::hash::{BuildHasher, Hash, RandomState};
use std::sync::Arc;

use super::{Item, ObjectKey};

/// It keeps only the hash of a name, which takes far less memory. So a caller checks what it finds.
#[derive(Default)]
pub(super) struct Index {
    /// Each list is ordered by key, and none is empty.
    groups: HashMap<u64, Vec<Arc<Item>>>,
    hasher: RandomState,
}

impl Index {
    pub fn insert(&mut self, name: impl Hash, item: Arc<Item>) {
        let group = self.groups.entry(self.hasher.hash_one(name)).or_default();
        let position = group.partition_point(|known| known.key < item.key);
        group.insert(position, item);
    }

    pub fn remove(&mut self, name: impl Hash, key: &ObjectKey) {
        let hash = self.hasher.hash_one(name);
        let Some(group) = self.groups.get_mut(&hash) else { return };
        if let Ok(position) = group.binary_search_by(|known| known.key.cmp(key)) {
            group.remove(position);
        }
        if group.is_empty() {
            self.groups.remove(&hash);
        }
    }

    pub fn candidates(&self, name: impl Hash) -> &[Arc<Item>] {
        self.groups.get(&self.hasher.hash_one(name)).map_or(&[], Vec::as_slice)
    }

    #[cfg(test)]
    pub fn is_empty(&self) -> bool {
        self.groups.is_empty()
    }
}
