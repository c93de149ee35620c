//! Tells who depends on a key: the rules that use it, and the objects that select on it.

use propagator_admission::Field;
use propagator_kubernetes::Scope;
use propagator_kubernetes::api::ApiError;
use propagator_labels::settings::{Entry, Rule};
use serde::Serialize;

use crate::Session;
use crate::selecting::{self, Uses};

#[derive(Serialize)]
pub struct KeyUsage {
    pub key: String,
    pub rules: Vec<RuleUse>,
    #[serde(flatten)]
    pub selecting: Uses,
}

/// One thing that a rule does with a key.
#[derive(Serialize)]
pub struct RuleUse {
    pub name: String,
    /// The rest of a sentence about the rule, such as "selects on it in match.objectSelector".
    #[serde(rename = "use")]
    pub what: String,
}

/// Returns the rules that use `key`, and everything in `scope` that selects on it.
///
/// # Errors
///
/// Fails if the cluster's kinds cannot be discovered. A kind that cannot be listed is noted in the result.
pub async fn usage_of(session: &Session, scope: &Scope, key: &str) -> Result<KeyUsage, ApiError> {
    let selecting = selecting::uses_of(session, scope, &[key.to_owned()]).await?;
    let mut rules = Vec::new();
    for rule in &session.policy.settings.rules {
        let by_entries = rule.entries.iter().filter_map(|entry| use_by_entry(rule, entry, key));
        for what in by_entries.chain(uses_by_selectors(rule, key)) {
            rules.push(RuleUse { name: rule.name.clone(), what });
        }
    }
    Ok(KeyUsage { key: key.to_owned(), rules, selecting })
}

fn use_by_entry(rule: &Rule, entry: &Entry, key: &str) -> Option<String> {
    let named = |field: Field, key: &str| format!("the {} {key}", field.singular());
    let source = rule.from.noun();

    if entry.covers(entry.field, key) {
        let written = named(entry.field, key);
        return Some(match entry.source_key(key) {
            Some((field, source_key)) => {
                format!("writes {written}, and reads {} of the {source}", named(field, source_key))
            }
            None => format!("writes {written} as a constant"),
        });
    }

    let (field, source_key) = entry.source_key(entry.key.as_str())?;
    if source_key != key {
        return None;
    }
    let read = named(field, key);
    let written = named(entry.field, entry.key.as_str());
    Some(format!("reads {read} of the {source}, and writes {written}"))
}

fn uses_by_selectors(rule: &Rule, key: &str) -> Vec<String> {
    let mut uses = Vec::new();
    for (part, scope) in [("match", Some(&rule.r#match)), ("exclude", rule.exclude.as_ref())] {
        let Some(scope) = scope else { continue };
        let selectors = [
            ("namespaceSelector", &scope.namespace_selector),
            ("objectSelector", &scope.object_selector),
        ];
        for (name, selector) in selectors {
            if selector.keys().any(|selected| selected == key) {
                uses.push(format!("selects on it in {part}.{name}"));
            }
        }
    }
    uses
}
