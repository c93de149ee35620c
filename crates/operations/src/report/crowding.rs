//! Pods that have more labels than a cloud's bill takes.

use std::collections::BTreeMap;

use propagator_admission::Field;
use propagator_kubernetes::store::{ObjectKey, Store};
use schemars::JsonSchema;
use serde::Serialize;

use crate::Assessment;

/// Past this, GKE bills a Pod under none of its labels, and AWS under the first in the alphabet.
pub const MOST_BILLED_LABELS: usize = 50;

/// A workload whose Pods have, or will have, more than [`MOST_BILLED_LABELS`].
#[derive(Serialize, JsonSchema)]
pub struct CrowdedWorkload {
    pub namespace: String,
    pub kind: String,
    pub name: String,
    pub pods: usize,
    /// How many labels such a Pod has once it is up to date.
    pub labels: usize,
    /// How many of those come from the rules.
    pub propagated: usize,
}

#[derive(Default)]
pub(super) struct Crowding(BTreeMap<ObjectKey, CrowdedWorkload>);

impl Crowding {
    pub fn add(&mut self, assessment: &Assessment, pods: usize, store: &Store) {
        let Some((labels, propagated)) = excess_of(assessment) else { return };
        let entry = self.0.entry(store.workload_of(&assessment.item));
        let crowded = entry.or_insert_with_key(|workload| CrowdedWorkload {
            namespace: workload.namespace.to_string(),
            kind: workload.kind.name.to_string(),
            name: workload.name.to_string(),
            pods: 0,
            labels,
            propagated,
        });
        crowded.pods += pods;
    }

    pub fn finish(self) -> Vec<CrowdedWorkload> {
        self.0.into_values().collect()
    }
}

/// Returns the number of a Pod's labels and of ours among them, if it has too many and some are ours.
fn excess_of(assessment: &Assessment) -> Option<(usize, usize)> {
    if !assessment.item.key.is_pod() {
        return None;
    }
    let labels = assessment.decision.keys.iter().filter(|key| key.field == Field::Labels);
    let propagated = labels.filter(|key| key.wanted.is_some()).count();
    let may_have_too_many =
        assessment.item.packed.labels().iter().count() + propagated > MOST_BILLED_LABELS;
    if propagated == 0 || !may_have_too_many {
        return None;
    }
    let planned =
        assessment.decision.planned_metadata(&assessment.item.object()).labels.iter().count();
    (planned > MOST_BILLED_LABELS).then_some((planned, propagated))
}
