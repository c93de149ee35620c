//! Answers one admission request.

use propagator_admission::is_trusted;
use propagator_admission::json::Json;
use propagator_admission::{Action, Cluster, Malformed, Rejection, Verdict};

use crate::evaluate::evaluate;
use crate::pod::{Pod, text};
use crate::reapply;
use crate::settings::Settings;

/// Returns the verdict on `request`, in which the changed keys are the names of fields.
///
/// # Errors
///
/// Fails if the request, or a Pod in it that could be changed, is malformed.
pub fn admit<'a>(
    settings: &'a Settings,
    request: Json<'a>,
    cluster: &dyn Cluster,
) -> Result<Verdict<'a>, Malformed> {
    let [kind, namespace, operation, subresource, object, old, user] = request.pick([
        "kind",
        "namespace",
        "operation",
        "subResource",
        "object",
        "oldObject",
        "userInfo",
    ]);
    let member = |json: Option<Json<'a>>, key| json?.get(key);
    let is_pod = text(member(kind, "kind").or_else(|| member(object, "kind"))) == "Pod"
        && text(member(kind, "group")).is_empty();
    let operation = match (operation, old) {
        (Some(_), _) => text(operation),
        (None, Some(_)) => "UPDATE".into(),
        (None, None) => "CREATE".into(),
    };
    let namespace = text(namespace.or_else(|| member(member(object, "metadata"), "namespace")));
    // A Pod's spec cannot change later, so an ordinary update only gets stored values back.
    let old = match (&*operation, &*text(subresource)) {
        _ if !request.is_object() => return Err(Malformed::new("request", "is not an object")),
        ("CREATE", "") if is_pod => None,
        ("UPDATE", "ephemeralcontainers") if is_pod => {
            Some(old.ok_or_else(|| Malformed::new("request.oldObject", "is missing"))?)
        }
        ("UPDATE", "") if is_pod && settings.action == Action::Mutate => {
            let [sent, stored] = [object, old].map(|json| Pod::read(json?).ok());
            let verdict = sent.zip(stored).and_then(|(sent, stored)| {
                reapply::admit_update(settings, sent, &stored, &namespace, cluster)
            });
            return Ok(verdict.unwrap_or_else(untouched));
        }
        _ => return Ok(untouched()),
    };
    let in_object = |malformed: Malformed| malformed.within("request.object");
    let object = object.ok_or_else(|| Malformed::new("request.object", "is missing"))?;
    let mut pod = Pod::read(object).map_err(in_object)?;
    if let Some(old) = old {
        let old = Pod::read(old).map_err(|malformed| malformed.within("request.oldObject"))?;
        pod.continue_from(&old);
    }
    if namespace.is_empty() {
        return Err(Malformed::new("request.namespace", "is missing"));
    }
    let mut decision = evaluate(settings, pod, &namespace, cluster).map_err(in_object)?;
    decision.tolerates_bad_ids |=
        !decision.remarks.is_empty() && is_trusted(&text(member(user, "username")), &[]);
    if let Some(message) = decision.rejection() {
        return Ok(Verdict::Reject(Rejection { message }));
    }
    let changed_keys = decision.pod.changed_fields().join(", ");
    Ok(Verdict::Accept {
        edited: (!changed_keys.is_empty()).then(|| decision.pod.edited()),
        changed_keys,
        warnings: decision.warnings(),
    })
}

fn untouched<'a>() -> Verdict<'a> {
    Verdict::Accept { edited: None, changed_keys: String::new(), warnings: Vec::new() }
}
