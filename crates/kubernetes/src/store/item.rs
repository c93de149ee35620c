//! What is kept of one object: its metadata, its selectors and its requests.

use std::sync::{Arc, OnceLock};

use propagator_admission::{Object, PodSelector, Shared};
use propagator_packing::PackedObject;

use super::key::ObjectKey;
use crate::api::Resource;
use crate::usage::Usage;

#[derive(Debug)]
pub struct Item {
    pub key: ObjectKey,
    pub resource: Arc<Resource>,
    pub packed: PackedObject,
    pub resource_version: Box<str>,
    /// A Pod or a Job that has ended, or a ReplicaSet without Pods.
    pub is_finished: bool,
    /// A Pod that no Node has been found for.
    pub is_waiting: bool,
    /// Whether we own labels or annotations in `managedFields`, beside somebody who applies.
    pub holds_fields: bool,
    /// What is billed for it. A finished Pod has none.
    pub usage: Option<Arc<Usage>>,
    /// Most objects have none of this.
    pub(super) extras: Option<Box<Extras>>,
}

/// What only a source has, or an object that selects Pods.
#[derive(Debug)]
pub(super) struct Extras {
    pub pod_selectors: Box<[PodSelector]>,
    pub unpacked: OnceLock<Shared>,
}

impl Item {
    pub fn object(&self) -> Object<'_> {
        self.packed.unpack(&self.key.name)
    }

    /// Sources are few, and are read for every object: so they stay unpacked.
    pub fn shared(&self) -> Shared {
        let unpack = || Arc::new(self.object().into_owned());
        match &self.extras {
            Some(extras) if self.is_source() => extras.unpacked.get_or_init(unpack).clone(),
            _ => unpack(),
        }
    }

    pub fn pod_selectors(&self) -> &[PodSelector] {
        self.extras.as_ref().map_or(&[], |extras| &extras.pod_selectors)
    }

    /// Whether rules can copy from it to objects that it does not own.
    pub fn is_source(&self) -> bool {
        self.key.namespace().is_none() || self.key.kind.is("", "Service")
    }

    pub fn path(&self) -> String {
        self.resource.path(self.key.namespace(), Some(&self.key.name))
    }

    pub fn owner(&self) -> Option<ObjectKey> {
        let owner = self.packed.controller()?;
        Some(ObjectKey::new(owner.group_kind(), self.key.namespace(), &owner.name))
    }

    /// Whether every decision and every sum is the same with the one as with the other.
    pub(super) fn evaluates_like(&self, other: &Self) -> bool {
        self.packed == other.packed
            && self.is_finished == other.is_finished
            && self.is_waiting == other.is_waiting
            && self.holds_fields == other.holds_fields
            && self.pod_selectors() == other.pod_selectors()
            && self.usage == other.usage
    }

    /// A watch can deliver a version that a write's reply has already overtaken.
    pub(super) fn is_older_than(&self, other: &Self) -> bool {
        let number = |item: &Self| item.resource_version.parse::<u128>().ok();
        self.packed.uid() == other.packed.uid()
            && number(self).zip(number(other)).is_some_and(|(ours, theirs)| ours < theirs)
    }
}
