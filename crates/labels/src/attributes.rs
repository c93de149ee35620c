//! An object, and the request or the situation in which it is evaluated.

use std::borrow::Cow;

use propagator_admission::tags::TagKey;
use propagator_admission::{Field, Object, Owner, Place, PlaceId};

/// What Kubernetes calls the attributes of an admission request.
#[derive(Debug, Clone, Copy)]
pub struct Attributes<'a> {
    pub object: &'a Object<'a>,
    /// A cluster-wide object has none.
    pub namespace: Option<&'a str>,
    pub operation: Operation<'a>,
    pub user: User,
}

/// Whether the user who sent a request may be refused.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum User {
    /// One of Kubernetes' own controllers, or of `trustedUsers`.
    Trusted,
    Untrusted,
}

/// Who has sent a request, as the API server has authenticated them.
#[derive(Debug)]
pub struct Sender<'a> {
    pub name: &'a str,
    pub groups: Vec<Cow<'a, str>>,
}

/// The occasion on which an object is evaluated.
#[derive(Debug, Clone, Copy)]
pub enum Operation<'a> {
    Create,
    /// Kubewarden's audit scanner replays a stored object as a CREATE.
    Audit,
    Update {
        old: &'a Object<'a>,
        /// Whether Terraform's `kubernetes_manifest` sent it, which compares the result with its plan.
        is_planned: bool,
    },
    /// An UPDATE that looks like `kubectl rollout undo`. Anyone can send one.
    Rollback {
        old: &'a Object<'a>,
        /// Whether the plugin wrote the old template, so that a revision differs from it only in
        /// our keys.
        follows_sync: bool,
    },
    /// An UPDATE that the plugin sent.
    Backfill {
        old: &'a Object<'a>,
    },
    /// The plugin evaluates a stored object, as if it were updated to itself.
    Stored {
        write_templates: bool,
    },
}

impl<'a> Attributes<'a> {
    /// Returns the object as it was before the request, unless it is new.
    pub(crate) fn old(&self) -> Option<&'a Object<'a>> {
        match self.operation {
            Operation::Create | Operation::Audit => None,
            Operation::Update { old, .. }
            | Operation::Rollback { old, .. }
            | Operation::Backfill { old } => Some(old),
            Operation::Stored { .. } => Some(self.object),
        }
    }

    /// Returns the same place in `oldObject`.
    pub(crate) fn old_place(&self, id: PlaceId) -> Option<&'a Place<'a>> {
        self.old()?.counterpart(self.object, id)
    }

    pub(crate) fn versions(&self, id: PlaceId) -> Versions<'a> {
        Versions { id, place: &self.object[id], old: self.old_place(id) }
    }

    /// Returns the owner that the decision goes by.
    pub(crate) fn controller(&self) -> Option<&'a Owner> {
        self.object.controller.as_ref().or_else(|| self.departing_controller())
    }

    /// `kubectl delete --cascade=orphan` removes the owner reference by an UPDATE. Were the pinned
    /// labels changed then, the workload that is made again could not adopt its Pods.
    fn departing_controller(&self) -> Option<&'a Owner> {
        self.old()?.controller.as_ref()
    }

    pub(crate) fn is_backfill(&self) -> bool {
        matches!(self.operation, Operation::Backfill { .. })
    }

    /// Whether somebody is creating or updating the object, so that it is not just looked at.
    pub(crate) fn is_request(&self) -> bool {
        !matches!(self.operation, Operation::Audit | Operation::Stored { .. })
    }

    /// Whether the plugin evaluates a stored object.
    pub(crate) fn is_stored(&self) -> bool {
        matches!(self.operation, Operation::Stored { .. })
    }

    /// Whether there is a request, from somebody whom a rule may refuse.
    pub(crate) fn may_be_refused(&self) -> bool {
        self.user == User::Untrusted && !self.is_stored()
    }

    /// Whether a rollback brings this map back: a template's, or a Deployment's own annotations,
    /// which it takes from the old ReplicaSet.
    pub(crate) fn is_rolled_back(&self, place: PlaceId, field: Field) -> bool {
        matches!(self.operation, Operation::Rollback { .. })
            && (place.is_template()
                || (field == Field::Annotations && self.object.kind.is("apps", "Deployment")))
    }
}

/// One place as it has arrived, and as `oldObject` has it.
#[derive(Clone, Copy)]
pub(crate) struct Versions<'a> {
    pub id: PlaceId,
    pub place: &'a Place<'a>,
    pub old: Option<&'a Place<'a>>,
}

impl<'a> Versions<'a> {
    pub fn current(self, field: Field, key: &str) -> Option<&'a str> {
        self.place.metadata.get(field, key)
    }

    pub fn before(self, field: Field, key: &str) -> Option<&'a str> {
        self.old?.metadata.get(field, key)
    }

    /// Whether the request itself brought the key's value, or its absence.
    pub fn is_touched(self, field: Field, key: &str) -> bool {
        if self.old.is_none() {
            return true;
        }
        // Where a tag cannot be read, any change of its annotation may be a change of the tag.
        let unreadable =
            TagKey::read(key).filter(|tag| self.place.metadata.count_tags(*tag).is_none());
        let key = unreadable.map_or(key, |tag| tag.annotation);
        self.current(field, key) != self.before(field, key)
    }
}
