//! The namespaces that break `namespaceLabels`, and the exceptions.

use std::sync::Arc;

use propagator_kubernetes::api::Resource;
use propagator_operations::{Difference, Session, check};
use serde::Serialize;

use crate::inventory::Entry;

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct Governance {
    /// Whether the settings demand anything of a namespace's own labels.
    is_governed: bool,
    /// A policy that is not called for Namespaces leaves the console without any.
    is_checked: bool,
    breaches: Vec<BreachView>,
    exceptions: Vec<ExceptionView>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct BreachView {
    namespace: Arc<str>,
    reasons: Vec<String>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
struct ExceptionView {
    /// Its position in the settings.
    index: usize,
    subject: String,
    keys: Vec<String>,
    reason: String,
    until: Option<String>,
    /// This is 0 on its last day, and negative afterwards.
    days_left: Option<i64>,
    objects: usize,
    /// What `check` says of it.
    advice: Option<String>,
}

impl Governance {
    pub fn new(session: &Session, entries: &[Entry<'_>], sees_everything: bool) -> Self {
        let settings = &session.policy.settings;
        let breaches = entries.iter().filter_map(BreachView::new).collect();

        let mut objects = vec![0; settings.exceptions.len()];
        for entry in entries {
            for index in &entry.traits.exceptions {
                objects[*index] += entry.items.len();
            }
        }
        let mut exceptions = Vec::new();
        for (index, exception) in settings.exceptions.iter().enumerate() {
            let is_idle = sees_everything && objects[index] == 0;
            let ending = check::ending_of(exception, session.today());
            exceptions.push(ExceptionView {
                index,
                subject: exception.to_string(),
                keys: exception.keys.clone(),
                reason: exception.reason.clone(),
                until: exception.until.map(|day| day.to_string()),
                days_left: exception.until.map(|day| session.today().days_until(day)),
                objects: objects[index],
                advice: ending.or_else(|| is_idle.then(|| check::FITS_NOTHING.to_owned())),
            });
        }
        let is_governed = !settings.namespace_labels.is_empty();
        let is_checked = session.policy.serves(&Resource::namespaces());
        Self { is_governed, is_checked, breaches, exceptions }
    }
}

impl BreachView {
    fn new(entry: &Entry<'_>) -> Option<Self> {
        let findings = entry.fact.details.findings.iter();
        let breaches = findings.filter(|finding| finding.difference == Difference::Invalid);
        let reasons: Vec<String> = breaches.map(|finding| finding.reason.clone()).collect();
        (!reasons.is_empty()).then(|| Self { namespace: entry.workload.name.clone(), reasons })
    }
}
