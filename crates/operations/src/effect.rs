//! What a change would do, before it is made: the same objects, evaluated with it and without.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::Arc;

use propagator_admission::Field;
use propagator_kubernetes::Scope;
use propagator_kubernetes::store::Item;
use propagator_labels::settings::Templates;
use propagator_labels::{KeyDecision, Settings};
use schemars::JsonSchema;
use serde::Serialize;

use crate::selecting::{self, Uses};
use crate::{Assessment, Difference, Finding, Goal, Role, Session};

const MOST_EXAMPLES: usize = 20;

#[derive(Default, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Effect {
    pub changes: Tally,
    /// The same changes, by key.
    pub keys: Vec<KeyEffect>,
    pub holds: Tally,
    /// Objects that admission would refuse if they were created again as they are now.
    pub rejections: Tally,
    /// Objects on which a rule would fail that does not fail now.
    pub failures: Tally,
    /// Namespaces that would break `namespaceLabels`, and what copies from the labels that do.
    pub invalid: Tally,
    /// Pods whose template would change.
    pub restarts: usize,
    /// This is false if templates wait for a rollout that somebody starts anyway.
    pub restarts_on_any_update: bool,
    /// Objects that keep a key which no rule wants any more.
    pub left_behind: usize,
    /// Where two rules would begin to write the same key.
    pub contests: Vec<Contest>,
    pub selecting: Uses,
}

/// Two rules are for the same key on so many objects, and one of them gives way.
#[derive(Serialize, JsonSchema)]
pub struct Contest {
    #[serde(flatten)]
    pub rivals: Rivals,
    pub objects: usize,
}

#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
pub struct Rivals {
    pub key: String,
    pub winner: String,
    pub loser: String,
}

/// How many objects gain one key, get another value for it, and lose it.
#[derive(Default, Serialize, JsonSchema)]
pub struct KeyEffect {
    pub field: &'static str,
    pub key: String,
    pub gain: usize,
    pub change: usize,
    pub lose: usize,
}

#[derive(Default, Serialize, JsonSchema)]
pub struct Tally {
    pub count: usize,
    pub examples: Vec<Example>,
}

#[derive(Serialize, JsonSchema)]
pub struct Example {
    pub object: String,
    /// The object counts with its replicas.
    pub count: usize,
    pub details: Vec<String>,
}

impl Tally {
    /// Counts the replicas, unless there is nothing to say about them.
    fn add(&mut self, replicas: &[Arc<Item>], details: Vec<String>) {
        if details.is_empty() {
            return;
        }
        self.count += replicas.len();
        if self.examples.len() < MOST_EXAMPLES {
            let object = replicas[0].key.to_string();
            self.examples.push(Example { object, count: replicas.len(), details });
        }
    }
}

impl Effect {
    /// `scope` is where the targets are. Selectors are also sought for the labels that `after`'s draft changes.
    pub async fn of(
        before: &Session,
        after: &Session,
        targets: &[Arc<Item>],
        scope: &Scope,
    ) -> anyhow::Result<Self> {
        let before = &before.foreseeing(targets, Role::Stored).await;
        let after = &after.foreseeing(targets, Role::Stored).await;
        let mut comparison = Comparison::new(before, after);
        // Replicas differ in their nodes, which may matter to either side.
        for alike_before in before.replicas(targets) {
            for replicas in after.replicas(alike_before) {
                comparison.add(replicas).await;
            }
        }
        let Comparison { mut effect, keys, mut labels, contests, .. } = comparison;
        labels.extend(drafted_labels(before, after));
        effect.contests =
            contests.into_iter().map(|(rivals, objects)| Contest { rivals, objects }).collect();
        effect.keys = keys.into_values().collect();
        if !labels.is_empty() {
            let labels: Vec<String> = labels.into_iter().collect();
            effect.selecting = selecting::uses_anywhere(after, scope, &labels).await?;
        }
        Ok(effect)
    }

    pub fn is_empty(&self) -> bool {
        let tallies = [&self.changes, &self.holds, &self.rejections, &self.failures, &self.invalid];
        self.restarts == 0 && tallies.iter().all(|tally| tally.count == 0)
    }
}

/// An effect while it is added up.
struct Comparison<'a> {
    before: &'a Session,
    after: &'a Session,
    effect: Effect,
    keys: BTreeMap<(&'static str, String), KeyEffect>,
    /// The labels that would differ anywhere, be it on an object or in a template.
    labels: BTreeSet<String>,
    contests: BTreeMap<Rivals, usize>,
}

impl<'a> Comparison<'a> {
    fn new(before: &'a Session, after: &'a Session) -> Self {
        let restarts_on_any_update = after.policy.settings.options.templates == Templates::Always;
        let effect = Effect { restarts_on_any_update, ..Effect::default() };
        Self {
            before,
            after,
            effect,
            keys: BTreeMap::new(),
            labels: BTreeSet::new(),
            contests: BTreeMap::new(),
        }
    }

    async fn add(&mut self, replicas: &[Arc<Item>]) {
        let stored = &replicas[0];
        let draft = self.after.draft.as_ref().filter(|draft| draft.key == stored.key);
        let drafted = draft.unwrap_or(stored);
        let old = self.before.assess(stored, Role::Stored).await;
        let new = self.after.assess(drafted, Role::Stored).await;

        self.add_findings(replicas, &self.new_findings(&old, &new));
        let known_errors = old.errors();
        let mut errors = new.errors();
        errors.retain(|error| !known_errors.contains(error));
        self.effect.failures.add(replicas, errors);
        self.effect.invalid.add(replicas, self.newly_invalid(&old, &new));
        let mut left_behind = keys_left_behind(&old, &new);
        if let Goal::Relabel(narrowed) = &self.after.goal {
            left_behind.retain(|key| !narrowed.leaves_alone(&stored.key, &key.key));
        }
        if !left_behind.is_empty() {
            self.effect.left_behind += replicas.len();
        }
        // Objects that are made later lack such a key, and so fall out of what selects on it.
        let labels = left_behind.into_iter().filter(|key| key.field == Field::Labels);
        self.labels.extend(labels.map(|label| label.key.clone()));

        let known_rivals = rivals_on(&old, &self.before.policy.settings);
        for rivals in rivals_on(&new, &self.after.policy.settings) {
            if !known_rivals.contains(&rivals) {
                *self.contests.entry(rivals).or_default() += replicas.len();
            }
        }
        if (self.after.policy.may_reject() || new.is_blocked)
            && let Some(message) = rejection(self.after, drafted).await
            && rejection(self.before, stored).await.is_none()
        {
            self.effect.rejections.add(replicas, vec![message]);
        }
    }

    /// Returns why the object, or what it copies from its namespace, would cease to be allowed.
    fn newly_invalid(&self, old: &Assessment, new: &Assessment) -> Vec<String> {
        let reasons = |assessment: &Assessment, settings: &Settings| -> BTreeSet<String> {
            let breaches =
                assessment.decision.breaches.iter().map(|breach| breach.explain(settings));
            breaches
                .chain(assessment.decision.invalid_sources.iter().map(ToString::to_string))
                .collect()
        };
        let known = reasons(old, &self.before.policy.settings);
        reasons(new, &self.after.policy.settings).difference(&known).cloned().collect()
    }

    /// Drift that is there already is no effect of the change, and the record is nobody's concern.
    fn new_findings(&self, old: &Assessment, new: &Assessment) -> Vec<Finding> {
        let settings = &self.after.policy.settings;
        let mut old_findings = old.findings(&self.before.policy.settings);
        // A relabel writes all that its session finds, so it shows all of that.
        if matches!(self.after.goal, Goal::Relabel(_)) {
            old_findings.clear();
        }
        let known: HashSet<_> = old_findings.iter().map(identity).collect();
        let mut findings = new.findings(settings);
        findings.retain(|finding| {
            !known.contains(&identity(finding)) && finding.key != settings.options.record_annotation
        });
        findings
    }

    fn add_findings(&mut self, replicas: &[Arc<Item>], findings: &[Finding]) {
        let mut changes = Vec::new();
        let mut holds = Vec::new();
        let mut changes_a_template = false;
        for finding in findings {
            let Finding { key, place, reason, current, wanted, .. } = finding;
            if finding.field == Field::Labels.plural() {
                self.labels.insert(key.clone());
            }
            match finding.difference {
                Difference::Missing | Difference::Conflicting | Difference::Stale => {
                    self.count_key(finding, replicas.len());
                    changes.push(format!("{key}: {} → {}", shown(current), shown(wanted)));
                }
                Difference::Held => holds.push(format!("{key} in {place}: {reason}")),
                Difference::PendingRollout => changes_a_template = true,
                Difference::Rejected | Difference::Invalid => {}
            }
        }
        self.effect.changes.add(replicas, changes);
        self.effect.holds.add(replicas, holds);
        if changes_a_template && replicas[0].object().rolls_out() {
            let store = self.after.cache.store();
            let owned = store.owned_by(&replicas[0].key).into_iter();
            self.effect.restarts +=
                owned.filter(|item| item.key.is_pod() && !item.is_finished).count();
        }
    }

    fn count_key(&mut self, finding: &Finding, objects: usize) {
        let Finding { field, key, .. } = finding;
        let uncounted = || KeyEffect { field, key: key.clone(), ..KeyEffect::default() };
        let counts = self.keys.entry((field, key.clone())).or_insert_with(uncounted);
        match finding.difference {
            Difference::Missing => counts.gain += objects,
            Difference::Stale => counts.lose += objects,
            _ => counts.change += objects,
        }
    }
}

fn shown(value: &Option<String>) -> &str {
    value.as_deref().unwrap_or("(absent)")
}

/// Returns what makes two findings the same, whichever rule is behind them.
fn identity(finding: &Finding) -> (Difference, &str, &str, &str, Option<&str>) {
    (finding.difference, &finding.place, finding.field, &finding.key, finding.wanted.as_deref())
}

async fn rejection(session: &Session, item: &Arc<Item>) -> Option<String> {
    let assessment = session.assess(item, Role::New).await;
    assessment.decision.rejection(&session.policy.settings, &item.object())
}

fn keys_left_behind<'a>(old: &'a Assessment, new: &Assessment) -> Vec<&'a KeyDecision> {
    let object = new.item.object();
    let own_keys = new.decision.keys.iter().filter(|key| !key.place.is_template());
    let still_decided: HashSet<_> = own_keys.map(|key| (key.field, &key.key)).collect();
    let is_left_behind = |key: &&KeyDecision| {
        let was_given = !key.place.is_template() && key.wanted.is_some();
        was_given
            && key.current(&object).is_some()
            && !still_decided.contains(&(key.field, &key.key))
    };
    old.decision.keys.iter().filter(is_left_behind).collect()
}

/// Returns the labels in which the draft of a source differs from the stored one.
fn drafted_labels(before: &Session, after: &Session) -> Vec<String> {
    let Some(draft) = &after.draft else { return Vec::new() };
    let Some(stored) = before.item(&draft.key) else { return Vec::new() };
    let draft = draft.object();
    let stored = stored.object();
    let differing = stored.metadata().differing_keys(draft.metadata()).into_iter();
    differing.filter(|(field, _)| *field == Field::Labels).map(|(_, key)| key.to_owned()).collect()
}

/// Returns each pair of rules that are both for a key of the object's own metadata.
fn rivals_on(assessment: &Assessment, settings: &Settings) -> BTreeSet<Rivals> {
    let decision = &assessment.decision;
    let mut rivals = BTreeSet::new();
    for decided in decision.keys.iter().filter(|key| !key.place.is_template()) {
        let Some(winner) = decided.rule.filter(|_| decided.wanted.is_some()) else { continue };
        // Rules stand strongest first. A stronger one that has no value has not lost.
        for loser in decision.matched_rules.iter().filter(|rule| **rule > winner) {
            let loser = &settings.rules[*loser];
            if loser.entries.iter().any(|entry| entry.covers(decided.field, &decided.key)) {
                rivals.insert(Rivals {
                    key: decided.key.clone(),
                    winner: settings.rules[winner].name.clone(),
                    loser: loser.name.clone(),
                });
            }
        }
    }
    rivals
}
