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
