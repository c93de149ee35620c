//! Sends every Pod at once, times the answers, and checks them.

use std::time::{Duration, Instant};

use anyhow::ensure;
use futures::StreamExt;
use futures::stream::FuturesUnordered;
use hyper::body::Bytes;
use serde_json::Value;
use testhost::cluster::runtime;
use testhost::policy_server::PolicyServer;
use testhost::review;

use crate::cluster::{Cluster, KEY, NAMESPACES, wanted_value};

pub struct Drain {
    /// Until the last answer, or until the stall was noticed.
    duration: Duration,
    /// Answers that came after the webhook's time-out. The API server would have refused those
    /// Pods, and their controllers would have tried again.
    pub late: usize,
    /// Requests that were still open when nothing had been answered for a whole time-out.
    pub unanswered: usize,
    /// Why each wrong answer is wrong.
    pub wrong: Vec<String>,
}

struct Answer {
    namespace: usize,
    review: anyhow::Result<Bytes>,
    after: Duration,
}

impl Drain {
    pub fn run(server: &PolicyServer, cluster: &Cluster, timeout: Duration) -> Self {
        let reviews: Vec<Bytes> =
            (0..NAMESPACES).map(|namespace| cluster.pod_review(namespace).into()).collect();
        let start = Instant::now();
        let answers = runtime().block_on(send_all(server, &reviews, timeout));
        let duration = start.elapsed();
        let wrong = answers
            .iter()
            .filter_map(|answer| check(&reviews[answer.namespace], answer).err())
            .map(|error| format!("{error:#}"));
        Self {
            duration,
            late: answers.iter().filter(|answer| answer.after > timeout).count(),
            unanswered: NAMESPACES - answers.len(),
            wrong: wrong.collect(),
        }
    }

    /// Only right answers count.
    pub fn pods_a_second(&self) -> f64 {
        (NAMESPACES - self.unanswered - self.wrong.len()) as f64 / self.duration.as_secs_f64()
    }
}

async fn send_all(server: &PolicyServer, reviews: &[Bytes], timeout: Duration) -> Vec<Answer> {
    let start = Instant::now();
    let send = async |namespace: usize| {
        let review = server.validate(reviews[namespace].clone()).await;
        Answer { namespace, review, after: start.elapsed() }
    };
    let mut open: FuturesUnordered<_> = (0..reviews.len()).map(send).collect();
    let mut answers = Vec::new();
    while let Ok(Some(answer)) = tokio::time::timeout(timeout, open.next()).await {
        answers.push(answer);
    }
    answers
}

/// The Pod must be admitted without a warning, and end up with its own namespace's value.
fn check(sent: &[u8], answer: &Answer) -> anyhow::Result<()> {
    let request = review::request_in(serde_json::from_slice(sent)?);
    let received = answer.review.as_ref().map_err(|error| anyhow::anyhow!("{error:#}"))?;
    let received: Value = serde_json::from_slice(received)?;
    let response = &received["response"];
    ensure!(response["allowed"] == true, "the Pod was refused: {}", response["status"]);
    ensure!(response["warnings"][0].is_null(), "the policy warned: {}", response["warnings"]);
    let pod = review::patched(&request["object"], response)?;
    let value = &pod["metadata"]["labels"][KEY];
    let wanted = wanted_value(answer.namespace);
    ensure!(*value == wanted, "the Pod has {KEY}={value}, and its namespace {wanted}");
    Ok(())
}
