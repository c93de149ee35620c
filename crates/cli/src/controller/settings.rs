//! Follows the settings. Invalid ones are reported, and the last good ones stay in force.

use std::path::Path;
use std::rc::Rc;
use std::time::Duration;

use futures::StreamExt;
use kube::api::DynamicObject;
use kube::runtime::{WatchStreamExt, watcher};
use serde_json::json;
use tokio::sync::watch::Sender;
use tracing::{error, info, warn};

use super::events::{self, Regarding};
use super::metrics::{ErrorSource, Metrics};
use crate::api::{Api, Resource};
use crate::arguments::Common;
use crate::policy::Policy;

/// A mounted ConfigMap is replaced through a link, which file notifications miss.
const FILE_POLL: Duration = Duration::from_secs(1);

/// `None` while there is no policy.
type InForce = Sender<Option<Rc<Policy>>>;

pub fn writable(policy: anyhow::Result<Policy>) -> anyhow::Result<Rc<Policy>> {
    let policy = policy?;
    policy.may_write()?;
    policy.warnings.iter().for_each(|warning| warn!("{warning}"));
    if policy.only_monitors {
        info!("the policy has mode: monitor, so drift is counted and nothing is written");
    }
    Ok(Rc::new(policy))
}

/// Never returns.
pub async fn follow(common: &Common, api: &Api, metrics: &Metrics, in_force: &InForce) {
    match (&common.settings, &common.policy) {
        (Some(path), _) => follow_file(path, metrics, in_force).await,
        (_, Some(name)) => follow_policy(name, api, metrics, in_force).await,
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

async fn follow_policy(name: &str, api: &Api, metrics: &Metrics, in_force: &InForce) {
    let resource = Resource::policies();
    let policies = kube::Api::<DynamicObject>::all_with(api.client.clone(), &resource.for_kube());
    let mut versions = watcher::watch_object(policies, name).default_backoff().boxed();
    let mut last_spec = None;
    while let Some(version) = versions.next().await {
        match version {
            Ok(Some(policy)) if last_spec.as_ref() != Some(&policy.data["spec"]) => {
                let spec = last_spec.insert(policy.data["spec"].clone());
                let read =
                    Policy::read(&json!({"kind": resource.kind, "spec": spec})).map_err(Into::into);
                if let Some(cause) = adopt(read, metrics, in_force) {
                    let regarding = Regarding {
                        resource: &resource,
                        namespace: None,
                        name,
                        uid: policy.metadata.uid.as_deref(),
                    };
                    events::warn(api, regarding, "InvalidSettings", &cause).await;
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
        }
    }
}
