//! The Pod's namespace, which is read only when something needs it, and at most once.

use std::cell::OnceCell;

use propagator_admission::targeting::Surroundings;
use propagator_admission::{Cluster, LookupFailure, Metadata, Reference, Shared};

pub(crate) struct Namespace<'a> {
    name: &'a str,
    cluster: &'a dyn Cluster,
    found: OnceCell<Result<Shared, LookupFailure>>,
}

impl<'a> Namespace<'a> {
    pub fn new(name: &'a str, cluster: &'a dyn Cluster) -> Self {
        Self { name, cluster, found: OnceCell::new() }
    }

    pub fn metadata(&self) -> Result<&Metadata<'static>, &LookupFailure> {
        let found = self.found.get_or_init(|| {
            let target = Reference::core("Namespace", None, self.name);
            self.cluster.get(&target).map_err(|cause| LookupFailure { target, cause })
        });
        found.as_ref().map(|namespace| namespace.metadata())
    }

    /// Returns the reason if the namespace was needed and could not be read. It starts no look-up.
    pub fn failure(&self) -> Option<&LookupFailure> {
        self.found.get()?.as_ref().err()
    }
}

impl<'a> Surroundings<'a> for &'a Namespace<'_> {
    fn namespace_name(&self) -> Option<&'a str> {
        Some(self.name)
    }

    fn namespace(&self) -> Option<Result<&'a Metadata<'a>, &'a LookupFailure>> {
        Some(self.metadata())
    }

    fn owners(&mut self) -> &'a [Shared] {
        &[]
    }
}
