//! Keeps up with the writes that the controller could not make. Events are too many to watch.

use std::time::Duration;

use propagator_kubernetes::Scope;
use propagator_kubernetes::api::Api;
use propagator_operations::ledger::Refusals;
use tokio::time::Instant;

const SHORTEST_REST: Duration = Duration::from_secs(3);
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
        self.due = Some(Instant::now() + SHORTEST_REST.max(REST_FACTOR * started.elapsed()));
        if listed != self.known {
            self.known = listed;
            self.version += 1;
        }
    }
}
