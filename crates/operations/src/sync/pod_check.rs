//! Before a workload rolls, asks the API server whether it would admit a Pod of the new template.
//! Kubernetes stores a template that it makes no Pod from, and may stop the old Pods all the same.

use http::StatusCode;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use propagator_admission::Field;
use propagator_kubernetes::api::{ApiError, Resource};
use propagator_kubernetes::store::Item;
use serde_json::{Value, json};

use crate::rights::user_may;
use crate::{Assessment, Session, write};

/// ResourceQuota has no status code of its own.
const FULL_QUOTA: &str = "exceeded quota: ";

pub(super) enum NewPod {
    /// The Pod would be admitted, or the workload makes none.
    Admitted,
    /// There is no way to ask, for this reason.
    Unchecked(String),
    /// This holds the API server's words. A Pod that gets no answer does not start either.
    Refused(String),
}

/// Sends the Pod of the assessed workload, as it would be after the change, as a dry run.
pub(super) async fn try_new_pod(session: &Session, assessment: &Assessment) -> NewPod {
    ask(session, assessment).await.unwrap_or_else(|error| NewPod::Refused(error.to_string()))
}

async fn ask(session: &Session, assessment: &Assessment) -> Result<NewPod, ApiError> {
    let api = session.api()?;
    let item = &assessment.item;
    let text = match api.get(&item.path()).await {
        // The write that follows counts it as skipped.
        Err(error) if error.is(StatusCode::NOT_FOUND) => return Ok(NewPod::Admitted),
        read => read?,
    };
    let settings = &session.policy.settings;
    let changes = assessment.decision.changes(settings);
    let workload = write::edited(settings, item, &text, &changes).map_err(ApiError::garbled)?;
    if workload["spec"]["replicas"] == 0 {
        return Ok(NewPod::Admitted);
    }
    let Some(mut pod) = pod_of(&workload, item) else {
        return Ok(NewPod::Unchecked("it has no Pod template at spec.template".to_owned()));
    };
    drop_held_labels(&mut pod, assessment);

    let pods = Resource::pods();
    let namespace = item.key.namespace();
    let url = format!("{}?dryRun=All", pods.path(namespace, None));
    let Err(refusal) = api.create(&url, &pod).await else { return Ok(NewPod::Admitted) };
    if !refusal.is(StatusCode::FORBIDDEN) {
        return Err(refusal);
    }
    // Quota is the last step of admission, and an old Pod will make room for the new one.
    if refusal.to_string().contains(FULL_QUOTA) {
        return Ok(NewPod::Admitted);
    }
    if !user_may(api, "create", &pods, namespace).await? {
        return Ok(NewPod::Unchecked("you may not create Pods in its namespace".to_owned()));
    }
    Err(refusal)
}

/// Returns the Pod that a controller would make of the template, which can hold any field.
fn pod_of(workload: &Value, item: &Item) -> Option<Value> {
    let template = &workload["spec"]["template"];
    template["spec"]["containers"].as_array()?;
    let owner = OwnerReference {
        api_version: item.resource.api_version.clone(),
        kind: item.resource.kind.clone(),
        name: item.key.name.to_string(),
        uid: item.packed.uid().unwrap_or_default(),
        controller: Some(true),
        block_owner_deletion: None,
    };
    let metadata = json!({
        "generateName": format!("{}-", item.key.name),
        "labels": template["metadata"]["labels"],
        "annotations": template["metadata"]["annotations"],
        "ownerReferences": [owner],
    });
    let mut spec = template["spec"].clone();
    if let Some(claims) = workload["spec"]["volumeClaimTemplates"].as_array() {
        spec["volumes"] = with_claims(&spec["volumes"], claims, &item.key.name).into();
    }
    Some(json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}))
}

/// Under `onHeld: reject` our own policy refuses a held value from a user. The real Pod comes from
/// a trusted controller, so that refusal would say nothing about it.
fn drop_held_labels(pod: &mut Value, assessment: &Assessment) {
    let Some(labels) = pod["metadata"]["labels"].as_object_mut() else { return };
    for key in &assessment.decision.keys {
        if key.place.is_template() && key.field == Field::Labels && key.guard().is_some() {
            labels.remove(&key.key);
        }
    }
}

/// A StatefulSet gives its Pods a volume for each claim template, in place of any of the same name.
fn with_claims(volumes: &Value, claims: &[Value], workload: &str) -> Vec<Value> {
    let mut volumes = volumes.as_array().cloned().unwrap_or_default();
    for name in claims.iter().filter_map(|claim| claim["metadata"]["name"].as_str()) {
        volumes.retain(|volume| volume["name"] != name);
        let claim = format!("{name}-{workload}-0");
        volumes.push(json!({"name": name, "persistentVolumeClaim": {"claimName": claim}}));
    }
    volumes
}
