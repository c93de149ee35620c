//! Asks what `security` does: which workloads would pass a level of Pod Security Admission.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use http::StatusCode;
use propagator_kubernetes::Scope;
use propagator_kubernetes::api::{Api, ApiError};
use propagator_operations::given_settings::GivenSettings;
use propagator_operations::installation::security_policy;
use propagator_operations::security::{Judge, Outcome, Workload, survey_cluster};
use serde::Serialize;

const MOST_WORKLOADS: usize = 2_000;

#[derive(Default, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct SecurityView {
    cluster: String,
    /// Nothing else is known if this is set.
    error: Option<String>,
    /// A sentence that tells whose settings the workloads were judged by.
    basis: String,
    warning: Option<String>,
    /// Under a selector, the workloads tell nothing of their namespaces.
    has_a_selector: bool,
    /// Every workload counts here, by its namespace and its verdict.
    #[cfg_attr(test, schemars(with = "BTreeMap<String, BTreeMap<String, usize>>"))]
    namespaces: BTreeMap<String, BTreeMap<Outcome, usize>>,
    excluded_namespaces: BTreeSet<String>,
    /// The first few, the worst first.
    workloads: Vec<Workload>,
}

/// `files` hold the console's settings, which may have the Pod security module's too.
pub async fn survey(api: &Api, scope: &Scope, files: &[PathBuf], level: &str) -> SecurityView {
    let view = try_survey(api, scope, files, level).await;
    let failed = |error| SecurityView { error: Some(format!("{error:#}")), ..Default::default() };
    SecurityView { cluster: api.context.clone(), ..view.unwrap_or_else(failed) }
}

async fn try_survey(
    api: &Api,
    scope: &Scope,
    files: &[PathBuf],
    level: &str,
) -> anyhow::Result<SecurityView> {
    let (given, basis) = find_settings(api, files).await;
    let judge = Judge::for_cluster(given, api).await?;
    let mut survey = match (survey_cluster(api, scope, judge, Some(level)).await, &scope.namespace)
    {
        // In a fleet, not every cluster has every namespace.
        (Err(error), Some(name))
            if error
                .downcast_ref()
                .is_some_and(|error: &ApiError| error.is(StatusCode::NOT_FOUND)) =>
        {
            return Ok(SecurityView {
                basis: format!("It has no namespace {name}."),
                ..SecurityView::default()
            });
        }
        (survey, _) => survey?,
    };

    let mut namespaces = BTreeMap::<String, BTreeMap<Outcome, usize>>::new();
    for Workload { id, verdict } in &survey.workloads {
        let counts = namespaces.entry(id.namespace.clone()).or_default();
        *counts.entry(verdict.outcome).or_default() += 1;
    }
    survey.workloads.sort_by_key(|workload| Reverse(workload.verdict.outcome));
    survey.workloads.truncate(MOST_WORKLOADS);
    Ok(SecurityView {
        basis,
        warning: survey.version_warning,
        has_a_selector: scope.label_selector.is_some(),
        namespaces,
        excluded_namespaces: survey.excluded_namespaces,
        workloads: survey.workloads,
        ..SecurityView::default()
    })
}

/// Returns the Pod security module's settings, and a sentence that tells where they are from.
async fn find_settings(api: &Api, files: &[PathBuf]) -> (Option<GivenSettings>, String) {
    // Standard input has been read already.
    let can_be_read_again = !files.is_empty() && files.iter().all(|path| path.is_file());
    if can_be_read_again
        && let Ok(given) = GivenSettings::from_files(files, drop)
        && given.security.is_some()
    {
        return (Some(given), "This goes by the Pod security settings in your file.".to_owned());
    }
    let defaults = "This shows what the module would do with the chart's defaults.";
    match security_policy(api).await {
        Ok(Some(given)) => {
            let name = given.manifest["metadata"]["name"].as_str().unwrap_or_default();
            let basis = format!("This goes by the policy {name}.");
            (Some(given), basis)
        }
        Ok(None) => (None, format!("The Pod security module is not installed. {defaults}")),
        Err(error) => (None, format!("The policies cannot be listed: {error}. {defaults}")),
    }
}
