//! Follows the settings, in a file or in a ClusterAdmissionPolicy. Invalid ones are reported, and the
//! last good ones stay in force.

mod followed;
mod pause;
mod rollout;
#[cfg(test)]
mod tests;

use std::path::PathBuf;
use std::time::Duration;

pub use followed::{Followed, Problem};
pub use pause::Pause;
use propagator_admission::text::fingerprint;
use propagator_documents::{File, read_bytes};
use propagator_kubernetes::api::{Api, Resource};
pub(crate) use rollout::{Rollout, has_lost_a_pod};
use serde_json::Value;
use tokio::sync::watch;
use tokio::time::sleep;

use crate::installation::label_policies;
use crate::policy::{Policy, SettingsFiles};

/// A mounted ConfigMap is replaced through a link, which file notifications miss.
const FILE_POLL: Duration = Duration::from_secs(1);
const SEARCH_PAUSE: Duration = Duration::from_secs(2);

#[derive(Debug, Clone)]
pub enum SettingsSource {
    /// Files that add up to the settings.
    Files(Vec<PathBuf>),
    /// The ClusterAdmissionPolicy of this name.
    Policy(String),
    /// The cluster's label policy, once it has exactly one.
    OnlyPolicy,
}

pub struct Follower {
    source: SettingsSource,
    followed: watch::Sender<Followed>,
}

impl Follower {
    /// It knows no settings until it runs, or is told to read them.
    pub fn new(source: SettingsSource) -> Self {
        Self { source, followed: watch::Sender::default() }
    }

    pub fn current(&self) -> Followed {
        self.followed.borrow().clone()
    }

    pub fn subscribe(&self) -> watch::Receiver<Followed> {
        self.followed.subscribe()
    }

    /// Keeps the settings current. It never returns.
    pub async fn run(&self, api: &Api) {
        match &self.source {
            SettingsSource::Files(paths) => self.follow_files(paths).await,
            SettingsSource::Policy(name) => self.follow_policy(api, name).await,
            SettingsSource::OnlyPolicy => {
                let name = self.find_only_policy(api).await;
                self.follow_policy(api, &name).await;
            }
        }
    }

    /// Reads the files now, if the settings are in files.
    pub fn read_files(&self) {
        let SettingsSource::Files(paths) = &self.source else { return };
        let mut version = String::new();
        let files = paths.iter().map(|path| {
            let (name, bytes) = read_bytes(path)?;
            version += &fingerprint(&bytes.escape_ascii().to_string()).to_string();
            Ok(File::parse(&name, &bytes)?)
        });
        let files = files.collect::<anyhow::Result<_>>().and_then(SettingsFiles::merge);
        self.followed.send_modify(|followed| match files {
            Ok(files) => {
                followed.take_file(Some(&files.document), Policy::in_files(&files), version)
            }
            Err(error) => followed.take_file(None, Err(error), version),
        });
    }

    /// Takes a version of the ClusterAdmissionPolicy that the caller has read or written.
    pub fn read_manifest(&self, mut manifest: Value) {
        let metadata = &manifest["metadata"];
        // Kubewarden takes the webhook away first, and its finalizer afterwards.
        if metadata["deletionTimestamp"].is_string() {
            let name = metadata["name"].as_str().unwrap_or_default();
            return self.note_absence(format!("ClusterAdmissionPolicy {name} is being deleted"));
        }
        // The items of a list need not state their kind.
        if let Some(members) = manifest.as_object_mut() {
            members.insert("kind".into(), Resource::policies().kind.into());
        }
        self.followed.send_modify(|followed| followed.take_manifest(manifest));
    }

    async fn follow_files(&self, paths: &[PathBuf]) {
        let content = || -> Vec<_> { paths.iter().map(|path| std::fs::read(path).ok()).collect() };
        let mut adopted = content();
        let mut previous = Vec::new();
        self.read_files();
        loop {
            sleep(FILE_POLL).await;
            let current = content();
            // The first half of a file that is being written can be valid, and would prune the rest.
            if current != adopted && current == previous {
                self.read_files();
                adopted.clone_from(&current);
            }
            previous = current;
        }
    }

    async fn follow_policy(&self, api: &Api, name: &str) {
        api.follow_object(&Resource::policies(), name, |news| match news {
            Ok(Some(manifest)) => self.read_manifest(manifest),
            Ok(None) => self.note_absence(format!("there is no ClusterAdmissionPolicy {name}")),
            Err(error) => self.note_problem(Problem::Unreachable(error)),
        })
        .await;
    }

    async fn find_only_policy(&self, api: &Api) -> String {
        loop {
            match label_policies(api).await.as_deref() {
                Ok([only]) => {
                    return only.manifest["metadata"]["name"].as_str().unwrap_or_default().into();
                }
                Ok(found) => self.note_absence(format!(
                    "the cluster has {} label policies: pass --policy NAME or --settings FILE",
                    found.len()
                )),
                Err(error) => self.note_problem(Problem::Unreachable(error.clone())),
            }
            sleep(SEARCH_PAUSE).await;
        }
    }

    fn note_absence(&self, message: String) {
        self.followed.send_replace(Followed::absent(message));
    }

    fn note_problem(&self, problem: Problem) {
        self.followed.send_modify(|followed| followed.problem = Some(problem));
    }
}
