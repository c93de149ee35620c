//! What is known of the settings at one moment.

use std::sync::Arc;

use propagator_kubernetes::api::ApiError;
use serde_json::Value;

use super::pause::Pause;
use super::rollout::Rollout;
use crate::policy::Policy;

/// What is wrong with the newest version of the settings.
#[derive(Debug, Clone, thiserror::Error)]
pub enum Problem {
    #[error("{0}")]
    Absent(String),
    #[error("{0}")]
    Invalid(String),
    #[error(transparent)]
    Unreachable(ApiError),
}

#[derive(Clone, Default)]
pub struct Followed {
    /// The last valid settings. It stays the same `Arc` until they change.
    pub policy: Option<Arc<Policy>>,
    /// The newest ClusterAdmissionPolicy, valid or not. It is null for a file.
    pub manifest: Arc<Value>,
    /// The policy's `resourceVersion`, or a fingerprint of the file that `policy` was read from.
    pub version: String,
    pub problem: Option<Problem>,
    /// The pause that the newest readable version asks for.
    asked: Option<Pause>,
    rollout: Rollout,
}

impl Followed {
    /// Returns why nothing may be written now, if there is a reason.
    pub fn pause(&self) -> Option<Pause> {
        self.pauses().next()
    }

    /// Returns every reason, the most lasting first.
    pub(crate) fn pauses(&self) -> impl Iterator<Item = Pause> + use<> {
        let in_force = match &self.policy {
            Some(policy) => Pause::of(policy),
            None => Some(Pause::Absent),
        };
        let is_unseen = matches!(self.problem, Some(Problem::Unreachable(_)));
        let unseen = is_unseen.then_some(Pause::Unseen);
        let rolling_out = (!self.rollout.is_done()).then_some(Pause::RollingOut);
        [self.asked, in_force, unseen, rolling_out].into_iter().flatten()
    }

    pub(super) fn absent(message: String) -> Self {
        Self { problem: Some(Problem::Absent(message)), ..Self::default() }
    }

    pub(super) fn take_manifest(&mut self, manifest: Value) {
        self.asked = Pause::asked_by(&manifest);
        self.version = manifest["metadata"]["resourceVersion"].as_str().unwrap_or_default().into();
        // Kubewarden rewrites the status often, which leaves the settings as they are.
        let is_in_force = |policy: &Arc<Policy>| policy.manifest["spec"] == manifest["spec"];
        let read = match self.policy.clone().filter(is_in_force) {
            Some(same) => Ok(same),
            None => Policy::read(&manifest).map(Arc::new),
        };
        match read {
            Ok(policy) => {
                self.rollout = self.rollout_after(&manifest);
                self.policy = Some(policy);
                self.problem = None;
            }
            // Invalid settings never roll out. The policy server keeps the last good ones, as we do.
            Err(error) => self.problem = Some(Problem::Invalid(error.to_string())),
        }
        self.manifest = Arc::new(manifest);
    }

    fn rollout_after(&self, manifest: &Value) -> Rollout {
        if self.manifest.is_null() {
            return Rollout::at_first_sight(manifest);
        }
        let is_edit = self.manifest["spec"] != manifest["spec"];
        self.rollout.after(manifest, is_edit)
    }

    /// `document` is the file's document with the settings, if the file can be parsed that far.
    pub(super) fn take_file(
        &mut self,
        document: Option<&Value>,
        read: anyhow::Result<Policy>,
        version: String,
    ) {
        if let Some(document) = document {
            self.asked = Pause::asked_by(document);
        }
        match read {
            Ok(policy) => {
                if self.version != version {
                    self.policy = Some(Arc::new(policy));
                    self.version = version;
                }
                self.problem = None;
            }
            Err(error) => self.problem = Some(Problem::Invalid(format!("{error:#}"))),
        }
    }
}
