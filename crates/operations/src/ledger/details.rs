//! What is true of an object, in words.

use propagator_labels::Settings;
use serde::Serialize;

use crate::{Assessment, Finding, State};

/// What is true of an object. It is the same for all replicas, which therefore share one.
#[derive(Clone, Default, PartialEq, Eq, Hash, Serialize)]
pub struct Details {
    pub state: State,
    pub findings: Vec<Finding>,
    pub errors: Vec<String>,
    pub notices: Vec<String>,
    /// In a preview, this is the message with which admission would refuse it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rejection: Option<String>,
}

impl Details {
    pub fn of(assessment: &Assessment, settings: &Settings) -> Self {
        Self {
            state: assessment.state(),
            findings: assessment.findings(settings),
            errors: assessment.errors(),
            notices: assessment.decision.notices.iter().map(ToString::to_string).collect(),
            rejection: None,
        }
    }
}
