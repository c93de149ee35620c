//! The objects in files, folders and standard input.

mod folder;
mod manifests;

use std::borrow::Cow;
use std::path::PathBuf;

pub(crate) use folder::files_at;
pub use manifests::Manifests;
pub(crate) use manifests::is_object;
use serde_json::Value;

/// The files that a user asks about, and those that help to answer.
pub struct Files {
    pub manifests: Manifests,
    /// Namespaces and owners, which are looked up but never reported on.
    pub known: Manifests,
}

impl Files {
    /// Reads both lists of paths. `warn` is told of skipped files and of doubtful YAML.
    ///
    /// # Errors
    ///
    /// Fails if a file cannot be read, or holds something other than Kubernetes objects.
    pub fn open(
        manifests: &[PathBuf],
        known: &[PathBuf],
        warn: impl Fn(String),
    ) -> anyhow::Result<Self> {
        let manifests = Manifests::open(manifests, &warn)?;
        let known = Manifests::open(known, &warn)?;
        Ok(Self { manifests, known })
    }

    pub(crate) fn all_objects(&self) -> Vec<Cow<'_, Value>> {
        self.manifests.objects().chain(self.known.objects()).collect()
    }
}

/// Returns the name of the Namespace among `objects`, if there is exactly one. Objects that name no
/// namespace are taken to be in it.
pub(crate) fn only_namespace<'a>(objects: impl IntoIterator<Item = &'a Value>) -> Option<&'a str> {
    let namespaces = objects.into_iter().filter(|object| object["kind"] == "Namespace");
    let mut names = namespaces.filter_map(|namespace| namespace["metadata"]["name"].as_str());
    let first = names.next()?;
    names.all(|name| name == first).then_some(first)
}
