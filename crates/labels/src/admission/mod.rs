//! Answers one admission request.

mod binding;
mod request;
mod terminating;

use propagator_admission::{Cluster, FIELD_MANAGER, Malformed, Rejection, Verdict, is_trusted};
pub use request::Request;

use self::request::{FieldManager, Verb};
use crate::evaluate::{Attributes, Operation, User, evaluate, guards};
use crate::settings::{Action, Settings};

pub fn admit<'a>(
    settings: &Settings,
    request: &Request<'a>,
    cluster: &dyn Cluster,
) -> Result<Verdict<'a>, Malformed> {
    let object = request.read_object(&settings.projection)?;
    let old;
    let operation = match &request.operation {
        Verb::Bind => return Ok(binding::admit(settings, request, &object, cluster)),
        Verb::Create if request.user.is_some() => Operation::Create,
        Verb::Create => Operation::Audit,
        Verb::Update { old: outline, manager } => {
            old = request.read_old_object(outline, &settings.projection)?;
            if *manager == FieldManager::Ours {
                Operation::Backfill { old: &old }
            } else if guards::is_rollback(*manager == FieldManager::Unnamed, &object, &old) {
                Operation::Rollback {
                    old: &old,
                    follows_sync: old.writers.has_field_manager(FIELD_MANAGER),
                }
            } else {
                Operation::Update { old: &old }
            }
        }
    };
    let user = match &request.user {
        Some(name) if is_trusted(name, &settings.options.trusted_users) => User::Trusted,
        _ => User::Untrusted,
    };
    let attributes =
        Attributes { object: &object, namespace: request.namespace.as_deref(), operation, user };
    let decision = evaluate(settings, attributes, cluster);
    if let Some(message) = decision.rejection(settings, &object) {
        if let (Verb::Update { old: outline, .. }, Some(old)) =
            (&request.operation, attributes.old())
            && object.is_deleting
            && terminating::removes_a_finalizer(request.object.json, outline.json)
        {
            return Ok(terminating::admit_without_its_keys(settings, &object, old, &message));
        }
        return Ok(Verdict::Reject(Rejection { message }));
    }
    let changes = if settings.options.action == Action::Mutate {
        decision.changes(settings)
    } else {
        Vec::new()
    };
    Ok(Verdict::accept(&object, &changes, decision.warnings(settings, &object)))
}
