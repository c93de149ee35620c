//! One object in a report.

use std::sync::Arc;

use propagator_kubernetes::api::Resource;
use propagator_kubernetes::store::ObjectKey;
use propagator_labels::Settings;
use serde::{Serialize, Serializer};

use crate::{Assessment, Finding, State};

#[derive(Clone)]
pub struct ObjectReport {
    /// This is set where the objects of several clusters stand in one list.
    pub context: Option<Arc<str>>,
    pub resource: Arc<Resource>,
    pub key: ObjectKey,
    pub details: Arc<Details>,
}

/// What is true of an object. It is the same for all replicas, which therefore share one.
#[derive(PartialEq, Eq, Hash, Serialize)]
pub struct Details {
    pub state: State,
    pub findings: Vec<Finding>,
    pub errors: Vec<String>,
    pub notices: Vec<String>,
    /// In a preview, this is the message with which admission would refuse it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rejection: Option<String>,
    #[serde(skip)]
    pub rules: Vec<String>,
    #[serde(skip)]
    pub failed_rules: Vec<String>,
}

impl Details {
    pub fn of(assessment: &Assessment, settings: &Settings) -> Self {
        let failed_rules = &assessment.decision.failed_rules;
        Self {
            state: assessment.state(),
            findings: assessment.findings(settings),
            errors: assessment.errors(),
            notices: assessment.decision.notices.iter().map(ToString::to_string).collect(),
            rejection: None,
            rules: assessment.rule_names(settings),
            failed_rules: failed_rules
                .iter()
                .map(|rule| settings.rules[*rule].name.clone())
                .collect(),
        }
    }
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

/// Objects of one kind and one workload, of which the same is true.
pub struct Group {
    pub resource: Arc<Resource>,
    /// Their top-most owner, or the one object itself.
    pub workload: ObjectKey,
    pub names: Vec<Arc<str>>,
    pub details: Arc<Details>,
}

impl Group {
    pub fn differs(&self) -> bool {
        self.details.state > State::UpToDate
    }

    fn objects(&self) -> impl Iterator<Item = ObjectReport> {
        self.names.iter().map(|name| ObjectReport {
            context: None,
            resource: self.resource.clone(),
            key: ObjectKey {
                namespace: self.workload.namespace.clone(),
                kind: self.resource.group_kind.clone(),
                name: name.clone(),
            },
            details: self.details.clone(),
        })
    }
}

/// Writes each object that differs as an entry of its own.
pub(super) fn each_object<S: Serializer>(
    groups: &[Group],
    serializer: S,
) -> Result<S::Ok, S::Error> {
    let differing = groups.iter().filter(|group| group.differs());
    serializer.collect_seq(differing.flat_map(Group::objects))
}
