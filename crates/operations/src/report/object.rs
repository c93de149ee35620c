//! One object in a report.

use std::sync::Arc;

use propagator_admission::GroupKind;
use propagator_kubernetes::api::Resource;
use propagator_kubernetes::store::ObjectKey;
use serde::{Serialize, Serializer};

use crate::Assessment;
use crate::ledger::{Details, Entry};

#[derive(Clone)]
pub struct ObjectReport {
    /// This is set where the objects of several clusters stand in one list.
    pub context: Option<Arc<str>>,
    pub resource: Arc<Resource>,
    pub key: ObjectKey,
    pub details: Arc<Details>,
}

impl ObjectReport {
    pub fn new(assessment: &Assessment, details: impl Into<Arc<Details>>) -> Self {
        let item = &assessment.item;
        Self {
            context: None,
            resource: item.resource.clone(),
            key: item.key.clone(),
            details: details.into(),
        }
    }
}

impl Serialize for ObjectReport {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        #[serde(rename_all = "camelCase")]
        struct Flat<'a> {
            #[serde(skip_serializing_if = "Option::is_none")]
            context: Option<&'a str>,
            api_version: &'a str,
            kind: &'a str,
            namespace: &'a str,
            name: &'a str,
            #[serde(flatten)]
            details: &'a Details,
        }
        let flat = Flat {
            context: self.context.as_deref(),
            api_version: &self.resource.api_version,
            kind: &self.resource.kind,
            namespace: &self.key.namespace,
            name: &self.key.name,
            details: &self.details,
        };
        flat.serialize(serializer)
    }
}

/// Objects of one kind and one workload, that differ in the same way.
pub struct Group {
    pub resource: Arc<Resource>,
    /// Their top-most owner, or the one object itself.
    pub workload: ObjectKey,
    pub names: Vec<Arc<str>>,
    pub details: Arc<Details>,
}

impl Group {
    pub(super) fn of(entry: &Entry) -> Self {
        Self {
            resource: entry.resource().clone(),
            workload: entry.workload.clone(),
            names: entry.items.iter().map(|item| item.key.name.clone()).collect(),
            details: entry.fact.details.clone(),
        }
    }

    fn objects(&self) -> impl Iterator<Item = ObjectReport> {
        self.names.iter().map(|name| ObjectReport {
            context: None,
            resource: self.resource.clone(),
            key: ObjectKey::new(
                GroupKind::clone(&self.resource.group_kind),
                self.workload.namespace(),
                name,
            ),
            details: self.details.clone(),
        })
    }
}

/// Writes each object as an entry of its own.
pub(super) fn each_object<S: Serializer>(
    groups: &[Group],
    serializer: S,
) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(groups.iter().flat_map(Group::objects))
}
