//! Answers one admission request.

mod answer;
mod binding;
mod job;
mod request;
mod terminating;

pub use answer::{Answer, CONTRADICTED, admit, answer};
pub use job::changes_to_manifest;
pub use request::Request;
