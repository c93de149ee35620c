//! `report` tells who requests what, and how much belongs to nobody.

use anyhow::bail;
use propagator_kubernetes::api::Api;
use propagator_operations::Session;
use propagator_operations::allocation::month::{Month, MonthReport, Prometheus};
use propagator_operations::allocation::{self, Allocation, ClusterAllocation, Grouping};

use super::Exit;
use crate::arguments::{Common, Report, ReportFormat};
use crate::fleet::Fleet;
use crate::{print, terminal};

pub async fn run(arguments: Report) -> anyhow::Result<Exit> {
    let common = &arguments.common;
    let grouping = Grouping::new(&arguments.by)?;
    if let Some((month, address)) = arguments.month.zip(arguments.prometheus.as_deref()) {
        return report_month(&arguments, &grouping, month, address).await;
    }
    let fleet = Fleet::new(common)?;
    let mut clusters = Vec::new();
    for (context, result) in
        fleet.each(async |session| survey(&session, common, &grouping).await).await
    {
        let cluster = result.unwrap_or_else(|error| ClusterAllocation {
            context,
            error: Some(format!("{error:#}")),
            ..ClusterAllocation::default()
        });
        tell_what_is_missing(&cluster);
        clusters.push(cluster);
    }

    let allocation = Allocation::of(&grouping, clusters);
    match arguments.output {
        ReportFormat::Table => terminal::print(&print::allocation(&allocation))?,
        ReportFormat::Json => terminal::print_json(&allocation)?,
        ReportFormat::Csv => terminal::stream(|out| allocation.write_csv(out))?,
    }
    Ok(Exit::of(!allocation.total.complete, false))
}

async fn survey(
    session: &Session,
    common: &Common,
    grouping: &Grouping,
) -> anyhow::Result<ClusterAllocation> {
    let scope = common.scope(session.api()?);
    allocation::survey(session, &scope, grouping, common.concurrency.into()).await
}

async fn report_month(
    arguments: &Report,
    grouping: &Grouping,
    month: Month,
    address: &str,
) -> anyhow::Result<Exit> {
    let [key] = grouping.keys() else {
        bail!("--month goes by one label, because the metrics have each by itself")
    };
    let api = Api::at(address, &arguments.common.connection()).await?;
    let prometheus = Prometheus::new(api, &arguments.matchers)?;
    let report = MonthReport::read(&prometheus, month, key).await?;
    match arguments.output {
        ReportFormat::Table => terminal::print(&print::month(&report))?,
        ReportFormat::Json => terminal::print_json(&report)?,
        ReportFormat::Csv => terminal::stream(|out| report.write_csv(out))?,
    }
    Ok(Exit::Clean)
}

fn tell_what_is_missing(cluster: &ClusterAllocation) {
    let context = &cluster.context;
    for warning in &cluster.warnings {
        terminal::warning(format_args!("{context}: {warning}"));
    }
    for gap in cluster.gaps() {
        terminal::error(format_args!("{context}: {gap}"));
    }
}
