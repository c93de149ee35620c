//! Which keys of a place are ours: by the record that a request brings, or else by the stored one.

use propagator_admission::{Field, PlaceId, Shared};

use super::format::{Entries, Entry, Record, Unreadable, Was};
use super::read::{ours_in, own_record, record_in, text_in};
use crate::attributes::{Attributes, Operation, Versions};
use crate::decision::{Decision, Notice, Refusal};
use crate::desire::Wanted;
use crate::settings::Settings;
use crate::writers;

/// The records in an object's own metadata.
pub(crate) struct Records<'a> {
    pub settings: &'a Settings,
    pub attributes: &'a Attributes<'a>,
    /// The record that the object arrived with, and the earlier values that the stored one has.
    pub(super) sent: Record,
    /// The record of `oldObject`.
    pub(super) stored: Record,
    /// Whether a later release wrote one of the object's records. Then none is used or changed.
    pub is_newer: bool,
    /// Whether the record that the request brings could claim something that we do not believe.
    pub(super) is_checked: bool,
}

/// The keys that are ours in one place.
#[derive(Default)]
pub(crate) struct Ours {
    /// In the place as it has arrived.
    pub arrived: Entries,
    /// In `oldObject`.
    pub stored: Entries,
}

impl<'a> Records<'a> {
    /// `wanted` is what the rules want of the object's own metadata.
    pub fn open(
        settings: &'a Settings,
        attributes: &'a Attributes<'a>,
        wanted: &Wanted<'_>,
        decision: &mut Decision,
    ) -> Self {
        let options = &settings.options;
        let object = attributes.object;
        let own = attributes.versions(PlaceId::OWN);
        let stored = match attributes.old() {
            Some(old) => record_in(&old[PlaceId::OWN], old, options),
            None => Ok(Record::default()),
        };
        // A text that the request leaves alone speaks of the stored values, whatever it does to those.
        let is_new_text =
            text_in(own.place, options) != own.old.and_then(|old| text_in(old, options));
        let sent = if is_new_text { record_in(own.place, object, options) } else { stored.clone() };
        let causes = [sent.as_ref().err(), stored.as_ref().err()];
        let is_newer = causes.contains(&Some(&Unreadable::Newer));
        if is_newer {
            decision.notices.push(Notice::NewerRecord);
        } else if causes.contains(&Some(&Unreadable::Damaged)) {
            decision.notices.push(Notice::DamagedRecord);
        }

        let mut records = Self {
            settings,
            attributes,
            sent: sent.unwrap_or_default(),
            stored: stored.unwrap_or_default(),
            is_newer,
            is_checked: attributes.is_request() && object.kind.is("", "Namespace"),
        };
        records.keep_earlier_values();
        // Nothing goes by the labels in a ReplicaSet's copy, and its Deployment would write it again.
        if attributes.is_request()
            && is_new_text
            && settings.has_bare_pattern()
            && !records.is_copy()
        {
            records.is_checked = true;
            records.drop_forged_keys(wanted, decision);
        }
        records
    }

    /// A manifest does not repeat them. The plugin sends the whole record, and may drop them.
    fn keep_earlier_values(&mut self) {
        if self.stored.earlier.is_empty() || self.attributes.is_backfill() {
            return;
        }
        let brought = std::mem::replace(&mut self.sent.earlier, self.stored.earlier.clone());
        for known in brought {
            self.sent.remember(&known.place, known.field, &known.key, &known.entry);
        }
    }

    fn drop_forged_keys(&mut self, wanted: &Wanted<'_>, decision: &mut Decision) {
        let Self { settings, attributes, sent, stored, .. } = self;
        let own = attributes.versions(PlaceId::OWN);
        let mut forged = Vec::new();
        sent.keys.retain(|field, key, entry| {
            let is_known =
                wanted.has_value(field, key) || stored.keys.get(field, key) == Some(entry);
            let is_dropped = is_forged(settings, field, key, is_known);
            if is_dropped {
                forged.push((own.is_touched(field, key), key.to_owned()));
            }
            !is_dropped
        });
        let Some((is_written, key)) = forged.into_iter().max() else { return };
        // The plugin has seen a source that our cache has not. Without its entry, the key would stay for good.
        if is_written && attributes.is_backfill() {
            decision.refusals.push(Refusal::UnwantedKey(key));
        } else {
            decision.notices.push(Notice::ForgedRecord { key });
        }
    }

    pub fn ours(&self, versions: Versions<'_>) -> Ours {
        if self.is_newer {
            return Ours::default();
        }
        let options = &self.settings.options;
        let attributes = self.attributes;
        let mut arrived = ours_in(versions.place, attributes.object, &self.sent, options);
        let stored = match attributes.old().zip(versions.old) {
            Some((old, place)) => ours_in(place, old, &self.stored, options),
            None => Entries::default(),
        };

        for field in Field::BOTH.into_iter().filter(|field| self.doubts_sender(versions.id, *field))
        {
            self.correct_former_values(versions, field, &mut arrived, &stored);
        }
        // A manifest lacks the record. What the plugin or a rollback leaves out of it is meant.
        for (field, key, entry) in stored.iter() {
            let brings_its_own =
                attributes.is_backfill() || attributes.is_rolled_back(versions.id, field);
            if !brings_its_own
                && !versions.is_touched(field, key)
                && arrived.get(field, key).is_none()
            {
                arrived.insert(field, key, entry.clone());
            }
        }
        Ours { arrived, stored }
    }

    /// Whether a former value is what was stored before the request, and not what the request says.
    ///
    /// On a Namespace, backing out must not put a choice into force that we have overruled. A
    /// Deployment that is rolled back keeps its labels, but gets the record of an old ReplicaSet.
    fn doubts_sender(&self, id: PlaceId, field: Field) -> bool {
        let kind = &self.attributes.object.kind;
        let is_rollback = matches!(self.attributes.operation, Operation::Rollback { .. });
        let keeps_its_labels = is_rollback
            && field == Field::Labels
            && !id.is_template()
            && kind.is("apps", "Deployment");
        keeps_its_labels || (kind.is("", "Namespace") && self.attributes.is_request())
    }

    fn correct_former_values(
        &self,
        versions: Versions<'_>,
        field: Field,
        arrived: &mut Entries,
        stored: &Entries,
    ) {
        let in_field = |entries: &Entries| -> Vec<(String, Entry)> {
            let of_field = entries.iter().filter(|(other, ..)| *other == field);
            of_field.map(|(_, key, entry)| (key.to_owned(), entry.clone())).collect()
        };
        for (key, sent) in in_field(arrived) {
            let is_adopted = self.attributes.is_backfill() && sent.was == Was::Absent;
            let was = if versions.old.is_none() {
                // A restore brings former values along. A tenant could bring one that is not theirs to choose.
                let is_governed =
                    self.settings.namespace_labels.iter().any(|label| label.key == key);
                if is_governed && self.attributes.may_be_refused() { Was::Absent } else { continue }
            } else if is_adopted && !versions.is_touched(field, &key) {
                continue;
            } else {
                former(stored, field, &key, versions.before(field, &key))
            };
            let entry = Entry { was, ..sent };
            if entry.is_void() {
                arrived.remove(field, &key);
            } else {
                arrived.insert(field, &key, entry);
            }
        }
        for (key, entry) in in_field(stored) {
            if !versions.is_touched(field, &key) {
                arrived.insert(field, &key, entry);
            }
        }
    }

    /// Returns what a key that we are about to write would be without us.
    pub(super) fn former_value(
        &self,
        versions: Versions<'_>,
        ours: &Ours,
        field: Field,
        key: &str,
    ) -> Was {
        let current = versions.current(field, key);
        // An old revision may hold a value of ours without its entry.
        if versions.id.is_template()
            && self.attributes.is_rolled_back(versions.id, field)
            && ours.arrived.get(field, key).is_none()
            && let Some(entry) = self.sent.entry_for_copy(&versions.place.name, field, key, current)
        {
            return entry.was.clone();
        }
        if !self.doubts_sender(versions.id, field) {
            return former(&ours.arrived, field, key, current);
        }
        if versions.old.is_some() {
            return former(&ours.stored, field, key, versions.before(field, key));
        }
        // A new Namespace has had no value, unless it comes back from a backup.
        let is_governed = self.settings.namespace_labels.iter().any(|label| label.key == key);
        let is_believed = !is_governed || !self.attributes.may_be_refused();
        let was_there = writers::is_restored(self.attributes.object) && is_believed;
        former(&ours.arrived, field, key, current.filter(|_| was_there))
    }

    /// Whether the object's own record is a copy of its Deployment's.
    pub fn is_copy(&self) -> bool {
        writers::has_copied_annotations(&self.settings.projection, self.attributes)
    }

    /// Returns the entries of the object's template, which its own labels may have come from.
    pub(super) fn of_pod_template(&self) -> Entries {
        let object = self.attributes.object;
        let template = object.template_ids().last().map(|id| &object[id]);
        template
            .map(|place| ours_in(place, object, &self.sent, &self.settings.options))
            .unwrap_or_default()
    }

    /// Returns the records of the owners above the object, nearest first.
    pub(super) fn of_owners(&self, owners: &[Shared]) -> Vec<Record> {
        owners.iter().map(|owner| own_record(owner, &self.settings.options)).collect()
    }
}

fn former(entries: &Entries, field: Field, key: &str, value: Option<&str>) -> Was {
    entries.get(field, key).map_or_else(|| Was::of(field, value), |entry| entry.was.clone())
}

/// Under a pattern such as `*`, a record could name any key. We would then remove a label that an
/// earlier webhook has added, and that the sender could not remove.
fn is_forged(settings: &Settings, field: Field, key: &str, is_known: bool) -> bool {
    !is_known && settings.reaches_only_by_bare_pattern(field, key)
}
