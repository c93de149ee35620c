//! Stands in for Velero: saves a workload with all that it owns, and makes each object again.

use serde_json::{Value, json};

use crate::sandbox::Sandbox;
use crate::tenant::collection;
use crate::until;

pub const RESTORE_LABEL: &str = "velero.io/restore-name";

/// In the order of a restore. A Pod comes before its owner, so that its volumes can be filled.
const KINDS: [&str; 6] =
    ["Pod", "ReplicaSet", "ControllerRevision", "DaemonSet", "Deployment", "StatefulSet"];

/// What belongs to the cluster that an object came from.
const DROPPED_METADATA: [&str; 6] = [
    "uid",
    "resourceVersion",
    "generation",
    "generateName",
    "creationTimestamp",
    "ownerReferences",
];

/// Each object with its kind.
pub struct Backup(Vec<(&'static str, Value)>);

impl Backup {
    /// Saves the objects that have the label `app`, and returns once they are deleted.
    pub fn and_delete(sandbox: &Sandbox<'_>, app: &str) -> Self {
        until("the last old Pod to stop", || {
            let pods = sandbox.of_app("pods", app);
            pods.iter().all(|pod| pod["metadata"]["deletionTimestamp"].is_null())
        });
        let backup = Self::of(sandbox, app);
        sandbox.kubectl(&format!("delete daemonsets,deployments,statefulsets -l app={app}"));
        until("the workload to go", || Self::of(sandbox, app).0.is_empty());
        backup
    }

    fn of(sandbox: &Sandbox<'_>, app: &str) -> Self {
        let mut saved = Vec::new();
        for kind in KINDS {
            let objects = sandbox.of_app(&format!("{}s", kind.to_lowercase()), app);
            saved.extend(objects.into_iter().map(|object| (kind, object)));
        }
        Self(saved)
    }

    /// Returns the Pods as they were created.
    pub fn restore(&self, sandbox: &Sandbox<'_>) -> Vec<Value> {
        let mut pods = Vec::new();
        for (kind, saved) in &self.0 {
            let created = restore_one(sandbox, kind, saved.clone());
            if *kind == "Pod" {
                pods.push(created);
            }
        }
        pods
    }
}

fn restore_one(sandbox: &Sandbox<'_>, kind: &str, mut object: Value) -> Value {
    object.as_object_mut().unwrap().remove("status");
    let metadata = object["metadata"].as_object_mut().unwrap();
    metadata.retain(|key, _| !DROPPED_METADATA.contains(&key.as_str()));
    let managed_fields = metadata.remove("managedFields");
    object["metadata"]["labels"][RESTORE_LABEL] = "monday".into();

    let client = &sandbox.plane.admin;
    let all = collection(sandbox, kind);
    let created = client.send("POST", &all, Some(&object)).unwrap();
    // A creation makes its sender the manager of every field, so a patch brings the old ones back.
    let one = format!("{all}/{}", object["metadata"]["name"].as_str().unwrap());
    let patch = json!({"metadata": {"managedFields": managed_fields}});
    client.send("PATCH", &one, Some(&patch)).unwrap();
    serde_json::from_str(&created).unwrap()
}
