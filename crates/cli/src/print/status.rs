//! `status` for a terminal. However large the cluster is, it fits a screen or two.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use propagator_admission::Field;
use propagator_operations::ledger::{Counts, Coverage, Details, KeyReport};
use propagator_operations::report::{
    ClusterReport, MOST_BILLED_LABELS, NamespaceReport, Occasion, Report, TwinKeys,
};
use propagator_operations::{Difference, Finding, State};

use super::scope::{in_words, some_of};
use super::table;
use super::uses::not_checked;
use crate::terminal::plain;

const MOST_ROWS: usize = 12;
const MOST_NAMES: usize = 5;
const KEY_COLUMNS: [&str; 13] = [
    "KEY",
    "PODS",
    "CORRECT",
    "MISSING",
    "WRONG",
    "UNASSIGNED",
    "INVALID",
    "EXCEPTED",
    "EXCLUDED",
    "TERMINATING",
    "COVERAGE",
    "WORKLOADS",
    "OTHERS",
];
const RULE_COLUMNS: [&str; 7] =
    ["RULE", "STATE", "OBJECTS", "DRIFTING", "PENDING", "HELD", "FAILED"];
const NAMESPACE_COLUMNS: [&str; 6] =
    ["NAMESPACE", "OBJECTS", "DRIFTING", "PENDING", "HELD", "FAILED"];

pub fn tables(report: &Report) -> String {
    let reached = report.clusters.iter().filter(|cluster| cluster.error.is_none());
    let mut parts: Vec<String> = reached.map(cluster_tables).collect();
    if report.clusters.len() > 1 {
        parts.push(fleet_total(&report.clusters));
    }
    parts.join("\n")
}

fn cluster_tables(cluster: &ClusterReport) -> String {
    let remarks: Vec<String> = cluster
        .keys
        .iter()
        .take(MOST_ROWS)
        .flat_map(|key| [remark(key), exclusions(key)])
        .flatten()
        .collect();
    let unnamed: Vec<String> =
        cluster.unnamed_keys.keys().take(MOST_ROWS).map(|key| unnamed_key(key)).collect();
    let twins: Vec<String> = cluster.twin_keys.iter().take(MOST_ROWS).map(twin_keys).collect();
    let unlisted: Vec<String> = cluster.unlisted.iter().map(not_checked).collect();
    let mut parts = vec![
        key_table(cluster),
        remarks.join("\n"),
        unnamed.join("\n"),
        twins.join("\n"),
        rule_table(cluster),
        namespace_table(cluster),
        cause_table(cluster),
        stale_records(cluster),
        refusal_table(cluster),
        crowding_table(cluster),
        unlisted.join("\n"),
        format!("{}\n{}", extent(cluster), summary(cluster)),
    ];
    parts.retain(|part| !part.is_empty());
    parts.join("\n\n") + "\n"
}

/// Returns a sentence about a key that we wrote, and that nothing will take off.
pub fn unnamed_key(key: &str) -> String {
    format!(
        "{} stays where we wrote it, because the settings do not name it. \
         Unless another policy does, list it under retired.",
        plain(key)
    )
}

fn twin_keys(twins: &TwinKeys) -> String {
    let TwinKeys { key, twin, objects, example } = twins;
    plain(format_args!(
        "Prometheus' exporters take {twin} and {key} for one label. Remove or rename {twin}. \
         Objects that have it: {objects}, such as {example}"
    ))
}

/// How one key stands, in one cluster or in several.
#[derive(Default)]
struct KeyTotal {
    pods: Coverage,
    workloads: Coverage,
    others: Coverage,
    has_source: bool,
}

impl KeyTotal {
    fn of(key: &KeyReport) -> Self {
        Self {
            pods: key.pods,
            workloads: key.workloads,
            others: key.others,
            has_source: key.has_source,
        }
    }

    fn add(&mut self, key: &KeyReport) {
        self.pods.add(key.pods);
        self.workloads.add(key.workloads);
        self.others.add(key.others);
        self.has_source |= key.has_source;
    }

    fn row(&self, name: String, is_complete: bool) -> Vec<String> {
        let Self { pods, workloads, others, has_source } = self;
        // A key that reaches no Pod, such as a tag, goes by the objects that it does reach.
        let reached = if pods.total() > 0 { pods } else { others };
        let coverage = match whole_percent(reached.correct, reached.total()) {
            _ if !is_complete => "unknown".to_owned(),
            Some(percent) if *has_source => format!("{percent}%"),
            _ => "-".to_owned(),
        };
        let mut row = vec![name, pods.all().to_string()];
        row.extend(pods.parts().map(|(_, count)| count.to_string()));
        row.extend([pods.excluded.to_string(), pods.terminating.to_string(), coverage]);
        row.extend(
            [workloads, others].map(|objects| format!("{}/{}", objects.correct, objects.total())),
        );
        row
    }
}

/// Only all is 100%, and only none is 0%.
fn whole_percent(part: usize, whole: usize) -> Option<usize> {
    let rounded = (100 * part + whole / 2).checked_div(whole)?;
    Some(if part == 0 || part == whole { rounded } else { rounded.clamp(1, 99) })
}

fn key_name(key: &KeyReport) -> String {
    if key.field == Field::Labels { key.key.clone() } else { format!("{} (annotation)", key.key) }
}

fn key_table(cluster: &ClusterReport) -> String {
    let rows =
        cluster.keys.iter().map(|key| KeyTotal::of(key).row(key_name(key), cluster.complete));
    table_of_keys(rows.collect())
}

/// Leaves out the rarer columns where they count nothing.
fn table_of_keys(mut rows: Vec<Vec<String>>) -> String {
    let mut header = KEY_COLUMNS.to_vec();
    for name in ["INVALID", "EXCEPTED", "EXCLUDED", "TERMINATING", "OTHERS"] {
        let column = header.iter().position(|heading| *heading == name);
        if let Some(column) =
            column.filter(|column| rows.iter().all(|row| matches!(&*row[*column], "0" | "0/0")))
        {
            header.remove(column);
            rows.iter_mut().for_each(|row| drop(row.remove(column)));
        }
    }
    short_table(&header, rows, "keys")
}

fn fleet_total(clusters: &[ClusterReport]) -> String {
    let mut totals: BTreeMap<String, KeyTotal> = BTreeMap::new();
    for key in clusters.iter().flat_map(|cluster| &cluster.keys) {
        totals.entry(key_name(key)).or_default().add(key);
    }
    let is_complete = clusters.iter().all(|cluster| cluster.complete);
    let rows = totals.into_iter().map(|(name, total)| total.row(name, is_complete));
    let table = table_of_keys(rows.collect());

    let reached = clusters.iter().filter(|cluster| cluster.error.is_none()).count();
    format!("Total of {reached} of {} clusters\n{table}\n", clusters.len())
}

/// Returns a sentence about the sources that lack the key, if any do.
fn remark(key: &KeyReport) -> Option<String> {
    let name = key_name(key);
    if !key.has_source {
        let mut sentence = format!("No source has {name}.");
        if let Some(nearest) = &key.nearest_key {
            sentence.push_str(&format!(" The nearest key that exists is {nearest}."));
        }
        return Some(plain(sentence));
    }

    let namespaces = &key.namespaces_without;
    if namespaces.is_empty() {
        return None;
    }
    Some(plain(format_args!("Namespaces without {name}: {}", some_of(namespaces))))
}

fn exclusions(key: &KeyReport) -> Option<String> {
    (key.pods.excluded > 0).then(|| {
        plain(format_args!(
            "The coverage of {} leaves out excluded Pods, in: {}",
            key_name(key),
            some_of(&key.namespaces_with_excluded)
        ))
    })
}

fn refusal_table(cluster: &ClusterReport) -> String {
    let rows = cluster.refused_deploys.iter().map(|deploy| {
        let when = match deploy.when {
            Occasion::NextDeploy => "its next deploy",
            Occasion::OnceCorrected => "a deploy after it is corrected",
            Occasion::CreatedAgain => "creating it again",
        };
        let workload = format!("{}/{}", deploy.kind, deploy.name);
        vec![deploy.namespace.clone(), workload, when.to_owned(), deploy.rejection.clone()]
    });
    short_table(
        &["NAMESPACE", "WORKLOAD", "ADMISSION WILL REFUSE", "BECAUSE"],
        rows.collect(),
        "workloads",
    )
}

fn crowding_table(cluster: &ClusterReport) -> String {
    if cluster.crowded_workloads.is_empty() {
        return String::new();
    }
    let rows = cluster.crowded_workloads.iter().map(|crowded| {
        let mut row = vec![crowded.namespace.clone(), format!("{}/{}", crowded.kind, crowded.name)];
        row.extend(
            [crowded.pods, crowded.labels, crowded.propagated].map(|count| count.to_string()),
        );
        row
    });
    let table = short_table(
        &["NAMESPACE", "WORKLOAD", "PODS", "LABELS", "PROPAGATED"],
        rows.collect(),
        "workloads",
    );
    format!(
        "With the propagated labels, these Pods have more than {MOST_BILLED_LABELS}. \
         GKE then bills by none of them, and AWS only by the first {MOST_BILLED_LABELS}. Remove some.\n{table}"
    )
}

fn extent(cluster: &ClusterReport) -> String {
    let scope = cluster.scope.as_ref().map(in_words).unwrap_or_default();
    let mut sentence = format!("This covers {scope}.");
    if !cluster.excluded_namespaces.is_empty() {
        sentence += &format!(" The policy leaves out: {}", some_of(&cluster.excluded_namespaces));
    }
    plain(sentence)
}

fn rule_table(cluster: &ClusterReport) -> String {
    let rows = cluster.rules.iter().map(|rule| {
        let state = format!("{:?}", rule.state);
        count_row(&[&rule.name, &state], &rule.counts)
    });
    short_table(&RULE_COLUMNS, rows.collect(), "rules")
}

/// Returns a row for each namespace that is not up to date, the worst first.
fn namespace_table(cluster: &ClusterReport) -> String {
    let mut namespaces: Vec<&NamespaceReport> = cluster.namespaces.iter().collect();
    // A Namespace that is only invalid has nothing to show in these columns.
    namespaces.retain(|NamespaceReport { counts, .. }| {
        counts.up_to_date + counts.invalid < counts.objects
    });
    namespaces.sort_by_key(|namespace| {
        let counts = &namespace.counts;
        Reverse((counts.failed, counts.drifting, counts.with_held_keys))
    });
    let rows = namespaces.iter().map(|namespace| {
        let name = if namespace.name.is_empty() { "(cluster-wide)" } else { &namespace.name };
        count_row(&[name], &namespace.counts)
    });
    short_table(&NAMESPACE_COLUMNS, rows.collect(), "namespaces")
}

/// An object can count in several columns, as it can have several causes in the table below.
fn count_row(first_cells: &[&str], counts: &Counts) -> Vec<String> {
    let numbers = [
        counts.objects,
        counts.drifting,
        counts.with_pending_rollout,
        counts.with_held_keys,
        counts.failed,
    ];
    let mut row: Vec<String> = first_cells.iter().map(ToString::to_string).collect();
    row.extend(numbers.iter().map(ToString::to_string));
    row
}

/// How much attention some objects need. The worst state among them counts before their number.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Weight {
    state: State,
    objects: usize,
}

/// Returns a row for the objects that share a workload and a cause, the worst first.
fn cause_table(cluster: &ClusterReport) -> String {
    let mut weights = BTreeMap::new();
    for group in cluster.groups.iter().filter(|group| !has_only_a_stale_record(&group.details)) {
        let weight = weights
            .entry((&group.workload, cause(&group.details)))
            .or_insert(Weight { state: State::UpToDate, objects: 0 });
        weight.state = weight.state.max(group.details.state);
        weight.objects += group.names.len();
    }

    let mut worst_first: Vec<_> = weights.into_iter().collect();
    worst_first.sort_by_key(|(_, weight)| Reverse(*weight));
    let rows = worst_first.into_iter().map(|((workload, cause), weight)| {
        vec![
            workload.namespace.to_string(),
            format!("{}/{}", workload.kind.name, workload.name),
            weight.objects.to_string(),
            cause,
        ]
    });
    short_table(&["NAMESPACE", "WORKLOAD", "OBJECTS", "CAUSE"], rows.collect(), "causes")
}

fn has_only_a_stale_record(details: &Details) -> bool {
    details.errors.is_empty() && details.findings.iter().all(Finding::is_about_the_record)
}

fn stale_records(cluster: &ClusterReport) -> String {
    let groups = cluster.groups.iter().filter(|group| has_only_a_stale_record(&group.details));
    match groups.map(|group| group.names.len()).sum() {
        0_usize => String::new(),
        count => format!(
            "Objects whose values are right, and on which sync only renews our record: {count}"
        ),
    }
}

fn cause(details: &Details) -> String {
    let of_keys = details.findings.iter().filter(|finding| !finding.is_about_the_record());
    let findings: BTreeSet<String> = of_keys.map(in_short).collect();
    let mut causes: Vec<String> = findings.into_iter().collect();
    causes.extend_from_slice(&details.errors);
    if causes.len() > MOST_NAMES {
        let hidden = causes.len() - MOST_NAMES;
        causes.truncate(MOST_NAMES);
        causes.push(format!("and {hidden} more"));
    }
    causes.join(", ")
}

fn in_short(finding: &Finding) -> String {
    if !matches!(finding.difference, Difference::Held | Difference::Invalid) {
        return format!("{} {}", finding.key, finding.difference.word());
    }
    // The fix follows the first sentence, and `explain` shows it.
    let first_sentence = finding.reason.split(". ").next().unwrap_or_default();
    format!("{} {} ({first_sentence})", finding.key, finding.difference.word())
}

fn summary(cluster: &ClusterReport) -> String {
    let ClusterReport { context, skipped, .. } = cluster;
    let Counts { objects, drifting, failed, unaffected, .. } = cluster.totals;
    let mut text = format!(
        "{context}: {drifting} of {objects} objects drift, {failed} failed; \
         {unaffected} have no rule with a value, {skipped} finished ones were skipped"
    );
    if cluster.invalid_namespaces > 0 {
        text += &format!("; {} namespaces break namespaceLabels", cluster.invalid_namespaces);
    }
    plain(text)
}

/// Returns the first rows and the number of the others, or an empty text if there is no row.
fn short_table(header: &[&str], rows: Vec<Vec<String>>, plural: &str) -> String {
    if rows.is_empty() {
        return String::new();
    }
    let hidden = rows.len().saturating_sub(MOST_ROWS);
    let mut text = table(header, rows.into_iter().take(MOST_ROWS));
    if hidden > 0 {
        text.push_str(&format!("\nand {hidden} more {plural}: -o json lists them all"));
    }
    text
}
