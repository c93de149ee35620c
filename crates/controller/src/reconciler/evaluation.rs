//! What follows from evaluating one object: its summary, its warnings, its timer and its task.

use std::sync::Arc;

use propagator_admission::KeyChange;
use propagator_kubernetes::FETCH_LIFETIME;
use propagator_kubernetes::store::{Item, ObjectKey};
use propagator_labels::Settings;
use propagator_operations::brake::{SELECTORS_UNSEEN, TOO_MANY_REMOVALS};
use propagator_operations::ledger::Fact;
use propagator_operations::{Assessment, Difference, Role};
use tokio::time::Instant;

use super::{Duty, Reconciler, Task};
use crate::backoff::Turn;
use crate::events::Reason;
use crate::history::History;
use crate::metrics::ErrorSource;
use crate::summary::Summary;

/// Each of these holds has one cause for the whole cluster. That is reported once, and not on each
/// of thousands of objects.
const CLUSTER_WIDE_HOLDS: [&str; 2] = [TOO_MANY_REMOVALS, SELECTORS_UNSEEN];

/// What to do about one object.
#[derive(Default)]
struct Plan {
    writes_now: bool,
    is_contested: bool,
    next_look: Option<Instant>,
}

impl Plan {
    fn look_again_by(&mut self, time: Instant) {
        self.next_look = Some(self.next_look.map_or(time, |earlier| earlier.min(time)));
    }
}

impl Reconciler {
    pub(super) fn evaluate(&mut self, key: &ObjectKey, now: Instant) -> Option<Task> {
        if key.kind.is("", "Namespace") {
            self.summaries.namespaces_to_report.insert(key.name.clone());
        }
        let Some(item) = self.target(key) else {
            self.forget(key);
            self.count_if_billed(key, now);
            return None;
        };
        self.metrics.evaluations.inc();
        match self.session.assess_from_cache(&item, Role::Stored) {
            Some(assessment) => self.follow_up(assessment, now),
            None => Some(Task::Fetch(item)),
        }
    }

    /// A claim, say, is billed even if the policy does not serve its kind.
    fn count_if_billed(&mut self, key: &ObjectKey, now: Instant) {
        let is_billed = |item: &Arc<Item>| self.kinds.only_bills(&self.session.cache.store(), item);
        if let Some(item) = self.session.item(key).filter(is_billed) {
            let assessment = self.session.unserved(&item);
            let fact = Fact::only_billed(&assessment, &self.session.policy.settings);
            self.summaries.set(&item, self.summary_of(&assessment, fact), now);
        }
    }

    fn summary_of(&self, assessment: &Assessment, fact: Fact) -> Summary {
        let fact = fact.with_labels(&assessment.item, self.metrics.allocation.grouping.keys());
        let fact = self.metrics.census().ledger.share(fact);
        Summary::of(assessment, fact, &self.session.policy.settings)
    }

    pub(super) fn follow_up(&mut self, assessment: Assessment, now: Instant) -> Option<Task> {
        let key = &assessment.item.key;
        let mut history = self.histories.remove(key).unwrap_or_default();
        let mut fact = Fact::of(&assessment, &self.session.policy.settings);
        if let Some(cause) = &history.write_failure {
            fact = fact.with_refusal(cause);
        }
        let mut summary = self.summary_of(&assessment, fact);
        let mut plan = Plan::default();

        history.writes.note_wanted(wanted_values(&assessment));
        history.was_asked_to_release &= assessment.item.holds_fields;
        let must_release = assessment.item.holds_fields && !history.was_asked_to_release;
        let needs_writer = summary.is_drifting || must_release;

        if assessment.has_failed_fetch {
            plan.look_again_by(history.note_failure(now));
        } else if assessment.used_a_fetch {
            plan.look_again_by(now + FETCH_LIFETIME);
        }
        if !assessment.has_failed_fetch && !needs_writer {
            history.failures = 0;
            history.write_failure = None;
        }

        if self.may_write(key) {
            if summary.fact.hold_reasons.iter().any(|reason| !CLUSTER_WIDE_HOLDS.contains(reason)) {
                plan.look_again_by(self.warn_of_holds(&assessment, &mut history, now));
            }
            if needs_writer {
                self.plan_write(&assessment, &mut history, &mut plan, now);
            }
        }

        summary.is_contested = plan.is_contested;
        self.summaries.set(&assessment.item, summary, now);
        self.timers.set(key, plan.next_look);
        self.backlog.note_evaluated(key);
        history.expire(now);
        if !history.is_empty() {
            self.histories.insert(key.clone(), history);
        }
        plan.writes_now.then(|| Task::Write(Box::new(assessment)))
    }

    /// The writer would refuse an object whose kind is in doubt, so such an object is not queued.
    fn may_write(&self, key: &ObjectKey) -> bool {
        self.duty == Duty::Writing && self.session.cache.health.doubt(&key.kind).is_none()
    }

    /// Returns when the warning is due again.
    fn warn_of_holds(
        &self,
        assessment: &Assessment,
        history: &mut History,
        now: Instant,
    ) -> Instant {
        let holds: Vec<String> = assessment
            .findings(&self.session.policy.settings)
            .iter()
            .filter(|finding| finding.difference == Difference::Held)
            .map(|hold| format!("{} in {} is held: {}", hold.key, hold.place, hold.reason))
            .collect();
        let note = holds.join("; ");
        self.recorder.warn(&assessment.item, Reason::LabelHeld, &note, &mut history.warnings, now)
    }

    fn plan_write(
        &self,
        assessment: &Assessment,
        history: &mut History,
        plan: &mut Plan,
        now: Instant,
    ) {
        let mut warn = |reason, note: &str| {
            self.recorder.warn(&assessment.item, reason, note, &mut history.warnings, now)
        };
        if let Some(cause) = assessment.blocking_failure() {
            self.metrics.count_error(ErrorSource::Object);
            plan.look_again_by(warn(Reason::PropagationFailed, &cause));
            return;
        }
        let changes = changed_keys(assessment, &self.session.policy.settings);
        match history.writes.turn(&changes, now) {
            Turn::Now => plan.writes_now = true,
            Turn::Wait(due) => plan.look_again_by(due),
            Turn::Contested(due) => {
                plan.is_contested = true;
                plan.look_again_by(due);
                plan.look_again_by(warn(Reason::LabelContested, &contest_note(&changes)));
            }
        }
    }
}

/// The record changes along with other keys, so it counts only where it is the one change.
pub(super) fn changed_keys<'a>(
    assessment: &'a Assessment,
    settings: &'a Settings,
) -> Vec<KeyChange<'a>> {
    let changes: Vec<_> = assessment.decision.keys.iter().filter_map(|key| key.change()).collect();
    if changes.is_empty() { assessment.decision.changes(settings) } else { changes }
}

/// Returns what each key of the object's own metadata should be, whether it is so or not.
fn wanted_values(assessment: &Assessment) -> impl Iterator<Item = KeyChange<'_>> {
    let own_keys = assessment.decision.keys.iter().filter(|key| !key.place.is_template());
    own_keys.map(|key| KeyChange {
        place: key.place,
        field: key.field,
        key: &key.key,
        value: key.wanted.as_deref(),
    })
}

fn contest_note(changes: &[KeyChange<'_>]) -> String {
    let keys: Vec<&str> = changes.iter().map(|change| change.key).collect();
    let keys = keys.join(", ");
    format!(
        "something keeps undoing {keys}, so writes are backing off. Stop it, or exclude this object"
    )
}
