//! `preview` shows each change and each key held back, for files or for live objects.

use std::sync::Arc;

use anyhow::ensure;
use hyper::body::Bytes;
use propagator_kubernetes::store::Item;
use propagator_operations::cases::{Outcome, Tested};
use propagator_operations::files::Files;
use propagator_operations::gate::Concern;
use propagator_operations::preview::{self, PreviewedObject};
use propagator_operations::report::{self, ObjectReport};
use propagator_operations::{Session, State, live};
use serde::Serialize;

use super::Exit;
use crate::arguments::{Common, Preview, PreviewFormat};
use crate::fleet::Fleet;
use crate::{offline, print, terminal};

#[derive(Serialize)]
struct Output<'a> {
    version: u32,
    objects: &'a [ObjectReport],
}

/// What is left to print on standard output, once errors and warnings have gone to standard error.
#[derive(Default)]
struct Previewed {
    reports: Vec<ObjectReport>,
    yaml: String,
    has_error: bool,
    /// There is one for each object, and one for each cluster that is down.
    verdicts: Vec<Tested>,
}

impl Previewed {
    /// Prints the object's error and warnings, and keeps its report.
    fn add(&mut self, object: PreviewedObject, arguments: &Preview) {
        self.verdicts.push(verdict_on(&object, arguments));
        if let Some(error) = object.error {
            terminal::error(error);
            self.has_error = true;
        }
        for warning in object.warnings {
            terminal::warning(format_args!("{}: {warning}", object.report.key));
        }
        self.reports.push(object.report);
    }
}

/// Without `--fail-on`, an object fails if it would be changed or refused.
fn verdict_on(object: &PreviewedObject, arguments: &Preview) -> Tested {
    let mut fatal: Vec<Concern> = arguments.fail_on.iter().copied().map(Concern::from).collect();
    if fatal.is_empty() {
        fatal = vec![Concern::Rejected, Concern::Change];
    }
    let found = object.concerns.iter().filter(|(concern, _)| fatal.contains(concern));
    let found: Vec<String> =
        found.map(|(concern, why)| format!("{}: {why}", concern.word())).collect();
    let outcome = match &object.error {
        Some(error) => Outcome::Broken(error.clone()),
        None if found.is_empty() => Outcome::Passed,
        None => Outcome::Failed(found),
    };
    Tested { file: "preview".to_owned(), name: object.report.key.to_string(), outcome }
}

pub async fn run(arguments: Preview) -> anyhow::Result<Exit> {
    let Previewed { reports, yaml, has_error, verdicts } = if arguments.files.is_empty() {
        preview_fleet(&arguments).await?
    } else {
        preview_files(&arguments).await?
    };

    let is_gate = !arguments.fail_on.is_empty();
    let mut has_failed = false;
    for verdict in &verdicts {
        let Outcome::Failed(causes) = &verdict.outcome else { continue };
        has_failed = true;
        for cause in causes.iter().filter(|_| is_gate) {
            terminal::note(format_args!("{}: {cause}", verdict.name));
        }
    }

    let changing = reports.iter().filter(|report| report.details.state == State::Drifting).count();
    match arguments.output {
        PreviewFormat::Yaml => {
            let exit = Exit::of(has_error, is_gate && has_failed);
            // A pipeline applies whatever is printed, so after an error or a failed gate no manifest is.
            if exit == Exit::Clean {
                terminal::print(&yaml)?;
            }
            return Ok(exit);
        }
        PreviewFormat::Json => {
            terminal::print_json(&Output { version: report::VERSION, objects: &reports })?;
        }
        PreviewFormat::Junit => terminal::print(&print::junit(&verdicts))?,
        PreviewFormat::Diff => {
            let diffs: String = reports.iter().map(print::diff).collect();
            let total = reports.len();
            terminal::print(&format!("{diffs}{changing} of {total} objects would change.\n"))?;
        }
    }
    Ok(Exit::of(has_error, has_failed))
}

async fn preview_files(arguments: &Preview) -> anyhow::Result<Previewed> {
    let sender = arguments.common.sender();
    let options = preview::Options {
        sender: sender.as_ref(),
        allows_missing_namespace: arguments.allow_missing_namespace,
        rewrites: arguments.output == PreviewFormat::Yaml,
    };
    let files = Files::open(&arguments.files, &arguments.known, terminal::warning)?;
    // A pipeline may render nothing. Anywhere else, an empty input is an export that failed.
    ensure!(options.rewrites || !files.manifests.is_empty(), "the files hold no objects");
    let offline = offline::open(&arguments.common, files).await?;
    let result = preview::of_files(&offline, options).await?;

    let mut previewed = Previewed { yaml: result.yaml, ..Previewed::default() };
    for object in result.objects {
        previewed.add(object, arguments);
    }
    if !options.rewrites && !result.unserved_kinds.is_empty() {
        let kinds: Vec<String> = result.unserved_kinds.into_iter().collect();
        terminal::note(format_args!("kinds that the policy does not serve: {}", kinds.join(", ")));
    }
    Ok(previewed)
}

async fn preview_fleet(arguments: &Preview) -> anyhow::Result<Previewed> {
    let fleet = Fleet::new(&arguments.common)?;
    let results = fleet.each(async |session| preview_cluster(&session, arguments).await).await;

    let mut all = Previewed::default();
    for (context, result) in results {
        let cluster = match result {
            Ok(cluster) => cluster,
            Err(error) => {
                terminal::error(format_args!("{context}: {error:#}"));
                all.has_error = true;
                let outcome = Outcome::Broken(format!("{error:#}"));
                all.verdicts.push(Tested {
                    file: context,
                    name: "the cluster".to_owned(),
                    outcome,
                });
                continue;
            }
        };
        let in_context = |verdict| Tested { file: context.clone(), ..verdict };
        all.verdicts.extend(cluster.verdicts.into_iter().map(in_context));
        let shown_context = (!fleet.is_one_cluster()).then(|| Arc::from(context));
        for report in cluster.reports {
            all.reports.push(ObjectReport { context: shown_context.clone(), ..report });
        }
        all.yaml.push_str(&cluster.yaml);
        all.has_error |= cluster.has_error;
    }
    Ok(all)
}

async fn preview_cluster(session: &Session, arguments: &Preview) -> anyhow::Result<Previewed> {
    load_surroundings(session, &arguments.common).await?;
    let mut previewed = Previewed::default();
    for typed in &arguments.objects {
        let (item, body) = read_live(session, &arguments.common, typed).await?;
        let (object, yaml) = preview::of_live_object(session, &item, &body).await?;
        previewed.add(object, arguments);
        previewed.yaml.push_str(&yaml);
    }
    Ok(previewed)
}

/// Lists the sources and what selects Pods, and warns of each kind that cannot be listed.
pub async fn load_surroundings(session: &Session, common: &Common) -> anyhow::Result<()> {
    let scope = common.scope(session.api()?);
    for unlisted in live::load_surroundings(session, &scope, common.concurrency.into()).await? {
        terminal::warning(unlisted);
    }
    Ok(())
}

/// Returns the object that a user calls `KIND/NAME`, and its text.
pub async fn read_live(
    session: &Session,
    common: &Common,
    typed: &str,
) -> anyhow::Result<(Arc<Item>, Bytes)> {
    let scope = common.scope(session.api()?);
    live::read(session, scope.namespace.as_deref(), typed).await
}
