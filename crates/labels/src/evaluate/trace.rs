//! How each rule stands to an object, for those who ask why. Admission never needs it.

use propagator_admission::targeting::{Fit, Overrides};
use propagator_admission::{Cluster, Metadata};

use super::attributes::Attributes;
use super::guards;
use super::lookups::{Lookups, NamespaceCache, TargetingView};
use super::rules::{OVERRIDES, apply};
use super::sources::{SourceState, Sources};
use crate::settings::{Settings, Source};

pub struct Trace {
    /// Why no rule acts, if none does.
    pub unserved: Option<Unserved>,
    /// In the order of the settings' rules.
    pub rules: Vec<RuleTrace>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Unserved {
    BeingDeleted,
    OptedOut,
    NotOptedIn,
}

pub struct RuleTrace {
    pub fit: Fit,
    /// The name of the object that it copies from, and what that holds. `None` without one.
    pub source: Option<(String, Metadata<'static>)>,
}

pub fn trace(settings: &Settings, attributes: Attributes<'_>, cluster: &dyn Cluster) -> Trace {
    let (object, options, cache) =
        (attributes.object, &settings.options, NamespaceCache::new(cluster, settings));
    let lookups = Lookups::new(attributes, guards::controller(&attributes), &cache);
    let apply_to_other =
        |other: Attributes<'_>, lookups: &Lookups<'_>| apply(settings, other, lookups);
    let (sources, mut view) = (
        Sources::new(settings, attributes, &lookups, &apply_to_other),
        TargetingView::new(&lookups),
    );
    let unserved = match Overrides::new(
        &OVERRIDES,
        options.opt_in,
        &options.allow_overrides,
        object.metadata(),
    )
    .enabled(&mut view)
    {
        _ if object.is_deleting => Some(Unserved::BeingDeleted),
        Some(false) => Some(Unserved::OptedOut),
        None if options.opt_in => Some(Unserved::NotOptedIn),
        _ => None,
    };
    let name = |from| match from {
        Source::Namespace => lookups.namespace_name().map(|name| format!("Namespace {name}")),
        Source::Owner => {
            lookups.lineage().owners.last().map(|it| format!("{} {}", it.kind.name, it.name))
        }
        Source::Node => object.node_name.as_ref().map(|name| format!("Node {name}")),
        Source::Service => sources.service_name().map(|name| format!("Service {name}")),
    };
    let rules = settings.rules.iter().map(|rule| RuleTrace {
        fit: rule.fit(object, &mut view),
        source: match sources.state(rule) {
            SourceState::Read(metadata) => name(rule.from).zip(Some(metadata.clone().into_owned())),
            _ => None,
        },
    });
    Trace { unserved, rules: rules.collect() }
}
