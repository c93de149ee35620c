//! Reads a document that may hold the label policy's settings, the Pod security module's, or both.

use std::path::PathBuf;

use propagator_admission::{Selector, SettingsError};
use propagator_kubernetes::api::{Api, Resource};
use propagator_kubernetes::as_json;
use propagator_security::Settings as SecuritySettings;
use serde_json::{Value, json};

use crate::policy::{chart_namespace_selector, policy_namespace_selector};
use crate::{Policy, SettingsFiles};

/// The valid settings in one document. At least one of the two modules has some.
pub struct GivenSettings {
    pub labels: Option<Policy>,
    pub security: Option<SecuritySettings>,
    /// The namespaces that the Pod security policy is called for.
    pub security_namespaces: Selector,
    /// The ClusterAdmissionPolicy, or null.
    pub manifest: Value,
    /// Whether the document is the chart's values, to which the chart adds the cluster's version.
    pub is_for_the_chart: bool,
    /// The PolicyServer's name. It is `None` for the chart's own, which is named after the release.
    pub policy_server: Option<String>,
}

impl GivenSettings {
    /// Reads bare settings, a ClusterAdmissionPolicy, or the chart's values.
    ///
    /// # Errors
    ///
    /// Fails if the settings of either module are invalid.
    pub fn read(document: &Value) -> Result<Self, SettingsError> {
        let security = find_security_settings(document)?;
        let has_label_settings =
            ["propagatedLabels", "propagatedAnnotations", "rules", "namespaceLabels", "retired"]
                .iter()
                .any(|key| document["settings"].get(key).is_some());
        let has_layers = document["layers"].as_object().is_some_and(|layers| !layers.is_empty());
        let labels = if security.is_none() || has_label_settings || has_layers {
            Some(Policy::read(document)?)
        } else {
            None
        };
        let manifest = if document.get("spec").is_some() { document.clone() } else { Value::Null };
        let security_namespaces = match security {
            Some(_) => namespace_selector_of(document)?,
            None => Selector::default(),
        };
        Ok(Self {
            labels,
            security,
            security_namespaces,
            manifest,
            is_for_the_chart: enables_pod_security(document),
            policy_server: policy_server_of(document),
        })
    }

    /// Returns the name of the ClusterAdmissionPolicy. Bare settings and the chart's values have none.
    pub fn name(&self) -> Option<&str> {
        self.manifest["metadata"]["name"].as_str()
    }

    /// Reads the settings that the files add up to. `warn` is told of doubtful YAML.
    ///
    /// # Errors
    ///
    /// Fails if a file cannot be read, or the settings are invalid. The error names the line.
    pub fn from_files(paths: &[PathBuf], warn: impl Fn(String)) -> anyhow::Result<Self> {
        let files = SettingsFiles::open(paths)?;
        files.warnings().for_each(warn);
        Self::read(&files.document).map_err(|error| files.locate(&error))
    }

    /// Reads the settings of the ClusterAdmissionPolicy `name`.
    ///
    /// # Errors
    ///
    /// Fails if the policy cannot be read, or its settings are invalid.
    pub async fn from_cluster(api: &Api, name: &str) -> anyhow::Result<Self> {
        let manifest = api.get_value(&Resource::policies().path(None, Some(name))).await?;
        Ok(Self::read(&manifest)?)
    }
}

/// Returns the settings that the chart gives the Pod security module unless it is told otherwise.
pub(crate) fn default_security_settings() -> Result<SecuritySettings, SettingsError> {
    read_security_settings(&chart_defaults())
}

fn policy_server_of(document: &Value) -> Option<String> {
    let is_for_the_chart = document.get("settings").is_some() || enables_pod_security(document);
    let own = &document["ownPolicyServer"]["enabled"];
    if *own == true || (is_for_the_chart && own.is_null() && document.get("policyServer").is_none())
    {
        return None;
    }
    let of_policy = document["spec"]["policyServer"].as_str();
    let of_values = document["policyServer"]["name"].as_str();
    Some(of_policy.or(of_values).unwrap_or("default").to_owned())
}

/// Bare settings are for every namespace.
fn namespace_selector_of(document: &Value) -> Result<Selector, SettingsError> {
    if enables_pod_security(document) {
        return chart_namespace_selector(document);
    }
    let (selector, _) =
        policy_namespace_selector(&document["spec"]).map_err(|error| error.within("spec"))?;
    Ok(selector)
}

fn chart_defaults() -> Value {
    json!({"rules": [{"name": "pass-admission", "standard": "namespace"}]})
}

/// Returns `None` if the document has only the label policy's settings.
fn find_security_settings(document: &Value) -> Result<Option<SecuritySettings>, SettingsError> {
    let of_policy = &document["spec"]["settings"];
    let read = if enables_pod_security(document) {
        let settings = from_chart_values(document);
        read_security_settings(&settings).map_err(|error| error.within("podSecurity.settings"))
    } else if are_for_security(of_policy) {
        read_security_settings(of_policy).map_err(|error| error.within("spec.settings"))
    } else if are_for_security(document) {
        read_security_settings(document)
    } else {
        return Ok(None);
    };
    read.map(Some)
}

fn read_security_settings(settings: &Value) -> Result<SecuritySettings, SettingsError> {
    as_json(settings, SecuritySettings::read)
        .map_err(|error| SettingsError::new(error.to_string()))?
}

/// Whether `settings` are meant for the Pod security module, be they valid or not.
fn are_for_security(settings: &Value) -> bool {
    let has = |holder: &Value, key: &str| holder.get(key).is_some();
    let mut rules = settings["rules"].as_array().into_iter().flatten();
    has(settings, "kubernetesVersion")
        || has(settings, "defaultLevel")
        || rules.any(|rule| has(rule, "standard") || has(rule, "securityContext"))
}

/// Whether `document` is the chart's values, with the Pod security module enabled.
fn enables_pod_security(document: &Value) -> bool {
    document["podSecurity"]["enabled"] == true
}

/// Returns the settings that the chart makes of its values when it does not know the cluster.
fn from_chart_values(values: &Value) -> Value {
    let mut settings = chart_defaults();
    for (key, given) in values["podSecurity"]["settings"].as_object().into_iter().flatten() {
        let is_unset = given.is_null() || (key == "kubernetesVersion" && given == "");
        if !is_unset {
            settings[key] = given.clone();
        }
    }
    settings
}
