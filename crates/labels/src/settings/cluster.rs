//! The cluster's identity, by which one file of rules serves a whole fleet.

use propagator_admission::input::{self, Input, SettingsError, fields};
use propagator_admission::json::Json;
use propagator_admission::targeting::{Mismatch, fits_any, read_selector};
use propagator_admission::{Field, Metadata, Selector, keys};

/// The setting `cluster`.
#[derive(Debug, Clone, Default)]
pub struct ClusterIdentity {
    pub name: Option<String>,
    /// What `from: cluster` copies. It has labels only.
    pub metadata: Metadata<'static>,
}

pub(super) const FIELDS: [&str; 2] = ["name", "labels"];

impl ClusterIdentity {
    pub(super) fn read(json: Json<'_>) -> Result<Self, SettingsError> {
        let [name, labels] = fields(json, &FIELDS)?;
        // Rancher's form sends an empty text for a field that was not filled in.
        let name = name.read(input::string)?.filter(|name| !name.is_empty());
        let metadata = labels.read(read_labels)?.unwrap_or_default();
        Ok(Self { name, metadata })
    }

    /// Whether the settings say nothing about the cluster.
    pub fn is_unknown(&self) -> bool {
        self.name.is_none() && self.metadata.labels.is_empty()
    }
}

fn read_labels(json: Json<'_>) -> Result<Metadata<'static>, SettingsError> {
    let mut metadata = Metadata::default();
    for (key, value) in input::members(json)? {
        if !keys::is_key(Field::Labels, &key) {
            return Err(input::not_a_key(&key, Field::Labels));
        }
        let value = input::label_value(value).map_err(|error| error.within(&key))?;
        metadata.labels.set(&key, Some(&value));
    }
    Ok(metadata)
}

/// The fields `clusters` and `clusterSelector` of a rule's `match` or `exclude`.
#[derive(Debug, Clone, Default)]
pub struct ClusterScope {
    pub names: Vec<String>,
    pub selector: Selector,
}

impl ClusterScope {
    /// Returns `None` if neither field has a condition.
    pub(super) fn read(
        names: Input<'_>,
        selector: Input<'_>,
    ) -> Result<Option<Self>, SettingsError> {
        if names.json.is_none() && selector.json.is_none() {
            return Ok(None);
        }
        names.refuse_if_empty()?;
        let names = names.list(input::name)?;
        let selector = selector.read(read_selector)?.unwrap_or_default();
        let has_condition = !names.is_empty() || !selector.is_empty();
        Ok(has_condition.then_some(Self { names, selector }))
    }

    /// Returns the first field whose condition the cluster does not meet.
    pub fn unmet_by(&self, cluster: &ClusterIdentity) -> Option<Mismatch> {
        if !fits_any(&self.names, cluster.name.as_deref().unwrap_or_default()) {
            return Some(Mismatch::Clusters);
        }
        (!self.selector.matches(&cluster.metadata.labels)).then_some(Mismatch::ClusterSelector)
    }
}
