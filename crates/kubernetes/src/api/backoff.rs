//! The pauses between the attempts of a watch.

use std::time::Duration;

use tokio::time::{Instant, sleep};

const FIRST_PAUSE: Duration = Duration::from_millis(400);
const LONGEST_PAUSE: Duration = Duration::from_secs(15);

/// Each pause is twice as long as the one before, up to a limit.
pub(crate) struct Backoff {
    next_pause: Duration,
}

impl Default for Backoff {
    fn default() -> Self {
        Self { next_pause: FIRST_PAUSE }
    }
}

impl Backoff {
    /// Waits for the next pause, or for as long as the server has asked if that is longer.
    pub async fn wait(&mut self, retry_after: Option<Duration>) {
        sleep(self.next_pause.max(retry_after.unwrap_or_default())).await;
        self.next_pause = LONGEST_PAUSE.min(2 * self.next_pause);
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
