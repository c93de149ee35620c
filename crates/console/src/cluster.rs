//! Keeps what is known of one cluster current: its objects, and whether it can be reached at all.

use std::future::pending;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use propagator_kubernetes::api::Api;
use propagator_kubernetes::store::ObjectKey;
use propagator_kubernetes::{Kinds, Scope, WatchFailure, unpoisoned};
use propagator_operations::follow::{Followed, Follower};
use propagator_operations::ledger::Refusals;
use propagator_operations::writer::Writer;
use propagator_operations::{Informer, Policy, Session, report};
use tokio::sync::watch;
use tokio::time::{Instant, sleep};

use crate::blocking::on_own_thread;
use crate::history::History;
use crate::options::Options;
use crate::pulse::{PATIENCE, Pulse};
use crate::refusals::RecentRefusals;
use crate::replies::{ClusterView, Link, PolicyView};
use crate::survey::Survey;
use crate::sync_queue::SyncQueue;

const TICK: Duration = Duration::from_millis(100);
const RETRY: Duration = Duration::from_secs(2);

/// A large cluster always changes, and must not keep a core busy. So after a survey the console
/// rests this many times as long as the survey took.
const REST_FACTOR: u32 = 4;

pub struct LiveCluster {
    pub context: String,
    /// The follower has the newest settings, which may not have been surveyed yet.
    pub follower: Follower,
    pub syncs: SyncQueue,
    /// This is `None` if the kubeconfig gives no way to the cluster.
    api: Option<Api>,
    link: Mutex<Link>,
    survey: Mutex<Option<Arc<Survey>>>,
    /// When the survey was last known to be current.
    current_at: Mutex<Option<String>>,
    history: Mutex<History>,
    page_version: watch::Sender<u64>,
}

impl LiveCluster {
    /// The cluster raises `page_version` whenever its view changes.
    pub async fn connect(
        options: &Options,
        context: Option<&str>,
        page_version: watch::Sender<u64>,
    ) -> Self {
        let (api, link) = match Api::connect(&options.connection, context).await {
            // Somebody is waiting at the page, and would rather hear of a failure.
            Ok(api) => (Some(api.without_retries()), Link::Connecting),
            Err(error) => (None, Link::Down(format!("{error:#}"))),
        };
        let context = match &api {
            Some(api) => api.context.clone(),
            None => context.unwrap_or("current context").to_owned(),
        };
        Self {
            context,
            follower: Follower::new(options.settings_source()),
            syncs: SyncQueue::new(),
            api,
            link: Mutex::new(link),
            survey: Mutex::new(None),
            current_at: Mutex::new(None),
            history: Mutex::default(),
            page_version,
        }
    }

    pub fn survey(&self) -> Option<Arc<Survey>> {
        unpoisoned(self.survey.lock()).clone()
    }

    /// Invalid settings leave the last good ones on show, as they leave them in force.
    pub fn view(&self) -> ClusterView {
        let mut link = unpoisoned(self.link.lock()).clone();
        if let Some(problem) = self.settings_problem()
            && matches!(link, Link::Live | Link::Connecting)
        {
            link = problem;
        }
        let survey = self.survey().filter(|_| !matches!(link, Link::NotFound(_)));
        ClusterView {
            context: self.context.clone(),
            link,
            report: survey.map(|survey| survey.report.clone()),
            unfinished_saves: self.syncs.unfinished(),
            current_at: unpoisoned(self.current_at.lock()).clone(),
            policy: PolicyView::of(&self.follower.current().manifest),
            histories: unpoisoned(self.history.lock()).rules(),
        }
    }

    /// Follows the settings and the objects, and syncs after each save. It never returns.
    pub async fn follow(&self, scope: &Scope) {
        let Some(api) = &self.api else { return pending().await };
        tokio::join!(
            self.follower.run(api),
            self.announce_news_of_the_policy(),
            self.follow_objects(api, scope),
            self.syncs.run(|| self.announce()),
        );
    }

    /// Wakes the pages that wait for news.
    fn announce(&self) {
        self.page_version.send_modify(|version| *version += 1);
    }

    fn set_link(&self, link: Link) {
        let old = std::mem::replace(&mut *unpoisoned(self.link.lock()), link.clone());
        if old != link {
            self.announce();
        }
    }

    fn settings_problem(&self) -> Option<Link> {
        self.follower.current().problem.as_ref().map(Link::from)
    }

    async fn announce_news_of_the_policy(&self) {
        let mut settings = self.follower.subscribe();
        let mut announced = (None, None);
        loop {
            let news = (self.settings_problem(), PolicyView::of(&self.follower.current().manifest));
            if news != announced {
                announced = news;
                self.announce();
            }
            if settings.changed().await.is_err() {
                return;
            }
        }
    }

    /// Waits for valid settings other than `known`.
    async fn next_policy(&self, known: Option<&Arc<Policy>>) -> Arc<Policy> {
        let is_new = |policy: &Arc<Policy>| known.is_none_or(|known| !Arc::ptr_eq(known, policy));
        let has_new = |followed: &Followed| followed.policy.as_ref().is_some_and(is_new);
        let mut settings = self.follower.subscribe();
        let found = settings.wait_for(has_new).await.map(|followed| followed.policy.clone());
        match found {
            Ok(Some(policy)) => policy,
            _ => pending().await,
        }
    }

    async fn follow_objects(&self, api: &Api, scope: &Scope) {
        let mut session = Session::new(Some(api.clone()), self.next_policy(None).await);
        let pulse = Pulse::new(api);
        loop {
            // The watches end with the silence and begin anew, since theirs may be dead connections.
            tokio::select! {
                () = self.watch_objects(&mut session, scope) => return,
                () = pulse.until_silent(|| self.note_sign_of_life()) => {}
            }
            self.set_link(Link::Down(format!("no answer came within {} s", PATIENCE.as_secs())));
            pulse.until_answered().await;
        }
    }

    fn note_sign_of_life(&self) {
        if *unpoisoned(self.link.lock()) == Link::Live {
            *unpoisoned(self.current_at.lock()) = Some(report::now());
        }
    }

    async fn watch_objects(&self, session: &mut Session, scope: &Scope) {
        // The failures are read from the informer at each tick, so they need no callback.
        let mut informer = match Informer::new(session, |_| {}) {
            Ok(informer) => informer,
            Err(error) => return self.set_link(Link::from(&error)),
        };
        loop {
            if let Some(newest) = self.follower.current().policy {
                session.policy = newest;
            }
            let kinds = match session.kinds_with_billed(scope).await {
                Ok(kinds) => kinds,
                Err(error) => {
                    self.set_link(Link::from(&error));
                    sleep(RETRY).await;
                    continue;
                }
            };
            informer.follow(&session.policy, &kinds).await;
            let writer = Writer::new(session.clone()).following(self.follower.subscribe());
            tokio::select! {
                () = self.keep_surveying(&writer, &informer, &kinds) => {}
                _ = self.next_policy(Some(&session.policy)) => {}
            }
        }
    }

    /// Surveys the cluster again whenever its store, its failures or the controller's have changed.
    async fn keep_surveying(&self, writer: &Writer, informer: &Informer, kinds: &Kinds) {
        let mut surveyed = None;
        let mut rests_until = Instant::now();
        let mut refusals = RecentRefusals::default();
        loop {
            let failures = informer.failures();
            let mut fault = worst_fault(&failures, kinds);
            let session = writer.session();
            if fault.is_none() && informer.has_tried_all() {
                fault = missing_namespace(session, &kinds.scope);
            }
            let has_unwritten =
                self.survey().is_none_or(|survey| survey.report.census.has_unwritten());
            if let Some(api) = self.api.as_ref().filter(|_| has_unwritten && fault.is_none()) {
                refusals.renew_if_due(api, &kinds.scope).await;
            }
            // An exception ends with its day, and no watch reports that.
            let state = (
                session.cache.store().version(),
                failures.len(),
                session.today(),
                refusals.version,
            );
            let is_due = surveyed != Some(state) && Instant::now() >= rests_until;
            let is_down = matches!(fault, Some(Link::Down(_) | Link::NotFound(_)));
            if is_due && informer.has_tried_all() && !is_down {
                let started = Instant::now();
                match self
                    .renew_survey(writer.clone(), kinds.clone(), failures, refusals.known.clone())
                    .await
                {
                    Ok(()) => surveyed = Some(state),
                    Err(error) => fault = Some(Link::Down(format!("the survey failed: {error}"))),
                }
                rests_until = Instant::now() + REST_FACTOR * started.elapsed();
            }
            // Until the first survey, the figures are as old as the link has last said.
            if let Some(link) = fault.or(surveyed.map(|_| Link::Live)) {
                self.set_link(link);
            }
            sleep(TICK).await;
        }
    }

    async fn renew_survey(
        &self,
        writer: Writer,
        kinds: Kinds,
        failures: Vec<WatchFailure>,
        refusals: Refusals,
    ) -> anyhow::Result<()> {
        let survey = on_own_thread(|| Survey::take(writer, kinds, failures, refusals)).await?;
        unpoisoned(self.history.lock()).note(&survey.report, report::now());
        *unpoisoned(self.current_at.lock()) = Some(report::now());
        *unpoisoned(self.survey.lock()) = Some(Arc::new(survey));
        self.announce();
        Ok(())
    }
}

/// The lists of a namespace that does not exist are empty, and would look healthy.
fn missing_namespace(session: &Session, scope: &Scope) -> Option<Link> {
    let name = scope.namespace.as_ref()?;
    let is_missing = session.item(&ObjectKey::of_namespace(name)).is_none();
    is_missing.then(|| Link::NotFound(format!("the namespace {name} was not found")))
}

/// A cluster that cannot be reached is worse than one that denies a permission.
fn worst_fault(failures: &[WatchFailure], kinds: &Kinds) -> Option<Link> {
    let failures = failures.iter().filter(|failure| !kinds.is_only_billed(&failure.resource));
    let faults = failures.map(|failure| Link::from(&failure.error));
    faults.min_by_key(|fault| !matches!(fault, Link::Down(_)))
}
