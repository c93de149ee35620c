//! Decides what each object needs, and when. It makes no call itself: it hands out tasks, and is told
//! what came of them.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use propagator_admission::KeyChange;
use propagator_kubernetes::store::{Item, ObjectKey};
use propagator_kubernetes::{FETCH_LIFETIME, Kinds};
use propagator_labels::Settings;
use propagator_operations::write::Written;
use propagator_operations::{Assessment, Difference, Role, Session};
use tokio::time::Instant;
use tracing::info;

use super::affected::Affected;
use super::backoff::{Turn, WriteBackoff};
use super::events::{Reason, Recorder, Said};
use super::metrics::{ErrorSource, Metrics};
use super::queue::{Rank, Timers, WorkQueue};
use super::summary::{Summaries, Summary};

const FIRST_RETRY: Duration = Duration::from_secs(2);
const LONGEST_RETRY: Duration = Duration::from_secs(300);
/// Objects that are evaluated before signals, changes and finished calls get a turn.
const SLICE: usize = 500;

/// Past so many, as after a first run on a large cluster, the least telling histories go early.
const MANY_HISTORIES: usize = 10_000;

pub enum Task {
    /// The evaluation needs an object that no watch delivers.
    Fetch(Arc<Item>),
    Write(Box<Assessment>),
}

pub struct Reconciler {
    session: Session,
    kinds: Kinds,
    metrics: Arc<Metrics>,
    recorder: Recorder,
    may_write: bool,
    /// To be evaluated again.
    dirty: BTreeSet<ObjectKey>,
    queue: WorkQueue,
    timers: Timers,
    summaries: Summaries,
    /// Only of objects that were written, or failed, or were reported.
    histories: BTreeMap<ObjectKey, History>,
}

#[derive(Default)]
struct History {
    failures: u8,
    writes: WriteBackoff,
    said: Said,
}

impl History {
    fn retry_at(&mut self, now: Instant) -> Instant {
        self.failures = self.failures.saturating_add(1);
        now + FIRST_RETRY
            .saturating_mul(2_u32.saturating_pow(u32::from(self.failures) - 1))
            .min(LONGEST_RETRY)
    }
}

impl Reconciler {
    /// The store has to be complete.
    pub fn new(session: Session, kinds: Kinds, metrics: Arc<Metrics>, recorder: Recorder) -> Self {
        session.cache.store_mut().take_changes();
        let dirty = session.cache.store().all().map(|item| item.key.clone()).collect();
        let (queue, timers, histories) = Default::default();
        metrics.coverage().settings = Some(session.policy.settings.clone());
        let summaries = Summaries::new(metrics.clone());
        Self {
            session,
            kinds,
            metrics,
            recorder,
            may_write: false,
            dirty,
            queue,
            timers,
            summaries,
            histories,
        }
    }

    pub fn set_leading(&mut self, is_leading: bool) {
        let may_write = is_leading && !self.session.policy.only_monitors;
        if std::mem::replace(&mut self.may_write, may_write) != may_write {
            self.dirty.extend(self.summaries.unsettled().cloned());
        }
    }

    /// Takes up what has changed or come due, and evaluates some of it. Returns whether more waits.
    pub fn advance(&mut self, now: Instant) -> bool {
        let changes = self.session.cache.store_mut().take_changes();
        // An object that is made again has nothing to do with its namesake.
        for change in &changes {
            if let Some(old) = &change.old
                && change.new.as_ref().is_none_or(|new| new.packed.uid() != old.packed.uid())
            {
                self.forget(&old.key, now);
            }
        }
        let affected =
            Affected::by(&changes, &self.session.cache.store(), &self.session.policy.settings);
        self.dirty.extend(affected.objects);
        let is_waiting =
            |key: &ObjectKey| self.summaries.drifting_since(key).is_some() && !self.queue.has(key);
        self.dirty.extend(affected.owners.into_iter().filter(is_waiting));
        for namespace in &affected.selected_namespaces {
            let selectable =
                self.summaries.selectable_by(namespace.as_deref(), &affected.selected_keys);
            self.dirty.extend(selectable.cloned());
        }
        self.dirty.extend(std::iter::from_fn(|| self.timers.pop_due(now)));
        for _ in 0..SLICE {
            let Some(key) = self.dirty.pop_first() else { break };
            if let Some(task) = self.evaluate(&key, now) {
                self.enqueue(&task);
            }
        }
        !self.dirty.is_empty()
    }

    /// Each is followed by one call of [`Self::fetched`], [`Self::written`] or [`Self::abandoned`].
    pub fn next_task(&mut self, now: Instant) -> Option<Task> {
        loop {
            // Until all of a namespace is evaluated, its order is not known.
            let is_open = |namespace: &str| {
                self.dirty
                    .range(ObjectKey::first_in(namespace)..)
                    .next()
                    .is_none_or(|it| *it.namespace != *namespace)
            };
            let key = self.queue.start(now, is_open)?;
            match self.evaluate(&key, now) {
                Some(task) => return Some(task),
                None => self.queue.finish(&key, false, now),
            }
        }
    }

    pub fn fetched(&mut self, assessment: Assessment, now: Instant) {
        let key = assessment.item.key.clone();
        self.queue.finish(&key, false, now);
        if self
            .target(&key)
            .is_none_or(|item| item.resource_version != assessment.item.resource_version)
        {
            self.dirty.insert(key);
        } else if let Some(task) = self.follow_up(assessment, now) {
            self.enqueue(&task);
        }
    }

    /// `before` is the assessment that the task came with.
    pub fn written(&mut self, before: &Assessment, written: Written, now: Instant) {
        let (item, key) = (&before.item, &before.item.key);
        self.queue.finish(key, matches!(written, Written::Failed(_)), now);
        self.metrics
            .writes
            .inc_by(matches!(written, Written::Changed(_) | Written::Overridden).into());
        if self.target(key).is_none_or(|current| current.packed.uid() != item.packed.uid()) {
            return;
        }
        let (history, settings) =
            (self.histories.entry(key.clone()).or_default(), &self.session.policy.settings);
        match written {
            Written::Failed(cause) => {
                self.metrics.count_error(ErrorSource::Object);
                self.recorder.warn(item, Reason::PropagationFailed, &cause, &mut history.said, now);
                return self.timers.set(key, Some(history.retry_at(now)));
            }
            Written::Changed(was) => {
                info!(object = %key, keys = was.decision.changes(settings).len(), "brought up to date");
                history.writes.note_write(&changed_keys(&was, settings), now);
                let since = self.summaries.drifting_since(key).unwrap_or(now);
                self.metrics.convergence.observe((now - since).as_secs_f64());
            }
            Written::Overridden | Written::Contradicted(_) => {
                history.writes.note_write(&changed_keys(before, settings), now)
            }
            // Only its record differs, which waits for what it owns. A change to that brings it back.
            Written::NothingToDo(_)
                if before.decision.keys.iter().all(|key| key.change().is_none()) =>
            {
                return;
            }
            Written::NothingToDo(_) | Written::Vanished => {
                return self.timers.set(key, Some(now + FIRST_RETRY));
            }
        }
        history.failures = 0;
        self.dirty.insert(key.clone());
    }

    /// The Lease was lost in the middle of the task.
    pub fn abandoned(&mut self, key: &ObjectKey, now: Instant) {
        self.queue.finish(key, false, now);
        self.dirty.insert(key.clone());
    }

    pub fn queued(&self) -> usize {
        self.dirty.len() + self.queue.len()
    }

    pub fn forget_old_histories(&mut self, now: Instant) {
        if self.histories.len() > MANY_HISTORIES {
            self.histories.values_mut().for_each(|it| it.writes.forget_settled(now));
        }
        self.histories
            .retain(|_, it| it.writes.expire(now) | it.said.expire(now) | (it.failures > 0));
    }

    fn target(&self, key: &ObjectKey) -> Option<Arc<Item>> {
        let store = self.session.cache.store();
        store.get(key).ok().filter(|item| self.kinds.targets(&store, item)).cloned()
    }

    fn forget(&mut self, key: &ObjectKey, now: Instant) {
        self.summaries.set(key, Summary::default(), now);
        self.timers.set(key, None);
        self.histories.remove(key);
    }

    fn enqueue(&mut self, task: &Task) {
        let item = match task {
            Task::Fetch(item) => item,
            Task::Write(assessment) => &assessment.item,
        };
        let failures = self.histories.get(&item.key).map_or(0, |it| it.failures);
        self.queue.push(
            item.key.clone(),
            Rank { failures, stage: self.session.cache.store().stage(item) },
        );
    }

    fn evaluate(&mut self, key: &ObjectKey, now: Instant) -> Option<Task> {
        let Some(item) = self.target(key) else {
            self.forget(key, now);
            return None;
        };
        self.metrics.evaluations.inc();
        match self.session.assess_from_cache(&item, Role::Stored) {
            Some(assessment) => self.follow_up(assessment, now),
            None => Some(Task::Fetch(item)),
        }
    }

    fn follow_up(&mut self, assessment: Assessment, now: Instant) -> Option<Task> {
        let (item, settings) = (&assessment.item, &self.session.policy.settings);
        let mut history = self.histories.remove(&item.key).unwrap_or_default();
        let own_keys = assessment.decision.keys.iter().filter(|key| !key.place.is_template());
        history
            .writes
            .note_wanted(own_keys.map(|key| (key.field, &*key.key, key.wanted.as_deref())));
        let mut summary = Summary::of(&assessment, settings);
        let mut again = Vec::new();
        if assessment.has_failed_fetch {
            again.push(history.retry_at(now));
        } else if assessment.used_a_fetch {
            again.push(now + FETCH_LIFETIME);
        }
        if !assessment.has_failed_fetch && !summary.is_drifting {
            history.failures = 0;
        }

        let mut is_due = false;
        if self.may_write {
            let mut warn =
                |reason, note: &str| self.recorder.warn(item, reason, note, &mut history.said, now);
            again.extend(
                summary
                    .is_held()
                    .then(|| warn(Reason::LabelHeld, &held_keys(&assessment, settings))),
            );
            let changes = changed_keys(&assessment, settings);
            match (assessment.blocking_failure(), history.writes.turn(&changes, now)) {
                (Some(cause), _) => {
                    self.metrics.count_error(ErrorSource::Object);
                    again.push(warn(Reason::PropagationFailed, &cause));
                }
                (None, Turn::Now) => is_due = summary.is_drifting,
                (None, Turn::Wait(due)) => again.push(due),
                (None, Turn::Contested(due)) => {
                    summary.is_contested = true;
                    let keys = Vec::from_iter(changes.iter().map(|change| change.key)).join(", ");
                    let note = format!(
                        "something keeps undoing {keys}, so writes are backing off. Stop it, or exclude this object"
                    );
                    again.extend([due, warn(Reason::LabelContested, &note)]);
                }
            }
        }
        self.summaries.set(&item.key, summary, now);
        self.timers.set(&item.key, again.into_iter().min());
        if history.writes.expire(now) | history.said.expire(now) | (history.failures > 0) {
            self.histories.insert(item.key.clone(), history);
        }
        is_due.then(|| Task::Write(Box::new(assessment)))
    }
}

/// The record changes along with other keys, so it counts only where it is the one change.
fn changed_keys<'a>(assessment: &'a Assessment, settings: &'a Settings) -> Vec<KeyChange<'a>> {
    let keys = Vec::from_iter(assessment.decision.keys.iter().filter_map(|key| key.change()));
    if keys.is_empty() { assessment.decision.changes(settings) } else { keys }
}

fn held_keys(assessment: &Assessment, settings: &Settings) -> String {
    let held =
        assessment.findings(settings).into_iter().filter(|it| it.difference == Difference::Held);
    Vec::from_iter(held.map(|it| format!("{} in {} is held: {}", it.key, it.place, it.reason)))
        .join("; ")
}
