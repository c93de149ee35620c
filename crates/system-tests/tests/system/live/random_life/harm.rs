//! No more Pods and revisions are made than the user asked for, or than a warning or the docs
//! announce.

use serde_json::Value;

use super::step::Action;
use super::world::Effect;

/// What was asked of a workload, and under which settings.
pub struct Request<'a> {
    pub action: Action,
    pub replicas: usize,
    /// The template of the user's manifest.
    pub template: &'a Value,
    pub settings: &'a Value,
    pub most_rollouts: usize,
}

impl Request<'_> {
    pub fn assert_no_harm(&self, with: &Effect, without: &Effect) {
        let Effect {
            template_before: before, template_after: after, new_pods, new_revisions, ..
        } = with;
        if before == after {
            assert_eq!(*new_revisions, 0, "a revision without a change");
            assert!(*new_pods <= without.new_pods, "{new_pods} Pods against {}", without.new_pods);
            return;
        }
        let is_asked_for = before["spec"] != after["spec"];
        assert!(
            is_asked_for || self.is_announced(with),
            "an unannounced rollout: {before} became {after}"
        );
        let reuses_a_revision =
            matches!(self.action, Action::Undo) && self.settings["templates"] == "onRollout";
        let most_revisions = if reuses_a_revision { 0 } else { self.most_rollouts };
        assert!(*new_revisions <= most_revisions, "{new_revisions} new revisions");
        let most_pods = self.most_rollouts * self.replicas.max(without.new_pods);
        assert!(*new_pods <= most_pods, "{new_pods} new Pods");
    }

    fn is_announced(&self, effect: &Effect) -> bool {
        match self.action {
            // A new workload's template is written, and a rollback is the user's own change.
            Action::Orphan | Action::Undo => true,
            // So is a manifest that takes back a key which no rule wants in the template any more.
            Action::Send { .. } if self.has_taken_back_a_key(effect) => true,
            _ => effect.warnings.contains("will replace the Pods"),
        }
    }

    /// Whether some key of the template has changed to what the manifest says, which may be nothing.
    fn has_taken_back_a_key(&self, effect: &Effect) -> bool {
        ["labels", "annotations"].into_iter().any(|field| {
            let before = &effect.template_before["metadata"][field];
            let after = &effect.template_after["metadata"][field];
            let sent = &self.template["metadata"][field];
            let maps = [before, after].into_iter().filter_map(Value::as_object);
            let mut keys = maps.flat_map(|map| map.keys());
            keys.any(|key| after[key] != before[key] && after[key] == sent[key])
        })
    }
}
