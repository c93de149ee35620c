//! Which rules are for an object.

use super::lookups::Lookups;
use crate::object::Object;
use crate::selector::Selector;
use crate::settings::{Rule, Scope};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Fit {
    Yes,
    No,
    /// It depends on a namespace that could not be read.
    Unknown,
}

/// Conditions that cost no look-up come first: a failed one could reject an object that the rule
/// is not even for.
pub(super) fn fit(rule: &Rule, object: &Object<'_>, lookups: &Lookups<'_>) -> Fit {
    fit_if(rule, object, lookups, &|| is_matched(rule, object, lookups))
}

/// Whether the rule is for a Pod like `pod` under some name and some owner.
#[cold]
pub(super) fn fit_some_pod(rule: &Rule, pod: &Object<'_>, lookups: &Lookups<'_>) -> Fit {
    fit_if(rule, pod, lookups, &|| rule.writes_to(&pod.kind))
}

#[inline(always)]
fn fit_if(
    rule: &Rule,
    object: &Object<'_>,
    lookups: &Lookups<'_>,
    is_matched: &dyn Fn() -> bool,
) -> Fit {
    let namespace = lookups.namespace_name();
    let is_in_namespace = |scope: &Scope| {
        namespace.map_or(!scope.has_namespace_conditions(), |name| scope.fits_namespace_name(name))
    };
    let is_for_kind = if object.kind.takes_only_constants() {
        !rule.r#match.kinds.is_empty()
    } else {
        namespace.is_some()
    };
    if !is_for_kind || !is_in_namespace(&rule.r#match) || !is_matched() {
        return Fit::No;
    }
    let selected = selects(&rule.r#match.namespace_selector, lookups);
    match &rule.exclude {
        Some(exclude)
            if selected == Fit::Yes
                && is_in_namespace(exclude)
                && is_excluded(rule, exclude, object, lookups) =>
        {
            match selects(&exclude.namespace_selector, lookups) {
                Fit::Yes => Fit::No,
                Fit::No => Fit::Yes,
                Fit::Unknown => Fit::Unknown,
            }
        }
        _ => selected,
    }
}

fn selects(selector: &Selector, lookups: &Lookups<'_>) -> Fit {
    if selector.is_empty() {
        return Fit::Yes;
    }
    match lookups.namespace() {
        Some(Ok(namespace)) if selector.matches(&namespace.labels) => Fit::Yes,
        Some(Err(_)) => Fit::Unknown,
        _ => Fit::No,
    }
}

fn is_matched(rule: &Rule, object: &Object<'_>, lookups: &Lookups<'_>) -> bool {
    let scope = &rule.r#match;
    scope.fits_object(object)
        || (rule.cascade
            && scope.can_fit_an_owner()
            && lookups.deciding_lineage().owners.iter().any(|owner| scope.fits_object(owner)))
}

/// With `cascade`, the top-most object that is excluded or matched decides for all below it.
fn is_excluded(rule: &Rule, exclude: &Scope, object: &Object<'_>, lookups: &Lookups<'_>) -> bool {
    let fits_itself = exclude.fits_object(object);
    let owners_matter =
        exclude.can_fit_an_owner() || (fits_itself && rule.r#match.can_fit_an_owner());
    if rule.cascade && exclude.has_object_conditions() && owners_matter {
        for owner in lookups.deciding_lineage().owners.iter().rev() {
            if exclude.fits_object(owner) {
                return true;
            } else if rule.r#match.fits_object(owner) {
                return false;
            }
        }
    }
    fits_itself
}
