//! How Kubewarden's controller tells that a policy's edit has reached its policy server.

use std::time::Duration;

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

/// Reports that the policy is served, as its only condition.
pub(super) fn report_active(client: &Client, policy_name: &str) -> anyhow::Result<()> {
    set_conditions(client, policy_name, &[active()])
}

/// Reports that the policy is served, and whether by its newest settings alone.
pub(super) fn report(client: &Client, policy_name: &str, is_done: bool) -> anyhow::Result<()> {
    set_conditions(client, policy_name, &conditions_of_rollout(is_done))
}

fn conditions_of_rollout(is_done: bool) -> [Condition; 2] {
    let reason = if is_done {
        "LatestReplicaSetIsUniquelyReachable"
    } else {
        "LatestReplicaSetIsNotUniquelyReachable"
    };
    let unique = condition("PolicyUniquelyReachable", is_done, reason);
    // Kubewarden says so whenever the other condition is false, although the webhook works.
    let inactive = Condition {
        message: "The policy webhook has not been created".into(),
        ..condition("PolicyActive", false, "PolicyActive")
    };
    [unique, if is_done { active() } else { inactive }]
}

/// Reports what Kubewarden does when, an hour from now, one Pod of the policy's server is evicted.
pub fn report_an_eviction(client: &Client, policy_name: &str) -> anyhow::Result<()> {
    let time = Time(Timestamp::now() + Duration::from_secs(3600));
    let conditions = conditions_of_rollout(false)
        .map(|condition| Condition { last_transition_time: time.clone(), ..condition });
    set_conditions(client, policy_name, &conditions)
}

/// Reports why nothing serves the policy.
pub(super) fn report_inactive(
    client: &Client,
    policy_name: &str,
    message: &str,
) -> anyhow::Result<()> {
    let inactive =
        Condition { message: message.into(), ..condition("PolicyActive", false, "UnknownModule") };
    set_conditions(client, policy_name, &[inactive])
}

fn active() -> Condition {
    condition("PolicyActive", true, "PolicyActive")
}

/// Like Kubewarden's, it has no `observedGeneration`.
fn condition(name: &str, holds: bool, reason: &str) -> Condition {
    Condition {
        type_: name.into(),
        status: if holds { "True" } else { "False" }.into(),
        reason: reason.into(),
        message: String::new(),
        last_transition_time: Time(Timestamp::now()),
        observed_generation: None,
    }
}

fn set_conditions(
    client: &Client,
    policy_name: &str,
    conditions: &[Condition],
) -> anyhow::Result<()> {
    // Once there is a webhook, the policy stays `active`, whatever its conditions say.
    let has_no_webhook = conditions.iter().any(|condition| condition.reason == "UnknownModule");
    let status = if has_no_webhook { "pending" } else { "active" };
    let patch = json!({"status": {"conditions": conditions, "policyStatus": status}});
    client.send("PATCH", &format!("{POLICIES}/{policy_name}/status"), Some(&patch))?;
    Ok(())
}
