//! Where a rule's values come from: one function for each `from`.

use std::cell::OnceCell;

use propagator_admission::{Cause, Field, Metadata, Object, PlaceId};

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

    /// What `rule` copies from to the object's own metadata.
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
        self.lookups.namespace().map_or(SourceState::Unrelated, |found| {
            found.map_or(SourceState::Failed, SourceState::Read)
        })
    }

    /// The top-most workload's labels as they will be, so that it need not be written first.
    fn owner(&self) -> SourceState<'_> {
        let lineage = self.lookups.lineage();
        let workload = self.workload.get_or_init(|| {
            let object: &Object<'_> = lineage.owners.last().filter(|_| lineage.gap.is_none())?;
            let operation = Operation::Stored { write_templates: false };
            let attributes = Attributes { object, operation, ..self.attributes };
            let decision =
                (self.apply)(attributes, &Lookups::new(attributes, None, self.lookups.cache));
            Some(planned_metadata(object, PlaceId::OWN, &decision.keys).into_owned())
        });
        match workload {
            Some(planned) => SourceState::Read(planned),
            None if lineage.gap.is_some() => SourceState::Failed,
            None => SourceState::Unrelated,
        }
    }

    fn node(&self) -> SourceState<'_> {
        let Some(name) = &self.attributes.object.node_name else { return SourceState::Inactive };
        self.lookups
            .node(name)
            .as_ref()
            .map_or(SourceState::Failed, |node| SourceState::Read(node.metadata()))
    }

    fn service(&self) -> SourceState<'_> {
        let services = match self.lookups.services() {
            None => return SourceState::Inactive,
            Some(Err(_)) => return SourceState::Failed,
            Some(Ok(services)) => services,
        };
        // A Service that selects on a written key could win or lose the Pod by what it gave it.
        let is_written = |key| self.settings.entries_for(Field::Labels, key).next().is_some();
        let first = self.service.get_or_init(|| {
            let selecting = services.iter().enumerate().filter(|(_, service)| {
                let labels = &self.attributes.object.metadata().labels;
                service
                    .selector()
                    .is_some_and(|it| it.matches(labels) && !it.keys().any(is_written))
            });
            selecting.min_by_key(|(_, service)| &service.name).map(|(index, _)| index)
        });
        first.map_or(SourceState::Empty, |index| SourceState::Read(services[index].metadata()))
    }

    /// Of the Service that was copied from.
    pub fn service_name(&self) -> Option<&str> {
        Some(&self.lookups.services()?.as_ref().ok()?[(*self.service.get()?)?].name)
    }

    /// Adds the sources that could not be read to `decision`.
    pub fn report_failures(&self, decision: &mut Decision) {
        decision.failures.append(&mut self.lookups.failures());
        let Some(gap) = self.workload.get().and_then(|_| self.lookups.lineage().gap.clone()) else {
            return;
        };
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

/// The metadata of one of an object's places after `keys`.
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
