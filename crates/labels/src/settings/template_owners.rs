//! The tools whose workloads' templates are left alone, although no owner reference says so.

use propagator_admission::input::{self, SettingsError, fields};
use propagator_admission::json::Json;

#[derive(Debug, Clone, Default)]
#[cfg_attr(
    feature = "schema",
    derive(schemars::JsonSchema),
    schemars(rename_all = "camelCase", deny_unknown_fields)
)]
pub struct TemplateOwners {
    /// User names or patterns. A template is left in the requests that these users send.
    pub users: Vec<String>,
    /// Field managers or patterns. A template is left, whoever sends the request, while one of these owns a part of the workload's spec.
    pub field_managers: Vec<String>,
}

pub(super) const FIELDS: [&str; 2] = ["users", "fieldManagers"];

impl TemplateOwners {
    pub(super) fn read(json: Json<'_>) -> Result<Self, SettingsError> {
        let [users, field_managers] = fields(json, &FIELDS)?;
        Ok(Self {
            users: users.list(input::name)?,
            field_managers: field_managers.list(input::name)?,
        })
    }
}
