//! What a change would do, before it is made: the same objects, evaluated with it and without.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use propagator_admission::{Action, Field};
use propagator_kubernetes::Scope;
use propagator_kubernetes::store::Item;
use propagator_labels::Settings;
use propagator_labels::settings::{OnConflict, OnMissing, Templates};
use serde::Serialize;

use crate::selecting::{
    Uses, {self},
};
use crate::{Assessment, Difference, Finding, Role, Session};

const MOST_EXAMPLES: usize = 20;

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Effect {
    pub changes: Tally,
    pub holds: Tally,
    /// Objects that admission would refuse if they were created again as they are now.
    pub rejections: Tally,
    /// Pods whose template would change.
    pub restarts: usize,
    /// False if templates wait for a rollout that somebody starts anyway.
    pub restarts_on_any_update: bool,
    /// Objects that keep a key which no rule wants any more.
    pub left_behind: usize,
    pub selecting: Uses,
}

#[derive(Default, Serialize)]
pub struct Tally {
    pub count: usize,
    pub examples: Vec<Example>,
}

#[derive(Serialize)]
pub struct Example {
    pub object: String,
    /// With its replicas.
    pub count: usize,
    pub details: Vec<String>,
}

impl Tally {
    fn add(&mut self, replicas: &[Arc<Item>], details: Vec<String>) {
        if !details.is_empty() {
            self.count += replicas.len();
            let example =
                || Example { object: replicas[0].key.to_string(), count: replicas.len(), details };
            self.examples.extend((self.examples.len() < MOST_EXAMPLES).then(example));
        }
    }
}

impl Effect {
    /// `scope` is where to look for selectors.
    pub async fn of(
        before: &Session,
        after: &Session,
        targets: &[Arc<Item>],
        scope: &Scope,
    ) -> anyhow::Result<Self> {
        let (settings, mut labels) = (&*after.policy.settings, BTreeSet::new());
        let mut effect = Self {
            restarts_on_any_update: settings.options.templates == Templates::Always,
            ..Self::default()
        };
        // Replicas differ in their nodes, which may matter to either side.
        let runs = Vec::from_iter(
            before.replicas(targets).into_iter().flat_map(|run| after.replicas(run)),
        );
        for replicas in runs {
            let (stored, drafted) = (
                &replicas[0],
                after.draft.as_ref().filter(|it| it.key == replicas[0].key).unwrap_or(&replicas[0]),
            );
            let (old, new) = (
                before.assess(stored, Role::Stored).await,
                after.assess(drafted, Role::Stored).await,
            );
            let known = old.findings(&before.policy.settings);
            let known: HashSet<_> = known.iter().map(identity).collect();
            let is_new = |finding: &Finding| !known.contains(&identity(finding));
            let findings = Vec::from_iter(
                new.findings(settings)
                    .into_iter()
                    .filter(|it| is_new(it) && it.key != settings.options.record_annotation),
            );
            labels.extend(
                findings
                    .iter()
                    .filter(|it| it.field == Field::Labels.plural())
                    .map(|it| it.key.clone()),
            );
            let of = |wanted: fn(Difference) -> bool| {
                findings.iter().filter(move |it| wanted(it.difference))
            };
            let value = |it: &Option<String>| it.clone().unwrap_or_else(|| "(absent)".into());
            let changed = of(|it| {
                matches!(it, Difference::Missing | Difference::Conflicting | Difference::Stale)
            });
            effect.changes.add(
                replicas,
                changed
                    .map(|it| format!("{}: {} → {}", it.key, value(&it.current), value(&it.wanted)))
                    .collect(),
            );
            effect.holds.add(
                replicas,
                of(|it| it == Difference::Held)
                    .map(|it| format!("{} in {}: {}", it.key, it.place, it.reason))
                    .collect(),
            );
            if of(|it| it == Difference::PendingRollout).next().is_some()
                && stored.object().rolls_out()
            {
                effect.restarts += after
                    .cache
                    .store()
                    .owned_by(&stored.key)
                    .iter()
                    .filter(|it| it.key.is_pod() && !it.is_finished)
                    .count();
            }
            effect.left_behind += replicas.len() * usize::from(leaves_a_key(&old, &new));
            if may_reject(settings) || new.is_blocked {
                let (was, is) = (rejection(before, stored).await, rejection(after, drafted).await);
                effect.rejections.add(replicas, Vec::from_iter(is.filter(|_| was.is_none())));
            }
        }
        if !labels.is_empty() {
            effect.selecting = selecting::uses_of(after, scope, &Vec::from_iter(labels)).await?;
        }
        Ok(effect)
    }
}

/// What makes two findings the same, whichever rule is behind them.
fn identity(finding: &Finding) -> (Difference, &str, &str, &str, Option<&str>) {
    (finding.difference, &finding.place, finding.field, &finding.key, finding.wanted.as_deref())
}

fn may_reject(settings: &Settings) -> bool {
    let rejects = |rule: &propagator_labels::settings::Rule| {
        rule.on_conflict == OnConflict::Reject || rule.on_missing == OnMissing::Reject
    };
    settings.options.action == Action::Validate
        || settings.rejects_holds()
        || settings.rules.iter().any(rejects)
}

async fn rejection(session: &Session, item: &Arc<Item>) -> Option<String> {
    session
        .assess(item, Role::New)
        .await
        .decision
        .rejection(&session.policy.settings, &item.object())
}

fn leaves_a_key(old: &Assessment, new: &Assessment) -> bool {
    let object = new.item.object();
    let mut carried = old.decision.keys.iter().filter(|it| {
        !it.place.is_template() && it.wanted.is_some() && it.current(&object).is_some()
    });
    let own_keys = new.decision.keys.iter().filter(|key| !key.place.is_template());
    let still_decided: HashSet<_> = own_keys.map(|key| (key.field, &key.key)).collect();
    carried.any(|key| !still_decided.contains(&(key.field, &key.key)))
}
