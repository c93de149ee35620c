//! The order in which a plan is made.

use super::decide::{Decider, has_room_for_record};
use super::ledger::Ledger;
use super::lookups::{Lookups, NamespaceCache};
use super::matching::{self, Fit};
use super::overrides::Overrides;
use super::record::Recorded;
use super::selectors;
use super::sources::{Sources, Supply, planned_metadata};
use super::wanted::{Offer, Wanted};
use super::{Failure, Notice, Plan, Subject, guards};
use crate::cluster::Cluster;
use crate::limits;
use crate::settings::{Settings, Source, Templates};

/// Never fails: what could not be read is part of the plan.
pub fn plan(settings: &Settings, subject: Subject<'_>, cluster: &dyn Cluster) -> Plan {
    let cache = NamespaceCache::default();
    plan_with(settings, subject, &Lookups::new(settings, cluster, subject, &cache))
}

pub(super) fn plan_with(settings: &Settings, subject: Subject<'_>, lookups: &Lookups<'_>) -> Plan {
    let mut plan = Plan::empty(settings);
    let overrides = Overrides { options: &settings.options, object: subject.object, lookups };
    if guards::is_being_deleted(subject.object.is_deleting) || overrides.object_opts_out() {
        return plan;
    }

    let mut offers = Vec::with_capacity(settings.rules.len());
    for (index, rule) in settings.rules.iter().enumerate() {
        let fit =
            if rule.suspend { Fit::Yes } else { matching::fit(rule, subject.object, lookups) };
        if fit != Fit::No {
            offers.push(Offer {
                index,
                rule,
                supply: Supply::Dormant,
                is_certain: fit == Fit::Yes,
            });
        }
    }
    // A rule for Pods alone still has a say in the selectors that they would come under.
    let checks_selectors =
        settings.rejects_holds() && selectors::brings_an_enforced_key(settings, &subject);
    if offers.iter().all(|offer| offer.rule.suspend) && !settings.options.prune && !checks_selectors
    {
        return plan;
    }

    let sources = Sources::new(settings, subject, lookups);
    match overrides.enabled(&mut plan.notices) {
        Some(false) => return plan,
        None if settings.options.opt_in => {}
        _ => {
            for offer in offers.iter_mut().filter(|offer| !offer.rule.suspend) {
                offer.supply =
                    if offer.is_certain { sources.supply(offer.rule) } else { Supply::Failed };
            }
            decide_places(settings, &subject, lookups, &offers, &mut plan);
            if checks_selectors {
                plan.selector_conflicts = if subject.object.kind.is("", "Service") {
                    selectors::of_service(settings, &subject, lookups)
                } else {
                    let plan_pod =
                        |pod: Subject<'_>, lookups: &Lookups<'_>| plan_with(settings, pod, lookups);
                    selectors::of_workload(settings, &subject, lookups, &plan, &plan_pod)
                };
            }
        }
    }
    sources.report_failures(&mut plan);
    if !plan.failures.is_empty() {
        plan.failure_policy = overrides.failure_policy(&mut plan.notices);
    }
    plan
}

#[inline(never)]
fn decide_places(
    settings: &Settings,
    subject: &Subject<'_>,
    lookups: &Lookups<'_>,
    offers: &[Offer<'_>],
    plan: &mut Plan,
) {
    let object = subject.object;
    let ledger = Ledger::open(settings, subject, lookups, plan);
    let mut ours: Vec<Recorded> = Vec::new();
    let mut decide = |index: usize, wanted: &Wanted<'_>, plan: &mut Plan| {
        let place = &object.places[index];
        let old = subject.old().and_then(|old| old.place_like(&place.name, index));
        Decider { settings, subject, lookups, ledger: &ledger, wanted, index, place, old }
            .decide(plan, &mut ours);
    };

    let wanted = Wanted::resolve(settings, offers, &object.places, plan);
    plan.steps.reserve((wanted.keys.len() * object.places.len()).min(1024));
    decide(0, &wanted, plan);

    let writes_templates = settings.options.templates != Templates::Never;
    let is_same_for_templates = |offer: &Offer<'_>| {
        offer.rule.suspend || (offer.rule.cascade && offer.rule.from != Source::Owner)
    };
    let (planned, for_templates);
    let wanted = if object.places.len() == 1
        || (writes_templates && offers.iter().all(is_same_for_templates))
    {
        &wanted
    } else {
        planned = planned_metadata(object, 0, &plan.steps);
        let mut offers: Vec<Offer<'_>> = offers.to_vec();
        offers.retain(|offer| writes_templates && (offer.rule.suspend || offer.rule.cascade));
        for offer in offers.iter_mut().filter(|offer| offer.rule.from == Source::Owner) {
            if matches!(offer.supply, Supply::Unrelated) {
                offer.supply = Supply::From(&planned);
            }
        }
        for_templates = Wanted::resolve(settings, &offers, &object.places, plan);
        &for_templates
    };
    if wanted.keys.len().saturating_mul(object.places.len()) > limits::DECISIONS {
        plan.steps.clear();
        return plan.failures.push(Failure::TooManyDecisions);
    }
    for index in 1..object.places.len() {
        decide(index, wanted, plan);
    }
    if writes_templates {
        plan.notices.extend(object.unreadable.iter().cloned().map(Notice::UnreadableTemplate));
    }

    ledger.close(settings, subject, ours, plan);
    if let Some(text) = &plan.record
        && !has_room_for_record(
            object,
            &plan.steps,
            &settings.options.record_annotation,
            text.as_deref(),
        )
    {
        plan.record = None;
        plan.notices.push(Notice::NoRoomForRecord);
    }
}
