//! Which kinds are needed, and which of their objects are asked about.

use std::fmt::{self, Display};
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;

use crate::api::discovery::Group;
use crate::api::{Collection, Resource};
use crate::store::{Item, Store};

/// What the user has asked about.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Scope {
    /// `None` for all namespaces.
    pub namespace: Option<String>,
    pub label_selector: Option<String>,
    pub includes_finished: bool,
}

/// A kind, or a whole group, about which nothing can be said.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Unlisted {
    pub kind: String,
    pub cause: String,
}

impl Display for Unlisted {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "cannot list {}: {}", self.kind, self.cause)
    }
}

impl Unlisted {
    /// Says that the kinds of `group` are not all known, if that is so.
    pub fn if_stale(group: &Group) -> Option<Self> {
        let cause = "the server behind this API group does not answer".to_owned();
        group.is_stale.then(|| Self { kind: format!("{}/*", group.name), cause })
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Kinds {
    /// The kinds that get labels.
    pub served: Vec<Arc<Resource>>,
    /// The kinds that are only read: sources, and what selects Pods.
    pub consulted: Vec<Arc<Resource>>,
    /// The kinds that are billed and get no labels. They are empty unless somebody adds requests up.
    pub billed: Vec<Arc<Resource>>,
    pub undiscovered: Vec<Unlisted>,
    /// Whether NetworkPolicies are listed beyond the scope's namespace. Any of them may admit its Pods.
    pub has_all_network_policies: bool,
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

/// Under `-l` a kind can have two listings, which the label selector tells apart.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct ListingId {
    pub resource: Arc<Resource>,
    label_selector: Option<String>,
}

impl Listing {
    pub(crate) fn id(&self) -> ListingId {
        let label_selector = self.collection.label_selector.clone();
        ListingId { resource: self.resource.clone(), label_selector }
    }
}

impl Kinds {
    /// `-l` narrows no consulted kind, so with it a kind that is also consulted is listed twice.
    pub fn listings(&self) -> Vec<Listing> {
        let label_selector = &self.scope.label_selector;
        let mut listings = Vec::new();
        for resource in self.served.iter().chain(&self.billed) {
            listings.push(self.listing(resource, label_selector.clone()));
        }
        for resource in &self.consulted {
            let is_listed = self.served.contains(resource) || self.billed.contains(resource);
            if label_selector.is_some() || !is_listed {
                listings.push(self.listing(resource, None));
            }
        }
        listings
    }

    fn listing(&self, resource: &Arc<Resource>, label_selector: Option<String>) -> Listing {
        let is_everywhere =
            self.has_all_network_policies && **resource == Resource::network_policies();
        let namespace = self.scope.namespace.as_deref().filter(|_| !is_everywhere);
        let only_name = namespace.filter(|_| resource.group_kind.is("", "Namespace"));
        let has_twin = label_selector.is_some() && self.consulted.contains(resource);
        let collection = Collection {
            path: resource.path(namespace, None),
            label_selector,
            field_selector: only_name.map(|name| format!("metadata.name={name}")),
        };
        Listing { resource: resource.clone(), collection, has_twin }
    }

    /// Whether the object is asked about, be it finished or not.
    pub fn covers(&self, store: &Store, item: &Item) -> bool {
        let is_in_scope = self.scope.namespace.as_deref().is_none_or(|name| {
            item.key.namespace() == Some(name) || item.key.kind.is("", "Namespace")
        });
        let is_served = || self.served.iter().any(|served| served.group_kind == item.key.kind);
        is_in_scope && is_served() && self.selects(store, item)
    }

    fn selects(&self, store: &Store, item: &Item) -> bool {
        self.scope.label_selector.is_none() || store.is_selected(&item.key)
    }

    /// Whether the object counts in an allocation, although it gets no labels.
    pub fn only_bills(&self, store: &Store, item: &Item) -> bool {
        let is_billed = || self.billed.iter().any(|billed| billed.group_kind == item.key.kind);
        item.usage.is_some() && is_billed() && self.selects(store, item)
    }

    /// Whether nothing but an allocation suffers if the kind cannot be listed.
    pub fn is_only_billed(&self, resource: &Arc<Resource>) -> bool {
        self.billed.contains(resource) && !self.consulted.contains(resource)
    }

    /// Whether the object is one to evaluate.
    pub fn targets(&self, store: &Store, item: &Item) -> bool {
        (self.scope.includes_finished || !item.is_finished) && self.covers(store, item)
    }
}
