//! A plan in words. Each sentence names the cause and the fix, and with keys of a usual length
//! fits in one of the API server's warnings.

use std::fmt::{self, Display};

use super::{Failure, Guard, Notice, Outcome, SelectorConflict, Step};
use crate::keys::LABEL_VALUE_SYNTAX;
use crate::limits;
use crate::object::Object;
use crate::settings::{Settings, Source};
use crate::text::{Clipped, Quoted};

impl Display for Guard {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        Reason(self).fmt(out)?;
        self.failure().map_or(Ok(()), |failure| write!(out, "; {failure}"))
    }
}

/// A guard without the failure behind it. Together they would not fit in one warning.
struct Reason<'a>(&'a Guard);

impl Display for Reason<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self.0 {
            Guard::ImmutableTemplate => "this template is immutable. New Pods get the current value when they are created",
            Guard::OwnedTemplate => "this template belongs to the object's owner. New Pods get the current value when they are created",
            Guard::TemplateSelector => "the workload's selector depends on it. Recreate the workload with a selector on other keys",
            Guard::CopiedAnnotations => "a Rollout or Deployment overwrites its ReplicaSets' annotations. Annotate the owner",
            Guard::SourceUnread => "a stronger rule may have a value, but its source failed. Repair that source",
            Guard::Backfill => "a backfill changes only the keys that it sends. Run kubectl propagate status",
            Guard::AnnotationsFull => "the annotations would exceed Kubernetes's 256 KiB. Remove some",
            Guard::ControllerSelector(owner) => {
                let owner = Clipped(owner, 80);
                return write!(out, "the selector of {owner} depends on it. Recreate the workload with a selector on other keys");
            }
            Guard::OwnerUnread(_) => "its owner may depend on it",
            Guard::ServicesUnread(_) => "a Service may select Pods by it",
            Guard::Orphan => "the workload that adopts this orphan may depend on it. Create that workload, or delete the orphan",
            Guard::NoCatchUp => "catchUp is off, and this request leaves the key alone. Run kubectl propagate sync",
            Guard::Service(name) => {
                return write!(out, "Service {} selects Pods by it. Let that Service select on other keys", Clipped(name, 63));
            }
            Guard::Dependent(dependent) => return write!(out, "{dependent} selects Pods by it. Change that selector, or use --force"),
        })
    }
}

impl Display for Failure {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Lookup(failure) => failure.fmt(out),
            Self::NotALabelValue { rule, key, value } => {
                let (rule, key, value) = (Quoted(rule), Quoted(key), Clipped(value, 40));
                write!(
                    out,
                    "rule {rule}: \"{value}\" cannot be the value of label {key}. On the source, use {LABEL_VALUE_SYNTAX}"
                )
            }
            Self::TooManyDecisions => write!(
                out,
                "keys times templates exceed the limit of {}. Narrow the patterns, or set cascade: false",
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
                "propagated keys change {place}, and that alone will replace the Pods. Set templates: onRollout to wait for the next rollout"
            ),
            Self::UnreadableTemplate(malformed) => write!(out, "{malformed}, so it is left alone. Check the paths in customKinds"),
            Self::UnreadForeignOwner(failure) => write!(out, "nothing is copied from the owner: {failure}"),
            Self::UnknownOverride { key, value } => write!(
                out,
                "annotation {key} is ignored: {} is not one of its two values (true, false; fail, ignore)",
                Quoted(value)
            ),
            Self::DamagedRecord => out.write_str("the record annotation is damaged and is written anew. Remove by hand any old key that it listed"),
            Self::NewerRecord => out.write_str("the record annotation has a newer format, so nothing is pruned. Upgrade the policy"),
            Self::NoRoomForRecord => out.write_str("the record annotation would exceed Kubernetes's 256 KiB, and is not updated. Remove some annotations"),
        }
    }
}

/// A value in quotes, or `absent`.
struct Value<'a>(Option<&'a str>);

impl Display for Value<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            Some(value) => write!(out, "\"{}\"", Clipped(value, 63)),
            None => out.write_str("absent"),
        }
    }
}

impl SelectorConflict {
    pub fn explain(&self, settings: &Settings) -> String {
        let (rule, key) = (Clipped(&settings.rules[self.rule].name, 63), Quoted(&self.key));
        let (wanted, whose) = (Value(self.wanted.as_deref()), self.service.as_ref());
        format!(
            "rule {rule}: label {key} must be {wanted} on Pods, which the selector{}{} does not allow. Select on other keys",
            if whose.is_some() { " of Service " } else { "" },
            Clipped(whose.map_or("", String::as_str), 63),
        )
    }
}

impl Step {
    /// What happens to the key, and why. `None` where that goes without saying.
    pub fn explain(&self, settings: &Settings, object: &Object<'_>) -> Option<String> {
        let text = self.explain_briefly(settings, object)?;
        Some(match self.guard().and_then(Guard::failure) {
            Some(failure) => format!("{text}; {failure}"),
            None => text,
        })
    }

    /// The same without the failed look-up behind a guard.
    pub(crate) fn explain_briefly(
        &self,
        settings: &Settings,
        object: &Object<'_>,
    ) -> Option<String> {
        let (current, wanted) = (Value(self.current(object)), Value(self.wanted.as_deref()));
        let source = || match self.rule.map(|rule| settings.rules[rule].from) {
            Some(Source::Owner) => "workload",
            Some(Source::Node) => "node",
            Some(Source::Service) => "Service",
            _ => "namespace",
        };
        let what = match &self.outcome {
            Outcome::Held(guard) => format!("stays {current}, not {wanted}: {}", Reason(guard)),
            Outcome::RefusedHold(guard) => {
                let cause = match guard {
                    Guard::OwnedTemplate => {
                        "this template belongs to the object's owner".to_owned()
                    }
                    _ => Reason(guard).to_string(),
                };
                format!(
                    "is {current} but must be {wanted}, and cannot be corrected. Drop the key, or add a controller's account to trustedUsers. The cause: {cause}"
                )
            }
            Outcome::Restored { to, guard: Some(guard) } => {
                format!("stays {}, not {current}: {}", Value(to.as_deref()), Reason(guard))
            }
            Outcome::Overruled => format!(
                "was {current} and is now {wanted}. If a manifest has the key, drop it there: the policy sets it"
            ),
            Outcome::Refused if self.wanted.is_some() => {
                format!(
                    "is {current} but must be {wanted}. Drop the key, in any selector too: the policy sets it"
                )
            }
            Outcome::Refused | Outcome::Tolerated => {
                format!(
                    "is {current} here, and the {0} has no value for it. Give the {0} one",
                    source()
                )
            }
            _ => return None,
        };
        Some(self.describe(settings, object, &what))
    }

    pub(crate) fn describe(&self, settings: &Settings, object: &Object<'_>, what: &str) -> String {
        let (rule, place) =
            (Clipped(self.rule_name(settings), 63), &object.places()[self.place].name);
        format!(
            "rule {rule}: {} {} in {} {what}",
            self.field.singular(),
            Quoted(&self.key),
            Clipped(place, 100)
        )
    }

    /// For `action: validate`.
    pub(crate) fn explain_drift(&self, settings: &Settings, object: &Object<'_>) -> String {
        let (current, wanted) = (Value(self.current(object)), Value(self.wanted.as_deref()));
        self.describe(
            settings,
            object,
            &format!("is {current} but should be {wanted}. This policy only validates: action: mutate would keep it in step"),
        )
    }
}
