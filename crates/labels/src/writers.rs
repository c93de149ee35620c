//! Who else writes an object, and would object to what we add.
//!
//! A template is somebody else's when its writer will compare it with what it wrote, or when Pods
//! that must survive were made from it. Anyone can show these signs. That gains them nothing,
//! because each Pod is labelled at its own admission.

use propagator_admission::text::glob;
use propagator_admission::{Object, Projection};

use crate::attributes::{Attributes, Operation};
use crate::decision::TemplateOwner;
use crate::settings::{Action, Options, Settings, TemplateOwners};

/// The field manager of Terraform's and OpenTofu's `kubernetes_manifest`.
pub(crate) const TERRAFORM_MANIFEST: &str = "Terraform";

/// The typed resources, such as `kubernetes_deployment_v1`, name no field manager. The API server
/// takes this one from their user agent.
const TERRAFORM_TYPED: &str = "HashiCorp";

/// Velero puts this label on everything that it restores.
const RESTORE_LABEL: &str = "velero.io/restore-name";

/// Returns whose the object's templates are, if they must be left as they were sent.
pub(crate) fn template_owner(
    options: &Options,
    attributes: &Attributes<'_>,
) -> Option<TemplateOwner> {
    let object = attributes.object;
    if has_owner(object) {
        Some(TemplateOwner::Owner)
    } else if is_deployed_by_terraform(object) {
        Some(TemplateOwner::Terraform)
    } else if is_named_template_owner(&options.template_owners, object) {
        Some(TemplateOwner::Named)
    } else if is_restored(object) && !is_update_after_restore(attributes) {
        Some(TemplateOwner::Restore)
    } else {
        None
    }
}

/// Many operators do not mark their owner reference as the controller. They compare templates all
/// the same, and some replace a StatefulSet that differs.
fn has_owner(object: &Object<'_>) -> bool {
    object.writers.has_owner
}

/// Terraform takes a template that differs from its plan for a failure, and destroys the workload
/// at the next apply.
pub(crate) fn is_deployed_by_terraform(object: &Object<'_>) -> bool {
    object.writers.has_field_manager(TERRAFORM_MANIFEST)
        || object.writers.has_field_manager(TERRAFORM_TYPED)
}

/// Nothing on its workloads tells an operator that sets no owner reference from a person.
fn is_named_template_owner(named: &TemplateOwners, object: &Object<'_>) -> bool {
    let fits = |patterns: &[String], name: &str| patterns.iter().any(|pattern| glob(pattern, name));
    let writers = &object.writers;
    writers.user.as_deref().is_some_and(|user| fits(&named.users, user))
        || writers.field_managers.iter().any(|manager| fits(&named.field_managers, manager))
}

/// A restore brings Pods back before their workload, and then fills their volumes. A changed
/// template makes the workload replace those Pods, and the data never arrives.
pub(crate) fn is_restored(object: &Object<'_>) -> bool {
    object.metadata().labels.get(RESTORE_LABEL).is_some()
}

/// The label stays for good, so a later UPDATE that leaves it alone may be an ordinary rollout.
fn is_update_after_restore(attributes: &Attributes<'_>) -> bool {
    let (Operation::Update { old, .. } | Operation::Rollback { old, .. }) = attributes.operation
    else {
        return false;
    };
    let old_restore = old.metadata().labels.get(RESTORE_LABEL);
    let new_restore = attributes.object.metadata().labels.get(RESTORE_LABEL);
    old_restore == new_restore
}

/// Terraform's typed resources show every key that they did not write as a difference, for ever.
/// Pods are never spared, since they are what is billed. Nor is anything under `action: validate`,
/// which writes nothing.
pub(crate) fn compares_own_metadata(options: &Options, object: &Object<'_>) -> bool {
    options.action == Action::Mutate
        && object.has_templates()
        && object.writers.has_field_manager(TERRAFORM_TYPED)
}

/// The Deployment controller copies its own annotations over its ReplicaSet's, for ever. So does
/// Argo's for a Rollout, which holds ours only if it is served.
pub(crate) fn has_copied_annotations(projection: &Projection, attributes: &Attributes<'_>) -> bool {
    let object = attributes.object;
    if !object.kind.is("apps", "ReplicaSet") {
        return false;
    }
    // One that is orphaned or restored still has the copies, and a Deployment will adopt it.
    let Some(owner) = attributes.controller() else {
        return object.metadata().labels.get("pod-template-hash").is_some();
    };
    let kind = owner.group_kind();
    kind.is("apps", "Deployment")
        || (kind.is("argoproj.io", "Rollout") && projection.custom_kind(&kind).is_some())
}

/// Whether this is a workload that an operator has made.
pub(crate) fn is_operated(settings: &Settings, attributes: &Attributes<'_>) -> bool {
    let object = attributes.object;
    let is_owned = has_owner(object) && !object.has_built_in_controller();
    let is_named = || is_named_template_owner(&settings.options.template_owners, object);
    object.has_templates()
        && (is_owned || is_named())
        && !has_copied_annotations(&settings.projection, attributes)
}

/// Some operators replace a StatefulSet whose annotations differ from theirs, and Terraform's typed
/// resources never have an empty plan again. Such a workload gets no record. Its Pods have theirs.
pub(crate) fn objects_to_annotations(settings: &Settings, attributes: &Attributes<'_>) -> bool {
    is_operated(settings, attributes) || compares_own_metadata(&settings.options, attributes.object)
}
