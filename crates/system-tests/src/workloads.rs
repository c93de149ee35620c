//! One Deployment with its ReplicaSet and Pods, and the labels that they come to have.

use serde_json::Value;

use crate::sandbox::Sandbox;
use crate::until;

/// Returns a sandbox with a Deployment `web`, its ReplicaSet, and so many Pods.
pub fn populated(name: &str, pods: usize) -> Sandbox<'static> {
    let sandbox = Sandbox::new(name);
    sandbox.kubectl(&format!("create deployment web --image=app --replicas={pods}"));
    sandbox.pods(pods);
    sandbox
}

/// Returns the sandbox's Deployments, ReplicaSets and Pods.
pub fn objects(sandbox: &Sandbox<'_>) -> Vec<Value> {
    ["deployments", "replicasets", "pods"].map(|resource| sandbox.list(resource)).concat()
}

pub fn label<'o>(object: &'o Value, key: &str) -> Option<&'o str> {
    object["metadata"]["labels"][key].as_str()
}

#[track_caller]
pub fn all_have(sandbox: &Sandbox<'_>, key: &str, value: Option<&str>) {
    for object in objects(sandbox) {
        assert_eq!(label(&object, key), value, "{key} of {}", object["metadata"]["name"]);
    }
}

/// Waits until [`all_have`] would pass.
#[track_caller]
pub fn converges(sandbox: &Sandbox<'_>, key: &str, value: Option<&str>) {
    until(&format!("{key} to be {value:?}"), || {
        objects(sandbox).iter().all(|object| label(object, key) == value)
    });
}
