//! The safety guards, one function each. They hold under every setting.
//! `docs/safety.md` lists them for users.

use propagator_admission::kinds::OnTemplateChange;
use propagator_admission::object::Selection;
use propagator_admission::tags::TagKey;
use propagator_admission::{Cause, Cluster, Field, LookupFailure, Object, Place, Selector, keys};

use super::selected::SelectedPods;
use crate::attributes::{Attributes, Operation, User};
use crate::decision::Guard;
use crate::lookups::Lookups;

/// A key's way from one value to another in one place.
pub(super) struct Move<'m, 'a> {
    pub pods: &'m SelectedPods<'a>,
    pub is_template: bool,
    pub field: Field,
    pub key: &'a str,
    pub from: Option<&'a str>,
    pub to: Option<&'a str>,
    /// Whether the request itself brought `from`.
    pub is_touched: bool,
    /// Whether the key's rule has `onHeld: reject`.
    pub is_enforced: bool,
}

impl Move<'_, '_> {
    /// Whether the label is a Pod's, or that of the Pods of a template.
    pub fn reaches_pods(&self, object: &Object<'_>) -> bool {
        self.field == Field::Labels && (object.is_pod() || self.pods.place.is_selected)
    }

    /// Whether a Pod that `selector` matches would drop out of it.
    pub fn leaves(&self, selector: &Selector) -> bool {
        selector.is_broken_by(self.key, self.from, self.to)
    }

    fn breaks(&self, selection: &Selection) -> bool {
        self.field == Field::Labels
            && match selection {
                Selection::Known(selector) => self.leaves(selector),
                Selection::Opaque => self.from.is_some(),
            }
    }
}

/// A change or a rejection here can keep a finalizer in place, and with it the whole namespace.
pub(crate) fn is_being_deleted(deletion_timestamp_is_set: bool) -> bool {
    deletion_timestamp_is_set
}

/// An apply or a PUT that creates an object shows admission whatever `deletionTimestamp` the user
/// wrote, and drops it afterwards. An audit has no user, and replays objects that really are being deleted.
pub(crate) fn is_created_by_a_user(is_create: bool, has_user: bool) -> bool {
    is_create && has_user
}

/// DELETE and CONNECT carry no object to label.
pub(crate) fn is_not_a_write(operation: &str) -> bool {
    operation.eq_ignore_ascii_case("DELETE") || operation.eq_ignore_ascii_case("CONNECT")
}

/// `status`, `scale`, `eviction` and the rest ignore labels, and controllers depend on them.
pub(crate) fn is_other_subresource(subresource: Option<&str>, is_pod_binding: bool) -> bool {
    subresource.is_some() && !is_pod_binding
}

/// A change on a namespace, or an outage of look-ups, must not freeze what already runs there.
pub(crate) fn must_not_reject(is_update: bool, changes_a_named_key: impl FnOnce() -> bool) -> bool {
    is_update && !changes_a_named_key()
}

/// A typing error on a namespace must not stop every replacement Pod.
pub(crate) fn tolerates_a_bad_value(attributes: &Attributes<'_>) -> bool {
    attributes.user == User::Trusted || attributes.controller().is_some()
}

/// A kubelet that is refused cannot register its Node, or report for it.
pub(crate) fn is_a_kubelet_at_a_node(user: &str, object: &Object<'_>) -> bool {
    object.kind.is("", "Node") && user.starts_with("system:node:")
}

/// A restore may bring a namespace back before its parent, and must not lose it for that.
pub(crate) fn keeps_the_cluster_going(attributes: &Attributes<'_>) -> bool {
    attributes.user == User::Trusted && attributes.object.kind.is_namespace_or_node()
}

/// To write one tag into an annotation that cannot be read would be to guess at all the others.
pub(super) fn has_unreadable_tags(place: &Place<'_>, key: &str) -> bool {
    TagKey::read(key).is_some_and(|key| place.metadata.count_tags(key).is_none())
}

/// `kubectl rollout undo` is the one command of kubectl that names no field manager. Were its
/// template refused or corrected, the revision that was known to work could not be used again.
pub(crate) fn is_rollback(lacks_field_manager: bool, new: &Object<'_>, old: &Object<'_>) -> bool {
    let has_changed = |id| {
        let Some(old_template) = old.counterpart(new, id) else { return false };
        old_template.metadata != new[id].metadata || new[id].body_differs_from(old_template)
    };
    lacks_field_manager && new.rolls_out() && new.template_ids().any(has_changed)
}

/// The API server answers any change of a Job's template with "field is immutable".
pub(super) fn has_immutable_templates(attributes: &Attributes<'_>) -> bool {
    attributes.old().is_some()
        && attributes.object.on_template_change == OnTemplateChange::IsRefused
}

/// An owner compares the template with the one it wrote. A Deployment that finds another makes a
/// new ReplicaSet, which would be changed in turn.
pub(super) fn has_owned_templates(attributes: &Attributes<'_>) -> bool {
    attributes.controller().is_some()
}

/// A Job that has no labels takes those of its Pod template. One label in a CronJob's `jobTemplate`
/// would cost its Jobs all of those.
pub(super) fn inherits_pod_labels(object: &Object<'_>, place: &Place<'_>, field: Field) -> bool {
    field == Field::Labels
        && place.name == "spec.jobTemplate"
        && place.metadata.labels.is_empty()
        && object.kind.is("batch", "CronJob")
}

/// An orphan's next owner is not known yet. Its selector may hold any label, and a Deployment makes
/// a second ReplicaSet unless the first has the very template that it expects.
/// A value that the request brings is corrected, unless the orphan `is_coming_back` from a backup.
pub(super) fn orphan(
    attributes: &Attributes<'_>,
    change: &Move<'_, '_>,
    is_coming_back: bool,
) -> Option<Guard> {
    if change.is_touched && !is_coming_back && !matches!(attributes.operation, Operation::Audit) {
        return None;
    }
    let stored = attributes.old().unwrap_or(attributes.object);
    let may_be_depended_on = change.is_template || change.from.is_some();
    let is_adoptable = attributes.controller().is_none()
        && (stored.is_pod() || stored.kind.is("apps", "ReplicaSet"));
    let is_marked_by = |mark: &&str| stored.metadata().labels.get(mark).is_some();
    let is_held =
        may_be_depended_on && is_adoptable && keys::CONTROLLER_MARKS.iter().any(is_marked_by);
    is_held.then_some(Guard::Orphan)
}

/// Another webhook may freeze a label, and would refuse any UPDATE in which we change it.
pub(super) fn no_catch_up(
    catch_up: bool,
    attributes: &Attributes<'_>,
    change: &Move<'_, '_>,
) -> Option<Guard> {
    let is_update =
        matches!(attributes.operation, Operation::Update { .. } | Operation::Rollback { .. });
    (!catch_up && is_update && !change.is_template && !change.is_touched)
        .then_some(Guard::NoCatchUp)
}

/// Terraform plans that an object's own labels and annotations stay as they are. If its apply finds
/// others, it fails.
pub(super) fn is_planned(attributes: &Attributes<'_>, is_template: bool) -> bool {
    !is_template && matches!(attributes.operation, Operation::Update { is_planned: true, .. })
}

/// The plugin changes single keys and restarts nothing. Catching up on the rest at the same time
/// would roll out every workload that it touches.
pub(super) fn is_outside_backfill(
    attributes: &Attributes<'_>,
    request_changed_the_key: bool,
) -> bool {
    attributes.is_backfill() && !request_changed_the_key
}

/// The API server refuses a workload whose template does not match its selector.
pub(super) fn template_selector(object: &Object<'_>, change: &Move<'_, '_>) -> Option<Guard> {
    (change.pods.place.is_selected && change.breaks(object.template_selection()))
        .then_some(Guard::TemplateSelector)
}

/// A controller disowns what stops matching its selector, and makes another, without end.
/// If the selector cannot be read, any existing label may be in it.
pub(super) fn controller_selector(lookups: &Lookups<'_>, change: &Move<'_, '_>) -> Option<Guard> {
    if change.is_template || change.field != Field::Labels {
        return None;
    }
    match lookups.controller()? {
        Ok(owner) if change.breaks(&owner.selection) => {
            Some(Guard::ControllerSelector(format!("{} {}", owner.kind.name, owner.name)))
        }
        Err(failure) if change.from.is_some() && !is_from_a_gone_owner(failure, change) => {
            Some(Guard::OwnerUnread(failure.clone()))
        }
        _ => None,
    }
}

/// A tenant can delete a workload while its controller, which is never refused, is making Pods.
/// Nothing is left to disown those, so an enforced key is corrected.
fn is_from_a_gone_owner(failure: &LookupFailure, change: &Move<'_, '_>) -> bool {
    let is_gone = matches!(failure.cause, Cause::NotFound | Cause::Replaced);
    is_gone && change.is_enforced && change.is_touched
}

/// What a rule gave to an unread workload must not be undone on its Pods.
pub(super) fn unread_lineage(
    lineage_gap: Option<&LookupFailure>,
    change: &Move<'_, '_>,
) -> Option<Guard> {
    let failure = lineage_gap?;
    change.from.is_some().then(|| Guard::OwnerUnread(Box::new(failure.clone())))
}

/// A writer that cannot see what selects Pods, or whose settings look like a mistake, would do to
/// a whole cluster in seconds what admission does to one object.
pub(super) fn held_back(
    cluster: &dyn Cluster,
    attributes: &Attributes<'_>,
    change: &Move<'_, '_>,
    is_removal: bool,
) -> Option<Guard> {
    if !attributes.is_stored() || change.from.is_none() {
        return None;
    }
    let hold = cluster.holds_back(change.field, change.key, is_removal)?;
    Some(Guard::HeldBack(Box::new(hold)))
}
