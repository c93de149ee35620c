//! What `prune` knows of one object: which keys were ours, and so may be removed.

use propagator_admission::{Field, Object, Place, limits};

use super::attributes::{Attributes, Operation};
use super::decision::{Decision, Notice, RecordChange};
use super::lookups::{Lineage, Lookups};
use super::record::{Record, Recorded, Unreadable};
use super::removed::Removed;
use super::wanted::{Want, Wanted};
use super::{foreign, forgery, guards};
use crate::settings::{Action, OnConflict, Settings};

const OWN: &str = Place::OWN;

#[derive(Default)]
pub(super) struct Managed {
    /// From `oldObject` on an UPDATE, so that dropping the annotation hides nothing.
    pub trusted: Record,
    /// From the object as it arrived. It keeps a key ours, but never gets one removed.
    pub claimed: Record,
    /// What a Pod's own record lists, without its owners'. `None` for any other kind.
    of_pod: Option<Record>,
    /// False after any failed look-up.
    pub may_remove: bool,
    is_written: bool,
}

impl Managed {
    pub fn open(
        settings: &Settings,
        attributes: &Attributes<'_>,
        lookups: &Lookups<'_>,
        wanted: &Wanted<'_>,
        decision: &mut Decision,
    ) -> Self {
        if !settings.options.prune {
            return Self::default();
        }
        let is_copy = guards::has_copied_annotations(&settings.projection, attributes);
        // Under `action: validate` nothing would ever write the record, so it could never be right.
        let is_written = settings.options.action == Action::Mutate
            && !is_copy
            && !foreign::compares_own_metadata(&settings.options, attributes.object);
        let stored = attributes.old().unwrap_or(attributes.object);
        let mut record = match Record::of(stored, &settings.options) {
            Ok(record) => record,
            Err(Unreadable::Damaged) => {
                decision.notices.push(Notice::DamagedRecord);
                Record::default()
            }
            Err(Unreadable::Newer) => {
                decision.notices.push(Notice::NewerRecord);
                let text = Record::text_of(stored, &settings.options);
                let is_lost = text != Record::text_of(attributes.object, &settings.options);
                if is_lost && is_written {
                    decision.record = RecordChange::to(text.map(str::to_owned));
                }
                return Self::default();
            }
        };
        // A new object brings its own record. An earlier webhook may have added a label that it lists.
        if matches!(attributes.operation, Operation::Create)
            && let Some(key) = forgery::drop_forged_keys(settings, attributes, lookups, &mut record)
            && is_written
        {
            decision.notices.push(Notice::ForgedRecord { key });
        }
        let mut removed = std::mem::take(&mut record.removed);
        removed.retain(|_| attributes.old().is_some());
        let claimed = Record::of(attributes.object, &settings.options).unwrap_or_default();
        let is_spared_its_owners = is_up_to_date_pod(settings, attributes, lookups, wanted)
            && [&record, &claimed].iter().all(|record| lists_only_wanted_keys(record, wanted));
        let of_pod = attributes.object.is_pod().then(|| record.clone());
        let mut trusted = record.into_keys();
        if is_copy {
            trusted = from_deployment(trusted, attributes.object);
        }
        let no_owners = Lineage::default();
        let lineage = if is_spared_its_owners { &no_owners } else { lookups.lineage() };
        for owner in &lineage.owners {
            let record = Record::of(owner, &settings.options).unwrap_or_default();
            trusted.extend(from_old_templates(&record, attributes.object));
            let keys = record.into_keys();
            if is_copy {
                // Only the newest ReplicaSet's copy is kept current.
                trusted.append(&mut from_deployment(keys, attributes.object));
            } else {
                let inherited = keys.into_iter().filter(|recorded| recorded.place != OWN);
                trusted
                    .extend(inherited.map(|recorded| Recorded { place: OWN.into(), ..recorded }));
            }
        }
        Self {
            trusted: Record::new(trusted).remembering(removed),
            claimed,
            of_pod,
            may_remove: lineage.gap.is_none() && lookups.failures().is_empty(),
            is_written,
        }
    }

    pub fn is_written(&self) -> bool {
        self.is_written
    }

    /// Whether a key that a rule still wants stays in the record for having been there. A Pod goes by
    /// its own record alone, so that the result is the same whether its owners were read or not.
    pub fn still_lists(&self, place: &str, field: Field, key: &str) -> bool {
        self.of_pod.as_ref().unwrap_or(&self.trusted).has(place, field, key)
    }

    /// Puts the new record into `decision`, if it differs from the object's.
    pub fn close(
        &self,
        settings: &Settings,
        attributes: &Attributes<'_>,
        ours: Vec<Recorded>,
        decision: &mut Decision,
    ) {
        let corrects_something = decision.keys.iter().any(|step| step.change().is_some());
        if !self.is_written
            || (matches!(attributes.operation, Operation::Backfill { .. }) && !corrects_something)
        {
            return;
        }
        let mut record = Record::new(ours);
        if let Some(old) =
            attributes.old().filter(|old| old.has_templates() && settings.options.remembers_removed)
        {
            let result =
                |name: &str, field, key: &str| decision.result(attributes.object, name, field, key);
            record.removed = removed_after(old, &self.trusted, &result);
        }
        let (text, current) =
            (record.to_text(), Record::text_of(attributes.object, &settings.options));
        if text.as_deref() != current {
            decision.record = RecordChange::to(text);
        }
    }
}

/// Whether this is a request for a Pod that shows no sign of a stale template. Reading its owners'
/// records would triple the look-ups of nearly every Pod, and those set the speed of admission.
fn is_up_to_date_pod(
    settings: &Settings,
    attributes: &Attributes<'_>,
    lookups: &Lookups<'_>,
    wanted: &Wanted<'_>,
) -> bool {
    let is_request = !matches!(attributes.operation, Operation::Audit | Operation::Stored { .. });
    if !is_request || !attributes.object.is_pod() {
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
    let has_stale_key = Field::BOTH
        .into_iter()
        .any(|field| own.map(field).iter().any(|(key, value)| may_be_stale(field, key, value)));
    has_every_wanted_key && !has_stale_key
}

fn lists_only_wanted_keys(record: &Record, wanted: &Wanted<'_>) -> bool {
    record.every_key().all(|(field, key)| wanted.has_value(field, key))
}

/// The keys that `object` has from a former template of the owner whose record this is.
fn from_old_templates(record: &Record, object: &Object<'_>) -> impl Iterator<Item = Recorded> {
    let inherited = record
        .removed
        .iter()
        .filter(|it| it.place != OWN && it.is_back(object.metadata().get(it.field, &it.key)));
    inherited.map(|it| Recorded { place: OWN.into(), field: it.field, key: it.key.clone() })
}

/// A Deployment's ReplicaSet holds a copy of the Deployment's record. Its labels came from the
/// template, so a key that only the Deployment's own metadata had is ours only if the template
/// lacks it.
fn from_deployment(mut keys: Vec<Recorded>, replica_set: &Object<'_>) -> Vec<Recorded> {
    let is_in_template = |key: &str| {
        replica_set.template_ids().any(|id| replica_set[id].metadata.labels.get(key).is_some())
    };
    keys.retain(|it| it.field == Field::Labels && (it.place != OWN || !is_in_template(&it.key)));
    keys.iter_mut().for_each(|recorded| recorded.place = OWN.into());
    keys
}

/// What to remember once `old`, whose record is `record`, has become what `result` tells. The
/// oldest comes first, and is forgotten first.
#[cold]
fn removed_after<'r>(
    old: &Object<'_>,
    record: &Record,
    result: &dyn Fn(&str, Field, &str) -> Option<&'r str>,
) -> Vec<Removed> {
    let mut removed = record.removed.clone();
    let is_deployment = old.kind.is("apps", "Deployment");
    for place in old.places() {
        for recorded in record.at(&place.name) {
            let (field, key) = (recorded.field, &recorded.key);
            let is_in_revisions =
                place.name != Place::OWN || (is_deployment && field == Field::Annotations);
            if let Some(value) = place.metadata.get(field, key).filter(|_| is_in_revisions) {
                let former = Removed::new(&recorded.place, field, key, value);
                if !record.removed.contains(&former) {
                    removed.push(former);
                }
            }
        }
    }
    // What is there now is either listed as ours, or is the user's.
    removed.retain(|it| !it.is_back(result(&it.place, it.field, &it.key)));
    removed.split_off(removed.len().saturating_sub(limits::REMOVED_KEYS))
}
