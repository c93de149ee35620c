//! The order in which a decision is made: which rules are for the object, what their sources hold,
//! which rule wins each key, and what the guards allow.

use propagator_admission::targeting::{Fit, OverrideKeys, Overrides, UnknownOverride};
use propagator_admission::{LookupFailure, Metadata, Object, PlaceId, limits};

use super::attributes::Attributes;
use super::decide::{Context, Decider, has_room_for_record};
use super::decision::{Decision, Failure, Notice, RecordChange, Refusal};
use super::lookups::{Lookups, TargetingView};
use super::managed::{Managed, Noted};
use super::rejection::changes_what_we_judge;
use super::sources::{SourceState, Sources, planned_metadata};
use super::wanted::{Candidate, Level, Wanted};
use super::{exceptions, governance, guards, selectors, tags};
use crate::keys::{ENABLED, FAILURE_POLICY};
use crate::self_service;
use crate::settings::{Options, Rule, Settings, Source, Templates};

const OVERRIDES: OverrideKeys = OverrideKeys { enabled: ENABLED, failure_policy: FAILURE_POLICY };

/// Prepares to read the annotations by which `object` opts in or out.
pub(super) fn overrides<'a>(options: &'a Options, object: &'a Object<'a>) -> Overrides<'a> {
    Overrides::new(&OVERRIDES, options.opt_in, &options.allow_overrides, object.metadata())
}

/// Applies the rules to one object. The only refusals in the result are those of selectors.
pub(super) fn apply(
    settings: &Settings,
    attributes: Attributes<'_>,
    lookups: &Lookups<'_>,
) -> Decision {
    let object = attributes.object;
    let options = &settings.options;
    let mut decision = Decision::empty(settings);
    let mut overrides = overrides(options, object);
    let is_left_to_go = guards::is_being_deleted(object.is_deleting)
        && !changes_what_we_judge(settings, &attributes);
    if is_left_to_go || overrides.object_opts_out() {
        return decision;
    }

    if lookups.namespace_name().is_none() && !object.kind.is_namespace_or_node() {
        let names_the_kind =
            |rule: &&Rule| rule.r#match.kinds.iter().any(|kind| kind.fits(&object.kind));
        if let Some(rule) = settings.rules.iter().find(names_the_kind) {
            decision.notices.push(Notice::NoNamespace { rule: rule.name.clone() });
        }
    }

    let mut view = TargetingView::new(lookups);
    let mut candidates = candidates(settings, object, &mut view);
    // A rule for Pods alone still has a say in the selectors that they would come under.
    let checks_selectors =
        settings.rejects_holds() && selectors::brings_an_enforced_key(settings, &attributes);
    let has_active_rule = candidates.iter().any(|candidate| !candidate.rule.suspend);
    if !has_active_rule && !options.prune && !checks_selectors {
        return decision;
    }

    let apply_to_other =
        |other: Attributes<'_>, lookups: &Lookups<'_>| apply(settings, other, lookups);
    let sources = Sources::new(settings, attributes, lookups, &apply_to_other);
    let enabled = overrides.enabled(&mut view);
    if enabled.unwrap_or(!options.opt_in) {
        if !settings.exceptions.is_empty() {
            decision.exceptions =
                exceptions::in_force(settings, &attributes, &mut view, lookups.cache.cluster);
        }
        for candidate in candidates.iter_mut().filter(|candidate| !candidate.rule.suspend) {
            candidate.source = if decision.excepts_all_of(settings, candidate.rule) {
                SourceState::Inactive
            } else if candidate.is_certain {
                sources.state(candidate.index)
            } else {
                SourceState::Failed
            };
            if !matches!(candidate.source, SourceState::Unrelated) {
                decision.matched_rules.push(candidate.index);
            }
        }
        decide_places(settings, &attributes, lookups, view.lineage_gap, &candidates, &mut decision);
        if checks_selectors {
            let mut conflicts =
                selectors::conflicts(settings, &attributes, lookups, &decision, &apply_to_other);
            conflicts.retain(|conflict| decision.exception_for(settings, &conflict.key).is_none());
            decision.refusals.extend(conflicts.into_iter().map(Refusal::Selector));
        }
    }
    if enabled != Some(false) {
        sources.report_failures(&mut decision);
    }
    if !decision.failures.is_empty() {
        decision.failure_policy =
            overrides.failure_policy(&mut view).unwrap_or(options.failure_policy);
    }
    for UnknownOverride { key, value } in overrides.unknown {
        decision.notices.push(Notice::UnknownOverride { key, value });
    }
    decision
}

/// Returns the rules that are or may be for `object`, strongest first, without their sources yet.
/// A suspended rule always counts, because `prune` has to keep its keys.
fn candidates<'s>(
    settings: &'s Settings,
    object: &Object<'_>,
    view: &mut TargetingView<'_>,
) -> Vec<Candidate<'s>> {
    let mut candidates = Vec::with_capacity(settings.rules.len());
    for (index, rule) in settings.rules.iter().enumerate() {
        let fit = if rule.suspend { Fit::Yes } else { rule.fit(object, view) };
        if !matches!(fit, Fit::No(_)) {
            let is_certain = fit == Fit::Yes;
            candidates.push(Candidate { index, rule, source: SourceState::Inactive, is_certain });
        }
    }
    candidates
}

/// Decides the object's own metadata, then its templates, and then its record.
fn decide_places(
    settings: &Settings,
    attributes: &Attributes<'_>,
    lookups: &Lookups<'_>,
    lineage_gap: Option<&LookupFailure>,
    candidates: &[Candidate<'_>],
    decision: &mut Decision,
) {
    let object = attributes.object;
    let room = Wanted::room(candidates);
    let wanted = Wanted::resolve(settings, candidates, object, Level::Own, &room, decision);
    decision.invalid_sources = governance::invalid_sources(settings, lookups, candidates, &wanted);
    let managed = Managed::open(settings, attributes, lookups, &wanted, decision);
    let mut ours = Noted::default();
    let context = Context { settings, attributes, lookups, lineage_gap, managed: &managed };
    let mut decide = |id: PlaceId, wanted: &Wanted<'_>, decision: &mut Decision| {
        Decider::new(context, wanted, id).decide(decision, &mut ours);
    };

    note_bad_choices(settings, candidates, decision);
    decision.keys.reserve((wanted.keys.len() * object.places.len()).min(1024));
    decide(PlaceId::OWN, &wanted, decision);

    let writes_templates = settings.options.templates != Templates::Never;
    // Mostly the templates want what the object wants. Otherwise these hold what they want instead.
    let planned;
    let more_room;
    let for_templates;
    let wanted = if !object.has_templates()
        || (writes_templates && candidates.iter().all(is_same_for_templates))
    {
        &wanted
    } else {
        planned = planned_metadata(object, PlaceId::OWN, &decision.keys);
        let candidates =
            if writes_templates { cascading(candidates, &planned) } else { Vec::new() };
        note_bad_choices(settings, &candidates, decision);
        more_room = Wanted::room(&candidates);
        for_templates =
            Wanted::resolve(settings, &candidates, object, Level::Templates, &more_room, decision);
        &for_templates
    };
    if wanted.keys.len().saturating_mul(object.places.len()) > limits::DECISIONS {
        decision.keys.clear();
        decision.failures.push(Failure::TooManyDecisions);
        return;
    }
    for id in object.template_ids() {
        decide(id, wanted, decision);
    }
    if writes_templates {
        decision.notices.extend(object.unreadable.iter().cloned().map(Notice::UnreadableTemplate));
    }

    decision.joined_tags = tags::joined(attributes, &decision.keys);
    managed.close(settings, attributes, ours, decision);
    if let Some(record) = decision.record.change(&settings.options.record_annotation)
        && !has_room_for_record(object, &decision.keys, record)
    {
        decision.record = RecordChange::Keep;
        decision.notices.push(Notice::NoRoomForRecord);
    }
}

/// Whether the rule gives an object's templates the very keys that it gives the object.
fn is_same_for_templates(candidate: &Candidate<'_>) -> bool {
    let rule = candidate.rule;
    rule.suspend || (rule.cascade && rule.from != Source::Owner && !rule.self_service)
}

/// Returns the candidates that reach an object's templates. If the object has no owner, it is the
/// owner of its templates' Pods, so a rule with `from: owner` copies from its `planned` metadata.
fn cascading<'s>(candidates: &[Candidate<'s>], planned: &'s Metadata<'s>) -> Vec<Candidate<'s>> {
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
fn note_bad_choices(settings: &Settings, candidates: &[Candidate<'_>], decision: &mut Decision) {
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
