//! Chooses the one replica that writes, by a Lease. As in client-go, the times in the Lease are never
//! compared with our clock: it has run out when we have seen it unchanged for its duration.

use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;
use std::time::Duration;

use http::StatusCode;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::MicroTime;
use k8s_openapi::jiff::Timestamp;
use propagator_kubernetes::api::{Api, ApiError, Resource};
use serde_json::{Value, json};
use tokio::sync::watch;
use tokio::time::{Instant, sleep, sleep_until, timeout};
use tracing::{info, warn};

use super::metrics::{ErrorSource, Metrics};
use crate::Options;

/// Past this the Lease is left to expire, so that a lost API server cannot hold up a stop.
const RESIGNATION: Duration = Duration::from_millis(1500);

/// Until when this replica may write.
#[derive(Clone)]
pub struct Leadership(watch::Receiver<Option<Instant>>);

impl Leadership {
    pub fn is_held(&self) -> bool {
        Some(Instant::now()) < *self.0.borrow()
    }

    /// Keeps the log and the gauge in step. Never returns.
    pub async fn announce(mut self, metrics: &Metrics) {
        loop {
            let until = *self.0.borrow_and_update();
            let is_leader = self.is_held();
            if metrics.leader.set(is_leader.into()) != i64::from(is_leader) {
                info!(is_leader, "leadership changed");
            }
            tokio::select! {
                () = sleep_until(until.unwrap_or_else(Instant::now)), if is_leader => {}
                Ok(()) = self.0.changed() => {}
                else => std::future::pending().await,
            }
        }
    }
}

pub struct Candidate {
    api: Api,
    namespace: String,
    name: String,
    identity: String,
    duration: Duration,
    /// The last `spec` that another replica wrote, and since when we have seen it.
    observed: Option<(Value, Instant)>,
    held_until: watch::Sender<Option<Instant>>,
    metrics: Arc<Metrics>,
}

impl Candidate {
    pub fn new(api: &Api, options: &Options, metrics: Arc<Metrics>) -> Self {
        let host = std::env::var("HOSTNAME").unwrap_or_else(|_| "controller".into());
        Self {
            api: api.with_own_throttle(0).without_retries(),
            namespace: options.lease_namespace.clone(),
            name: options.lease_name.clone(),
            identity: format!("{host}_{:016x}", RandomState::new().hash_one(std::process::id())),
            duration: options.lease_duration,
            observed: None,
            held_until: watch::Sender::new(None),
            metrics,
        }
    }

    pub fn leadership(&self) -> Leadership {
        Leadership(self.held_until.subscribe())
    }

    /// Never returns.
    pub async fn contend(&mut self) {
        loop {
            let started = Instant::now();
            let attempt = timeout(self.duration / 3, self.acquire_or_renew()).await;
            match attempt.unwrap_or_else(|_| Err(ApiError::NoAnswer("no answer in time".into()))) {
                // The last third is for writes that are under way, and for clocks that differ in speed.
                Ok(is_ours) => {
                    _ = self
                        .held_until
                        .send_replace(is_ours.then_some(started + self.duration * 2 / 3))
                }
                Err(error) if error.is(StatusCode::CONFLICT) => {}
                Err(error) => {
                    warn!(%error, "cannot acquire or renew the Lease");
                    self.metrics.count_error(ErrorSource::Lease);
                }
            }
            sleep(self.duration / 8).await;
        }
    }

    async fn acquire_or_renew(&mut self) -> Result<bool, ApiError> {
        let lease = match self.api.get_value(&self.path(Some(&self.name))).await {
            Err(error) if error.is(StatusCode::NOT_FOUND) => None,
            lease => Some(lease?),
        };
        let now = Instant::now();
        let is_ours =
            lease.as_ref().is_some_and(|it| it["spec"]["holderIdentity"] == *self.identity);
        // Whoever held a Lease that was deleted goes on writing until it would have run out.
        if let Some(spec) = lease.as_ref().map(|it| &it["spec"]) {
            let is_taken = !is_ours
                && spec["holderIdentity"].as_str().is_some_and(|holder| !holder.is_empty());
            let unchanged = self.observed.take().filter(|(seen, _)| seen == spec);
            self.observed = is_taken.then(|| unchanged.unwrap_or((spec.clone(), now)));
        }
        if let Some((spec, since)) = &self.observed
            && now - *since
                < spec["leaseDurationSeconds"].as_u64().map_or(self.duration, Duration::from_secs)
        {
            return Ok(false);
        }

        let time = json!(MicroTime(Timestamp::now()));
        let mut spec = json!({"holderIdentity": self.identity, "leaseDurationSeconds": self.duration.as_secs(), "renewTime": time});
        if !is_ours {
            let transitions = lease
                .as_ref()
                .map_or(0, |it| it["spec"]["leaseTransitions"].as_i64().unwrap_or(0) + 1);
            (spec["acquireTime"], spec["leaseTransitions"]) =
                (time, (transitions % i64::from(i32::MAX)).into());
        }
        match &lease {
            Some(lease) => self.update(lease, spec).await?,
            None => drop(
                self.api
                    .create(
                        &self.path(None),
                        &json!({"metadata": {"name": self.name}, "spec": spec}),
                    )
                    .await?,
            ),
        }
        Ok(true)
    }

    /// Lets another replica take over at once.
    pub async fn resign(self) {
        let release = async {
            let lease = self.api.get_value(&self.path(Some(&self.name))).await.ok()?;
            (lease["spec"]["holderIdentity"] == *self.identity).then_some(())?;
            self.update(&lease, json!({"holderIdentity": null})).await.ok()
        };
        if self.held_until.send_replace(None).is_some() {
            timeout(RESIGNATION, release).await.ok();
        }
    }

    async fn update(&self, lease: &Value, spec: Value) -> Result<(), ApiError> {
        let patch = json!({"metadata": {"resourceVersion": lease["metadata"]["resourceVersion"]}, "spec": spec});
        self.api.patch(&self.path(Some(&self.name)), &patch).await.map(drop)
    }

    fn path(&self, name: Option<&str>) -> String {
        Resource::new("coordination.k8s.io/v1", "Lease", "leases", true)
            .path(Some(&self.namespace), name)
    }
}
