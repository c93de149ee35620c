//! Sentences about keys. Each names the cause and the fix, and fits in one of the API server's
//! warnings: where it would not, the names and values in it are shortened, and never the fix.

use std::fmt::{self, Display};

use propagator_admission::text::{Clipped, Quoted, fitted};
use propagator_admission::{LABEL_VALUE_SYNTAX, Object, limits};

use crate::decision::{
    Failure, Guard, KeyDecision, Notice, Outcome, SelectorConflict, TagHarm, TemplateOwner,
};
use crate::self_service::ANNOTATION;
use crate::settings::{Settings, Source};

/// A warning puts at most this many characters before a failure.
const LEAD: usize = 35;

impl Display for Guard {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        Reason { guard: self, width: 80 }.fmt(out)?;
        self.failure().map_or(Ok(()), |failure| write!(out, "; {failure}"))
    }
}

/// Shows a guard without the failure behind it, which gets a warning of its own.
struct Reason<'a> {
    guard: &'a Guard,
    /// Names are cut to this many characters.
    width: usize,
}

impl Display for Reason<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sentence = match self.guard {
            Guard::ImmutableTemplate => {
                "this template is immutable. New Pods get the current value when they are created"
            }
            Guard::OwnedTemplate | Guard::ForeignTemplate(TemplateOwner::Owner) => {
                "this template belongs to the object's owner. \
         New Pods get the current value when they are created"
            }
            Guard::ForeignTemplate(TemplateOwner::Terraform) => {
                "this template belongs to Terraform or OpenTofu. \
         New Pods get the current value when they are created"
            }
            Guard::ForeignTemplate(TemplateOwner::Named) => {
                "this template belongs to a tool in templateOwners. \
         New Pods get the current value when they are created"
            }
            Guard::ForeignTemplate(TemplateOwner::Restore) => {
                "a change would replace the Pods that were restored from a backup. \
         The template follows at its next rollout"
            }
            Guard::ComparedMetadata => {
                "Terraform would show it as a difference for ever. \
         The Pods get it; to have it here too, set it in the resource"
            }
            Guard::TemplateSelector => {
                "the workload's selector depends on it. \
         Recreate the workload with a selector on other keys"
            }
            Guard::CopiedAnnotations => {
                "a Rollout or Deployment overwrites its ReplicaSets' annotations. \
         Annotate the owner"
            }
            Guard::SourceUnread => {
                "a rule of higher priority may have a value, but its source failed. Repair that source"
            }
            Guard::Backfill => {
                "sync changes only the keys that it sends. Run kubectl propagate status"
            }
            Guard::AnnotationsFull => {
                "the annotations would exceed Kubernetes's 256 KiB. Remove some"
            }
            Guard::UnreadableTags => {
                "the annotation cannot be read. Write it as k=v,k=v, or for format: json as an object"
            }
            Guard::HarmfulTag(TagHarm::SharedLoadBalancer) => {
                "its load balancer is shared, and two values for one tag would stop it. Tag it in the IngressClassParams"
            }
            Guard::HarmfulTag(TagHarm::HidesOlderTags) => {
                "that would hide the tags in aws-ebs-tagger/tags. Move those to k8s-pvc-tagger/tags"
            }
            Guard::HarmfulTag(TagHarm::RefusedName) => {
                "Azure refuses a / in a tag's name. Name it as in {key: CostCenter, fromLabel: KEY}"
            }
            Guard::HarmfulTag(TagHarm::StatedByTerraform) => {
                "Terraform states this annotation, and would take any other text for drift. Add the tag there"
            }
            Guard::OwnerUnread(_) => "its owner may depend on it",
            Guard::DependentsUnread(_) => "a Service, NetworkPolicy or budget may select by it",
            Guard::Placement => {
                "the Pod's own affinity or spread constraint selects by it. Let that select on other keys"
            }
            Guard::Planned => {
                "Terraform's apply would fail if it changed now. Run kubectl propagate sync"
            }
            Guard::HeldBack(hold) => &hold.message,
            Guard::Orphan => {
                "this object has lost its owner, and the next may select by it. \
         Create the owner again, or delete the object"
            }
            Guard::NoCatchUp => {
                "catchUp is off, and this request leaves the key alone. Run kubectl propagate sync"
            }
            Guard::ControllerSelector(owner) => &format!(
                "the selector of {} depends on it. \
         Recreate the workload with a selector on other keys",
                Clipped(owner, self.width)
            ),
            Guard::Dependent(dependent) => &format!(
                "{} selects by it. Change that selector, or use sync --force",
                Clipped(dependent, self.width + "PodDisruptionBudget ".len())
            ),
        };
        out.write_str(sentence)
    }
}

impl Display for Failure {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Lookup(failure) => failure.fmt(out),
            Self::NotALabelValue { rule, key, value } => {
                let sentence = |width: usize| {
                    format!(
                        "rule \"{}\": \"{}\" cannot be the value of label \"{}\". \
                         On the source, use {LABEL_VALUE_SYNTAX}",
                        Clipped(rule, width),
                        Clipped(value, width.min(40)),
                        Clipped(key, width),
                    )
                };
                out.write_str(&fitted(LEAD, &sentence))
            }
            Self::TooManyDecisions => write!(
                out,
                "its templates would together get more keys than the limit of {}. \
                 Narrow the patterns, or set cascade: false",
                limits::DECISIONS
            ),
        }
    }
}

impl Display for Notice {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::WillReplacePods { place } => write!(
                out,
                "propagated keys change {}, and that alone will replace the Pods. \
                 Set templates: onRollout to wait for the next rollout",
                Clipped(place, 100)
            ),
            Self::UnreadableTemplate(malformed) => {
                write!(out, "{malformed}, so it is left alone. Check the paths in customKinds")
            }
            Self::UnreadForeignOwner(failure) => {
                write!(out, "nothing is copied from the owner: {failure}")
            }
            Self::UnknownOverride { key, value } => write!(
                out,
                "annotation {key} is ignored: {} is not one of its two values \
                 (true, false; fail, ignore)",
                Quoted(value)
            ),
            Self::DamagedRecord => out.write_str(
                "the record annotation is damaged and is written anew. \
                 Remove by hand any old key that it listed",
            ),
            Self::ForgedRecord { key } => write!(
                out,
                "the record annotation lists {}, which its source lacks and only a pattern such as * \
                 reaches, so that entry is dropped. If the key is stale, remove it by hand",
                Quoted(key)
            ),
            Self::NewerRecord => out.write_str(
                "the record annotation has a newer format, so nothing is pruned. \
                 Upgrade the policy",
            ),
            Self::BadChoice { from, key: Some(key) } => write!(
                out,
                "the {} chooses {} in {ANNOTATION}, which no rule offers. Remove it there",
                from.noun(),
                Quoted(key)
            ),
            Self::BadChoice { from, key: None } => write!(
                out,
                "the {}'s {ANNOTATION} is malformed, so its keys stay as they are. \
                 Write it like: env, team(Deployment Pod)",
                from.noun()
            ),
            Self::NoNamespace { rule } => write!(
                out,
                "rule {} cannot reach this kind, which has no namespace. \
                 Remove it from match.kinds",
                Quoted(rule)
            ),
            Self::NoRoomForRecord => out.write_str(
                "the record annotation would exceed Kubernetes's 256 KiB, and is not updated. \
                 Remove some annotations",
            ),
        }
    }
}

/// Shows a value in quotes and cut to a width, or the word `absent`.
struct Value<'a>(Option<&'a str>, usize);

impl Display for Value<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self(value, width) = *self;
        match value {
            Some(value) => write!(out, "\"{}\"", Clipped(value, width.min(63))),
            None => out.write_str("absent"),
        }
    }
}

impl SelectorConflict {
    /// Returns the sentence with which admission refuses the selector.
    pub fn explain(&self, settings: &Settings) -> String {
        let rule = Clipped(&settings.rules[self.rule].name, 63);
        let key = Quoted(&self.key);
        let wanted = Value(self.wanted.as_deref(), 63);
        let selector = match &self.holder {
            Some(holder) => format!("the selector of {}", Clipped(holder, 83)),
            None => "the selector".to_owned(),
        };
        format!(
            "rule {rule}: label {key} must be {wanted} on Pods, which {selector} does not allow. \
             Select on other keys"
        )
    }
}

impl KeyDecision {
    /// Says what happens to the key, and why. Returns `None` where that goes without saying.
    pub fn explain(&self, settings: &Settings, object: &Object<'_>) -> Option<String> {
        let fate = self.fate(settings, object, 100)?;
        let text = self.describe(settings, object, 100, &fate);
        Some(match self.guard().and_then(Guard::failure) {
            Some(failure) => format!("{text}; {failure}"),
            None => text,
        })
    }

    /// Says what [`Self::explain`] says within one warning, without the failed look-up behind a
    /// guard.
    pub(super) fn explain_briefly(
        &self,
        settings: &Settings,
        object: &Object<'_>,
    ) -> Option<String> {
        if matches!(self.outcome, Outcome::Settled | Outcome::Applied) {
            return None;
        }
        // Whether there is anything to say does not depend on the width.
        self.fate(settings, object, 1)?;
        let sentence = |width| {
            let fate = self.fate(settings, object, width).unwrap_or_default();
            self.describe(settings, object, width, &fate)
        };
        Some(fitted(0, &sentence))
    }

    /// Says how the key differs from what it should be, under `action: validate`.
    pub(super) fn explain_drift(&self, settings: &Settings, object: &Object<'_>) -> String {
        let sentence = |width| {
            let current = Value(self.current(object), width);
            let wanted = Value(self.wanted.as_deref(), width);
            let fate = format!(
                "is {current} but should be {wanted}. \
                 This policy only validates: action: mutate would keep it in step"
            );
            self.describe(settings, object, width, &fate)
        };
        fitted(0, &sentence)
    }

    /// Returns the part of the sentence that follows the key's name, if there is anything to say.
    fn fate(&self, settings: &Settings, object: &Object<'_>, width: usize) -> Option<String> {
        let current = Value(self.current(object), width);
        let wanted = Value(self.wanted.as_deref(), width);
        Some(match &self.outcome {
            Outcome::Held(guard) => {
                format!("stays {current}, not {wanted}: {}", Reason { guard, width })
            }
            Outcome::RefusedHold(guard) => {
                let cause: &dyn Display = match guard {
                    Guard::OwnedTemplate => &"this template belongs to the object's owner",
                    Guard::ForeignTemplate(_) => {
                        &"this template is another tool's, and its Pods would keep the value"
                    }
                    _ => &Reason { guard, width },
                };
                format!(
                    "is {current} but must be {wanted}, and cannot be corrected. \
                     Drop the key, or add a controller's account to trustedUsers. \
                     The cause: {cause}"
                )
            }
            Outcome::Restored { to, guard: Some(guard) } => {
                let restored = Value(to.as_deref(), width);
                format!("stays {restored}, not {current}: {}", Reason { guard, width })
            }
            Outcome::Overruled => format!(
                "was {current} and is now {wanted}. \
                 If a manifest has the key, drop it there: the policy sets it"
            ),
            Outcome::Refused if self.wanted.is_some() => format!(
                "is {current} but must be {wanted}. \
                 Drop the key, in any selector too: the policy sets it"
            ),
            Outcome::Refused | Outcome::Tolerated => {
                let from = self.rule.map_or(Source::Namespace, |rule| settings.rules[rule].from);
                let source = from.noun();
                format!(
                    "is {current} here, and the {source} has no value for it. Give the {source} one"
                )
            }
            _ => return None,
        })
    }

    /// Puts the rule, the key and its place before `fate`.
    fn describe(
        &self,
        settings: &Settings,
        object: &Object<'_>,
        width: usize,
        fate: &str,
    ) -> String {
        let rule = Clipped(self.rule_name(settings), width);
        let key = Clipped(&self.key, width);
        let place = Clipped(&object[self.place].name, width);
        format!("rule {rule}: {} \"{key}\" in {place} {fate}", self.field.singular())
    }
}

impl Source {
    /// Returns the word by which messages call this source.
    pub fn noun(self) -> &'static str {
        match self {
            Self::Namespace => "namespace",
            Self::Owner => "workload",
            Self::Node => "node",
            Self::Service => "Service",
            Self::Table => "namespace's row",
            Self::Parent => "parent",
            Self::Cluster => "cluster",
        }
    }
}
