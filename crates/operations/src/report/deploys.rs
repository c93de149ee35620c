//! Finds the workloads that run today, and whose next deploy admission will refuse.
//!
//! A deploy sends the manifest, which can differ from the stored object because we have corrected
//! that. Our record tells what was sent.

use std::sync::Arc;

use propagator_admission::tags::TagKey;
use propagator_admission::{Cluster, Field, Object};
use propagator_kubernetes::store::Item;
use propagator_labels::{Attributes, Decision, Operation, Removal, RemovedKeys, User, take_back};
use schemars::JsonSchema;
use serde::Serialize;

use crate::ledger::is_top_workload;
use crate::{Role, Session};

#[derive(Serialize, JsonSchema)]
pub struct RefusedDeploy {
    pub namespace: String,
    pub kind: String,
    pub name: String,
    pub when: Occasion,
    /// The message with which admission will refuse it.
    pub rejection: String,
}

/// The first occasion on which a workload's manifest is refused.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Occasion {
    NextDeploy,
    /// A deploy is refused once the stored object has been corrected, by a sync or by one more deploy.
    OnceCorrected,
    /// Only a CREATE is refused, as in a restore, a new installation or a Job's next run by hand.
    CreatedAgain,
}

pub(super) async fn refused_deploys(
    session: &Session,
    targets: &[Arc<Item>],
) -> Vec<RefusedDeploy> {
    let mut refused = Vec::new();
    if !session.policy.may_reject() {
        return refused;
    }
    let is_deployed = |item: &&Arc<Item>| {
        is_top_workload(item, &session.policy.settings)
            && item.packed.controller().is_none()
            && !item.packed.is_deleting()
    };
    for item in targets.iter().filter(is_deployed) {
        let found = session.ask(|cluster| {
            let deploy = Deploy { session, cluster, namespace: item.key.namespace() };
            deploy.first_refusal(&item.object())
        });
        if let Some((when, rejection)) = found.await {
            refused.push(RefusedDeploy {
                namespace: item.key.namespace.to_string(),
                kind: item.resource.kind.clone(),
                name: item.key.name.to_string(),
                when,
                rejection,
            });
        }
    }
    refused
}

struct Deploy<'a> {
    session: &'a Session,
    cluster: &'a dyn Cluster,
    namespace: Option<&'a str>,
}

impl Deploy<'_> {
    fn first_refusal(&self, stored: &Object<'_>) -> Option<(Occasion, String)> {
        let manifest = self.manifest_of(stored);
        // An UPDATE is refused for nothing that a CREATE would pass with.
        let as_new = self.rejection(&manifest, Operation::Create)?;

        let attributes = Role::StoredWithTemplates.attributes(stored, self.namespace);
        let corrected = with_changes(stored, &self.session.evaluate(attributes, self.cluster));
        for (occasion, old) in
            [(Occasion::NextDeploy, stored), (Occasion::OnceCorrected, &corrected)]
        {
            let sent = overlaid(old, &manifest);
            if let Some(rejection) =
                self.rejection(&sent, Operation::Update { old, is_planned: false })
            {
                return Some((occasion, rejection));
            }
        }
        Some((Occasion::CreatedAgain, as_new))
    }

    fn rejection(&self, object: &Object<'_>, operation: Operation<'_>) -> Option<String> {
        let attributes =
            Attributes { object, namespace: self.namespace, operation, user: User::Untrusted };
        let decision = self.session.evaluate(attributes, self.cluster);
        // What we cannot read, admission may well be able to.
        if !decision.failures.is_empty() {
            return None;
        }
        decision.rejection(&self.session.policy.settings, object)
    }

    /// Returns the object with the labels and annotations that its user sends.
    fn manifest_of(&self, stored: &Object<'_>) -> Object<'static> {
        let attributes = Role::StoredWithTemplates.attributes(stored, self.namespace);
        let removal = Removal::of(RemovedKeys::Named);
        let settings = &self.session.policy.settings;
        with_changes(stored, &take_back(&removal, settings, attributes, self.cluster))
    }
}

fn with_changes(object: &Object<'_>, decision: &Decision) -> Object<'static> {
    let mut changed = object.clone().into_owned();
    for change in decision.keys.iter().filter_map(|key| key.change()) {
        let metadata = &mut changed.places[change.place.0].metadata;
        match change.field {
            Field::Labels => metadata.labels.set(change.key, change.value),
            Field::Annotations => match TagKey::read(change.key) {
                Some(tag) => metadata.set_tags(&[(tag, change.value)]),
                None => metadata.annotations.set(change.key, change.value),
            },
        }
    }
    changed
}

/// Returns what admission sees when `manifest` is applied to `old`.
fn overlaid(old: &Object<'_>, manifest: &Object<'_>) -> Object<'static> {
    let mut sent = old.clone().into_owned();
    for id in old.place_ids() {
        let Some(place) = manifest.counterpart(old, id) else { continue };
        for field in Field::BOTH {
            for (key, value) in place.metadata.map(field).iter() {
                sent.places[id.0].metadata.map_mut(field).set(key, Some(value));
            }
        }
    }
    sent
}
