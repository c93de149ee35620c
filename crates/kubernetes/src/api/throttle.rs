//! A token bucket that holds one second's worth of calls, and that the server can pause.

use std::sync::Mutex;
use std::time::Duration;

use tokio::time::{Instant, sleep_until};

use crate::lock::unpoisoned;

const BURST: Duration = Duration::from_secs(1);

pub(super) struct Throttle {
    /// The time between two calls. It is zero without a limit.
    spacing: Duration,
    next_turn: Mutex<Option<Instant>>,
    paused_until: Mutex<Option<Instant>>,
}

impl Throttle {
    /// 0 lifts the limit.
    pub fn new(qps: u32) -> Self {
        let spacing = Duration::from_secs(1).checked_div(qps).unwrap_or_default();
        Self { spacing, next_turn: Mutex::default(), paused_until: Mutex::default() }
    }

    pub async fn wait_for_turn(&self) {
        loop {
            let turn = self.take_turn();
            if turn > Instant::now() {
                sleep_until(turn).await;
            }
            // A call whose turn falls into a pause queues again, so that no crowd follows the pause.
            let Some(end) = self.end_of_pause() else { return };
            sleep_until(end).await;
        }
    }

    /// Holds back every call for `time`, also those that are waiting already.
    pub fn pause(&self, time: Duration) {
        let mut paused_until = unpoisoned(self.paused_until.lock());
        *paused_until = (*paused_until).max(Some(Instant::now() + time));
    }

    fn take_turn(&self) -> Instant {
        let now = Instant::now();
        let earliest = now.checked_sub(BURST).unwrap_or(now);
        let mut next_turn = unpoisoned(self.next_turn.lock());
        let turn = next_turn.unwrap_or(earliest).max(earliest);
        *next_turn = Some(turn + self.spacing);
        turn
    }

    fn end_of_pause(&self) -> Option<Instant> {
        let paused_until = *unpoisoned(self.paused_until.lock());
        paused_until.filter(|end| *end > Instant::now())
    }
}
