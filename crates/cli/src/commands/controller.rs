use std::time::Duration;

use anyhow::ensure;
use propagator_controller::Options;

use super::Exit;
use crate::arguments::Controller;
use crate::fleet::NO_SETTINGS;
use crate::signals;

pub async fn run(arguments: Controller) -> anyhow::Result<Exit> {
    let common = &arguments.common;
    ensure!(common.settings.is_some() || common.policy.is_some(), NO_SETTINGS);
    ensure!(common.contexts.len() <= 1, "a controller serves one cluster: run one in each");
    tracing_subscriber::fmt().json().flatten_event(true).with_writer(std::io::stderr).init();
    let stop = signals::stop_request()?;
    let api = common.connect().await?;
    let own_namespace = || api.default_namespace().to_owned();
    let options = Options {
        settings: common.settings.clone(),
        policy: common.policy.clone(),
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
