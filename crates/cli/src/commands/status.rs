//! `status` reports how many Pods have each key, and why the others do not.

use propagator_console::{Snapshot, static_page};
use propagator_operations::Session;
use propagator_operations::ledger::Refusals;
use propagator_operations::report::{self, ClusterReport, Report};

use super::Exit;
use crate::arguments::{Common, Problem, Status, StatusFormat};
use crate::fleet::{self, Fleet};
use crate::{print, terminal};

pub async fn run(arguments: Status) -> anyhow::Result<Exit> {
    let common = &arguments.common;
    let fleet = Fleet::new(common)?;
    if arguments.output == StatusFormat::Html {
        return print_page(&fleet, &arguments).await;
    }
    let mut clusters = Vec::new();
    for (context, result) in fleet.each(async |session| survey(&session, common).await).await {
        clusters.push(result.unwrap_or_else(|error| unread(context, &error)));
    }

    let exit = worst_exit(&clusters, &arguments.fail_on);
    let report = Report { version: report::VERSION, generated_at: report::now(), clusters };
    match arguments.output {
        StatusFormat::Json => terminal::print_json(&report)?,
        StatusFormat::Csv => terminal::stream(|out| print::csv(&report, out))?,
        _ => terminal::print(&print::tables(&report))?,
    }
    Ok(exit)
}

async fn print_page(fleet: &Fleet<'_>, arguments: &Status) -> anyhow::Result<Exit> {
    let common = &arguments.common;
    let take = async |session: Session| {
        let scope = common.scope(session.api()?);
        Snapshot::take(session, &scope, &common.settings, common.concurrency.into()).await
    };
    let mut snapshots = Vec::new();
    for (context, result) in fleet.each(take).await {
        snapshots.push(result.unwrap_or_else(|error| Snapshot::of_unread(unread(context, &error))));
    }
    let exit = worst_exit(snapshots.iter().map(|snapshot| &snapshot.report), &arguments.fail_on);
    terminal::print(&static_page(snapshots)?)?;
    Ok(exit)
}

/// Prints the error, and returns the report that stands for the cluster.
fn unread(context: String, error: &anyhow::Error) -> ClusterReport {
    terminal::error(format_args!("{context}: {error:#}"));
    ClusterReport { context, error: Some(format!("{error:#}")), ..ClusterReport::default() }
}

fn worst_exit<'r>(
    clusters: impl IntoIterator<Item = &'r ClusterReport>,
    fail_on: &[Problem],
) -> Exit {
    let exits = clusters.into_iter().map(|cluster| exit_for(cluster, fail_on));
    exits.max().unwrap_or(Exit::Clean)
}

async fn survey(session: &Session, common: &Common) -> anyhow::Result<ClusterReport> {
    let api = session.api()?;
    let scope = common.scope(api);
    // The API server reads every Event for the second, which can take as long as the first.
    let (loaded, refusals) =
        tokio::join!(fleet::load(session, common), Refusals::list(api, &scope));
    Ok(report::survey(session, loaded?, &refusals, common.concurrency.into()).await)
}

fn exit_for(cluster: &ClusterReport, fail_on: &[Problem]) -> Exit {
    let has_error = !cluster.complete || cluster.totals.failed > 0;
    let has_problem = fail_on.iter().any(|problem| has(cluster, *problem));
    Exit::of(has_error, has_problem)
}

fn has(cluster: &ClusterReport, problem: Problem) -> bool {
    let mut coverages = cluster.keys.iter().flat_map(|key| [key.pods, key.workloads, key.others]);
    match problem {
        Problem::Drift => cluster.totals.drifting > 0,
        Problem::Pinned => cluster.pinned_pods > 0,
        Problem::Held => cluster.with_held_keys > 0,
        Problem::Wrong => coverages.any(|coverage| coverage.wrong > 0),
        Problem::Missing => coverages.any(|coverage| coverage.missing > 0),
        Problem::Unassigned => coverages.any(|coverage| coverage.unassigned > 0),
        Problem::Invalid => {
            cluster.invalid_namespaces > 0 || coverages.any(|coverage| coverage.invalid > 0)
        }
        Problem::Excepted => coverages.any(|coverage| coverage.excepted > 0),
        Problem::Excluded => cluster.keys.iter().any(|key| key.pods.excluded > 0),
    }
}
