//! Where a rule's values come from: one function for each `from`.

use std::borrow::Cow;
use std::cell::OnceCell;

use propagator_admission::{Cause, Field, Metadata, Object, Shared};

use super::parents;
use crate::attributes::{Attributes, Operation};
use crate::decision::{Decision, Failure, Notice};
use crate::lookups::{ApplyToOther, Lookups};
use crate::settings::{Entry, Row, Rule, Settings, Source, TableSource};

/// What a rule's source has for one place.
#[derive(Clone, Copy)]
pub(crate) enum SourceState<'s> {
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
pub(crate) struct Sources<'a> {
    settings: &'a Settings,
    attributes: Attributes<'a>,
    lookups: &'a Lookups<'a>,
    apply: ApplyToOther<'a>,
    workload: OnceCell<Option<Metadata<'static>>>,
    /// A Namespace's own labels, as the rules that read no table leave them.
    planned_namespace: OnceCell<Metadata<'static>>,
    /// There is one for each rule, once some rule reads a table.
    rows: OnceCell<Vec<OnceCell<Option<Cow<'a, Row>>>>>,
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
            planned_namespace: OnceCell::new(),
            rows: OnceCell::new(),
        }
    }

    /// Returns what the rule with this index copies from to the object's own metadata.
    pub fn state(&self, index: usize) -> SourceState<'_> {
        let rule = &self.settings.rules[index];
        if let Some(table) = &rule.table {
            return self.table(index, table);
        }
        match rule.from {
            Source::Namespace
                if !rule.self_service && rule.entries.iter().all(Entry::is_constant) =>
            {
                SourceState::Empty
            }
            Source::Namespace | Source::Table => self.namespace(),
            Source::Owner => self.owner(),
            Source::Node | Source::Service if !self.attributes.object.is_pod() => {
                SourceState::Unrelated
            }
            Source::Node => self.node(),
            Source::Service => self.service(rule),
            Source::Parent => self.parent(),
            Source::Cluster => SourceState::Read(&self.settings.cluster.metadata),
        }
    }

    fn is_for_a_namespace(&self) -> bool {
        self.attributes.object.kind.is("", "Namespace")
    }

    fn namespace(&self) -> SourceState<'_> {
        match self.lookups.namespace() {
            Some(Ok(metadata))
                if self.settings.namespace_labels.is_empty() || self.is_for_a_namespace() =>
            {
                SourceState::Read(metadata)
            }
            Some(Ok(metadata)) => {
                let allowed = || self.settings.without_disallowed(metadata).into_owned();
                SourceState::Read(self.lookups.cache.allowed.get_or_init(allowed))
            }
            Some(Err(_)) => SourceState::Failed,
            None => SourceState::Unrelated,
        }
    }

    fn table(&self, index: usize, source: &TableSource) -> SourceState<'_> {
        let namespace = match self.chooser_of_rows() {
            SourceState::Read(namespace) => namespace,
            other => return other,
        };
        let cells = self.rows.get_or_init(|| vec![OnceCell::new(); self.settings.rules.len()]);
        let find = || self.settings.table(&source.name)?.row(namespace.labels.get(&source.by)?);
        match cells[index].get_or_init(find) {
            Some(row) => SourceState::Read(&row.cells),
            None => SourceState::Empty,
        }
    }

    /// Returns the namespace whose labels name rows. A Namespace itself goes by the labels that it
    /// is about to get, or a second pass would find another row.
    pub fn chooser_of_rows(&self) -> SourceState<'_> {
        if !self.is_for_a_namespace() {
            return self.namespace();
        }
        if !self.lookups.reads_tables {
            return SourceState::Inactive;
        }
        SourceState::Read(self.planned_namespace.get_or_init(|| {
            let mut lookups = Lookups::new(self.attributes, self.lookups.cache);
            lookups.reads_tables = false;
            let decision = (self.apply)(self.attributes, &lookups);
            let planned = decision.planned_metadata(self.attributes.object);
            self.settings.without_disallowed(&planned).into_owned()
        }))
    }

    /// A namespace without a parent is the top of its chain, and keeps what it has.
    fn parent(&self) -> SourceState<'_> {
        let child = self.attributes.object;
        if !self.is_for_a_namespace() || parents::parent_name(self.settings, child).is_none() {
            return SourceState::Unrelated;
        }
        let cache = self.lookups.cache;
        let read = || parents::handed_down(self.settings, child, cache.cluster, self.apply);
        match cache.parent.get_or_init(read) {
            Ok(parent) => SourceState::Read(parent),
            Err(_) => SourceState::Failed,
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
        let lookups = Lookups::new(attributes, self.lookups.cache);
        let decision = (self.apply)(attributes, &lookups);
        decision.planned_metadata(workload).into_owned()
    }

    fn node(&self) -> SourceState<'_> {
        let Some(name) = &self.attributes.object.node_name else { return SourceState::Inactive };
        match self.lookups.node(name) {
            Ok(node) => SourceState::Read(node.metadata()),
            Err(_) => SourceState::Failed,
        }
    }

    fn service(&self, rule: &Rule) -> SourceState<'_> {
        match self.lookups.services() {
            None => SourceState::Inactive,
            Some(Err(_)) => SourceState::Failed,
            Some(Ok(_)) => match self.first_selecting(rule) {
                Some(service) => SourceState::Read(service.metadata()),
                None => SourceState::Empty,
            },
        }
    }

    /// Returns the first Service by name that selects the Pod, and has one of the rule's types.
    pub fn first_selecting(&self, rule: &Rule) -> Option<&Shared> {
        let services = self.lookups.services()?.as_ref().ok()?;
        let labels = &self.attributes.object.metadata().labels;
        // A Service that selects on a written key could win or lose the Pod by what it gave it.
        let is_written = |key| self.settings.entries_for(Field::Labels, key).next().is_some();
        let selecting = services.iter().filter(|service| {
            let Some(selector) = service.selector() else { return false };
            selector.matches(labels)
                && rule.r#match.fits_service_type(service)
                && !selector.keys().any(is_written)
        });
        selecting.min_by_key(|service| &service.name)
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
