//! Which rules are for a Pod, and which of its containers each one reaches.

use propagator_admission::Object;
use propagator_admission::targeting::Fit;

use crate::context::Field;
use crate::namespace::Namespace;
use crate::pod::{Container, Pod};
use crate::settings::{Containers, Rule, Wanted};

/// A rule that is for the Pod.
pub(crate) struct Match<'a> {
    pub rule: &'a Rule,
    /// The containers of this Pod that the rule's `exclude` leaves out.
    excluded: Option<&'a Containers>,
}

impl<'a> Match<'a> {
    /// Returns `None` if the rule is not for this Pod.
    pub fn of(rule: &'a Rule, pod: &Object<'_>, mut namespace: &Namespace<'_>) -> Option<Self> {
        if rule.targeting.fit(pod, &mut namespace) != Fit::Yes {
            return None;
        }
        let excluded = match &rule.excluded {
            Some((pods, _)) if matches!(pods.fit(pod, &mut namespace), Fit::No(_)) => None,
            Some((_, containers)) => Some(containers),
            None => None,
        };
        Some(Self { rule, excluded })
    }

    pub fn reaches(&self, container: &Container<'_>) -> bool {
        container.is_new
            && self.rule.containers.fit(container)
            && !self.excluded.is_some_and(|excluded| excluded.fit(container))
    }

    pub fn reaches_any(&self, pod: &Pod<'_>) -> bool {
        pod.containers.iter().any(|container| self.reaches(container))
    }

    pub fn wanted(&self, field: Field) -> Option<&'a Wanted> {
        let (_, wanted) = self.rule.values.iter().find(|(given, _)| *given == field)?;
        Some(wanted)
    }
}
