//! Keeps up with the writes that the controller could not make. Events are too many to watch.

use std::time::Duration;

use propagator_kubernetes::Scope;
use propagator_kubernetes::api::Api;
use propagator_operations::ledger::Refusals;
use tokio::time::Instant;

const SHORTEST_REST: Duration = Duration::from_secs(3);
/// One list that was slow, or timed out, must not hide new refusals for minutes.
const LONGEST_REST: Duration = Duration::from_secs(20);
/// The API server reads every Event for such a list. So the rest is this many times as long as the list took.
const REST_FACTOR: u32 = 50;

#[derive(Default)]
pub struct RecentRefusals {
    pub known: Refusals,
    /// It grows whenever `known` changes.
    pub version: u64,
    due: Option<Instant>,
}

impl RecentRefusals {
    pub async fn renew_if_due(&mut self, api: &Api, scope: &Scope) {
        let started = Instant::now();
        if self.due.is_some_and(|due| started < due) {
            return;
        }
        let listed = Refusals::list(api, scope).await;
        self.due = Some(Instant::now() + rest_after(started.elapsed()));
        if listed != self.known {
            self.known = listed;
            self.version += 1;
        }
    }
}

fn rest_after(list: Duration) -> Duration {
    (REST_FACTOR * list).clamp(SHORTEST_REST, LONGEST_REST)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_rest_grows_with_the_list_but_a_slow_one_does_not_stop_the_news() {
        let rests = [1, 200, 60_000].map(|millis| rest_after(Duration::from_millis(millis)));
        assert_eq!(rests, [3, 10, 20].map(Duration::from_secs));
    }
}
