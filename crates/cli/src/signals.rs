//! How a command that runs for ever is told to stop.

use tokio::signal::unix::{SignalKind, signal};

/// Returns what is done once Ctrl-C or SIGTERM has come. It listens from this call on.
pub fn stop_request() -> std::io::Result<impl Future<Output = ()>> {
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    })
}
