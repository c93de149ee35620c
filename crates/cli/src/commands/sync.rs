use std::collections::BTreeSet;

use anyhow::{bail, ensure};
use futures::{StreamExt, stream};
use indicatif::{MultiProgress, ProgressBar, ProgressStyle};
use serde::Serialize;
use serde_json::json;

use super::Exit;
use crate::arguments::{Sync, SyncFormat};
use crate::assessment::{Assessment, Difference};
use crate::fleet::Fleet;
use crate::inventory::Key;
use crate::report::{self, ObjectReport};
use crate::session::{As, Session};
use crate::terminal;
use crate::write::{self, ADMISSION_CACHE, Written};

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
    let (fleet, bars) = (Fleet::new(&arguments.common)?, MultiProgress::new());
    let sync = async |mut session: Session| {
        session.protects_dependents = !arguments.force;
        let context = session.api()?.context.clone();
        let prefix = if fleet.is_one_cluster() { String::new() } else { format!("{context}: ") };
        let bar = bars.add(ProgressBar::no_length().with_prefix(terminal::plain(&prefix)));
        bar.set_style(ProgressStyle::with_template("{prefix}{wide_bar} {pos}/{len} objects")?);
        let summary = Summary { context, ..Summary::default() };
        Run { session: &session, arguments: &arguments, prefix, bar, summary }.sync().await
    };
    let mut summaries = Vec::new();
    for (context, summary) in fleet.each(sync).await {
        summaries.push(summary.unwrap_or_else(|error| {
            terminal::error(format_args!("{context}: {error:#}"));
            Summary { context, errors: vec![format!("{error:#}")], ..Summary::default() }
        }));
    }
    terminal::print(&match arguments.output {
        SyncFormat::Json => format!(
            "{:#}\n",
            json!({"version": report::VERSION, "dryRun": arguments.dry_run, "clusters": summaries})
        ),
        SyncFormat::Text => {
            summaries.iter().map(|summary| summary.line(arguments.dry_run)).collect()
        }
    })?;
    let exits = summaries
        .iter()
        .map(|it| Exit::of(!it.errors.is_empty(), arguments.dry_run && it.changed > 0));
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
struct Run<'a> {
    session: &'a Session,
    arguments: &'a Sync,
    prefix: String,
    bar: ProgressBar,
    summary: Summary,
}

impl Run<'_> {
    async fn sync(mut self) -> anyhow::Result<Summary> {
        let (session, arguments) = (self.session, self.arguments);
        if !arguments.dry_run {
            session.policy.may_write()?;
            ensure!(
                !session.policy.only_monitors || arguments.ignore_mode,
                "the policy has mode: monitor, which changes nothing. Use --dry-run, set mode: protect, or pass --ignore-mode"
            );
        }
        let loaded = session.load(session.kinds().await?, &arguments.common).await?;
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
        work.sort_by_key(|(key, _)| key.stage());
        self.bar.set_length(work.len() as u64);

        let overridden = self.pass(&work).await?;
        if !overridden.is_empty() {
            self.note(&format!(
                "admission undid {} writes; trying again when its cache has expired",
                overridden.len()
            ));
            tokio::time::sleep(ADMISSION_CACHE).await;
            // It may as well be our view of the namespace that is out of date.
            for namespace in
                BTreeSet::from_iter(overridden.iter().filter_map(|(key, _)| key.namespace()))
            {
                session.refresh_namespace(namespace).await.ok();
            }
            for (key, _) in self.pass(&overridden).await? {
                self.fail(&key, "overridden: admission undid the write twice. Do its settings differ from these?");
            }
        }
        self.bar.finish_and_clear();
        Ok(self.summary)
    }

    /// Decides whose templates are written, before anything is.
    async fn with_roles(&mut self, targets: BTreeSet<Key>) -> Vec<(Key, As)> {
        let (mut work, mut waiting) = (Vec::new(), 0);
        for item in targets.iter().filter_map(|key| self.session.item(key)) {
            let has_templates = self.arguments.templates && item.object.places().len() > 1;
            let mut role = As::Stored;
            if has_templates
                && self
                    .session
                    .assess_item(&item, As::StoredWithTemplates)
                    .await
                    .changes_a_template()
            {
                if item.object.rolls_out() && self.summary.rollouts == self.arguments.max_rollouts {
                    waiting += 1;
                } else {
                    self.summary.rollouts += usize::from(item.object.rolls_out());
                    role = As::StoredWithTemplates;
                }
            }
            work.push((item.key.clone(), role));
        }
        if self.arguments.templates {
            let rest = if waiting > 0 {
                format!("; {waiting} more stay pending, beyond --max-rollouts")
            } else {
                String::new()
            };
            let verb = if self.arguments.dry_run { "would" } else { "will" };
            self.note(&format!("{} workloads {verb} roll{rest}", self.summary.rollouts));
        }
        work
    }

    /// Returns the objects whose writes admission undid.
    async fn pass(&mut self, work: &[(Key, As)]) -> anyhow::Result<Vec<(Key, As)>> {
        let (session, is_dry_run) = (self.session, self.arguments.dry_run);
        let mut overridden = Vec::new();
        for stage in work.chunk_by(|(a, _), (b, _)| a.stage() == b.stage()) {
            let writes = stream::iter(stage).map(async |job @ (key, role)| {
                (
                    job,
                    if is_dry_run {
                        pretend(session, key, *role).await
                    } else {
                        write::bring_up_to_date(session, key, *role).await
                    },
                )
            });
            let mut writes = writes.buffer_unordered(self.arguments.common.concurrency.into());
            while let Some((job @ (key, _), written)) = writes.next().await {
                match written {
                    Written::Overridden => {
                        overridden.push(job.clone());
                        continue;
                    }
                    Written::NothingToDo(assessment) | Written::Changed(assessment) => {
                        self.count(key, assessment)?
                    }
                    Written::Vanished => self.summary.skipped += 1,
                    Written::Failed(cause) => self.fail(key, &cause),
                }
                self.bar.inc(1);
                if session.api()?.is_down() {
                    self.error("the cluster stopped answering. Run sync again to finish".into());
                    return Ok(Vec::new());
                }
            }
        }
        Ok(overridden)
    }

    fn count(&mut self, key: &Key, assessment: Assessment) -> anyhow::Result<()> {
        let has = |difference| {
            usize::from(assessment.findings.iter().any(|it| it.difference == difference))
        };
        self.summary.changed += usize::from(assessment.has_changes());
        self.summary.held += has(Difference::Held);
        self.summary.pending_rollout += has(Difference::PendingRollout);
        let is_worth_showing = assessment.has_changes()
            || has(Difference::Held) > 0
            || !assessment.plan.failures.is_empty();
        if let (true, SyncFormat::Text, Some(item)) =
            (is_worth_showing, self.arguments.output, self.session.item(key))
        {
            let context = (!self.prefix.is_empty()).then(|| self.summary.context.clone());
            self.bar.suspend(|| {
                terminal::print(&report::diff(&ObjectReport {
                    context,
                    ..ObjectReport::new(&item, assessment)
                }))
            })?;
        }
        Ok(())
    }

    fn fail(&mut self, key: &Key, cause: &str) {
        self.summary.failed += 1;
        self.error(format!("{key}: {cause}"));
    }

    fn error(&mut self, text: String) {
        self.bar.suspend(|| terminal::error(format_args!("{}{text}", self.prefix)));
        self.summary.errors.push(text);
    }

    fn note(&self, text: &str) {
        self.bar.suspend(|| terminal::note(format_args!("{}{text}", self.prefix)));
    }
}

async fn pretend(session: &Session, key: &Key, role: As) -> Written {
    let Some(item) = session.item(key) else { return Written::Vanished };
    let assessment = session.assess_item(&item, role).await;
    assessment.blocking_failure().map_or(Written::NothingToDo(assessment), Written::Failed)
}
