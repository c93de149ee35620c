pub mod check;
pub mod completion;
pub mod controller;
pub mod diff;
pub mod explain;
pub mod import;
pub mod init;
pub mod label;
pub mod preview;
pub mod remove;
pub mod report;
pub mod security;
pub mod status;
pub mod sync;
pub mod test;
pub mod ui;

/// As for `kubectl diff`. The worst of several is their maximum.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Exit {
    Clean = 0,
    Drift = 1,
    Error = 2,
}

impl Exit {
    pub fn of(has_error: bool, has_drift: bool) -> Self {
        match (has_error, has_drift) {
            (true, _) => Self::Error,
            (false, true) => Self::Drift,
            (false, false) => Self::Clean,
        }
    }
}
