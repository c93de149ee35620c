//! Adds assessments up to a cluster's report.

use std::collections::BTreeMap;
use std::sync::Arc;

use propagator_admission::Field;
use propagator_kubernetes::store::{Item, ObjectKey, Store};
use propagator_kubernetes::{Loaded, Scope, Unlisted};
use propagator_labels::settings::Rule;
use propagator_labels::{Settings, self_service};
use propagator_packing::Pool;

use super::counts::{Condition, condition_by_rule};
use super::crowding::excess_of;
use super::deploys::refused_deploys;
use super::sources::look_for_sources;
use super::{
    ClusterReport, Counts, CrowdedWorkload, Details, Group, NamespaceReport, RuleReport, RuleState,
};
use crate::coverage::{KeyReport, Sample, Samples};
use crate::sources::namespaces;
use crate::{Assessment, Session};

/// Assesses every loaded object, and adds the results up.
pub async fn survey(session: &Session, loaded: Loaded, concurrency: usize) -> ClusterReport {
    survey_with(session, loaded, concurrency, |_, _, _| {}).await
}

/// Does what [`survey`] does, and shows `observe` each assessment, the replicas that it holds for,
/// and the group that they have joined.
pub async fn survey_with(
    session: &Session,
    loaded: Loaded,
    concurrency: usize,
    mut observe: impl FnMut(&Assessment, &[Arc<Item>], &Group),
) -> ClusterReport {
    let settings = &*session.policy.settings;
    let mut tally = Tally::new(settings);

    session
        .assess_all(&loaded.targets, concurrency, |assessment, replicas| {
            tally.add(assessment, replicas, &session.cache.store());
            if let Some(group) = tally.groups.last() {
                observe(assessment, replicas, group);
            }
        })
        .await;

    let mut keys: Vec<KeyReport> = tally.samples.by_key(settings).collect();
    look_for_sources(session, &loaded.scope, &mut keys).await;
    let refused_deploys = refused_deploys(session, &loaded.targets).await;
    let store = session.cache.store();
    let context = session.api.as_ref().map(|api| api.context.clone()).unwrap_or_default();
    ClusterReport {
        choices: self_service_choices(&store),
        keys,
        refused_deploys,
        excluded_namespaces: excluded_namespaces(session, &loaded.scope, &store),
        scope: Some(loaded.scope),
        settings: session.policy.written.clone(),
        ..tally.finish(context, loaded.skipped, loaded.unlisted)
    }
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

struct Tally<'s> {
    settings: &'s Settings,
    totals: Counts,
    namespaces: BTreeMap<Arc<str>, Counts>,
    /// These stand in the order of the settings' rules.
    rules: Vec<Counts>,
    groups: Vec<Group>,
    details: Pool<Details>,
    samples: Samples,
    holds: BTreeMap<&'static str, usize>,
    unnamed_keys: BTreeMap<String, usize>,
    crowded: BTreeMap<ObjectKey, CrowdedWorkload>,
    invalid_namespaces: usize,
    pinned_pods: usize,
}

/// Whether a guard keeps a value on this Pod that its rule would replace or remove.
fn is_pinned_pod(assessment: &Assessment) -> bool {
    let item = &assessment.item;
    let mut held = assessment.decision.keys.iter().filter(|step| step.guard().is_some());
    item.key.kind.is("", "Pod") && held.any(|step| step.current(&item.object()).is_some())
}

impl<'s> Tally<'s> {
    fn new(settings: &'s Settings) -> Self {
        let rules = vec![Counts::default(); settings.rules.len()];
        Self {
            settings,
            totals: Counts::default(),
            namespaces: BTreeMap::new(),
            rules,
            groups: Vec::new(),
            details: Pool::default(),
            samples: Samples::default(),
            holds: BTreeMap::new(),
            unnamed_keys: BTreeMap::new(),
            crowded: BTreeMap::new(),
            invalid_namespaces: 0,
            pinned_pods: 0,
        }
    }

    fn add(&mut self, assessment: &Assessment, replicas: &[Arc<Item>], store: &Store) {
        let count = replicas.len();
        if let Some(sample) = Sample::of(assessment, self.settings) {
            self.samples.add_replicas(&sample, replicas);
        }

        for reason in assessment.hold_reasons() {
            *self.holds.entry(reason).or_default() += count;
        }

        for key in &assessment.decision.unnamed_keys {
            *self.unnamed_keys.entry(key.clone()).or_default() += count;
        }

        if !assessment.decision.breaches.is_empty() {
            self.invalid_namespaces += count;
        }

        if is_pinned_pod(assessment) {
            self.pinned_pods += count;
        }

        let condition = Condition::of(assessment);
        let namespace = assessment.item.key.namespace.clone();
        self.totals.add(condition, count);
        self.namespaces.entry(namespace).or_default().add(condition, count);
        for (rule, condition) in condition_by_rule(assessment) {
            self.rules[rule].add(condition, count);
        }
        self.add_to_group(assessment, replicas, store);
        self.add_if_crowded(assessment, count, store);
    }

    fn add_if_crowded(&mut self, assessment: &Assessment, pods: usize, store: &Store) {
        let Some((labels, propagated)) = excess_of(assessment) else { return };
        let entry = self.crowded.entry(store.workload_of(&assessment.item));
        let crowded = entry.or_insert_with_key(|workload| CrowdedWorkload {
            namespace: workload.namespace.to_string(),
            kind: workload.kind.name.to_string(),
            name: workload.name.to_string(),
            pods: 0,
            labels,
            propagated,
        });
        crowded.pods += pods;
    }

    /// Objects arrive in order, so only the last group can be theirs.
    fn add_to_group(&mut self, assessment: &Assessment, replicas: &[Arc<Item>], store: &Store) {
        let resource = &assessment.item.resource;
        let workload = store.workload_of(&assessment.item);
        let details = self.details.share(Details::of(assessment, self.settings));
        let names = replicas.iter().map(|replica| replica.key.name.clone());
        if let Some(last) = self.groups.last_mut()
            && last.workload == workload
            && last.resource == *resource
            && Arc::ptr_eq(&last.details, &details)
        {
            last.names.extend(names);
        } else {
            let names = names.collect();
            self.groups.push(Group { resource: resource.clone(), workload, names, details });
        }
    }

    fn finish(self, context: String, skipped: usize, unlisted: Vec<Unlisted>) -> ClusterReport {
        let complete = unlisted.is_empty();
        let namespaces = self.namespaces.into_iter().map(|(name, counts)| NamespaceReport {
            name: name.to_string(),
            counts: counts.finish(complete),
        });
        let counted_rules = self.settings.rules.iter().zip(self.rules);
        let rules = counted_rules
            .map(|(rule, counts)| rule_report(rule, counts.finish(complete), complete));
        ClusterReport {
            context,
            error: None,
            complete,
            unlisted,
            with_held_keys: self.totals.with_held_keys,
            totals: self.totals.finish(complete),
            skipped,
            namespaces: namespaces.collect(),
            rules: rules.collect(),
            groups: self.groups,
            holds: self.holds,
            unnamed_keys: self.unnamed_keys,
            crowded_workloads: self.crowded.into_values().collect(),
            pinned_pods: self.pinned_pods,
            invalid_namespaces: self.invalid_namespaces,
            ..ClusterReport::default()
        }
    }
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
