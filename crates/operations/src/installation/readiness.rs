//! Whether Kubewarden has put a policy into force, as the policy's conditions tell.

use std::time::Duration;

use propagator_kubernetes::api::{Api, ApiError};
use serde_json::Value;
use tokio::time::{Instant, sleep};

use super::policies::all_policies;
use crate::follow::{Rollout, has_lost_a_pod};

const POLL: Duration = Duration::from_millis(500);
const RELEASE_LABELS: [&str; 2] = ["app.kubernetes.io/name", "app.kubernetes.io/instance"];

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Readiness {
    /// The policy server admits by the newest settings, and by no others.
    InForce,
    /// It does, although one of its Pods is not ready. This holds a sentence that says so.
    Degraded(String),
    /// Kubewarden may not have seen the policy, or its last edit, yet. This holds a sentence that says so.
    Unsure(String),
    /// A condition is not true. This holds a sentence that says which.
    NotInForce(String),
}

/// Returns the readiness of the policy `name`, and of those that the chart has installed with it.
/// The list is empty if there is no such policy.
///
/// # Errors
///
/// Fails if the ClusterAdmissionPolicies cannot be listed.
pub async fn readiness(api: &Api, name: &str) -> Result<Vec<Readiness>, ApiError> {
    let policies = all_policies(api).await?;
    let Some(named) = policies.iter().find(|policy| policy["metadata"]["name"] == name) else {
        return Ok(Vec::new());
    };
    let ours = policies.iter().filter(|policy| *policy == named || share_a_release(policy, named));
    Ok(ours.map(Readiness::of).collect())
}

/// Waits until there is a policy `name`, and all that [`readiness`] reports is in force. Returns
/// whether that came about before `patience` ran out.
///
/// # Errors
///
/// Fails if the ClusterAdmissionPolicies cannot be listed.
pub async fn wait_until_ready(api: &Api, name: &str, patience: Duration) -> Result<bool, ApiError> {
    let deadline = Instant::now() + patience;
    loop {
        let states = readiness(api, name).await?;
        if !states.is_empty()
            && states
                .iter()
                .all(|state| matches!(state, Readiness::InForce | Readiness::Degraded(_)))
        {
            return Ok(true);
        }
        if Instant::now() >= deadline {
            return Ok(false);
        }
        sleep(POLL).await;
    }
}

fn share_a_release(one: &Value, other: &Value) -> bool {
    RELEASE_LABELS.iter().all(|key| {
        let value = &one["metadata"]["labels"][key];
        value.is_string() && *value == other["metadata"]["labels"][key]
    })
}

impl Readiness {
    fn of(policy: &Value) -> Self {
        let name = policy["metadata"]["name"].as_str().unwrap_or_default();
        let server = policy["spec"]["policyServer"].as_str().unwrap_or("default");
        let advice = format!("If that lasts, read the log of the Pods of policy-server-{server}");

        let Some(active) = condition(policy, "PolicyActive") else {
            return Self::Unsure(format!(
                "Kubewarden has not reported on policy {name} yet. If that lasts, see whether its controller runs"
            ));
        };
        if has_lost_a_pod(policy) && policy["status"]["policyStatus"] == "active" {
            return Self::Degraded(format!(
                "a Pod of policy-server-{server} is not ready, so Kubewarden's conditions for policy {name} are \
                 false. The others still serve it. Delete that Pod if it was evicted"
            ));
        }
        // While this one is false, Kubewarden also says that there is no webhook, whether there is or not.
        if let Some(unique) = condition(policy, "PolicyUniquelyReachable")
            && unique["status"] != "True"
        {
            return Self::NotInForce(format!(
                "the policy server does not have the newest settings of policy {name} yet, or one of its Pods \
                 is not ready or was evicted. {advice}"
            ));
        }
        if active["status"] != "True" {
            return Self::NotInForce(format!(
                "policy {name} is not active{}. {advice}",
                cause_in(active)
            ));
        }
        if !Rollout::at_first_sight(policy).is_done() {
            return Self::Unsure(format!(
                "policy {name} has just been edited, so its old settings may still admit. Pass --wait"
            ));
        }
        Self::InForce
    }
}

fn condition<'p>(policy: &'p Value, wanted: &str) -> Option<&'p Value> {
    let conditions = policy["status"]["conditions"].as_array()?;
    conditions.iter().find(|condition| condition["type"] == wanted)
}

/// Returns Kubewarden's own words in brackets, or nothing.
fn cause_in(condition: &Value) -> String {
    let mut texts = ["message", "reason"].iter().filter_map(|field| condition[field].as_str());
    texts.find(|text| !text.is_empty()).map(|text| format!(" ({text})")).unwrap_or_default()
}
