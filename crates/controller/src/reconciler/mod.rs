//! Decides what each object needs, and when. It makes no call itself: it hands out tasks, and is told
//! what came of them.

mod evaluation;
mod outcomes;
mod reporting;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use propagator_admission::Date;
use propagator_kubernetes::Kinds;
use propagator_kubernetes::store::{Change, Item, ObjectKey};
use propagator_operations::writer::Writer;
use propagator_operations::{Assessment, Session};
use tokio::time::Instant;

use crate::affected::Affected;
use crate::backlog::{Backlog, Trigger};
use crate::backoff::WriteBackoff;
use crate::braking::{BrakeOptions, Braking};
use crate::events::Recorder;
use crate::history::History;
use crate::metrics::Metrics;
use crate::queue::{Rank, WorkQueue};
use crate::readiness::Progress;
use crate::summary::Summaries;
use crate::timers::Timers;

/// So many objects are evaluated before signals, changes and finished calls get a turn.
const SLICE: usize = 500;
/// With more histories than this, as after a first run on a large cluster, the least telling go early.
const MANY_HISTORIES: usize = 10_000;

pub enum Task {
    /// The evaluation needs an object that no watch delivers.
    Fetch(Arc<Item>),
    Write(Box<Assessment>),
}

impl Task {
    fn item(&self) -> &Arc<Item> {
        match self {
            Self::Fetch(item) => item,
            Self::Write(assessment) => &assessment.item,
        }
    }
}

/// Whether this replica may write now.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Duty {
    /// Another replica holds the Lease.
    Standby,
    /// The state of the policy forbids every write.
    Paused,
    Writing,
}

pub struct Reconciler {
    /// The writer's session, whose evaluations show what the writer holds back.
    session: Session,
    kinds: Kinds,
    metrics: Arc<Metrics>,
    recorder: Recorder,
    braking: Braking,
    duty: Duty,
    backlog: Backlog,
    queue: WorkQueue,
    timers: Timers,
    summaries: Summaries,
    /// Only an object that was written, has failed or was warned of has a history.
    histories: BTreeMap<ObjectKey, History>,
    /// Removals whose turn came before they had been counted against the limit.
    uncounted_removals: BTreeSet<ObjectKey>,
    /// The version of the cache's health that the summaries reflect.
    health_version: Option<u64>,
}

impl Reconciler {
    /// Every kind must have been listed, or have failed to be.
    pub fn new(
        writer: &Writer,
        kinds: Kinds,
        brakes: BrakeOptions,
        metrics: Arc<Metrics>,
        recorder: Recorder,
    ) -> Self {
        let session = writer.session().clone();
        // This starts the journal. All that came before it is in the store.
        session.cache.store_mut().take_changes();
        let mut backlog = Backlog::default();
        backlog.add_changed(session.cache.store().all().map(|item| item.key.clone()));
        metrics.census().settings = Some(session.policy.settings.clone());
        Self {
            session,
            kinds,
            braking: Braking::new(writer.clone(), brakes, metrics.clone(), recorder.clone()),
            summaries: Summaries::new(metrics.clone()),
            metrics,
            recorder,
            duty: Duty::Standby,
            backlog,
            queue: WorkQueue::default(),
            timers: Timers::default(),
            histories: BTreeMap::new(),
            uncounted_removals: BTreeSet::new(),
            health_version: None,
        }
    }

    pub fn set_duty(&mut self, duty: Duty) {
        if duty == self.duty {
            return;
        }
        self.duty = duty;
        if duty == Duty::Paused {
            // A policy server that is being replaced may have undone our writes. That is no contest.
            for history in self.histories.values_mut() {
                history.writes = WriteBackoff::default();
            }
        }
        self.revisit_unsettled();
    }

    /// Goes on with settings that differ only in the rows of their tables. All that was evaluated
    /// in other namespaces than those of the changed rows still holds.
    pub fn set_rows(&mut self, writer: &Writer) {
        let old = std::mem::replace(&mut self.session.policy, writer.session().policy.clone());
        let settings = &self.session.policy.settings;
        let affected = Affected::by_rows(&old.settings, settings, &self.session.cache.store());
        self.backlog.add_changed(affected.objects);
        self.metrics.census().settings = Some(settings.clone());
    }

    /// Takes up the exceptions that have ended since the last call. No watch reports those.
    pub fn set_date(&mut self, today: Date) {
        let Some(former) = self.session.date.replace(today).filter(|former| *former != today)
        else {
            return;
        };
        let settings = &self.session.policy.settings;
        let affected = Affected::by_date(former, today, &self.session.cache.store(), settings);
        self.backlog.add_changed(affected.objects);
    }

    /// Takes up what has changed or come due, and evaluates some of it.
    pub fn advance(&mut self, now: Instant) -> Progress {
        self.take_up_health();
        self.take_up_changes();
        while let Some(key) = self.timers.pop_due(now) {
            self.backlog.add_due(key);
        }
        self.evaluate_a_slice(now);
        if self.backlog.progress() == Progress::CaughtUp {
            self.count_removals(now);
        }
        self.backlog.progress()
    }

    /// Each task is answered by one call of [`Self::fetched`], [`Self::written`] or
    /// [`Self::abandoned`].
    pub fn next_task(&mut self, now: Instant) -> Option<Task> {
        loop {
            // The order within a namespace is not known until all of it is evaluated.
            let key = self.queue.start(now, |namespace| !self.backlog.has_any_in(namespace))?;
            let may_remove = self.may_start_removal(&key);
            match self.evaluate(&key, now) {
                Some(Task::Write(assessment)) if assessment.loses_a_key() && !may_remove => {
                    self.uncounted_removals.insert(key.clone());
                }
                Some(task) => return Some(task),
                None => {}
            }
            self.queue.finish(&key, false, now);
        }
    }

    /// Returns how many objects wait to be evaluated or written.
    pub fn queued(&self) -> usize {
        self.backlog.len() + self.queue.len() + self.uncounted_removals.len()
    }

    /// Does what is too costly to do at every change.
    pub fn sweep(&mut self, now: Instant) {
        self.braking.remind(now);

        let has_many = self.histories.len() > MANY_HISTORIES;
        self.histories.retain(|_, history| {
            if has_many {
                history.writes.forget_settled(now);
            }
            history.expire(now);
            !history.is_empty()
        });
    }

    fn take_up_health(&mut self) {
        let version = Some(self.session.cache.health.version());
        if version == self.health_version {
            return;
        }
        self.health_version = version;
        self.revisit_unsettled();
    }

    fn take_up_changes(&mut self) {
        let changes = self.session.cache.store_mut().take_changes();
        if changes.is_empty() {
            return;
        }
        for key in changes.iter().filter_map(ended_object) {
            self.forget(key);
        }
        let settings = &self.session.policy.settings;
        let affected = Affected::by(&changes, &self.session.cache.store(), settings);
        self.backlog.add_changed(affected.objects);

        for namespace in &affected.selected_namespaces {
            let keys = self.summaries.selectable_by(namespace.as_deref(), &affected.selected_keys);
            self.backlog.add_changed(keys.cloned());
        }
    }

    fn evaluate_a_slice(&mut self, now: Instant) {
        for _ in 0..SLICE {
            let Some((key, trigger)) = self.backlog.pop() else { return };
            let Some(task) = self.evaluate(&key, now) else { continue };
            self.enqueue(task.item());
            if matches!(task, Task::Fetch(_)) && trigger == Trigger::Change {
                self.backlog.await_fetch(key);
            }
        }
    }

    /// Evaluation must have caught up: a partial count would let the first removals through.
    fn count_removals(&mut self, now: Instant) {
        if self.braking.judge(self.summaries.removals(), now) {
            self.revisit_unsettled();
        }
        for key in std::mem::take(&mut self.uncounted_removals) {
            if let Some(item) = self.target(&key) {
                self.enqueue(&item);
            }
        }
    }

    /// An object loses a key only if it was part of a complete count.
    fn may_start_removal(&self, key: &ObjectKey) -> bool {
        self.backlog.progress() == Progress::CaughtUp && self.summaries.loses_a_key(key)
    }

    fn revisit_unsettled(&mut self) {
        self.backlog.add_changed(self.summaries.unsettled().cloned());
    }

    /// Returns the object if it exists, and is one to evaluate.
    fn target(&self, key: &ObjectKey) -> Option<Arc<Item>> {
        let store = self.session.cache.store();
        let item = store.get(key).ok()?;
        self.kinds.targets(&store, item).then(|| item.clone())
    }

    fn forget(&mut self, key: &ObjectKey) {
        self.backlog.note_evaluated(key);
        self.summaries.remove(key);
        self.timers.set(key, None);
        self.histories.remove(key);
    }

    fn enqueue(&mut self, item: &Item) {
        let failures = self.histories.get(&item.key).map_or(0, |history| history.failures);
        // A source comes first, since the others copy from it.
        let stage = u8::from(!item.is_source());
        self.queue.push(item.key.clone(), Rank { failures, stage });
    }
}

/// Returns the object that `change` deletes. One that is made again has nothing to do with its
/// namesake, so that counts as a deletion too.
fn ended_object(change: &Change) -> Option<&ObjectKey> {
    let old = change.old.as_ref()?;
    let lives_on = change.new.as_ref().is_some_and(|new| new.packed.uid() == old.packed.uid());
    (!lives_on).then_some(&old.key)
}
