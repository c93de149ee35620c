//! The pauses between the attempts of a watch.

use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBackoff, ExponentialBuilder};
use tokio::time::{Instant, sleep};

const FIRST_PAUSE: Duration = Duration::from_millis(400);
const LONGEST_PAUSE: Duration = Duration::from_secs(15);

/// Each pause is about twice as long as the one before, up to a limit. The jitter keeps the watches
/// of a server that has restarted from all coming back at once.
pub(crate) struct Backoff(ExponentialBackoff);

impl Default for Backoff {
    fn default() -> Self {
        // The jitter adds up to as much again.
        let pauses =
            ExponentialBuilder::new().with_min_delay(FIRST_PAUSE).with_max_delay(LONGEST_PAUSE / 2);
        Self(pauses.with_jitter().without_max_times().build())
    }
}

impl Backoff {
    /// Waits for the next pause, or for as long as the server has asked if that is longer.
    pub async fn wait(&mut self, retry_after: Option<Duration>) {
        let pause = self.0.next().unwrap_or(LONGEST_PAUSE);
        sleep(pause.max(retry_after.unwrap_or_default())).await;
    }

    pub fn reset(&mut self) {
        *self = Self::default();
    }

    /// A watch that has lasted ends a run of failures, however the watch itself has ended.
    pub fn note_watch_since(&mut self, started: Instant) {
        if started.elapsed() > LONGEST_PAUSE {
            self.reset();
        }
    }
}

/// The jitter leaves each pause between its step and twice that.
#[cfg(test)]
#[track_caller]
pub(crate) fn assert_growing(pauses: &[Duration]) {
    let steps = [400, 800, 1600, 3200, 6400, 7500, 7500].map(Duration::from_millis);
    assert_eq!(pauses.len(), steps.len());
    for (pause, step) in pauses.iter().zip(steps) {
        // A timer is rounded up to a whole millisecond.
        assert!((step..=2 * step + Duration::from_millis(2)).contains(pause), "{pauses:?}");
    }
}
