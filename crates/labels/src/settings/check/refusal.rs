//! How a check says no.

use propagator_admission::SettingsError;

pub(super) type Checked = Result<(), SettingsError>;

pub(super) fn refuse(path: &str, problem: &str) -> Checked {
    Err(SettingsError::new(problem).within(path))
}
