//! `pods/binding`: the moment at which a Pod's node becomes known. The API server copies the
//! Binding's labels and annotations to the Pod. A rejection would leave the Pod unscheduled.

use super::judge::warnings;
use super::{Request, Verdict};
use crate::cluster::{Cause, Cluster, LookupFailure, Reference};
use crate::object::{Object, text};
use crate::plan::record::{Record, Recorded};
use crate::plan::{Failure, Occasion, Plan, Subject, User, plan};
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
                warnings(settings, binding, &Plan { failures, ..Plan::empty(settings) }),
            );
        }
    };
    pod.node_name = node;

    let occasion = Occasion::Stored { write_templates: false, dependents: &[] };
    let mut plan =
        plan(settings, Subject { object: &pod, namespace, occasion, user: User::Trusted }, cluster);
    plan.steps.retain(|step| {
        step.rule.is_some_and(|rule| settings.rules[rule].from == Source::Node)
            && step.current(&pod).is_none()
            && step.current(binding).is_none()
    });
    plan.record =
        plan.record.as_ref().and_then(|_| extended_record(settings, &pod, &plan)).map(Some);
    Verdict::accept(binding, &plan.changes(settings), warnings(settings, &pod, &plan))
}

/// The Pod's record with the added keys. Nothing is taken out, since a Binding removes nothing.
fn extended_record(settings: &Settings, pod: &Object<'_>, plan: &Plan) -> Option<String> {
    let mut keys = Record::of(pod, settings).ok()?.into_keys();
    let recorded = keys.len();
    for change in plan.steps.iter().filter_map(|step| step.change()) {
        keys.push(Recorded {
            place: pod.places()[0].name.to_string(),
            field: change.field,
            key: change.key.to_owned(),
        });
    }
    (keys.len() > recorded).then(|| Record::new(keys).to_text())?
}
