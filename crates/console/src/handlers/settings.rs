//! Previews and saves edited settings, in a ClusterAdmissionPolicy or in a file.

use std::path::Path;
use std::sync::Arc;

use anyhow::Context;
use axum::Json;
use axum::extract::State;
use http::StatusCode;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use propagator_admission::text::fingerprint;
use propagator_documents::to_yaml;
use propagator_kubernetes::api::{Api, Resource};
use propagator_kubernetes::{Unlisted, as_json};
use propagator_labels::Settings;
use propagator_operations::access::RequiredAccess;
use propagator_operations::follow::Problem;
use propagator_operations::write::merge_patch;
use propagator_operations::{Policy, diff, installation};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::blocking::on_own_thread;
use crate::cluster::LiveCluster;
use crate::console::Console;
use crate::options::Options;
use crate::refusal::{Answer, Refusal};
use crate::replies::{ClusterEffect, Preview, Saved};
use crate::settings_file;

const CONFLICT: &str = "somebody has changed the settings meanwhile";
const LAYERED: &str = "these settings are the sum of several files or layers, so make the change in the one that it belongs to";

/// Kubewarden writes the policy's status often, and each time a patch has to be sent again.
const PATCH_ATTEMPTS: usize = 5;

/// The labels or annotations that a tool leaves on a policy, and what it does with an edit past it.
const MANAGERS: [([&str; 2], &str); 3] = [
    (
        ["argocd.argoproj.io/tracking-id", "argocd.argoproj.io/instance"],
        "Argo CD manages this policy. Its next sync undoes a save from here.",
    ),
    (
        ["kustomize.toolkit.fluxcd.io/name", "helm.toolkit.fluxcd.io/name"],
        "Flux manages this policy. A Kustomization undoes a save from here, and so does a HelmRelease with drift detection.",
    ),
    (
        ["meta.helm.sh/release-name", "helm.sh/chart"],
        "Helm manages this policy. After a save from here, the next upgrade with Helm 4 fails with a conflict. Helm 3 keeps the edit, and your values no longer tell the truth.",
    ),
];

#[derive(Deserialize)]
pub struct Draft {
    cluster: String,
    /// The settings that the draft was made from.
    base: Value,
    settings: Value,
    /// A save names the version that its preview gave.
    #[serde(default)]
    version: String,
    /// The page cancels a save by this.
    id: Option<String>,
}

/// A merge patch of a policy's `spec`. Such a patch replaces a list whole.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct SpecPatch {
    settings: Value,
    #[serde(skip_serializing_if = "Option::is_none")]
    rules: Option<Vec<Value>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    context_aware_resources: Option<Vec<Value>>,
}

/// What saving a draft takes.
struct Plan {
    /// The version of the settings that the plan builds on.
    version: String,
    /// The policy as it will be after the save.
    policy: Policy,
    patch: SpecPatch,
    /// What the patch adds beside the settings, in words.
    writes: Vec<String>,
    /// The reasons why the draft cannot be saved.
    obstacles: Vec<String>,
    managed_by: Option<&'static str>,
    /// Whether the chart's controller is there to bring existing objects up to date.
    has_controller: bool,
}

impl Plan {
    async fn new(
        draft: &Draft,
        cluster: &LiveCluster,
        api: &Api,
        options: &Options,
    ) -> Result<Self, Refusal> {
        // The follower polls a file, and may not have seen the latest edit yet.
        cluster.follower.read_files();
        let followed = cluster.follower.current();
        if let Some(Problem::Invalid(cause)) = &followed.problem {
            // The draft builds on the last good settings, and would delete what has been added since.
            let message = format!(
                "somebody has made the settings invalid, and a save would overwrite their edit. Correct this first: {cause}"
            );
            return Err(Refusal::conflict(message));
        }
        let current = followed.policy.context("there are no settings")?;
        if current.written != draft.base {
            return Err(Refusal::conflict(CONFLICT));
        }
        let mut policy = Policy::clone(&current);
        policy.settings = Arc::new(as_json(&draft.settings, Settings::validate)??);
        policy.written = draft.settings.clone();
        let settings = merge_patch(&draft.base, &draft.settings);
        let is_file = !options.settings.is_empty();
        let mut plan = Self {
            version: if is_file { followed.version } else { version_of(&followed.manifest) },
            policy,
            patch: SpecPatch { settings, ..SpecPatch::default() },
            writes: Vec::new(),
            obstacles: Vec::new(),
            managed_by: manager_of(&followed.manifest),
            has_controller: false,
        };
        if current.has_layers || options.settings.len() > 1 {
            plan.obstacles.push(LAYERED.to_owned());
        }
        if plan.policy.manifest.is_null() {
            plan.policy.lint();
            return Ok(plan);
        }

        let (access, _) = installation::access_in(api, &plan.policy.settings).await?;
        plan.extend_policy(&access)?;
        // A policy in a file is not installed by a save, so its server needs no grant yet.
        if !is_file {
            plan.check_grants(api, options, &access).await?;
        }
        Ok(plan)
    }

    async fn check_grants(
        &mut self,
        api: &Api,
        options: &Options,
        access: &RequiredAccess,
    ) -> anyhow::Result<()> {
        // These are dozens of cheap questions, and somebody is waiting.
        let api = &api.with_own_throttle(0);
        let manifest = &self.policy.manifest;
        let of_server =
            installation::missing_grants(api, &options.policy_server, manifest, &access.admission)
                .await
                .context("cannot ask what the policy server may do")?;
        let of_controller =
            installation::missing_controller_grants(api, manifest, &access.controller)
                .await
                .context("cannot ask what the controller may do")?;
        self.has_controller = of_controller.is_some();
        self.obstacles.extend(of_server);
        self.obstacles.extend(of_controller.into_iter().flatten());
        Ok(())
    }

    /// Adds the `rules` and `contextAwareResources` that the new settings need.
    fn extend_policy(&mut self, access: &RequiredAccess) -> anyhow::Result<()> {
        let [rules, resources] = installation::lacking_entries(&self.policy, access);
        self.patch.rules = self.extend_list("rules", rules);
        self.patch.context_aware_resources = self.extend_list("contextAwareResources", resources);
        let mut manifest = self.policy.manifest.clone();
        json_patch::merge(&mut manifest["spec"], &serde_json::to_value(&self.patch)?);
        self.policy = Policy::read(&manifest)?;
        Ok(())
    }

    /// Returns a list of the policy's `spec` with `added` at its end, unless nothing is added.
    fn extend_list(&mut self, name: &str, added: Vec<Value>) -> Option<Vec<Value>> {
        if added.is_empty() {
            return None;
        }
        self.writes.extend(added.iter().map(|entry| format!("{name} gains {entry}")));
        let mut list = self.policy.manifest["spec"][name].as_array().cloned().unwrap_or_default();
        list.extend(added);
        Some(list)
    }
}

/// Unlike the `resourceVersion`, this does not change with the policy's status.
fn version_of(manifest: &Value) -> String {
    fingerprint(&format!("{} {}", manifest["metadata"]["uid"], manifest["spec"])).to_string()
}

fn manager_of(manifest: &Value) -> Option<&'static str> {
    let metadata = &manifest["metadata"];
    let has_mark = |key: &&str| {
        metadata["labels"][key].is_string() || metadata["annotations"][key].is_string()
    };
    let (_, warning) = MANAGERS.iter().find(|(marks, _)| marks.iter().any(has_mark))?;
    Some(warning)
}

pub async fn preview(
    State(console): State<Arc<Console>>,
    Json(draft): Json<Draft>,
) -> Answer<Preview> {
    on_own_thread(async move || {
        let (cluster, survey) = console.surveyed(&draft.cluster)?;
        let plan = Plan::new(&draft, cluster, survey.session().api()?, &console.options).await?;
        let mut warnings = plan.policy.warnings.clone();
        if let [path] = &console.options.settings[..] {
            warnings.extend(settings_file::comment_warnings(
                path,
                &serde_json::to_value(&plan.patch)?,
            )?);
        }
        let policy = Arc::new(plan.policy);
        let as_yaml = |settings: Value| {
            let values = serde_json::to_value(SpecPatch { settings, ..SpecPatch::default() });
            values.map(|values| to_yaml(&values))
        };
        let mut preview = Preview {
            version: plan.version,
            writes: plan.writes,
            warnings,
            obstacles: plan.obstacles,
            effects: Vec::new(),
            managed_by: plan.managed_by,
            yaml: Some(as_yaml(draft.settings)?),
            changed_yaml: Some(as_yaml(plan.patch.settings)?),
        };
        // One file holds the settings of every cluster.
        let is_file = !console.options.settings.is_empty();
        for cluster in &console.clusters {
            if is_file || cluster.context == draft.cluster {
                add_effect(&mut preview, cluster, policy.clone()).await?;
            }
        }
        Ok(Json(preview))
    })
    .await?
}

async fn add_effect(
    preview: &mut Preview,
    cluster: &LiveCluster,
    policy: Arc<Policy>,
) -> anyhow::Result<()> {
    let context = &cluster.context;
    let Some(survey) = cluster.survey() else {
        let warning = format!("{context} cannot be reached, so the effect there is not known");
        preview.warnings.push(warning);
        return Ok(());
    };
    let diff = diff::compare(survey.session(), &survey.kinds, policy).await?;
    if !survey.report.complete || !diff.unlisted.is_empty() {
        let warning = format!("not all of {context} can be listed, so more may change there");
        preview.warnings.push(warning);
    }
    preview.effects.push(ClusterEffect { cluster: context.clone(), effect: diff.effect });
    Ok(())
}

pub async fn save(State(console): State<Arc<Console>>, Json(draft): Json<Draft>) -> Answer<Saved> {
    console.refuse_if_read_only()?;
    on_own_thread(async move || {
        let (cluster, survey) = console.surveyed(&draft.cluster)?;
        let api = survey.session().api()?;
        let plan = Plan::new(&draft, cluster, api, &console.options).await?;
        if !plan.obstacles.is_empty() {
            return Err(Refusal::unprocessable(plan.obstacles.join("; ")));
        }
        if plan.version != draft.version {
            return Err(Refusal::conflict(CONFLICT));
        }
        console.saves.begin_write(draft.id.as_deref())?;
        let outcome = match console.options.settings.first() {
            Some(path) => {
                save_file(&plan, path, &console.clusters)?;
                format!(
                    "Saved in {}. A cluster changes when the file is applied to it.",
                    path.display()
                )
            }
            None => {
                save_policy(&plan, api, cluster).await?;
                let writer =
                    if plan.has_controller { "The controller" } else { "A controller, or sync," };
                format!("Saved. {writer} brings existing objects up to date.")
            }
        };
        let unlisted = survey.report.unlisted.iter();
        let problems = unlisted.map(|Unlisted { kind, cause }| {
            format!("{kind} cannot be listed, so the effect on that kind is not known: {cause}")
        });
        Ok(Json(Saved { outcome, problems: problems.collect() }))
    })
    .await?
}

fn save_file(plan: &Plan, path: &Path, clusters: &[LiveCluster]) -> anyhow::Result<()> {
    let patch = serde_json::to_value(&plan.patch)?;
    settings_file::edit(path, &patch)
        .with_context(|| format!("cannot write {}", path.display()))?;
    for cluster in clusters {
        cluster.follower.read_files();
    }
    Ok(())
}

async fn save_policy(plan: &Plan, api: &Api, cluster: &LiveCluster) -> Result<(), Refusal> {
    #[derive(Serialize)]
    struct PolicyPatch<'a> {
        metadata: ObjectMeta,
        spec: &'a SpecPatch,
    }
    let path = Resource::policies().path(None, plan.policy.manifest["metadata"]["name"].as_str());
    for _ in 0..PATCH_ATTEMPTS {
        let current = api.get_value(&path).await?;
        if version_of(&current) != plan.version {
            return Err(Refusal::conflict(CONFLICT));
        }
        // With the version in it, the API server refuses the patch if somebody else has written first.
        let resource_version = current["metadata"]["resourceVersion"].as_str().map(str::to_owned);
        let metadata = ObjectMeta { resource_version, ..ObjectMeta::default() };
        let patch = serde_json::to_value(PolicyPatch { metadata, spec: &plan.patch })?;
        match api.patch(&path, &patch).await {
            Err(error) if error.is(StatusCode::CONFLICT) => {}
            answer => {
                cluster.follower.read_manifest(serde_json::from_slice(&answer?)?);
                return Ok(());
            }
        }
    }
    Err(Refusal::conflict("something keeps writing to the policy"))
}
