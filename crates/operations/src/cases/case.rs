//! One of a user's cases, as it is written.

use std::path::Path;

use anyhow::{Context, bail, ensure};
use serde::Deserialize;
use serde_json::Value;

use super::admission::Submission;
use super::expectation::Expectation;
use crate::files::only_namespace;
use crate::given_settings::GivenSettings;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(super) struct Case {
    pub name: Option<String>,
    /// The settings, or the path of their file.
    settings: Option<Value>,
    /// What the cluster holds: the Namespace, owners and Services.
    #[serde(default)]
    with: Vec<Value>,
    object: Value,
    old_object: Option<Value>,
    user: Option<String>,
    expect: Expectation,
}

impl Case {
    /// Returns each expectation that admission does not meet. `file` is the one that holds the case.
    ///
    /// # Errors
    ///
    /// Fails if the case is unusable.
    pub async fn run(
        &self,
        file: &Path,
        default_settings: Option<&Path>,
        warn: impl Fn(String),
    ) -> anyhow::Result<Vec<String>> {
        ensure!(!self.expect.is_empty(), "expect is empty, so this case could never fail");
        let settings = match (&self.settings, default_settings) {
            (Some(Value::String(path)), _) => {
                GivenSettings::from_file(&file.with_file_name(path), warn)?
            }
            (Some(settings), _) => GivenSettings::read(settings).context("settings")?,
            (None, Some(path)) => GivenSettings::from_file(path, warn)?,
            (None, None) => bail!("it has no settings: give them in the case, or pass --settings"),
        };

        let own_namespace = self.object["metadata"]["namespace"].as_str();
        let submission = Submission {
            object: &self.object,
            old_object: self.old_object.as_ref(),
            namespace: own_namespace.or(only_namespace(&self.with)).unwrap_or("default"),
            user: self.user.as_deref().unwrap_or("tester"),
            cluster: &self.with,
        };
        let answer = submission.admit(settings).await?;
        self.expect.unmet_by(&answer)
    }
}
