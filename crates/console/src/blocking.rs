//! Keeps long evaluations off the threads that serve pages.

use tokio::runtime::Handle;
use tokio::task::{JoinError, spawn_blocking};

/// Runs `job` on a thread of its own, so that other requests are answered meanwhile.
pub async fn on_own_thread<F>(
    job: impl FnOnce() -> F + Send + 'static,
) -> Result<F::Output, JoinError>
where
    F: Future<Output: Send + 'static>,
{
    spawn_blocking(|| Handle::current().block_on(job())).await
}
