//! How each rule stands to an object, for those who ask why. Admission never needs it.

use propagator_admission::targeting::Fit;
use propagator_admission::{Cluster, Metadata};

use super::attributes::Attributes;
use super::guards;
use super::lookups::{Lookups, NamespaceCache, TargetingView};
use super::rules::{apply, overrides};
use super::sources::{SourceState, Sources};
use crate::settings::{Settings, Source};

/// How the settings stand to one object.
pub struct Trace {
    /// Why no rule acts, if none does.
    pub unserved: Option<Unserved>,
    /// There is one for each rule, in the order of the settings' rules.
    pub rules: Vec<RuleTrace>,
}

/// Why no rule acts on an object.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Unserved {
    BeingDeleted,
    OptedOut,
    NotOptedIn,
}

/// How one rule stands to an object.
pub struct RuleTrace {
    pub fit: Fit,
    /// The name of the object that the rule copies from, and what that holds, if there is one.
    pub source: Option<(String, Metadata<'static>)>,
}

/// Tells for each rule whether it is for the object, and what its source holds.
pub fn trace(settings: &Settings, attributes: Attributes<'_>, cluster: &dyn Cluster) -> Trace {
    let object = attributes.object;
    let cache = NamespaceCache::new(cluster, settings);
    let lookups = Lookups::new(attributes, guards::controller(&attributes), &cache);
    let apply_to_other =
        |other: Attributes<'_>, lookups: &Lookups<'_>| apply(settings, other, lookups);
    let sources = Sources::new(settings, attributes, &lookups, &apply_to_other);
    let mut view = TargetingView::new(&lookups);

    let unserved = match overrides(&settings.options, object).enabled(&mut view) {
        _ if object.is_deleting => Some(Unserved::BeingDeleted),
        Some(false) => Some(Unserved::OptedOut),
        None if settings.options.opt_in => Some(Unserved::NotOptedIn),
        _ => None,
    };
    let source_name = |from| match from {
        Source::Namespace => Some(format!("Namespace {}", lookups.namespace_name()?)),
        Source::Owner => {
            let workload = lookups.lineage().owners.last()?;
            Some(format!("{} {}", workload.kind.name, workload.name))
        }
        Source::Node => Some(format!("Node {}", object.node_name.as_ref()?)),
        Source::Service => Some(format!("Service {}", sources.service_name()?)),
    };
    let mut rules = Vec::new();
    for rule in &settings.rules {
        let fit = rule.fit(object, &mut view);
        let source = match sources.state(rule) {
            SourceState::Read(metadata) => {
                source_name(rule.from).map(|name| (name, metadata.clone().into_owned()))
            }
            _ => None,
        };
        rules.push(RuleTrace { fit, source });
    }
    Trace { unserved, rules }
}
