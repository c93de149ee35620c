//! Where a rule's values come from: one function for each `from`.

use std::cell::OnceCell;

use propagator_admission::{Cause, Field, Metadata, Object, PlaceId, Shared};

use super::attributes::{Attributes, Operation};
use super::decision::{Decision, Failure, Guard, KeyDecision, Notice, Outcome};
use super::lookups::Lookups;
use crate::settings::{Entry, Rule, Settings, Source};

/// Applies the same settings to another object of the same request.
pub(super) type ApplyToOther<'a> = &'a dyn Fn(Attributes<'_>, &Lookups<'_>) -> Decision;

/// What a rule's source has for one place.
#[derive(Clone, Copy)]
pub(super) enum SourceState<'s> {
    Read(&'s Metadata<'s>),
    /// There is nothing to copy: constants, defaults and `onMissing` act.
    Empty,
    /// The rule has no say now, but the keys that it wrote stay.
    Inactive,
    /// Only the rule's constants are known.
    Failed,
    /// This source never serves this place.
    Unrelated,
}

/// Reads each kind of source for one object, when a rule first asks for it.
pub(super) struct Sources<'a> {
    settings: &'a Settings,
    attributes: Attributes<'a>,
    lookups: &'a Lookups<'a>,
    apply: ApplyToOther<'a>,
    workload: OnceCell<Option<Metadata<'static>>>,
    service: OnceCell<Option<usize>>,
}

impl<'a> Sources<'a> {
    pub fn new(
        settings: &'a Settings,
        attributes: Attributes<'a>,
        lookups: &'a Lookups<'a>,
        apply: ApplyToOther<'a>,
    ) -> Self {
        Self {
            settings,
            attributes,
            lookups,
            apply,
            workload: OnceCell::new(),
            service: OnceCell::new(),
        }
    }

    /// Returns what `rule` copies from to the object's own metadata.
    pub fn state(&self, rule: &Rule) -> SourceState<'_> {
        match rule.from {
            Source::Namespace
                if !rule.self_service && rule.entries.iter().all(Entry::is_constant) =>
            {
                SourceState::Empty
            }
            Source::Namespace => self.namespace(),
            Source::Owner => self.owner(),
            Source::Node | Source::Service if !self.attributes.object.is_pod() => {
                SourceState::Unrelated
            }
            Source::Node => self.node(),
            Source::Service => self.service(),
        }
    }

    fn namespace(&self) -> SourceState<'_> {
        match self.lookups.namespace() {
            Some(Ok(metadata)) => SourceState::Read(metadata),
            Some(Err(_)) => SourceState::Failed,
            None => SourceState::Unrelated,
        }
    }

    /// Returns the top-most workload's keys as they will be, so that it need not be written first.
    fn owner(&self) -> SourceState<'_> {
        let lineage = self.lookups.lineage();
        let workload = self.workload.get_or_init(|| {
            let top = lineage.owners.last().filter(|_| lineage.gap.is_none())?;
            Some(self.planned_for(top))
        });
        match workload {
            Some(planned) => SourceState::Read(planned),
            None if lineage.gap.is_some() => SourceState::Failed,
            None => SourceState::Unrelated,
        }
    }

    /// Returns the own metadata that the settings would give `workload`.
    fn planned_for(&self, workload: &Object<'_>) -> Metadata<'static> {
        let operation = Operation::Stored { write_templates: false };
        let attributes = Attributes { object: workload, operation, ..self.attributes };
        let lookups = Lookups::new(attributes, None, self.lookups.cache);
        let decision = (self.apply)(attributes, &lookups);
        planned_metadata(workload, PlaceId::OWN, &decision.keys).into_owned()
    }

    fn node(&self) -> SourceState<'_> {
        let Some(name) = &self.attributes.object.node_name else { return SourceState::Inactive };
        match self.lookups.node(name) {
            Ok(node) => SourceState::Read(node.metadata()),
            Err(_) => SourceState::Failed,
        }
    }

    fn service(&self) -> SourceState<'_> {
        let services = match self.lookups.services() {
            None => return SourceState::Inactive,
            Some(Err(_)) => return SourceState::Failed,
            Some(Ok(services)) => services,
        };
        match *self.service.get_or_init(|| self.first_selecting(services)) {
            Some(index) => SourceState::Read(services[index].metadata()),
            None => SourceState::Empty,
        }
    }

    /// Returns the index of the first Service by name that selects the Pod.
    fn first_selecting(&self, services: &[Shared]) -> Option<usize> {
        let labels = &self.attributes.object.metadata().labels;
        // A Service that selects on a written key could win or lose the Pod by what it gave it.
        let is_written = |key| self.settings.entries_for(Field::Labels, key).next().is_some();
        let selecting = services.iter().enumerate().filter(|(_, service)| {
            let Some(selector) = service.selector() else { return false };
            selector.matches(labels) && !selector.keys().any(is_written)
        });
        let (index, _) = selecting.min_by_key(|(_, service)| &service.name)?;
        Some(index)
    }

    /// Returns the name of the Service that was copied from.
    pub fn service_name(&self) -> Option<&str> {
        let services = self.lookups.services()?.as_ref().ok()?;
        let index = self.service.get().copied().flatten()?;
        Some(&services[index].name)
    }

    /// Adds the sources that could not be read to `decision`.
    pub fn report_failures(&self, decision: &mut Decision) {
        decision.failures.append(&mut self.lookups.failures());
        // An unread owner is a failed source only if some rule asked for the owner.
        if self.workload.get().is_none() {
            return;
        }
        let Some(gap) = self.lookups.lineage().gap.clone() else { return };
        // Any operator may own Pods. A grant that nobody asked for must not stop them all.
        let kind = gap.target.group_kind();
        let is_known = kind.built_in().is_some() || self.settings.custom_kind(&kind).is_some();
        if is_known || !matches!(gap.cause, Cause::KindNotGranted | Cause::Forbidden) {
            decision.failures.push(Failure::Lookup(*gap));
        } else {
            decision.notices.push(Notice::UnreadForeignOwner(*gap));
        }
    }
}

/// Returns the metadata that one of an object's places has once `keys` are written.
pub(super) fn planned_metadata<'a>(
    object: &Object<'a>,
    place: PlaceId,
    keys: &[KeyDecision],
) -> Metadata<'a> {
    let mut metadata = object[place].metadata.clone();
    for field in Field::BOTH {
        let steps = keys.iter().filter(|step| step.place == place && step.field == field);
        let changes: Vec<_> = steps.filter_map(planned_change).collect();
        metadata.map_mut(field).set_all(&changes);
    }
    metadata
}

/// A key that a workload lacks only for Terraform's sake still reaches the Pods that copy from it.
fn planned_change(step: &KeyDecision) -> Option<(&str, Option<&str>)> {
    if step.outcome == Outcome::Held(Guard::ComparedMetadata) {
        return Some((&step.key, step.wanted.as_deref()));
    }
    step.change().map(|change| (change.key, change.value))
}
