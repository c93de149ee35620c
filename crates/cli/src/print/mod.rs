//! Results as text for a terminal.

mod allocation;
mod cases;
mod csv;
mod diff;
mod effect;
mod explanation;
mod month;
mod proposal;
mod scope;
mod security;
mod status;
mod table;
mod uses;

pub use allocation::allocation;
pub use cases::{cases, junit};
pub use diff::diff;
pub use effect::effect;
pub use explanation::explanation;
pub use month::month;
pub use proposal::proposal;
pub use security::security;
pub use status::{tables, unnamed_key};
pub use table::table;
pub use uses::{key_usage, uses};

pub use self::csv::csv;
