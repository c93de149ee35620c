//! The states in which nothing may be written.

use propagator_admission::Action;
use serde_json::Value;

use crate::policy::{Form, Policy};

/// Why the writer writes nothing for now.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum Pause {
    #[error("there is no policy with valid settings")]
    Absent,
    #[error("the policy cannot be read, so it may have changed")]
    Unseen,
    #[error("the policy has mode: monitor, which changes nothing")]
    Monitors,
    #[error("the settings have action: validate, which changes nothing")]
    Validates,
    #[error("the policy has matchConditions, which only the API server can evaluate")]
    MatchConditions,
    #[error("the policy server does not have the newest settings yet")]
    RollingOut,
    #[error("the settings have changed")]
    Superseded,
    #[error("objects of this kind cannot be listed or watched")]
    KindUnseen,
}

impl Pause {
    /// Returns one of a fixed set of words, for logs and metrics.
    pub fn reason(self) -> &'static str {
        match self {
            Self::Absent => "Absent",
            Self::Unseen => "Unseen",
            Self::Monitors => "Monitors",
            Self::Validates => "Validates",
            Self::MatchConditions => "MatchConditions",
            Self::RollingOut => "RollingOut",
            Self::Superseded => "Superseded",
            Self::KindUnseen => "KindUnseen",
        }
    }

    /// Whether it usually ends with nobody doing anything.
    pub fn passes(self) -> bool {
        matches!(self, Self::RollingOut | Self::Unseen)
    }

    /// Returns the pause that valid settings ask for.
    pub(crate) fn of(policy: &Policy) -> Option<Self> {
        if policy.settings.options.action == Action::Validate {
            Some(Self::Validates)
        } else {
            policy.only_monitors.then_some(Self::Monitors)
        }
    }

    /// Returns the pause that a document asks for, however invalid the rest of it is. Whoever tries
    /// to stop the writes must not be overruled for a typing error elsewhere.
    pub(super) fn asked_by(document: &Value) -> Option<Self> {
        let (spec, settings) = match Form::of(document) {
            Form::Manifest => (&document["spec"], &document["spec"]["settings"]),
            Form::ChartValues => (document, &document["settings"]),
            Form::Bare => (&Value::Null, document),
        };
        if settings["action"] == "validate" {
            Some(Self::Validates)
        } else if spec["matchConditions"].as_array().is_some_and(|list| !list.is_empty()) {
            Some(Self::MatchConditions)
        } else {
            (spec["mode"] == "monitor").then_some(Self::Monitors)
        }
    }
}
