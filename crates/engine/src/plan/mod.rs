//! From settings and an object to a plan: for each place and key, what happens and why.

mod decide;
mod explain;
pub(crate) mod guards;
mod ledger;
mod lookups;
mod matching;
mod overrides;
mod planner;
pub(crate) mod record;
mod removed;
pub(crate) mod selectors;
mod sources;
mod wanted;

pub use guards::Guard;
pub use planner::plan;
pub use selectors::SelectorConflict;

use crate::cluster::LookupFailure;
use crate::keys::Field;
use crate::object::{Malformed, Object, Owner};
use crate::selector::Selector;
use crate::settings::{FailurePolicy, Settings};

/// An object, and the situation in which it is planned.
#[derive(Debug, Clone, Copy)]
pub struct Subject<'a> {
    pub object: &'a Object<'a>,
    /// `None` for a cluster-wide object.
    pub namespace: Option<&'a str>,
    pub occasion: Occasion<'a>,
    pub user: User,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum User {
    /// One of Kubernetes' own controllers, or of `trustedUsers`.
    Trusted,
    Untrusted,
}

#[derive(Debug, Clone, Copy)]
pub enum Occasion<'a> {
    Create,
    /// Kubewarden's audit scanner replays a stored object as a CREATE.
    Audit,
    Update {
        old: &'a Object<'a>,
    },
    /// An UPDATE that looks like `kubectl rollout undo`. Anyone can send one.
    Rollback {
        old: &'a Object<'a>,
        /// Whether the plugin wrote the old template, so that a revision differs from it only in
        /// our keys.
        follows_sync: bool,
    },
    /// An UPDATE that the plugin sent.
    Backfill {
        old: &'a Object<'a>,
    },
    /// What the plugin plans: an UPDATE of the object to itself.
    Stored {
        write_templates: bool,
        dependents: &'a [Dependent],
    },
}

/// A Service, NetworkPolicy or PodDisruptionBudget, which finds its Pods by label.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Dependent {
    /// Such as `Service web`.
    pub description: String,
    pub selector: Selector,
}

impl<'a> Subject<'a> {
    pub(crate) fn old(&self) -> Option<&'a Object<'a>> {
        match self.occasion {
            Occasion::Create | Occasion::Audit => None,
            Occasion::Update { old }
            | Occasion::Rollback { old, .. }
            | Occasion::Backfill { old } => Some(old),
            Occasion::Stored { .. } => Some(self.object),
        }
    }

    pub(crate) fn controller(&self) -> Option<&'a Owner> {
        self.object.controller.as_ref().or_else(|| guards::departing_controller(self))
    }

    /// Whether there is a request, from somebody whom a rule may refuse.
    pub(crate) fn may_be_refused(&self) -> bool {
        self.user == User::Untrusted && !matches!(self.occasion, Occasion::Stored { .. })
    }

    /// Whether a rollback brings this map back: a template's, or a Deployment's own annotations,
    /// which it takes from the old ReplicaSet.
    pub(crate) fn is_rolled_back(&self, place: usize, field: Field) -> bool {
        matches!(self.occasion, Occasion::Rollback { .. })
            && (place > 0
                || (field == Field::Annotations && self.object.kind.is("apps", "Deployment")))
    }
}

#[derive(Debug, Clone)]
pub struct Plan {
    /// Ordered by place, field and key.
    pub steps: Vec<Step>,
    /// The record annotation's new text, if it changes. `Some(None)` removes it.
    pub record: Option<Option<String>>,
    pub failures: Vec<Failure>,
    /// With the overrides taken into account.
    pub failure_policy: FailurePolicy,
    /// Indexes of the rules that a failure kept from doing their work.
    pub failed_rules: Vec<usize>,
    pub notices: Vec<Notice>,
    /// What `onHeld: reject` refuses of the Pods that would come of the object.
    pub selector_conflicts: Vec<SelectorConflict>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Step {
    /// An index into [`Object::places`].
    pub place: usize,
    pub field: Field,
    pub key: String,
    /// An index into [`Settings::rules`]. `None` where no rule wants the key any more.
    pub rule: Option<usize>,
    /// `None` if the key should be absent.
    pub wanted: Option<String>,
    pub outcome: Outcome,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Outcome {
    /// It already is as wanted.
    Settled,
    /// It is set or removed.
    Applied,
    /// `onConflict: reject` where nothing may be rejected: it is overwritten.
    Overruled,
    /// `onConflict: keep`.
    Kept,
    /// A template waits for its next rollout.
    Deferred,
    Held(Guard),
    /// A template that must not change gets back what `oldObject` has. Without a guard, it waits
    /// for its next rollout.
    Restored {
        to: Option<String>,
        guard: Option<Guard>,
    },
    /// `onConflict: reject` or `onMissing: reject`.
    Refused,
    /// `onHeld: reject`: the request brings an unwanted value, which this guard would hold.
    RefusedHold(Guard),
    /// `onMissing: reject` where nothing may be rejected: it is left alone.
    Tolerated,
}

/// What `failurePolicy` covers.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Failure {
    Lookup(LookupFailure),
    NotALabelValue { rule: String, key: String, value: String },
    TooManyDecisions,
}

/// Worth a warning, and never a rejection.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Notice {
    WillReplacePods { place: String },
    UnreadableTemplate(Malformed),
    UnreadForeignOwner(LookupFailure),
    UnknownOverride { key: &'static str, value: String },
    DamagedRecord,
    NewerRecord,
    NoRoomForRecord,
}

/// One key to set, or with no value to remove.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Change<'a> {
    pub place: usize,
    pub field: Field,
    pub key: &'a str,
    pub value: Option<&'a str>,
}

impl Step {
    pub fn change(&self) -> Option<Change<'_>> {
        let value = match &self.outcome {
            Outcome::Applied | Outcome::Overruled => &self.wanted,
            Outcome::Restored { to, .. } => to,
            _ => return None,
        };
        Some(Change {
            place: self.place,
            field: self.field,
            key: &self.key,
            value: value.as_deref(),
        })
    }

    /// The guard that keeps the key from its wanted value.
    pub fn guard(&self) -> Option<&Guard> {
        match &self.outcome {
            Outcome::Held(guard) | Outcome::RefusedHold(guard) => Some(guard),
            Outcome::Restored { guard, .. } => guard.as_ref(),
            _ => None,
        }
    }

    /// The value that the object came with.
    pub fn current<'o>(&self, object: &'o Object<'_>) -> Option<&'o str> {
        object.places().get(self.place)?.metadata.get(self.field, &self.key)
    }

    /// `prune` stands in where no rule wants the key.
    pub fn rule_name<'s>(&self, settings: &'s Settings) -> &'s str {
        self.rule.map_or("prune", |index| &settings.rules[index].name)
    }
}

impl Plan {
    /// Changes nothing.
    pub fn empty(settings: &Settings) -> Self {
        Self {
            steps: Vec::new(),
            record: None,
            failures: Vec::new(),
            failure_policy: settings.options.failure_policy,
            failed_rules: Vec::new(),
            notices: Vec::new(),
            selector_conflicts: Vec::new(),
        }
    }

    /// The failures for which `failurePolicy` refuses the subject.
    pub fn blocking_failures(&self, subject: &Subject<'_>) -> impl Iterator<Item = &Failure> {
        self.failures.iter().filter(|failure| {
            let is_tolerated = matches!(failure, Failure::NotALabelValue { .. })
                && guards::tolerates_a_bad_value(subject);
            self.failure_policy == FailurePolicy::Fail && !is_tolerated
        })
    }

    /// The value that `key` has in the place `name` once the steps are taken.
    fn result<'a>(
        &'a self,
        object: &'a Object<'_>,
        name: &str,
        field: Field,
        key: &str,
    ) -> Option<&'a str> {
        let place = object.places().iter().position(|place| place.name == name)?;
        let step = self
            .steps
            .binary_search_by(|it| (it.place, it.field, &*it.key).cmp(&(place, field, key)));
        let change = step.ok().and_then(|index| self.steps[index].change());
        change.map_or(object.places()[place].metadata.get(field, key), |change| change.value)
    }

    /// Everything to write, the record included, ordered by place, field and key.
    pub fn changes<'a>(&'a self, settings: &'a Settings) -> Vec<Change<'a>> {
        let mut changes: Vec<_> = self.steps.iter().filter_map(Step::change).collect();
        if let Some(text) = &self.record {
            let key = settings.options.record_annotation.as_str();
            let at = changes
                .partition_point(|it| (it.place, it.field, it.key) < (0, Field::Annotations, key));
            changes.insert(
                at,
                Change { place: 0, field: Field::Annotations, key, value: text.as_deref() },
            );
        }
        changes
    }
}
