//! What a plan means for the user: a rejection, or warnings.

use crate::limits;
use crate::object::Object;
use crate::plan::{Guard, Notice, Occasion, Outcome, Plan, Step, Subject, User, guards, selectors};
use crate::settings::{Action, Settings};
use crate::text::Clipped;

/// Enough to act on, and short enough to read.
const MOST_REASONS: usize = 8;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Rejection {
    pub message: String,
}

/// Why admission refuses the subject, if it does.
#[inline(never)]
pub fn rejection(settings: &Settings, subject: &Subject<'_>, plan: &Plan) -> Option<Rejection> {
    let object = subject.object;
    let mut reasons: Vec<String> = Vec::new();
    reasons.extend(plan.blocking_failures(subject).map(ToString::to_string));
    let refused = plan
        .steps
        .iter()
        .filter(|step| matches!(step.outcome, Outcome::Refused | Outcome::RefusedHold(_)));
    reasons.extend(refused.filter_map(|step| step.explain(settings, object)));
    reasons.extend(plan.selector_conflicts.iter().map(|conflict| conflict.explain(settings)));
    // An owner is taken for a controller, which cannot read a rejection.
    let is_spared = subject.user == User::Trusted
        || (subject.controller().is_some() && !matches!(subject.occasion, Occasion::Audit));
    if !is_spared {
        reasons.extend(drift(settings, plan).map(|step| step.explain_drift(settings, object)));
    }
    if reasons.is_empty()
        || guards::must_not_reject(subject.old().is_some(), || {
            changes_a_named_key(settings, subject)
                || selectors::selects_on_an_enforced_key(settings, subject)
                || plan.steps.iter().any(|step| matches!(step.outcome, Outcome::RefusedHold(_)))
        })
    {
        return None;
    }
    if reasons.len() > MOST_REASONS {
        let more = reasons.split_off(MOST_REASONS).len();
        reasons.push(format!("and {more} more"));
    }
    Some(Rejection { message: reasons.join("; ") })
}

/// What `action: validate` objects to.
fn drift<'p>(settings: &Settings, plan: &'p Plan) -> impl Iterator<Item = &'p Step> {
    let steps = if settings.options.action == Action::Validate { &plan.steps[..] } else { &[] };
    steps.iter().filter(|step| step.place == 0 && step.change().is_some())
}

fn changes_a_named_key(settings: &Settings, subject: &Subject<'_>) -> bool {
    let nothing = Default::default();
    subject.object.places().iter().enumerate().any(|(index, place)| {
        let old = subject.old().and_then(|old| old.place_like(&place.name, index));
        let keys = old.map_or(&nothing, |old| &old.metadata).differing_keys(&place.metadata);
        keys.into_iter().any(|(field, key)| {
            !settings.is_record(field, key)
                && !subject.is_rolled_back(index, field)
                && settings.entries_for(field, key).any(|(rule, _)| !rule.suspend)
        })
    })
}

/// The warnings of an admitted object, within what the API server passes on.
pub fn warnings(settings: &Settings, object: &Object<'_>, plan: &Plan) -> Vec<String> {
    let mutates = settings.options.action == Action::Mutate;
    let mut warnings = Warnings::default();
    for failure in &plan.failures {
        warnings.add(|| format!("not all keys were propagated: {failure}"));
    }
    for notice in &plan.notices {
        if mutates || !matches!(notice, Notice::WillReplacePods { .. }) {
            warnings.add(|| notice.to_string());
        }
    }
    for step in drift(settings, plan) {
        warnings.add(|| step.explain_drift(settings, object));
    }
    let mut causes = Vec::new();
    for step in
        plan.steps.iter().filter(|step| mutates || (step.place == 0 && step.change().is_none()))
    {
        let Some(text) = step.explain_briefly(settings, object) else { continue };
        warnings.add(|| text);
        if let Some(cause) = step.guard().and_then(Guard::failure).filter(|it| !causes.contains(it))
        {
            causes.push(cause);
        }
    }
    for cause in causes {
        warnings.add(|| cause.to_string());
    }
    warnings.finish()
}

#[derive(Default)]
pub(super) struct Warnings {
    kept: Vec<String>,
    characters: usize,
    dropped: usize,
}

impl Warnings {
    pub fn add(&mut self, text: impl FnOnce() -> String) {
        // Room is left for one more of full length, and for the count of the rest.
        if self.characters + 2 * limits::WARNING_CHARS > limits::ALL_WARNINGS_CHARS {
            self.dropped += 1;
            return;
        }
        let text = Clipped(&text(), limits::WARNING_CHARS).to_string();
        self.characters += text.chars().count();
        self.kept.push(text);
    }

    pub fn finish(mut self) -> Vec<String> {
        if self.dropped > 0 {
            self.kept.push(format!(
                "and {} more: kubectl propagate preview shows them all",
                self.dropped
            ));
        }
        self.kept
    }
}
