//! The API server gives a Job without labels those of its template, `job-name` among them. It adds
//! that one after admission, and a Job that has labels by then does not get it.

use propagator_admission::{Field, KeyChange, Object, PlaceId};

use crate::attributes::{Attributes, Operation};
use crate::decision::{Decision, planned_metadata};
use crate::settings::Settings;

const NAME_LABELS: [&str; 2] = ["batch.kubernetes.io/job-name", "job-name"];

/// Returns the decision's changes, made so that a new Job keeps what it would have inherited.
pub(super) fn keeping_inheritance<'a>(
    settings: &'a Settings,
    attributes: &Attributes<'a>,
    decision: &'a Decision,
) -> Vec<KeyChange<'a>> {
    let job = attributes.object;
    let own = job.metadata();
    // Admission sees the template's labels copied already, except in what we have admitted before.
    let is_our_result =
        own.labels.is_empty() && own.annotations.get(&settings.options.record_annotation).is_some();
    let is_new = matches!(attributes.operation, Operation::Create);
    let inherits =
        |template: &PlaceId| is_our_result || own.labels == job[*template].metadata.labels;
    match template_of(job).filter(|template| is_new && inherits(template)) {
        Some(template) => as_heir_of(template, settings, job, decision),
        None => decision.changes(settings),
    }
}

/// Returns the decision's changes for a manifest, which the API server has not seen yet.
pub fn changes_to_manifest<'a>(
    settings: &'a Settings,
    manifest: &'a Object<'a>,
    decision: &'a Decision,
) -> Vec<KeyChange<'a>> {
    match template_of(manifest).filter(|_| manifest.metadata().labels.is_empty()) {
        Some(template) => as_heir_of(template, settings, manifest, decision),
        None => decision.changes(settings),
    }
}

/// Returns the template of a Job that has no selector of its own.
fn template_of(job: &Object<'_>) -> Option<PlaceId> {
    job.template_ids().next().filter(|_| job.kind.is("batch", "Job") && job.selector().is_none())
}

fn as_heir_of<'a>(
    template: PlaceId,
    settings: &'a Settings,
    job: &'a Object<'a>,
    decision: &'a Decision,
) -> Vec<KeyChange<'a>> {
    let mut changes = decision.changes(settings);
    if changes.is_empty() {
        return changes;
    }
    let own_label =
        |key, value| KeyChange { place: PlaceId::OWN, field: Field::Labels, key, value };
    let is_own_label =
        |change: &KeyChange<'_>| change.place == PlaceId::OWN && change.field == Field::Labels;

    // These are the labels that the Job is meant to have: its template's, with our changes.
    let mut meant = job[template].metadata.labels.clone();
    for change in changes.iter().filter(|change| is_own_label(change)) {
        meant.set(change.key, change.value);
    }
    let own = &job.metadata().labels;
    if meant == planned_metadata(job, template, &decision.keys).labels {
        // Left without labels, it gets ours from the template together with the rest.
        changes.retain(|change| !is_own_label(change));
        changes.extend(own.iter().map(|(key, _)| own_label(key, None)));
    } else {
        let is_decided =
            |key| changes.iter().any(|change| is_own_label(change) && change.key == key);
        let inherited = job[template].metadata.labels.iter();
        let lacking = inherited.filter(|(key, _)| own.get(key).is_none() && !is_decided(*key));
        let mut added: Vec<_> = lacking.collect();
        if !job.name.is_empty() {
            added.extend(NAME_LABELS.map(|key| (key, &*job.name)));
        }
        changes.extend(added.into_iter().map(|(key, value)| own_label(key, Some(value))));
    }
    changes.sort_by_key(|change| (change.place, change.field, change.key));
    changes
}
