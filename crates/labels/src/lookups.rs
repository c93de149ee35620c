//! Reads the objects around an object: only when asked, and each at most once.

use std::cell::OnceCell;

use propagator_admission::targeting::Surroundings;
use propagator_admission::{
    Cause, Cluster, LookupFailure, Metadata, Owner, Reference, Shared, limits,
};

use crate::attributes::Attributes;
use crate::decision::{Decision, Failure};

/// The result of a look-up. Its failure is large and rare, so it is boxed.
pub(crate) type Found<T = Shared> = Result<T, Box<LookupFailure>>;

/// Applies the same settings to another object of the same request.
pub(crate) type ApplyToOther<'a> = &'a dyn Fn(Attributes<'_>, &Lookups<'_>) -> Decision;

fn failure(target: Reference, cause: Cause) -> Box<LookupFailure> {
    Box::new(LookupFailure { target, cause })
}

fn list_failure(namespace: &str, cause: Cause) -> Box<LookupFailure> {
    failure(Reference::core("Service", Some(namespace), Reference::EVERY_NAME), cause)
}

fn failure_in<T>(found: Option<&Found<T>>) -> Option<&LookupFailure> {
    found?.as_ref().err().map(Box::as_ref)
}

/// What is read of a namespace. One request shares it among the object, its workload and its Pods.
pub(crate) struct NamespaceCache<'a> {
    pub cluster: &'a dyn Cluster,
    namespace: OnceCell<Found>,
    /// The namespace without the values that `namespaceLabels` does not allow.
    pub allowed: OnceCell<Metadata<'static>>,
    /// What its parent hands down, if the request is for the Namespace itself.
    pub parent: OnceCell<Found<Metadata<'static>>>,
}

impl<'a> NamespaceCache<'a> {
    pub fn new(cluster: &'a dyn Cluster) -> Self {
        Self {
            cluster,
            namespace: OnceCell::new(),
            allowed: OnceCell::new(),
            parent: OnceCell::new(),
        }
    }
}

/// What has been read for the decision on one object.
pub(crate) struct Lookups<'a> {
    pub cache: &'a NamespaceCache<'a>,
    /// This is false while a Namespace is evaluated to learn which rows it will name.
    pub reads_tables: bool,
    attributes: Attributes<'a>,
    owner_reference: Option<&'a Owner>,
    controller: OnceCell<Found>,
    lineage: OnceCell<Lineage>,
    node: OnceCell<Found>,
    services: OnceCell<Option<Found<Vec<Shared>>>>,
}

/// The owners above an object, nearest first.
#[derive(Default)]
pub(crate) struct Lineage {
    pub owners: Vec<Shared>,
    /// Why `owners` stops short of the top.
    pub gap: Option<Box<LookupFailure>>,
}

impl<'a> Lookups<'a> {
    pub fn new(attributes: Attributes<'a>, cache: &'a NamespaceCache<'a>) -> Self {
        Self {
            cache,
            reads_tables: true,
            attributes,
            owner_reference: attributes.controller(),
            controller: OnceCell::new(),
            lineage: OnceCell::new(),
            node: OnceCell::new(),
            services: OnceCell::new(),
        }
    }

    /// Sets the owners in advance, for an object whose owners do not exist yet.
    pub fn with_lineage(self, lineage: Lineage) -> Self {
        let controller = match lineage.owners.first() {
            Some(owner) => OnceCell::from(Ok(owner.clone())),
            None => OnceCell::new(),
        };
        Self { controller, lineage: OnceCell::from(lineage), ..self }
    }

    fn get(&self, target: Reference) -> Found {
        self.cache.cluster.get(&target).map_err(|cause| failure(target, cause))
    }

    /// A Namespace is its own namespace. Other cluster-wide objects have none.
    pub fn namespace_name(&self) -> Option<&'a str> {
        let object = self.attributes.object;
        if object.kind.is("", "Namespace") { Some(&object.name) } else { self.attributes.namespace }
    }

    pub fn namespace(&self) -> Option<Result<&Metadata<'_>, &LookupFailure>> {
        if self.attributes.object.kind.is("", "Namespace") {
            return Some(Ok(self.attributes.object.metadata()));
        }
        let name = self.attributes.namespace?;
        let found =
            self.cache.namespace.get_or_init(|| self.get(Reference::core("Namespace", None, name)));
        Some(found.as_ref().map(|namespace| namespace.metadata()).map_err(Box::as_ref))
    }

    /// Returns the namespace, if something has read it already.
    pub fn namespace_if_read(&self) -> Option<&Metadata<'_>> {
        let namespace = self.cache.namespace.get()?.as_ref().ok()?;
        Some(namespace.metadata())
    }

    /// Reads the object's controller. Returns `None` if it has none, or if that is the Node of a
    /// static Pod, which is no workload.
    pub fn controller(&self) -> Option<&Found> {
        let owner = self.owner_reference.filter(|owner| !owner.group_kind().is("", "Node"))?;
        Some(self.controller.get_or_init(|| self.owner(owner)))
    }

    fn reference(&self, owner: &Owner) -> Reference {
        Reference {
            api_version: owner.api_version.clone(),
            kind: owner.kind.clone(),
            namespace: self.attributes.namespace.map(str::to_owned),
            name: owner.name.clone(),
        }
    }

    fn owner(&self, owner: &Owner) -> Found {
        let is_replaced = |found: &Shared| match (&found.uid, &owner.uid) {
            (Some(actual), Some(named)) => actual != named,
            _ => false,
        };
        let found = self.get(self.reference(owner))?;
        if is_replaced(&found) {
            Err(failure(self.reference(owner), Cause::Replaced))
        } else {
            Ok(found)
        }
    }

    pub fn lineage(&self) -> &Lineage {
        self.lineage.get_or_init(|| self.read_lineage())
    }

    fn read_lineage(&self) -> Lineage {
        let mut owners: Vec<Shared> = Vec::new();
        let mut next = self.controller().cloned();
        while let Some(found) = next {
            let owner = match found {
                Ok(owner) => owner,
                Err(failure) => return Lineage { owners, gap: Some(failure) },
            };
            owners.push(owner.clone());
            next = owner.controller.as_ref().map(|above| self.next_owner(above, &owners));
        }
        Lineage { owners, gap: None }
    }

    /// Reads `owner`, unless it closes a cycle with those `below` it or makes the chain too long.
    fn next_owner(&self, owner: &Owner, below: &[Shared]) -> Found {
        let is_same = |seen: &Shared| seen.name == owner.name && seen.kind == owner.group_kind();
        if below.len() == limits::OWNER_CHAIN || below.iter().any(is_same) {
            return Err(failure(self.reference(owner), Cause::EndlessChain));
        }
        self.owner(owner)
    }

    pub fn node(&self, name: &str) -> &Found {
        self.node.get_or_init(|| self.get(Reference::core("Node", None, name)))
    }

    /// Lists the namespace's Services for the rules that copy from them. Returns `None` where they
    /// are not served.
    pub fn services(&self) -> Option<&Found<Vec<Shared>>> {
        let namespace = self.attributes.namespace?;
        let list = || {
            let listed = self.cache.cluster.services(namespace)?;
            Some(listed.map_err(|cause| list_failure(namespace, cause)))
        };
        self.services.get_or_init(list).as_ref()
    }

    /// Returns the reads that have failed so far, except those of owners.
    pub fn failures(&self) -> Vec<Failure> {
        let namespace = failure_in(self.cache.namespace.get());
        let node = failure_in(self.node.get());
        let services = failure_in(self.services.get().and_then(Option::as_ref));
        let parent = failure_in(self.cache.parent.get());
        let failures = [namespace, parent, node, services].into_iter().flatten();
        failures.cloned().map(Failure::Lookup).collect()
    }
}

/// The look-ups as targeting sees them. It notes whether targeting went by the owners.
pub(crate) struct TargetingView<'a> {
    lookups: &'a Lookups<'a>,
    /// The gap in the owners that targeting went by. What lies beyond could have changed its result.
    pub lineage_gap: Option<&'a LookupFailure>,
}

impl<'a> TargetingView<'a> {
    pub fn new(lookups: &'a Lookups<'a>) -> Self {
        Self { lookups, lineage_gap: None }
    }
}

impl<'a> Surroundings<'a> for TargetingView<'a> {
    fn namespace_name(&self) -> Option<&'a str> {
        self.lookups.namespace_name()
    }

    fn namespace(&self) -> Option<Result<&'a Metadata<'a>, &'a LookupFailure>> {
        self.lookups.namespace()
    }

    fn owners(&mut self) -> &'a [Shared] {
        let lineage = self.lookups.lineage();
        self.lineage_gap = lineage.gap.as_deref();
        &lineage.owners
    }
}
