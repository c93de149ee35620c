//! What follows from the outcome of a task.

use propagator_kubernetes::store::ObjectKey;
use propagator_operations::Assessment;
use propagator_operations::ledger::Refusals;
use propagator_operations::write::Written;
use tokio::time::Instant;
use tracing::info;

use super::Reconciler;
use super::evaluation::changed_keys;
use crate::events::Reason;
use crate::history::FIRST_RETRY;
use crate::metrics::ErrorSource;

impl Reconciler {
    pub fn fetched(&mut self, assessment: Assessment, now: Instant) {
        let key = assessment.item.key.clone();
        self.queue.finish(&key, false, now);
        let version = &assessment.item.resource_version;
        let is_current = self.target(&key).is_some_and(|item| item.resource_version == *version);
        if !is_current {
            self.backlog.add_changed([key]);
        } else if let Some(task) = self.follow_up(assessment, now) {
            self.enqueue(task.item());
        }
    }

    /// `planned` is the assessment that the task came with.
    pub fn written(&mut self, planned: &Assessment, written: Written, now: Instant) {
        let item = &planned.item;
        let has_failed = matches!(written, Written::Failed(_));
        self.queue.finish(&item.key, has_failed, now);
        if matches!(written, Written::Changed(_) | Written::Overridden) {
            self.metrics.writes.inc();
        }
        let still_exists =
            self.target(&item.key).is_some_and(|current| current.packed.uid() == item.packed.uid());
        if !still_exists {
            return;
        }
        if item.holds_fields && !has_failed {
            self.histories.entry(item.key.clone()).or_default().was_asked_to_release = true;
        }
        match written {
            Written::Failed(cause) => self.note_failure(planned, &cause, now),
            Written::Changed(before) => {
                self.note_success(&before, now);
                self.note_write(&before, now);
            }
            Written::Overridden | Written::Contradicted(_) => self.note_write(planned, now),
            // It was only asked to give up its fields.
            Written::NothingToDo(_) if !planned.has_changes() => {}
            Written::NothingToDo(_) | Written::Vanished => {
                self.timers.set(&item.key, Some(now + FIRST_RETRY));
            }
        }
    }

    /// The Lease was lost or a pause began before the write was done. That is no failure.
    pub fn abandoned(&mut self, key: &ObjectKey, now: Instant) {
        self.queue.finish(key, false, now);
        // The pause may be over before `set_duty` learns of it.
        self.timers.set(key, Some(now + FIRST_RETRY));
    }

    fn note_failure(&mut self, planned: &Assessment, cause: &str, now: Instant) {
        let item = &planned.item;
        let note = Refusals::lead(planned) + cause;
        self.metrics.count_error(ErrorSource::Object);
        let history = self.histories.entry(item.key.clone()).or_default();
        self.recorder.warn(item, Reason::PropagationFailed, &note, &mut history.warnings, now);
        history.write_failure = Some(cause.into());
        self.timers.set(&item.key, Some(history.note_failure(now)));
    }

    fn note_success(&self, before: &Assessment, now: Instant) {
        let key = &before.item.key;
        let changes = before.decision.changes(&self.session.policy.settings);
        info!(object = %key, keys = changes.len(), "brought up to date");
        let since = self.summaries.drifting_since(key).unwrap_or(now);
        self.metrics.convergence.observe((now - since).as_secs_f64());
    }

    /// Remembers the write, so that a repeat of it waits, and has the object evaluated again.
    fn note_write(&mut self, before: &Assessment, now: Instant) {
        let key = &before.item.key;
        let history = self.histories.entry(key.clone()).or_default();
        history.writes.note_write(&changed_keys(before, &self.session.policy.settings), now);
        history.failures = 0;
        history.write_failure = None;
        self.backlog.add_changed([key.clone()]);
    }
}
