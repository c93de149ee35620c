//! One policy at work on one cluster.

mod foresight;
mod kinds;
mod view;

use std::pin::pin;
use std::sync::Arc;
use std::time::SystemTime;

use futures::{StreamExt, stream};
use hyper::body::Bytes;
use propagator_admission::{Cause, Cluster, Date, LookupFailure, Object, Reference};
use propagator_kubernetes::api::{Api, ApiError, Resource};
use propagator_kubernetes::store::{Item, ObjectKey};
use propagator_kubernetes::{Cache, Fetched, Kinds, Loaded};
use propagator_labels::settings::Source;
use propagator_labels::{
    Attributes, Decision, Failure, Operation, Removal, User, adopt, evaluate, take_back,
};

use self::foresight::Foreseen;
use self::view::{Reads, View};
use crate::assessment::Assessment;
use crate::brake::Brake;
use crate::policy::Policy;
use crate::relabel::Narrowed;

/// Clones share their cache.
#[derive(Clone)]
pub struct Session {
    /// It is `None` for files without a cluster.
    pub api: Option<Api>,
    pub policy: Arc<Policy>,
    pub cache: Arc<Cache>,
    /// Whether a label is held that a Service, a NetworkPolicy or a budget selects Pods by.
    pub protects_dependents: bool,
    /// A source as it would be after a change, in place of the stored one.
    pub draft: Option<Arc<Item>>,
    /// Only a writer's session has a brake.
    pub brake: Option<Arc<Brake>>,
    pub goal: Goal,
    /// It is empty unless [`Self::foreseeing`] has made the session.
    pub foreseen: Arc<Foreseen>,
    /// The day that is taken for today, in place of the clock's.
    pub date: Option<Date>,
}

/// What the session's evaluations are for.
#[derive(Clone)]
pub enum Goal {
    Propagate,
    /// Propagate, and make the values ours that are right already.
    Adopt,
    TakeBack(Arc<Removal>),
    /// Propagate only what a relabel is about.
    Relabel(Arc<Narrowed>),
}

impl Goal {
    pub fn takes_back(&self) -> bool {
        matches!(self, Self::TakeBack(_))
    }
}

/// What an object is taken for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// A manifest that is about to be created.
    New,
    Stored,
    StoredWithTemplates,
}

impl Session {
    pub fn new(api: Option<Api>, policy: Arc<Policy>) -> Self {
        Self {
            api,
            cache: Arc::new(Cache::new(policy.settings.clone())),
            policy,
            protects_dependents: true,
            draft: None,
            brake: None,
            goal: Goal::Propagate,
            foreseen: Arc::default(),
            date: None,
        }
    }

    pub fn today(&self) -> Date {
        self.date.unwrap_or_else(|| Date::of(SystemTime::now()))
    }

    pub fn api(&self) -> Result<&Api, ApiError> {
        self.api.as_ref().ok_or_else(|| ApiError::NoAnswer("there is no cluster".into()))
    }

    pub fn item(&self, key: &ObjectKey) -> Option<Arc<Item>> {
        self.cache.store().get(key).ok().cloned()
    }

    /// Evaluates `item`, after fetching whatever the engine asks for that is not known yet.
    pub async fn assess(&self, item: &Arc<Item>, role: Role) -> Assessment {
        let (assessment, reads) =
            self.with_fetches(|cluster| self.decide(item, role, cluster)).await;
        completed(assessment, reads)
    }

    /// Assesses stored objects, and passes each assessment to `take` with the replicas that it holds for.
    pub async fn assess_all(
        &self,
        items: &[Arc<Item>],
        concurrency: usize,
        mut take: impl FnMut(&Assessment, &[Arc<Item>]),
    ) {
        let runs = self.replicas(items);
        let assess = async |index: usize| self.assess(&runs[index][0], Role::Stored).await;
        let assessed = stream::iter(0..runs.len()).map(assess).buffered(concurrency);
        let mut assessed = pin!(assessed.zip(stream::iter(&runs)));
        while let Some((assessment, replicas)) = assessed.next().await {
            take(&assessment, replicas);
        }
    }

    /// Splits `items` into runs for which one assessment holds, as for the Pods of a ReplicaSet.
    pub fn replicas<'i>(&self, items: &'i [Arc<Item>]) -> Vec<&'i [Arc<Item>]> {
        let settings = &self.policy.settings;
        let nodes_matter = settings.copies_from(Source::Node);
        let names_matter = |pod: &Item| {
            let positions = settings.exceptions.for_namespace(pod.key.namespace());
            positions.into_iter().any(|index| settings.exceptions[index].can_name_a_pod())
        };
        let are_alike = |one: &Arc<Item>, other: &Arc<Item>| {
            one.key.is_pod()
                && one.key.namespace == other.key.namespace
                && one.is_waiting == other.is_waiting
                && one.packed.is_replica_of(&other.packed)
                && !nodes_matter
                && !names_matter(one)
        };
        items.chunk_by(are_alike).collect()
    }

    /// Does what [`Self::assess`] does, but returns `None` where that would take a call.
    pub fn assess_from_cache(&self, item: &Arc<Item>, role: Role) -> Option<Assessment> {
        let (assessment, reads) = self.in_view(&[], |cluster| self.decide(item, role, cluster));
        reads.missed.is_empty().then(|| completed(assessment, reads))
    }

    /// Returns what `ask` makes of the cluster, once all that it asks for is there.
    pub async fn ask<T>(&self, ask: impl Fn(&dyn Cluster) -> T) -> T {
        self.with_fetches(ask).await.0
    }

    async fn with_fetches<T>(&self, ask: impl Fn(&dyn Cluster) -> T) -> (T, Reads) {
        let mut fetched = Vec::new();
        loop {
            let (answer, reads) = self.in_view(&fetched, &ask);
            if reads.missed.is_empty() {
                return (answer, reads);
            }
            fetched.extend(reads.fetched);
            for reference in reads.missed {
                let found = match &self.api {
                    Some(api) => self.cache.fetch(api, &reference).await,
                    None => Err(Cause::NoCluster),
                };
                fetched.push((reference, found));
            }
        }
    }

    fn in_view<T>(
        &self,
        fetched: &[(Reference, Fetched)],
        ask: impl Fn(&dyn Cluster) -> T,
    ) -> (T, Reads) {
        let store = self.cache.store();
        let view = View { session: self, store: &store, fetched, reads: Default::default() };
        (ask(&view), view.reads.into_inner())
    }

    fn decide(&self, item: &Arc<Item>, role: Role, cluster: &dyn Cluster) -> Assessment {
        let object = item.object();
        let attributes = role.attributes(&object, item.key.namespace());
        let mut assessment =
            Assessment::new(item.clone(), &attributes, self.evaluate(attributes, cluster));
        if object.is_deleting && item.usage.is_some() {
            let living = Object { is_deleting: false, ..object.clone() };
            let decision = self.evaluate(Attributes { object: &living, ..attributes }, cluster);
            assessment.if_not_deleted = Some(Box::new(decision));
        }
        assessment
    }

    /// Decides as admission would, with the policy's own selectors in front of it.
    pub(crate) fn evaluate(&self, attributes: Attributes<'_>, cluster: &dyn Cluster) -> Decision {
        let settings = &self.policy.settings;
        match self.is_sent_to_webhook(&attributes, cluster) {
            Ok(true) => match &self.goal {
                Goal::Propagate => evaluate(settings, attributes, cluster),
                Goal::Adopt => adopt(settings, attributes, cluster),
                Goal::TakeBack(removal) => take_back(removal, settings, attributes, cluster),
                Goal::Relabel(narrowed) => {
                    let mut decision = evaluate(&narrowed.settings, attributes, cluster);
                    decision.exceptions.retain(|index| *index < settings.exceptions.len());
                    decision
                }
            },
            Ok(false) => Decision::empty(settings),
            Err(failure) => {
                Decision { failures: vec![Failure::Lookup(failure)], ..Decision::empty(settings) }
            }
        }
    }

    /// Returns the assessment of an object whose kind the policy does not serve.
    pub fn unserved(&self, item: &Arc<Item>) -> Assessment {
        let object = item.object();
        let attributes = Role::Stored.attributes(&object, item.key.namespace());
        Assessment::new(item.clone(), &attributes, Decision::empty(&self.policy.settings))
    }

    /// Whether the policy's own selectors let the object through.
    pub fn is_sent_to_webhook(
        &self,
        attributes: &Attributes<'_>,
        cluster: &dyn Cluster,
    ) -> Result<bool, LookupFailure> {
        let selector = &self.policy.namespace_selector;
        let labels = &attributes.object.metadata().labels;
        if !self.policy.selects_object(labels) {
            return Ok(false);
        }
        if attributes.object.kind.is("", "Namespace") {
            return Ok(selector.matches(labels));
        }
        let Some(name) = attributes.namespace.filter(|_| !selector.is_empty()) else {
            return Ok(true);
        };
        let target = Reference::core("Namespace", None, name);
        let namespace = cluster.get(&target).map_err(|cause| LookupFailure { target, cause })?;
        Ok(selector.matches(&namespace.metadata().labels))
    }

    /// Lists `kinds` once. A kind that fails is noted, and the others go on.
    pub async fn load(&self, kinds: Kinds, concurrency: usize) -> anyhow::Result<Loaded> {
        let mut loaded = self.cache.load(self.api()?, kinds, concurrency).await?;
        loaded.unlisted_dependents.take_if(|_| !self.protects_dependents);
        Ok(loaded)
    }

    /// Reads an object anew, and returns its text. One that is gone leaves the store.
    pub async fn refresh(
        &self,
        resource: &Arc<Resource>,
        key: &ObjectKey,
    ) -> Result<Bytes, ApiError> {
        self.cache.refresh(self.api()?, resource, key).await
    }

    pub async fn refresh_namespace(&self, name: &str) -> Result<(), ApiError> {
        self.refresh(&Arc::new(Resource::namespaces()), &ObjectKey::of_namespace(name)).await?;
        Ok(())
    }

    /// Stores what the API server has answered about `item`, unless that was a dry run.
    pub(crate) fn remember(&self, text: &[u8], item: &Item) -> Result<Arc<Item>, ApiError> {
        let newer = self.cache.read_body(text, &item.resource)?;
        let mut store = self.cache.store_mut();
        // A watch may have reported the object's deletion meanwhile, or its successor.
        let is_known =
            store.get(&item.key).is_ok_and(|known| known.packed.uid() == newer.packed.uid());
        if is_known && !self.api()?.is_dry_run {
            store.insert(newer.clone());
        }
        Ok(newer)
    }
}

impl Role {
    pub fn attributes<'a>(
        self,
        object: &'a Object<'a>,
        namespace: Option<&'a str>,
    ) -> Attributes<'a> {
        let operation = match self {
            Self::New => Operation::Create,
            _ => Operation::Stored { write_templates: self == Self::StoredWithTemplates },
        };
        Attributes { object, namespace, operation, user: User::Untrusted }
    }
}

fn completed(assessment: Assessment, reads: Reads) -> Assessment {
    Assessment {
        used_a_fetch: !reads.fetched.is_empty(),
        has_failed_fetch: reads.fetched.iter().any(|(_, found)| found.is_err()),
        rests_on_foresight: reads.used_foresight,
        selectable_keys: reads.selectable_keys.into_iter().collect(),
        ..assessment
    }
}
