//! Reads and writes the Lease that chooses the one replica that writes. [`Election`] decides.

use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;
use std::time::Duration;

use http::StatusCode;
use k8s_openapi::api::coordination::v1::{Lease, LeaseSpec};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use k8s_openapi::jiff::Timestamp;
use propagator_kubernetes::api::{Api, ApiError, Resource};
use serde::Deserialize;
use tokio::sync::watch;
use tokio::time::{Instant, sleep, sleep_until, timeout};
use tracing::{info, warn};

use crate::election::Election;
use crate::metrics::{ErrorSource, Metrics};
use crate::options::Options;

/// After this long the Lease is left to expire, so that a lost API server cannot hold up a stop.
const RESIGNATION_DEADLINE: Duration = Duration::from_millis(1500);

/// Tells until when this replica may write.
#[derive(Clone)]
pub struct Leadership(watch::Receiver<Option<Instant>>);

impl Leadership {
    pub fn is_held(&self) -> bool {
        self.0.borrow().is_some_and(|until| Instant::now() < until)
    }

    /// Tells each change in the log and in the gauge. Never returns.
    pub async fn announce(mut self, metrics: &Metrics) {
        loop {
            let until = *self.0.borrow_and_update();
            let is_leader = self.is_held();
            let was_leader = metrics.leader.set(is_leader.into()) == 1;
            if is_leader != was_leader {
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

/// The parts of a stored Lease that the election needs.
#[derive(Deserialize)]
struct StoredLease {
    metadata: ObjectMeta,
    #[serde(default)]
    spec: LeaseSpec,
}

pub struct Candidate {
    api: Api,
    namespace: String,
    name: String,
    duration: Duration,
    election: Election,
    held_until: watch::Sender<Option<Instant>>,
    metrics: Arc<Metrics>,
}

impl Candidate {
    pub fn new(api: &Api, options: &Options, metrics: Arc<Metrics>) -> Self {
        let host = std::env::var("HOSTNAME").unwrap_or_else(|_| "controller".into());
        let random = RandomState::new().hash_one(std::process::id());
        Self {
            api: api.with_own_throttle(0).without_retries(),
            namespace: options.lease_namespace.clone(),
            name: options.lease_name.clone(),
            duration: options.lease_duration,
            election: Election::new(format!("{host}_{random:016x}"), options.lease_duration),
            held_until: watch::Sender::new(None),
            metrics,
        }
    }

    pub fn leadership(&self) -> Leadership {
        Leadership(self.held_until.subscribe())
    }

    /// Keeps trying to acquire the Lease, and then to renew it. Never returns.
    pub async fn contend(&mut self) {
        loop {
            let started = Instant::now();
            let attempt = timeout(self.duration / 3, self.acquire_or_renew()).await;
            match attempt.unwrap_or_else(|_| Err(ApiError::NoAnswer("no answer in time".into()))) {
                Ok(is_ours) => {
                    let until = is_ours.then(|| self.election.end_of_term(started));
                    self.held_until.send_replace(until);
                }
                // Another replica wrote first. The next read tells who holds the Lease.
                Err(error) if error.is(StatusCode::CONFLICT) => {}
                Err(error) => {
                    warn!(%error, "cannot acquire or renew the Lease");
                    self.metrics.count_error(ErrorSource::Lease);
                }
            }
            sleep(self.duration / 8).await;
        }
    }

    /// Returns whether the Lease is ours now.
    async fn acquire_or_renew(&mut self) -> Result<bool, ApiError> {
        let stored = self.read().await?;
        let spec = stored.as_ref().map(|lease| &lease.spec);
        if !self.election.may_claim(spec, Instant::now()) {
            return Ok(false);
        }
        let claim = self.election.claim(spec, Timestamp::now());
        match stored {
            Some(stored) => self.update(stored, claim).await?,
            None => self.create(claim).await?,
        }
        Ok(true)
    }

    /// Gives the Lease up, so that another replica takes over at once.
    pub async fn resign(self) {
        let was_leader = self.held_until.send_replace(None).is_some();
        if !was_leader {
            return;
        }
        match timeout(RESIGNATION_DEADLINE, self.release()).await {
            Ok(Ok(())) => {}
            Ok(Err(error)) => warn!(%error, "cannot give up the Lease, which is left to expire"),
            Err(_) => warn!("cannot give up the Lease in time, so it is left to expire"),
        }
    }

    async fn release(&self) -> Result<(), ApiError> {
        match self.read().await? {
            Some(stored) if self.election.is_ours(&stored.spec) => {
                self.update(stored, Election::resignation()).await
            }
            _ => Ok(()),
        }
    }

    async fn read(&self) -> Result<Option<StoredLease>, ApiError> {
        match self.api.get(&self.path(Some(&self.name))).await {
            Ok(body) => serde_json::from_slice(&body).map(Some).map_err(ApiError::garbled),
            Err(error) if error.is(StatusCode::NOT_FOUND) => Ok(None),
            Err(error) => Err(error),
        }
    }

    async fn create(&self, spec: LeaseSpec) -> Result<(), ApiError> {
        let metadata = ObjectMeta { name: Some(self.name.clone()), ..ObjectMeta::default() };
        let lease = Lease { metadata, spec: Some(spec) };
        let body = serde_json::to_value(lease).map_err(ApiError::garbled)?;
        self.api.create(&self.path(None), &body).await?;
        Ok(())
    }

    /// Fails with a conflict unless the Lease is still as it was read.
    async fn update(&self, stored: StoredLease, spec: LeaseSpec) -> Result<(), ApiError> {
        let resource_version = stored.metadata.resource_version;
        let metadata = ObjectMeta { resource_version, ..ObjectMeta::default() };
        let lease = Lease { metadata, spec: Some(spec) };
        let patch = serde_json::to_value(lease).map_err(ApiError::garbled)?;
        self.api.patch(&self.path(Some(&self.name)), &patch).await?;
        Ok(())
    }

    fn path(&self, name: Option<&str>) -> String {
        let leases = Resource::new("coordination.k8s.io/v1", "Lease", "leases", true);
        leases.path(Some(&self.namespace), name)
    }
}
