//! A token bucket that holds one second's worth of calls.

use std::sync::Mutex;
use std::time::Duration;

use tokio::time::{Instant, sleep_until};

use crate::unpoisoned;

pub(super) struct Throttle {
    /// Between two calls. Zero without a limit.
    spacing: Duration,
    next_call: Mutex<Option<Instant>>,
}

impl Throttle {
    /// 0 lifts the limit.
    pub fn new(qps: u32) -> Self {
        Self {
            spacing: Duration::from_secs(1).checked_div(qps).unwrap_or_default(),
            next_call: Mutex::default(),
        }
    }

    pub async fn wait_for_turn(&self) {
        let now = Instant::now();
        let turn = {
            let mut next_call = unpoisoned(self.next_call.lock());
            let turn = (*next_call).max(now.checked_sub(Duration::from_secs(1))).unwrap_or(now);
            *next_call = Some(turn + self.spacing);
            turn
        };
        if turn > now {
            sleep_until(turn).await;
        }
    }
}
