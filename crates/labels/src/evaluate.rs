//! The order in which a decision is made.

use propagator_admission::targeting::UnknownOverride;
use propagator_admission::{Cluster, Metadata, PlaceId, limits};

use crate::attributes::{Attributes, Operation, Sender};
use crate::decision::{Decision, Failure, Notice, Refusal, planned_metadata};
use crate::desire::{self, Candidate, Level, SourceState, Sources, Wanted};
use crate::goal::{Goal, Removal};
use crate::guard::{Context, checks};
use crate::lookups::{Lookups, NamespaceCache, TargetingView};
use crate::places::Places;
use crate::record::{self, Records};
use crate::select::{self, Selected};
use crate::settings::{Action, Rule, Settings, Templates};
use crate::verdict::{self, selectors};
use crate::{tags, writers};

/// Decides what becomes of one object. It never fails: what could not be read is part of the result.
pub fn evaluate(
    settings: &Settings,
    attributes: Attributes<'_>,
    cluster: &dyn Cluster,
) -> Decision {
    evaluate_for(None, Goal::Propagate, settings, attributes, cluster)
}

/// Does what [`evaluate`] does for a stored object, and makes the values ours that are right already.
pub fn adopt(settings: &Settings, attributes: Attributes<'_>, cluster: &dyn Cluster) -> Decision {
    evaluate_for(None, Goal::Adopt, settings, attributes, cluster)
}

/// Does what [`evaluate`] does, and also asks whether `sender` may choose a Namespace's labels.
pub fn evaluate_as(
    sender: Option<&Sender<'_>>,
    settings: &Settings,
    attributes: Attributes<'_>,
    cluster: &dyn Cluster,
) -> Decision {
    let decision = evaluate_for(sender, Goal::Propagate, settings, attributes, cluster);
    let may_fill_in = matches!(attributes.operation, Operation::Create)
        && settings.options.action == Action::Mutate
        && !decision.refusals.is_empty();
    let Some(chooser) = sender.filter(|_| may_fill_in) else { return decision };
    let filled_in = verdict::namespace::only_choices(settings, chooser, &decision);
    if filled_in.is_empty() {
        return decision;
    }
    let mut namespace = attributes.object.clone();
    for (key, value) in &filled_in {
        namespace.places[PlaceId::OWN.0].metadata.labels.set(key, Some(value));
    }
    let filled = Attributes { object: &namespace, ..attributes };
    Decision { filled_in, ..evaluate_for(sender, Goal::Propagate, settings, filled, cluster) }
}

fn evaluate_for(
    sender: Option<&Sender<'_>>,
    goal: Goal<'_>,
    settings: &Settings,
    attributes: Attributes<'_>,
    cluster: &dyn Cluster,
) -> Decision {
    let cache = NamespaceCache::new(cluster);
    let lookups = Lookups::new(attributes, &cache);
    let mut decision = pursue(goal, settings, attributes, &lookups);
    if !settings.namespace_labels.is_empty() && attributes.object.kind.is("", "Namespace") {
        let apply_to_other =
            |other: Attributes<'_>, lookups: &Lookups<'_>| apply(settings, other, lookups);
        verdict::namespace::judge(
            settings,
            &attributes,
            sender,
            &lookups,
            &apply_to_other,
            &mut decision,
        );
    }
    decision.refusals = verdict::refusals(settings, &attributes, &decision);
    decision
}

/// Decides what `remove` does to a stored object. No rule has a say, and every guard holds.
pub fn take_back(
    removal: &Removal,
    settings: &Settings,
    attributes: Attributes<'_>,
    cluster: &dyn Cluster,
) -> Decision {
    let mut decision = Decision::empty(settings);
    let object = attributes.object;
    if checks::is_being_deleted(object.is_deleting) {
        return decision;
    }
    let cache = NamespaceCache::new(cluster);
    let lookups = &Lookups::new(attributes, &cache);
    let is_copy = writers::has_copied_annotations(&settings.projection, &attributes);
    let still_copied = is_copy.then(|| left_on_owner(removal, settings, attributes, lookups));
    // An operator's workload has no record, so what the rules would write is all that we know of it.
    let propagated =
        writers::is_operated(settings, &attributes).then(|| apply(settings, attributes, lookups));
    let wanted = propagated.as_ref().map(Wanted::decided_by).unwrap_or_default();

    let records = Records::open(settings, &attributes, &wanted, &mut decision);
    let goal = Goal::TakeBack(removal);
    let context = Context { lookups, lineage_gap: None, goal, still_copied: still_copied.as_ref() };
    let mut places = Places::new(&records, context);
    for id in object.place_ids() {
        places.decide(id, &wanted, &mut decision);
    }
    decision.joined_tags = tags::joined(&attributes, &decision.keys);
    let has_a_record =
        |owner: &Metadata<'_>| owner.annotations.get(&settings.options.record_annotation).is_some();
    places.new_records.finish_removal(
        removal,
        still_copied.as_ref().is_some_and(has_a_record),
        &mut decision,
    );
    decision
}

/// Returns the metadata that a ReplicaSet's Deployment has once `remove` is done with it.
fn left_on_owner(
    removal: &Removal,
    settings: &Settings,
    attributes: Attributes<'_>,
    lookups: &Lookups<'_>,
) -> Metadata<'static> {
    let owner = match lookups.controller() {
        Some(Ok(owner)) => owner,
        // Nobody can tell what an unread owner has, so every copy may still be its own.
        Some(Err(_)) => return attributes.object.metadata().clone().into_owned(),
        None => return Metadata::default(),
    };
    let of_owner = Attributes { object: owner, ..attributes };
    let decision = take_back(removal, settings, of_owner, lookups.cache.cluster);
    let mut left = decision.planned_metadata(owner);
    for record in decision.records.iter().filter(|record| !record.place.is_template()) {
        left.annotations.set(&settings.options.record_annotation, record.text.as_deref());
    }
    left.into_owned()
}

/// Applies the rules to one object. The only refusals in the result are those of selectors and records.
pub(crate) fn apply(
    settings: &Settings,
    attributes: Attributes<'_>,
    lookups: &Lookups<'_>,
) -> Decision {
    pursue(Goal::Propagate, settings, attributes, lookups)
}

fn pursue(
    goal: Goal<'_>,
    settings: &Settings,
    attributes: Attributes<'_>,
    lookups: &Lookups<'_>,
) -> Decision {
    let object = attributes.object;
    let options = &settings.options;
    let mut decision = Decision::empty(settings);
    let mut overrides = select::overrides(options, object);
    let is_left_to_go = checks::is_being_deleted(object.is_deleting)
        && !verdict::changes_what_we_judge(settings, &attributes);
    if is_left_to_go || overrides.object_opts_out() {
        leave_alone(settings, &attributes, &mut decision);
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
    let selected = select::rules(settings, object, &mut view);
    // A rule for Pods alone still has a say in the selectors that they would come under.
    let checks_selectors =
        settings.rejects_holds() && selectors::brings_an_enforced_key(settings, &attributes);
    let has_active_rule = selected.iter().any(|selected| !selected.rule.suspend);
    let has_a_record = object
        .places()
        .iter()
        .any(|place| place.metadata.annotations.get(&options.record_annotation).is_some());
    if !has_active_rule && !settings.may_undo() && !checks_selectors && !has_a_record {
        return decision;
    }

    let apply_to_other =
        |other: Attributes<'_>, lookups: &Lookups<'_>| apply(settings, other, lookups);
    let sources = Sources::new(settings, attributes, lookups, &apply_to_other);
    let enabled = overrides.enabled(&mut view);
    if enabled.unwrap_or(!options.opt_in) {
        decision.exceptions =
            select::exceptions(settings, &attributes, &mut view, lookups.cache.cluster);
        let candidates = with_sources(settings, &selected, &sources, &mut decision);
        let context = Context { lookups, lineage_gap: view.lineage_gap, goal, still_copied: None };
        decide_places(settings, &attributes, context, &candidates, &mut decision);
        if checks_selectors {
            let mut conflicts =
                selectors::conflicts(settings, &attributes, lookups, &decision, &apply_to_other);
            conflicts.retain(|conflict| decision.exception_for(settings, &conflict.key).is_none());
            decision.refusals.extend(conflicts.into_iter().map(Refusal::Selector));
        }
    } else {
        leave_alone(settings, &attributes, &mut decision);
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

/// No key changes. The record is checked all the same, because the object may be served later.
fn leave_alone(settings: &Settings, attributes: &Attributes<'_>, decision: &mut Decision) {
    let is_namespace = attributes.object.kind.is("", "Namespace");
    if attributes.is_request() && (settings.has_bare_pattern() || is_namespace) {
        let records = Records::open(settings, attributes, &Wanted::default(), decision);
        record::without_forged_keys(&records, decision);
    }
}

/// Reads the source of each selected rule that has anything to do.
fn with_sources<'s>(
    settings: &Settings,
    selected: &[Selected<'s>],
    sources: &'s Sources<'_>,
    decision: &mut Decision,
) -> Vec<Candidate<'s>> {
    let mut candidates = Vec::with_capacity(selected.len());
    for &Selected { index, rule, is_certain } in selected {
        let source = if rule.suspend || decision.excepts_all_of(settings, rule) {
            SourceState::Inactive
        } else if is_certain {
            sources.state(index)
        } else {
            SourceState::Failed
        };
        if !rule.suspend && !matches!(source, SourceState::Unrelated) {
            decision.matched_rules.push(index);
        }
        candidates.push(Candidate { index, rule, source, is_certain });
    }
    candidates
}

/// Decides the object's own metadata, then its templates, and then its records.
fn decide_places(
    settings: &Settings,
    attributes: &Attributes<'_>,
    context: Context<'_>,
    candidates: &[Candidate<'_>],
    decision: &mut Decision,
) {
    let object = attributes.object;
    let wanted = Wanted::resolve(settings, candidates, object, Level::Own, decision);
    decision.invalid_sources =
        desire::invalid_sources(settings, context.lookups, candidates, &wanted);
    desire::note_bad_choices(settings, candidates, decision);
    let records = Records::open(settings, attributes, &wanted, decision);
    let mut places = Places::new(&records, context);
    decision.keys.reserve((wanted.keys.len() * object.places.len()).min(1024));
    places.decide(PlaceId::OWN, &wanted, decision);

    let writes_templates = settings.options.templates != Templates::Never;
    // Mostly the templates want what the object wants. Otherwise these hold what they want instead.
    let planned;
    let for_templates;
    let wanted = if !object.has_templates()
        || (writes_templates && candidates.iter().all(desire::is_same_for_templates))
    {
        &wanted
    } else {
        planned = planned_metadata(object, PlaceId::OWN, &decision.keys);
        let candidates =
            if writes_templates { desire::cascading(candidates, &planned) } else { Vec::new() };
        desire::note_bad_choices(settings, &candidates, decision);
        for_templates = Wanted::resolve(settings, &candidates, object, Level::Templates, decision);
        &for_templates
    };
    if wanted.keys.len().saturating_mul(object.places.len()) > limits::DECISIONS {
        decision.keys.clear();
        decision.failures.push(Failure::TooManyDecisions);
        return;
    }
    for id in object.template_ids() {
        places.decide(id, wanted, decision);
    }
    if writes_templates {
        decision.notices.extend(object.unreadable.iter().cloned().map(Notice::UnreadableTemplate));
    }
    decision.joined_tags = tags::joined(attributes, &decision.keys);
    places.new_records.finish(decision);
}
