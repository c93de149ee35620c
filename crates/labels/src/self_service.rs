//! The annotation in which a source chooses among the keys of a `selfService` rule, such as
//! `env, team(Deployment StatefulSet)`.

use propagator_admission::{Field, Object, keys};

pub const ANNOTATION: &str = "label-propagator/propagate";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Choice<'a> {
    pub key: &'a str,
    /// With spaces between them. Empty for all.
    pub kinds: &'a str,
}

/// `None` if it is malformed.
#[inline(never)]
pub fn choices(annotation: &str) -> Option<Vec<Choice<'_>>> {
    let mut choices = Vec::new();
    for part in annotation.split(',').map(str::trim_ascii).filter(|part| !part.is_empty()) {
        let (key, kinds) = match part.bytes().position(|byte| byte == b'(') {
            Some(at) => (
                part.get(..at)?,
                Some(part.strip_suffix(")")?.get(at + 1..)?.trim_ascii())
                    .filter(|it| !it.is_empty())?,
            ),
            None => (part, ""),
        };
        let is_kind =
            |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b' ' | b'/' | b'.' | b'-');
        if !keys::is_key(Field::Annotations, key.trim_ascii()) || !kinds.bytes().all(is_kind) {
            return None;
        }
        choices.push(Choice { key: key.trim_ascii(), kinds });
    }
    Some(choices)
}

impl Choice<'_> {
    /// Whether the key goes to the object's own metadata, or to its templates. What goes to Pods
    /// passes through those, and through the ReplicaSet or Job between.
    #[inline(never)]
    pub(crate) fn reaches(&self, object: &Object<'_>, is_template: bool) -> bool {
        let is_built_in = object.kind.built_in().is_some();
        let leads_to_pods = is_template
            || (is_built_in
                && object
                    .controller
                    .as_ref()
                    .is_some_and(|it| it.group_kind().built_in().is_some()));
        self.kinds.is_empty()
            || self.kinds.as_bytes().split(|byte| *byte == b' ').any(|kind| {
                let name = kind.rsplit(|byte| *byte == b'/').next().unwrap_or(kind);
                let is = |word: &str| name.eq_ignore_ascii_case(word.as_bytes());
                (is("Pod") && leads_to_pods)
                    || (is("workloads") && is_built_in)
                    || (!is_template && is(&object.kind.name))
            })
    }
}
