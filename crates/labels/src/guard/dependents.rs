//! Keeps a label by which something else finds a Pod or a Namespace. Without it, the Pod would lose
//! its traffic, its protection or its place. So would the Pods that a changed template makes.

use propagator_admission::{Dependent, Field, Selector};

use super::checks::Move;
use crate::attributes::Attributes;
use crate::decision::Guard;
use crate::lookups::Lookups;

/// Returns the guard for whatever would no longer select the object after `change`.
pub(super) fn losing(
    lookups: &Lookups<'_>,
    attributes: &Attributes<'_>,
    change: &Move<'_, '_>,
) -> Option<Guard> {
    if attributes.object.kind.is("", "Namespace") {
        return of_namespace(lookups, change);
    }
    if !change.reaches_pods(attributes.object) {
        return None;
    }
    placement(change).or_else(|| of_pods(lookups, attributes, change))
}

fn is_lost_by(change: &Move<'_, '_>, selector: &Selector) -> bool {
    change.leaves(selector) && change.pods.are_selected_by(selector)
}

/// The scheduler would take Pods with the old value and with the new one for two groups.
fn placement(change: &Move<'_, '_>) -> Option<Guard> {
    change.from?;
    let mut selectors = change.pods.place.placement.iter();
    selectors.any(|selector| is_lost_by(change, selector)).then_some(Guard::Placement)
}

fn of_pods(
    lookups: &Lookups<'_>,
    attributes: &Attributes<'_>,
    change: &Move<'_, '_>,
) -> Option<Guard> {
    // Most new Pods only gain a label, and three lists for each would slow a drain to a crawl.
    let is_running = attributes.object.is_pod() && attributes.old().is_some() && !change.is_touched;
    if change.from.is_none() && !is_running && !attributes.is_stored() {
        return None;
    }
    let cluster = lookups.cache.cluster;
    let dependents =
        match cluster.dependents(attributes.namespace?, change.key, change.pods.labels()) {
            Ok(dependents) => dependents,
            Err(failure) => return change.from.map(|_| Guard::DependentsUnread(failure)),
        };
    // A namespace whose labels are not known counts as selected.
    let reaches_the_namespace = |namespaces: &Selector| {
        lookups.namespace_if_read().is_none_or(|namespace| namespaces.matches(&namespace.labels))
    };
    first(dependents, |dependent| {
        is_lost_by(change, &dependent.selector.pods)
            && dependent.selector.namespaces.as_ref().is_none_or(reaches_the_namespace)
            && may_keep(change, dependent)
    })
}

/// Under `onHeld: reject`, a value that a request brings is kept only by a selector that was judged
/// when it arrived. Any other may rightly name another team's value, so a tenant could write one.
fn may_keep(change: &Move<'_, '_>, dependent: &Dependent) -> bool {
    let selector = &dependent.selector;
    let was_judged = !selector.is_peer && selector.pods.only_value_of(change.key).is_some();
    was_judged || !(change.is_enforced && change.is_touched)
}

/// A value that the request brings is never kept, or anyone could make their Namespace a peer.
fn of_namespace(lookups: &Lookups<'_>, change: &Move<'_, '_>) -> Option<Guard> {
    if change.field != Field::Labels || change.is_touched || change.from.is_none() {
        return None;
    }
    match lookups.cache.cluster.peers_by_namespace(change.key) {
        Ok(peers) => first(peers, |peer| {
            peer.selector.namespaces.as_ref().is_some_and(|selector| is_lost_by(change, selector))
        }),
        Err(failure) => Some(Guard::DependentsUnread(failure)),
    }
}

/// The host lists objects in no fixed order, so this goes by their names.
fn first(dependents: Vec<Dependent>, is_losing: impl Fn(&Dependent) -> bool) -> Option<Guard> {
    let losing = dependents.into_iter().filter(is_losing);
    losing.map(|dependent| dependent.description).min().map(Guard::Dependent)
}
