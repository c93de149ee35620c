//! What a module answers.

use crate::choices;
use crate::edit::{Edited, KeyChange};
use crate::keys::Field;
use crate::object::Object;

choices!(Action { Mutate = "mutate", Validate = "validate" });

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Rejection {
    pub message: String,
}

/// Whether a request is admitted, and with which changes.
#[derive(Debug)]
pub enum Verdict<'a> {
    Accept {
        /// This is `None` if nothing changes.
        edited: Option<Edited<'a>>,
        /// The text for the audit log, such as `labels: cost-center, team; annotations:
        /// example.com/on-call`. It is empty if nothing changes.
        changed_keys: String,
        warnings: Vec<String>,
    },
    Reject(Rejection),
}

impl<'a> Verdict<'a> {
    /// Admits `object` with these changes of labels and annotations.
    pub fn accept(object: &Object<'a>, changes: &[KeyChange<'_>], warnings: Vec<String>) -> Self {
        Self::Accept {
            edited: Edited::of(object, changes),
            changed_keys: changed_keys(changes),
            warnings,
        }
    }
}

fn changed_keys(changes: &[KeyChange<'_>]) -> String {
    let mut text = String::new();
    for field in Field::BOTH {
        let in_field = changes.iter().filter(|change| change.field == field);
        let mut keys: Vec<&str> = in_field.map(|change| change.key).collect();
        keys.sort();
        keys.dedup();
        if keys.is_empty() {
            continue;
        }
        if !text.is_empty() {
            text.push_str("; ");
        }
        text.push_str(field.plural());
        text.push_str(": ");
        text.push_str(&keys.join(", "));
    }
    text
}
