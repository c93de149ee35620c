//! `onHeld: reject` for what only shows later. Pods come from a trusted controller, which is never
//! refused: so a selector that would hold a wrong value on them is refused when it arrives.

use std::sync::Arc;

use super::lookups::{Lineage, Lookups};
use super::matching::{self, Fit};
use super::sources::{Sources, planned_metadata};
use super::wanted::{Offer, Want, Wanted};
use super::{Guard, Occasion, Outcome, Plan, Subject, User};
use crate::keys::Field;
use crate::kinds::Kind;
use crate::object::{Metadata, Object, Selection};
use crate::settings::{OnConflict, Settings, Source};

/// A label that Pods could not get.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SelectorConflict {
    /// An index into [`Settings::rules`].
    pub rule: usize,
    pub key: String,
    /// `None` if the key should be absent.
    pub wanted: Option<String>,
    /// The Service whose selector it is, unless it is the object's own.
    pub service: Option<String>,
}

/// The object's selector, if the request creates or changes it.
fn new_selection<'a>(subject: &Subject<'a>) -> Option<&'a Selection> {
    let selection = subject.object.template_selection();
    subject.old().is_none_or(|old| old.template_selection() != selection).then_some(selection)
}

/// Whether the request puts the label `key` into the template `place`, outside a rollback.
fn is_set_in(subject: &Subject<'_>, place: usize, key: &str) -> bool {
    let new = &subject.object.places[place];
    let old = subject.old().and_then(|old| old.place_like(&new.name, place));
    let value = new.metadata.labels.get(key);
    value.is_some()
        && value != old.and_then(|old| old.metadata.labels.get(key))
        && !subject.is_rolled_back(place, Field::Labels)
}

/// Whether the request brings a selector on a key that a rule with `onHeld: reject` covers.
pub(crate) fn selects_on_an_enforced_key(settings: &Settings, subject: &Subject<'_>) -> bool {
    let object = subject.object;
    let binds_pods = object.places.len() > 1
        || (settings.options.protect_services && object.kind.is("", "Service"));
    binds_pods
        && matches!(new_selection(subject), Some(Selection::Known(selector))
            if selector.keys().any(|key| settings.enforces_label(key)))
}

/// Whether there is anything to check: such a selector, or such a key in a template.
pub(super) fn brings_an_enforced_key(settings: &Settings, subject: &Subject<'_>) -> bool {
    let sets_one = |place: usize| {
        let mut labels = subject.object.places[place].metadata.labels.iter();
        labels.any(|(key, _)| settings.enforces_label(key) && is_set_in(subject, place, key))
    };
    subject.may_be_refused()
        && (selects_on_an_enforced_key(settings, subject)
            || (1..subject.object.places.len()).any(sets_one))
}

/// Plans a Pod of each template, as its controller would create it, and sees what is held there.
#[cold]
pub(super) fn of_workload(
    settings: &Settings,
    subject: &Subject<'_>,
    lookups: &Lookups<'_>,
    plan: &Plan,
    plan_pod: &dyn Fn(Subject<'_>, &Lookups<'_>) -> Plan,
) -> Vec<SelectorConflict> {
    let (object, mut conflicts) = (subject.object, Vec::new());
    for place in (1..object.places.len()).filter(|place| object.places[*place].is_selected) {
        let (pod, lineage) = pod_of(object, planned_metadata(object, place, &plan.steps), lookups);
        let pod =
            Subject { object: &pod, occasion: Occasion::Create, user: User::Trusted, ..*subject };
        let lookups =
            Lookups::new(settings, lookups.cluster, pod, lookups.cache).with_lineage(lineage);
        for step in plan_pod(pod, &lookups).steps {
            let Some(rule) = step.rule.filter(|rule| settings.rules[*rule].rejects_holds()) else {
                continue;
            };
            let is_set = is_set_in(subject, place, &step.key);
            let service = match step.outcome {
                Outcome::Held(Guard::ControllerSelector(_))
                    if is_set || new_selection(subject).is_some() =>
                {
                    None
                }
                Outcome::Held(Guard::Service(name)) if is_set => Some(name),
                _ => continue,
            };
            let conflict = SelectorConflict { rule, key: step.key, wanted: step.wanted, service };
            if !conflicts.contains(&conflict) {
                conflicts.push(conflict);
            }
        }
    }
    conflicts
}

/// A Pod with this metadata, and its owners: the workload, with whatever stands between and above.
fn pod_of(
    workload: &Object<'_>,
    metadata: Metadata<'_>,
    lookups: &Lookups<'_>,
) -> (Object<'static>, Lineage) {
    let above = lookups.lineage();
    let mut owners = above.owners.clone();
    owners.insert(0, Arc::new(workload.clone().into_owned()));
    if let Some([between, _]) = workload.kind.built_in().map(|row| row.owns) {
        let kind = Kind { group: owners[0].kind.group.clone(), name: (*between).into() };
        owners.insert(0, Arc::new(workload.child(kind, metadata.clone())));
    }
    let pod = owners[0].child(Kind::of("v1", "Pod"), metadata);
    (pod, Lineage { owners, gap: above.gap.clone() })
}

/// A Service can select the Pods of any workload, so its value has to be one that some rule gives.
#[cold]
pub(super) fn of_service(
    settings: &Settings,
    subject: &Subject<'_>,
    lookups: &Lookups<'_>,
) -> Vec<SelectorConflict> {
    let mut selected = Metadata::default();
    for requirement in subject.object.selector().iter().flat_map(|selector| &selector.0) {
        selected.labels.set(&requirement.key, requirement.values.first().map(String::as_str));
    }
    let pod = Object { controller: None, ..subject.object.child(Kind::of("v1", "Pod"), selected) };
    let subject = Subject { object: &pod, occasion: Occasion::Create, ..*subject };
    let lookups = Lookups::new(settings, lookups.cluster, subject, lookups.cache);
    let sources = Sources::new(settings, subject, &lookups);

    let (mut conflicts, mut granted) = (Vec::<SelectorConflict>::new(), Vec::new());
    for (index, rule) in settings.rules.iter().enumerate() {
        if rule.suspend
            || rule.from != Source::Namespace
            || matching::fit_some_pod(rule, &pod, &lookups) != Fit::Yes
        {
            continue;
        }
        let offers = [Offer { index, rule, supply: sources.supply(rule), is_certain: true }];
        let wanted = Wanted::resolve(settings, &offers, &pod.places, &mut Plan::empty(settings));
        for (key, selected) in pod.metadata().labels.iter() {
            let wanted = match wanted.keys.get(&(Field::Labels, key)) {
                Some(Want::Value { value, .. }) => Some(*value),
                Some(_) => None,
                None => continue,
            };
            // A rule for all Pods leaves nothing for weaker rules to give.
            let is_decided = conflicts.iter().any(|it| {
                let stronger = &settings.rules[it.rule];
                it.key == key
                    && it.wanted.is_some()
                    && matching::fit(stronger, &pod, &lookups) == Fit::Yes
            });
            if is_decided {
                continue;
            } else if wanted == Some(selected)
                || (wanted.is_some() && rule.on_conflict == OnConflict::Keep)
            {
                granted.push(key);
            } else if rule.rejects_holds() {
                let (key, wanted) = (key.to_owned(), wanted.map(str::to_owned));
                conflicts.push(SelectorConflict { rule: index, key, wanted, service: None });
            }
        }
    }
    conflicts.retain(|conflict| !granted.contains(&&*conflict.key));
    conflicts
}
