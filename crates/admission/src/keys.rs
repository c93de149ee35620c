//! What a key or a label value may look like, and which keys belong to somebody else.

/// The two maps of an object's metadata.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Field {
    Labels,
    Annotations,
}

impl Field {
    pub const BOTH: [Self; 2] = [Self::Labels, Self::Annotations];

    /// Returns the map's name in `metadata`.
    pub fn plural(self) -> &'static str {
        match self {
            Self::Labels => "labels",
            Self::Annotations => "annotations",
        }
    }

    pub fn singular(self) -> &'static str {
        match self {
            Self::Labels => "label",
            Self::Annotations => "annotation",
        }
    }
}

pub const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";
pub const OWN_PREFIX: &str = "label-propagator/";

/// Splits a key at its slash. `split_once` would set up a search that costs more than a key's few
/// bytes do.
pub fn split_domain(key: &str) -> Option<(&str, &str)> {
    let slash = key.bytes().position(|byte| byte == b'/')?;
    Some((key.get(..slash)?, key.get(slash + 1..)?))
}

/// Whether a controller writes this key and relies on it. No setting can make us write one.
pub fn is_controller_owned(field: Field, key: &str) -> bool {
    match split_domain(key) {
        Some(("batch.kubernetes.io" | "statefulset.kubernetes.io" | "apps.kubernetes.io", _)) => {
            true
        }
        Some(("deployment.kubernetes.io" | "label-propagator", _)) => field == Field::Annotations,
        Some(_) => field == Field::Annotations && key == LAST_APPLIED,
        None if field == Field::Annotations => key == "deprecated.daemonset.template.generation",
        None => matches!(
            key,
            "pod-template-hash"
                | "controller-revision-hash"
                | "pod-template-generation"
                | "controller-uid"
                | "job-name"
        ),
    }
}

/// The labels by which a controller marks what it made, and finds it again once it is orphaned.
pub const CONTROLLER_MARKS: [&str; 5] = [
    "pod-template-hash",
    "controller-revision-hash",
    "controller-uid",
    "batch.kubernetes.io/controller-uid",
    "rollouts-pod-template-hash",
];

/// Whether the API server accepts `value` as the value of a label.
pub fn is_label_value(value: &str) -> bool {
    value.is_empty() || is_name(value)
}

pub const LABEL_VALUE_SYNTAX: &str =
    "at most 63 letters, digits, '-', '_' and '.', with a letter or a digit at both ends";

fn is_name(name: &str) -> bool {
    let allowed = |byte: &u8| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_' | b'.');
    name.len() <= 63
        && has_alphanumeric_ends(name.as_bytes())
        && name.as_bytes().iter().all(allowed)
}

fn has_alphanumeric_ends(text: &[u8]) -> bool {
    [text.first(), text.last()].iter().all(|end| end.is_some_and(u8::is_ascii_alphanumeric))
}

/// Whether the API server accepts `key` in this map.
pub fn is_key(field: Field, key: &str) -> bool {
    let Some((domain, name)) = split_domain(key) else { return is_name(key) };
    // Kubernetes puts an annotation's key in lower case before it checks it.
    let allowed = |byte: &u8| match byte {
        b'A'..=b'Z' => field == Field::Annotations,
        _ => byte.is_ascii_alphanumeric() || *byte == b'-',
    };
    let is_part = |part: &[u8]| has_alphanumeric_ends(part) && part.iter().all(allowed);
    is_name(name)
        && domain.len() <= 253
        && domain.as_bytes().split(|&byte| byte == b'.').all(is_part)
}
