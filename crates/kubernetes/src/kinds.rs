//! Which kinds are needed, and which of their objects are asked about.

use std::sync::Arc;

use serde::Serialize;

use crate::api::{Collection, Resource};
use crate::store::{Item, Store};

/// What the user has asked about.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Scope {
    /// `None` for all namespaces.
    pub namespace: Option<String>,
    pub label_selector: Option<String>,
    pub includes_finished: bool,
}

/// A kind, or a whole group, about which nothing can be said.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Unlisted {
    pub kind: String,
    pub cause: String,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Kinds {
    /// Those that get labels.
    pub served: Vec<Arc<Resource>>,
    /// Those that are only read: sources, and what selects Pods.
    pub consulted: Vec<Arc<Resource>>,
    pub undiscovered: Vec<Unlisted>,
    pub scope: Scope,
}

/// One list or watch.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Listing {
    pub resource: Arc<Resource>,
    pub collection: Collection,
    /// Under `-l`, whether a second listing has the whole kind. Then what this one lacks stays in
    /// the store.
    pub has_twin: bool,
}

impl Kinds {
    /// `-l` narrows only the served kinds, so with it a kind that is also consulted is listed twice.
    pub fn listings(&self) -> Vec<Listing> {
        let Scope { namespace, label_selector, .. } = &self.scope;
        let listing = |resource: &Arc<Resource>, label_selector: Option<String>| {
            let only_name = namespace.as_ref().filter(|_| resource.group_kind.is("", "Namespace"));
            let has_twin = label_selector.is_some() && self.consulted.contains(resource);
            let field_selector = only_name.map(|name| format!("metadata.name={name}"));
            let collection = Collection {
                path: resource.path(namespace.as_deref(), None),
                label_selector,
                field_selector,
            };
            Listing { resource: resource.clone(), collection, has_twin }
        };
        let consulted = self
            .consulted
            .iter()
            .filter(|it| label_selector.is_some() || !self.served.contains(it));
        let served = self.served.iter().map(|it| listing(it, label_selector.clone()));
        served.chain(consulted.map(|it| listing(it, None))).collect()
    }

    /// Whether the object is asked about, be it finished or not.
    pub fn covers(&self, store: &Store, item: &Item) -> bool {
        let is_in_scope = item.resource.is_namespaced
            || item.key.kind.is("", "Namespace")
            || self.scope.namespace.is_none();
        is_in_scope
            && self.served.iter().any(|it| it.group_kind == item.key.kind)
            && (self.scope.label_selector.is_none() || store.is_selected(&item.key))
    }

    /// Whether the object is one to evaluate.
    pub fn targets(&self, store: &Store, item: &Item) -> bool {
        (self.scope.includes_finished || !item.is_finished) && self.covers(store, item)
    }
}
