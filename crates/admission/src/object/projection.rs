//! Which parts of an object are read.

use std::sync::Arc;

use crate::custom_kind::CustomKind;
use crate::keys;
use crate::kinds::GroupKind;

/// Labels, selectors, owners and the annotations of templates are always read. The rest costs time
/// at admission, so it is read only on request.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Projection {
    /// Whether an object's own annotations are read, which can be most of it. Ours are read
    /// regardless.
    pub annotations: bool,
    /// Whether a Pod's `spec.nodeName` is read.
    pub node_name: bool,
    /// Whether a workload's keys are looked up in its `managedFields`. Only `remove` needs that.
    pub unclaimed_keys: bool,
    pub custom_kinds: Vec<CustomKind>,
}

impl Projection {
    /// Reads all that any rule could need.
    pub fn whole(custom_kinds: Vec<CustomKind>) -> Self {
        Self { annotations: true, node_name: true, unclaimed_keys: false, custom_kinds }
    }

    pub fn custom_kind(&self, kind: &GroupKind<'_>) -> Option<&CustomKind> {
        self.custom_kinds.iter().find(|custom| kind.is(&custom.group, &custom.kind))
    }

    /// Whether this annotation is read. A template's always are, because `kubectl rollout restart`
    /// changes nothing else.
    pub(super) fn reads_annotation(&self, key: &str, is_in_template: bool) -> bool {
        key.starts_with(keys::OWN_PREFIX)
            || ((self.annotations || is_in_template) && key != keys::LAST_APPLIED)
    }
}

/// What a module's settings need to know of objects. A store keeps that, and drops the rest.
pub trait Reads: Send + Sync {
    fn projection(&self) -> &Projection;

    /// Whether a decision can depend on the value of this annotation, on any object.
    fn reads_annotation(&self, key: &str) -> bool;

    /// Returns the key of the annotation whose JSON names further keys that a decision needs.
    fn record_annotation(&self) -> &str;
}

impl<T: Reads + ?Sized> Reads for Arc<T> {
    fn projection(&self) -> &Projection {
        T::projection(self)
    }

    fn reads_annotation(&self, key: &str) -> bool {
        T::reads_annotation(self, key)
    }

    fn record_annotation(&self) -> &str {
        T::record_annotation(self)
    }
}
