//! Which kinds the store may have out of date. Whoever writes asks here first.

use std::collections::BTreeMap;
use std::sync::{Arc, RwLock};

use propagator_admission::GroupKind;

use crate::api::{ApiError, Resource};
use crate::kinds::Listing;
use crate::unpoisoned;

/// Why the store's objects of one kind cannot be relied on.
#[derive(Debug, Clone, thiserror::Error)]
pub enum Doubt {
    #[error("it is still being listed")]
    Listing,
    #[error(transparent)]
    Failing(ApiError),
}

/// A kind that has no doubt is either current, or is not listed at all.
#[derive(Default)]
pub struct Health(RwLock<State>);

#[derive(Default)]
struct State {
    /// Under `-l` a kind can have two listings, which the label selector tells apart.
    doubts: BTreeMap<(Arc<Resource>, Option<String>), Doubt>,
    version: u64,
}

impl Health {
    /// Returns why the objects of `kind` may be out of date, if they may be.
    pub fn doubt(&self, kind: &GroupKind<'_>) -> Option<Doubt> {
        let state = unpoisoned(self.0.read());
        let mut doubts = state.doubts.iter();
        let (_, doubt) = doubts.find(|((resource, _), _)| *resource.group_kind == *kind)?;
        Some(doubt.clone())
    }

    /// Returns every kind that is in doubt.
    pub fn doubts(&self) -> Vec<(Arc<Resource>, Doubt)> {
        let state = unpoisoned(self.0.read());
        let doubts = state.doubts.iter();
        doubts.map(|((resource, _), doubt)| (resource.clone(), doubt.clone())).collect()
    }

    /// Grows whenever a kind comes into doubt, or out of it.
    pub fn version(&self) -> u64 {
        unpoisoned(self.0.read()).version
    }

    /// `None` says that the listing is current, or has ended.
    pub fn set(&self, listing: &Listing, doubt: Option<Doubt>) {
        let key = (listing.resource.clone(), listing.collection.label_selector.clone());
        let mut state = unpoisoned(self.0.write());
        let has_changed = match doubt {
            Some(doubt) => state.doubts.insert(key, doubt).is_none(),
            None => state.doubts.remove(&key).is_some(),
        };
        state.version += u64::from(has_changed);
    }
}
