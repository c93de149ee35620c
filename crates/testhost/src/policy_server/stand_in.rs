//! Evaluates requests in this process as policy-server does: a few at once, each in a fresh instance.

use std::sync::Arc;

use hyper::body::Bytes;
use serde_json::json;
use tokio::sync::Semaphore;

use super::{PERMITS, Policy};
use crate::review;

pub struct Server {
    policy: Arc<Policy>,
    permits: Semaphore,
}

impl Server {
    pub(super) fn new(policy: Policy) -> Self {
        Self { policy: Arc::new(policy), permits: Semaphore::new(PERMITS) }
    }

    pub(super) async fn validate(&self, review: Bytes) -> anyhow::Result<Bytes> {
        // As in policy-server, a caller that stops waiting gives the permit back, while its
        // evaluation runs on.
        let _permit = self.permits.acquire().await?;
        let policy = self.policy.clone();
        tokio::task::spawn_blocking(move || evaluate(&policy, &review)).await?
    }
}

fn evaluate(policy: &Policy, review: &[u8]) -> anyhow::Result<Bytes> {
    let request = review::request_in(serde_json::from_slice(review)?);
    let payload = review::payload(&request, &policy.settings);
    let instance = policy.module.instantiate(&policy.capabilities, policy.deadline_seconds);
    let reply = instance.and_then(|instance| instance.call("validate", &payload));
    let mut response = review::response_to(&request, reply);
    if policy.only_monitors {
        response =
            json!({"uid": response["uid"], "allowed": true, "warnings": response["warnings"]});
    }
    let answer = json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": response});
    Ok(answer.to_string().into())
}
