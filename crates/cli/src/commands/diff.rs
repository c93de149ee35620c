use std::sync::Arc;

use anyhow::ensure;
use propagator_kubernetes::Unlisted;
use propagator_operations::effect::Effect;
use propagator_operations::{Policy, Session, diff, report};
use serde::Serialize;

use super::Exit;
use crate::arguments::{Common, Diff, Format};
use crate::fleet::Fleet;
use crate::{print, terminal};

#[derive(Serialize)]
struct Output {
    version: u32,
    clusters: Vec<ClusterDiff>,
}

#[derive(Default, Serialize)]
struct ClusterDiff {
    context: String,
    error: Option<String>,
    /// This is false after an error, or where a kind could not be listed.
    complete: bool,
    unlisted: Vec<Unlisted>,
    warnings: Vec<String>,
    effect: Option<Effect>,
}

pub async fn run(arguments: Diff) -> anyhow::Result<Exit> {
    let paths = &arguments.common.settings;
    ensure!(!paths.is_empty(), "pass the new settings as --settings FILE");
    let new = Policy::from_files(paths)?;
    let in_force = Common { settings: Vec::new(), ..arguments.common.clone() };
    let fleet = Fleet::new(&in_force)?;

    let mut output = Output { version: report::VERSION, clusters: Vec::new() };
    let mut exit = Exit::Clean;
    for (context, compared) in
        fleet.each(async |session| compare(&session, &new, &in_force).await).await
    {
        let mut cluster = compared.unwrap_or_else(|error| {
            terminal::error(format_args!("{context}: {error:#}"));
            ClusterDiff { error: Some(format!("{error:#}")), ..ClusterDiff::default() }
        });
        cluster.context = context;
        if arguments.output == Format::Text {
            print_text(&cluster, fleet.is_one_cluster())?;
        }
        let has_effect = cluster.effect.as_ref().is_some_and(|effect| !effect.is_empty());
        exit = exit.max(Exit::of(!cluster.complete, has_effect));
        output.clusters.push(cluster);
    }
    if arguments.output == Format::Json {
        terminal::print_json(&output)?;
    }
    Ok(exit)
}

async fn compare(session: &Session, new: &Policy, common: &Common) -> anyhow::Result<ClusterDiff> {
    let kinds = session.kinds(&common.scope(session.api()?)).await?;
    let mut unlisted = session.load(kinds.clone(), common.concurrency.into()).await?.unlisted;
    let policy = Arc::new(session.policy.replaced_by(new));
    let diff = diff::compare(session, &kinds, policy.clone()).await?;
    for kind in diff.unlisted.iter().chain(&diff.effect.selecting.unlisted) {
        if !unlisted.contains(kind) {
            unlisted.push(kind.clone());
        }
    }
    let warnings = policy.warnings.clone();
    let complete = unlisted.is_empty();
    Ok(ClusterDiff {
        complete,
        unlisted,
        warnings,
        effect: Some(diff.effect),
        ..ClusterDiff::default()
    })
}

fn print_text(cluster: &ClusterDiff, is_alone: bool) -> anyhow::Result<()> {
    let Some(effect) = &cluster.effect else { return Ok(()) };
    let context = terminal::plain(&cluster.context);
    if !is_alone {
        terminal::print(&format!("{context}:\n"))?;
    }
    terminal::print(&print::effect(effect))?;
    cluster.warnings.iter().for_each(terminal::warning);
    for Unlisted { kind, cause } in &cluster.unlisted {
        terminal::error(format_args!("{context}: cannot list {kind}, so more may change: {cause}"));
    }
    Ok(())
}
