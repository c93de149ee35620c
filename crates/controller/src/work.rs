//! The controller's loop. It keeps the watches in step with the settings, and runs the reconciler's
//! tasks.

use std::future::{pending, poll_fn};
use std::pin::pin;
use std::sync::Arc;
use std::task::Poll;
use std::time::Duration;

use futures::stream::{FuturesUnordered, StreamExt};
use propagator_kubernetes::api::{Api, ApiError};
use propagator_kubernetes::store::ObjectKey;
use propagator_kubernetes::{Kinds, WatchFailure};
use propagator_operations::follow::Follower;
use propagator_operations::write::Written;
use propagator_operations::writer::Writer;
use propagator_operations::{Assessment, Informer, Policy, Role, Session};
use tokio::task::yield_now;
use tokio::time::{Instant, MissedTickBehavior, interval, sleep};
use tracing::{info, warn};

use crate::braking::BrakeOptions;
use crate::events::{self, Recorder};
use crate::leadership::Leadership;
use crate::metrics::{ErrorSource, Metrics};
use crate::options::Options;
use crate::readiness::{Progress, Readiness};
use crate::reconciler::{Duty, Reconciler, Task};
use crate::reports::Publisher;

const TICK: Duration = Duration::from_millis(50);
const SWEEP: Duration = Duration::from_secs(5);
/// No watch reports that a kind was installed, so discovery is repeated.
const REDISCOVERY: Duration = Duration::from_secs(60);
const DISCOVERY_RETRY: Duration = Duration::from_secs(2);

pub struct Worker<'a> {
    pub api: &'a Api,
    pub options: &'a Options,
    pub follower: &'a Follower,
    pub leadership: Leadership,
    pub metrics: &'a Arc<Metrics>,
    pub recorder: &'a Recorder,
    pub publisher: Option<&'a Publisher>,
}

/// The store and its watches, which outlive any one version of the settings.
struct Watched {
    session: Session,
    informer: Informer,
}

enum Outcome {
    Fetched(Assessment),
    Written { planned: Box<Assessment>, written: Written },
    Abandoned(ObjectKey),
}

impl Worker<'_> {
    /// Serves each version of the settings in turn. Returns only if no watch can be made at all.
    pub async fn serve(&self) -> Result<(), ApiError> {
        let mut watched = None;
        loop {
            self.metrics.queued.set(0);
            let policy = self.follower.current().policy;
            tokio::select! {
                served = self.serve_policy(policy.clone(), &mut watched) => served?,
                () = self.replacement_of(policy.as_ref()) => {}
            }
        }
    }

    /// Writes the Reports, under the same conditions as labels. Never returns.
    pub async fn publish_reports(&self) {
        let Some(publisher) = self.publisher else { return pending().await };
        let may_write = || self.leadership.is_held() && self.follower.current().pause().is_none();
        publisher.run(may_write, self.metrics).await;
    }

    /// Returns when other settings than `policy` are in force. Other rows are no reason to start again.
    async fn replacement_of(&self, policy: Option<&Arc<Policy>>) {
        let mut versions = self.follower.subscribe();
        let replaced = versions.wait_for(|followed| match (policy, &followed.policy) {
            (Some(served), Some(newest)) => !served.differs_only_in_rows(newest),
            (served, newest) => served.is_some() != newest.is_some(),
        });
        // Waiting fails only without a follower, and ours outlives this call.
        replaced.await.ok();
    }

    /// Returns when it has to start again, because the kinds have changed.
    async fn serve_policy(
        &self,
        policy: Option<Arc<Policy>>,
        watched: &mut Option<Watched>,
    ) -> Result<(), ApiError> {
        let Some(policy) = policy else {
            *watched = None;
            *self.metrics.readiness() = Readiness::default();
            return pending().await;
        };
        let Watched { session, informer } = match watched {
            Some(watched) => watched,
            None => watched.insert(self.start_watching(policy.clone())?),
        };
        session.policy = policy;
        // Nobody reads the journal until the new reconciler starts it again.
        session.cache.store_mut().stop_journal();

        let kinds = self.discover(session).await;
        informer.follow(&session.policy, &kinds).await;
        tokio::select! {
            () = self.change_of_kinds(session, &kinds) => info!("the cluster's kinds have changed"),
            () = self.reconcile(session, informer, &kinds) => {}
        }
        Ok(())
    }

    fn start_watching(&self, policy: Arc<Policy>) -> Result<Watched, ApiError> {
        // A failed call goes back into the queue, and does not keep its place while it waits.
        let session = Session::new(Some(self.api.without_retries()), policy);
        let metrics = self.metrics.clone();
        let informer = Informer::new(&session, move |WatchFailure { resource, error }| {
            warn!(kind = resource.kind, %error, "a watch failed, and is retried");
            metrics.count_error(ErrorSource::Watch);
        })?;
        Ok(Watched { session, informer })
    }

    /// Returns the kinds that the settings need, and those that the allocation does.
    async fn kinds(&self, session: &Session) -> Result<Kinds, ApiError> {
        if self.options.allocate_by.keys().is_empty() {
            session.kinds(&self.options.scope).await
        } else {
            session.kinds_with_billed(&self.options.scope).await
        }
    }

    /// Returns when the cluster has other kinds to serve than `kinds`.
    async fn change_of_kinds(&self, session: &Session, kinds: &Kinds) {
        loop {
            sleep(REDISCOVERY).await;
            match self.kinds(session).await {
                Ok(found) if found != *kinds => return,
                Ok(_) => {}
                Err(error) => warn!(%error, "cannot look for new kinds"),
            }
        }
    }

    /// Finds the kinds that the settings need, however many attempts it takes.
    async fn discover(&self, session: &Session) -> Kinds {
        let kinds = loop {
            match self.kinds(session).await {
                Ok(kinds) => break kinds,
                Err(error) => warn!(%error, "cannot discover the cluster's kinds"),
            }
            self.metrics.count_error(ErrorSource::Watch);
            sleep(DISCOVERY_RETRY).await;
        };
        for group in &kinds.undiscovered {
            warn!(
                kinds = group.kind,
                cause = group.cause,
                "these kinds are not served until they can be discovered"
            );
        }
        self.metrics.readiness().set_undiscovered(&kinds.undiscovered);
        kinds
    }

    /// Never returns.
    async fn reconcile(&self, session: &Session, informer: &Informer, kinds: &Kinds) {
        let health = &session.cache.health;
        let mut tick = interval(TICK);
        let mut sweep = interval(SWEEP);
        tick.set_missed_tick_behavior(MissedTickBehavior::Delay);
        sweep.set_missed_tick_behavior(MissedTickBehavior::Delay);
        while !informer.has_tried_all() {
            self.metrics.readiness().update(&health.doubts(), Progress::Evaluating);
            tick.tick().await;
        }

        let mut writer = Writer::new(session.clone()).following(self.follower.subscribe());
        let mut reconciler = self.reconciler(&writer, kinds);
        let mut running = FuturesUnordered::new();
        loop {
            let now = Instant::now();
            let doubts = health.doubts();
            if let Some(policy) = self.newer_rows(&writer.session().policy) {
                writer = writer.with_policy(policy);
                reconciler.set_rows(&writer);
            }
            reconciler.set_date(session.today());
            reconciler.set_duty(self.duty(&writer));
            let progress = reconciler.advance(now);
            while running.len() < self.options.concurrency {
                let Some(task) = reconciler.next_task(now) else { break };
                running.push(self.perform(writer.clone(), task));
            }
            match self.publisher {
                Some(publisher) => publisher.want(reconciler.take_reports()),
                None => reconciler.discard_reports(),
            }
            self.metrics.queued.set(reconciler.queued() as i64);
            self.metrics.readiness().update(&doubts, progress);
            tokio::select! {
                Some(outcome) = running.next() => report(&mut reconciler, outcome),
                () = yield_now(), if progress == Progress::Evaluating => {}
                _ = tick.tick() => {}
                _ = sweep.tick() => reconciler.sweep(Instant::now()),
            }
        }
    }

    /// Returns the newest settings, if they differ from `served` in their rows and in nothing else.
    fn newer_rows(&self, served: &Arc<Policy>) -> Option<Arc<Policy>> {
        let newest = self.follower.current().policy?;
        (!Arc::ptr_eq(served, &newest) && served.differs_only_in_rows(&newest)).then_some(newest)
    }

    fn reconciler(&self, writer: &Writer, kinds: &Kinds) -> Reconciler {
        let brakes = BrakeOptions {
            max_removals: self.options.max_removals,
            policy: events::policy_reference(&self.follower.current().manifest),
        };
        Reconciler::new(writer, kinds.clone(), brakes, self.metrics.clone(), self.recorder.clone())
    }

    fn duty(&self, writer: &Writer) -> Duty {
        if writer.pause().is_some() {
            Duty::Paused
        } else if self.leadership.is_held() {
            Duty::Writing
        } else {
            Duty::Standby
        }
    }

    async fn perform(&self, writer: Writer, task: Task) -> Outcome {
        match task {
            Task::Fetch(item) => {
                Outcome::Fetched(writer.session().assess(&item, Role::Stored).await)
            }
            Task::Write(planned) => {
                match self.write_while_on_duty(&writer, &planned.item.key).await {
                    Some(written) => Outcome::Written { planned, written },
                    None => Outcome::Abandoned(planned.item.key.clone()),
                }
            }
        }
    }

    /// A write may wait long for its turn at the throttle, so the duty is checked before each step.
    async fn write_while_on_duty(&self, writer: &Writer, key: &ObjectKey) -> Option<Written> {
        let mut write = pin!(writer.bring_up_to_date(key, Role::Stored));
        poll_fn(|context| match self.duty(writer) {
            Duty::Writing => write.as_mut().poll(context).map(Result::ok),
            Duty::Paused | Duty::Standby => Poll::Ready(None),
        })
        .await
    }
}

fn report(reconciler: &mut Reconciler, outcome: Outcome) {
    let now = Instant::now();
    match outcome {
        Outcome::Fetched(assessment) => reconciler.fetched(assessment, now),
        Outcome::Written { planned, written } => reconciler.written(&planned, written, now),
        Outcome::Abandoned(key) => reconciler.abandoned(&key, now),
    }
}
