use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::{bail, ensure};
use futures::{StreamExt, stream};
use indicatif::{MultiProgress, ProgressBar, ProgressStyle};
use propagator_kubernetes::Loaded;
use propagator_kubernetes::store::{Item, ObjectKey};
use propagator_operations::report::{
    Details, ObjectReport, {self},
};
use propagator_operations::write::{
    ADMISSION_CACHE, Written, {self},
};
use propagator_operations::{Assessment, Difference, Role, Session};
use serde::Serialize;
use serde_json::json;

use super::Exit;
use crate::arguments::{DryRun, Format, Sync};
use crate::fleet::{
    Fleet, {self},
};
use crate::{print, terminal};

#[derive(Clone)]
struct Job {
    key: ObjectKey,
    role: Role,
    stage: u8,
}

/// An object that was changed and has a key held back counts as both.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct Summary {
    context: String,
    changed: usize,
    held: usize,
    pending_rollout: usize,
    skipped: usize,
    failed: usize,
    rollouts: usize,
    errors: Vec<String>,
}

pub async fn run(arguments: Sync) -> anyhow::Result<Exit> {
    on_each(Fleet::new(&arguments.common)?, &arguments, async |run| {
        let (session, policy) = (run.session.clone(), run.session.policy.clone());
        if !arguments.dry_run.is_on() {
            policy.may_write()?;
            ensure!(
                !policy.only_monitors || arguments.ignore_mode,
                "the policy has mode: monitor, which changes nothing. Use --dry-run, set mode: protect, or pass --ignore-mode"
            );
        }
        run.write(fleet::load(&session, &arguments.common).await?, "Do its settings differ from these?").await
    })
    .await
}

/// Runs `job` for each cluster, and prints what all have done.
pub async fn on_each(
    fleet: Fleet<'_>,
    arguments: &Sync,
    job: impl AsyncFn(&mut Run<'_>) -> anyhow::Result<()>,
) -> anyhow::Result<Exit> {
    let bars = MultiProgress::new();
    let sync = async |mut session: Session| {
        session.protects_dependents = !arguments.force;
        session.api.iter_mut().for_each(|api| api.is_dry_run = arguments.dry_run == DryRun::Server);
        let context = session.api()?.context.clone();
        let prefix = if fleet.is_one_cluster() { String::new() } else { format!("{context}: ") };
        let bar = bars.add(ProgressBar::no_length().with_prefix(terminal::plain(&prefix)));
        bar.set_style(ProgressStyle::with_template("{prefix}{wide_bar} {pos}/{len} objects")?);
        let mut run = Run {
            session,
            arguments,
            prefix,
            bar,
            summary: Summary { context, ..Summary::default() },
        };
        let done = job(&mut run).await;
        run.bar.finish_and_clear();
        done.map(|()| run.summary)
    };
    let mut summaries = Vec::new();
    for (context, summary) in fleet.each(sync).await {
        summaries.push(summary.unwrap_or_else(|error| {
            terminal::error(format_args!("{context}: {error:#}"));
            Summary { context, errors: vec![format!("{error:#}")], ..Summary::default() }
        }));
    }
    terminal::print(&match arguments.output {
        Format::Json => format!(
            "{:#}\n",
            json!({"version": report::VERSION, "dryRun": arguments.dry_run.is_on(), "clusters": summaries})
        ),
        Format::Text => {
            summaries.iter().map(|summary| summary.line(arguments.dry_run.is_on())).collect()
        }
    })?;
    let exits = summaries
        .iter()
        .map(|it| Exit::of(!it.errors.is_empty(), arguments.dry_run.is_on() && it.changed > 0));
    Ok(exits.max().unwrap_or(Exit::Clean))
}

impl Summary {
    fn line(&self, is_dry_run: bool) -> String {
        let Self { context, changed, held, pending_rollout, skipped, failed, .. } = self;
        let verb = if is_dry_run { "would change" } else { "changed" };
        let incomplete =
            if self.errors.len() > *failed { " (incomplete: see the errors)" } else { "" };
        let counts = format!(
            "{changed} {verb}, {held} held, {pending_rollout} pending rollout, {skipped} skipped, {failed} failed"
        );
        format!("{}: {counts}{incomplete}\n", terminal::plain(context))
    }
}

/// One cluster's sync.
pub struct Run<'a> {
    pub session: Session,
    arguments: &'a Sync,
    prefix: String,
    bar: ProgressBar,
    summary: Summary,
}

impl Run<'_> {
    /// Brings the targets up to date. `advice` is for writes that admission keeps undoing.
    pub async fn write(&mut self, loaded: Loaded, advice: &str) -> anyhow::Result<()> {
        let session = &self.session.clone();
        if let Some(unlisted) = &loaded.unlisted_dependents {
            bail!(
                "cannot list {}, so a change could cut a Pod off unseen: {}. Grant the list, or use --force",
                unlisted.kind,
                unlisted.cause
            );
        }
        for unlisted in &loaded.unlisted {
            self.error(format!("cannot list {}: {}", unlisted.kind, unlisted.cause));
        }
        self.summary.skipped = loaded.skipped;
        let mut work = self.with_roles(loaded.targets).await;
        work.sort_by_key(|job| job.stage);
        self.bar.set_length(work.len() as u64);

        let overridden = Vec::from_iter(self.pass(&work).await?.into_iter().map(|(job, _)| job));
        if !overridden.is_empty() {
            self.note(&format!(
                "admission undid {} writes; trying again when its cache has expired",
                overridden.len()
            ));
            tokio::time::sleep(ADMISSION_CACHE).await;
            // It may as well be our view of the namespace that is out of date.
            for namespace in
                BTreeSet::from_iter(overridden.iter().filter_map(|job| job.key.namespace()))
            {
                session.refresh_namespace(namespace).await.ok();
            }
            for (job, cause) in self.pass(&overridden).await? {
                self.fail(&job.key, &format!("overridden: {cause}. {advice}"));
            }
            // Their owners have kept their records until now.
            let owners_of = |item: Arc<Item>| {
                Vec::from_iter(session.cache.store().owners_of(&item).map(|it| it.key.clone()))
            };
            let owners = BTreeSet::from_iter(
                overridden.iter().filter_map(|job| session.item(&job.key)).flat_map(owners_of),
            );
            for job in work
                .iter()
                .filter(|job| owners.contains(&job.key) && session.policy.settings.options.prune)
            {
                if let Written::Failed(cause) =
                    write::bring_up_to_date(session, &job.key, Role::Stored).await
                {
                    self.fail(&job.key, &cause);
                }
            }
        }
        Ok(())
    }

    /// Decides whose templates are written, before anything is.
    async fn with_roles(&mut self, targets: Vec<Arc<Item>>) -> Vec<Job> {
        let (mut work, mut waiting) = (Vec::new(), 0);
        for item in targets {
            let mut role = Role::Stored;
            if self.arguments.templates
                && item.packed.has_templates()
                && self.session.assess(&item, Role::StoredWithTemplates).await.changes_a_template()
            {
                let rolls_out = item.object().rolls_out();
                if rolls_out && self.summary.rollouts == self.arguments.max_rollouts {
                    waiting += 1;
                } else {
                    self.summary.rollouts += usize::from(rolls_out);
                    role = Role::StoredWithTemplates;
                }
            }
            work.push(Job {
                key: item.key.clone(),
                role,
                stage: self.session.cache.store().stage(&item),
            });
        }
        if self.arguments.templates {
            let rest = if waiting > 0 {
                format!("; {waiting} more stay pending, beyond --max-rollouts")
            } else {
                String::new()
            };
            let verb = if self.arguments.dry_run.is_on() { "would" } else { "will" };
            self.note(&format!("{} workloads {verb} roll{rest}", self.summary.rollouts));
        }
        work
    }

    /// Returns the objects whose writes admission undid or refused, and which of the two.
    async fn pass(&mut self, work: &[Job]) -> anyhow::Result<Vec<(Job, String)>> {
        let (session, is_dry_run) =
            (&self.session.clone(), self.arguments.dry_run == DryRun::Client);
        let mut overridden = Vec::new();
        for stage in work.chunk_by(|a, b| a.stage == b.stage) {
            let writes = stream::iter(stage).map(async |job| match is_dry_run {
                true => (job, pretend(session, job).await),
                false => (job, write::bring_up_to_date(session, &job.key, job.role).await),
            });
            let mut writes = writes.buffer_unordered(self.arguments.common.concurrency.into());
            while let Some((job, written)) = writes.next().await {
                let waiting = overridden.len();
                match written {
                    Written::Overridden => {
                        overridden.push((job.clone(), "admission undid the write twice".into()))
                    }
                    Written::Contradicted(cause) => overridden.push((job.clone(), cause)),
                    Written::NothingToDo(assessment) | Written::Changed(assessment) => {
                        self.count(&assessment)?
                    }
                    Written::Vanished => self.summary.skipped += 1,
                    Written::Failed(cause) => self.fail(&job.key, &cause),
                }
                self.bar.inc((overridden.len() == waiting).into());
                if session.api()?.is_down() {
                    self.error("the cluster stopped answering. Run sync again to finish".into());
                    return Ok(Vec::new());
                }
            }
        }
        Ok(overridden)
    }

    fn count(&mut self, assessment: &Assessment) -> anyhow::Result<()> {
        let (has_changes, is_held) = (assessment.has_changes(), assessment.has(Difference::Held));
        self.summary.changed += usize::from(has_changes);
        self.summary.held += usize::from(is_held);
        self.summary.pending_rollout += usize::from(assessment.has(Difference::PendingRollout));
        if self.arguments.output == Format::Text
            && (has_changes || is_held || !assessment.decision.failures.is_empty())
        {
            let context = (!self.prefix.is_empty()).then(|| self.summary.context.as_str().into());
            let details = Details::of(assessment, &self.session.policy.settings);
            let diff =
                print::diff(&ObjectReport { context, ..ObjectReport::new(assessment, details) });
            self.bar.suspend(|| terminal::print(&diff))?;
        }
        Ok(())
    }

    pub fn count_as_changed(&mut self, objects: usize) {
        self.summary.changed += objects;
    }

    pub fn fail(&mut self, key: &ObjectKey, cause: &str) {
        self.summary.failed += 1;
        self.error(format!("{key}: {cause}"));
    }

    fn error(&mut self, text: String) {
        self.bar.suspend(|| terminal::error(format_args!("{}{text}", self.prefix)));
        self.summary.errors.push(text);
    }

    pub fn note(&self, text: &str) {
        self.bar.suspend(|| terminal::note(format_args!("{}{text}", self.prefix)));
    }
}

async fn pretend(session: &Session, job: &Job) -> Written {
    let Some(item) = session.item(&job.key) else { return Written::Vanished };
    let assessment = session.assess(&item, job.role).await;
    assessment.blocking_failure().map_or(Written::NothingToDo(assessment), Written::Failed)
}
