//! The annotations by which an object opts in or out. The object's beats its workload's, which
//! beats the namespace's.

use super::matching::Surroundings;
use crate::choices;
use crate::metadata::Metadata;

choices!(FailurePolicy { Fail = "fail", Ignore = "ignore" });
choices!(Override { Enabled = "enabled", FailurePolicy = "failure-policy" });

/// A module's own names for the annotations.
pub struct OverrideKeys {
    pub enabled: &'static str,
    pub failure_policy: &'static str,
}

/// An annotation that holds neither of its two words, and so counts as absent.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct UnknownOverride {
    pub key: &'static str,
    pub value: String,
}

/// Reads the annotations for one object, as far as the settings honour them.
pub struct Overrides<'a> {
    keys: &'static OverrideKeys,
    opt_in: bool,
    allowed: &'a [Override],
    object: &'a Metadata<'a>,
    /// The annotations with an unknown value that have been met so far.
    pub unknown: Vec<UnknownOverride>,
}

impl<'a> Overrides<'a> {
    pub fn new(
        keys: &'static OverrideKeys,
        opt_in: bool,
        allowed: &'a [Override],
        object: &'a Metadata<'a>,
    ) -> Self {
        Self { keys, opt_in, allowed, object, unknown: Vec::new() }
    }

    fn honours_enabled(&self) -> bool {
        self.opt_in || self.allowed.contains(&Override::Enabled)
    }

    /// Whether the object itself opts out. This is the part of [`Self::enabled`] that costs no
    /// look-up.
    pub fn object_opts_out(&self) -> bool {
        self.honours_enabled() && self.object.annotations.get(self.keys.enabled) == Some("false")
    }

    /// Returns whether the object is opted in or out, or `None` if no honoured annotation says so.
    pub fn enabled(&mut self, around: &mut dyn Surroundings<'_>) -> Option<bool> {
        if !self.honours_enabled() {
            return None;
        }
        nearest_answer(self.object, around, &mut |metadata| {
            is_first_word(metadata, self.keys.enabled, ["true", "false"], &mut self.unknown)
        })
    }

    /// Returns the chosen failure policy, or `None` if no honoured annotation chooses one. A choice
    /// counts only beside `enabled: "true"`.
    pub fn failure_policy(&mut self, around: &mut dyn Surroundings<'_>) -> Option<FailurePolicy> {
        if !self.allowed.contains(&Override::FailurePolicy) {
            return None;
        }
        let says_fail = nearest_answer(self.object, around, &mut |metadata| {
            if metadata.annotations.get(self.keys.enabled) != Some("true") {
                return None;
            }
            is_first_word(metadata, self.keys.failure_policy, ["fail", "ignore"], &mut self.unknown)
        })?;
        Some(if says_fail { FailurePolicy::Fail } else { FailurePolicy::Ignore })
    }
}

/// Asks the object, its top-most owner and its namespace in turn, and returns the first answer.
fn nearest_answer(
    object: &Metadata<'_>,
    around: &mut dyn Surroundings<'_>,
    read: &mut dyn FnMut(&Metadata<'_>) -> Option<bool>,
) -> Option<bool> {
    read(object)
        .or_else(|| read(around.owners().last()?.metadata()))
        .or_else(|| read(around.namespace()?.ok()?))
}

/// Returns whether the annotation holds the first of two words, or `None` if it holds neither.
fn is_first_word(
    metadata: &Metadata<'_>,
    key: &'static str,
    words: [&str; 2],
    unknown: &mut Vec<UnknownOverride>,
) -> Option<bool> {
    let value = metadata.annotations.get(key)?;
    if !words.contains(&value) {
        unknown.push(UnknownOverride { key, value: value.to_owned() });
        return None;
    }
    Some(value == words[0])
}
