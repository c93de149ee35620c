//! Answers one admission request.

mod binding;
mod request;
mod terminating;

use propagator_admission::{Cluster, FIELD_MANAGER, Malformed, Rejection, Verdict, is_trusted};
pub use request::Request;

use self::request::{FieldManager, Verb};
use crate::evaluate::{Attributes, Operation, Refusal, User, evaluate, guards};
use crate::settings::{Action, Settings};

/// The status code of a rejection that names no other.
const BAD_REQUEST: u16 = 400;

/// The status code with which a rule refuses one of the plugin's writes. Admission then has another
/// view of the source than the plugin has, mostly from its cache, so a later attempt may pass.
pub const CONTRADICTED: u16 = 424;

#[derive(Debug)]
pub struct Answer<'a> {
    pub verdict: Verdict<'a>,
    /// It counts only if the verdict is a rejection.
    pub status_code: u16,
}

impl<'a> From<Verdict<'a>> for Answer<'a> {
    fn from(verdict: Verdict<'a>) -> Self {
        Self { verdict, status_code: BAD_REQUEST }
    }
}

/// Like [`answer`], for a caller that needs no status code.
pub fn admit<'a>(
    settings: &Settings,
    request: &Request<'a>,
    cluster: &dyn Cluster,
) -> Result<Verdict<'a>, Malformed> {
    Ok(answer(settings, request, cluster)?.verdict)
}

/// Decides on one request.
///
/// # Errors
///
/// Fails if the object or the old object cannot be read.
pub fn answer<'a>(
    settings: &Settings,
    request: &Request<'a>,
    cluster: &dyn Cluster,
) -> Result<Answer<'a>, Malformed> {
    let object = request.read_object(&settings.projection)?;
    let old;
    let operation = match &request.operation {
        Verb::Bind => return Ok(binding::admit(settings, request, &object, cluster).into()),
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
            return Ok(terminating::admit_without_its_keys(settings, &object, old, &message).into());
        }
        let has_failed =
            decision.refusals.iter().any(|refusal| matches!(refusal, Refusal::Failure(_)));
        let is_contradicted = matches!(operation, Operation::Backfill { .. }) && !has_failed;
        let status_code = if is_contradicted { CONTRADICTED } else { BAD_REQUEST };
        return Ok(Answer { verdict: Verdict::Reject(Rejection { message }), status_code });
    }
    let changes = if settings.options.action == Action::Mutate {
        decision.changes(settings)
    } else {
        Vec::new()
    };
    Ok(Verdict::accept(&object, &changes, decision.warnings(settings, &object)).into())
}
