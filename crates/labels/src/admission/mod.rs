//! Answers one admission request.

mod answer;
mod binding;
mod job;
mod request;
mod terminating;

pub use answer::{Answer, CONTRADICTED, admit, answer};
pub use request::Request;
