//! Whether a template may be written in this request, and which of its keys are put back if not.

use propagator_admission::Field;

use super::checks;
use crate::attributes::Operation;
use crate::decision::TemplateOwner;
use crate::diff::Diff;
use crate::goal::Goal;
use crate::keys::KeyPattern;
use crate::record::Rewrite;
use crate::settings::Templates;
use crate::writers;

/// Whether a place may be written in this request.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Access {
    Open,
    /// The template belongs to the object's controller.
    Owned,
    /// The template belongs to somebody who is not the object's controller.
    Foreign(TemplateOwner),
    /// The API server refuses any change of the template.
    Immutable,
    /// The template is written only when it changes anyway.
    AwaitingRollout,
    /// Under `onRollout`, a rollback's template is left as it was sent.
    RolledBack,
    /// A manifest is sent again. Its template is left as it was sent, but the keys that it drops
    /// are put back.
    Resent,
}

impl Access {
    pub fn of(diff: &Diff<'_>, goal: Goal<'_>) -> Self {
        let Diff { settings, attributes, .. } = diff;
        if !diff.versions.id.is_template() {
            return Self::Open;
        }
        if checks::has_owned_templates(attributes) {
            return Self::Owned;
        }
        if checks::has_immutable_templates(attributes) {
            return Self::Immutable;
        }
        match writers::template_owner(&settings.options, attributes) {
            // Backing out cannot wait for the next rollout, since we would miss that.
            Some(TemplateOwner::Restore) if goal.removal().is_some() => {}
            Some(owner) => return Self::Foreign(owner),
            None => {}
        }
        let follows_rollouts = settings.options.templates == Templates::OnRollout
            || writers::is_restored(attributes.object);
        match attributes.operation {
            // Any client without a field manager looks like a rollback, and wants no rollout for
            // sending a manifest again that lacks our keys.
            Operation::Rollback { follows_sync: false, .. }
                if follows_rollouts && !diff.request_changes_template() =>
            {
                Self::Resent
            }
            Operation::Rollback { .. } if follows_rollouts => Self::RolledBack,
            Operation::Update { .. } if follows_rollouts && !diff.request_changes_template() => {
                Self::AwaitingRollout
            }
            Operation::Stored { write_templates: false } => Self::AwaitingRollout,
            _ => Self::Open,
        }
    }

    /// Returns the keys that the request has changed, and that may have to be put back.
    pub fn frozen_keys<'a>(self, diff: &Diff<'a>) -> Vec<(Field, &'a str)> {
        if checks::is_planned(diff.attributes, diff.versions.id.is_template()) {
            let mut keys = diff.touched_keys();
            keys.retain(|(field, key)| diff.ours.stored.get(*field, key).is_some());
            return keys;
        }
        if !matches!(self, Self::Immutable | Self::AwaitingRollout | Self::Resent) {
            return Vec::new();
        }
        let mut keys = diff.touched_keys();
        keys.retain(|(field, key)| {
            self != Self::Immutable || is_ours_to_put_back(diff, *field, key)
        });
        keys
    }

    pub fn rewrite(self, diff: &Diff<'_>) -> Rewrite {
        let is_update = matches!(diff.attributes.operation, Operation::Update { .. });
        let is_left_alone = diff.settings.options.templates == Templates::Never;
        match self {
            Self::Owned | Self::Foreign(_) => Rewrite::Never,
            Self::Open if is_update && !is_left_alone && diff.request_changes_template() => {
                Rewrite::Anyway
            }
            _ => Rewrite::WithAKey,
        }
    }
}

/// Whether a key that the request changes in an immutable template gets its old value back. A
/// pattern can cover the user's own keys too, so under a pattern only a dropped key does.
fn is_ours_to_put_back(diff: &Diff<'_>, field: Field, key: &str) -> bool {
    let is_dropped = diff.versions.current(field, key).is_none();
    let mut entries = diff.settings.entries_for(field, key);
    entries.any(|(_, entry)| is_dropped || matches!(entry.key, KeyPattern::Exact(_)))
        || diff.ours.stored.get(field, key).is_some()
        || diff.changes_only_our_tags(field, key)
}
