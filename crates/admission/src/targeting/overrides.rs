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

pub struct Overrides<'a> {
    keys: &'static OverrideKeys,
    opt_in: bool,
    allowed: &'a [Override],
    object: &'a Metadata<'a>,
    /// Those that were met so far.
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

    /// The part of [`Self::enabled`] that costs no look-up.
    pub fn object_opts_out(&self) -> bool {
        self.honours_enabled() && self.object.annotations.get(self.keys.enabled) == Some("false")
    }

    /// `None` where no honoured annotation says.
    pub fn enabled(&mut self, around: &mut dyn Surroundings<'_>) -> Option<bool> {
        if !self.honours_enabled() {
            return None;
        }
        let (key, unknown) = (self.keys.enabled, &mut self.unknown);
        first(self.object, around, &mut |metadata| {
            choice(metadata, key, ["true", "false"], unknown)
        })
    }

    /// `None` where no honoured annotation says.
    pub fn failure_policy(&mut self, around: &mut dyn Surroundings<'_>) -> Option<FailurePolicy> {
        if !self.allowed.contains(&Override::FailurePolicy) {
            return None;
        }
        let (keys, unknown) = (self.keys, &mut self.unknown);
        let says_fail = first(self.object, around, &mut |metadata| {
            metadata.annotations.get(keys.enabled).filter(|enabled| *enabled == "true")?;
            choice(metadata, keys.failure_policy, ["fail", "ignore"], unknown)
        })?;
        Some(if says_fail { FailurePolicy::Fail } else { FailurePolicy::Ignore })
    }
}

fn first(
    object: &Metadata<'_>,
    around: &mut dyn Surroundings<'_>,
    read: &mut dyn FnMut(&Metadata<'_>) -> Option<bool>,
) -> Option<bool> {
    read(object)
        .or_else(|| read(around.owners().last()?.metadata()))
        .or_else(|| read(around.namespace()?.ok()?))
}

/// Whether the annotation holds the first of two words.
fn choice(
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
