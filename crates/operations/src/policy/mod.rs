//! Valid settings, and how far the policy that holds them reaches.

mod files;
mod layers;
mod lint;
mod resources;
mod spec;
mod values;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, bail, ensure};
pub use files::{SettingsFiles, comments_disturbed_by, edit_settings_file, settings_document};
use http::StatusCode;
pub(crate) use layers::member_map;
use propagator_admission::{Action, Map, Selector, SettingsError, limits};
use propagator_documents::File;
use propagator_kubernetes::api::{Api, Resource};
use propagator_kubernetes::as_json;
use propagator_labels::Settings;
use propagator_labels::settings::{KindName, OnConflict, OnMissing, Rule, Table};
use serde::Deserialize;
use serde_json::Value;
pub(crate) use spec::policy_namespace_selector;
pub(crate) use values::chart_namespace_selector;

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
    /// Whether some of the settings came from the chart's `layers`.
    pub has_layers: bool,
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
        } else if document.get("settings").is_some() || document.get("layers").is_some() {
            Self::ChartValues
        } else {
            Self::Bare
        }
    }
}

impl Policy {
    /// Reads bare settings, a ClusterAdmissionPolicy, or the chart's values.
    pub fn read(document: &Value) -> Result<Self, SettingsError> {
        let mut policy = match Form::of(document) {
            // Settings alone say nothing of namespaces, and must not reach what the chart would spare.
            Form::Bare => Self {
                namespace_selector: chart_namespace_selector(&Value::Null)?,
                ..Self::from_settings(document)?
            },
            Form::ChartValues => Self::from_values(document)?,
            Form::Manifest => Self::from_manifest(document)?,
        };
        policy.lint();
        Ok(policy)
    }

    fn from_settings(written: &Value) -> Result<Self, SettingsError> {
        let validated = as_json(written, Settings::validate);
        let settings = validated.map_err(|error| SettingsError::new(error.to_string()))??;
        Ok(Self::bare(settings, unpacked(written)))
    }

    fn bare(settings: Settings, written: Value) -> Self {
        Self {
            settings: Arc::new(settings),
            written,
            manifest: Value::Null,
            namespace_selector: Selector::default(),
            only_monitors: false,
            has_layers: false,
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
            Self::from_settings(&values.settings).map_err(|error| values.origins.locate(error))?;
        // An entry of a policy server's own `policies.yml` has `settings` too, as the values have.
        let served = ServedPolicy::deserialize(document)
            .map_err(|_| SettingsError::new("is not a list of names").within("hostCapabilities"))?;
        Ok(Self {
            form: Form::ChartValues,
            namespace_selector: values.namespace_selector,
            object_selector: values.object_selector,
            only_monitors: document["mode"] == "monitor",
            has_layers: document["layers"].as_object().is_some_and(|layers| !layers.is_empty()),
            lasting_warnings: served.warning().into_iter().collect(),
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
            resources: Resources::listed(spec.rules, &bare.settings),
            namespace_selector: spec.namespace_selector,
            object_selector: spec.object_selector,
            only_monitors: manifest["spec"]["mode"] == "monitor",
            lasting_warnings: spec.warnings,
            ..bare
        })
    }

    /// Returns the name of the ClusterAdmissionPolicy. Bare settings and the chart's values have none.
    pub fn name(&self) -> Option<&str> {
        self.manifest["metadata"]["name"].as_str()
    }

    pub fn from_file(path: &Path) -> anyhow::Result<Self> {
        Self::from_files(&[path.to_owned()])
    }

    /// Reads the settings that the files add up to.
    pub fn from_files(paths: &[PathBuf]) -> anyhow::Result<Self> {
        Self::in_files(&SettingsFiles::open(paths)?)
    }

    pub(crate) fn in_files(files: &SettingsFiles) -> anyhow::Result<Self> {
        let mut policy = Self::read(&files.document).map_err(|error| files.locate(&error))?;
        policy.lasting_warnings.extend(files.warnings());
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
        let manifest = match api.get_value(&path).await {
            Err(error) if error.is(StatusCode::FORBIDDEN) => bail!(
                "cannot read {described}: {error}. An admin can grant that with the chart's value tenants.enabled"
            ),
            read => read.with_context(|| format!("cannot read {described}"))?,
        };
        ensure!(Form::of(&manifest) == Form::Manifest, "{described} is not one");
        Self::read(&manifest).context(described)
    }

    /// Returns a policy that serves every kind that can be listed and patched.
    pub fn for_every_kind(settings: Settings) -> Self {
        Self { resources: Resources::every(), ..Self::bare(settings, Value::Null) }
    }

    /// Returns a policy that writes by `settings`, and reaches exactly what this one does.
    pub(crate) fn with_same_reach(&self, settings: Settings) -> Self {
        Self {
            form: self.form,
            resources: self.resources.clone(),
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

    /// Returns the warnings for rules that copy a column which no row has.
    pub fn lost_columns(&self) -> Vec<String> {
        lint::lost_columns(&self.settings)
    }

    /// Says so if this is a manifest that `kubectl apply` would refuse for its size.
    pub fn too_large_to_apply(&self) -> Option<String> {
        let is_a_file = self.form == Form::Manifest && self.manifest["metadata"]["uid"].is_null();
        let bytes = self.manifest.to_string().len();
        (is_a_file && bytes > limits::ANNOTATION_BYTES).then(|| {
            format!(
                "the policy has {} KiB, and kubectl apply copies it into an annotation that holds 256. \
                 Install it with the chart",
                bytes >> 10
            )
        })
    }

    /// Renews the warnings of rules that can never act.
    pub fn lint(&mut self) {
        self.warnings = [self.lasting_warnings.clone(), lint::warnings(self)].concat();
    }

    /// Whether the two reach the same objects by the same settings, the rows of tables aside.
    pub fn differs_only_in_rows(&self, other: &Self) -> bool {
        let without_tables = |policy: &'_ Self| {
            let members = policy.written.as_object().into_iter().flatten();
            let kept = members.filter(|(field, _)| *field != "tables");
            kept.map(|(field, value)| (field.clone(), value.clone())).collect::<Value>()
        };
        without_tables(self) == without_tables(other)
            && self.form == other.form
            && self.manifest["spec"]["rules"] == other.manifest["spec"]["rules"]
            && self.namespace_selector == other.namespace_selector
            && self.object_selector == other.object_selector
            && self.only_monitors == other.only_monitors
    }

    pub fn may_write(&self) -> anyhow::Result<()> {
        ensure!(
            self.settings.options.action == Action::Mutate,
            "the settings have action: validate, which changes nothing. Use status, or set action: mutate"
        );
        Ok(())
    }

    /// Whether a rule can refuse an object for its labels or annotations.
    pub fn may_reject(&self) -> bool {
        let rejects = |rule: &Rule| {
            rule.on_conflict == OnConflict::Reject || rule.on_missing == OnMissing::Reject
        };
        self.settings.options.action == Action::Validate
            || self.settings.rejects_holds()
            || self.settings.rules.iter().any(rejects)
    }

    pub fn serves(&self, resource: &Resource) -> bool {
        self.resources.include(resource, &self.settings)
    }

    /// Returns the kinds that the rules match by name.
    pub fn named_kinds(&self) -> impl Iterator<Item = &KindName> {
        self.settings.rules.iter().flat_map(|rule| &rule.r#match.kinds)
    }

    /// Whether a kind of `group` can be served that is not among `known`.
    pub fn needs_discovery_of(&self, group: &str, known: &[Resource]) -> bool {
        self.resources.need_discovery_of(group, known, &self.settings)
    }

    pub fn selects_object(&self, labels: &Map<'_>) -> bool {
        self.object_selector.matches(labels)
    }
}

/// Returns the settings with the rows of each table that the chart has packed into a text.
fn unpacked(written: &Value) -> Value {
    let mut settings = written.clone();
    let tables = settings.get_mut("tables").and_then(Value::as_object_mut);
    for table in tables.into_iter().flat_map(|tables| tables.values_mut()) {
        if let Some(rows) =
            table.as_str().and_then(|text| serde_json::from_str(&Table::unpacked(text)).ok())
        {
            *table = rows;
        }
    }
    settings
}
