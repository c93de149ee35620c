//! The console: `ui` serves it live, and `status -o html` prints it with its data inside.
//!
//! A request passes the `guard`, and `routes` leads it to one of the `handlers`. Those read what
//! each `cluster` has last surveyed, and answer with one of the `replies`.

mod allocation;
mod blocking;
mod cluster;
mod console;
mod filter;
mod guard;
mod handlers;
mod history;
mod inventory;
mod options;
mod page;
mod pulse;
mod refusal;
mod refusals;
mod replies;
mod routes;
mod saves;
mod secret;
mod security;
mod server;
mod settings_file;
mod snapshot;
mod survey;
mod sync_queue;

pub use options::Options;
pub use server::Server;
pub use snapshot::{Snapshot, static_page};
