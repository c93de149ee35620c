//! `pods/binding`: the moment at which a Pod's node becomes known. The API server copies the
//! Binding's labels and annotations to the Pod. A rejection would leave the Pod unscheduled.

use propagator_admission::object::text;
use propagator_admission::{
    Cause, Cluster, LookupFailure, Object, PlaceId, Reference, Shared, Verdict,
};

use super::request::Request;
use crate::attributes::{Attributes, Operation, User};
use crate::decision::{Decision, Failure, RecordChange};
use crate::evaluate::evaluate;
use crate::record;
use crate::settings::{Action, Settings, Source};

/// Gives a Binding the keys that rules copy from its node, and that the Pod lacks. It never rejects.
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
    let mut pod = match bound_pod(binding, namespace, cluster) {
        Ok(pod) => Object::clone(&pod),
        Err(failure) => {
            let mut decision = Decision::empty(settings);
            decision.failures.push(Failure::Lookup(*failure));
            return Verdict::accept(binding, &[], decision.warnings(settings, binding));
        }
    };
    pod.node_name = node;

    let operation = Operation::Stored { write_templates: false };
    let attributes = Attributes { object: &pod, namespace, operation, user: User::Trusted };
    let mut decision = evaluate(settings, attributes, cluster);
    decision.keys.retain(|step| {
        let is_from_node = step.rule.is_some_and(|rule| settings.rules[rule].from == Source::Node);
        is_from_node && step.current(&pod).is_none() && step.current(binding).is_none()
    });
    // The Binding's annotation replaces the Pod's. Nothing is taken out, since a Binding removes nothing.
    let text = record::extended(&pod, &settings.options, &decision.keys);
    decision.records.truncate(usize::from(text.is_some()));
    if let Some(record) = decision.records.first_mut() {
        *record = RecordChange { place: PlaceId::OWN, text };
    }
    Verdict::accept(binding, &decision.changes(settings), decision.warnings(settings, &pod))
}

/// Reads the Pod that `binding` is for. Another Pod that has taken its name does not count.
fn bound_pod(
    binding: &Object<'_>,
    namespace: Option<&str>,
    cluster: &dyn Cluster,
) -> Result<Shared, Box<LookupFailure>> {
    let target = Reference::core("Pod", namespace, &binding.name);
    let cause = match cluster.get(&target) {
        Ok(pod) => match (&pod.uid, &binding.uid) {
            (Some(actual), Some(bound)) if actual != bound => Cause::Replaced,
            _ => return Ok(pod),
        },
        Err(cause) => cause,
    };
    Err(Box::new(LookupFailure { target, cause }))
}
