//! Sees every version of every Pod of a sandbox, also of those that live for a moment.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use serde_json::Value;
use testhost::cluster::Watch;

use crate::sandbox::Sandbox;
use crate::until;

pub struct Witness {
    seen: Arc<Mutex<Vec<Value>>>,
    _watch: Watch,
}

impl Witness {
    pub fn of(sandbox: &Sandbox<'_>) -> Self {
        let seen = Arc::new(Mutex::new(Vec::new()));
        let kept = seen.clone();
        let keep = move |mut pod: Value| {
            // These are most of a Pod's metadata, and no test looks at them.
            pod["metadata"]["managedFields"] = Value::Null;
            kept.lock().unwrap().push(pod["metadata"].take());
        };
        Self { seen, _watch: sandbox.plane.admin.watch_pods(Some(&sandbox.name), keep) }
    }

    /// The metadata of each version so far.
    pub fn versions(&self, sandbox: &Sandbox<'_>) -> Vec<Value> {
        until("the watch to catch up", || {
            let (pods, seen) = (sandbox.list("pods"), self.seen.lock().unwrap());
            pods.iter().all(|pod| {
                seen.iter()
                    .any(|version| version["resourceVersion"] == pod["metadata"]["resourceVersion"])
            })
        });
        self.seen.lock().unwrap().clone()
    }

    pub fn pods_made(&self, sandbox: &Sandbox<'_>) -> usize {
        BTreeSet::from_iter(self.versions(sandbox).iter().map(|version| version["uid"].to_string()))
            .len()
    }
}

/// The steps of a random test. They are printed if it fails.
pub struct Story(Vec<String>);

impl Story {
    pub fn new(title: String) -> Self {
        Self(vec![title])
    }

    pub fn tell(&mut self, step: String) {
        self.0.push(step);
    }
}

impl Drop for Story {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("{}", self.0.join("\n  "));
        }
    }
}
