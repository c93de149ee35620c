//! Answers one admission request.

mod binding;
mod request;
mod terminating;

pub use request::{FIELD_MANAGER, Request};

use self::request::{FieldManager, Verb};
use crate::cluster::Cluster;
use crate::edit::Edited;
use crate::evaluate::{Attributes, KeyChange, Operation, User, evaluate, guards};
use crate::keys::Field;
use crate::object::{Malformed, Object};
use crate::settings::{Action, Settings};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Rejection {
    pub message: String,
}

#[derive(Debug)]
pub enum Verdict<'a> {
    Accept {
        /// `None` if nothing changes.
        edited: Option<Edited<'a>>,
        /// Such as `labels: cost-center, team; annotations: example.com/on-call`, or empty.
        changed_keys: String,
        warnings: Vec<String>,
    },
    Reject(Rejection),
}

impl<'a> Verdict<'a> {
    #[inline(never)]
    fn accept(object: &Object<'a>, changes: &[KeyChange<'_>], warnings: Vec<String>) -> Self {
        Self::Accept {
            edited: Edited::of(object, changes),
            changed_keys: changed_keys(changes),
            warnings,
        }
    }
}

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
        Some(name) if guards::is_trusted(name, &settings.options.trusted_users) => User::Trusted,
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

fn changed_keys(changes: &[KeyChange<'_>]) -> String {
    let mut text = String::new();
    for field in Field::BOTH {
        let in_field = changes.iter().filter(|change| change.field == field);
        let mut keys: Vec<&str> = in_field.map(|change| change.key).collect();
        keys.sort();
        keys.dedup();
        if !keys.is_empty() {
            text.extend([
                if text.is_empty() { "" } else { "; " },
                field.plural(),
                ": ",
                &keys.join(", "),
            ]);
        }
    }
    text
}
