//! What the controller is started with.

use std::net::SocketAddr;
use std::time::Duration;

use propagator_kubernetes::Scope;
use propagator_operations::allocation::Grouping;
use propagator_operations::follow::SettingsSource;

pub struct Options {
    pub settings: SettingsSource,
    pub scope: Scope,
    /// How many objects are worked on at once.
    pub concurrency: usize,
    /// No key is removed while more objects than this would lose one. It takes the place of the default brake.
    pub max_removals: Option<usize>,
    /// The keys by which requests are exported as metrics. There may be none.
    pub allocate_by: Grouping,
    /// The name of the Report that is kept in each namespace, if one is.
    pub report_name: Option<String>,
    /// Where `/healthz`, `/readyz` and `/metrics` are served.
    pub listen: SocketAddr,
    pub lease_name: String,
    pub lease_namespace: String,
    /// How long the other replicas wait for a leader that has gone silent.
    pub lease_duration: Duration,
}
