//! The annotation in which a source chooses among the keys of a `selfService` rule, such as
//! `env, team(Deployment StatefulSet)`.

use propagator_admission::{Field, Object, keys};

pub const ANNOTATION: &str = "label-propagator/propagate";

/// One key that a source has chosen.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Choice<'a> {
    pub key: &'a str,
    /// The kinds that the key goes to, with spaces between them. An empty text means all kinds.
    pub kinds: &'a str,
}

/// Reads the annotation. Returns `None` if it is malformed.
pub fn choices(annotation: &str) -> Option<Vec<Choice<'_>>> {
    let parts = annotation.split(',').map(str::trim_ascii).filter(|part| !part.is_empty());
    parts.map(read_choice).collect()
}

/// Reads `key` or `key(Kind Kind)`.
fn read_choice(text: &str) -> Option<Choice<'_>> {
    let mut key = text;
    let mut kinds = "";
    if let Some(bracket) = text.bytes().position(|byte| byte == b'(') {
        key = text.get(..bracket)?.trim_ascii();
        kinds = text.strip_suffix(")")?.get(bracket + 1..)?.trim_ascii();
        if kinds.is_empty() {
            return None;
        }
    }
    let is_allowed =
        |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b' ' | b'/' | b'.' | b'-');
    let is_valid = keys::is_key(Field::Annotations, key) && kinds.bytes().all(is_allowed);
    is_valid.then_some(Choice { key, kinds })
}

impl Choice<'_> {
    /// Whether the key goes to the object's own metadata, or to its templates. What goes to Pods
    /// passes through those, and through the ReplicaSet or Job between.
    pub fn reaches(&self, object: &Object<'_>, is_template: bool) -> bool {
        if self.kinds.is_empty() {
            return true;
        }
        let is_built_in = object.kind.built_in().is_some();
        let leads_to_pods = is_template || (is_built_in && object.has_built_in_controller());
        let mut kinds = self.kinds.as_bytes().split(|byte| *byte == b' ');
        kinds.any(|kind| {
            let without_group = kind.rsplit(|byte| *byte == b'/').next().unwrap_or(kind);
            let names = |word: &str| without_group.eq_ignore_ascii_case(word.as_bytes());
            (names("Pod") && leads_to_pods)
                || (names("workloads") && is_built_in)
                || (!is_template && names(&object.kind.name))
        })
    }
}
