//! The API server gives a Job without labels those of its template, `job-name` among them. It adds
//! that one after admission, and a Job that has labels by then does not get it.

use propagator_admission::{Field, KeyChange, PlaceId};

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
    let mut changes = decision.changes(settings);
    let Some(template) = inherited_template(settings, attributes).filter(|_| !changes.is_empty())
    else {
        return changes;
    };
    let job = attributes.object;
    let own_label =
        |key, value| KeyChange { place: PlaceId::OWN, field: Field::Labels, key, value };
    let planned = |place| planned_metadata(job, place, &decision.keys).labels;
    let is_passed_on = job.metadata().labels != job[template].metadata.labels;
    if is_passed_on || planned(PlaceId::OWN) == planned(template) {
        // Left without labels, it gets ours from the template together with the rest.
        changes.retain(|change| change.place != PlaceId::OWN || change.field != Field::Labels);
        changes.extend(job.metadata().labels.iter().map(|(key, _)| own_label(key, None)));
    } else if !job.name.is_empty() {
        changes.extend(NAME_LABELS.map(|key| own_label(key, Some(&job.name))));
    }
    changes.sort_by_key(|change| (change.place, change.field, change.key));
    changes
}

/// Returns the template of a new Job that has no labels of its own, and no selector of its own.
fn inherited_template(settings: &Settings, attributes: &Attributes<'_>) -> Option<PlaceId> {
    let job = attributes.object;
    let is_new_job =
        job.kind.is("batch", "Job") && matches!(attributes.operation, Operation::Create);
    let template = job.template_ids().next().filter(|_| is_new_job && job.selector().is_none())?;
    let own = job.metadata();
    // Admission sees the template's labels copied already, except in what we have admitted before.
    let is_our_result =
        own.labels.is_empty() && own.annotations.get(&settings.options.record_annotation).is_some();
    (is_our_result || own.labels == job[template].metadata.labels).then_some(template)
}
