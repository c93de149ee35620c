//! `status` for a terminal. However large the cluster is, it fits a screen or two.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use comfy_table::Table;
use comfy_table::presets::NOTHING;
use propagator_admission::Field;
use propagator_admission::text::Clipped;
use propagator_operations::coverage::{Coverage, KeyReport};
use propagator_operations::report::{ClusterReport, Counts, Details, Report};
use propagator_operations::{Difference, State};

use crate::terminal::plain;

const MOST_ROWS: usize = 12;
const MOST_NAMES: usize = 5;
const KEY_COLUMNS: [&str; 8] =
    ["KEY", "PODS", "CORRECT", "MISSING", "WRONG", "UNASSIGNED", "COVERAGE", "WORKLOADS"];

pub fn tables(report: &Report) -> String {
    let reached = report.clusters.iter().filter(|cluster| cluster.error.is_none());
    let mut parts = Vec::from_iter(reached.map(cluster_tables));
    if report.clusters.len() > 1 {
        parts.push(fleet_total(&report.clusters));
    }
    parts.iter().map(|part| format!("{part}\n")).collect::<Vec<_>>().join("\n")
}

fn key_name(key: &KeyReport) -> String {
    if key.field == Field::Labels { key.key.clone() } else { format!("{} (annotation)", key.key) }
}

/// Rounded down, so that 100% means all.
fn key_row(
    name: String,
    [pods, workloads]: [Coverage; 2],
    has_source: bool,
    is_complete: bool,
) -> Vec<String> {
    let percent = (100 * pods.correct).checked_div(pods.total()).filter(|_| has_source);
    let percent = if is_complete {
        percent.map_or("-".into(), |it| format!("{it}%"))
    } else {
        "unknown".into()
    };
    let counts = [pods.total()]
        .into_iter()
        .chain(pods.parts().map(|(_, count)| count))
        .map(|it| it.to_string());
    [name]
        .into_iter()
        .chain(counts)
        .chain([percent, format!("{}/{}", workloads.correct, workloads.total())])
        .collect()
}

fn fleet_total(clusters: &[ClusterReport]) -> String {
    let mut keys = BTreeMap::<String, ([Coverage; 2], bool)>::new();
    for key in clusters.iter().flat_map(|cluster| &cluster.keys) {
        let ([pods, workloads], has_source) = keys.entry(key_name(key)).or_default();
        pods.add(key.pods);
        workloads.add(key.workloads);
        *has_source |= key.has_source;
    }
    let (reached, is_complete) = (
        clusters.iter().filter(|it| it.error.is_none()).count(),
        clusters.iter().all(|it| it.complete),
    );
    let rows = keys
        .into_iter()
        .map(|(name, (counts, has_source))| key_row(name, counts, has_source, is_complete));
    format!(
        "Total of {reached} of {} clusters\n{}",
        clusters.len(),
        short_table(&KEY_COLUMNS, rows.collect(), "keys")
    )
}

fn remark(key: &KeyReport) -> Option<String> {
    let (name, without) = (key_name(key), &key.namespaces_without);
    if !key.has_source {
        let hint =
            key.nearest_key.as_ref().map(|it| format!(" The nearest key that exists is {it}."));
        return Some(plain(format_args!("No source has {name}.{}", hint.unwrap_or_default())));
    }
    let names = Vec::from_iter(without.iter().take(MOST_NAMES).map(|it| &**it)).join(", ");
    let more = if without.len() > MOST_NAMES {
        format!(" and {} more", without.len() - MOST_NAMES)
    } else {
        String::new()
    };
    (!without.is_empty()).then(|| plain(format_args!("Namespaces without {name}: {names}{more}")))
}

fn cluster_tables(cluster: &ClusterReport) -> String {
    const COUNTS: [&str; 5] = ["OBJECTS", "DRIFTING", "PENDING", "HELD", "FAILED"];
    let row = |lead: &[&str], it: &Counts| {
        let numbers = [it.objects, it.drifting, it.pending_rollout, it.held, it.failed]
            .map(|it| it.to_string());
        lead.iter().map(ToString::to_string).chain(numbers).collect()
    };
    let keys = cluster
        .keys
        .iter()
        .map(|it| key_row(key_name(it), [it.pods, it.workloads], it.has_source, cluster.complete));
    let mut namespaces = Vec::from_iter(
        cluster.namespaces.iter().filter(|it| it.counts.up_to_date < it.counts.objects),
    );
    namespaces.sort_by_key(|it| Reverse((it.counts.failed, it.counts.drifting, it.counts.held)));
    let namespaces = namespaces
        .iter()
        .map(|it| row(&[if it.name.is_empty() { "(cluster-wide)" } else { &it.name }], &it.counts));
    let rules = cluster
        .rules
        .iter()
        .map(|rule| row(&[&rule.name, &format!("{:?}", rule.state)], &rule.counts));
    let Counts { objects, drifting, failed, unaffected, .. } = cluster.totals;
    let parts = [
        short_table(&KEY_COLUMNS, keys.collect(), "keys"),
        Vec::from_iter(cluster.keys.iter().take(MOST_ROWS).filter_map(remark)).join("\n"),
        short_table(&[&["RULE", "STATE"][..], &COUNTS].concat(), rules.collect(), "rules"),
        short_table(&[&["NAMESPACE"][..], &COUNTS].concat(), namespaces.collect(), "namespaces"),
        short_table(&["NAMESPACE", "WORKLOAD", "OBJECTS", "CAUSE"], causes(cluster), "causes"),
        Vec::from_iter(
            cluster
                .unlisted
                .iter()
                .map(|it| plain(format_args!("NOT CHECKED: {}: {}", it.kind, it.cause))),
        )
        .join("\n"),
        plain(format_args!(
            "{}: {drifting} of {objects} objects drift, {failed} failed; {unaffected} have no rule with a value, {} finished ones were skipped",
            cluster.context, cluster.skipped
        )),
    ];
    Vec::from_iter(parts.into_iter().filter(|part| !part.is_empty())).join("\n\n")
}

/// A row for the objects that share a workload and a cause, the worst first.
fn causes(cluster: &ClusterReport) -> Vec<Vec<String>> {
    let mut groups = BTreeMap::<_, (State, usize)>::new();
    for group in cluster.groups.iter().filter(|it| it.differs()) {
        let (state, count) =
            groups.entry((&group.workload, cause(&group.details))).or_insert((State::UpToDate, 0));
        (*state, *count) = (group.details.state.max(*state), *count + group.names.len());
    }
    let mut groups = Vec::from_iter(groups);
    groups.sort_by_key(|(_, worth)| Reverse(*worth));
    let rows = groups.into_iter().map(|((it, cause), (_, count))| {
        vec![
            it.namespace.to_string(),
            format!("{}/{}", it.kind.name, it.name),
            count.to_string(),
            cause,
        ]
    });
    rows.collect()
}

fn cause(details: &Details) -> String {
    let findings = details.findings.iter().map(|it| match it.difference {
        // The fix follows the first sentence, and `explain` shows it.
        Difference::Held => {
            format!("{} held ({})", it.key, it.reason.split(". ").next().unwrap_or_default())
        }
        difference => format!("{} {}", it.key, difference.word()),
    });
    let causes = Vec::from_iter(
        BTreeSet::from_iter(findings).into_iter().chain(details.errors.iter().cloned()),
    );
    let more = causes
        .get(MOST_NAMES..)
        .filter(|rest| !rest.is_empty())
        .map(|rest| format!("and {} more", rest.len()));
    Vec::from_iter(causes.into_iter().take(MOST_NAMES).chain(more)).join(", ")
}

fn short_table(header: &[&str], rows: Vec<Vec<String>>, of_what: &str) -> String {
    match rows.len() {
        0 => String::new(),
        1..=MOST_ROWS => table(header, rows),
        count => format!(
            "{}\nand {} more {of_what}: -o json lists them all",
            table(header, rows.into_iter().take(MOST_ROWS)),
            count - MOST_ROWS
        ),
    }
}

pub fn table(header: &[&str], rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let mut table = Table::new();
    let cells = |row: Vec<String>| {
        Vec::from_iter(row.iter().map(|cell| Clipped(&plain(cell), 400).to_string()))
    };
    table.load_style(NOTHING).set_header(header).add_rows(rows.into_iter().map(cells));
    for column in table.column_iter_mut() {
        column.set_padding((0, 3));
    }
    table.trim_fmt()
}
