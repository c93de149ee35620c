//! The keys that a rule names, and those that steer the policy itself.

use propagator_admission::keys::{Field, is_controller_owned};
use propagator_admission::text::glob;

use crate::api_server_keys::api_server_check;
use crate::tool_keys::tool_prefix;

pub(crate) const ENABLED: &str = "label-propagator/enabled";
pub(crate) const FAILURE_POLICY: &str = "label-propagator/failure-policy";

/// A key, or a pattern in which `*` stands for any run of characters.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum KeyPattern {
    Exact(String),
    Wildcard(String),
}

impl KeyPattern {
    pub fn as_str(&self) -> &str {
        let (Self::Exact(text) | Self::Wildcard(text)) = self;
        text
    }

    /// Whether this is a pattern without a prefix, which reaches keys that the operator never thought of.
    pub(crate) fn is_bare(&self) -> bool {
        self.as_str().starts_with('*')
    }

    /// Whether a rule with this entry is responsible for `key`.
    pub fn covers(&self, field: Field, key: &str) -> bool {
        match self {
            Self::Exact(exact) => exact == key,
            Self::Wildcard(pattern) => {
                glob(pattern, key)
                    && !is_controller_owned(field, key)
                    && api_server_check(field, key).is_none()
                    && tool_prefix(key).is_none_or(|prefix| pattern.starts_with(prefix))
            }
        }
    }
}
