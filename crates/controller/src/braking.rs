//! Sets the writer's brake, and names it in the log, in a gauge, and in an Event on the policy.

use std::sync::Arc;

use k8s_openapi::api::core::v1::ObjectReference;
use propagator_operations::brake::{Removals, TOO_MANY_REMOVALS};
use propagator_operations::writer::Writer;
use tokio::time::Instant;
use tracing::{info, warn};

use crate::events::{LONGEST_REMINDER, Reason, Recorder};
use crate::metrics::Metrics;

#[derive(Default)]
pub struct BrakeOptions {
    pub max_removals: Option<usize>,
    /// Where Events go. Settings from a file have no policy.
    pub policy: Option<ObjectReference>,
}

pub struct Braking {
    writer: Writer,
    options: BrakeOptions,
    metrics: Arc<Metrics>,
    recorder: Recorder,
    last_events: Option<Instant>,
}

impl Braking {
    pub fn new(
        writer: Writer,
        options: BrakeOptions,
        metrics: Arc<Metrics>,
        recorder: Recorder,
    ) -> Self {
        let braking = Self { writer, options, metrics, recorder, last_events: None };
        braking.set_gauge(false);
        braking
    }

    /// Takes a complete count, and returns whether other keys are held back than before.
    pub fn judge(&mut self, removals: &Removals, now: Instant) -> bool {
        let settings = &self.writer.session().policy.settings;
        let excesses = removals.excesses(self.options.max_removals, settings);
        if !self.writer.brake().set(excesses.clone()) {
            return false;
        }
        for excess in &excesses {
            warn!(reason = TOO_MANY_REMOVALS, "{excess}");
        }
        if excesses.is_empty() {
            info!(reason = TOO_MANY_REMOVALS, "removals are no longer held back");
        }
        self.set_gauge(!excesses.is_empty());
        self.send_events(now);
        true
    }

    /// Sends the Events again before they expire.
    pub fn remind(&mut self, now: Instant) {
        if self.last_events.is_some_and(|sent| now >= sent + LONGEST_REMINDER) {
            self.send_events(now);
        }
    }

    fn send_events(&mut self, now: Instant) {
        let Some(policy) = &self.options.policy else { return };
        for excess in self.writer.brake().excesses() {
            self.recorder.send(policy.clone(), Reason::TooManyRemovals, &excess.to_string());
        }
        self.last_events = Some(now);
    }

    fn set_gauge(&self, is_engaged: bool) {
        self.metrics.braking.get_or_create(&[("reason", TOO_MANY_REMOVALS)]).set(is_engaged.into());
    }
}

/// The brake belongs to one version of the settings, and ends with it.
impl Drop for Braking {
    fn drop(&mut self) {
        self.set_gauge(false);
    }
}
