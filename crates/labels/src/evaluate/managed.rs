//! What `prune` knows of one object: which keys were ours, and so may be removed.

use propagator_admission::{Field, Object, Place, Shared, limits};

use super::attributes::{Attributes, Operation};
use super::decision::{Decision, Notice, RecordChange};
use super::former::{Former, Formers};
use super::lookups::{Lineage, Lookups};
use super::record::{Record, Recorded, Unreadable};
use super::removed::Removed;
use super::taking_back::{self, TakingBack};
use super::wanted::{Want, Wanted};
use super::{foreign, forgery, guards};
use crate::settings::{Action, OnConflict, Options, Settings};

const OWN: &str = Place::OWN;

/// The records that bear on one object. Without `prune` they are all empty.
#[derive(Default)]
pub(super) struct Managed {
    /// The keys that are ours: those of `stored`, and those that the object has from its owners.
    pub trusted: Record,
    /// The object's own record. On an UPDATE it is that of `oldObject`, so that dropping the
    /// annotation hides nothing.
    pub stored: Record,
    /// The record of the object as it arrived. It keeps a key ours, but never gets one removed.
    pub claimed: Record,
    /// Whether `claimed` is what we made of this very UPDATE in an earlier pass.
    pub is_second_pass: bool,
    /// Whether `prune` may remove anything. It may not after any failed look-up.
    pub may_remove: bool,
    /// The records of the owners. They are kept only while backing out.
    pub taking_back: Option<TakingBack>,
    is_pod: bool,
    is_written: bool,
}

/// What the places of an object contribute to its new record.
#[derive(Default)]
pub(super) struct Noted {
    pub keys: Vec<Recorded>,
    pub formers: Vec<Former>,
}

impl Managed {
    /// Reads the object's record, and those of its owners where they can matter.
    pub fn open(
        settings: &Settings,
        attributes: &Attributes<'_>,
        lookups: &Lookups<'_>,
        wanted: &Wanted<'_>,
        decision: &mut Decision,
    ) -> Self {
        let options = &settings.options;
        let object = attributes.object;
        if !options.prune {
            return Self::default();
        }
        let is_copy = guards::has_copied_annotations(&settings.projection, attributes);
        // Under `action: validate` nothing would ever write the record, so it could never be right.
        let is_written = options.action == Action::Mutate
            && !is_copy
            && !foreign::compares_own_metadata(options, object);
        let Some(mut stored) = stored_record(options, attributes, is_written, decision) else {
            return Self::default();
        };
        // A new object brings its own record. An earlier webhook may have added a label that it lists.
        if matches!(attributes.operation, Operation::Create) {
            let forged = forgery::drop_forged_keys(settings, attributes, lookups, &mut stored);
            if is_written && let Some((_, key)) = forged.into_iter().next() {
                decision.notices.push(Notice::ForgedRecord { key });
            }
        }
        let is_revision = options.takes_back && taking_back::is_controller_revision(object);
        if is_revision {
            stored = taking_back::record_of_revision(&stored);
        }
        // A new object has no revisions that could bring a value back, unless they were restored too.
        if attributes.old().is_none() && !foreign::is_restored(object) {
            stored.removed.clear();
        }
        let claimed = Record::of(object, options).unwrap_or_default();

        let is_spared_its_owners = is_up_to_date_pod(settings, attributes, lookups, wanted)
            && lists_only_wanted_keys(&stored, wanted)
            && lists_only_wanted_keys(&claimed, wanted);
        let no_owners = Lineage::default();
        // A revision's owner has moved on since, so its record says nothing of the revision.
        let lineage =
            if is_spared_its_owners || is_revision { &no_owners } else { lookups.lineage() };
        let with_record =
            |owner: &Shared| (owner.clone(), Record::of(owner, options).unwrap_or_default());
        let mut owners: Vec<_> = lineage.owners.iter().map(with_record).collect();

        let keys = keys_that_are_ours(options, attributes, is_copy, &stored, &owners);
        let trusted = Record::new(keys).remembering(stored.removed.clone());
        // The record of a Deployment's ReplicaSet is only a copy, so its Pods go by the Deployment's.
        owners.retain(|(owner, _)| {
            !owner.kind.is("apps", "ReplicaSet") || owner.controller.is_none()
        });
        Self {
            trusted,
            stored,
            is_second_pass: forgery::is_second_pass(options, attributes, &claimed),
            claimed,
            may_remove: lineage.gap.is_none() && lookups.failures().is_empty(),
            taking_back: options.takes_back.then_some(TakingBack { owners, is_copy }),
            is_pod: object.is_pod(),
            is_written,
        }
    }

    /// Whether this object gets a record of its own.
    pub fn is_written(&self) -> bool {
        self.is_written
    }

    /// Whether a key that a rule still wants stays in the record for having been there. A Pod goes by
    /// its own record alone, so that the result is the same whether its owners were read or not.
    pub fn still_lists(&self, place: &str, field: Field, key: &str) -> bool {
        let record = if self.is_pod { &self.stored } else { &self.trusted };
        record.has(place, field, key)
    }

    /// Puts the new record into `decision`, if it differs from the object's.
    pub fn close(
        &self,
        settings: &Settings,
        attributes: &Attributes<'_>,
        noted: Noted,
        decision: &mut Decision,
    ) {
        let options = &settings.options;
        let corrects_something = decision.keys.iter().any(|step| step.change().is_some());
        let is_backfill = matches!(attributes.operation, Operation::Backfill { .. });
        if !self.is_written || (is_backfill && !corrects_something) {
            return;
        }
        let mut record = Record::new(noted.keys);
        if attributes.old().is_none() {
            record.removed = self.stored.removed.clone();
        }
        if let Some(old) = attributes.old()
            && old.has_templates()
            && options.remembers_removed
        {
            let result =
                |name: &str, field, key: &str| decision.result(attributes.object, name, field, key);
            record.removed = removed_after(old, &self.trusted, &result);
        }
        let noted_count = noted.formers.len();
        record.formers = Formers::new(noted.formers);
        // The origin changes only with the entries, so that applying a manifest again changes nothing.
        // A new key whose former value could not be kept counts too. Otherwise a second pass would
        // take our own value for the one that the user sent.
        let has_lost_one = record.formers.entries().len() < noted_count;
        let has_new_formers = self.is_second_pass
            || record.formers.entries() != self.stored.formers.entries()
            || (has_lost_one && record.keys() != self.stored.keys());
        let new_origin = forgery::origin_of_update(options, attributes).filter(|_| has_new_formers);
        if !record.keys().is_empty() || !record.formers.entries().is_empty() {
            record.formers.origin = new_origin.or_else(|| self.stored.formers.origin.clone());
        }

        let text = record.to_text();
        if text.as_deref() != Record::text_of(attributes.object, options) {
            decision.record = RecordChange::to(text);
        }
    }
}

/// Reads the record that the object has had until now. Returns `None` if a later release wrote it.
fn stored_record(
    options: &Options,
    attributes: &Attributes<'_>,
    is_written: bool,
    decision: &mut Decision,
) -> Option<Record> {
    let stored = attributes.old().unwrap_or(attributes.object);
    match Record::of(stored, options) {
        Ok(record) => Some(record),
        Err(Unreadable::Damaged) => {
            decision.notices.push(Notice::DamagedRecord);
            Some(Record::default())
        }
        Err(Unreadable::Newer) => {
            decision.notices.push(Notice::NewerRecord);
            let text = Record::text_of(stored, options);
            let is_lost = text != Record::text_of(attributes.object, options);
            if is_lost && is_written {
                decision.record = RecordChange::to(text.map(str::to_owned));
            }
            None
        }
    }
}

/// Returns the keys that the object's own record lists, and those that it has from its owners.
fn keys_that_are_ours(
    options: &Options,
    attributes: &Attributes<'_>,
    is_copy: bool,
    stored: &Record,
    owners: &[(Shared, Record)],
) -> Vec<Recorded> {
    let object = attributes.object;
    let as_own = |recorded: &Recorded| Recorded { place: OWN.into(), ..recorded.clone() };
    let is_from_deployment = |recorded: &&Recorded| is_from_deployment(options, recorded, object);
    let mut keys = if is_copy {
        stored.keys().iter().filter(is_from_deployment).map(as_own).collect()
    } else {
        stored.keys().to_vec()
    };
    for (owner, record) in owners {
        keys.extend(from_old_templates(record, object));
        let listed = record.keys().iter();
        if is_copy {
            // Only the newest ReplicaSet's copy is kept current.
            keys.extend(listed.filter(is_from_deployment).map(as_own));
        } else {
            let is_inherited = |recorded: &&Recorded| is_inherited(recorded, owner, attributes);
            keys.extend(listed.filter(is_inherited).map(as_own));
        }
    }
    keys
}

/// Whether a key in the record of `owner` is ours on what that owner has made. Admission may see an
/// owner as it was 5 s ago. So a new Pod with another value than that template may have it from the
/// user, who has just taken the key over.
fn is_inherited(recorded: &Recorded, owner: &Object<'_>, attributes: &Attributes<'_>) -> bool {
    let Recorded { place, field, key } = recorded;
    let object = attributes.object;
    let is_new_pod = object.is_pod() && matches!(attributes.operation, Operation::Create);
    let has_the_same_value = || {
        let template = owner.places().iter().find(|template| template.name == *place);
        let in_template = template.and_then(|template| template.metadata.get(*field, key));
        in_template == object.metadata().get(*field, key)
    };
    place != OWN && (!is_new_pod || has_the_same_value())
}

/// Whether this is a request for a Pod that shows no sign of a stale template. Reading its owners'
/// records would triple the look-ups of nearly every Pod, and those set the speed of admission.
fn is_up_to_date_pod(
    settings: &Settings,
    attributes: &Attributes<'_>,
    lookups: &Lookups<'_>,
    wanted: &Wanted<'_>,
) -> bool {
    if !attributes.is_request() || !attributes.object.is_pod() {
        return false;
    }
    let Some(namespace) = lookups.namespace_if_read() else { return false };
    let own = attributes.object.metadata();
    let has_every_wanted_key = wanted.keys.iter().all(|(&(field, key), want)| match *want {
        Want::Value { rule, value, .. } => {
            let keeps_any = settings.rules[rule].on_conflict == OnConflict::Keep;
            own.get(field, key).is_some_and(|current| keeps_any || current == value)
        }
        Want::Missing { .. } | Want::Nothing => true,
    });
    // A key that left the namespace is still in the settings, and one that left the settings is
    // still on the namespace.
    let may_be_stale = |field, key, value| {
        !wanted.has_value(field, key)
            && (settings.entries_for(field, key).next().is_some()
                || namespace.get(field, key) == Some(value))
    };
    let has_stale_key_in =
        |field| own.map(field).iter().any(|(key, value)| may_be_stale(field, key, value));
    let has_stale_key = Field::BOTH.into_iter().any(has_stale_key_in);
    has_every_wanted_key && !has_stale_key
}

fn lists_only_wanted_keys(record: &Record, wanted: &Wanted<'_>) -> bool {
    record.every_key().all(|(field, key)| wanted.has_value(field, key))
}

/// Returns the keys that `object` has from a former template of the owner whose record this is.
fn from_old_templates(record: &Record, object: &Object<'_>) -> impl Iterator<Item = Recorded> {
    let is_inherited = |removed: &&Removed| {
        removed.place != OWN && removed.is_back(object.metadata().get(removed.field, &removed.key))
    };
    let as_own = |removed: &Removed| Recorded {
        place: OWN.into(),
        field: removed.field,
        key: removed.key.clone(),
    };
    record.removed.iter().filter(is_inherited).map(as_own)
}

/// Whether a key in a Deployment's record is ours on its ReplicaSet too. The ReplicaSet's labels
/// came from the template, so a key that only the Deployment's own metadata had is ours only if the
/// template lacks it. Backing out puts the template's value back, which is right either way.
fn is_from_deployment(options: &Options, recorded: &Recorded, replica_set: &Object<'_>) -> bool {
    let mut templates = replica_set.template_ids().map(|id| &replica_set[id]);
    let is_in_template =
        templates.any(|template| template.metadata.labels.get(&recorded.key).is_some());
    recorded.field == Field::Labels
        && (recorded.place != OWN || !is_in_template || options.takes_back)
}

/// Returns what to remember once `old`, whose record is `record`, has become what `result` tells.
/// The oldest entry comes first, and is forgotten first.
fn removed_after<'r>(
    old: &Object<'_>,
    record: &Record,
    result: &dyn Fn(&str, Field, &str) -> Option<&'r str>,
) -> Vec<Removed> {
    let mut removed = record.removed.clone();
    let is_deployment = old.kind.is("apps", "Deployment");
    for place in old.places() {
        for recorded in record.at(&place.name) {
            let field = recorded.field;
            // A rollback brings back templates, and a Deployment's own annotations.
            let is_in_revisions =
                place.name != Place::OWN || (is_deployment && field == Field::Annotations);
            if !is_in_revisions {
                continue;
            }
            let Some(value) = place.metadata.get(field, &recorded.key) else { continue };
            let written = Removed::new(&recorded.place, field, &recorded.key, value);
            if !record.removed.contains(&written) {
                removed.push(written);
            }
        }
    }
    // What is there now is either listed as ours, or is the user's.
    removed.retain(|removed| !removed.is_back(result(&removed.place, removed.field, &removed.key)));
    removed.split_off(removed.len().saturating_sub(limits::REMOVED_KEYS))
}
