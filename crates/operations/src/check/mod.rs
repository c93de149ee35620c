//! Tells which access valid settings need, and what their policy or a cluster lacks of it.

mod labels;
mod security;

use propagator_kubernetes::api::Api;
use serde::Serialize;

use crate::given_settings::GivenSettings;
use crate::installation::PolicyServer;
use crate::report;

/// A cluster to compare the settings with.
pub struct Cluster {
    pub api: Api,
    pub policy_server: PolicyServer,
}

/// This is the JSON output of `check`.
#[derive(Serialize)]
pub struct Checked {
    pub version: u32,
    pub warnings: Vec<String>,
    /// There are problems only where the settings were compared with a cluster.
    pub problems: Vec<String>,
    pub access: Vec<Access>,
}

/// Verbs that one holder needs on some resources.
#[derive(Serialize)]
pub struct Access {
    /// `rules`, `policy server` or `controller`.
    pub holder: &'static str,
    pub verbs: &'static [&'static str],
    pub resources: Vec<String>,
}

/// Checks the settings of both modules, and compares them with `cluster` if there is one.
///
/// # Errors
///
/// Fails if the cluster does not tell its kinds, its grants, its policies or its Pods.
pub async fn check(given: &GivenSettings, cluster: Option<&Cluster>) -> anyhow::Result<Checked> {
    let mut checked = Checked {
        version: report::VERSION,
        warnings: Vec::new(),
        problems: Vec::new(),
        access: Vec::new(),
    };
    if let Some(policy) = &given.labels {
        labels::check(policy, cluster, &mut checked).await?;
    }
    if given.security.is_some() {
        security::check(&given.manifest, cluster, &mut checked).await?;
    }
    Ok(checked)
}

impl Checked {
    /// Notes what a policy's manifest lacks. That is a problem in a cluster, and a warning without one.
    fn note_gap(&mut self, cluster: Option<&Cluster>, gap: String) {
        match cluster {
            Some(_) => self.problems.push(gap),
            None => self.warnings.push(gap),
        }
    }
}
