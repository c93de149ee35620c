//! `pods/binding`: the moment at which a Pod's node becomes known. The API server copies the
//! Binding's labels and annotations to the Pod. A rejection would leave the Pod unscheduled.

use propagator_admission::object::text;
use propagator_admission::{Cause, Cluster, LookupFailure, Object, Place, Reference};

use super::{Request, Verdict};
use crate::evaluate::record::{Record, Recorded};
use crate::evaluate::{Attributes, Decision, Failure, Operation, RecordChange, User, evaluate};
use crate::settings::{Action, Settings, Source};

#[inline(never)]
pub(super) fn admit<'a>(
    settings: &Settings,
    request: &Request<'a>,
    binding: &Object<'a>,
    cluster: &dyn Cluster,
) -> Verdict<'a> {
    let node = request.object.json.get("target").and_then(|target| text(target.get("name")));
    if node.is_none()
        || settings.options.action == Action::Validate
        || !settings.copies_from(Source::Node)
    {
        return Verdict::accept(binding, &[], Vec::new());
    }
    let namespace = request.namespace.as_deref();
    let target = Reference::core("Pod", namespace, &binding.name);
    let found = cluster.get(&target).and_then(|pod| match (&pod.uid, &binding.uid) {
        (Some(actual), Some(bound)) if actual != bound => Err(Cause::Replaced),
        _ => Ok(pod),
    });
    let mut pod: Object<'_> = match found {
        Ok(pod) => Object::clone(&pod),
        Err(cause) => {
            let failures = vec![Failure::Lookup(LookupFailure { target, cause })];
            return Verdict::accept(
                binding,
                &[],
                Decision { failures, ..Decision::empty(settings) }.warnings(settings, binding),
            );
        }
    };
    pod.node_name = node;

    let operation = Operation::Stored { write_templates: false };
    let mut decision = evaluate(
        settings,
        Attributes { object: &pod, namespace, operation, user: User::Trusted },
        cluster,
    );
    decision.keys.retain(|step| {
        step.rule.is_some_and(|rule| settings.rules[rule].from == Source::Node)
            && step.current(&pod).is_none()
            && step.current(binding).is_none()
    });
    if decision.record != RecordChange::Keep {
        decision.record = extended_record(settings, &pod, &decision)
            .map_or(RecordChange::Keep, RecordChange::Set);
    }
    Verdict::accept(binding, &decision.changes(settings), decision.warnings(settings, &pod))
}

/// The Pod's record with the added keys. Nothing is taken out, since a Binding removes nothing.
fn extended_record(settings: &Settings, pod: &Object<'_>, decision: &Decision) -> Option<String> {
    let record = Record::of(pod, &settings.options).ok()?;
    let mut added = Vec::new();
    for change in decision.keys.iter().filter_map(|step| step.change()) {
        let key = change.key.to_owned();
        added.push(Recorded { place: Place::OWN.to_owned(), field: change.field, key });
    }
    if added.is_empty() { None } else { record.with_added_keys(added).to_text() }
}
