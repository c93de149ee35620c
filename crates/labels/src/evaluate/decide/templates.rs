//! Whether a template may be written in this request, and which of its keys are put back if not.

use propagator_admission::Field;
use propagator_admission::tags::TagKey;

use super::{Access, Decider};
use crate::evaluate::wanted::{Keys, Want};
use crate::evaluate::{Operation, foreign, guards, tags};
use crate::keys::KeyPattern;
use crate::settings::{OnConflict, OnMissing, Templates};

impl<'a> Decider<'a> {
    pub(super) fn access(&self) -> Access {
        let options = &self.settings.options;
        if !self.id.is_template() {
            return Access::Open;
        }
        if guards::has_owned_templates(self.attributes) {
            return Access::Owned;
        }
        if guards::has_immutable_templates(self.attributes) {
            return Access::Immutable;
        }
        if let Some(owner) = foreign::template_owner(options, self.attributes) {
            return Access::Foreign(owner);
        }
        let follows_rollouts = options.templates == Templates::OnRollout
            || foreign::is_restored(self.attributes.object);
        match self.attributes.operation {
            Operation::Rollback { .. } if follows_rollouts && self.only_resends_template() => {
                Access::Resent
            }
            Operation::Rollback { .. } if follows_rollouts => Access::RolledBack,
            Operation::Update { .. } if follows_rollouts && !self.request_changes_template() => {
                Access::AwaitingRollout
            }
            Operation::Stored { write_templates: false } => Access::AwaitingRollout,
            _ => Access::Open,
        }
    }

    /// Whether a request that looks like a rollback does no more than send its manifest again,
    /// which lacks our keys. Any client without a field manager does that, and wants no rollout.
    fn only_resends_template(&self) -> bool {
        matches!(self.attributes.operation, Operation::Rollback { follows_sync: false, .. })
            && !self.request_changes_template()
    }

    /// Returns the keys that the request added, changed or dropped here.
    fn touched_keys(&self) -> Vec<(Field, &'a str)> {
        self.old.map(|old| old.metadata.differing_keys(&self.place.metadata)).unwrap_or_default()
    }

    /// Whether the request changes the template anyway, propagated keys aside.
    pub(super) fn request_changes_template(&self) -> bool {
        let Some(old) = self.old else { return true };
        *self.changes_template.get_or_init(|| {
            let touched_keys = self.touched_keys();
            let changes_other_keys =
                touched_keys.into_iter().any(|(field, key)| !self.is_propagated(field, key));
            changes_other_keys || self.place.body_differs_from(old)
        })
    }

    /// Whether we decide the key's value, so that what a request does to it is no reason for a rollout.
    fn is_propagated(&self, field: Field, key: &'a str) -> bool {
        let want = self.wanted.keys.get(&(field, key)).copied().unwrap_or(Want::Nothing);
        let slot = self.slot(field, key, want);
        if let Want::Value { rule, .. } = want {
            return self.settings.rules[rule].on_conflict != OnConflict::Keep
                || slot.current.is_none();
        }
        if self.wanted.is_excepted(key) {
            return false;
        }
        self.on_missing(slot) == Some(OnMissing::Remove)
            || self.wanted.has_failed(field, key)
            || (self.was_ours(slot) && !slot.is_taken_over(slot.current))
            || self.changes_only_our_tags(field, key)
    }

    /// Whether `key` is an annotation with tags, in which the request changes none but ours.
    fn changes_only_our_tags(&self, field: Field, key: &str) -> bool {
        let Some(old) = self.old.filter(|_| field == Field::Annotations) else { return false };
        let mut keys = self.recorded_keys();
        keys.extend(self.wanted.keys.keys());
        let mut ours = Vec::new();
        for (field, tag_key) in keys {
            let tag = TagKey::read(tag_key).filter(|tag| tag.annotation == key);
            ours.extend(tag.filter(|_| self.is_propagated(field, tag_key)));
        }
        tags::differ_only_in(&ours, old, self.place)
    }

    /// Returns the keys of this place that some record mentions.
    fn recorded_keys(&self) -> Vec<(Field, &'a str)> {
        let managed = self.managed;
        let name = &self.place.name;
        let mut keys = Vec::new();
        for record in [&managed.trusted, &managed.claimed] {
            keys.extend(record.at(name).iter().map(|recorded| (recorded.field, &*recorded.key)));
        }
        let removed = managed.trusted.removed.iter().filter(|removed| removed.place == *name);
        keys.extend(removed.map(|removed| (removed.field, &*removed.key)));
        for record in [&managed.stored, &managed.claimed] {
            let formers = record.formers.entries().iter().filter(|former| former.place == *name);
            keys.extend(formers.map(|former| (former.field, &*former.key)));
        }
        if let Some(taking_back) = &managed.taking_back
            && !self.id.is_template()
        {
            keys.extend(taking_back.inherited_keys(&managed.stored));
        }
        keys
    }

    /// Returns the wanted keys, together with those that are recorded or may have to be put back.
    /// Returns `None` if that adds nothing.
    pub(super) fn widened_keys(&self, access: Access) -> Option<Keys<'a>> {
        let mut extra = self.recorded_keys();
        if matches!(access, Access::Immutable | Access::AwaitingRollout | Access::Resent) {
            for (field, key) in self.touched_keys() {
                if access != Access::Immutable || self.is_ours_to_put_back(field, key) {
                    extra.push((field, key));
                }
            }
        }
        if extra.is_empty() {
            return None;
        }
        let mut keys = self.wanted.keys.clone();
        for key in extra {
            keys.entry(key).or_insert(Want::Nothing);
        }
        Some(keys)
    }

    /// Whether a key that the request changes in an immutable template gets its old value back. A
    /// pattern can cover the user's own keys too, so under a pattern only a dropped key does.
    fn is_ours_to_put_back(&self, field: Field, key: &str) -> bool {
        let is_dropped = self.place.metadata.get(field, key).is_none();
        let mut entries = self.settings.entries_for(field, key);
        entries.any(|(_, entry)| is_dropped || matches!(entry.key, KeyPattern::Exact(_)))
            || self.changes_only_our_tags(field, key)
    }
}
