//! Where a rule's values come from: one function for each `from`.

use std::cell::OnceCell;

use super::lookups::Lookups;
use super::{Failure, Notice, Occasion, Plan, Step, Subject, planner};
use crate::cluster::Cause;
use crate::keys::Field;
use crate::object::{Metadata, Object};
use crate::settings::{Entry, Rule, Settings, Source};

#[derive(Clone, Copy)]
pub(super) enum Supply<'s> {
    From(&'s Metadata<'s>),
    /// There is nothing to copy: constants, defaults and `onMissing` act.
    Empty,
    /// The rule has no say now, but the keys that it wrote stay.
    Dormant,
    /// Only the rule's constants are known.
    Failed,
    /// This source never serves this place.
    Unrelated,
}

pub(super) struct Sources<'a> {
    settings: &'a Settings,
    subject: Subject<'a>,
    lookups: &'a Lookups<'a>,
    workload: OnceCell<Option<Metadata<'static>>>,
    service: OnceCell<Option<usize>>,
}

impl<'a> Sources<'a> {
    pub fn new(settings: &'a Settings, subject: Subject<'a>, lookups: &'a Lookups<'a>) -> Self {
        Self { settings, subject, lookups, workload: OnceCell::new(), service: OnceCell::new() }
    }

    /// What `rule` copies from to the subject's own metadata.
    pub fn supply(&self, rule: &Rule) -> Supply<'_> {
        match rule.from {
            Source::Namespace if rule.entries.iter().all(Entry::is_constant) => Supply::Empty,
            Source::Namespace => self.namespace(),
            Source::Owner => self.owner(),
            Source::Node | Source::Service if !self.subject.object.is_pod() => Supply::Unrelated,
            Source::Node => self.node(),
            Source::Service => self.service(),
        }
    }

    fn namespace(&self) -> Supply<'_> {
        self.lookups
            .namespace()
            .map_or(Supply::Unrelated, |found| found.map_or(Supply::Failed, Supply::From))
    }

    /// The top-most workload's labels as planned, so that it need not be written first.
    fn owner(&self) -> Supply<'_> {
        let lineage = self.lookups.lineage();
        let workload = self.workload.get_or_init(|| {
            let object: &Object<'_> = lineage.owners.last().filter(|_| lineage.gap.is_none())?;
            let occasion = Occasion::Stored { write_templates: false, dependents: &[] };
            let subject = Subject { object, occasion, ..self.subject };
            let lookups =
                Lookups::new(self.settings, self.lookups.cluster, subject, self.lookups.cache);
            let plan = planner::plan_with(self.settings, subject, &lookups);
            Some(planned_metadata(object, 0, &plan.steps).into_owned())
        });
        match workload {
            Some(planned) => Supply::From(planned),
            None if lineage.gap.is_some() => Supply::Failed,
            None => Supply::Unrelated,
        }
    }

    fn node(&self) -> Supply<'_> {
        let Some(name) = &self.subject.object.node_name else { return Supply::Dormant };
        self.lookups
            .node(name)
            .as_ref()
            .map_or(Supply::Failed, |node| Supply::From(node.metadata()))
    }

    fn service(&self) -> Supply<'_> {
        let services = match self.lookups.services() {
            None => return Supply::Dormant,
            Some(Err(_)) => return Supply::Failed,
            Some(Ok(services)) => services,
        };
        // A Service that selects on a written key could win or lose the Pod by what it gave it.
        let is_written = |key| self.settings.entries_for(Field::Labels, key).next().is_some();
        let first = self.service.get_or_init(|| {
            let selecting = services.iter().enumerate().filter(|(_, service)| {
                let labels = &self.subject.object.metadata().labels;
                service
                    .selector()
                    .is_some_and(|it| it.matches(labels) && !it.keys().any(is_written))
            });
            selecting.min_by_key(|(_, service)| &service.name).map(|(index, _)| index)
        });
        first.map_or(Supply::Empty, |index| Supply::From(services[index].metadata()))
    }

    /// Adds the sources that could not be read to `plan`.
    pub fn report_failures(&self, plan: &mut Plan) {
        plan.failures.append(&mut self.lookups.failures());
        let Some(gap) = self.workload.get().and_then(|_| self.lookups.lineage().gap.clone()) else {
            return;
        };
        // Any operator may own Pods. A grant that nobody asked for must not stop them all.
        let kind = gap.target.group_kind();
        let is_known = kind.built_in().is_some() || self.settings.custom_kind(&kind).is_some();
        if is_known || !matches!(gap.cause, Cause::KindNotGranted | Cause::Forbidden) {
            plan.failures.push(Failure::Lookup(*gap));
        } else {
            plan.notices.push(Notice::UnreadForeignOwner(*gap));
        }
    }
}

/// The metadata of one of an object's places after `steps`.
pub(super) fn planned_metadata<'a>(
    object: &Object<'a>,
    place: usize,
    steps: &[Step],
) -> Metadata<'a> {
    let mut metadata = object.places[place].metadata.clone();
    for change in steps.iter().filter_map(Step::change).filter(|change| change.place == place) {
        metadata.map_mut(change.field).set(change.key, change.value);
    }
    metadata
}
