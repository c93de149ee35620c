//! Calls to one API server: throttled, with a deadline, and retried where that can help.

mod backoff;
mod client;
mod collection;
mod connect;
mod connection;
pub mod discovery;
mod error;
mod follow;
mod list;
mod oidc;
mod proxy;
mod resource;
#[cfg(test)]
mod tests;
mod throttle;
mod watch;

pub(crate) use backoff::Backoff;
pub use client::Api;
pub use collection::Collection;
pub use connection::Connection;
pub use error::ApiError;
pub use resource::Resource;
pub(crate) use watch::WatchEnd;
pub use watch::WatchEvent;
