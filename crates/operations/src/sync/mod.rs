//! Brings a set of objects up to date, once. It can be stopped at any point, and run again.

mod plan;
mod pod_check;
mod summary;

use std::collections::BTreeSet;
use std::time::Duration;

use futures::{StreamExt, stream};
use http::StatusCode;
use propagator_kubernetes::Loaded;
use propagator_kubernetes::store::ObjectKey;
pub use summary::{Listener, Progress, Summary};
use tokio::time::{Instant, sleep};

use self::plan::{Job, Plan};
use crate::follow::Pause;
use crate::write::{ADMISSION_CACHE, Written};
use crate::writer::Writer;
use crate::{Assessment, Role, Session};

pub const ACTIVE_POLICY: &str = "An active policy puts the keys back: delete it first";

/// A pause that usually passes is waited out for this long.
const LONGEST_WAIT: Duration = Duration::from_secs(300);
const WAIT_POLL: Duration = Duration::from_millis(200);

#[derive(Debug, Clone, Copy)]
pub struct Options {
    /// Whether to count without any call. For a dry run on the server, the writer's client makes one.
    pub only_counts: bool,
    /// How many workloads may roll. `None` leaves all templates alone.
    pub max_rollouts: Option<usize>,
    /// Whether a workload rolls without a dry run of its new Pod.
    pub skips_pod_check: bool,
    /// No key is removed if more objects than this would lose one. It takes the place of the default brake.
    pub max_removals: Option<usize>,
    pub concurrency: usize,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            only_counts: false,
            max_rollouts: None,
            skips_pod_check: false,
            max_removals: None,
            concurrency: 8,
        }
    }
}

/// Waits while the writer's pause is one that usually passes. Call this before listing, so that the
/// lists are fresh.
///
/// # Errors
///
/// Returns a pause that does not pass by itself, or has not within five minutes.
pub async fn wait_until_writable(writer: &Writer, listener: Listener<'_>) -> Result<(), Pause> {
    if let Some(pause) = writer.pause().filter(|pause| pause.passes()) {
        listener(Progress::Waiting(pause));
    }
    let deadline = Instant::now() + LONGEST_WAIT;
    while let Some(pause) = writer.pause() {
        if !pause.passes() || Instant::now() > deadline {
            return Err(pause);
        }
        sleep(WAIT_POLL).await;
    }
    Ok(())
}

/// Brings the loaded objects up to date. Every step that fails is in the summary's errors.
pub async fn run(
    writer: &Writer,
    loaded: Loaded,
    options: Options,
    listener: Listener<'_>,
) -> Summary {
    let summary = Summary { skipped: loaded.skipped, ..Summary::default() };
    let foreseeing = &writer.session().foreseeing(&loaded.targets, Role::Stored).await;
    let mut run = Run { writer, foreseeing, options, listener, summary };
    run.report_unlisted(&loaded);
    let plan = plan::make(writer, foreseeing, loaded.targets, options).await;
    run.summary.rollouts = plan.rollouts;
    run.report_pod_checks(&plan);
    if options.max_rollouts.is_some() {
        listener(Progress::Rollouts { starting: plan.rollouts, waiting: plan.waiting_rollouts });
    }
    listener(Progress::Planned { objects: plan.jobs.len() });
    if let Err(Stopped(cause)) = run.write_all(&plan.jobs).await {
        run.error(format!("{cause}. Run this again to finish"));
    }
    for excess in writer.brake().excesses() {
        run.error(excess.to_string());
    }
    run.summary
}

struct Run<'a> {
    writer: &'a Writer,
    /// The writer's session as it will be once the sources are written.
    foreseeing: &'a Session,
    options: Options,
    listener: Listener<'a>,
    summary: Summary,
}

/// Why the rest of the objects were not tried.
struct Stopped(String);

/// A job whose write admission undid or refused, and how.
struct Overridden {
    job: Job,
    cause: String,
}

impl Run<'_> {
    fn report_unlisted(&mut self, loaded: &Loaded) {
        for unlisted in &loaded.unlisted {
            self.error(unlisted.to_string());
        }
        if let Some(unlisted) = &loaded.unlisted_dependents {
            self.error(format!(
                "no existing label is changed or removed, because a {} may select Pods by it. \
                 Grant the list, or use sync --force",
                unlisted.kind
            ));
        }
    }

    fn report_pod_checks(&mut self, plan: &Plan) {
        for (key, cause) in &plan.refused_rollouts {
            let text = format!(
                "its template is left as it is, because its new Pods would not be admitted: {cause}. \
                 Correct that, or pass --skip-pod-check"
            );
            self.fail(key, &text);
        }
        for (key, cause) in &plan.unchecked_rollouts {
            let text = format!("{key}: cannot check that its new Pods will be admitted: {cause}");
            (self.listener)(Progress::Warning(&text));
        }
    }

    async fn write_all(&mut self, jobs: &[Job]) -> Result<(), Stopped> {
        for round in jobs.chunk_by(|one, other| one.round == other.round) {
            self.write_round(round).await?;
        }
        Ok(())
    }

    async fn write_round(&mut self, jobs: &[Job]) -> Result<(), Stopped> {
        let overridden = self.pass(jobs).await?;
        if overridden.is_empty() {
            return Ok(());
        }
        (self.listener)(Progress::Retrying { writes: overridden.len() });
        sleep(ADMISSION_CACHE).await;
        let retries: Vec<Job> = overridden.into_iter().map(|overridden| overridden.job).collect();
        self.refresh_namespaces(&retries).await;
        for Overridden { job, cause } in self.pass(&retries).await? {
            self.fail_as_overridden(&job.key, &cause);
        }
        Ok(())
    }

    /// It may as well be our view of a namespace that is out of date, and not admission's.
    async fn refresh_namespaces(&mut self, jobs: &[Job]) {
        let namespaces: BTreeSet<&str> =
            jobs.iter().filter_map(|job| job.key.namespace()).collect();
        for name in namespaces {
            if let Err(error) = self.writer.session().refresh_namespace(name).await
                && !error.is(StatusCode::NOT_FOUND)
            {
                self.error(format!("cannot read Namespace {name} again: {error}"));
            }
        }
    }

    /// Tries each job once.
    async fn pass(&mut self, jobs: &[Job]) -> Result<Vec<Overridden>, Stopped> {
        let Self { writer, foreseeing, options, listener, .. } = *self;
        let mut overridden = Vec::new();
        let writes = stream::iter(jobs).map(async |job| {
            if options.only_counts || cannot_be_tried(foreseeing, job).await {
                (job, Ok(pretend(foreseeing, job).await))
            } else {
                (job, write(writer, &job.key, job.role, listener).await)
            }
        });
        let mut writes = writes.buffer_unordered(options.concurrency);
        while let Some((job, written)) = writes.next().await {
            match self.count(job, written?) {
                Some(cause) => overridden.push(Overridden { job: job.clone(), cause }),
                None => listener(Progress::Advanced),
            }
            if writer.session().api.as_ref().is_some_and(|api| api.is_down()) {
                return Err(Stopped("the cluster stopped answering".into()));
            }
        }
        Ok(overridden)
    }

    /// Returns the cause, and counts nothing yet, if admission has overridden the write.
    fn count(&mut self, job: &Job, written: Written) -> Option<String> {
        match written {
            Written::Overridden => return Some("admission undid the write twice".into()),
            Written::Contradicted(cause) => return Some(cause),
            Written::NothingToDo(before) | Written::Changed(before) => self.count_done(&before),
            Written::Vanished => self.summary.skipped += 1,
            Written::Failed(cause) => self.fail(&job.key, &cause),
        }
        None
    }

    fn count_done(&mut self, before: &Assessment) {
        self.summary.count(before);
        (self.listener)(Progress::Done(before));
    }

    fn fail_as_overridden(&mut self, key: &ObjectKey, cause: &str) {
        let advice = if self.writer.session().goal.takes_back() {
            ACTIVE_POLICY
        } else {
            "Do its settings differ from these?"
        };
        self.fail(key, &format!("overridden: {cause}. {advice}"));
    }

    fn fail(&mut self, key: &ObjectKey, cause: &str) {
        self.summary.fail(key, cause, self.listener);
    }

    fn error(&mut self, text: String) {
        self.summary.error(text, self.listener);
    }
}

async fn write(
    writer: &Writer,
    key: &ObjectKey,
    role: Role,
    listener: Listener<'_>,
) -> Result<Written, Stopped> {
    loop {
        match writer.bring_up_to_date(key, role).await {
            Ok(written) => return Ok(written),
            Err(pause @ Pause::KindUnseen) => return Ok(Written::Failed(pause.to_string())),
            Err(_) => {
                let waited = wait_until_writable(writer, listener).await;
                waited.map_err(|pause| Stopped(format!("writing has stopped: {pause}")))?;
            }
        }
    }
}

/// A dry run on the server stores no source, so admission would undo what is copied from a changed one.
async fn cannot_be_tried(foreseeing: &Session, job: &Job) -> bool {
    let is_dry_run = foreseeing.api.as_ref().is_some_and(|api| api.is_dry_run);
    let Some(item) = foreseeing.item(&job.key).filter(|_| is_dry_run) else { return false };
    foreseeing.assess(&item, job.role).await.rests_on_foresight
}

async fn pretend(session: &Session, job: &Job) -> Written {
    let Some(item) = session.item(&job.key) else { return Written::Vanished };
    let assessment = session.assess(&item, job.role).await;
    match assessment.blocking_failure() {
        Some(failure) => Written::Failed(failure),
        None => Written::NothingToDo(assessment),
    }
}
