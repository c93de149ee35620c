//! What the Pod security module and PSA together make of one Pod or template.

use std::collections::BTreeSet;

use propagator_admission::json::Json;
use propagator_security::checks::failed_by;
use propagator_security::{Pod, Settings, enforced_in, evaluate, offenders};
use schemars::JsonSchema;
use serde::Serialize;

use super::namespace::Namespace;

/// The outcomes are ordered from the best to the worst.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Outcome {
    #[default]
    Passes,
    WillBeFixed,
    CannotBeFixed,
}

#[derive(Default, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Verdict {
    #[serde(rename = "verdict")]
    pub outcome: Outcome,
    /// Whether PSA would refuse its next Pod without the module.
    pub depends_on_module: bool,
    /// The fields that the module would write.
    pub fields: BTreeSet<&'static str>,
    /// The checks of PSA that stand in the way.
    pub checks: BTreeSet<&'static str>,
    /// Every container, volume and setting that fails one of those.
    pub offenders: BTreeSet<String>,
    /// The containers that the module makes non-root, and that will not start from a root image.
    pub without_uid: BTreeSet<String>,
    /// The module's warnings, or its rejection.
    pub messages: BTreeSet<String>,
}

impl Verdict {
    /// What cannot be judged must not seem to pass.
    pub(super) fn unreadable(cause: &anyhow::Error) -> Self {
        let messages = BTreeSet::from([format!("it cannot be judged: {cause:#}")]);
        Self { outcome: Outcome::CannotBeFixed, messages, ..Self::default() }
    }

    /// Takes in the verdict on another part of the same workload. A workload is as good as the worst
    /// of its template and its Pods.
    pub(super) fn add(&mut self, other: Self) {
        self.outcome = self.outcome.max(other.outcome);
        self.depends_on_module |= other.depends_on_module;
        self.fields.extend(other.fields);
        self.checks.extend(other.checks);
        self.offenders.extend(other.offenders);
        self.without_uid.extend(other.without_uid);
        self.messages.extend(other.messages);
    }
}

pub(super) struct JudgedPod {
    pub verdict: Verdict,
    /// The Pod's text, if the module changes it.
    pub edited: Option<String>,
}

/// Judges a Pod or a template. The module goes by `settings`, and PSA by the default level and the
/// version of Kubernetes in `server`.
pub(super) fn judge_pod(
    json: Json<'_>,
    namespace: &Namespace,
    settings: &Settings,
    server: &Settings,
) -> anyhow::Result<JudgedPod> {
    let pod = Pod::read(json)?;
    let profile = enforced_in(&namespace.0.metadata().labels, server);
    let passes_as_written = failed_by(&pod, profile).is_empty();

    let decision = evaluate(settings, pod, &namespace.0.name, namespace)?;
    let still_failed = failed_by(&decision.pod, profile);
    let rejection = decision.rejection();

    let mut verdict = Verdict::default();
    verdict.fields.extend(decision.pod.changed_fields());
    if !still_failed.is_empty() || rejection.is_some() {
        verdict.outcome = Outcome::CannotBeFixed;
        verdict.checks.extend(decision.obstacles().unwrap_or(&still_failed));
        for check in &verdict.checks {
            verdict.offenders.extend(offenders(&decision.pod, check, profile.version));
        }
    } else if !passes_as_written {
        verdict.outcome = Outcome::WillBeFixed;
        verdict.depends_on_module = true;
    }

    if let Some(rejection) = rejection {
        verdict.messages.insert(rejection);
        return Ok(JudgedPod { verdict, edited: None });
    }
    verdict.without_uid.extend(decision.containers_without_a_uid().map(str::to_owned));
    verdict.messages.extend(decision.warnings());
    let edited = (!verdict.fields.is_empty()).then(|| decision.pod.edited().to_text());
    Ok(JudgedPod { verdict, edited })
}
