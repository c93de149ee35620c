//! What a team is told about one of its objects.

use propagator_operations::Difference;
use propagator_operations::ledger::Fact;
use serde::{Deserialize, Serialize};

/// These are the words of openreports.io, from the least to the most urgent.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Verdict {
    /// A guard holds a key.
    Warn,
    /// The namespace's labels are not allowed.
    Fail,
    /// A look-up or a write has failed.
    Error,
}

impl Verdict {
    /// Policy Reporter's targets go by this, and drop a result that has none.
    pub fn severity(self) -> &'static str {
        match self {
            Self::Warn => "low",
            Self::Fail => "medium",
            Self::Error => "high",
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Problem {
    pub verdict: Verdict,
    pub rule: Option<String>,
    pub key: Option<String>,
    /// Its first sentence tells the cause, and the rest the fix.
    pub message: String,
}

impl Problem {
    /// Drift is no problem, since the controller is about to correct it.
    pub fn all_of(fact: &Fact) -> Vec<Self> {
        let mut problems: Vec<Self> =
            fact.details.errors.iter().cloned().map(Self::error).collect();
        for (_, key, cause) in fact.invalid_sources.iter().filter(|_| !fact.is_terminating) {
            let key = Some(key.clone());
            problems.push(Self { verdict: Verdict::Fail, rule: None, key, message: cause.clone() });
        }
        for finding in &fact.details.findings {
            let (verdict, message) = match finding.difference {
                Difference::Held => {
                    (Verdict::Warn, format!("{} is held, because {}", finding.key, finding.reason))
                }
                Difference::Invalid => (Verdict::Fail, finding.reason.clone()),
                _ => continue,
            };
            let rule = Some(finding.rule.clone());
            problems.push(Self { verdict, rule, key: Some(finding.key.clone()), message });
        }
        problems
    }

    pub fn contest() -> Self {
        Self::error(
            "something keeps undoing its labels. Stop that, or exclude this workload".to_owned(),
        )
    }

    fn error(message: String) -> Self {
        Self { verdict: Verdict::Error, rule: None, key: None, message }
    }

    pub fn fix(&self) -> Option<&str> {
        self.message.split_once(". ").map(|(_, fix)| fix)
    }
}
