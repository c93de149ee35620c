//! The labels and annotations of a namespace, in a form that can be compared with its twin's.
//!
//! Revisions are history, which nobody may rewrite. So the templates of ReplicaSets and the
//! ControllerRevisions are left out: they keep our keys until Kubernetes drops them.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;
use system_tests::backup::RESTORE_LABEL;
use system_tests::sandbox::Sandbox;

/// Kubernetes derives these from a template's content, or from how many templates there have been.
const HASHES_AND_REVISIONS: [&str; 6] = [
    "controller-revision-hash",
    "deployment.kubernetes.io/revision",
    "deployment.kubernetes.io/revision-history",
    "deprecated.daemonset.template.generation",
    "pod-template-generation",
    "pod-template-hash",
];

/// In these, a ReplicaSet remembers the size that its Deployment had when it was last scaled.
const FORMER_SIZES: [&str; 2] =
    ["deployment.kubernetes.io/desired-replicas", "deployment.kubernetes.io/max-replicas"];

/// The metadata of an object, or of its template.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    pub resource: &'static str,
    /// Pods and ReplicaSets have generated names, so they go by the name of their workload.
    pub name: String,
    pub is_template: bool,
    pub labels: BTreeMap<String, String>,
    pub annotations: BTreeMap<String, String>,
}

/// Returns the places of the sources, and of all that the users have made.
pub fn places(sandbox: &Sandbox<'_>) -> Vec<Place> {
    let mut places = Vec::new();
    for resource in ["namespaces", "nodes"] {
        let source = sandbox.plane.admin.get(&format!("/api/v1/{resource}/{}", sandbox.name));
        places.push(Place::new(sandbox, resource, "the source", &source.unwrap()["metadata"]));
    }
    for resource in ["services", "deployments", "statefulsets", "daemonsets"] {
        for object in sandbox.list(resource) {
            let name = object["metadata"]["name"].as_str().unwrap();
            places.push(Place::new(sandbox, resource, name, &object["metadata"]));
            if let Some(template) = object.pointer("/spec/template/metadata") {
                let place = Place::new(sandbox, resource, name, template);
                places.push(Place { is_template: true, ..place });
            }
        }
    }
    for resource in ["replicasets", "pods"] {
        for object in sandbox.list(resource) {
            let metadata = &object["metadata"];
            if metadata["deletionTimestamp"].is_null() {
                places.push(Place::of_owned(sandbox, resource, metadata));
            }
        }
    }
    places
}

impl Place {
    fn new(sandbox: &Sandbox<'_>, resource: &'static str, name: &str, metadata: &Value) -> Self {
        let comparable = |field: &str| {
            let mut map = BTreeMap::new();
            for (key, value) in metadata[field].as_object().into_iter().flatten() {
                if !HASHES_AND_REVISIONS.contains(&key.as_str()) {
                    map.insert(key.clone(), value.as_str().unwrap().replace(&sandbox.name, "HERE"));
                }
            }
            map
        };
        Self {
            resource,
            name: name.to_owned(),
            is_template: false,
            labels: comparable("labels"),
            annotations: comparable("annotations"),
        }
    }

    fn of_owned(sandbox: &Sandbox<'_>, resource: &'static str, metadata: &Value) -> Self {
        let workload = metadata["labels"]["app"].as_str().unwrap();
        let mut place = Self::new(sandbox, resource, workload, metadata);
        // A rollout that only our keys have caused replaces a restored Pod, whose twin lives on.
        place.labels.remove(RESTORE_LABEL);
        for key in FORMER_SIZES {
            place.annotations.remove(key);
        }
        place
    }
}

/// Equal places count once, because our rollouts leave a Deployment more ReplicaSets than its twin.
#[track_caller]
pub fn assert_same(found: &[Place], expected: &[Place]) {
    let found: BTreeSet<_> = found.iter().collect();
    let expected: BTreeSet<_> = expected.iter().collect();
    assert!(!expected.is_empty(), "there is nothing to compare");
    let mut differences = String::new();
    for place in found.difference(&expected) {
        differences += &format!("\nfound:    {place:?}");
        let is_counterpart = |other: &&&Place| {
            (other.resource, &other.name, other.is_template)
                == (place.resource, &place.name, place.is_template)
        };
        for counterpart in expected.iter().filter(is_counterpart) {
            differences += &format!("\nexpected: {counterpart:?}");
        }
    }
    for place in expected.difference(&found) {
        differences += &format!("\nmissing:  {place:?}");
    }
    assert!(differences.is_empty(), "the life without us has left other keys:{differences}");
}
