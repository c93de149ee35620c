//! Reads the objects around a subject: only when asked, and each at most once.

use std::cell::{Cell, OnceCell};

use super::{Failure, Subject};
use crate::cluster::{Cause, Cluster, LookupFailure, Reference, Shared};
use crate::limits;
use crate::object::{Metadata, Object, Owner};
use crate::settings::Settings;

/// Boxed, to keep a request within the one page of stack that a fresh instance has ready.
pub(super) type Found<T = Shared> = Result<T, Box<LookupFailure>>;

#[cold]
fn failure(target: Reference, cause: Cause) -> Box<LookupFailure> {
    Box::new(LookupFailure { target, cause })
}

#[cold]
fn list_failure(namespace: &str, cause: Cause) -> Box<LookupFailure> {
    failure(Reference::core("Service", Some(namespace), Reference::EVERY_NAME), cause)
}

/// What is read of a namespace. It is shared by all plans of one request: the subject's, its
/// workload's and its Pods'.
#[derive(Default)]
pub(super) struct NamespaceCache {
    namespace: OnceCell<Found>,
    protected_services: OnceCell<Found<Vec<Shared>>>,
}

pub(super) struct Lookups<'a> {
    pub cluster: &'a dyn Cluster,
    pub cache: &'a NamespaceCache,
    settings: &'a Settings,
    subject: Subject<'a>,
    controller: OnceCell<Found>,
    lineage: OnceCell<Lineage>,
    decided_by_lineage: Cell<bool>,
    node: OnceCell<Found>,
    services: OnceCell<Option<Found<Vec<Shared>>>>,
}

/// The owners above a subject, nearest first.
#[derive(Default)]
pub(super) struct Lineage {
    pub owners: Vec<Shared>,
    /// Why `owners` stops short of the top.
    pub gap: Option<Box<LookupFailure>>,
}

impl<'a> Lookups<'a> {
    pub fn new(
        settings: &'a Settings,
        cluster: &'a dyn Cluster,
        subject: Subject<'a>,
        cache: &'a NamespaceCache,
    ) -> Self {
        Self {
            cluster,
            cache,
            settings,
            subject,
            controller: OnceCell::new(),
            lineage: OnceCell::new(),
            decided_by_lineage: Cell::new(false),
            node: OnceCell::new(),
            services: OnceCell::new(),
        }
    }

    /// For a subject whose owners do not exist yet.
    pub fn with_lineage(self, lineage: Lineage) -> Self {
        let controller = lineage.owners.first().cloned().map(Ok).map(OnceCell::from);
        Self { controller: controller.unwrap_or_default(), lineage: lineage.into(), ..self }
    }

    fn get(&self, target: Reference) -> Found {
        self.cluster.get(&target).map_err(|cause| failure(target, cause))
    }

    /// A Namespace is its own namespace. Other cluster-wide objects have none.
    pub fn namespace_name(&self) -> Option<&'a str> {
        let object = self.subject.object;
        if object.kind.is("", "Namespace") { Some(&object.name) } else { self.subject.namespace }
    }

    pub fn namespace(&self) -> Option<Result<&Metadata<'_>, &LookupFailure>> {
        if self.subject.object.kind.is("", "Namespace") {
            return Some(Ok(self.subject.object.metadata()));
        }
        let name = self.subject.namespace?;
        let found =
            self.cache.namespace.get_or_init(|| self.get(Reference::core("Namespace", None, name)));
        Some(found.as_ref().map(|namespace| namespace.metadata()).map_err(Box::as_ref))
    }

    /// `None` if there is none, or if it is the Node of a static Pod, which is no workload.
    pub fn controller(&self) -> Option<&Found> {
        let owner = self.subject.controller().filter(|owner| !owner.group_kind().is("", "Node"))?;
        Some(self.controller.get_or_init(|| self.owner(owner)))
    }

    fn reference(&self, owner: &Owner) -> Reference {
        Reference {
            api_version: owner.api_version.clone(),
            kind: owner.kind.clone(),
            namespace: self.subject.namespace.map(str::to_owned),
            name: owner.name.clone(),
        }
    }

    fn owner(&self, owner: &Owner) -> Found {
        let is_replaced = |found: &Shared| matches!((&found.uid, &owner.uid), (Some(actual), Some(named)) if actual != named);
        let mut found = self.get(self.reference(owner))?;
        // Otherwise whoever makes a workload again could have any value held on its Pods, for as
        // long as the cache has the old one.
        if is_replaced(&found)
            && self.settings.rejects_holds()
            && !self.settings.options.disable_cache
        {
            found = self.cluster.get_uncached(&self.reference(owner)).unwrap_or(found);
        }
        if is_replaced(&found) {
            Err(failure(self.reference(owner), Cause::Replaced))
        } else {
            Ok(found)
        }
    }

    pub fn lineage(&self) -> &Lineage {
        self.lineage.get_or_init(|| {
            let mut owners: Vec<Shared> = Vec::new();
            let mut next = self.controller().cloned();
            while let Some(found) = next {
                let found = match found {
                    Ok(found) => found,
                    Err(failure) => return Lineage { owners, gap: Some(failure) },
                };
                owners.push(found.clone());
                next = found.controller.as_ref().map(|owner| {
                    let is_it =
                        |it: &Object<'_>| it.name == owner.name && it.kind == owner.group_kind();
                    if owners.len() == limits::OWNER_CHAIN || owners.iter().any(|seen| is_it(seen))
                    {
                        return Err(failure(self.reference(owner), Cause::EndlessChain));
                    }
                    self.owner(owner)
                });
            }
            Lineage { owners, gap: None }
        })
    }

    /// For a decision that an unread owner could have changed. See [`Self::doubt`].
    pub fn deciding_lineage(&self) -> &Lineage {
        self.decided_by_lineage.set(true);
        self.lineage()
    }

    /// The gap in a lineage that a decision was made on.
    pub fn doubt(&self) -> Option<&LookupFailure> {
        self.lineage.get().filter(|_| self.decided_by_lineage.get())?.gap.as_deref()
    }

    pub fn node(&self, name: &str) -> &Found {
        self.node.get_or_init(|| self.get(Reference::core("Node", None, name)))
    }

    pub fn services(&self) -> Option<&Found<Vec<Shared>>> {
        let namespace = self.subject.namespace?;
        let list =
            || Some(self.cluster.services(namespace)?.map_err(|it| list_failure(namespace, it)));
        self.services.get_or_init(list).as_ref()
    }

    /// `None` without `protectServices`.
    pub fn protected_services(&self) -> Option<&Found<Vec<Shared>>> {
        let namespace =
            self.subject.namespace.filter(|_| self.settings.options.protect_services)?;
        let list =
            || self.cluster.list_services(namespace).map_err(|it| list_failure(namespace, it));
        Some(self.cache.protected_services.get_or_init(list))
    }

    /// The failed reads so far, but for those of owners.
    pub fn failures(&self) -> Vec<Failure> {
        let services = self.services.get().and_then(|found| found.as_ref()?.as_ref().err());
        let [namespace, node] =
            [&self.cache.namespace, &self.node].map(|cell| cell.get()?.as_ref().err());
        [namespace, node, services]
            .into_iter()
            .flatten()
            .map(|it| Failure::Lookup(*it.clone()))
            .collect()
    }
}
