//! The controller's loop: keeps the watches in step with the settings, and runs the reconciler's tasks.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;
use std::task::Poll;
use std::time::Duration;

use futures::stream::{FuturesUnordered, StreamExt};
use propagator_kubernetes::api::{Api, ApiError};
use propagator_kubernetes::store::ObjectKey;
use propagator_kubernetes::{Kinds, WatchFailure};
use propagator_operations::write::{
    Written, {self},
};
use propagator_operations::{Assessment, Informer, Policy, Role, Session};
use tokio::sync::watch::Receiver;
use tokio::time::{Instant, MissedTickBehavior, interval, sleep};
use tracing::{info, warn};

use super::events::Recorder;
use super::leadership::Leadership;
use super::metrics::{ErrorSource, Metrics};
use super::reconciler::{Reconciler, Task};
use crate::Options;

const TICK: Duration = Duration::from_millis(50);
const SWEEP: Duration = Duration::from_secs(5);
/// No watch reports a kind that was installed.
const REDISCOVERY: Duration = Duration::from_secs(60);
const RETRY_PAUSE: Duration = Duration::from_secs(2);

pub struct Worker<'a> {
    pub api: &'a Api,
    pub options: &'a Options,
    pub leadership: Leadership,
    pub metrics: &'a Arc<Metrics>,
    pub recorder: &'a Recorder,
}

enum Done {
    Fetched(Assessment),
    Written(Box<Assessment>, Written),
    Abandoned(ObjectKey),
}

impl Worker<'_> {
    /// Never returns. The store and its watches outlive any one version of the settings.
    pub async fn serve(&self, mut policies: Receiver<Option<Arc<Policy>>>) -> Result<(), ApiError> {
        let mut watched: Option<(Session, Informer)> = None;
        loop {
            self.metrics.ready.set(0);
            self.metrics.queued.set(0);
            let policy = policies.borrow_and_update().clone();
            let serve = async {
                let Some(policy) = policy else {
                    watched = None;
                    return std::future::pending().await;
                };
                let (session, informer) = match &mut watched {
                    Some(watched) => watched,
                    empty => empty.insert(self.watch(policy.clone())?),
                };
                session.policy = policy;
                if let Err(error) = self.serve_kinds(session, informer).await {
                    warn!(%error, "cannot discover the cluster's kinds");
                    self.metrics.count_error(ErrorSource::Watch);
                    sleep(RETRY_PAUSE).await;
                }
                Ok::<_, ApiError>(())
            };
            tokio::select! {
                served = serve => served?,
                Ok(()) = policies.changed() => {}
            }
        }
    }

    fn watch(&self, policy: Arc<Policy>) -> Result<(Session, Informer), ApiError> {
        // A failed call goes back into the queue, and does not keep its place while it waits.
        let (session, metrics) =
            (Session::new(Some(self.api.without_retries()), policy), self.metrics.clone());
        let informer = Informer::new(&session, move |WatchFailure { resource, error }| {
            warn!(kind = resource.kind, %error, "a watch failed, and is retried");
            metrics.count_error(ErrorSource::Watch);
        })?;
        Ok((session, informer))
    }

    /// Returns when the kinds to watch have changed.
    async fn serve_kinds(
        &self,
        session: &Session,
        informer: &mut Informer,
    ) -> Result<(), ApiError> {
        session.cache.store_mut().stop_journal();
        let kinds = session.kinds(&self.options.scope).await?;
        for group in &kinds.undiscovered {
            warn!(
                kinds = group.kind,
                cause = group.cause,
                "these kinds are not served until they can be discovered"
            );
        }
        informer.follow(&session.policy, &kinds).await;
        let rediscover = async {
            loop {
                sleep(REDISCOVERY).await;
                if session.kinds(&kinds.scope).await.is_ok_and(|now| now != kinds) {
                    break info!("the cluster's kinds have changed");
                }
            }
        };
        tokio::select! {
            () = rediscover => {}
            () = self.reconcile(session, informer, &kinds) => {}
        }
        Ok(())
    }

    async fn reconcile(&self, session: &Session, informer: &Informer, kinds: &Kinds) {
        let [mut tick, mut sweep] = [TICK, SWEEP].map(interval);
        tick.set_missed_tick_behavior(MissedTickBehavior::Delay);
        while !informer.has_synced() {
            tick.tick().await;
        }
        let mut reconciler = Reconciler::new(
            session.clone(),
            kinds.clone(),
            self.metrics.clone(),
            self.recorder.clone(),
        );
        let mut running = FuturesUnordered::new();
        loop {
            let now = Instant::now();
            reconciler.set_leading(self.leadership.is_held());
            let has_more = reconciler.advance(now);
            while running.len() < self.options.concurrency {
                let Some(task) = reconciler.next_task(now) else { break };
                running.push(self.run(session, task));
            }
            self.metrics.queued.set(reconciler.queued() as i64);
            if !has_more {
                self.metrics.ready.set(1);
            }
            tokio::select! {
                Some(done) = running.next() => match done {
                    Done::Fetched(assessment) => reconciler.fetched(assessment, Instant::now()),
                    Done::Written(before, written) => reconciler.written(&before, written, Instant::now()),
                    Done::Abandoned(key) => reconciler.abandoned(&key, Instant::now()),
                },
                () = tokio::task::yield_now(), if has_more => {}
                _ = tick.tick() => {}
                _ = sweep.tick() => reconciler.forget_old_histories(now),
            }
        }
    }

    async fn run(&self, session: &Session, task: Task) -> Done {
        let before = match task {
            Task::Fetch(item) => return Done::Fetched(session.assess(&item, Role::Stored).await),
            Task::Write(before) => before,
        };
        let key = before.item.key.clone();
        let mut write = pin!(write::bring_up_to_date(session, &key, Role::Stored));
        // The Lease is looked at before each step: a write may have waited long for its turn.
        let while_leading = poll_fn(|context| {
            if self.leadership.is_held() {
                write.as_mut().poll(context).map(Some)
            } else {
                Poll::Ready(None)
            }
        });
        while_leading
            .await
            .map_or_else(|| Done::Abandoned(key.clone()), |written| Done::Written(before, written))
    }
}
