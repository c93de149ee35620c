//! Previews and saves edited settings, in a ClusterAdmissionPolicy or in a file.

use std::path::Path;
use std::sync::Arc;

use anyhow::Context;
use axum::Json;
use axum::extract::State;
use http::StatusCode;
use propagator_documents::{File, to_yaml};
use propagator_kubernetes::api::Resource;
use propagator_kubernetes::{Loaded, as_json};
use propagator_labels::Settings;
use propagator_operations::effect::Effect;
use propagator_operations::write::merge_patch;
use propagator_operations::{Policy, Session, installation, settings_document};
use serde::Deserialize;
use serde_json::{Value, json};

use super::Console;
use super::cluster::{LiveCluster, Survey, Versioned};
use super::routes::{Answer, Refusal, Shared, apart};

const CONFLICT: &str = "somebody has changed the settings meanwhile";

#[derive(Deserialize)]
pub struct Draft {
    cluster: String,
    /// The settings that the draft was made from.
    base: Value,
    settings: Value,
    /// That of the preview.
    #[serde(default)]
    version: String,
}

/// What saving a draft takes.
struct Plan {
    current: Arc<Versioned>,
    policy: Policy,
    /// A merge patch of the policy's `spec`.
    spec: Value,
    writes: Vec<String>,
    /// Why it cannot be saved.
    obstacles: Vec<String>,
}

impl Draft {
    async fn plan(
        &self,
        console: &Console,
        cluster: &LiveCluster,
        survey: &Survey,
    ) -> Result<Plan, Refusal> {
        let current = cluster.settings.borrow().clone().context("there are no settings")?;
        if current.policy.written != self.base {
            return Err(Refusal(StatusCode::CONFLICT, CONFLICT.into()));
        }
        let settings = Arc::new(as_json(&self.settings, Settings::validate)??);
        let mut policy = (*current.policy).clone();
        (policy.settings, policy.written) = (settings, self.settings.clone());
        let mut plan = Plan {
            spec: json!({"settings": merge_patch(&self.base, &self.settings)}),
            current,
            policy,
            writes: Vec::new(),
            obstacles: Vec::new(),
        };
        if plan.policy.manifest.is_null() {
            plan.policy.lint();
            return Ok(plan);
        }
        let (api, mut manifest) = (survey.session.api()?, plan.policy.manifest.clone());
        let (access, _) = installation::access_in(api, &plan.policy.settings).await?;
        for (list, added) in ["rules", "contextAwareResources"]
            .into_iter()
            .zip(installation::lacking_entries(&plan.policy, &access))
        {
            plan.writes.extend(added.iter().map(|entry| format!("{list} gains {entry}")));
            if !added.is_empty() {
                plan.spec[list] = manifest["spec"][list]
                    .as_array()
                    .into_iter()
                    .flatten()
                    .chain(&added)
                    .cloned()
                    .collect();
            }
        }
        json_patch::merge(&mut manifest["spec"], &plan.spec);
        plan.policy = Policy::read(&manifest)?;
        if console.options.settings.is_none() {
            let missing = installation::missing_grants(
                api,
                &console.options.policy_server,
                &manifest,
                &access.admission,
            )
            .await;
            plan.obstacles = missing.context("cannot ask what the policy server may do")?;
        }
        Ok(plan)
    }
}

/// The tool that will put the policy back as it was.
fn manager(metadata: &Value) -> Option<&'static str> {
    let has =
        |key: &str| metadata["labels"][key].is_string() || metadata["annotations"][key].is_string();
    let marks = [
        ("Argo CD", ["argocd.argoproj.io/tracking-id", "argocd.argoproj.io/instance"]),
        ("Flux", ["kustomize.toolkit.fluxcd.io/name", "helm.toolkit.fluxcd.io/name"]),
        ("Helm", ["meta.helm.sh/release-name", "helm.sh/chart"]),
    ];
    marks.into_iter().find(|(_, keys)| keys.iter().any(|key| has(key))).map(|(tool, _)| tool)
}

/// From the store, unless the draft needs something that is not in it.
async fn effect(survey: &Survey, policy: Arc<Policy>) -> anyhow::Result<Effect> {
    let (mut after, scope) =
        (Session { policy: policy.clone(), ..survey.session.clone() }, &survey.kinds.scope);
    let kinds = after.kinds(scope).await?;
    let is_stored = |it: &Arc<Resource>| {
        (survey.kinds.served.contains(it) || survey.kinds.consulted.contains(it))
            && after.cache.reader().suffices_for(&policy.settings, &it.group_kind)
    };
    let loaded = if kinds.served.iter().chain(&kinds.consulted).all(is_stored) {
        Loaded::from_cache(&after.cache, &kinds)
    } else {
        after = Session::new(after.api, policy);
        after.load(kinds, 8).await?
    };
    Effect::of(&survey.session, &after, &loaded.targets, scope).await
}

pub async fn preview(State(console): Shared, Json(draft): Json<Draft>) -> Answer {
    apart(async move || {
        let (cluster, survey) = console.cluster(&draft.cluster)?;
        let Plan { current, policy, writes, obstacles, .. } = draft.plan(&console, cluster, &survey).await?;
        let (policy, is_file) = (Arc::new(policy), console.options.settings.is_some());
        let mut warnings = policy.warnings.clone();
        let mut effects = Vec::new();
        // One file holds the settings of every cluster.
        for cluster in console.clusters.iter().filter(|it| is_file || it.context == draft.cluster) {
            match cluster.survey() {
                Some(survey) => {
                    warnings.extend((!survey.report.complete).then(|| format!("not all of {} can be listed, so more may change there", cluster.context)));
                    effects.push(json!({"cluster": cluster.context, "effect": effect(&survey, policy.clone()).await?}));
                }
                None => warnings.push(format!("{} cannot be reached, so the effect there is not known", cluster.context)),
            }
        }
        let managed_by = manager(&policy.manifest["metadata"]).filter(|_| !is_file);
        Ok(Json(json!({
            "version": current.version, "writes": writes, "warnings": warnings, "obstacles": obstacles, "effects": effects,
            "managedBy": managed_by, "yaml": to_yaml(&json!({"settings": draft.settings})),
        })))
    })
    .await
}

pub async fn save(State(console): Shared, Json(draft): Json<Draft>) -> Answer {
    console.may_write()?;
    apart(async move || {
        let (cluster, survey) = console.cluster(&draft.cluster)?;
        let file = console.options.settings.as_deref();
        file.inspect(|path| cluster.read_file(&console, path));
        let plan = draft.plan(&console, cluster, &survey).await?;
        if !plan.obstacles.is_empty() {
            return Err(Refusal(StatusCode::UNPROCESSABLE_ENTITY, plan.obstacles.join("; ")));
        } else if plan.current.version != draft.version {
            return Err(Refusal(StatusCode::CONFLICT, CONFLICT.into()));
        }
        if let Some(path) = file {
            edit_file(path, &plan.spec)
                .with_context(|| format!("cannot write {}", path.display()))?;
            console.clusters.iter().for_each(|it| it.read_file(&console, path));
        } else {
            let path =
                Resource::policies().path(None, plan.policy.manifest["metadata"]["name"].as_str());
            let saved = survey
                .session
                .api()?
                .patch(
                    &path,
                    &json!({"metadata": {"resourceVersion": draft.version}, "spec": plan.spec}),
                )
                .await?;
            cluster.read_policy(&console, serde_json::from_slice(&saved)?);
        }
        Ok(Json(json!({})))
    })
    .await
}

/// It is replaced in one step, since a controller may be reading it.
fn edit_file(path: &Path, spec: &Value) -> anyhow::Result<()> {
    let (path, file) = (path.canonicalize()?, File::open(path)?);
    let document = settings_document(&file)?;
    let mut edited = document.value.clone();
    match &mut edited {
        policy if policy.get("spec").is_some() => json_patch::merge(&mut policy["spec"], spec),
        values if values.get("settings").is_some() => json_patch::merge(values, spec),
        bare => json_patch::merge(bare, &spec["settings"]),
    }
    let values = Vec::from_iter(
        file.documents
            .iter()
            .map(|it| if std::ptr::eq(it, document) { &edited } else { &it.value })
            .cloned(),
    );
    let beside = path.with_added_extension(super::guard::secret()?);
    // A copy has the same permissions.
    let replaced = std::fs::copy(&path, &beside)
        .and_then(|_| std::fs::write(&beside, file.rewritten(&values)))
        .and_then(|()| std::fs::rename(&beside, &path));
    Ok(replaced.inspect_err(|_| drop(std::fs::remove_file(&beside)))?)
}
