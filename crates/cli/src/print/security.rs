//! The verdicts of `security`, for a terminal.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use propagator_operations::security::{Outcome, Verdict, Workload};

use super::scope::some_of;
use super::table;
use crate::terminal::plain;

/// `workloads` are ordered by namespace. Under a selector, they tell nothing of their namespaces.
pub fn security(
    context: &str,
    workloads: &[Workload],
    excluded_namespaces: &BTreeSet<String>,
    has_a_selector: bool,
) -> String {
    let namespaces = if has_a_selector {
        "Only what the selector picks was judged, so there is no verdict on a namespace.".to_owned()
    } else {
        namespace_table(workloads)
    };
    let mut text = format!("{namespaces}\n\n{}\n\n", workload_table(workloads));
    text += &offences(workloads);
    let at_risk =
        workloads.iter().filter(|workload| !workload.verdict.without_uid.is_empty()).count();
    if at_risk > 0 {
        text += &format!(
            "Workloads with containers under NO UID: {at_risk}. Those are made non-root, and will not start \
             if their image runs as root. Give them a runAsUser.\n"
        );
    }
    let dependent = workloads.iter().filter(|workload| workload.verdict.depends_on_module);
    let dependent: Vec<String> = dependent
        .map(|Workload { id, .. }| format!("{}/{}/{}", id.namespace, id.kind, id.name))
        .collect();
    if !dependent.is_empty() {
        text += &format!(
            "Workloads that depend on the module: {}. Without it, their next Pods are refused: {}\n",
            dependent.len(),
            plain(some_of(&dependent))
        );
    }
    if !excluded_namespaces.is_empty() {
        text += &format!(
            "Not judged, because the policy leaves them out: {}\n",
            plain(some_of(excluded_namespaces))
        );
    }
    let context = plain(context);
    let passing = count(workloads, Outcome::Passes);
    let fixable = count(workloads, Outcome::WillBeFixed);
    let unfixable = count(workloads, Outcome::CannotBeFixed);
    format!(
        "{text}{context}: {passing} pass, {fixable} will be fixed, {unfixable} cannot be fixed\n"
    )
}

fn count(workloads: &[Workload], outcome: Outcome) -> usize {
    workloads.iter().filter(|workload| workload.verdict.outcome == outcome).count()
}

fn namespace_table(workloads: &[Workload]) -> String {
    let by_namespace = workloads.chunk_by(|one, next| one.id.namespace == next.id.namespace);
    let rows = by_namespace.map(|workloads| {
        vec![
            workloads[0].id.namespace.clone(),
            count(workloads, Outcome::Passes).to_string(),
            count(workloads, Outcome::WillBeFixed).to_string(),
            count(workloads, Outcome::CannotBeFixed).to_string(),
        ]
    });
    table(&["NAMESPACE", "PASS", "WILL BE FIXED", "CANNOT BE FIXED"], rows)
}

fn workload_table(workloads: &[Workload]) -> String {
    let mut worst_first: Vec<&Workload> = workloads.iter().collect();
    worst_first.sort_by_key(|workload| Reverse(workload.verdict.outcome));
    let rows = worst_first.into_iter().map(|Workload { id, verdict }| {
        vec![
            id.namespace.clone(),
            format!("{}/{}", id.kind, id.name),
            words(verdict).to_owned(),
            some_of(&verdict.without_uid),
            reasons(verdict).join(", "),
        ]
    });
    table(&["NAMESPACE", "WORKLOAD", "VERDICT", "NO UID", "FIELDS OR CHECKS"], rows)
}

/// Returns a paragraph for each workload that has offenders, with a line for each.
fn offences(workloads: &[Workload]) -> String {
    let mut text = String::new();
    for Workload { id, verdict } in
        workloads.iter().filter(|workload| !workload.verdict.offenders.is_empty())
    {
        text += &plain(format_args!("{}/{}/{}:", id.namespace, id.kind, id.name));
        for offender in &verdict.offenders {
            text += &format!("\n  {}", plain(offender));
        }
        text += "\n\n";
    }
    text
}

fn words(verdict: &Verdict) -> &'static str {
    match verdict.outcome {
        Outcome::Passes if verdict.depends_on_module => "passes, as the module fixed it",
        Outcome::Passes => "passes",
        Outcome::WillBeFixed => "will be fixed",
        Outcome::CannotBeFixed => "cannot be fixed",
    }
}

/// Returns the fields that would be written, or what stands in the way.
fn reasons(verdict: &Verdict) -> Vec<&str> {
    if verdict.outcome != Outcome::CannotBeFixed {
        verdict.fields.iter().copied().collect()
    } else if verdict.checks.is_empty() {
        verdict.messages.iter().map(String::as_str).collect()
    } else {
        verdict.checks.iter().copied().collect()
    }
}
