//! Results as text for a terminal.

mod csv;
mod diff;
mod effect;
mod explanation;
mod status;
mod uses;

pub use diff::diff;
pub use effect::effect;
pub use explanation::explanation;
pub use status::{table, tables};
pub use uses::uses;

pub use self::csv::csv;
