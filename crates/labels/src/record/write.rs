//! Makes the records that an object has once its keys are decided.

use propagator_admission::{Field, Object, Place, PlaceId};

use super::format::{Entries, Entry, Record, Unreadable, Was};
use super::ours::{Ours, Records};
use super::read::{entries_in, record_in, text_in};
use super::undo::Undos;
use crate::attributes::{Operation, Versions};
use crate::decision::{
    Decision, Guard, KeyDecision, Notice, Outcome, RecordChange, planned_metadata,
};
use crate::goal::Removal;
use crate::settings::{Action, Options};
use crate::{size, writers};

/// When the record in a template may be written.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Rewrite {
    /// The template is somebody else's, and stays as it was sent.
    Never,
    /// Only together with a key, so that the record starts no rollout by itself.
    WithAKey,
    /// The request starts a rollout anyway.
    Anyway,
}

/// All that has been decided for one place.
pub(crate) struct Decided<'a> {
    pub versions: Versions<'a>,
    pub ours: &'a Ours,
    pub undos: &'a Undos,
    pub steps: &'a [KeyDecision],
    /// The entries for values that become ours without being written.
    pub adopted: Entries,
    pub rewrite: Rewrite,
}

/// Collects the new records, place by place.
pub(crate) struct NewRecords<'a> {
    records: &'a Records<'a>,
    own: Record,
    of_templates: Vec<RecordChange>,
    changes_a_key: bool,
    lacks_room: bool,
}

impl<'a> NewRecords<'a> {
    pub fn new(records: &'a Records<'a>) -> Self {
        let object = records.attributes.object;
        let mut own = Record { earlier: records.sent.earlier.clone(), ..Record::default() };
        // Another policy may know of templates that our settings do not.
        for (name, entries) in &records.sent.templates {
            let is_known = object.places().iter().any(|place| place.name == *name);
            if !is_known && !object.has_templates() && !entries.is_empty() {
                own.templates.insert(name.clone(), entries.clone());
            }
        }
        Self { records, own, of_templates: Vec::new(), changes_a_key: false, lacks_room: false }
    }

    pub fn note(&mut self, decided: Decided<'_>) {
        self.changes_a_key |= decided.changes_a_key();
        let entries = self.entries_after(&decided);
        self.update_earlier_values(&decided, &entries);
        if decided.versions.id.is_template() {
            self.note_unselected(&decided);
            self.note_template(&decided, entries);
        } else {
            self.own.keys = entries;
        }
    }

    /// Returns the entries of the keys that are ours once the changes are made.
    fn entries_after(&self, decided: &Decided<'_>) -> Entries {
        let Decided { versions, ours, undos, steps, adopted, .. } = decided;
        let mut entries = ours.arrived.clone();
        for (field, key, entry) in adopted.iter() {
            entries.insert(field, key, entry.clone());
        }
        for step in *steps {
            let Some(change) = step.change() else { continue };
            // A frozen template also gets back keys that are not ours, such as a whole annotation of tags.
            let is_only_put_back =
                step.rule.is_none() || (step.wanted.is_none() && change.value.is_some());
            if is_only_put_back && ours.stored.get(step.field, &step.key).is_none() {
                entries.remove(step.field, &step.key);
                continue;
            }
            let was = self.records.former_value(*versions, ours, step.field, &step.key);
            let entry = Entry::new(change.value, was);
            if entry.is_void() {
                entries.remove(step.field, &step.key);
            } else {
                entries.insert(step.field, &step.key, entry);
            }
        }
        for ((field, key), was) in &undos.former {
            if decided.result(*field, key) == was.value() {
                entries.remove(*field, key);
            }
        }
        entries
    }

    /// Remembers a value of ours that leaves the object, where an old revision keeps it without an entry.
    fn update_earlier_values(&mut self, decided: &Decided<'_>, entries: &Entries) {
        let Decided { versions, ours, .. } = decided;
        let attributes = self.records.attributes;
        let name = &*versions.place.name;
        let waiting = self.records.stored.templates.get(name);
        let is_deployment = attributes.object.kind.is("apps", "Deployment");
        for (field, key, entry) in ours.stored.iter().filter(|(.., entry)| entry.wrote.is_some()) {
            let stays_behind = if versions.id.is_template() {
                let has_waited = waiting.is_some_and(|waiting| waiting.get(field, key).is_some());
                has_waited
                    && versions.place.holds(Field::Annotations)
                    && self.starts_a_revision(decided)
            } else {
                // A Deployment overwrites the record on its ReplicaSet, and takes no annotation off there.
                is_deployment && field == Field::Annotations && decided.result(field, key).is_none()
            };
            if stays_behind {
                self.own.remember(name, field, key, entry);
            }
        }
        // A value that the user has sent is the user's from now on.
        self.own.earlier.retain(|known| {
            let result = decided.result(known.field, &known.key);
            let is_sent = versions.old.is_some()
                && result != versions.before(known.field, &known.key)
                && !attributes.is_rolled_back(versions.id, known.field);
            let is_theirs = entries.get(known.field, &known.key).is_none();
            !(known.place == name && is_sent && is_theirs && known.entry.wrote(result))
        });
    }

    /// Only the plugin notes such a label, because it moves the running Pods too. The note goes once
    /// the template has caught up, or something selects by the label.
    fn note_unselected(&mut self, decided: &Decided<'_>) {
        if decided.versions.place.name != "spec.template" {
            return;
        }
        let may_add = self.records.attributes.is_stored() && self.changes_a_key;
        for step in decided.steps.iter().filter(|step| step.field == Field::Labels) {
            let Some(current) = decided.versions.current(step.field, &step.key) else { continue };
            let entry = Entry::new(step.wanted.as_deref(), Was::Value(current.to_owned()));
            let is_noted = self.records.sent.unselected.get(step.field, &step.key) == Some(&entry);
            let holds = match step.outcome {
                Outcome::Deferred => is_noted || may_add,
                Outcome::Held(Guard::Backfill) => is_noted,
                _ => false,
            };
            if holds {
                self.own.unselected.insert(step.field, &step.key, entry);
            }
        }
    }

    /// Puts the entries into the template if it changes anyway. What it cannot take waits on the object.
    fn note_template(&mut self, decided: &Decided<'_>, mut entries: Entries) {
        let Records { settings, attributes, is_newer, .. } = self.records;
        let options = &settings.options;
        let Versions { id, place, old } = decided.versions;
        if !place.holds(Field::Annotations) {
            return self.wait(place, entries);
        }
        let sent = text_in(place, options);
        let is_written = match decided.rewrite {
            Rewrite::Never => false,
            Rewrite::WithAKey => decided.changes_a_key(),
            Rewrite::Anyway => true,
        };
        let mut text = sent.map(str::to_owned);
        let mut has_them_all = false;
        if is_written && !is_newer && !has_newer_record(place, attributes.object, options) {
            let record = Record::of_keys(entries);
            let new_text = record.to_text();
            entries = record.keys;
            if self.has_room(place, decided.steps, new_text.as_deref()) {
                text = new_text;
                has_them_all = true;
            }
        }
        let mut holder = place;
        if let Some(old) = old.filter(|_| decided.rewrite != Rewrite::Never)
            && text.as_deref() != text_in(old, options)
            && !self.starts_a_revision(decided)
        {
            text = text_in(old, options).map(str::to_owned);
            holder = old;
            has_them_all = false;
        }
        if !has_them_all && !entries.is_empty() {
            let in_template = entries_in(holder, attributes.object, options);
            entries.retain(|field, key, entry| in_template.get(field, key) != Some(entry));
            entries.retain_ours(&planned_metadata(attributes.object, id, decided.steps));
            self.wait(place, entries);
        }
        if text.as_deref() != sent {
            self.of_templates.push(RecordChange { place: id, text });
        }
    }

    fn wait(&mut self, template: &Place<'_>, entries: Entries) {
        if !entries.is_empty() {
            self.own.templates.insert(template.name.to_string(), entries);
        }
    }

    /// Whether the template will differ from the stored one in more than its record.
    fn starts_a_revision(&self, decided: &Decided<'_>) -> bool {
        let Versions { id, place, old } = decided.versions;
        let Some(old) = old else { return true };
        let options = &self.records.settings.options;
        let planned = planned_metadata(self.records.attributes.object, id, decided.steps);
        let mut differing = old.metadata.differing_keys(&planned).into_iter();
        differing.any(|(field, key)| !options.is_record(field, key)) || place.body_differs_from(old)
    }

    fn has_room(&mut self, place: &Place<'_>, steps: &[KeyDecision], text: Option<&str>) -> bool {
        let Records { settings, attributes, .. } = self.records;
        let growth = size::growth(place, &settings.options.record_annotation, text);
        let total = growth + size::annotation_growth(place, steps);
        let has_room = growth <= 0 || !size::annotations_overflow(attributes.object, place, total);
        self.lacks_room |= !has_room;
        has_room
    }

    /// Puts the records that change into `decision`.
    pub fn finish(mut self, decision: &mut Decision) {
        if self.records.settings.options.action == Action::Validate {
            return;
        }
        if let Some(text) = self.own_text() {
            self.set_own(text, decision);
        }
        decision.records.append(&mut self.of_templates);
        if self.lacks_room {
            decision.notices.push(Notice::NoRoomForRecord);
        }
    }

    /// Does what [`Self::finish`] does, and leaves nothing behind that only tells of removed keys.
    /// `owner_keeps_a_record` counts for a ReplicaSet, whose Deployment would copy that again.
    pub fn finish_removal(
        mut self,
        removal: &Removal,
        owner_keeps_a_record: bool,
        decision: &mut Decision,
    ) {
        let Records { settings, attributes, is_newer, .. } = self.records;
        let object = attributes.object;
        let is_copy = self.records.is_copy();
        self.own.unselected = Entries::default();
        if is_copy {
            self.own.keys.retain(|field, key, _| {
                field == Field::Annotations || !removal.covers(settings, field, key)
            });
        }
        let is_still_needed = self.own.earlier.iter().any(|known| {
            let mut templates = object.template_ids().filter(|id| object[*id].name == known.place);
            !removal.covers(settings, known.field, &known.key)
                || templates.any(|id| {
                    known.entry.wrote(decision.result(object, id, known.field, &known.key))
                })
        });
        if !is_still_needed && self.own.keys.is_empty() && self.own.templates.is_empty() {
            self.own.earlier.clear();
        }
        let is_left = *is_newer || (is_copy && owner_keeps_a_record);
        let has_one = text_in(&object[PlaceId::OWN], &settings.options).is_some();
        if has_one && !is_left {
            self.set_own(self.own.to_text(), decision);
        }
        decision.records.append(&mut self.of_templates);
    }

    /// Returns the new text of the object's own record, or `None` if that stays as it was sent.
    fn own_text(&self) -> Option<Option<String>> {
        let Records { settings, attributes, is_newer, is_checked, .. } = self.records;
        let options = &settings.options;
        let own = attributes.versions(PlaceId::OWN);
        let has_one = text_in(own.place, options).is_some();
        if self.records.is_copy()
            || (!has_one && writers::objects_to_annotations(settings, attributes))
        {
            return None;
        }
        if *is_newer {
            let stored = own.old.and_then(|old| text_in(old, options)).filter(|_| !has_one)?;
            return Some(Some(stored.to_owned()));
        }
        // A new object that is right already gets no patch, the plugin sends its own record, and
        // Terraform expects the stored one.
        let brings_its_own = matches!(
            attributes.operation,
            Operation::Create
                | Operation::Audit
                | Operation::Backfill { .. }
                | Operation::Update { is_planned: true, .. }
        );
        if brings_its_own && !self.changes_a_key && !is_checked {
            return None;
        }
        Some(self.own.to_text())
    }

    fn set_own(&mut self, text: Option<String>, decision: &mut Decision) {
        let Records { settings, attributes, .. } = self.records;
        let own = &attributes.object[PlaceId::OWN];
        let own_steps =
            &decision.keys[..decision.keys.partition_point(|key| !key.place.is_template())];
        if text.as_deref() != text_in(own, &settings.options)
            && self.has_room(own, own_steps, text.as_deref())
        {
            decision.records.push(RecordChange { place: PlaceId::OWN, text });
        }
    }
}

impl Decided<'_> {
    fn changes_a_key(&self) -> bool {
        self.steps.iter().any(|step| step.change().is_some())
    }

    /// Returns the value that the key has once the changes are made.
    fn result(&self, field: Field, key: &str) -> Option<&str> {
        let position =
            self.steps.binary_search_by(|step| (step.field, &*step.key).cmp(&(field, key)));
        let change = position.ok().and_then(|index| self.steps[index].change());
        change.map_or(self.versions.current(field, key), |change| change.value)
    }
}

fn has_newer_record(place: &Place<'_>, object: &Object<'_>, options: &Options) -> bool {
    record_in(place, object, options) == Err(Unreadable::Newer)
}

/// Takes what we do not believe out of the record of an object that no rule serves now.
pub(crate) fn without_forged_keys(records: &Records<'_>, decision: &mut Decision) {
    let options = &records.settings.options;
    if !records.is_checked || records.is_newer || options.action == Action::Validate {
        return;
    }
    let own = records.attributes.versions(PlaceId::OWN);
    let text = Record { keys: records.ours(own).arrived, ..records.sent.clone() }.to_text();
    if text.as_deref() != text_in(own.place, options) {
        decision.records.push(RecordChange { place: PlaceId::OWN, text });
    }
}

/// Returns a Pod's record with entries for the keys that `steps` add, or `None` if it stays as it is.
pub(crate) fn extended(
    pod: &Object<'_>,
    options: &Options,
    steps: &[KeyDecision],
) -> Option<String> {
    let mut record = record_in(&pod[PlaceId::OWN], pod, options).ok()?;
    record.keys.retain_ours(pod.metadata());
    let mut changes = steps.iter().filter_map(KeyDecision::change).peekable();
    changes.peek()?;
    for change in changes {
        let was =
            record.keys.remove(change.field, change.key).map_or(Was::Absent, |entry| entry.was);
        record.keys.insert(change.field, change.key, Entry::new(change.value, was));
    }
    record.to_text()
}
