//! Serves one policy: in Kubewarden's own policy-server if the environment variable `POLICY_SERVER`
//! names that program, and otherwise in a stand-in.

mod real;
mod stand_in;

use std::path::PathBuf;
use std::sync::Arc;

use hyper::body::Bytes;
use serde_json::{Value, json};

use crate::capabilities::{Capabilities, Grant, Resources};
use crate::module::{DEADLINE_SECONDS, Module};

/// policy-server evaluates as many requests at once as it has workers, by default one for each
/// core. The rest wait for a permit. Both servers get this many here.
pub const PERMITS: usize = 4;

pub struct Policy {
    pub module: Arc<Module>,
    pub settings: Value,
    pub capabilities: Capabilities,
    /// A folder in which a webhook saves every request.
    pub record_in: Option<PathBuf>,
    /// `mode: monitor` admits everything unchanged, and keeps only the warnings.
    pub only_monitors: bool,
    /// How long one evaluation may take, look-ups included.
    pub deadline_seconds: u64,
}

impl Policy {
    /// The policy that a ClusterAdmissionPolicy's `spec` describes.
    pub fn of(
        module: Arc<Module>,
        spec: &Value,
        resources: Arc<dyn Resources>,
    ) -> anyhow::Result<Self> {
        Ok(Self {
            module,
            settings: if spec["settings"].is_null() { json!({}) } else { spec["settings"].clone() },
            capabilities: Capabilities::new(Grant::listed_in(spec)?, resources),
            record_in: None,
            only_monitors: spec["mode"] == "monitor",
            deadline_seconds: spec["timeoutEvalSeconds"].as_u64().unwrap_or(DEADLINE_SECONDS),
        })
    }
}

/// The real policy-server, if one is to be used.
pub fn real_program() -> Option<PathBuf> {
    std::env::var_os("POLICY_SERVER").filter(|path| !path.is_empty()).map(PathBuf::from)
}

/// Serves until it is dropped.
pub enum PolicyServer {
    Real(real::Server),
    StandIn(stand_in::Server),
}

impl PolicyServer {
    /// Returns when the server is ready.
    ///
    /// # Errors
    ///
    /// Fails if the settings are invalid, or if the real server is asked for and does not start.
    pub fn start(policy: Policy) -> anyhow::Result<Self> {
        policy.module.validate_settings(&policy.settings)?;
        Ok(match real_program() {
            Some(program) => Self::Real(real::Server::start(&program, &policy)?),
            None => Self::StandIn(stand_in::Server::new(policy)),
        })
    }

    /// Answers an AdmissionReview with another, both as JSON.
    pub async fn validate(&self, review: Bytes) -> anyhow::Result<Bytes> {
        match self {
            Self::Real(server) => server.validate(review).await,
            Self::StandIn(server) => server.validate(review).await,
        }
    }
}
