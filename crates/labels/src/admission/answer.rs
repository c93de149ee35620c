//! From a request to its verdict.

use propagator_admission::{
    Cluster, FIELD_MANAGER, Malformed, Object, Reference, Rejection, Verdict, is_trusted,
};

use super::request::{FieldManager, Request, Verb};
use super::{binding, job, terminating};
use crate::attributes::{Attributes, Operation, User};
use crate::decision::{BreachCause, Decision, Refusal};
use crate::evaluate::evaluate_as;
use crate::guard::checks;
use crate::settings::{Action, Settings};

/// The status code of a rejection that names no other.
const BAD_REQUEST: u16 = 400;

/// The status code with which a rule refuses one of the plugin's writes. Admission then has another
/// view of the source than the plugin has, mostly from its cache, so a later attempt may pass.
pub const CONTRADICTED: u16 = 424;

/// A verdict, with the status code that goes with it.
#[derive(Debug)]
pub struct Answer<'a> {
    pub verdict: Verdict<'a>,
    /// The code counts only if the verdict is a rejection.
    pub status_code: u16,
}

impl<'a> From<Verdict<'a>> for Answer<'a> {
    fn from(verdict: Verdict<'a>) -> Self {
        Self { verdict, status_code: BAD_REQUEST }
    }
}

/// Does what [`answer`] does, for a caller that needs no status code.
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
            kind_of_update(*manager, &object, &old)
        }
    };
    let user = match &request.user {
        Some(name) if is_trusted(name, &settings.options.trusted_users) => User::Trusted,
        Some(name) if checks::is_a_kubelet_at_a_node(name, &object) => User::Trusted,
        _ => User::Untrusted,
    };
    let attributes =
        Attributes { object: &object, namespace: request.namespace.as_deref(), operation, user };
    let decision = evaluate_as(request.sender().as_ref(), settings, attributes, cluster);
    if is_created_again(&attributes, &decision, cluster) {
        return Ok(Verdict::accept(&object, &[], Vec::new()).into());
    }
    if let Some(message) = decision.rejection(settings, &object) {
        if let Verb::Update { old: outline, .. } = &request.operation
            && let Some(old) = attributes.old()
            && object.is_deleting
            && terminating::removes_a_finalizer(request.object.json, outline.json)
        {
            let verdict = terminating::admit_without_its_keys(settings, &object, old, &message);
            return Ok(verdict.into());
        }
        let status_code = status_code(operation, &decision);
        return Ok(Answer { verdict: Verdict::Reject(Rejection { message }), status_code });
    }
    let changes = if settings.options.action == Action::Mutate {
        job::keeping_inheritance(settings, &attributes, &decision)
    } else {
        Vec::new()
    };
    let warnings = decision.warnings(settings, &object);
    Ok(Verdict::accept(&object, &changes, warnings).into())
}

/// Helm 3 creates its namespace without labels at every install, and expects to hear that it exists.
/// The API server says so only after admission.
fn is_created_again(
    attributes: &Attributes<'_>,
    decision: &Decision,
    cluster: &dyn Cluster,
) -> bool {
    let lacks_a_label = |refusal: &Refusal| matches!(refusal, Refusal::Breach(index) if decision.breaches[*index].cause == BreachCause::Missing);
    let exists = || {
        let stored = cluster.get(&Reference::core("Namespace", None, &attributes.object.name));
        stored.is_ok_and(|stored| !stored.is_deleting)
    };
    matches!(attributes.operation, Operation::Create)
        && !decision.refusals.is_empty()
        && decision.refusals.iter().all(lacks_a_label)
        && exists()
}

/// Tells the plugin's own writes and rollbacks from an ordinary UPDATE.
fn kind_of_update<'a>(
    manager: FieldManager,
    new: &Object<'_>,
    old: &'a Object<'a>,
) -> Operation<'a> {
    if manager == FieldManager::Ours {
        Operation::Backfill { old }
    } else if checks::is_rollback(manager == FieldManager::Unnamed, new, old) {
        Operation::Rollback { old, follows_sync: old.writers.has_field_manager(FIELD_MANAGER) }
    } else {
        Operation::Update { old, is_planned: manager == FieldManager::Terraform }
    }
}

/// Returns the status code for a decision that refuses the request.
fn status_code(operation: Operation<'_>, decision: &Decision) -> u16 {
    let is_backfill = matches!(operation, Operation::Backfill { .. });
    let has_failed = decision
        .refusals
        .iter()
        .any(|refusal| matches!(refusal, Refusal::Failure(_) | Refusal::Breach(_)));
    if is_backfill && !has_failed { CONTRADICTED } else { BAD_REQUEST }
}
