//! Tells which access valid settings need, and what their policy or a cluster lacks of it.

mod idle;
mod labels;
mod security;

pub use idle::FITS_NOTHING;
pub use labels::ending_of;

use anyhow::Context;
use propagator_kubernetes::api::Api;
use serde::Serialize;

use crate::access::Grant;
use crate::given_settings::GivenSettings;
use crate::installation::{self, PolicyServer, Readiness};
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
        labels::check(given, policy, cluster, &mut checked).await?;
    }
    if given.security.is_some() {
        security::check(given, cluster, &mut checked).await?;
    }
    if let (Some(cluster), Some(name)) = (cluster, given.name()) {
        checked.note_readiness(&cluster.api, name).await?;
    }
    Ok(checked)
}

impl Checked {
    /// Notes each of `grants` that the policy server lacks.
    async fn note_missing_grants(
        &mut self,
        cluster: &Cluster,
        given: &GivenSettings,
        grants: &[Grant],
    ) -> anyhow::Result<()> {
        let Some(name) = &given.policy_server else {
            let unchecked = "the values do not tell the name of the chart's own PolicyServer, so its \
                             grants are not checked. After you install, run check --cluster without --settings";
            add_once(&mut self.warnings, unchecked.to_owned());
            return Ok(());
        };
        let missing =
            installation::missing_grants_of(&cluster.api, &cluster.policy_server, name, grants)
                .await
                .context("cannot ask what the policy server may do")?;
        for problem in missing {
            add_once(&mut self.problems, problem);
        }
        Ok(())
    }

    async fn note_readiness(&mut self, api: &Api, name: &str) -> anyhow::Result<()> {
        let states =
            installation::readiness(api, name).await.context("cannot list the policies")?;
        for state in states {
            match state {
                Readiness::InForce => {}
                Readiness::Unsure(doubt) | Readiness::Degraded(doubt) => self.warnings.push(doubt),
                Readiness::NotInForce(problem) => self.problems.push(problem),
            }
        }
        Ok(())
    }

    /// Notes what a policy's manifest lacks. That is a problem in a cluster, and a warning without one.
    fn note_gap(&mut self, cluster: Option<&Cluster>, gap: String) {
        match cluster {
            Some(_) => self.problems.push(gap),
            None => self.warnings.push(gap),
        }
    }
}

/// Both modules run on one policy server, so both can find the same fault.
fn add_once(sentences: &mut Vec<String>, sentence: String) {
    if !sentences.contains(&sentence) {
        sentences.push(sentence);
    }
}
