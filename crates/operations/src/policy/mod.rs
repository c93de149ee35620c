//! Valid settings, and how far the policy that holds them reaches.

mod lint;
mod resources;
mod spec;
mod values;

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, bail, ensure};
use propagator_admission::{Action, Map, Selector, SettingsError};
use propagator_documents::{Document, File};
use propagator_kubernetes::api::{Api, Resource};
use propagator_kubernetes::as_json;
use propagator_labels::Settings;
use propagator_labels::settings::KindName;
use serde::Deserialize;
use serde_json::Value;

use self::resources::Resources;
use self::spec::Spec;
use self::values::Values;
use crate::capabilities::ServedPolicy;

#[derive(Clone)]
pub struct Policy {
    pub settings: Arc<Settings>,
    /// The settings as they were given.
    pub written: Value,
    /// The ClusterAdmissionPolicy. It is null for bare settings and for the chart's values.
    pub manifest: Value,
    pub namespace_selector: Selector,
    /// Under `mode: monitor`, admission changes nothing.
    pub only_monitors: bool,
    /// What in the policy does not mean what it seems to.
    pub warnings: Vec<String>,
    form: Form,
    resources: Resources,
    object_selector: Selector,
    /// Those of the warnings that stay true when the settings are replaced.
    lasting_warnings: Vec<String>,
}

/// The forms in which users give us settings.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Form {
    Bare,
    ChartValues,
    Manifest,
}

impl Form {
    pub(crate) fn of(document: &Value) -> Self {
        if document["kind"] == "ClusterAdmissionPolicy" {
            Self::Manifest
        } else if document.get("settings").is_some() {
            Self::ChartValues
        } else {
            Self::Bare
        }
    }
}

/// Returns the document of `file` that holds the settings. Others, such as roles, may stand beside a
/// policy.
pub fn settings_document(file: &File) -> anyhow::Result<&Document> {
    let is_policy = |document: &&Document| Form::of(&document.value) == Form::Manifest;
    let policies: Vec<_> = file.documents.iter().filter(is_policy).collect();
    match (&policies[..], &file.documents[..]) {
        ([only], _) => Ok(only),
        ([], [only]) => Ok(only),
        ([], []) => bail!("{}: is empty", file.name),
        _ => bail!("{}: expected bare settings, or exactly one ClusterAdmissionPolicy", file.name),
    }
}

impl Policy {
    /// Reads bare settings, a ClusterAdmissionPolicy, or the chart's values.
    pub fn read(document: &Value) -> Result<Self, SettingsError> {
        let mut policy = match Form::of(document) {
            Form::Bare => Self::from_settings(document)?,
            Form::ChartValues => Self::from_values(document)?,
            Form::Manifest => Self::from_manifest(document)?,
        };
        policy.lint();
        Ok(policy)
    }

    fn from_settings(written: &Value) -> Result<Self, SettingsError> {
        let validated = as_json(written, Settings::validate);
        let settings = validated.map_err(|error| SettingsError::new(error.to_string()))??;
        Ok(Self::bare(settings, written.clone()))
    }

    fn bare(settings: Settings, written: Value) -> Self {
        Self {
            settings: Arc::new(settings),
            written,
            manifest: Value::Null,
            namespace_selector: Selector::default(),
            only_monitors: false,
            warnings: Vec::new(),
            form: Form::Bare,
            resources: Resources::Named,
            object_selector: Selector::default(),
            lasting_warnings: Vec::new(),
        }
    }

    /// Acts as the chart's policy would, but for the namespace of the release, which no file tells.
    fn from_values(document: &Value) -> Result<Self, SettingsError> {
        let values = Values::read(document)?;
        let bare =
            Self::from_settings(&values.settings).map_err(|error| error.within("settings"))?;
        // An entry of a policy server's own `policies.yml` has `settings` too, as the values have.
        let served = ServedPolicy::deserialize(document)
            .map_err(|_| SettingsError::new("is not a list of names").within("hostCapabilities"))?;
        Ok(Self {
            form: Form::ChartValues,
            namespace_selector: values.namespace_selector,
            object_selector: values.object_selector,
            only_monitors: document["mode"] == "monitor",
            lasting_warnings: served.warning(&bare.settings).into_iter().collect(),
            ..bare
        })
    }

    fn from_manifest(manifest: &Value) -> Result<Self, SettingsError> {
        let bare = Self::from_settings(&manifest["spec"]["settings"])
            .map_err(|error| error.within("spec.settings"))?;
        let spec = Spec::read(&manifest["spec"]).map_err(|error| error.within("spec"))?;
        Ok(Self {
            form: Form::Manifest,
            manifest: manifest.clone(),
            resources: Resources::Listed(spec.rules),
            namespace_selector: spec.namespace_selector,
            object_selector: spec.object_selector,
            only_monitors: manifest["spec"]["mode"] == "monitor",
            lasting_warnings: spec.warnings,
            ..bare
        })
    }

    pub fn from_file(path: &Path) -> anyhow::Result<Self> {
        Self::in_file(&File::open(path)?)
    }

    pub(crate) fn in_file(file: &File) -> anyhow::Result<Self> {
        let document = settings_document(file)?;
        let mut policy = Self::read(&document.value)
            .map_err(|error| file.error(document, &error.path, &error))?;
        policy.lasting_warnings.extend(file.warnings.iter().map(ToString::to_string));
        policy.lint();
        Ok(policy)
    }

    /// Reads a KRM function's configuration: a policy, a ConfigMap with `data.settings`, or any other
    /// object with the settings as its `spec`.
    pub fn from_function_config(config: &Value) -> anyhow::Result<Self> {
        let document = if Form::of(config) == Form::Manifest {
            config.clone()
        } else if let Some(text) = config["data"]["settings"].as_str() {
            File::parse("data.settings", text.as_bytes())?.into_only()?
        } else {
            config["spec"].clone()
        };
        ensure!(
            !document.is_null(),
            "functionConfig: put the settings in its spec, or in data.settings"
        );
        Self::read(&document).context("functionConfig")
    }

    pub async fn from_cluster(api: &Api, name: &str) -> anyhow::Result<Self> {
        let described = format!("ClusterAdmissionPolicy {name}");
        let path = Resource::policies().path(None, Some(name));
        let manifest =
            api.get_value(&path).await.with_context(|| format!("cannot read {described}"))?;
        ensure!(Form::of(&manifest) == Form::Manifest, "{described} is not one");
        Self::read(&manifest).context(described)
    }

    /// Returns a policy that serves every kind that can be listed and patched.
    pub fn for_every_kind(settings: Settings) -> Self {
        Self { resources: Resources::every(), ..Self::bare(settings, Value::Null) }
    }

    /// Returns a policy that writes by `settings`, and reaches exactly what this one does.
    pub(crate) fn with_same_reach(&self, settings: Settings) -> Self {
        let resources = match &self.resources {
            Resources::Named => Resources::NamedBy(self.settings.clone()),
            other => other.clone(),
        };
        Self {
            form: self.form,
            resources,
            namespace_selector: self.namespace_selector.clone(),
            object_selector: self.object_selector.clone(),
            ..Self::bare(settings, Value::Null)
        }
    }

    /// Returns this policy as it would be with `other` applied. Bare settings replace only the settings.
    pub fn replaced_by(&self, other: &Self) -> Self {
        if !other.is_bare() {
            return other.clone();
        }
        let mut policy = Self {
            settings: other.settings.clone(),
            written: other.written.clone(),
            ..self.clone()
        };
        policy.lasting_warnings.extend_from_slice(&other.lasting_warnings);
        policy.lint();
        policy
    }

    /// Whether only settings were given, with no word on resources or selectors.
    pub fn is_bare(&self) -> bool {
        self.form == Form::Bare
    }

    /// Renews the warnings of rules that can never act.
    pub fn lint(&mut self) {
        let serves = |resource: &Resource| self.serves(resource);
        let idle = lint::idle_rules(&self.settings.rules, &self.namespace_selector, &serves);
        self.warnings = [self.lasting_warnings.clone(), idle].concat();
    }

    pub fn may_write(&self) -> anyhow::Result<()> {
        ensure!(
            self.settings.options.action == Action::Mutate,
            "the settings have action: validate, which changes nothing. Use status, or set action: mutate"
        );
        Ok(())
    }

    pub fn serves(&self, resource: &Resource) -> bool {
        self.resources.include(resource, &self.settings)
    }

    pub fn named_kinds(&self) -> impl Iterator<Item = &KindName> {
        resources::named_kinds(&self.settings)
    }

    /// Whether a kind of `group` can be served that is not among `known`.
    pub fn needs_discovery_of(&self, group: &str, known: &[Resource]) -> bool {
        self.resources.need_discovery_of(group, known, &self.settings)
    }

    pub fn selects_object(&self, labels: &Map<'_>) -> bool {
        self.object_selector.matches(labels)
    }
}
