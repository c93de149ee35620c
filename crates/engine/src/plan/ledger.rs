//! What `prune` knows of one object: which keys were ours, and so may be removed.

use super::lookups::Lookups;
use super::record::{Record, Recorded, Unreadable};
use super::{Notice, Occasion, Plan, Subject, guards, removed};
use crate::keys::Field;
use crate::object::{Object, Place};
use crate::settings::{Action, Settings};

const OWN: &str = Place::OWN;

#[derive(Default)]
pub(super) struct Ledger {
    /// From `oldObject` on an UPDATE, so that dropping the annotation hides nothing.
    pub trusted: Record,
    /// From the object as it arrived. It keeps a key ours, but never gets one removed.
    pub claimed: Record,
    /// False after any failed look-up.
    pub may_remove: bool,
    is_written: bool,
}

impl Ledger {
    pub fn open(
        settings: &Settings,
        subject: &Subject<'_>,
        lookups: &Lookups<'_>,
        plan: &mut Plan,
    ) -> Self {
        if !settings.options.prune {
            return Self::default();
        }
        let is_copy = guards::has_copied_annotations(settings, subject);
        // Under `action: validate` nothing would ever write the record, so it could never be right.
        let is_written = !is_copy && settings.options.action == Action::Mutate;
        let stored = subject.old().unwrap_or(subject.object);
        let mut record = match Record::of(stored, settings) {
            Ok(record) => record,
            Err(Unreadable::Damaged) => {
                plan.notices.push(Notice::DamagedRecord);
                Record::default()
            }
            Err(Unreadable::Newer) => {
                plan.notices.push(Notice::NewerRecord);
                let text = Record::text_of(stored, settings);
                let is_lost = text != Record::text_of(subject.object, settings);
                plan.record = (is_lost && is_written).then(|| text.map(str::to_owned));
                return Self::default();
            }
        };
        let mut removed = std::mem::take(&mut record.removed);
        removed.retain(|_| subject.old().is_some());
        let mut trusted = record.into_keys();
        if is_copy {
            trusted = from_deployment(trusted, subject.object);
        }
        let lineage = lookups.lineage();
        for owner in &lineage.owners {
            let record = Record::of(owner, settings).unwrap_or_default();
            trusted.extend(from_old_templates(&record, subject.object));
            let keys = record.into_keys();
            if is_copy {
                // Only the newest ReplicaSet's copy is kept current.
                trusted.append(&mut from_deployment(keys, subject.object));
            } else {
                let inherited = keys.into_iter().filter(|recorded| recorded.place != OWN);
                trusted
                    .extend(inherited.map(|recorded| Recorded { place: OWN.into(), ..recorded }));
            }
        }
        Self {
            trusted: Record::new(trusted).remembering(removed),
            claimed: Record::of(subject.object, settings).unwrap_or_default(),
            may_remove: lineage.gap.is_none() && lookups.failures().is_empty(),
            is_written,
        }
    }

    pub fn is_written(&self) -> bool {
        self.is_written
    }

    /// Puts the new record into `plan`, if it differs from the object's.
    pub fn close(
        &self,
        settings: &Settings,
        subject: &Subject<'_>,
        ours: Vec<Recorded>,
        plan: &mut Plan,
    ) {
        let corrects_something = plan.steps.iter().any(|step| step.change().is_some());
        if !self.is_written
            || (matches!(subject.occasion, Occasion::Backfill { .. }) && !corrects_something)
        {
            return;
        }
        let mut record = Record::new(ours);
        if let Some(old) = subject.old().filter(|old| old.places().len() > 1) {
            let result =
                |name: &str, field, key: &str| plan.result(subject.object, name, field, key);
            record.removed = removed::after(old, &self.trusted, &result);
        }
        let (text, current) = (record.to_text(), Record::text_of(subject.object, settings));
        if text.as_deref() != current {
            plan.record = Some(text);
        }
    }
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
        replica_set.places()[1..].iter().any(|it| it.metadata.labels.get(key).is_some())
    };
    keys.retain(|it| it.field == Field::Labels && (it.place != OWN || !is_in_template(&it.key)));
    keys.iter_mut().for_each(|recorded| recorded.place = OWN.into());
    keys
}
