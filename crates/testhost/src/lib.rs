//! Runs the built module as Kubewarden does, and a real control plane to run it against.

pub mod capabilities;
#[cfg(feature = "cluster")]
pub mod cluster;
#[cfg(feature = "cluster")]
pub mod kubewarden;
pub mod metadata;
pub mod module;
#[cfg(feature = "cluster")]
pub mod policy_server;
pub mod replay;
pub mod review;
#[cfg(feature = "cluster")]
pub mod webhook;
