//! Follows the settings. Invalid ones are reported, and the last good ones stay in force.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use propagator_kubernetes::api::Resource;
use propagator_operations::Policy;
use serde_json::Value;
use tokio::sync::watch::Sender;
use tracing::{error, info, warn};

use super::events::Reason;
use super::metrics::{ErrorSource, Metrics};
use super::work::Worker;

/// A mounted ConfigMap is replaced through a link, which file notifications miss.
const FILE_POLL: Duration = Duration::from_secs(1);

/// `None` while there is no policy.
type InForce = Sender<Option<Arc<Policy>>>;

pub fn writable(policy: anyhow::Result<Policy>) -> anyhow::Result<Arc<Policy>> {
    let policy = policy?;
    policy.may_write()?;
    policy.warnings.iter().for_each(|warning| warn!("{warning}"));
    if policy.only_monitors {
        info!("the policy has mode: monitor, so drift is counted and nothing is written");
    }
    Ok(Arc::new(policy))
}

/// Never returns.
pub async fn follow(worker: &Worker<'_>, in_force: &InForce) {
    match (&worker.options.settings, &worker.options.policy) {
        (Some(path), _) => follow_file(path, worker.metrics, in_force).await,
        (_, Some(name)) => follow_policy(name, worker, in_force).await,
        _ => {}
    }
}

/// Returns why not, if not.
fn adopt(policy: anyhow::Result<Policy>, metrics: &Metrics, in_force: &InForce) -> Option<String> {
    let policy = writable(policy).map_err(|error| format!("{error:#}"));
    metrics.settings_valid.set(policy.is_ok().into());
    match policy {
        Ok(policy) => {
            info!("new settings are in force");
            in_force.send_replace(Some(policy));
            None
        }
        Err(cause) => {
            error!(cause, "the new settings are invalid; the last good ones stay in force");
            metrics.count_error(ErrorSource::Settings);
            Some(cause)
        }
    }
}

async fn follow_file(path: &Path, metrics: &Metrics, in_force: &InForce) {
    metrics.settings_valid.set(1);
    let read = || std::fs::read(path).ok();
    let (mut adopted, mut previous) = (read(), None);
    loop {
        tokio::time::sleep(FILE_POLL).await;
        let current = read();
        // The first half of a file that is being written can be valid, and would prune the rest.
        if current != adopted && current == previous {
            adopt(Policy::from_file(path), metrics, in_force);
            adopted.clone_from(&current);
        }
        previous = current;
    }
}

async fn follow_policy(name: &str, worker: &Worker<'_>, in_force: &InForce) {
    let (resource, metrics, mut last_spec) = (Resource::policies(), worker.metrics, None::<Value>);
    let api = worker.api.with_own_throttle(0);
    api.follow_object(&resource, name, |version| match version {
        Ok(Some(mut policy)) if last_spec.as_ref() != Some(&policy["spec"]) => {
            (last_spec, policy["kind"]) =
                (Some(policy["spec"].clone()), resource.kind.as_str().into());
            if let Some(cause) = adopt(Policy::read(&policy).map_err(Into::into), metrics, in_force)
            {
                worker.recorder.send(
                    &resource,
                    None,
                    name,
                    policy["metadata"]["uid"].as_str(),
                    Reason::InvalidSettings,
                    &cause,
                );
            }
        }
        Ok(Some(_)) => {}
        Ok(None) => {
            warn!(
                name,
                "there is no such ClusterAdmissionPolicy; nothing is written until there is"
            );
            last_spec = None;
            in_force.send_replace(None);
        }
        Err(error) => {
            warn!(%error, "cannot watch the ClusterAdmissionPolicy");
            metrics.count_error(ErrorSource::Watch);
        }
    })
    .await;
}
