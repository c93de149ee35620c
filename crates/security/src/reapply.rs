//! Lets the manifest of a Pod that we changed be applied again.
//!
//! A manifest says `drop: [NET_RAW]`, and the Pod was made with `[NET_RAW, ALL]`. The next apply
//! sends `[NET_RAW]` again. The API server would refuse that, because a Pod's spec cannot change.

use propagator_admission::{Cluster, Verdict, Warnings};

use crate::context::{Context, FIELDS};
use crate::decision::Remark;
use crate::evaluate::evaluate;
use crate::guards;
use crate::pod::Pod;
use crate::settings::Settings;

/// Answers an update of `stored`. It never rejects, and writes only values that `stored` has.
/// `None` means that there is nothing to do.
pub(crate) fn admit_update<'a>(
    settings: &'a Settings,
    mut sent: Pod<'a>,
    stored: &Pod<'_>,
    namespace: &str,
    cluster: &dyn Cluster,
) -> Option<Verdict<'a>> {
    // Nearly every update ends here, without a look-up.
    if !has_same_containers(&sent, stored) || has_same_values(&sent, stored) {
        return None;
    }
    let mut as_new = sent.clone();
    as_new.was_admitted = true;
    let decision = evaluate(settings, as_new, namespace, cluster).ok()?;
    let decided_and_stored = decision.pod.contexts().zip(stored.contexts());
    for (sent, (decided, stored)) in sent.contexts_mut().zip(decided_and_stored) {
        for (field, value) in decided.changes() {
            if guards::undoes_our_change(field, sent, decided, stored) {
                sent.set(field, value.clone());
            }
        }
    }
    let mut warnings = Warnings::default();
    for remark in decision.remarks.iter().filter(|remark| matches!(remark, Remark::Unread(_))) {
        warnings.add(remark);
    }
    let changed_keys = sent.changed_fields().join(", ");
    Some(Verdict::Accept {
        edited: (!changed_keys.is_empty()).then(|| sent.edited()),
        changed_keys,
        warnings: warnings.finish("kubectl propagate security"),
    })
}

fn has_same_containers(sent: &Pod<'_>, stored: &Pod<'_>) -> bool {
    let sent_names = sent.containers.iter().map(|container| &*container.name);
    sent_names.eq(stored.containers.iter().map(|container| &*container.name))
}

fn has_same_values(sent: &Pod<'_>, stored: &Pod<'_>) -> bool {
    let agree = |(sent, stored): (&Context<'_>, &Context<'_>)| {
        FIELDS.into_iter().all(|field| sent.agrees_with(stored, field))
    };
    sent.contexts().zip(stored.contexts()).all(agree)
}
