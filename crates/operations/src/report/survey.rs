//! Asks the ledger for a cluster's report.

use std::collections::BTreeMap;
use std::sync::Arc;

use propagator_admission::Field;
use propagator_kubernetes::store::{Item, Store};
use propagator_kubernetes::{Loaded, Scope};
use propagator_labels::self_service;
use propagator_labels::settings::Rule;

use super::crowding::Crowding;
use super::deploys::refused_deploys;
use super::sources::look_for_sources;
use super::twins::twin_keys;
use super::{ClusterReport, Group, NamespaceReport, RuleReport, RuleState};
use crate::ledger::{Books, Counts, KeyReport, Refusals};
use crate::sources::namespaces;
use crate::{Assessment, Session, State};

/// Assesses every loaded object, and adds the results up. The report keeps no object alive.
pub async fn survey(
    session: &Session,
    loaded: Loaded,
    refusals: &Refusals,
    concurrency: usize,
) -> ClusterReport {
    let (report, books) = survey_with_books(session, loaded, refusals, concurrency).await;
    let differing =
        books.entries.into_iter().filter(|entry| entry.fact.details.state > State::UpToDate);
    ClusterReport { groups: differing.map(|entry| Group::of(&entry)).collect(), ..report }
}

/// Does what [`survey`] does, and returns the books in place of the report's `groups`.
pub async fn survey_with_books(
    session: &Session,
    loaded: Loaded,
    refusals: &Refusals,
    concurrency: usize,
) -> (ClusterReport, Books) {
    let settings = &*session.policy.settings;
    let mut crowding = Crowding::default();
    let observe = |assessment: &Assessment, replicas: &[Arc<Item>]| {
        crowding.add(assessment, replicas.len(), &session.cache.store());
    };
    let books = Books::take(session, &loaded, refusals, concurrency, observe).await;
    let ledger = &books.ledger;

    let mut keys: Vec<KeyReport> = ledger.by_key(settings).collect();
    look_for_sources(session, &loaded.scope, &mut keys).await;
    let refused_deploys = refused_deploys(session, &loaded.targets).await;

    let complete = loaded.unlisted.is_empty();
    let totals = ledger.totals().finish(complete);
    let namespaces = ledger.by_namespace().into_iter().map(|(name, counts)| NamespaceReport {
        name: name.to_string(),
        counts: counts.finish(complete),
    });
    let mut by_rule = ledger.by_rule();
    let rules = settings.rules.iter().enumerate().map(|(index, rule)| {
        rule_report(rule, by_rule.remove(&index).unwrap_or_default().finish(complete), complete)
    });
    let unnamed_keys = ledger.group_by(|fact| &fact.unnamed_keys).into_iter();
    let store = session.cache.store();
    let report = ClusterReport {
        context: session.api.as_ref().map(|api| api.context.clone()).unwrap_or_default(),
        error: None,
        complete,
        unlisted: loaded.unlisted,
        excluded_namespaces: excluded_namespaces(session, &loaded.scope, &store),
        scope: Some(loaded.scope),
        settings: session.policy.written.clone(),
        twin_keys: twin_keys(&keys, &books.entries),
        keys,
        with_held_keys: totals.with_held_keys,
        totals,
        pinned_pods: ledger.count(|fact| fact.is_pinned),
        invalid_namespaces: ledger.count(|fact| fact.states.contains(&State::Invalid)),
        holds: ledger.holds(),
        unnamed_keys: unnamed_keys.map(|(key, sum)| (key.clone(), sum.objects)).collect(),
        skipped: loaded.skipped,
        choices: self_service_choices(&store),
        namespaces: namespaces.collect(),
        rules: rules.collect(),
        refused_deploys,
        crowded_workloads: crowding.finish(),
        groups: Vec::new(),
    };
    (report, books)
}

fn excluded_namespaces(session: &Session, scope: &Scope, store: &Store) -> Vec<String> {
    let is_excluded = |namespace: &&Arc<Item>| {
        scope.namespace.as_ref().is_none_or(|name| **name == *namespace.key.name)
            && !session.policy.namespace_selector.matches(&namespace.packed.labels())
    };
    namespaces(store).filter(is_excluded).map(|namespace| namespace.key.name.to_string()).collect()
}

/// Returns the self-service annotation of each namespace that has one.
fn self_service_choices(store: &Store) -> BTreeMap<String, String> {
    let mut choices = BTreeMap::new();
    for namespace in namespaces(store) {
        let object = namespace.object();
        if let Some(choice) = object.metadata().annotations.get(self_service::ANNOTATION) {
            choices.insert(namespace.key.name.to_string(), choice.to_owned());
        }
    }
    choices
}

fn rule_report(rule: &Rule, counts: Counts, is_complete: bool) -> RuleReport {
    let keys_in = |field| {
        let entries = rule.entries.iter().filter(|entry| entry.field == field);
        entries.map(|entry| entry.key.as_str().to_owned()).collect()
    };
    let state = if rule.suspend {
        RuleState::Suspended
    } else if counts.failed > 0 || !is_complete {
        RuleState::Failed
    } else if counts.drifting > 0 {
        RuleState::Propagating
    } else {
        RuleState::Completed
    };
    RuleReport {
        name: rule.name.clone(),
        state,
        priority: rule.priority,
        from: format!("{:?}", rule.from).to_lowercase(),
        labels: keys_in(Field::Labels),
        annotations: keys_in(Field::Annotations),
        counts,
    }
}
