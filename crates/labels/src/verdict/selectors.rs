//! Carries out `onHeld: reject` for what shows only later. Pods come from a trusted controller,
//! which is never refused. So a selector that would hold a wrong value on them is refused when it
//! arrives.

use std::collections::BTreeSet;
use std::sync::Arc;

use propagator_admission::object::Selection;
use propagator_admission::targeting::Fit;
use propagator_admission::{Field, GroupKind, Metadata, Object, PlaceId, Selector};

use crate::attributes::{Attributes, Operation, User};
use crate::decision::{Decision, Guard, Outcome, SelectorConflict, planned_metadata};
use crate::desire::{Candidate, Level, Sources, Want, Wanted};
use crate::lookups::{ApplyToOther, Lineage, Lookups, TargetingView};
use crate::settings::{OnConflict, Settings, Source};

/// Returns the object's selector, if the request creates or changes it.
fn new_selection<'a>(attributes: &Attributes<'a>) -> Option<&'a Selection> {
    let selection = attributes.object.template_selection();
    attributes.old().is_none_or(|old| old.template_selection() != selection).then_some(selection)
}

/// Whether the request changes the affinities or spread constraints in a template, outside a rollback.
fn has_new_placement(attributes: &Attributes<'_>, place: PlaceId) -> bool {
    let placement = &attributes.object[place].placement;
    attributes.old_place(place).is_none_or(|old| old.placement != *placement)
        && !attributes.is_rolled_back(place, Field::Labels)
}

/// Whether the request puts the label `key` into the template `place`, outside a rollback.
fn is_set_in(attributes: &Attributes<'_>, place: PlaceId, key: &str) -> bool {
    let value = attributes.object[place].metadata.labels.get(key);
    let old_value = attributes.old_place(place).and_then(|old| old.metadata.labels.get(key));
    value.is_some() && value != old_value && !attributes.is_rolled_back(place, Field::Labels)
}

/// Whether the request brings a selector on a key that a rule with `onHeld: reject` covers.
pub(crate) fn selects_on_an_enforced_key(settings: &Settings, attributes: &Attributes<'_>) -> bool {
    let object = attributes.object;
    if !object.has_templates() && !object.kind.is_a_dependent() {
        return false;
    }
    let own = match new_selection(attributes) {
        Some(Selection::Known(selector)) => Some(selector),
        _ => None,
    };
    let placed_anew = object.template_ids().filter(|place| has_new_placement(attributes, *place));
    let selectors = placed_anew.flat_map(|place| &object[place].placement).chain(own);
    selectors.flat_map(Selector::keys).any(|key| settings.enforces_label(key))
}

/// Whether there is anything to check: such a selector, or such a key in a template.
pub(crate) fn brings_an_enforced_key(settings: &Settings, attributes: &Attributes<'_>) -> bool {
    let sets_one = |place: PlaceId| {
        let mut labels = attributes.object[place].metadata.labels.iter();
        labels.any(|(key, _)| settings.enforces_label(key) && is_set_in(attributes, place, key))
    };
    attributes.may_be_refused()
        && (selects_on_an_enforced_key(settings, attributes)
            || attributes.object.template_ids().any(sets_one))
}

/// Returns the enforced labels that the object's selectors, or another's, would keep from Pods.
pub(crate) fn conflicts(
    settings: &Settings,
    attributes: &Attributes<'_>,
    lookups: &Lookups<'_>,
    decision: &Decision,
    apply: ApplyToOther<'_>,
) -> Vec<SelectorConflict> {
    if attributes.object.kind.is_a_dependent() {
        of_dependent(settings, attributes, lookups, apply)
    } else {
        of_workload(settings, attributes, lookups, decision, apply)
    }
}

/// Evaluates a Pod of each template, as its controller would create it, and sees what is held there.
fn of_workload(
    settings: &Settings,
    attributes: &Attributes<'_>,
    lookups: &Lookups<'_>,
    decision: &Decision,
    apply: ApplyToOther<'_>,
) -> Vec<SelectorConflict> {
    let object = attributes.object;
    let has_new_selector = new_selection(attributes).is_some();
    let workload = Arc::new(as_stored(settings, object, decision));
    let mut conflicts = BTreeSet::new();
    for place in object.template_ids().filter(|place| object[*place].is_selected) {
        let (mut pod, lineage) = pod_of(&workload, workload[place].metadata.clone(), lookups);
        pod.places[PlaceId::OWN.0].placement.clone_from(&object[place].placement);
        let creation = Attributes {
            object: &pod,
            operation: Operation::Create,
            user: User::Trusted,
            ..*attributes
        };
        let lookups = Lookups::new(creation, lookups.cache).with_lineage(lineage);
        for step in apply(creation, &lookups).keys {
            let Some(rule) = step.rule.filter(|rule| settings.rules[*rule].rejects_holds()) else {
                continue;
            };
            let is_set = is_set_in(attributes, place, &step.key);
            let holder = match step.outcome {
                Outcome::Held(Guard::ControllerSelector(_)) if is_set || has_new_selector => None,
                Outcome::Held(Guard::Placement)
                    if is_set || has_new_placement(attributes, place) =>
                {
                    None
                }
                Outcome::Held(Guard::Dependent(holder)) if is_set => Some(holder),
                _ => continue,
            };
            conflicts.insert(SelectorConflict { rule, key: step.key, wanted: step.wanted, holder });
        }
    }
    conflicts.into_iter().collect()
}

/// Returns the workload after `decision`, record and all, which is what its Pods will find.
fn as_stored(settings: &Settings, object: &Object<'_>, decision: &Decision) -> Object<'static> {
    let mut stored = object.clone();
    for id in object.place_ids() {
        let mut metadata = planned_metadata(object, id, &decision.keys);
        for record in decision.records.iter().filter(|record| record.place == id) {
            metadata.annotations.set(&settings.options.record_annotation, record.text.as_deref());
        }
        stored.places[id.0].metadata = metadata;
    }
    stored.into_owned()
}

/// Returns a Pod with this metadata, and its owners: the workload, with whatever stands between and
/// above.
fn pod_of(
    workload: &Arc<Object<'static>>,
    metadata: Metadata<'_>,
    lookups: &Lookups<'_>,
) -> (Object<'static>, Lineage) {
    let above = lookups.lineage();
    let mut owners = above.owners.clone();
    owners.insert(0, workload.clone());
    if let Some([between, _]) = workload.kind.built_in().map(|row| row.owns) {
        let kind = GroupKind { group: owners[0].kind.group.clone(), name: (*between).into() };
        owners.insert(0, Arc::new(workload.child(kind, metadata.clone())));
    }
    let pod = owners[0].child(GroupKind::of("v1", "Pod"), metadata);
    (pod, Lineage { owners, gap: above.gap.clone() })
}

/// Returns a Pod without an owner that has just the labels for which `dependent` allows one value.
fn pod_selected_by(dependent: &Object<'_>) -> Object<'static> {
    let mut metadata = Metadata::default();
    if let Some(selector) = dependent.selector() {
        for key in selector.keys() {
            metadata.labels.set(key, selector.only_value_of(key));
        }
    }
    let mut pod = dependent.child(GroupKind::of("v1", "Pod"), metadata);
    pod.controller = None;
    pod
}

/// A Service, a NetworkPolicy or a budget can select the Pods of any workload, so its value has to be
/// one that some rule gives.
fn of_dependent(
    settings: &Settings,
    attributes: &Attributes<'_>,
    lookups: &Lookups<'_>,
    apply: ApplyToOther<'_>,
) -> Vec<SelectorConflict> {
    let pod = pod_selected_by(attributes.object);
    let attributes = Attributes { object: &pod, operation: Operation::Create, ..*attributes };
    let lookups = Lookups::new(attributes, lookups.cache);
    let sources = Sources::new(settings, attributes, &lookups, apply);
    let mut view = TargetingView::new(&lookups);

    let mut conflicts = Vec::new();
    let mut granted = BTreeSet::new();
    // A rule for all Pods leaves nothing for weaker rules to give.
    let mut decided = BTreeSet::new();
    for (index, rule) in settings.rules.iter().enumerate() {
        if !rule.is_active()
            || !matches!(rule.from, Source::Namespace | Source::Table | Source::Cluster)
            || !rule.writes_to(&pod.kind)
            || rule.for_any_object().fit(&pod, &mut view) != Fit::Yes
        {
            continue;
        }
        let candidates =
            [Candidate { index, rule, source: sources.state(index), is_certain: true }];
        // A source that fails is reported by the object's own decision, or by that of a Pod.
        let mut unused = Decision::empty(settings);
        let wanted = Wanted::resolve(settings, &candidates, &pod, Level::Own, &mut unused);
        for (key, selected) in pod.metadata().labels.iter() {
            let wanted = match wanted.keys.get(&(Field::Labels, key)) {
                Some(Want::Value { value, .. }) => Some(&**value),
                Some(_) => None,
                None => continue,
            };
            if decided.contains(key) {
                continue;
            }
            let keeps_any_value = wanted.is_some() && rule.on_conflict == OnConflict::Keep;
            if wanted == Some(selected) || keeps_any_value {
                granted.insert(key);
            } else if rule.rejects_holds() {
                if wanted.is_some() && rule.fit(&pod, &mut view) == Fit::Yes {
                    decided.insert(key);
                }
                let key = key.to_owned();
                let wanted = wanted.map(str::to_owned);
                conflicts.push(SelectorConflict { rule: index, key, wanted, holder: None });
            }
        }
    }
    conflicts.retain(|conflict| !granted.contains(&*conflict.key));
    conflicts
}
