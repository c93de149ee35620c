use propagator_operations::report::{
    ClusterReport, Report, {self},
};

use super::Exit;
use crate::arguments::{Problem, Status, StatusFormat};
use crate::fleet::{
    Fleet, {self},
};
use crate::{print, terminal};

pub async fn run(arguments: Status) -> anyhow::Result<Exit> {
    let common = &arguments.common;
    let survey = async |session| {
        let loaded = fleet::load(&session, common).await?;
        anyhow::Ok(report::survey(&session, loaded, common.concurrency.into()).await)
    };
    let mut clusters = Vec::new();
    for (context, cluster) in Fleet::new(common)?.each(survey).await {
        clusters.push(cluster.unwrap_or_else(|error| {
            terminal::error(format_args!("{context}: {error:#}"));
            ClusterReport { context, error: Some(format!("{error:#}")), ..ClusterReport::default() }
        }));
    }
    let exit = clusters
        .iter()
        .map(|it| {
            Exit::of(
                !it.complete || it.totals.failed > 0,
                arguments.fail_on.iter().any(|problem| has(it, *problem)),
            )
        })
        .max();
    let report = Report { version: report::VERSION, generated_at: report::now(), clusters };
    match arguments.output {
        StatusFormat::Table => terminal::print(&print::tables(&report)),
        StatusFormat::Json => terminal::print_json(&report),
        StatusFormat::Csv => terminal::stream(|out| print::csv(&report, out)),
        StatusFormat::Html => terminal::print(&propagator_console::static_page(report)?),
    }?;
    Ok(exit.unwrap_or(Exit::Clean))
}

fn has(cluster: &ClusterReport, problem: Problem) -> bool {
    let mut counts = cluster.keys.iter().flat_map(|key| [key.pods, key.workloads]);
    match problem {
        Problem::Drift => cluster.totals.drifting > 0,
        Problem::Held => cluster.with_held_keys > 0,
        Problem::Wrong => counts.any(|it| it.wrong > 0),
        Problem::Missing => counts.any(|it| it.missing > 0),
        Problem::Unassigned => counts.any(|it| it.unassigned > 0),
    }
}
