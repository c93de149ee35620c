//! Which kinds the store may have out of date. Whoever writes asks here first.

use std::collections::BTreeMap;
use std::sync::{Arc, RwLock};

use propagator_admission::GroupKind;

use crate::api::{ApiError, Resource};
use crate::kinds::{Listing, ListingId};
use crate::lock::unpoisoned;

/// Why the store's objects of one kind cannot be relied on.
#[derive(Debug, Clone, thiserror::Error)]
pub enum Doubt {
    /// Nothing has failed, but a list or the watch after it is still to come.
    #[error("it is still being listed")]
    Listing,
    /// A list or a watch has failed, and no later attempt has succeeded.
    #[error(transparent)]
    Failing(ApiError),
}

/// A kind that has no doubt is either current, or is not listed at all.
#[derive(Default)]
pub struct Health(RwLock<State>);

#[derive(Default)]
struct State {
    doubts: BTreeMap<ListingId, Doubt>,
    version: u64,
}

impl Health {
    /// Returns why the objects of `kind` may be out of date, if they may be.
    pub fn doubt(&self, kind: &GroupKind<'_>) -> Option<Doubt> {
        let state = unpoisoned(self.0.read());
        let mut doubts = state.doubts.iter();
        let (_, doubt) = doubts.find(|(listing, _)| *listing.resource.group_kind == *kind)?;
        Some(doubt.clone())
    }

    /// Returns every kind that is in doubt.
    pub fn doubts(&self) -> Vec<(Arc<Resource>, Doubt)> {
        let state = unpoisoned(self.0.read());
        let doubts = state.doubts.iter();
        doubts.map(|(listing, doubt)| (listing.resource.clone(), doubt.clone())).collect()
    }

    /// Grows whenever a kind comes into doubt, or out of it.
    pub fn version(&self) -> u64 {
        unpoisoned(self.0.read()).version
    }

    /// `None` says that the listing is current, or has ended.
    pub fn set(&self, listing: &Listing, doubt: Option<Doubt>) {
        let mut state = unpoisoned(self.0.write());
        let has_changed = match doubt {
            Some(doubt) => state.doubts.insert(listing.id(), doubt).is_none(),
            None => state.doubts.remove(&listing.id()).is_some(),
        };
        state.version += u64::from(has_changed);
    }
}
