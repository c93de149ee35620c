//! The one undo: `prune`, `retired` and `remove` all put back what a key would be without us.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};

use propagator_admission::{Field, Place};

use super::format::{Entries, Entry, Record, Was};
use super::ours::{Ours, Records};
use crate::attributes::{Operation, Versions};
use crate::decision::{KeyDecision, Outcome};
use crate::desire::{Want, Wanted};
use crate::goal::{Goal, Removal};
use crate::keys::KeyPattern;
use crate::lookups::Lookups;
use crate::settings::{OnMissing, Templates};
use crate::writers;

/// The keys of one place that go back, each with what it goes back to.
#[derive(Default)]
pub(crate) struct Undos {
    pub former: BTreeMap<(Field, String), Was>,
    /// Those of them that are not ours, and go because the user has listed them.
    pub not_ours: BTreeSet<(Field, String)>,
}

impl Undos {
    pub fn get(&self, field: Field, key: &str) -> Option<&Was> {
        if self.former.is_empty() { None } else { self.former.get(&(field, key.to_owned())) }
    }
}

/// Finds what can be undone in one place.
pub(crate) struct Undoing<'a> {
    records: &'a Records<'a>,
    lookups: &'a Lookups<'a>,
    goal: Goal<'a>,
    wanted: &'a Wanted<'a>,
    versions: Versions<'a>,
    ours: &'a Ours,
    template: OnceCell<Entries>,
    owners: OnceCell<Vec<Record>>,
}

impl<'a> Undoing<'a> {
    pub fn new(
        records: &'a Records<'a>,
        lookups: &'a Lookups<'a>,
        goal: Goal<'a>,
        wanted: &'a Wanted<'a>,
        versions: Versions<'a>,
        ours: &'a Ours,
    ) -> Self {
        let template = OnceCell::new();
        Self { records, lookups, goal, wanted, versions, ours, template, owners: OnceCell::new() }
    }

    /// Whether the key is undone if it is ours. Only one that the settings name or retire can be, so a
    /// typing error removes nothing, and two policies leave each other's keys.
    pub fn is_due(&self, field: Field, key: &str) -> bool {
        let settings = self.records.settings;
        if let Goal::TakeBack(removal) = self.goal {
            return removal.covers(settings, field, key);
        }
        let is_decided = match self.wanted.keys.get(&(field, key)) {
            Some(Want::Value { .. }) => true,
            Some(Want::Missing { rule }) => settings.rules[*rule].on_missing == OnMissing::Remove,
            // A pattern speaks only of the keys that are there. One that it took off must stay off.
            Some(Want::Nothing) | None => self.wanted.is_strict_about(field, key),
        };
        let is_left_alone =
            self.versions.id.is_template() && settings.options.templates == Templates::Never;
        let is_pruned = || {
            (settings.options.prune || self.is_stranded(field, key)) && settings.names(field, key)
        };
        !is_decided
            && !is_left_alone
            && (is_pruned() || settings.retires(field, key))
            && !self.wanted.might_want(field, key)
    }

    /// Whether this request replaces a ReplicaSet's record with one that has no entry for the key.
    /// A Deployment takes no annotation off there, so this is the last moment at which we know it for ours.
    pub fn is_stranded(&self, field: Field, key: &str) -> bool {
        field == Field::Annotations
            && !self.versions.id.is_template()
            && matches!(self.records.attributes.operation, Operation::Update { .. })
            && self.ours.stored.get(field, key).is_some()
            && self.records.sent.keys.get(field, key).is_none()
            && self.records.is_copy()
    }

    pub fn undos(&self) -> Undos {
        let mut undos = Undos::default();
        let removal = self.goal.removal();
        let may_undo =
            removal.is_some() || self.records.settings.may_undo() || self.records.is_copy();
        if self.records.is_newer || !may_undo {
            return undos;
        }
        for (field, key) in self.candidates() {
            if !self.is_due(field, key) {
                continue;
            }
            // To put a tag back would be to make its annotation anew.
            let goes_whole = removal.is_some_and(|removal| removal.lists_annotation_of(key));
            if let Some(was) = self.without_us(field, key) {
                undos
                    .former
                    .insert((field, key.to_owned()), if goes_whole { Was::Absent } else { was });
            }
        }
        for key in removal.into_iter().flat_map(Removal::listed) {
            for field in Field::BOTH {
                let is_left =
                    self.versions.current(field, key).is_some() && undos.get(field, key).is_none();
                if is_left && !self.is_source_of(field, key) {
                    undos.former.insert((field, key.clone()), Was::Unknown);
                    undos.not_ours.insert((field, key.clone()));
                }
            }
        }
        undos
    }

    /// A Namespace or a Node has a key as its source, unless a rule writes the key there.
    fn is_source_of(&self, field: Field, key: &str) -> bool {
        let kind = &self.records.attributes.object.kind;
        let mut entries = self.records.settings.entries_for(field, key);
        kind.is_namespace_or_node() && !entries.any(|(rule, _)| rule.writes_to(kind))
    }

    /// Returns the entries that make the values ours which `steps` have found right already.
    pub fn adopted(&self, steps: &[KeyDecision]) -> Entries {
        let mut adopted = Entries::default();
        for step in steps.iter().filter(|step| step.outcome == Outcome::Settled) {
            if self.ours.arrived.get(step.field, &step.key).is_none() {
                let was = self.without_us(step.field, &step.key).unwrap_or(Was::Absent);
                adopted.insert(step.field, &step.key, Entry::new(step.wanted.as_deref(), was));
            }
        }
        adopted
    }

    /// Returns every key for which [`Self::without_us`] may have an answer.
    fn candidates(&self) -> BTreeSet<(Field, &str)> {
        let attributes = self.records.attributes;
        let object = attributes.object;
        let mut keys: BTreeSet<_> =
            self.ours.arrived.iter().map(|(field, key, _)| (field, key)).collect();
        let earlier = self.records.sent.earlier.iter();
        keys.extend(earlier.map(|earlier| (earlier.field, earlier.key.as_str())));
        let has_other_sources =
            attributes.controller().is_some() || self.records.is_copy() || self.is_operated();
        if self.versions.id.is_template() || !has_other_sources {
            return keys;
        }
        for field in Field::BOTH {
            keys.extend(object.metadata().map(field).iter().map(|(key, _)| (field, key)));
        }
        if self.records.is_copy() {
            let labels = object.template_ids().flat_map(|id| object[id].metadata.labels.iter());
            keys.extend(labels.map(|(key, _)| (Field::Labels, key)));
            keys.extend(self.template().iter().map(|(field, key, _)| (field, key)));
        }
        if self.goal.removal().is_some() {
            for record in self.owners() {
                keys.extend(record.earlier.iter().map(|known| (known.field, known.key.as_str())));
                let waiting = record.templates.values().flat_map(Entries::iter);
                keys.extend(waiting.map(|(field, key, _)| (field, key)));
            }
            keys.extend(self.wanted.keys.keys().copied());
        }
        keys
    }

    /// Returns what the key would be without us, or `None` if it is not ours.
    fn without_us(&self, field: Field, key: &str) -> Option<Was> {
        let current = self.versions.current(field, key);
        let is_own_label = field == Field::Labels && !self.versions.id.is_template();
        let recorded = if is_own_label && self.records.is_copy() {
            self.in_template_of_replica_set(key)
        } else {
            let entry = self.ours.arrived.get(field, key);
            let inherited = || self.inherited_by_job(key).filter(|_| is_own_label);
            entry.map(|entry| entry.was.clone()).or_else(inherited)
        };
        // What we are about to put back, or to leave, may itself have come from us without an entry.
        let earlier = match &recorded {
            Some(Was::Unknown) => None,
            Some(was) => self.before_it_was_copied(field, key, was.value()),
            None if self.is_chosen_by_the_sender(field, key) => None,
            None => self.before_it_was_copied(field, key, current),
        };
        let was = earlier.or(recorded).or_else(|| self.on_operated_workload(field, key))?;
        let has_entry = self.ours.arrived.get(field, key).is_some();
        (has_entry || was.value() != current).then_some(was)
    }

    fn is_chosen_by_the_sender(&self, field: Field, key: &str) -> bool {
        self.versions.old.is_some()
            && self.versions.is_touched(field, key)
            && !self.records.attributes.is_rolled_back(self.versions.id, field)
    }

    /// Whether a key may be undone on other evidence than its own entry. That is not checked when it
    /// arrives, so it must not reach what a pattern such as `*` would.
    fn may_go_by_others(&self, field: Field, key: &str) -> bool {
        self.goal.removal().is_some()
            || self.ours.arrived.get(field, key).is_some() && !self.records.is_copy()
            || !self.records.settings.reaches_only_by_bare_pattern(field, key)
    }

    /// Returns what stood in place of `value` in the template or the revision that it was copied from,
    /// if that had no record to hand on.
    fn before_it_was_copied(&self, field: Field, key: &str, value: Option<&str>) -> Option<Was> {
        // To look for the absence of every key would cost each Pod the reading of its owners.
        if (value.is_none() && self.goal.removal().is_none()) || !self.may_go_by_others(field, key)
        {
            return None;
        }
        let own = &self.records.sent;
        let object = self.records.attributes.object;
        let is_copied_annotation = field == Field::Annotations && self.records.is_copy();
        if self.versions.id.is_template() || is_copied_annotation || !self.is_made_from_a_template()
        {
            let is_on_revisions = self.versions.id.is_template() || field == Field::Annotations;
            let entry = own.entry_for_copy(&self.versions.place.name, field, key, value);
            return entry.filter(|_| is_on_revisions).map(|entry| entry.was.clone());
        }
        // A CronJob's Jobs are made from its outer template, and its Pods from the inner one.
        let is_source = |place: &&str| {
            *place != Place::OWN && !(object.is_pod() && *place == "spec.jobTemplate")
        };
        let in_record = |record: &Record| {
            let earlier = record.earlier.iter().map(|earlier| earlier.place.as_str());
            let places = record.templates.keys().map(String::as_str).chain(earlier);
            let mut entries = places
                .filter(is_source)
                .filter_map(|place| record.entry_for_copy(place, field, key, value));
            entries.next().map(|entry| entry.was.clone())
        };
        let in_copy = if self.records.is_copy() { in_record(own) } else { None };
        in_copy.or_else(|| self.owners().iter().find_map(in_record))
    }

    fn is_made_from_a_template(&self) -> bool {
        self.records.attributes.controller().is_some() || self.records.is_copy()
    }

    /// A Deployment gives a ReplicaSet the labels of its template, and overwrites its record. So that
    /// template tells what its labels would be.
    fn in_template_of_replica_set(&self, key: &str) -> Option<Was> {
        let Records { attributes, sent, .. } = self.records;
        if !self.may_go_by_others(Field::Labels, key) {
            return None;
        }
        if let Some(entry) = self.template().get(Field::Labels, key) {
            return Some(entry.was.clone());
        }
        let object = attributes.object;
        let is_seen =
            |removal: &Removal| removal.has_seen_key(attributes.namespace, Field::Labels, key);
        let may_be_ours = sent.keys.get(Field::Labels, key).is_some()
            || self.goal.removal().is_some_and(is_seen)
            || (self.versions.current(Field::Labels, key).is_some()
                && self.is_named_exactly(Field::Labels, key));
        let template = &object[object.template_ids().last()?];
        may_be_ours.then(|| Was::of(Field::Labels, template.metadata.labels.get(key)))
    }

    /// Whether the settings spell the key out, for this kind or as retired.
    fn is_named_exactly(&self, field: Field, key: &str) -> bool {
        let Records { settings, attributes, .. } = self.records;
        let is_written = settings.entries_for(field, key).any(|(rule, entry)| {
            matches!(entry.key, KeyPattern::Exact(_)) && rule.writes_to(&attributes.object.kind)
        });
        is_written || settings.retired.iter().any(|retired| retired.as_str() == key)
    }

    /// The API server gives a Job without labels those of its template.
    fn inherited_by_job(&self, key: &str) -> Option<Was> {
        let object = self.records.attributes.object;
        let is_scheduled = object.kind.is("batch", "Job") && object.has_built_in_controller();
        if !is_scheduled || !self.may_go_by_others(Field::Labels, key) {
            return None;
        }
        let own = &object.metadata().labels;
        let mut labels = object.template_ids().flat_map(|id| object[id].metadata.labels.iter());
        let has_them_all = labels.all(|(key, _)| own.get(key).is_some());
        let entry = self.template().get(Field::Labels, key)?;
        (has_them_all && entry.wrote(own.get(key))).then(|| entry.was.clone())
    }

    /// An operator's workload has no record. `remove` takes off a value that we would write there, or
    /// have written in its namespace, unless the operator has it in the template too. Once a key is
    /// pruned or retired, no record is left to tell. It is then ours if no other writer has sent it.
    fn on_operated_workload(&self, field: Field, key: &str) -> Option<Was> {
        let removal = self
            .goal
            .removal()
            .filter(|_| self.is_operated() && !self.versions.id.is_template())?;
        let attributes = self.records.attributes;
        let object = attributes.object;
        let current = self.versions.current(field, key)?;
        let is_wanted = matches!(self.wanted.keys.get(&(field, key)), Some(Want::Value { value, .. }) if *value == current);
        let is_seen = removal.has_seen_value(attributes.namespace, field, key, current);
        let is_left_over =
            object.writers.is_unclaimed(field, key) && self.is_named_exactly(field, key);
        let is_ours = is_wanted || is_seen || is_left_over;
        let is_theirs =
            object.template_ids().any(|id| object[id].metadata.get(field, key) == Some(current));
        (is_ours && !is_theirs).then_some(Was::Absent)
    }

    fn is_operated(&self) -> bool {
        writers::is_operated(self.records.settings, self.records.attributes)
    }

    fn template(&self) -> &Entries {
        self.template.get_or_init(|| self.records.of_pod_template())
    }

    fn owners(&self) -> &[Record] {
        self.owners.get_or_init(|| self.records.of_owners(&self.lookups.lineage().owners))
    }
}
