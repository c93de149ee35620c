//! A Report of openreports.io/v1alpha1. It holds no count of Pods, and its time is not compared, so that
//! it is written only when a problem comes or goes.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use k8s_openapi::api::core::v1::ObjectReference;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{ObjectMeta, OwnerReference};
use k8s_openapi::jiff::Timestamp;
use propagator_admission::FIELD_MANAGER;
use propagator_admission::text::{Clipped, fingerprint, printable};
use propagator_kubernetes::store::{Item, ObjectKey, Store};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::problem::{Problem, Verdict};
use crate::events::policy_reference;

const MANAGED_BY: &str = "app.kubernetes.io/managed-by";
const MOST_RESULTS: usize = 100;
const LONGEST_MESSAGE: usize = 600;

/// What a namespace should have.
#[derive(Clone)]
pub enum Wanted {
    /// The policy leaves the namespace out.
    Absent,
    Present {
        report: Arc<Report>,
        fingerprint: u64,
        /// A namespace that is made again has lost its Report.
        namespace_uid: Option<String>,
    },
}

/// The fields that we write, and compare.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Report {
    metadata: ObjectMeta,
    source: String,
    summary: Summary,
    results: Vec<ReportResult>,
}

/// This counts the results that are left out too.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Summary {
    pass: usize,
    fail: usize,
    warn: usize,
    error: usize,
    skip: usize,
}

#[derive(Serialize, Deserialize)]
struct ReportResult {
    #[serde(flatten)]
    content: Content,
    #[serde(default)]
    timestamp: Time,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Time {
    seconds: i64,
    nanos: i32,
}

#[derive(Serialize, Deserialize)]
struct Content {
    source: String,
    policy: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    rule: Option<String>,
    result: Verdict,
    severity: String,
    message: String,
    resources: Vec<ObjectReference>,
    properties: BTreeMap<String, String>,
}

impl Report {
    /// Reports that say the same and have the same owner have the same fingerprint.
    pub fn fingerprint(&self) -> u64 {
        let results: Vec<&Content> = self.results.iter().map(|result| &result.content).collect();
        let compared = json!([self.metadata.owner_references, self.summary, results]);
        fingerprint(&compared.to_string())
    }
}

/// The problems of one namespace. What many Pods of one workload have is told once.
#[derive(Default)]
pub struct Draft {
    problems: BTreeSet<(Reverse<Verdict>, ObjectKey, Problem)>,
    workloads: BTreeMap<ObjectKey, ObjectReference>,
}

impl Draft {
    pub fn add(&mut self, item: &Item, store: &Store, problems: &[Problem]) {
        let workload = store.workload_of(item);
        for problem in problems {
            self.problems.insert((Reverse(problem.verdict), workload.clone(), problem.clone()));
        }
        self.workloads
            .entry(workload)
            .or_insert_with_key(|workload| reference(workload, item, store));
    }

    /// `manifest` is the ClusterAdmissionPolicy, or null. It owns the Report, which so ends with it.
    pub fn finish(self, namespace: &Item, manifest: &Value) -> Wanted {
        let policy = policy_reference(manifest);
        let policy_name =
            policy.as_ref().and_then(|policy| policy.name.as_deref()).unwrap_or(FIELD_MANAGER);
        let count = |verdict| self.problems.iter().filter(|(worst, ..)| worst.0 == verdict).count();
        let summary = Summary {
            fail: count(Verdict::Fail),
            warn: count(Verdict::Warn),
            error: count(Verdict::Error),
            ..Summary::default()
        };

        let shown = self.problems.iter().take(MOST_RESULTS);
        let mut results: Vec<ReportResult> = shown
            .map(|(_, workload, problem)| result(policy_name, &self.workloads[workload], problem))
            .collect();
        if let Some(last) = results.last_mut().filter(|_| self.problems.len() > MOST_RESULTS) {
            let more =
                format!("{}: run kubectl propagate status", self.problems.len() - MOST_RESULTS);
            last.content.properties.insert("furtherResults".to_owned(), more);
        }

        let metadata = ObjectMeta {
            labels: Some([(MANAGED_BY.to_owned(), FIELD_MANAGER.to_owned())].into()),
            owner_references: policy.and_then(as_owner).map(|owner| vec![owner]),
            ..ObjectMeta::default()
        };
        let report = Report { metadata, source: FIELD_MANAGER.to_owned(), summary, results };
        let namespace_uid = namespace.packed.uid();
        Wanted::Present {
            fingerprint: report.fingerprint(),
            report: Arc::new(report),
            namespace_uid,
        }
    }
}

fn result(policy: &str, workload: &ObjectReference, problem: &Problem) -> ReportResult {
    let clipped = |text: &str| Clipped(&printable(text), LONGEST_MESSAGE).to_string();
    let properties = [("key", problem.key.as_deref()), ("fix", problem.fix())];
    let properties =
        properties.into_iter().filter_map(|(name, text)| Some((name.to_owned(), clipped(text?))));
    let content = Content {
        source: FIELD_MANAGER.to_owned(),
        policy: policy.to_owned(),
        rule: problem.rule.as_deref().map(clipped),
        result: problem.verdict,
        severity: problem.verdict.severity().to_owned(),
        message: clipped(&problem.message),
        resources: vec![workload.clone()],
        properties: properties.collect(),
    };
    ReportResult { content, timestamp: Time { seconds: Timestamp::now().as_second(), nanos: 0 } }
}

/// A workload of a kind that is not watched is known by the reference to it.
fn reference(workload: &ObjectKey, below: &Item, store: &Store) -> ObjectReference {
    let (api_version, uid) = match store.get(workload) {
        Ok(item) => (Some(item.resource.api_version.clone()), item.packed.uid()),
        Err(_) => {
            let owner =
                store.owners_of(below).last().map_or(below, Arc::as_ref).packed.controller();
            (
                owner.map(|owner| owner.api_version.clone()),
                owner.and_then(|owner| owner.uid.clone()),
            )
        }
    };
    // Anyone can write an owner reference, of any length.
    let clipped = |text: &str| Clipped(&printable(text), 253).to_string();
    ObjectReference {
        api_version: api_version.as_deref().map(clipped),
        kind: Some(clipped(&workload.kind.name)),
        namespace: workload.namespace().map(str::to_owned),
        name: Some(clipped(&workload.name)),
        uid: uid.as_deref().map(clipped),
        ..ObjectReference::default()
    }
}

fn as_owner(policy: ObjectReference) -> Option<OwnerReference> {
    Some(OwnerReference {
        api_version: policy.api_version?,
        kind: policy.kind?,
        name: policy.name?,
        uid: policy.uid?,
        ..OwnerReference::default()
    })
}
