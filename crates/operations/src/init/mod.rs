//! Reads a cluster that has no policy yet, and proposes settings for it. It writes nothing.

mod keys;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use anyhow::{bail, ensure};
use propagator_admission::Map;
use propagator_kubernetes::Scope;
use propagator_kubernetes::api::Api;
use propagator_kubernetes::store::{Item, Store};
use propagator_kubernetes::usage::{Quantity, Usage};
use serde_json::{Value, json};

pub use self::keys::Key;
use crate::sources::namespaces;
use crate::{Assessment, Difference, Policy, Session};

pub struct Proposal {
    pub settings: Value,
    /// How many namespaces the chart would serve, and the CPU that their Pods request.
    pub namespaces: usize,
    pub cpu: Quantity,
    pub keys: Vec<(Key, Found)>,
}

/// What the cluster has under one key.
#[derive(Default)]
pub struct Found {
    /// The CPU that is requested in the namespaces that have the key.
    pub cpu: Quantity,
    /// Each value, with the namespaces that hand it down.
    pub values: BTreeMap<String, BTreeSet<String>>,
    pub namespaces_without: BTreeSet<String>,
    /// The workloads whose own value would be replaced, and those on which a guard would keep it.
    pub overwritten: BTreeSet<String>,
    pub held: BTreeSet<String>,
    /// The workloads, Services, NetworkPolicies and budgets that select on the key.
    pub selecting: BTreeSet<String>,
}

/// # Errors
///
/// Fails if the cluster cannot be read in full, or if no namespace has such a key.
pub async fn propose(api: Api, concurrency: usize) -> anyhow::Result<Proposal> {
    // Any key will do for a start: the store keeps all labels.
    let mut session = Session::new(Some(api), policy_of(&json!({"propagatedLabels": ["team"]}))?);
    let loaded = session.load(session.kinds(&Scope::default()).await?, concurrency).await?;
    if let Some(unlisted) = loaded.unlisted.first() {
        bail!("{unlisted}");
    }
    let is_served =
        |item: &&Arc<Item>| session.policy.namespace_selector.matches(&item.packed.labels());
    let served: Vec<Arc<Item>> =
        namespaces(&session.cache.store()).filter(is_served).cloned().collect();
    let labels: Vec<Map<'_>> = served.iter().map(|namespace| namespace.packed.labels()).collect();
    let keys = keys::keys_of(&labels);
    ensure!(
        !keys.is_empty(),
        "no namespace has a label that looks like a team's or a payer's. \
         Give one a label, as in: kubectl label namespace NAME cost-center=VALUE"
    );

    let mut proposal = Proposal {
        settings: keys::settings_for(&keys),
        namespaces: served.len(),
        cpu: Quantity::ZERO,
        keys: keys.into_iter().map(|key| (key, Found::default())).collect(),
    };
    for (namespace, labels) in served.iter().zip(&labels) {
        proposal.add_namespace(&namespace.key.name, labels, &session.cache.store());
    }
    session.policy = policy_of(&proposal.settings)?;
    let note = |assessment: &Assessment, _: &[Arc<Item>]| {
        proposal.add_effect(assessment, &session.cache.store())
    };
    session.assess_all(&loaded.targets, concurrency, note).await;
    Ok(proposal)
}

fn policy_of(settings: &Value) -> anyhow::Result<Arc<Policy>> {
    Ok(Arc::new(Policy::read(&json!({"settings": settings}))?))
}

impl Proposal {
    fn add_namespace(&mut self, name: &str, labels: &Map<'_>, store: &Store) {
        let mut usage = Usage::default();
        for item in store.in_namespace(name) {
            if let Some(requested) = item.usage.as_ref().filter(|_| !item.is_waiting) {
                usage.add(requested);
            }
            self.add_selectors(item);
        }
        self.cpu = self.cpu.plus(usage.cpu);
        for (key, found) in &mut self.keys {
            match key.value_in(labels) {
                Some(value) => {
                    found.cpu = found.cpu.plus(usage.cpu);
                    found.values.entry(value.to_owned()).or_default().insert(name.to_owned());
                }
                None if usage.pods > 0 => drop(found.namespaces_without.insert(name.to_owned())),
                None => {}
            }
        }
    }

    fn add_selectors(&mut self, item: &Item) {
        // What a workload hands down is told once, for the workload.
        if item.key.is_pod() || item.packed.controller().is_some() {
            return;
        }
        let object = item.object();
        for (key, found) in &mut self.keys {
            let of_dependents = item.pod_selectors().iter().flat_map(|selector| selector.keys());
            let own = object.selector().into_iter().flat_map(|selector| selector.keys());
            let placements = object.places().iter().flat_map(|place| &place.placement);
            let mut selected =
                of_dependents.chain(own).chain(placements.flat_map(|selector| selector.keys()));
            if selected
                .any(|selected| key.spellings.iter().any(|(spelling, _)| spelling == selected))
            {
                found.selecting.insert(item.key.to_string());
            }
        }
    }

    fn add_effect(&mut self, assessment: &Assessment, store: &Store) {
        for (index, difference) in &assessment.differences {
            let step = &assessment.decision.keys[*index];
            let Some((_, found)) = self.keys.iter_mut().find(|(key, _)| key.name() == step.key)
            else {
                continue;
            };
            let workloads = match difference {
                Difference::Conflicting => &mut found.overwritten,
                Difference::Held if !step.place.is_template() => &mut found.held,
                _ => continue,
            };
            workloads.insert(store.workload_of(&assessment.item).to_string());
        }
    }
}
