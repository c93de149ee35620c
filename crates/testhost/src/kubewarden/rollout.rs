//! How Kubewarden's controller tells that a policy's edit has reached its policy server.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, Time};
use k8s_openapi::jiff::Timestamp;
use serde_json::json;

use super::POLICIES;
use crate::cluster::Client;

/// How far a policy server is with the newest `spec`. Each stage lasts for at least one round.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Stage {
    /// The policy was edited, but its condition is still the one from before.
    Unreported,
    /// The condition is false, and the old settings still admit.
    Underway,
    /// The condition is true, and only the new settings admit.
    Done,
}

/// Sets the condition `PolicyUniquelyReachable`. Like Kubewarden's, it has no `observedGeneration`.
pub(super) fn report(client: &Client, policy_name: &str, is_done: bool) -> anyhow::Result<()> {
    let (status, reason) = if is_done {
        ("True", "LatestReplicaSetIsUniquelyReachable")
    } else {
        ("False", "LatestReplicaSetIsNotUniquelyReachable")
    };
    let condition = Condition {
        type_: "PolicyUniquelyReachable".into(),
        status: status.into(),
        reason: reason.into(),
        message: String::new(),
        last_transition_time: Time(Timestamp::now()),
        observed_generation: None,
    };
    let patch = json!({"status": {"conditions": [condition]}});
    client.send("PATCH", &format!("{POLICIES}/{policy_name}/status"), Some(&patch))?;
    Ok(())
}
