//! Runs the built module as Kubewarden does, and a real control plane to run it against.

pub mod capabilities;
pub mod cluster;
pub mod kubewarden;
pub mod metadata;
pub mod module;
pub mod policy_server;
pub mod replay;
pub mod review;
pub mod webhook;
