//! Answers one admission request.

mod binding;
mod judge;
mod request;

pub use judge::{Rejection, rejection, warnings};
pub use request::{FIELD_MANAGER, Request};

use self::request::{FieldManager, Operation};
use crate::cluster::Cluster;
use crate::edit::Edited;
use crate::keys::Field;
use crate::object::{Malformed, Object};
use crate::plan::{Change, Occasion, Subject, User, guards, plan};
use crate::settings::{Action, Settings};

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
    fn accept(object: &Object<'a>, changes: &[Change<'_>], warnings: Vec<String>) -> Self {
        Self::Accept {
            edited: Edited::new(object, changes),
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
    let object = Object::from_outline(&request.object, request.kind.clone(), settings);
    let mut object = object.map_err(|malformed| malformed.within("request.object"))?;
    if let (true, Some(name)) = (object.name.is_empty(), &request.name) {
        object.name = name.clone();
    }
    let old;
    let occasion = match request.operation {
        Operation::Bind => return Ok(binding::admit(settings, request, &object, cluster)),
        Operation::Create if request.user.is_some() => Occasion::Create,
        Operation::Create => Occasion::Audit,
        Operation::Update { old: json, manager } => {
            old = Object::read(json, request.kind.clone(), settings)
                .map_err(|malformed| malformed.within("request.oldObject"))?;
            if manager == FieldManager::Ours {
                Occasion::Backfill { old: &old }
            } else if guards::is_rollback(manager == FieldManager::Unnamed, &object, &old) {
                Occasion::Rollback { old: &old, follows_sync: request::has_synced_template(json) }
            } else {
                Occasion::Update { old: &old }
            }
        }
    };
    let user = match &request.user {
        Some(name) if guards::is_trusted(name, &settings.options.trusted_users) => User::Trusted,
        _ => User::Untrusted,
    };
    let subject =
        Subject { object: &object, namespace: request.namespace.as_deref(), occasion, user };
    let plan = plan(settings, subject, cluster);
    if let Some(rejection) = rejection(settings, &subject, &plan) {
        return Ok(Verdict::Reject(rejection));
    }
    let changes =
        if settings.options.action == Action::Mutate { plan.changes(settings) } else { Vec::new() };
    Ok(Verdict::accept(&object, &changes, warnings(settings, &object, &plan)))
}

fn changed_keys(changes: &[Change<'_>]) -> String {
    let mut text = String::new();
    for field in Field::BOTH {
        let mut keys: Vec<&str> = Vec::new();
        for change in changes.iter().filter(|change| change.field == field) {
            if let Err(at) = keys.binary_search(&change.key) {
                keys.insert(at, change.key);
            }
        }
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
