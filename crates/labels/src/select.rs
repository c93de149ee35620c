//! Which rules and exceptions apply to an object.

use propagator_admission::targeting::{Fit, OverrideKeys, Overrides, Surroundings};
use propagator_admission::{Cluster, Object, Owner};

use crate::attributes::Attributes;
use crate::decision::Decision;
use crate::keys::{ENABLED, FAILURE_POLICY, KeyPattern};
use crate::settings::{Exception, Options, Rule, Settings};

const OVERRIDES: OverrideKeys = OverrideKeys { enabled: ENABLED, failure_policy: FAILURE_POLICY };

/// Prepares to read the annotations by which `object` opts in or out.
pub(crate) fn overrides<'a>(options: &'a Options, object: &'a Object<'a>) -> Overrides<'a> {
    Overrides::new(&OVERRIDES, options.opt_in, &options.allow_overrides, object.metadata())
}

/// A rule that is or may be for an object.
#[derive(Clone, Copy)]
pub(crate) struct Selected<'s> {
    /// An index into [`Settings::rules`].
    pub index: usize,
    pub rule: &'s Rule,
    /// This is false if a failed look-up leaves open whether the rule matches. Then not even its
    /// constants count.
    pub is_certain: bool,
}

/// Returns the rules for `object`, strongest first. A suspended rule always counts, because its keys
/// must not be undone.
pub(crate) fn rules<'s>(
    settings: &'s Settings,
    object: &Object<'_>,
    around: &mut dyn Surroundings<'_>,
) -> Vec<Selected<'s>> {
    let mut selected = Vec::with_capacity(settings.rules.len());
    for (index, rule) in settings.rules.iter().enumerate() {
        let fit = if rule.suspend { Fit::Yes } else { rule.fit(object, around) };
        if !matches!(fit, Fit::No(_)) {
            selected.push(Selected { index, rule, is_certain: fit == Fit::Yes });
        }
    }
    selected
}

/// Returns the indexes of the exceptions that are in force for the object. Owners and the date are
/// asked for only in a namespace that has an exception.
pub(crate) fn exceptions(
    settings: &Settings,
    attributes: &Attributes<'_>,
    around: &mut dyn Surroundings<'_>,
    cluster: &dyn Cluster,
) -> Vec<usize> {
    let mut indexes = Vec::new();
    for index in settings.exceptions.for_namespace(around.namespace_name()) {
        let exception = &settings.exceptions[index];
        let has_ended = || {
            exception.until.is_some()
                && cluster.today().is_some_and(|today| exception.has_ended_by(today))
        };
        if !has_ended()
            && (exception.is_for_object(attributes.object)
                || is_for_an_owner(exception, attributes, around))
        {
            indexes.push(index);
        }
    }
    indexes
}

/// An owner counts by the reference to it, so the top-most one need not be readable.
fn is_for_an_owner(
    exception: &Exception,
    attributes: &Attributes<'_>,
    around: &mut dyn Surroundings<'_>,
) -> bool {
    let is_named = |owner: &Owner| exception.is_for(&owner.group_kind(), &owner.name);
    exception.can_be_for_an_owner()
        && (attributes.controller().is_some_and(is_named)
            || around.owners().iter().filter_map(|owner| owner.controller.as_ref()).any(is_named))
}

impl Decision {
    /// Returns the exception under which the key is left alone, if there is one.
    pub fn exception_for<'s>(&self, settings: &'s Settings, key: &str) -> Option<&'s Exception> {
        let mut exceptions = self.exceptions.iter().map(|index| &settings.exceptions[*index]);
        exceptions.find(|exception| exception.covers(key))
    }

    /// Whether nothing is left for the rule to do, so that its source need not be read.
    pub(crate) fn excepts_all_of(&self, settings: &Settings, rule: &Rule) -> bool {
        let is_for_all_keys = |index: &usize| settings.exceptions[*index].keys.is_empty();
        !self.exceptions.is_empty()
            && rule.entries.iter().all(|entry| match &entry.key {
                KeyPattern::Exact(key) => self.exception_for(settings, key).is_some(),
                KeyPattern::Wildcard(_) => self.exceptions.iter().any(is_for_all_keys),
            })
    }
}
