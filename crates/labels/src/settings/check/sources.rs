//! Refuses a rule whose source does not exist, or cannot serve what the rule is for.

use propagator_admission::{Field, GroupKind};

use super::refusal::{Checked, refuse};
use super::tables;
use crate::settings::entry::{Entry, Origin};
use crate::settings::model::Settings;
use crate::settings::rule::{OnConflict, OnHeld, OnMissing, Rule, Source};

pub(super) fn of_rule(settings: &Settings, rule: &Rule) -> Checked {
    for (path, scope) in ["match", "exclude"].into_iter().zip(&rule.clusters) {
        let Some(scope) = scope else { continue };
        let lacks_name = !scope.names.is_empty() && settings.cluster.name.is_none();
        if lacks_name || settings.cluster.is_unknown() {
            return refuse(
                path,
                "chooses among clusters, so the settings must say which this is: set cluster.name",
            );
        }
    }
    let is_for = |kind| rule.writes_to(&GroupKind::of("v1", kind));
    match rule.from {
        Source::Owner | Source::Node | Source::Service if is_for("Namespace") || is_for("Node") => {
            refuse(
                "from",
                "must be namespace, cluster, table or parent in a rule for Namespaces or Nodes",
            )
        }
        Source::Node | Source::Service if !is_for("Pod") => {
            refuse("match.kinds", "never reaches a Pod, and this source labels only Pods: add Pod")
        }
        Source::Service if rejects(rule) => refuse(
            "from",
            "service works only through sync or the controller, and those cannot reject: \
             use another onConflict, onMissing and onHeld",
        ),
        Source::Table if is_for("Node") => refuse(
            "match.kinds",
            "has Node, which has no namespace to choose a row: split the rule",
        ),
        Source::Table => of_table(settings, rule),
        Source::Parent => of_parent(settings, rule),
        Source::Cluster if settings.cluster.is_unknown() => refuse(
            "from",
            "copies the cluster's labels, and the settings have none: set cluster.labels",
        ),
        _ => Ok(()),
    }
}

fn rejects(rule: &Rule) -> bool {
    rule.on_conflict == OnConflict::Reject
        || rule.on_missing == OnMissing::Reject
        || rule.on_held == OnHeld::Reject
}

fn of_table(settings: &Settings, rule: &Rule) -> Checked {
    let Some(table) = &rule.table else { return Ok(()) };
    tables::exists(settings, &table.name).map_err(|error| error.within("table.name"))?;
    let writes_it =
        |other: &Rule| other.from == Source::Table && other.writes_to_namespaces(&table.by);
    if settings.rules.iter().any(writes_it) {
        return refuse(
            "table.by",
            "is a label that a table writes to Namespaces, so the next update could find another row: \
             join the two tables",
        );
    }
    Ok(())
}

fn of_parent(settings: &Settings, rule: &Rule) -> Checked {
    if settings.parent_label.is_none() {
        return refuse(
            "from",
            "parent needs the label that names a namespace's parent: set parentLabel",
        );
    }
    if !rule.r#match.kinds.iter().all(|kind| kind.fits(&GroupKind::of("v1", "Namespace"))) {
        return refuse(
            "match.kinds",
            "has more than Namespace, and a parent labels only Namespaces: \
             let a second rule copy from the namespace",
        );
    }
    Ok(())
}

/// Returns the reason when the rule's source can never serve this entry.
pub(super) fn entry_problem(
    settings: &Settings,
    rule: &Rule,
    entry: &Entry,
) -> Option<&'static str> {
    let is_for_namespaces_or_nodes =
        rule.r#match.kinds.iter().any(|kind| kind.as_kind().is_namespace_or_node());
    let writes_the_parent = settings
        .parent_label
        .as_ref()
        .is_some_and(|key| entry.covers(Field::Labels, key) && rule.writes_to_namespaces(key));
    match (rule.from, &entry.origin) {
        (Source::Namespace, Origin::Copied { .. }) if is_for_namespaces_or_nodes => Some(
            "is copied from a namespace, and Namespaces and Nodes have none: \
             give a constant value, use another from, or split the rule",
        ),
        (Source::Cluster, Origin::Copied { field: Field::Annotations, .. }) => {
            Some("is copied from an annotation, and a cluster has only labels: use fromLabel")
        }
        _ if writes_the_parent => {
            Some("is the parentLabel, so the next update could find another parent: remove it")
        }
        _ => None,
    }
}
