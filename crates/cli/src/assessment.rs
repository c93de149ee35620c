//! A plan as the plugin tells it: what differs, and how much that matters.

use propagator_engine::{Field, Occasion, Outcome, Place, Plan, Settings, Step, Subject};
use serde::Serialize;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Difference {
    Missing,
    Conflicting,
    Stale,
    PendingRollout,
    Held,
    /// Only in a preview of a manifest.
    Rejected,
}

/// From the least to the most in need of attention.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum State {
    /// No rule has anything for it.
    Unaffected,
    UpToDate,
    PendingRollout,
    Held,
    Drifting,
    Failed,
}

impl Difference {
    fn between(current: Option<&str>, wanted: Option<&str>) -> Self {
        match (current, wanted) {
            (None, _) => Self::Missing,
            (_, None) => Self::Stale,
            _ => Self::Conflicting,
        }
    }

    pub fn state(self) -> State {
        match self {
            Self::Missing | Self::Conflicting | Self::Stale | Self::Rejected => State::Drifting,
            Self::PendingRollout => State::PendingRollout,
            Self::Held => State::Held,
        }
    }

    pub fn word(self) -> &'static str {
        match self {
            Self::Missing => "missing",
            Self::Conflicting => "conflicting",
            Self::Stale => "stale",
            Self::PendingRollout => "pending rollout",
            Self::Held => "held",
            Self::Rejected => "rejected",
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Finding {
    pub difference: Difference,
    pub place: String,
    pub field: &'static str,
    pub key: String,
    pub current: Option<String>,
    pub wanted: Option<String>,
    pub rule: String,
    pub reason: String,
}

pub struct Assessment {
    pub plan: Plan,
    pub findings: Vec<Finding>,
    is_blocked: bool,
}

impl Assessment {
    pub fn new(settings: &Settings, subject: &Subject<'_>, plan: Plan) -> Self {
        let mut findings: Vec<_> =
            plan.steps.iter().filter_map(|step| finding(settings, subject, step)).collect();
        if let Some(wanted) = &plan.record {
            let key = settings.options.record_annotation.clone();
            let current = subject.object.metadata().annotations.get(&key);
            let record = Finding {
                difference: Difference::between(current, wanted.as_deref()),
                place: Place::OWN.into(),
                field: Field::Annotations.plural(),
                current: current.map(str::to_owned),
                wanted: wanted.clone(),
                key,
                rule: "prune".into(),
                reason: "the record of the keys that prune may remove".into(),
            };
            findings.insert(findings.partition_point(|it| it.place == Place::OWN), record);
        }
        let is_blocked = plan.blocking_failures(subject).next().is_some();
        Self { plan, findings, is_blocked }
    }

    pub fn state(&self) -> State {
        if !self.plan.failures.is_empty() {
            return State::Failed;
        }
        let settled = if self.plan.steps.is_empty() { State::Unaffected } else { State::UpToDate };
        self.findings.iter().map(|finding| finding.difference.state()).max().unwrap_or(settled)
    }

    pub fn errors(&self) -> Vec<String> {
        self.plan.failures.iter().map(ToString::to_string).collect()
    }

    /// Under `failurePolicy: fail`, admission would refuse the write as well.
    pub fn blocking_failure(&self) -> Option<String> {
        self.is_blocked.then(|| self.errors().join("; "))
    }

    pub fn has_changes(&self) -> bool {
        self.plan.record.is_some() || self.plan.steps.iter().any(|step| step.change().is_some())
    }

    pub fn prunes(&self) -> bool {
        self.plan.steps.iter().any(|step| step.rule.is_none() && step.change().is_some())
    }

    pub fn without_record(mut self, settings: &Settings) -> Self {
        let record = (Field::Annotations.plural(), &settings.options.record_annotation);
        self.findings.retain(|finding| (finding.field, &finding.key) != record);
        self.plan.record = None;
        self
    }

    pub fn changes_a_template(&self) -> bool {
        self.plan.steps.iter().any(|step| step.place > 0 && step.change().is_some())
    }
}

fn finding(settings: &Settings, subject: &Subject<'_>, step: &Step) -> Option<Finding> {
    let (object, wanted) = (subject.object, step.wanted.as_deref());
    let current = step.current(object);
    let is_stored = matches!(subject.occasion, Occasion::Stored { .. });
    let (difference, reason) = match &step.outcome {
        Outcome::Settled | Outcome::Kept | Outcome::Restored { .. } => return None,
        Outcome::Held(guard) if is_stored && guard.is_routine(object) => return None,
        Outcome::Held(guard) => (Difference::Held, guard.to_string()),
        Outcome::Tolerated => {
            (Difference::Held, "the rule requires it, and the source has no value".into())
        }
        Outcome::Refused | Outcome::RefusedHold(_) => {
            (Difference::Rejected, "admission refuses this".into())
        }
        Outcome::Deferred => (
            Difference::PendingRollout,
            "the template changes with the next rollout, or with sync --templates".into(),
        ),
        Outcome::Applied | Outcome::Overruled => {
            let difference = Difference::between(current, wanted);
            let reason = match (difference, step.rule) {
                (Difference::Missing, _) => "the object lacks it",
                (Difference::Conflicting, _) => "the rule's value wins",
                (_, Some(_)) => "the source does not grant it",
                (_, None) => "no rule wants it any more",
            };
            (difference, reason.into())
        }
    };
    Some(Finding {
        difference,
        place: object.places()[step.place].name.to_string(),
        field: step.field.plural(),
        key: step.key.clone(),
        current: current.map(str::to_owned),
        wanted: step.wanted.clone(),
        rule: step.rule_name(settings).to_owned(),
        reason,
    })
}
