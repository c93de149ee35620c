//! What names an object.

use std::cmp::Ordering;
use std::fmt::{self, Display};
use std::ops::Deref;
use std::sync::Arc;

use propagator_admission::{GroupKind, Reference};

/// Keys are ordered by namespace first, so that a namespace's objects stand together. Cloning one
/// copies no text.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct ObjectKey {
    pub(super) address: Arc<Address>,
    pub name: Arc<str>,
}

/// A key without its name. The stored objects of one kind and one namespace share theirs.
#[derive(Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Address {
    /// This is empty for a cluster-wide object.
    pub namespace: Arc<str>,
    pub kind: Arc<GroupKind<'static>>,
}

impl Deref for ObjectKey {
    type Target = Address;

    fn deref(&self) -> &Address {
        &self.address
    }
}

impl ObjectKey {
    pub fn new(kind: GroupKind<'_>, namespace: Option<&str>, name: &str) -> Self {
        let namespace = namespace.unwrap_or_default().into();
        let address = Address { namespace, kind: Arc::new(kind.into_owned()) };
        Self { address: Arc::new(address), name: name.into() }
    }

    pub fn of(reference: &Reference) -> Self {
        Self::new(reference.group_kind(), reference.namespace.as_deref(), &reference.name)
    }

    pub fn of_namespace(name: &str) -> Self {
        Self::new(GroupKind::of("v1", "Namespace"), None, name)
    }

    /// Returns a key that comes before every other of that namespace.
    pub fn first_in(namespace: &str) -> Self {
        Self::new(GroupKind::default(), Some(namespace), "")
    }

    pub fn namespace(&self) -> Option<&str> {
        Some(&*self.namespace).filter(|name| !name.is_empty())
    }

    pub fn is_pod(&self) -> bool {
        self.kind.is("", "Pod")
    }
}

impl Ord for ObjectKey {
    fn cmp(&self, other: &Self) -> Ordering {
        /// Most keys that are compared share their namespace and their kind, which then need not be read.
        fn shared<T: Ord + ?Sized>(one: &Arc<T>, other: &Arc<T>) -> Ordering {
            if Arc::ptr_eq(one, other) { Ordering::Equal } else { one.cmp(other) }
        }
        shared(&self.address, &other.address).then_with(|| shared(&self.name, &other.name))
    }
}

impl PartialOrd for ObjectKey {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Display for ObjectKey {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.namespace() {
            Some(namespace) => write!(out, "{} {namespace}/{}", self.kind.name, self.name),
            None => write!(out, "{} {}", self.kind.name, self.name),
        }
    }
}
