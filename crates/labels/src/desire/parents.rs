//! A Namespace's parent, as it will be once it has inherited from its own parents.

use propagator_admission::{
    Cause, Cluster, LookupFailure, Metadata, Object, Reference, Shared, limits,
};

use crate::attributes::{Attributes, Operation, User};
use crate::lookups::{ApplyToOther, Found, Lookups, NamespaceCache};
use crate::settings::Settings;

/// Returns the name of the parent that a Namespace names.
pub(crate) fn parent_name<'o>(settings: &Settings, namespace: &'o Object<'_>) -> Option<&'o str> {
    let key = settings.parent_label.as_ref()?;
    namespace.metadata().labels.get(key).filter(|name| !name.is_empty())
}

/// The namespaces above one, nearest first.
struct Ancestors {
    namespaces: Vec<Shared>,
    /// Why the last of them cannot inherit. That is its own error, and not that of those below it.
    gap: Option<Box<LookupFailure>>,
}

/// Returns what the parent of `child` hands down. The child must name a parent.
pub(crate) fn handed_down(
    settings: &Settings,
    child: &Object<'_>,
    cluster: &dyn Cluster,
    apply: ApplyToOther<'_>,
) -> Found<Metadata<'static>> {
    let Ancestors { namespaces, gap } = ancestors(settings, child, cluster)?;
    let mut above = gap.map_or_else(|| Ok(Metadata::default()), Err);
    for namespace in namespaces.iter().rev() {
        let operation = Operation::Stored { write_templates: false };
        let attributes =
            Attributes { object: namespace, namespace: None, operation, user: User::Trusted };
        let cache = NamespaceCache::new(cluster);
        cache.parent.get_or_init(|| above);
        let decision = apply(attributes, &Lookups::new(attributes, &cache));
        let planned = decision.planned_metadata(namespace);
        above = Ok(settings.without_disallowed(&planned).into_owned());
    }
    above
}

fn ancestors(settings: &Settings, child: &Object<'_>, cluster: &dyn Cluster) -> Found<Ancestors> {
    let mut namespaces: Vec<Shared> = Vec::new();
    while let Some(name) = parent_name(settings, namespaces.last().map_or(child, |last| last)) {
        let target = Reference::core("Namespace", None, name);
        let failure = |cause| Box::new(LookupFailure { target: target.clone(), cause });
        if name == child.name {
            return Err(failure(Cause::EndlessChain));
        }
        if let Some(start_of_cycle) = namespaces.iter().position(|seen| seen.name == name) {
            namespaces.truncate(start_of_cycle + 1);
            return Ok(Ancestors { namespaces, gap: Some(failure(Cause::EndlessChain)) });
        }
        if namespaces.len() == limits::PARENT_CHAIN {
            return Err(failure(Cause::EndlessChain));
        }
        match cluster.get(&target) {
            Ok(namespace) => namespaces.push(namespace),
            Err(cause) => return Ok(Ancestors { namespaces, gap: Some(failure(cause)) }),
        }
    }
    Ok(Ancestors { namespaces, gap: None })
}
