//! The rules that have a say in an object's templates, and the choices that their sources make.

use propagator_admission::Metadata;

use super::sources::SourceState;
use super::wanted::Candidate;
use crate::decision::{Decision, Notice};
use crate::self_service;
use crate::settings::{Settings, Source};

/// Whether the rule gives an object's templates the very keys that it gives the object.
pub(crate) fn is_same_for_templates(candidate: &Candidate<'_>) -> bool {
    let rule = candidate.rule;
    rule.suspend || (rule.cascade && rule.from != Source::Owner && !rule.self_service)
}

/// Returns the candidates that reach an object's templates. If the object has no owner, it is the
/// owner of its templates' Pods, so a rule with `from: owner` copies from its `planned` metadata.
pub(crate) fn cascading<'s>(
    candidates: &[Candidate<'s>],
    planned: &'s Metadata<'s>,
) -> Vec<Candidate<'s>> {
    let mut cascading = candidates.to_vec();
    cascading.retain(|candidate| candidate.rule.suspend || candidate.rule.cascade);
    for candidate in &mut cascading {
        if candidate.rule.from == Source::Owner
            && matches!(candidate.source, SourceState::Unrelated)
        {
            candidate.source = SourceState::Read(planned);
        }
    }
    cascading
}

/// Warns once for each source whose self-service annotation is malformed, or chooses a key that no
/// rule offers.
pub(crate) fn note_bad_choices(
    settings: &Settings,
    candidates: &[Candidate<'_>],
    decision: &mut Decision,
) {
    for candidate in candidates.iter().filter(|candidate| candidate.rule.self_service) {
        let from = candidate.rule.from;
        let mut key = None;
        if let Some(choices) = self_service::choices(candidate.choice()) {
            let Some(bad) = choices.iter().find(|choice| !is_offered(settings, from, choice.key))
            else {
                continue;
            };
            key = Some(bad.key.to_owned());
        }
        let is_for_this_source = |notice: &Notice| match notice {
            Notice::BadChoice { from: other, .. } => *other == from,
            _ => false,
        };
        if !decision.notices.iter().any(is_for_this_source) {
            decision.notices.push(Notice::BadChoice { from, key });
        }
    }
}

/// Whether some self-service rule lets the source `from` choose `key`.
fn is_offered(settings: &Settings, from: Source, key: &str) -> bool {
    let mut rules = settings.rules.iter().filter(|rule| rule.self_service && rule.from == from);
    rules.any(|rule| rule.entries.iter().any(|entry| entry.is_chosen_as(key)))
}
