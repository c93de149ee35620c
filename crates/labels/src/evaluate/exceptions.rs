//! Which exceptions an object comes under: by itself, or through one of its owners.

use propagator_admission::targeting::Surroundings;
use propagator_admission::{Cluster, Owner};

use super::attributes::Attributes;
use super::decision::Decision;
use super::guards;
use crate::keys::KeyPattern;
use crate::settings::{Exception, Rule, Settings};

/// Returns the indexes of the exceptions that are in force for the object. Owners and the date are
/// asked for only in a namespace that has an exception.
pub(super) fn in_force(
    settings: &Settings,
    attributes: &Attributes<'_>,
    around: &mut dyn Surroundings<'_>,
    cluster: &dyn Cluster,
) -> Vec<usize> {
    let mut indexes = Vec::new();
    for (index, exception) in settings.exceptions.iter().enumerate() {
        let has_ended = || {
            exception.until.is_some()
                && cluster.today().is_some_and(|today| exception.has_ended_by(today))
        };
        if exception.is_for_namespace(around.namespace_name())
            && !has_ended()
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
        && (guards::controller(attributes).is_some_and(is_named)
            || around.owners().iter().filter_map(|owner| owner.controller.as_ref()).any(is_named))
}

impl Decision {
    /// Returns the exception under which the key is left alone, if there is one.
    pub fn exception_for<'s>(&self, settings: &'s Settings, key: &str) -> Option<&'s Exception> {
        let mut exceptions = self.exceptions.iter().map(|index| &settings.exceptions[*index]);
        exceptions.find(|exception| exception.covers(key))
    }

    /// Whether nothing is left for the rule to do, so that its source need not be read.
    pub(super) fn excepts_all_of(&self, settings: &Settings, rule: &Rule) -> bool {
        let is_for_all_keys = |index: &usize| settings.exceptions[*index].keys.is_empty();
        !self.exceptions.is_empty()
            && rule.entries.iter().all(|entry| match &entry.key {
                KeyPattern::Exact(key) => self.exception_for(settings, key).is_some(),
                KeyPattern::Wildcard(_) => self.exceptions.iter().any(is_for_all_keys),
            })
    }
}
