//! Answers "can I turn Pod Security Admission on here?".

mod judge;
mod verdict;

use std::collections::{BTreeMap, HashMap};

use anyhow::{Context, ensure};
use propagator_admission::GroupKind;
use propagator_admission::json::Json;
use propagator_kubernetes::api::{Api, Collection, Resource};
use propagator_kubernetes::as_json;
use propagator_operations::report;
use serde::Serialize;
use serde_json::{Value, json};

use self::judge::Judge;
use self::verdict::{Namespace, Outcome, Verdict, pod_pointer};
use super::Exit;
use crate::arguments::{Security, SecurityFormat};
use crate::manifests::Manifests;
use crate::{offline, print, terminal};

/// A namespace, a kind and a name.
type Name = [String; 3];

#[derive(Serialize)]
struct Workload {
    namespace: String,
    kind: String,
    name: String,
    #[serde(flatten)]
    verdict: Verdict,
}

#[derive(Serialize)]
struct Surveyed {
    context: String,
    error: Option<String>,
    workloads: Vec<Workload>,
}

pub async fn run(arguments: Security) -> anyhow::Result<Exit> {
    let common = &arguments.common;
    let mut clusters = Vec::new();
    if arguments.files.is_empty() {
        for context in common.each_context() {
            let api = Api::connect(&common.connection(), context).await;
            let context = api
                .as_ref()
                .map_or(context.unwrap_or("current context"), |api| &api.context)
                .to_owned();
            clusters.push(surveyed(context, async { in_cluster(&api?, &arguments).await }.await));
        }
    } else {
        let (verdicts, yaml) = in_files(&arguments).await?;
        if arguments.output == SecurityFormat::Yaml {
            for ([_, kind, name], verdict) in &verdicts {
                verdict.messages.iter().for_each(|message| {
                    terminal::warning(format_args!("{kind} {name}: {message}"))
                });
            }
            return terminal::print(&yaml).map(|()| Exit::Clean);
        }
        clusters.push(surveyed("files".into(), Ok(verdicts)));
    }
    match arguments.output {
        SecurityFormat::Json => terminal::print_json(
            &json!({"version": report::VERSION, "generatedAt": report::now(), "clusters": clusters}),
        ),
        _ => terminal::print(&String::from_iter(
            clusters.iter().filter(|it| it.error.is_none()).map(table),
        )),
    }?;
    let is_stuck = clusters
        .iter()
        .flat_map(|it| &it.workloads)
        .any(|it| it.verdict.outcome == Outcome::CannotBeFixed);
    Ok(Exit::of(clusters.iter().any(|it| it.error.is_some()), is_stuck))
}

fn surveyed(context: String, verdicts: anyhow::Result<BTreeMap<Name, Verdict>>) -> Surveyed {
    let error = verdicts
        .as_ref()
        .err()
        .map(|error| format!("{error:#}"))
        .inspect(|error| terminal::error(format_args!("{context}: {error}")));
    let workloads = verdicts
        .into_iter()
        .flatten()
        .map(|([namespace, kind, name], verdict)| Workload { namespace, kind, name, verdict });
    Surveyed { context, error, workloads: workloads.collect() }
}

/// Templates tell of Pods that do not run now, and Pods of what other webhooks have added.
async fn in_cluster(api: &Api, arguments: &Security) -> anyhow::Result<BTreeMap<Name, Verdict>> {
    let mut judge = Judge::for_cluster(&arguments.common, api).await?;
    let scope = arguments.common.scope(api);
    let mut manifests = Vec::new();
    match &scope.namespace {
        Some(name) => {
            manifests.push(api.get_value(&Resource::namespaces().path(None, Some(name))).await?)
        }
        None => {
            let all = Collection {
                path: Resource::namespaces().path(None, None),
                ..Collection::default()
            };
            api.list(&all, |json| manifests.extend(serde_json::from_str::<Value>(json.text())))
                .await?;
        }
    }
    let read = |it: &Value| {
        Ok((
            it["metadata"]["name"].as_str().unwrap_or_default().to_owned(),
            Namespace::new(it, arguments.level.as_deref())?,
        ))
    };
    let namespaces: HashMap<_, _> = manifests.iter().map(read).collect::<anyhow::Result<_>>()?;

    let (mut verdicts, mut owners) =
        (BTreeMap::<Name, Verdict>::new(), HashMap::<Name, Name>::new());
    let mut resources = Vec::from_iter(Resource::workloads());
    resources.sort_by_key(|it| it.kind == "Pod");
    for resource in resources {
        let collection = Collection {
            path: resource.path(scope.namespace.as_deref(), None),
            label_selector: scope.label_selector.clone(),
            field_selector: None,
        };
        let visit = |json: Json<'_>| {
            let at = |pointer: &str| pointer.split('/').skip(1).try_fold(json, Json::get);
            let text = |json: Option<Json<'_>>| {
                json.and_then(Json::as_str).unwrap_or_default().into_owned()
            };
            let own = [
                text(at("/metadata/namespace")),
                resource.kind.clone(),
                text(at("/metadata/name")),
            ];
            let mut references = at("/metadata/ownerReferences").into_iter().flat_map(Json::items);
            let owner =
                references.find(|it| it.get("controller").and_then(Json::as_bool) == Some(true));
            let owner =
                owner.map(|it| [own[0].clone(), text(it.get("kind")), text(it.get("name"))]);
            let is_finished = matches!(&*text(at("/status/phase")), "Succeeded" | "Failed")
                || at("/status/completionTime").is_some();
            let name = match owner {
                // Its template is its owner's, or an old one.
                Some(owner) if resource.kind != "Pod" => return drop(owners.insert(own, owner)),
                _ if is_finished && !scope.includes_finished => return,
                Some(owner) => owners.get(&owner).cloned().unwrap_or(owner),
                None => own,
            };
            let found =
                namespaces.get(&name[0]).zip(pod_pointer(&resource.group_kind).and_then(at));
            if let Some(Ok((verdict, _))) =
                found.map(|(namespace, pod)| judge.judge(namespace, pod))
            {
                verdicts.entry(name).or_default().add(verdict);
            }
        };
        api.list(&collection, visit)
            .await
            .with_context(|| format!("cannot list {}", resource.kind))?;
    }
    if let Some(warning) = judge.version_warning() {
        terminal::warning(format_args!("{}: {warning}", api.context));
    }
    Ok(verdicts)
}

/// And the files with the additions.
async fn in_files(arguments: &Security) -> anyhow::Result<(BTreeMap<Name, Verdict>, String)> {
    let (manifests, known) =
        (Manifests::open(&arguments.files)?, Manifests::open(&arguments.known)?);
    let mut judge = Judge::for_files(&arguments.common).await?;
    let all = Vec::from_iter(
        [&manifests, &known]
            .into_iter()
            .flat_map(|holder| holder.spots.iter().map(|spot| holder.manifest(spot))),
    );
    let default = arguments
        .common
        .namespace
        .as_deref()
        .or(offline::only_namespace(all.iter().map(|it| &**it)))
        .unwrap_or("default");
    let (mut namespaces, mut verdicts, mut replacements) =
        (HashMap::new(), BTreeMap::<Name, Verdict>::new(), Vec::new());
    for (spot, manifest) in manifests.spots.iter().zip(&all) {
        let text = |pointer: &str| manifest.pointer(pointer).and_then(Value::as_str);
        let kind = GroupKind::of(
            text("/apiVersion").unwrap_or_default(),
            text("/kind").unwrap_or_default(),
        );
        let Some(pointer) = pod_pointer(&kind) else { continue };
        let name = text("/metadata/namespace").filter(|it| !it.is_empty()).unwrap_or(default);
        if !namespaces.contains_key(name) {
            let found =
                all.iter().find(|it| it["kind"] == "Namespace" && it["metadata"]["name"] == name);
            if found.is_none() && arguments.level.is_none() {
                terminal::note(format_args!(
                    "Namespace {name} is not among the files, so it is taken to be restricted"
                ));
            }
            let level = arguments.level.as_deref().or(found.is_none().then_some("restricted"));
            namespaces.insert(
                name,
                Namespace::new(found.map_or(&json!({"metadata": {"name": name}}), |it| it), level)?,
            );
        }
        let mut value = manifests.value(spot).clone();
        let pod = value
            .pointer_mut(pointer)
            .ok_or_else(|| manifests.error(spot, "spec", "it has no Pod template"))?;
        let (verdict, edited) = as_json(pod, |json| judge.judge(&namespaces[name], json))?
            .map_err(|error| manifests.error(spot, "spec", error))?;
        if let Some(text) = edited {
            *pod = serde_json::from_str(&text)?;
            replacements.push((spot, value));
        }
        let own_name =
            text("/metadata/name").or(text("/metadata/generateName")).unwrap_or_default();
        verdicts.entry([name, &kind.name, own_name].map(str::to_owned)).or_default().add(verdict);
    }
    if let Some(warning) = judge.version_warning() {
        terminal::warning(warning);
    }
    ensure!(
        !verdicts.is_empty() || arguments.output == SecurityFormat::Yaml,
        "the files hold no Pod and no workload"
    );
    Ok((verdicts, manifests.rewritten(replacements)))
}

fn table(cluster: &Surveyed) -> String {
    let counts = |workloads: &[Workload]| {
        [Outcome::Passes, Outcome::WillBeFixed, Outcome::CannotBeFixed]
            .map(|outcome| workloads.iter().filter(|it| it.verdict.outcome == outcome).count())
    };
    let by_namespace = cluster.workloads.chunk_by(|a, b| a.namespace == b.namespace);
    let namespaces = by_namespace.map(|its| {
        [its[0].namespace.clone()].into_iter().chain(counts(its).map(|it| it.to_string())).collect()
    });
    let mut workloads = Vec::from_iter(&cluster.workloads);
    workloads.sort_by_key(|it| std::cmp::Reverse(it.verdict.outcome));
    let rows = workloads.into_iter().map(|Workload { namespace, kind, name, verdict }| {
        let (outcome, details) = match verdict.outcome {
            Outcome::Passes => ("passes", Vec::from_iter(verdict.fields.iter().copied())),
            Outcome::WillBeFixed => ("will be fixed", verdict.fields.iter().copied().collect()),
            Outcome::CannotBeFixed if verdict.checks.is_empty() => {
                ("cannot be fixed", verdict.messages.iter().map(String::as_str).collect())
            }
            Outcome::CannotBeFixed => ("cannot be fixed", verdict.checks.iter().copied().collect()),
        };
        vec![namespace.clone(), format!("{kind}/{name}"), outcome.into(), details.join(", ")]
    });
    let [passes, fixed, stuck] = counts(&cluster.workloads);
    format!(
        "{}\n\n{}\n\n{}: {passes} pass, {fixed} will be fixed, {stuck} cannot be fixed\n",
        print::table(&["NAMESPACE", "PASS", "WILL BE FIXED", "CANNOT BE FIXED"], namespaces),
        print::table(&["NAMESPACE", "WORKLOAD", "VERDICT", "FIELDS OR CHECKS"], rows),
        terminal::plain(&cluster.context)
    )
}
