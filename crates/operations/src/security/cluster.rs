//! Judges a cluster's workloads. Templates tell of Pods that do not run now, and Pods tell of what
//! other webhooks have added, so both are read.

use std::collections::{BTreeMap, HashMap};

use anyhow::Context;
use propagator_admission::json::Json;
use propagator_kubernetes::Scope;
use propagator_kubernetes::api::{Api, Collection, Resource};
use serde_json::Value;

use super::namespace::Namespace;
use super::{Judge, ObjectId, Survey, Verdict, pod_pointer};

/// Judges every workload and Pod in `scope`. `level` replaces the one that each namespace enforces.
///
/// # Errors
///
/// Fails if the Namespaces, the Pods or a kind of workload cannot be read.
pub async fn survey_cluster(
    api: &Api,
    scope: &Scope,
    judge: Judge,
    level: Option<&str>,
) -> anyhow::Result<Survey> {
    let mut surveyor = Surveyor {
        judge,
        namespaces: read_namespaces(api, scope, level).await?,
        includes_finished: scope.includes_finished,
        owners: HashMap::new(),
        verdicts: BTreeMap::new(),
        dormant: HashMap::new(),
    };

    // Owners come before what they make.
    let mut resources: Vec<Resource> = Resource::workloads().collect();
    resources.sort_by_key(|resource| (resource.kind == "Pod", is_made_by_a_workload(resource)));
    for resource in resources {
        let collection = Collection {
            path: resource.path(scope.namespace.as_deref(), None),
            label_selector: scope.label_selector.clone(),
            field_selector: None,
        };
        let listed = api.list(&collection, |object| surveyor.visit(&resource, object)).await;
        listed.with_context(|| format!("cannot list {}", resource.kind))?;
    }
    for (workload, (_, verdict)) in surveyor.dormant {
        surveyor.verdicts.entry(workload).or_insert(verdict);
    }
    Ok(Survey::new(surveyor.verdicts, &surveyor.judge))
}

async fn read_namespaces(
    api: &Api,
    scope: &Scope,
    level: Option<&str>,
) -> anyhow::Result<HashMap<String, Namespace>> {
    let path = Resource::namespaces().path(None, scope.namespace.as_deref());
    let mut manifests: Vec<Value> = Vec::new();
    if scope.namespace.is_some() {
        manifests.push(api.get_value(&path).await?);
    } else {
        let all = Collection { path, ..Collection::default() };
        api.list(&all, |json| manifests.extend(serde_json::from_str::<Value>(json.text()))).await?;
    }

    let mut namespaces = HashMap::new();
    for manifest in &manifests {
        let name = manifest["metadata"]["name"].as_str().unwrap_or_default();
        namespaces.insert(name.to_owned(), Namespace::read(manifest, level)?);
    }
    Ok(namespaces)
}

struct Surveyor {
    judge: Judge,
    namespaces: HashMap<String, Namespace>,
    includes_finished: bool,
    /// The owner of each workload that has one, such as the Deployment of a ReplicaSet.
    owners: HashMap<ObjectId, ObjectId>,
    verdicts: BTreeMap<ObjectId, Verdict>,
    /// The newest empty ReplicaSet or finished Job of each owner whose own template we cannot read,
    /// with the time of its creation. It tells what that owner will make next.
    dormant: HashMap<ObjectId, (String, Verdict)>,
}

impl Surveyor {
    fn visit(&mut self, resource: &Resource, object: Json<'_>) {
        let id = ObjectId {
            namespace: text_at(object, "/metadata/namespace"),
            kind: resource.kind.clone(),
            name: text_at(object, "/metadata/name"),
        };
        let owner =
            controller_of(object, &id.namespace).filter(|_| is_made_by_a_workload(resource));
        let is_pod = resource.kind == "Pod";
        let is_owned_template = owner.is_some() && !is_pod;
        let workload = match owner {
            Some(owner) if is_pod => self.owners.get(&owner).cloned().unwrap_or(owner),
            Some(owner) => self.owners.entry(id).or_insert(owner).clone(),
            None => id,
        };

        let is_over = is_finished(object) && !self.includes_finished;
        let is_empty = value_at(object, "/spec/replicas").and_then(Json::as_i64) == Some(0);
        if is_owned_template && (is_over || is_empty) {
            let created = text_at(object, "/metadata/creationTimestamp");
            let is_newest = self.dormant.get(&workload).is_none_or(|(known, _)| *known <= created);
            if is_newest
                && !self.verdicts.contains_key(&workload)
                && let Some(verdict) = self.verdict_on(resource, object, &workload)
            {
                self.dormant.insert(workload, (created, verdict));
            }
        } else if !is_over && let Some(verdict) = self.verdict_on(resource, object, &workload) {
            self.verdicts.entry(workload).or_default().add(verdict);
        }
    }

    /// Returns `None` in a namespace that is left out, and for an object without a template.
    fn verdict_on(
        &mut self,
        resource: &Resource,
        object: Json<'_>,
        workload: &ObjectId,
    ) -> Option<Verdict> {
        let namespace = self.namespaces.get(&workload.namespace)?;
        if self.judge.leaves_out(namespace) {
            return None;
        }
        let pod = value_at(object, pod_pointer(&resource.group_kind)?)?;
        let mut verdict = match self.judge.judge(pod, namespace) {
            Ok(judged) => judged.verdict,
            Err(cause) => Verdict::unreadable(&cause),
        };
        // Where there is no template to go by, the first Pod stands for those that will follow it.
        if resource.kind == "Pod" && !self.verdicts.contains_key(workload) {
            verdict.depends_on_module |= self.judge.was_fixed(pod, namespace);
        }
        Some(verdict)
    }
}

/// Such an object counts with its owner. Any other goes by its own name, even if an operator owns it.
fn is_made_by_a_workload(resource: &Resource) -> bool {
    matches!(&*resource.kind, "Pod" | "ReplicaSet" | "ReplicationController" | "Job")
}

fn controller_of(object: Json<'_>, namespace: &str) -> Option<ObjectId> {
    let mut owners = value_at(object, "/metadata/ownerReferences")?.items();
    let controller =
        owners.find(|owner| owner.get("controller").and_then(Json::as_bool) == Some(true))?;
    Some(ObjectId {
        namespace: namespace.to_owned(),
        kind: text_at(controller, "/kind"),
        name: text_at(controller, "/name"),
    })
}

fn is_finished(object: Json<'_>) -> bool {
    let phase = text_at(object, "/status/phase");
    phase == "Succeeded"
        || phase == "Failed"
        || value_at(object, "/status/completionTime").is_some()
}

fn value_at<'a>(object: Json<'a>, pointer: &str) -> Option<Json<'a>> {
    pointer.split('/').skip(1).try_fold(object, Json::get)
}

/// Returns an empty text where `pointer` leads to no string.
fn text_at(object: Json<'_>, pointer: &str) -> String {
    value_at(object, pointer).and_then(Json::as_str).unwrap_or_default().into_owned()
}
