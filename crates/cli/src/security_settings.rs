//! Finds the Pod security module's settings wherever the label policy's can stand.

use std::path::Path;

use anyhow::Context;
use propagator_admission::SettingsError;
use propagator_documents::File;
use propagator_kubernetes::api::{Api, Resource};
use propagator_kubernetes::as_json;
use propagator_operations::settings_document;
use propagator_security::Settings;
use serde_json::{Value, json};

use crate::arguments::Common;

/// The chart's default too.
pub fn usual() -> Value {
    json!({"rules": [{"name": "pass-admission", "standard": "namespace"}]})
}

/// Whether they are the other module's, be they valid or not.
fn are_for_security(settings: &Value) -> bool {
    let has = |holder: &Value, keys: [&str; 2]| keys.iter().any(|key| holder.get(key).is_some());
    has(settings, ["kubernetesVersion", "defaultLevel"])
        || settings["rules"]
            .as_array()
            .into_iter()
            .flatten()
            .any(|it| has(it, ["standard", "securityContext"]))
}

/// Whether `value` is the chart's values, with the module enabled.
fn are_chart_values(value: &Value) -> bool {
    value["podSecurity"]["enabled"] == true
}

/// Returns the settings that the chart makes of its values when it does not know the cluster.
fn from_chart_values(values: &Value) -> Value {
    let mut settings = usual();
    for (key, given) in values["podSecurity"]["settings"].as_object().into_iter().flatten() {
        let is_unset = given.is_null() || (key == "kubernetesVersion" && given == "");
        if !is_unset {
            settings[key] = given.clone();
        }
    }
    settings
}

/// Those in bare settings, a policy or the chart's values. `None` if it has only the label policy's.
pub fn read(value: &Value) -> Option<Result<Settings, SettingsError>> {
    let (path, settings) = match value {
        _ if are_chart_values(value) => ("podSecurity.settings", from_chart_values(value)),
        _ if are_for_security(&value["spec"]["settings"]) => {
            ("spec.settings", value["spec"]["settings"].clone())
        }
        _ => ("", Some(value.clone()).filter(are_for_security)?),
    };
    let read = as_json(&settings, Settings::read)
        .unwrap_or_else(|error| Err(SettingsError::new(error.to_string())));
    Some(read.map_err(|error| if path.is_empty() { error } else { error.within(path) }))
}

/// What a file holds for either module.
pub struct Both {
    pub labels: Option<propagator_operations::Policy>,
    pub security: Option<Settings>,
    /// The ClusterAdmissionPolicy, or null.
    pub manifest: Value,
    /// Whether the file is the chart's values, to which the chart adds the cluster's version.
    pub is_for_the_chart: bool,
}

impl Both {
    pub fn read(value: &Value) -> Result<Self, SettingsError> {
        let security = read(value).transpose()?;
        let has_keys = ["propagatedLabels", "propagatedAnnotations", "rules"]
            .iter()
            .any(|key| value["settings"].get(key).is_some());
        let labels = (security.is_none() || has_keys)
            .then(|| propagator_operations::Policy::read(value))
            .transpose()?;
        Ok(Self {
            labels,
            security,
            manifest: if value.get("spec").is_some() { value.clone() } else { Value::Null },
            is_for_the_chart: are_chart_values(value),
        })
    }

    pub fn from_file(path: &Path) -> anyhow::Result<Self> {
        let file = File::open(path)?;
        file.warnings.iter().for_each(crate::terminal::warning);
        let document = settings_document(&file)?;
        Ok(Self::read(&document.value)
            .map_err(|error| file.error(document, &error.path, &error))?)
    }

    /// From `--settings` or `--policy`. `None` without either.
    pub async fn given(
        common: &Common,
        api: impl AsyncFnOnce() -> anyhow::Result<Api>,
    ) -> anyhow::Result<Option<Self>> {
        match (&common.settings, &common.policy) {
            (Some(path), _) => Self::from_file(path).map(Some),
            (_, Some(name)) => {
                let read = async {
                    anyhow::Ok(Self::read(
                        &api()
                            .await?
                            .get_value(&Resource::policies().path(None, Some(name)))
                            .await?,
                    )?)
                };
                read.await.with_context(|| format!("ClusterAdmissionPolicy {name}")).map(Some)
            }
            _ => Ok(None),
        }
    }
}
