//! Whether a rule is for an object.

use super::scope::{Mismatch, Scope};
use crate::cluster::{LookupFailure, Shared};
use crate::metadata::Metadata;
use crate::object::Object;
use crate::selector::Selector;

#[derive(Debug, Clone)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema), schemars(rename_all = "camelCase"))]
pub struct Targeting {
    /// Unique. Messages and reports name the rule by it.
    pub name: String,
    /// For each key, the highest priority that has a value wins; among equals, the earlier rule.
    pub priority: i64,
    /// Write nothing, and let prune keep this rule's keys.
    pub suspend: bool,
    /// Reach a matched workload's templates and everything that it owns.
    pub cascade: bool,
    /// The objects that the rule is for. Every field given must hold.
    pub r#match: Scope,
    /// The objects that the rule leaves out. Every field given must hold.
    pub exclude: Option<Scope>,
}

/// What is around an object. Each part is read only when it is asked for.
pub trait Surroundings<'a> {
    /// Returns `None` for a cluster-wide object. A Namespace is its own namespace.
    fn namespace_name(&self) -> Option<&'a str>;

    fn namespace(&self) -> Option<Result<&'a Metadata<'a>, &'a LookupFailure>>;

    /// Returns the owners that could be read, nearest first. It takes `&mut self` so that the
    /// implementation can note that a result depends on them.
    fn owners(&mut self) -> &'a [Shared];
}

/// Whether a rule is for an object.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Fit {
    Yes,
    No(Mismatch),
    /// It depends on a namespace that could not be read.
    Unknown,
}

impl Targeting {
    /// Returns whether the rule is for `object`.
    ///
    /// Conditions that cost no look-up come first, because a failed look-up could reject an object that
    /// the rule is not even for.
    pub fn fit<'a>(&self, object: &Object<'_>, around: &mut dyn Surroundings<'a>) -> Fit {
        let is_for_kind = if object.kind.is_namespace_or_node() {
            !self.r#match.kinds.is_empty()
        } else {
            around.namespace_name().is_some()
        };
        if !is_for_kind {
            return Fit::No(Mismatch::Kinds);
        }
        if !is_in_namespace(&self.r#match, around) {
            return Fit::No(Mismatch::Namespaces);
        }
        if let Some(mismatch) = self.r#match.unmet_by(object)
            && !self.cascades_from_an_owner(around)
        {
            return Fit::No(mismatch);
        }
        let namespace_fit = selects(&self.r#match.namespace_selector, around);
        if namespace_fit != Fit::Yes {
            return namespace_fit;
        }
        let Some(exclude) = &self.exclude else { return Fit::Yes };
        if !is_in_namespace(exclude, around) || !self.excludes(exclude, object, around) {
            return Fit::Yes;
        }
        match selects(&exclude.namespace_selector, around) {
            Fit::Yes => Fit::No(Mismatch::Exclude),
            Fit::No(_) => Fit::Yes,
            Fit::Unknown => Fit::Unknown,
        }
    }

    /// Whether the rule matches one of the object's owners, and reaches all that this one owns.
    fn cascades_from_an_owner(&self, around: &mut dyn Surroundings<'_>) -> bool {
        self.cascade
            && self.r#match.can_fit_an_owner()
            && around.owners().iter().any(|owner| self.r#match.fits_object(owner))
    }

    /// Returns the same rule for objects of any kind, name and labels.
    pub fn for_any_object(&self) -> Self {
        let Scope { namespaces, namespace_selector, .. } = self.r#match.clone();
        Self {
            r#match: Scope { namespaces, namespace_selector, ..Scope::default() },
            ..self.clone()
        }
    }

    /// With `cascade`, the top-most object that is excluded or matched decides for all below it.
    fn excludes<'a>(
        &self,
        exclude: &Scope,
        object: &Object<'_>,
        around: &mut dyn Surroundings<'a>,
    ) -> bool {
        let fits_itself = exclude.fits_object(object);
        let owners_matter =
            exclude.can_fit_an_owner() || (fits_itself && self.r#match.can_fit_an_owner());
        if self.cascade && exclude.has_object_conditions() && owners_matter {
            for owner in around.owners().iter().rev() {
                if exclude.fits_object(owner) {
                    return true;
                } else if self.r#match.fits_object(owner) {
                    return false;
                }
            }
        }
        fits_itself
    }
}

fn is_in_namespace(scope: &Scope, around: &dyn Surroundings<'_>) -> bool {
    match around.namespace_name() {
        Some(name) => scope.fits_namespace_name(name),
        None => !scope.has_namespace_conditions(),
    }
}

/// Matches `selector` against the namespace, which is read only if the selector has a condition.
fn selects(selector: &Selector, around: &dyn Surroundings<'_>) -> Fit {
    if selector.is_empty() {
        return Fit::Yes;
    }
    match around.namespace() {
        Some(Ok(namespace)) if selector.matches(&namespace.labels) => Fit::Yes,
        Some(Err(_)) => Fit::Unknown,
        _ => Fit::No(Mismatch::NamespaceSelector),
    }
}
