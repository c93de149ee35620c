//! The order in which a decision is made: which rules are for the object, what their sources hold,
//! which rule wins each key, and what the guards allow.

use propagator_admission::targeting::{Fit, OverrideKeys, Overrides, UnknownOverride};
use propagator_admission::{LookupFailure, PlaceId, limits};

use super::attributes::Attributes;
use super::decide::{Context, Decider, has_room_for_record};
use super::decision::{Decision, Failure, Notice, RecordChange, Refusal};
use super::lookups::{Lookups, TargetingView};
use super::managed::{Managed, Noted};
use super::rejection::changes_what_we_judge;
use super::sources::{SourceState, Sources, planned_metadata};
use super::wanted::{Candidate, Wanted};
use super::{guards, selectors};
use crate::self_service;
use crate::settings::{Rule, Settings, Source, Templates};

pub(super) const OVERRIDES: OverrideKeys =
    OverrideKeys { enabled: crate::keys::ENABLED, failure_policy: crate::keys::FAILURE_POLICY };

/// A decision whose only refusals so far are those of selectors.
pub(super) fn apply(
    settings: &Settings,
    attributes: Attributes<'_>,
    lookups: &Lookups<'_>,
) -> Decision {
    let (object, options) = (attributes.object, &settings.options);
    let mut decision = Decision::empty(settings);
    let mut overrides =
        Overrides::new(&OVERRIDES, options.opt_in, &options.allow_overrides, object.metadata());
    let is_left_to_go = guards::is_being_deleted(object.is_deleting)
        && !changes_what_we_judge(settings, &attributes);
    if is_left_to_go || overrides.object_opts_out() {
        return decision;
    }

    if lookups.namespace_name().is_none() && !object.kind.takes_only_constants() {
        let naming = settings
            .rules
            .iter()
            .find(|rule| rule.r#match.kinds.iter().any(|kind| kind.fits(&object.kind)));
        decision.notices.extend(naming.map(|rule| Notice::NoNamespace { rule: rule.name.clone() }));
    }

    let mut view = TargetingView::new(lookups);
    let mut candidates = Vec::with_capacity(settings.rules.len());
    for (index, rule) in settings.rules.iter().enumerate() {
        let fit = if rule.suspend { Fit::Yes } else { rule.fit(object, &mut view) };
        if !matches!(fit, Fit::No(_)) {
            candidates.push(Candidate {
                index,
                rule,
                source: SourceState::Inactive,
                is_certain: fit == Fit::Yes,
            });
        }
    }
    // A rule for Pods alone still has a say in the selectors that they would come under.
    let checks_selectors =
        settings.rejects_holds() && selectors::brings_an_enforced_key(settings, &attributes);
    if candidates.iter().all(|it| it.rule.suspend) && !options.prune && !checks_selectors {
        return decision;
    }

    let apply_to_other =
        |other: Attributes<'_>, lookups: &Lookups<'_>| apply(settings, other, lookups);
    let sources = Sources::new(settings, attributes, lookups, &apply_to_other);
    let enabled = overrides.enabled(&mut view);
    if enabled.unwrap_or(!options.opt_in) {
        for candidate in candidates.iter_mut().filter(|it| !it.rule.suspend) {
            candidate.source = if candidate.is_certain {
                sources.state(candidate.rule)
            } else {
                SourceState::Failed
            };
            if !matches!(candidate.source, SourceState::Unrelated) {
                decision.matched_rules.push(candidate.index);
            }
        }
        decide_places(settings, &attributes, lookups, view.lineage_gap, &candidates, &mut decision);
        if checks_selectors {
            let conflicts =
                selectors::conflicts(settings, &attributes, lookups, &decision, &apply_to_other);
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

#[inline(never)]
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
    let wanted = Wanted::resolve(&settings.options, candidates, (object, false), &room, decision);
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
    let is_same_for_templates = |candidate: &Candidate<'_>| {
        candidate.rule.suspend
            || (candidate.rule.cascade
                && candidate.rule.from != Source::Owner
                && !candidate.rule.self_service)
    };
    let (planned, more_room, for_templates);
    let wanted = if !object.has_templates()
        || (writes_templates && candidates.iter().all(is_same_for_templates))
    {
        &wanted
    } else {
        planned = planned_metadata(object, PlaceId::OWN, &decision.keys);
        let mut candidates: Vec<Candidate<'_>> = candidates.to_vec();
        candidates.retain(|candidate| {
            writes_templates && (candidate.rule.suspend || candidate.rule.cascade)
        });
        for candidate in
            candidates.iter_mut().filter(|candidate| candidate.rule.from == Source::Owner)
        {
            if matches!(candidate.source, SourceState::Unrelated) {
                candidate.source = SourceState::Read(&planned);
            }
        }
        note_bad_choices(settings, &candidates, decision);
        more_room = Wanted::room(&candidates);
        for_templates =
            Wanted::resolve(&settings.options, &candidates, (object, true), &more_room, decision);
        &for_templates
    };
    if wanted.keys.len().saturating_mul(object.places.len()) > limits::DECISIONS {
        decision.keys.clear();
        return decision.failures.push(Failure::TooManyDecisions);
    }
    for id in object.template_ids() {
        decide(id, wanted, decision);
    }
    if writes_templates {
        decision.notices.extend(object.unreadable.iter().cloned().map(Notice::UnreadableTemplate));
    }

    managed.close(settings, attributes, ours, decision);
    if let Some(record) = decision.record.change(&settings.options.record_annotation)
        && !has_room_for_record(object, &decision.keys, record)
    {
        decision.record = RecordChange::Keep;
        decision.notices.push(Notice::NoRoomForRecord);
    }
}

#[inline(never)]
fn note_bad_choices(settings: &Settings, candidates: &[Candidate<'_>], decision: &mut Decision) {
    for candidate in candidates.iter().filter(|it| it.rule.self_service) {
        let from = candidate.rule.from;
        let offers = |rule: &Rule, key| {
            rule.self_service
                && rule.from == from
                && rule.entries.iter().any(|it| it.is_chosen_as(key))
        };
        let key = match self_service::choices(candidate.choice()) {
            Some(choices) => match choices
                .iter()
                .find(|it| !settings.rules.iter().any(|rule| offers(rule, it.key)))
            {
                Some(choice) => Some(choice.key.to_owned()),
                None => continue,
            },
            None => None,
        };
        if !decision
            .notices
            .iter()
            .any(|it| matches!(it, Notice::BadChoice { from: other, .. } if *other == from))
        {
            decision.notices.push(Notice::BadChoice { from, key });
        }
    }
}
