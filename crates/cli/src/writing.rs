//! What `sync`, `remove` and `label` share: a writer for each cluster, its progress, and the summary.

use std::cell::{Cell, RefCell};
use std::io::IsTerminal;

use anyhow::{anyhow, ensure};
use indicatif::{MultiProgress, ProgressBar, ProgressStyle};
use propagator_kubernetes::Loaded;
use propagator_labels::Settings;
use propagator_operations::follow::{Follower, Pause, SettingsSource};
use propagator_operations::ledger::Details;
use propagator_operations::report::{self, ObjectReport};
use propagator_operations::sync::{self, Progress, Summary};
use propagator_operations::writer::Writer;
use propagator_operations::{Assessment, Difference, Goal, Session};
use serde::Serialize;

use crate::arguments::{DryRun, Format, Sync};
use crate::commands::Exit;
use crate::fleet::Fleet;
use crate::{print, terminal};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Output {
    version: u32,
    dry_run: bool,
    clusters: Vec<ClusterSummary>,
}

#[derive(Serialize)]
struct ClusterSummary {
    context: String,
    #[serde(flatten)]
    summary: Summary,
}

/// One cluster's part of a command.
pub struct Cluster<'a> {
    pub session: Session,
    arguments: &'a Sync,
    /// The context's name, where there are several.
    context: Option<String>,
    bar: ProgressBar,
    last_wait: Cell<Option<Pause>>,
    /// The first failure to print. It is reported at the end, so that it stops no write halfway.
    print_failure: RefCell<Option<anyhow::Error>>,
}

/// Runs `job` for each cluster, and prints what all have done.
pub async fn on_each(
    fleet: Fleet<'_>,
    arguments: &Sync,
    job: impl AsyncFn(&Cluster<'_>) -> anyhow::Result<Summary>,
) -> anyhow::Result<Exit> {
    let bars = MultiProgress::new();
    let run = async |session: Session| {
        let cluster = Cluster::new(session, arguments, fleet.is_one_cluster(), &bars)?;
        let summary = job(&cluster).await;
        cluster.bar.finish_and_clear();
        cluster.print_failure.into_inner().map_or(summary, Err)
    };
    let dry_run = arguments.dry_run.is_on();
    let mut output = Output { version: report::VERSION, dry_run, clusters: Vec::new() };
    let mut exit = Exit::Clean;
    for (context, summary) in fleet.each(run).await {
        let summary = summary.unwrap_or_else(|error| {
            terminal::error(format_args!("{context}: {error:#}"));
            Summary { errors: vec![format!("{error:#}")], ..Summary::default() }
        });
        exit = exit.max(Exit::of(!summary.errors.is_empty(), dry_run && summary.changed > 0));
        if arguments.output == Format::Text {
            terminal::print(&summary_text(&context, &summary, dry_run))?;
            for key in &summary.unnamed_keys {
                terminal::note(print::unnamed_key(key));
            }
            if summary.held > 0 && !arguments.prints_diffs() {
                terminal::note(
                    "Some objects keep a key that differs. kubectl propagate status says which, and why",
                );
            }
        }
        output.clusters.push(ClusterSummary { context, summary });
    }
    if arguments.output == Format::Json {
        terminal::print_json(&output)?;
    }
    Ok(exit)
}

fn summary_text(context: &str, summary: &Summary, is_dry_run: bool) -> String {
    let Summary { changed, held, pending_rollout, skipped, failed, .. } = summary;
    let context = terminal::plain(context);
    let verb = if is_dry_run { "would change" } else { "changed" };
    let incomplete = if summary.is_incomplete() { " (incomplete: see the errors)" } else { "" };
    let mut text = format!(
        "{context}: {changed} {verb}, {held} held, {pending_rollout} pending rollout, \
         {skipped} skipped, {failed} failed{incomplete}\n"
    );
    if summary.without_former_value > 0 {
        let verb = if is_dry_run { "would be" } else { "were" };
        text += &format!(
            "{context}: {} keys {verb} removed without a known former value\n",
            summary.without_former_value
        );
    }
    text
}

impl<'a> Cluster<'a> {
    fn new(
        mut session: Session,
        arguments: &'a Sync,
        is_alone: bool,
        bars: &MultiProgress,
    ) -> anyhow::Result<Self> {
        session.protects_dependents = !arguments.force;
        if let Some(api) = &mut session.api {
            api.is_dry_run = arguments.dry_run == DryRun::Server;
        }
        let context = (!is_alone).then_some(session.api()?.context.clone());
        let cluster = Self {
            session,
            arguments,
            context,
            bar: bars.add(ProgressBar::no_length()),
            last_wait: Cell::default(),
            print_failure: RefCell::default(),
        };
        cluster.bar.set_prefix(terminal::plain(cluster.prefix()));
        cluster
            .bar
            .set_style(ProgressStyle::with_template("{prefix}{wide_bar} {pos}/{len} objects")?);
        Ok(cluster)
    }

    pub fn options(&self) -> sync::Options {
        let arguments = self.arguments;
        sync::Options {
            only_counts: arguments.dry_run == DryRun::Client,
            max_rollouts: arguments.templates.then_some(arguments.max_rollouts),
            skips_pod_check: arguments.skip_pod_check,
            max_removals: arguments.max_removals,
            concurrency: arguments.common.concurrency.into(),
        }
    }

    /// Runs `job` with a writer. If the policy is the cluster's, that writer follows it meanwhile.
    pub async fn with_writer<T>(
        &self,
        goal: Goal,
        job: impl AsyncFnOnce(&Writer) -> anyhow::Result<T>,
    ) -> anyhow::Result<T> {
        let mut session = Session { goal, ..self.session.clone() };
        let is_followed =
            self.arguments.common.settings.is_empty() && !self.arguments.dry_run.is_on();
        let Some(name) = self.session.policy.name().filter(|_| is_followed) else {
            return job(&self.writer(session)).await;
        };
        let follower = Follower::new(SettingsSource::Policy(name.to_owned()));
        follower.read_manifest(session.policy.manifest.clone());
        if let Some(followed) = follower.current().policy {
            session.policy = followed;
        }
        let api = session.api()?.clone();
        let writer = self.writer(session).following(follower.subscribe());
        tokio::select! {
            done = job(&writer) => done,
            () = follower.run(&api) => Err(anyhow!("the policy is no longer followed")),
        }
    }

    fn writer(&self, session: Session) -> Writer {
        let writer = Writer::new(session);
        if self.arguments.ignore_mode { writer.ignoring_monitor_mode() } else { writer }
    }

    /// Waits until the policy server has the settings. It fails if they allow no write.
    pub async fn wait_for(&self, writer: &Writer) -> anyhow::Result<()> {
        if self.arguments.dry_run.is_on() {
            return Ok(());
        }
        let show = |progress: Progress<'_>| self.show(progress, &writer.session().policy.settings);
        sync::wait_until_writable(writer, &show).await.map_err(|pause| match pause {
            Pause::Monitors => {
                anyhow!("{pause}. Use --dry-run, set mode: protect, or pass --ignore-mode")
            }
            Pause::Validates => anyhow!("{pause}. Use status, or set action: mutate"),
            _ => anyhow!("nothing was written: {pause}"),
        })
    }

    pub async fn sync(&self, writer: &Writer, loaded: Loaded) -> Summary {
        let show = |progress: Progress<'_>| self.show(progress, &writer.session().policy.settings);
        sync::run(writer, loaded, self.options(), &show).await
    }

    /// `settings` are those that the assessments are made with.
    pub fn show(&self, progress: Progress<'_>, settings: &Settings) {
        match progress {
            Progress::Waiting(pause) => {
                if self.last_wait.replace(Some(pause)) != Some(pause) {
                    self.note(&format!("waiting: {pause}"));
                }
            }
            Progress::Rollouts { starting, waiting } => self.note_rollouts(starting, waiting),
            Progress::Planned { objects } => self.bar.set_length(objects as u64),
            Progress::Done(before) => self.print_diff(before, settings),
            Progress::Advanced => self.bar.inc(1),
            Progress::Retrying { writes } => self.note(&format!(
                "admission undid {writes} writes; trying again when its cache has expired"
            )),
            Progress::Warning(text) => self.note(&format!("warning: {text}")),
            Progress::Error(text) => {
                self.bar.suspend(|| terminal::error(format_args!("{}{text}", self.prefix())));
            }
        }
    }

    pub fn note(&self, text: &str) {
        self.bar.suspend(|| terminal::note(format_args!("{}{text}", self.prefix())));
    }

    /// Keeps the progress bar out of the way of `ask`.
    pub fn asking<T>(&self, ask: impl FnOnce() -> T) -> T {
        self.bar.suspend(ask)
    }

    fn prefix(&self) -> String {
        self.context.as_ref().map(|context| format!("{context}: ")).unwrap_or_default()
    }

    fn note_rollouts(&self, starting: usize, waiting: usize) {
        let verb = if self.arguments.dry_run.is_on() { "would" } else { "will" };
        let mut text = format!("{starting} workloads {verb} roll");
        if waiting > 0 {
            text += &format!("; {waiting} more stay pending, beyond --max-rollouts");
        }
        self.note(&text);
    }

    fn print_diff(&self, before: &Assessment, settings: &Settings) {
        let is_notable = before.has_changes()
            || before.has(Difference::Held)
            || !before.decision.failures.is_empty();
        if !self.arguments.prints_diffs() || !is_notable {
            return;
        }
        let mut report = ObjectReport::new(before, Details::of(before, settings));
        report.context = self.context.as_deref().map(Into::into);
        if let Err(error) = self.bar.suspend(|| terminal::print(&print::diff(&report))) {
            self.print_failure.borrow_mut().get_or_insert(error);
        }
    }
}

/// Asks for a yes on standard input.
pub fn confirm() -> anyhow::Result<()> {
    if std::io::stdin().is_terminal() {
        terminal::note("Go ahead? [y/N]");
    }
    let mut answer = String::new();
    std::io::stdin().read_line(&mut answer)?;
    let is_yes = matches!(answer.trim().to_lowercase().as_str(), "y" | "yes");
    ensure!(is_yes, "nothing was changed. Answer y, or pass --yes");
    Ok(())
}
