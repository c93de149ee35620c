//! Adds assessments up to a cluster's report.

use std::collections::BTreeMap;
use std::sync::Arc;

use futures::{StreamExt, stream};
use propagator_admission::{Field, GroupKind};
use propagator_kubernetes::store::{Item, Store};
use propagator_kubernetes::{Loaded, Unlisted};
use propagator_labels::settings::Rule;
use propagator_labels::{Settings, self_service};
use propagator_packing::Pool;

use super::{ClusterReport, Counts, Details, Group, NamespaceReport, RuleReport, RuleState};
use crate::coverage::{Sample, Samples};
use crate::{Assessment, Role, Session, State};

pub async fn survey(session: &Session, loaded: Loaded, concurrency: usize) -> ClusterReport {
    let mut tally = Tally::new(&session.policy.settings);
    let runs = session.replicas(&loaded.targets);
    let mut assessed = stream::iter(0..runs.len())
        .map(|at| session.assess(&runs[at][0], Role::Stored))
        .buffered(concurrency)
        .zip(stream::iter(&runs));
    while let Some((assessment, replicas)) = assessed.next().await {
        tally.add(&assessment, replicas, &session.cache.store());
    }
    let context = session.api.as_ref().map(|api| api.context.clone()).unwrap_or_default();
    let mut keys = Vec::from_iter(tally.samples.by_key(tally.settings));
    keys.iter_mut().for_each(|key| key.look_for_source(tally.settings, &session.cache.store()));
    let choice = |it: &Arc<Item>| {
        Some((
            it.key.name.to_string(),
            it.object().metadata().annotations.get(self_service::ANNOTATION)?.to_owned(),
        ))
    };
    let choices = session
        .cache
        .store()
        .of_kind(GroupKind::of("v1", "Namespace"), None)
        .filter_map(choice)
        .collect();
    ClusterReport {
        choices,
        keys,
        settings: session.policy.written.clone(),
        ..tally.finish(context, loaded.skipped, loaded.unlisted.clone())
    }
}

struct Tally<'s> {
    settings: &'s Settings,
    totals: Counts,
    namespaces: BTreeMap<Arc<str>, Counts>,
    /// In the order of the settings' rules.
    rules: Vec<Counts>,
    groups: Vec<Group>,
    details: Pool<Details>,
    samples: Samples,
    holds: BTreeMap<&'static str, usize>,
    with_held_keys: usize,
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
            with_held_keys: 0,
        }
    }

    fn add(&mut self, assessment: &Assessment, replicas: &[Arc<Item>], store: &Store) {
        let count = replicas.len();
        Sample::of(assessment, self.settings).inspect(|sample| self.samples.add(sample, count));
        let reasons = assessment.hold_reasons();
        self.with_held_keys += count * usize::from(!reasons.is_empty());
        reasons.into_iter().for_each(|reason| *self.holds.entry(reason).or_default() += count);
        let (state, decision) = (assessment.state(), &assessment.decision);
        self.totals.add(state, count);
        self.namespaces.entry(assessment.item.key.namespace.clone()).or_default().add(state, count);

        let mut by_rule = BTreeMap::from_iter(
            decision.keys.iter().filter_map(|key| Some((key.rule?, State::UpToDate))),
        );
        for (index, difference) in &assessment.differences {
            if let Some(state) = decision.keys[*index].rule.and_then(|rule| by_rule.get_mut(&rule))
            {
                *state = difference.state().max(*state);
            }
        }
        by_rule.extend(decision.failed_rules.iter().map(|rule| (*rule, State::Failed)));
        for (rule, state) in by_rule {
            self.rules[rule].add(state, count);
        }
        let (item, details) =
            (&assessment.item, self.details.share(Details::of(assessment, self.settings)));
        let (workload, names) =
            (store.workload_of(item), replicas.iter().map(|it| it.key.name.clone()));
        match self.groups.last_mut() {
            Some(last)
                if (&last.workload, &last.resource) == (&workload, &item.resource)
                    && Arc::ptr_eq(&last.details, &details) =>
            {
                last.names.extend(names)
            }
            _ => self.groups.push(Group {
                resource: item.resource.clone(),
                workload,
                names: names.collect(),
                details,
            }),
        }
    }

    fn finish(self, context: String, skipped: usize, unlisted: Vec<Unlisted>) -> ClusterReport {
        let complete = unlisted.is_empty();
        let namespaces = self.namespaces.into_iter().map(|(name, counts)| NamespaceReport {
            name: name.to_string(),
            counts: counts.finish(complete),
        });
        let rules = self
            .settings
            .rules
            .iter()
            .zip(self.rules)
            .map(|(rule, counts)| rule_report(rule, counts.finish(complete), complete));
        ClusterReport {
            context,
            error: None,
            complete,
            unlisted,
            totals: self.totals.finish(complete),
            skipped,
            namespaces: namespaces.collect(),
            rules: rules.collect(),
            groups: self.groups,
            holds: self.holds,
            with_held_keys: self.with_held_keys,
            ..ClusterReport::default()
        }
    }
}

fn rule_report(rule: &Rule, counts: Counts, is_complete: bool) -> RuleReport {
    let keys = |field| {
        rule.entries
            .iter()
            .filter(|entry| entry.field == field)
            .map(|entry| entry.key.as_str().to_owned())
            .collect()
    };
    let state = match () {
        () if rule.suspend => RuleState::Suspended,
        () if counts.failed > 0 || !is_complete => RuleState::Failed,
        () if counts.drifting > 0 => RuleState::Propagating,
        () => RuleState::Completed,
    };
    let (name, from) = (rule.name.clone(), format!("{:?}", rule.from).to_lowercase());
    RuleReport {
        name,
        state,
        priority: rule.priority,
        from,
        labels: keys(Field::Labels),
        annotations: keys(Field::Annotations),
        counts,
    }
}

impl Counts {
    fn add(&mut self, state: State, count: usize) {
        self.objects += count * usize::from(state != State::Unaffected);
        *match state {
            State::Unaffected => &mut self.unaffected,
            State::UpToDate => &mut self.up_to_date,
            State::PendingRollout => &mut self.pending_rollout,
            State::Held => &mut self.held,
            State::Drifting => &mut self.drifting,
            State::Failed => &mut self.failed,
        } += count;
    }

    /// Rounded down, so that 100 means all.
    fn finish(self, is_complete: bool) -> Self {
        let covered = self.objects - self.drifting - self.failed;
        Self { coverage: (100 * covered).checked_div(self.objects).filter(|_| is_complete), ..self }
    }
}
