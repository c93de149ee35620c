//! A real control plane on loopback, and a blocking client for it.

mod client;
mod control_plane;
mod field_masks;
mod kubelet;
mod lookups;
mod process;
mod reflector;

use std::sync::LazyLock;
use std::time::{Duration, Instant};

pub use client::{Client, Login, Watch};
pub use control_plane::{
    ControlPlane, Controllers, NOBODY, POLICY_SERVER, RESTRICTED_POLICY_SERVER, Snapshot,
    passes_binding_labels,
};
pub use lookups::LiveResources;
pub use process::{Process, ScratchDir, free_port};

/// Long enough for a loaded machine. Reaching it means that the condition will never hold.
/// A run that expects to fail sets `PATIENCE_SECONDS` lower.
fn patience() -> Duration {
    let seconds = std::env::var("PATIENCE_SECONDS").ok().and_then(|text| text.parse().ok());
    Duration::from_secs(seconds.unwrap_or(120))
}

/// Runs the servers and clients of this process, whose callers all block.
pub fn runtime() -> &'static tokio::runtime::Runtime {
    static RUNTIME: LazyLock<tokio::runtime::Runtime> =
        LazyLock::new(|| tokio::runtime::Runtime::new().expect("the system has threads to spare"));
    &RUNTIME
}

/// Polls until `attempt` gives a value.
pub fn wait_for<T>(what: &str, mut attempt: impl FnMut() -> Option<T>) -> anyhow::Result<T> {
    let start = Instant::now();
    loop {
        if let Some(value) = attempt() {
            return Ok(value);
        }
        anyhow::ensure!(start.elapsed() < patience(), "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(100));
    }
}
