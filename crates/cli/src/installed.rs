//! Finds the policy that a command goes by when it is given neither `--settings` nor `--policy`.

use anyhow::anyhow;
use propagator_kubernetes::api::Api;
use propagator_operations::Policy;
use propagator_operations::given_settings::GivenSettings;
use propagator_operations::installation::{only_label_policy, security_policy};

use crate::terminal;

pub const NO_SETTINGS: &str = "pass --settings FILE or --policy NAME";

/// Returns the policy `name`, or else the cluster's only label policy.
pub async fn label_policy(api: &Api, name: Option<&str>) -> anyhow::Result<Policy> {
    if let Some(name) = name {
        return Policy::from_cluster(api, name).await;
    }
    only_policy(api).await?.ok_or_else(none_found)
}

/// Returns the cluster's only label policy, or `None` if it has none.
pub async fn only_policy(api: &Api) -> anyhow::Result<Option<Policy>> {
    let found = only_label_policy(api).await.map_err(with_advice)?;
    Ok(found.inspect(|policy| announce(api, policy.name())))
}

/// Returns the settings of the only label policy, or else those of the Pod security policy.
pub async fn any_settings(api: &Api) -> anyhow::Result<GivenSettings> {
    let given = match only_label_policy(api).await.map_err(with_advice)? {
        Some(policy) => GivenSettings::read(&policy.manifest)?,
        None => security_policy(api).await?.ok_or_else(none_found)?,
    };
    announce(api, given.name());
    Ok(given)
}

/// Returns the settings of the Pod security policy, if there is one that this user can see.
pub async fn security_settings(api: &Api) -> Option<GivenSettings> {
    match security_policy(api).await {
        Ok(found) => found.inspect(|given| announce(api, given.name())),
        Err(error) => {
            terminal::warning(format_args!(
                "{}: cannot look for the Pod security policy, so this goes by the chart's defaults: {error}",
                api.context
            ));
            None
        }
    }
}

/// Says what to do when no policy could be chosen.
pub fn with_advice(cause: anyhow::Error) -> anyhow::Error {
    anyhow!("{cause:#}: {NO_SETTINGS}")
}

fn none_found() -> anyhow::Error {
    with_advice(anyhow!("the cluster has no label policy with valid settings"))
}

fn announce(api: &Api, name: Option<&str>) {
    terminal::note(format_args!("{}: using the policy {}", api.context, name.unwrap_or_default()));
}
