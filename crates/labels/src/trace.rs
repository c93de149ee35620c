//! How each rule stands to an object, for those who ask why. Admission never needs it.

use propagator_admission::targeting::Fit;
use propagator_admission::{Cluster, Metadata};

use crate::attributes::Attributes;
use crate::desire::{SourceState, Sources, parent_name};
use crate::evaluate::apply;
use crate::lookups::{Lookups, NamespaceCache, TargetingView};
use crate::select::overrides;
use crate::settings::{Rule, Settings, Source, TableSource};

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
    /// For a rule with a table, the row that the namespace names, whether the table has it or not.
    pub row: Option<String>,
}

/// Tells for each rule whether it is for the object, and what its source holds.
pub fn trace(settings: &Settings, attributes: Attributes<'_>, cluster: &dyn Cluster) -> Trace {
    let object = attributes.object;
    let cache = NamespaceCache::new(cluster);
    let lookups = Lookups::new(attributes, &cache);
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
    let row_name = |table: &TableSource| match sources.chooser_of_rows() {
        SourceState::Read(namespace) => namespace.labels.get(&table.by),
        _ => None,
    };
    let source_name = |rule: &Rule| match rule.from {
        Source::Namespace => Some(format!("Namespace {}", lookups.namespace_name()?)),
        Source::Owner => {
            let workload = lookups.lineage().owners.last()?;
            Some(format!("{} {}", workload.kind.name, workload.name))
        }
        Source::Node => Some(format!("Node {}", object.node_name.as_ref()?)),
        Source::Service => Some(format!("Service {}", sources.first_selecting(rule)?.name)),
        Source::Table => {
            let table = rule.table.as_ref()?;
            Some(format!("row {} of table {}", row_name(table)?, table.name))
        }
        Source::Parent => Some(format!("Namespace {}", parent_name(settings, object)?)),
        Source::Cluster => Some(match &settings.cluster.name {
            Some(name) => format!("cluster {name}"),
            None => "the cluster".to_owned(),
        }),
    };
    let mut rules = Vec::new();
    for (index, rule) in settings.rules.iter().enumerate() {
        let fit = rule.fit(object, &mut view);
        let source = match sources.state(index) {
            SourceState::Read(metadata) => {
                source_name(rule).map(|name| (name, metadata.clone().into_owned()))
            }
            _ => None,
        };
        let row = rule.table.as_ref().and_then(row_name).map(str::to_owned);
        rules.push(RuleTrace { fit, source, row });
    }
    Trace { unserved, rules }
}
