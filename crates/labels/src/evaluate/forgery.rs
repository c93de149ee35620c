//! Keeps a request from adding keys to the record. `prune` removes whatever the record lists, and
//! the controller may have rights that the request's user lacks.

use std::cell::LazyCell;
use std::collections::BTreeSet;

use propagator_admission::text::fingerprint;
use propagator_admission::{Field, Object};

use super::attributes::{Attributes, Operation, User};
use super::decision::{Decision, Notice, RecordChange, Refusal};
use super::former::Former;
use super::guards;
use super::lookups::Lookups;
use super::record::Record;
use crate::settings::{Action, Options, Settings};

/// The keys that were in a record before this request, in any place.
type KnownKeys = BTreeSet<(Field, String)>;

/// A request may record only a key that a rule names, or that was ours already.
fn is_forged(settings: &Settings, field: Field, key: &str, was_ours: impl Fn() -> bool) -> bool {
    settings.entries_for(field, key).next().is_none() && !was_ours()
}

/// Takes the forged keys out of `record`, and returns them.
pub(super) fn drop_forged_keys(
    settings: &Settings,
    attributes: &Attributes<'_>,
    lookups: &Lookups<'_>,
    record: &mut Record,
) -> Vec<(Field, String)> {
    let keys_of_old = LazyCell::new(|| known_keys(settings, attributes.old()));
    // An owned object inherits keys, and a Deployment copies its record to its ReplicaSets.
    let keys_of_owners = LazyCell::new(|| {
        known_keys(settings, lookups.lineage().owners.iter().map(|owner| &**owner))
    });
    let mut forged = Vec::new();
    record.retain(|field, key| {
        let was_ours = || {
            let wanted = (field, key.to_owned());
            keys_of_old.contains(&wanted) || keys_of_owners.contains(&wanted)
        };
        let is_dropped = is_forged(settings, field, key, was_ours);
        if is_dropped {
            forged.push((field, key.to_owned()));
        }
        !is_dropped
    });
    forged
}

/// Whether the plugin or the controller writes `key`, which its settings must name and ours do not.
/// If only its entry in the record were dropped, nothing would ever prune the key.
fn is_written_under_other_settings(attributes: &Attributes<'_>, field: Field, key: &str) -> bool {
    let object = attributes.object;
    let is_written_in = |id| {
        let before = attributes.old_place(id).and_then(|old| old.metadata.get(field, key));
        object[id].metadata.get(field, key).is_some_and(|value| Some(value) != before)
    };
    matches!(attributes.operation, Operation::Backfill { .. })
        && object.place_ids().any(is_written_in)
}

fn known_keys<'o>(
    settings: &Settings,
    objects: impl IntoIterator<Item = &'o Object<'o>>,
) -> KnownKeys {
    let mut keys = KnownKeys::new();
    for object in objects {
        let record = Record::of(object, &settings.options).unwrap_or_default();
        keys.extend(record.every_key().map(|(field, key)| (field, key.to_owned())));
    }
    keys
}

/// Returns a hash that stands for the version of the object that a user's UPDATE replaces, or
/// `None` for any other request.
pub(super) fn origin_of_update(options: &Options, attributes: &Attributes<'_>) -> Option<String> {
    let (Operation::Update { old } | Operation::Rollback { old, .. }) = attributes.operation else {
        return None;
    };
    let uid = old.uid.as_deref().unwrap_or_default();
    let record = Record::text_of(old, options).unwrap_or_default();
    Some(format!("{:016x}", fingerprint(&[uid, record].concat())))
}

/// Whether `sent` is the record that we made of this very UPDATE. A user can compute that too, and
/// gains nothing: a former value is what the user sent, so they could as well send it as the key's value.
pub(super) fn is_second_pass(
    options: &Options,
    attributes: &Attributes<'_>,
    sent: &Record,
) -> bool {
    sent.formers.origin.is_some() && sent.formers.origin == origin_of_update(options, attributes)
}

/// Whether an UPDATE's record tells a former value that the stored object does not bear out.
fn is_invented(former: &Former, old: &Object<'_>, old_record: &Record) -> bool {
    let Former { place, field, key, value } = former;
    let known = if old_record.knows(place, *field, key) {
        old_record.formers.get(place, *field, key)
    } else {
        let old_place = old.places().iter().find(|candidate| candidate.name == *place);
        Some(old_place.and_then(|old_place| old_place.metadata.get(*field, key)))
    };
    known != Some(value.as_deref())
}

/// Takes the invented former values out of `record`, and returns whether there were any.
fn drop_invented_values(
    settings: &Settings,
    attributes: &Attributes<'_>,
    record: &mut Record,
) -> bool {
    let options = &settings.options;
    let Some(old) = attributes.old() else { return false };
    // A copied record tells of the Deployment, so the ReplicaSet's old values cannot bear it out.
    if is_second_pass(options, attributes, record)
        || guards::has_copied_annotations(&settings.projection, attributes)
    {
        return false;
    }
    let old_record = Record::of(old, options).unwrap_or_default();
    let count = record.formers.entries().len();
    record.formers.retain(|former| !is_invented(former, old, &old_record));
    record.formers.entries().len() < count
}

/// Checks the record that the object would be stored with. It runs after all else, because an
/// object that no rule serves, and a backfill, keep the record that they were sent with.
pub(super) fn check_record(
    settings: &Settings,
    attributes: &Attributes<'_>,
    lookups: &Lookups<'_>,
    decision: &mut Decision,
) {
    let options = &settings.options;
    if !options.prune || options.action != Action::Mutate || !attributes.is_request() {
        return;
    }
    // A Deployment's record was checked, and its controller would write the copy again for ever.
    if attributes.user == User::Trusted
        && guards::has_copied_annotations(&settings.projection, attributes)
    {
        return;
    }
    let sent = Record::text_of(attributes.object, options);
    if sent == attributes.old().and_then(|old| Record::text_of(old, options)) {
        return;
    }
    let text = match &decision.record {
        RecordChange::Keep => sent,
        RecordChange::Set(text) => Some(text.as_str()),
        RecordChange::Remove => None,
    };
    let Some(text) = text else { return };
    let Ok(mut record) = Record::read(text, options) else { return };
    let forged = drop_forged_keys(settings, attributes, lookups, &mut record);
    let had_invented_values = drop_invented_values(settings, attributes, &mut record);
    if !forged.is_empty() || had_invented_values {
        decision.record = RecordChange::to(record.to_text());
    }
    let is_written =
        |(field, key): &&(Field, String)| is_written_under_other_settings(attributes, *field, key);
    if let Some((_, key)) = forged.iter().find(is_written) {
        decision.refusals.push(Refusal::UnnamedKey(key.clone()));
    } else if let Some((_, key)) = forged.into_iter().next() {
        decision.notices.push(Notice::ForgedRecord { key });
    }
}
