//! What the Pod security module and PSA together make of one Pod or template.

use std::collections::BTreeSet;
use std::sync::Arc;

use propagator_admission::json::Json;
use propagator_admission::{Cause, Cluster, GroupKind, Object, Projection, Reference, Shared};
use propagator_kubernetes::as_json;
use propagator_security::checks::failed_by;
use propagator_security::{Pod, Settings, enforced_in, evaluate};
use serde::Serialize;
use serde_json::Value;

/// From the best to the worst.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Outcome {
    #[default]
    Passes,
    WillBeFixed,
    CannotBeFixed,
}

#[derive(Default, Serialize)]
pub struct Verdict {
    #[serde(rename = "verdict")]
    pub outcome: Outcome,
    /// Those that the module would write.
    pub fields: BTreeSet<&'static str>,
    /// Those of PSA that stand in the way.
    pub checks: BTreeSet<&'static str>,
    /// The module's warnings, and its rejection.
    pub messages: BTreeSet<String>,
}

impl Verdict {
    /// A workload is as good as the worst of its template and its Pods.
    pub fn add(&mut self, mut other: Self) {
        self.outcome = self.outcome.max(other.outcome);
        self.fields.append(&mut other.fields);
        self.checks.append(&mut other.checks);
        self.messages.append(&mut other.messages);
    }
}

/// The one object that the module reads.
pub struct Namespace(Shared);

impl Cluster for Namespace {
    fn get(&self, _: &Reference) -> Result<Shared, Cause> {
        Ok(self.0.clone())
    }
}

impl Namespace {
    /// `level` replaces the one that it enforces.
    pub fn new(manifest: &Value, level: Option<&str>) -> anyhow::Result<Self> {
        let metadata =
            |key: &str| manifest["metadata"][key].as_object().cloned().unwrap_or_default();
        let (name, mut labels) = (&manifest["metadata"]["name"], metadata("labels"));
        labels.insert("kubernetes.io/metadata.name".into(), name.clone());
        labels
            .extend(level.map(|level| ("pod-security.kubernetes.io/enforce".into(), level.into())));
        let manifest = serde_json::json!({"metadata": {"name": name, "labels": labels, "annotations": metadata("annotations")}});
        let read = |json: Json<'_>| {
            Object::from_json(
                json,
                GroupKind::of("v1", "Namespace"),
                &Projection::whole(Vec::new()),
            )
            .map(Object::into_owned)
        };
        Ok(Self(Arc::new(as_json(&manifest, read)??)))
    }

    /// Returns the verdict, and the Pod's text if the module changes it. The module goes by
    /// `settings`, and PSA by the level and the version of Kubernetes in `server`.
    pub fn judge(
        &self,
        settings: &Settings,
        server: &Settings,
        json: Json<'_>,
    ) -> anyhow::Result<(Verdict, Option<String>)> {
        let pod = Pod::read(json)?;
        let profile = enforced_in(&self.0.metadata().labels, server);
        let passed = failed_by(&pod, profile).is_empty();
        let decision = evaluate(settings, pod, &self.0.name, self)?;
        let (left, rejection, fields) = (
            failed_by(&decision.pod, profile),
            decision.rejection(),
            decision.pod.changed_fields(),
        );
        let outcome = match passed {
            _ if !left.is_empty() || rejection.is_some() => Outcome::CannotBeFixed,
            true => Outcome::Passes,
            false => Outcome::WillBeFixed,
        };
        let edited =
            (!fields.is_empty() && rejection.is_none()).then(|| decision.pod.edited().to_text());
        let checks = decision
            .obstacles()
            .map_or(left, <[_]>::to_vec)
            .into_iter()
            .filter(|_| outcome == Outcome::CannotBeFixed)
            .collect();
        let messages =
            rejection.map_or_else(|| decision.warnings(), |it| vec![it]).into_iter().collect();
        Ok((Verdict { outcome, fields: fields.into_iter().collect(), checks, messages }, edited))
    }
}

/// The JSON pointer to the Pod or the Pod template in an object of a built-in kind.
pub fn pod_pointer(kind: &GroupKind<'_>) -> Option<&'static str> {
    Some(match kind.built_in()?.name {
        "Pod" => "",
        "CronJob" => "/spec/jobTemplate/spec/template",
        _ => "/spec/template",
    })
}
