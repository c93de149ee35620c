use std::time::Duration;

use anyhow::ensure;
use propagator_controller::{MOST_ALLOCATED_KEYS, Options};
use propagator_operations::allocation::Grouping;
use propagator_operations::follow::SettingsSource;

use super::Exit;
use crate::arguments::Controller;
use crate::signals;
use crate::terminal::PrintableJson;

pub async fn run(arguments: Controller) -> anyhow::Result<Exit> {
    let common = &arguments.common;
    let settings = match (&common.settings[..], &common.policy) {
        ([], Some(name)) => SettingsSource::Policy(name.clone()),
        ([], None) => SettingsSource::OnlyPolicy,
        (paths, _) => SettingsSource::Files(paths.to_vec()),
    };
    ensure!(common.contexts.len() <= 1, "a controller serves one cluster: run one in each");
    let allocate_by = Grouping::new(&arguments.allocate_by)?;
    ensure!(
        allocate_by.keys().len() <= MOST_ALLOCATED_KEYS,
        "--allocate-by takes at most {MOST_ALLOCATED_KEYS} keys"
    );
    let log = || PrintableJson(std::io::stderr());
    tracing_subscriber::fmt().json().flatten_event(true).with_writer(log).init();
    let stop = signals::stop_request()?;
    let api = common.connect().await?;
    let own_namespace = || api.default_namespace().to_owned();
    let options = Options {
        settings,
        max_removals: arguments.max_removals,
        allocate_by,
        report_name: arguments.reports,
        scope: common.scope(&api),
        concurrency: common.concurrency.into(),
        listen: arguments.listen,
        lease_name: arguments.lease,
        lease_namespace: arguments.lease_namespace.unwrap_or_else(own_namespace),
        lease_duration: Duration::from_secs(arguments.lease_seconds.into()),
    };
    propagator_controller::run(api, options, stop).await?;
    Ok(Exit::Clean)
}
