//! Valid settings, and how far the policy that holds them reaches.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, anyhow, bail, ensure};
use propagator_admission::{Action, GroupKind, Map, Selector, SettingsError};
use propagator_documents::File;
use propagator_kubernetes::api::{Api, Resource};
use propagator_kubernetes::as_json;
use propagator_labels::Settings;
use propagator_labels::settings::KindName;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::capabilities::ServedPolicy;

#[derive(Clone)]
pub struct Policy {
    pub settings: Arc<Settings>,
    /// The settings as they were given.
    pub written: Value,
    /// The ClusterAdmissionPolicy, or null for bare settings.
    pub manifest: Value,
    /// `None` for bare settings.
    resources: Option<Vec<ResourceRule>>,
    pub namespace_selector: Selector,
    object_selector: Selector,
    /// `mode: monitor`: admission changes nothing.
    pub only_monitors: bool,
    /// What in the policy does not mean what it seems to.
    pub warnings: Vec<String>,
}

#[derive(Clone)]
struct ResourceRule {
    groups: Vec<String>,
    plurals: Vec<String>,
}

fn is_policy(value: &Value) -> bool {
    value["kind"] == "ClusterAdmissionPolicy"
}

/// Other documents, such as its roles, may stand beside a policy.
pub fn settings_document(file: &File) -> anyhow::Result<&propagator_documents::Document> {
    let policies: Vec<_> =
        file.documents.iter().filter(|document| is_policy(&document.value)).collect();
    match (&policies[..], &file.documents[..]) {
        ([only], _) => Ok(only),
        ([], [only]) => Ok(only),
        ([], []) => bail!("{}: is empty", file.name),
        _ => bail!("{}: expected bare settings, or exactly one ClusterAdmissionPolicy", file.name),
    }
}

impl Policy {
    /// Reads bare settings, a ClusterAdmissionPolicy, or the chart's values.
    pub fn read(value: &Value) -> Result<Self, SettingsError> {
        let is_values = !is_policy(value) && value.get("settings").is_some();
        let mut policy =
            if is_values { Self::from_values(value)? } else { Self::read_written(value)? };
        // An entry of a policy server's own `policies.yml` has `settings` too, as the values have.
        if is_values {
            let served = ServedPolicy::deserialize(value).map_err(|_| {
                SettingsError::new("is not a list of names").within("hostCapabilities")
            })?;
            policy.warnings.extend(served.warning(&policy.settings));
        }
        policy.lint();
        Ok(policy)
    }

    /// Replaces the warnings of rules that can never act.
    pub fn lint(&mut self) {
        self.warnings.retain(|it| !it.starts_with("rule "));
        self.warnings.extend(crate::lint::idle_rules(self));
    }

    /// As the chart's policy would act, but for the namespace of the release, which no file tells.
    fn from_values(given: &Value) -> Result<Self, SettingsError> {
        let defaults = File::parse(
            "values.yaml",
            include_bytes!("../../../charts/namespace-label-propagator/values.yaml"),
        );
        let mut values = defaults.and_then(File::into_only).unwrap_or_default();
        json_patch::merge(&mut values, given);
        let list = |name: &str| values[name].as_array().cloned().unwrap_or_default();
        let excluded =
            [list("excludedNamespaces"), vec![values["policyServer"]["namespace"].clone()]]
                .concat();
        let excluded =
            json!({"key": "kubernetes.io/metadata.name", "operator": "NotIn", "values": excluded});
        let selector =
            json!({"matchExpressions": ([vec![excluded], list("namespaceExpressions")].concat())});
        let wrong = || {
            SettingsError::new("is not a list of label selector requirements")
                .within("namespaceExpressions")
        };
        Ok(Self {
            namespace_selector: as_json(&selector, Selector::read)
                .ok()
                .flatten()
                .ok_or_else(wrong)?,
            object_selector: as_json(&values["objectSelector"], Selector::read)
                .ok()
                .flatten()
                .unwrap_or_default(),
            only_monitors: values["mode"] == "monitor",
            ..Self::read_written(&values["settings"]).map_err(|error| error.within("settings"))?
        })
    }

    /// Serves every kind that can be listed and patched.
    pub fn for_every_kind(settings: Settings) -> Self {
        let every = ResourceRule { groups: vec!["*".into()], plurals: vec!["*".into()] };
        Self { resources: Some(vec![every]), ..Self::bare(settings, Value::Null) }
    }

    fn bare(settings: Settings, written: Value) -> Self {
        let (manifest, namespace_selector, object_selector, warnings) = Default::default();
        Self {
            settings: settings.into(),
            written,
            manifest,
            resources: None,
            namespace_selector,
            object_selector,
            only_monitors: false,
            warnings,
        }
    }

    fn read_written(value: &Value) -> Result<Self, SettingsError> {
        let refuse = |path: &str, problem: &str| SettingsError {
            path: path.into(),
            problem: problem.into(),
        };
        let validate = |settings| {
            as_json(settings, Settings::validate).map_err(|error| refuse("", &error.to_string()))?
        };
        if !is_policy(value) {
            return Ok(Self::bare(validate(value)?, value.clone()));
        }
        let (mut spec, mut warnings) = (value["spec"].clone(), Vec::new());
        if spec["allowInsideAdmissionControllerNamespace"] != true
            && let Some(selector) = spec.get_mut("namespaceSelector").and_then(Value::as_object_mut)
            && selector
                .remove("matchLabels")
                .is_some_and(|it| it.as_object().is_some_and(|it| !it.is_empty()))
        {
            warnings.push(
                "Kubewarden ignores the policy's namespaceSelector.matchLabels, and so does the plugin: \
                 more namespaces are served than it says. Use matchExpressions".to_owned(),
            );
        }
        let settings = validate(&spec["settings"]).map_err(|error: SettingsError| {
            refuse(format!("spec.settings.{}", error.path).trim_end_matches('.'), &error.problem)
        })?;
        if spec["matchConditions"].as_array().is_some_and(|conditions| !conditions.is_empty()) {
            let problem = "only the API server can evaluate these, so the plugin could write outside the policy's scope: \
                           say the same with match and exclude, or pass the bare settings";
            return Err(refuse("spec.matchConditions", problem));
        }
        let selector = |name: &str| match &spec[name] {
            Value::Null => Ok(Selector::default()),
            given => as_json(given, Selector::read)
                .ok()
                .flatten()
                .ok_or_else(|| refuse(&format!("spec.{name}"), "is not a label selector")),
        };
        let words = |list: &Value| {
            list.as_array()
                .into_iter()
                .flatten()
                .filter_map(Value::as_str)
                .map(str::to_owned)
                .collect()
        };
        let rules = spec["rules"].as_array().ok_or_else(|| refuse("spec.rules", "is missing"))?;
        let rules = rules.iter().map(|rule| ResourceRule {
            groups: words(&rule["apiGroups"]),
            plurals: words(&rule["resources"]),
        });
        Ok(Self {
            settings: Arc::new(settings),
            written: spec["settings"].clone(),
            manifest: value.clone(),
            resources: Some(rules.collect()),
            namespace_selector: selector("namespaceSelector")?,
            object_selector: selector("objectSelector")?,
            only_monitors: spec["mode"] == "monitor",
            warnings,
        })
    }

    pub fn from_file(path: &Path) -> anyhow::Result<Self> {
        let file = File::open(path)?;
        let document = settings_document(&file)?;
        let mut policy = Self::read(&document.value)
            .map_err(|error| file.error(document, &error.path, &error))?;
        policy.warnings.extend(file.warnings.iter().map(ToString::to_string));
        Ok(policy)
    }

    /// A KRM function's configuration: a policy, a ConfigMap with `data.settings`, or any other
    /// object with the settings as its `spec`.
    pub fn from_function_config(config: &Value) -> anyhow::Result<Self> {
        let settings = match config["data"]["settings"].as_str() {
            _ if is_policy(config) => config.clone(),
            Some(text) => File::parse("data.settings", text.as_bytes())?.into_only()?,
            None => config["spec"].clone(),
        };
        ensure!(
            !settings.is_null(),
            "functionConfig: put the settings in its spec, or in data.settings"
        );
        Self::read(&settings).context("functionConfig")
    }

    pub async fn from_cluster(api: &Api, name: &str) -> anyhow::Result<Self> {
        let described = || format!("ClusterAdmissionPolicy {name}");
        let body = api
            .get(&Resource::policies().path(None, Some(name)))
            .await
            .with_context(|| format!("cannot read {}", described()))?;
        let value: Value = serde_json::from_slice(&body)?;
        ensure!(is_policy(&value), "{} is not one", described());
        Self::read(&value).with_context(described)
    }

    pub fn may_write(&self) -> anyhow::Result<()> {
        match self.settings.options.action {
            Action::Mutate => Ok(()),
            Action::Validate => Err(anyhow!(
                "the settings have action: validate, which changes nothing. Use status, or set action: mutate"
            )),
        }
    }

    /// Bare settings serve the built-in kinds, and those that they name.
    pub fn serves(&self, resource: &Resource) -> bool {
        let (kind, plural) = (&*resource.group_kind, &resource.plural);
        let lists = |words: &[String], word: &str| {
            words.iter().any(|it| it == word || it == "*" || it == "*/*")
        };
        match &self.resources {
            Some(rules) => rules
                .iter()
                .any(|rule| lists(&rule.groups, &kind.group) && lists(&rule.plurals, plural)),
            None => {
                kind.built_in().is_some()
                    || self.settings.custom_kind(kind).is_some()
                    || self.named_kinds().any(|it| it.fits(kind))
            }
        }
    }

    pub fn named_kinds(&self) -> impl Iterator<Item = &KindName> {
        self.settings.rules.iter().flat_map(|rule| &rule.r#match.kinds)
    }

    /// Whether a kind of `group` can be served that is not among `known`.
    pub fn needs_discovery_of(&self, group: &str, known: &[Resource]) -> bool {
        if let Some(rules) = &self.resources {
            let is_new = |plural: &String| {
                (plural == "*/*" || !plural.contains('/'))
                    && !known.iter().any(|it| it.plural == *plural && it.group_kind.group == group)
            };
            return rules.iter().any(|rule| {
                rule.groups.iter().any(|it| it == group || it == "*")
                    && rule.plurals.iter().any(is_new)
            });
        }
        let may_be_in_group = |named: &KindName| {
            named.fits(&GroupKind { group: group.into(), name: named.name.as_str().into() })
        };
        self.settings.options.custom_kinds.iter().any(|custom| custom.group == group)
            || self.named_kinds().any(|named| {
                may_be_in_group(named) && !known.iter().any(|it| named.fits(&it.group_kind))
            })
    }

    pub fn selects_object(&self, labels: &Map<'_>) -> bool {
        self.object_selector.matches(labels)
    }
}
