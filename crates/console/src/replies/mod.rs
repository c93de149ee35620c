//! All that the front end is sent. `make schema` generates `web/types.js` from these types.

mod cluster;
mod editing;
mod groups;
mod object;
mod report;
#[cfg(test)]
mod typedefs;

pub use cluster::{ClusterView, Embedded, Link, Overview, UnfinishedSave};
pub use editing::{ClusterEffect, Converted, Failure, Preview, Saved, Suggestions};
pub use groups::{GroupPage, GroupView, states_of};
pub use object::{EventView, Explained, SourceLabel, SourceView};
pub use report::ReportView;
