//! One function for each of the console's addresses.

pub mod events;
pub mod labels;
pub mod object;
pub mod overview;
pub mod settings;
pub mod suggestions;
pub mod yaml;
