//! Keeps apart two versions of Kubernetes: the one that the module assumes, and the one that PSA runs.

use anyhow::Context;
use propagator_admission::json::Json;
use propagator_kubernetes::api::Api;
use propagator_kubernetes::as_json;
use propagator_security::Settings;
use propagator_security::checks::SPARES_USER_NAMESPACES;

use super::verdict::{Namespace, Verdict};
use crate::arguments::Common;
use crate::security_settings::{
    Both, {self},
};

pub struct Judge {
    /// The settings as the module gets them.
    settings: Settings,
    /// The same settings with the server's version, where that is known.
    server: Settings,
    /// Whether a Pod would have fared differently if the module knew the server's version.
    has_misjudged: bool,
}

impl Judge {
    pub async fn for_cluster(common: &Common, api: &Api) -> anyhow::Result<Self> {
        let given = Both::given(common, async || Ok(api.clone())).await?;
        Self::new(given, server_version(api).await?)
    }

    /// Files are judged without a cluster, unless `--policy` names a policy in one.
    pub async fn for_files(common: &Common) -> anyhow::Result<Self> {
        if common.settings.is_none() && common.policy.is_some() {
            return Self::for_cluster(common, &common.connect().await?).await;
        }
        Self::new(Both::given(common, async || common.connect().await).await?, None)
    }

    /// Without settings, the chart's defaults are assumed.
    fn new(given: Option<Both>, server_version: Option<u32>) -> anyhow::Result<Self> {
        let is_for_the_chart = given.as_ref().is_none_or(|given| given.is_for_the_chart);
        let mut settings = match given {
            Some(given) => given.security.context("these are not settings of the Pod security module: no rule has a standard or a securityContext")?,
            None => as_json(&security_settings::usual(), Settings::read)??,
        };
        if is_for_the_chart {
            settings.kubernetes_version = settings.kubernetes_version.or(server_version);
        }
        let mut server = settings.clone();
        server.kubernetes_version = server_version.or(settings.kubernetes_version);
        Ok(Self { settings, server, has_misjudged: false })
    }

    /// Returns the verdict on a Pod or a template, and its text if the module changes it.
    pub fn judge(
        &mut self,
        namespace: &Namespace,
        pod: Json<'_>,
    ) -> anyhow::Result<(Verdict, Option<String>)> {
        let (mut verdict, edited) = namespace.judge(&self.settings, &self.server, pod)?;
        if self.settings.latest_version() != self.server.latest_version() {
            let (_, rightly_edited) = namespace.judge(&self.server, &self.server, pod)?;
            if edited != rightly_edited {
                self.has_misjudged = true;
                verdict
                    .messages
                    .insert(format!("{}, which changes what this Pod gets", self.mismatch()));
            }
        }
        Ok((verdict, edited))
    }

    /// Returns a warning if the two versions differ for a Pod that was judged, or would for any
    /// Pod with a user namespace.
    pub fn version_warning(&self) -> Option<String> {
        let spares = |settings: &Settings| settings.latest_version() >= SPARES_USER_NAMESPACES;
        let effect = match (spares(&self.settings), spares(&self.server)) {
            (false, true) => "Pods with hostUsers: false are made non-root although they pass",
            (true, false) => {
                "Pods with hostUsers: false do not get the runAsNonRoot that they need"
            }
            _ if self.has_misjudged => "some of these Pods get the wrong defaults",
            _ => return None,
        };
        Some(format!(
            "{}, so {effect}. Set kubernetesVersion: v1.{}, or leave it to the chart and run helm upgrade",
            self.mismatch(),
            self.server.latest_version()
        ))
    }

    fn mismatch(&self) -> String {
        format!(
            "the policy assumes Kubernetes v1.{}, but the server runs v1.{}",
            self.settings.latest_version(),
            self.server.latest_version()
        )
    }
}

/// Returns the minor version. Managed clusters report one such as `35+`.
async fn server_version(api: &Api) -> anyhow::Result<Option<u32>> {
    let version = api.get_value("/version").await?;
    Ok(version["minor"].as_str().and_then(|minor| minor.trim_end_matches('+').parse().ok()))
}
