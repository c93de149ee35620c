//! The console as one read-only HTML file, with its data inside.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::PathBuf;
use std::sync::Arc;

use propagator_admission::Field;
use propagator_kubernetes::Scope;
use propagator_operations::Session;
use propagator_operations::allocation::Grouping;
use propagator_operations::ledger::Refusals;
use propagator_operations::report::{self, ClusterReport};

use crate::allocation::{AllocationView, Part};
use crate::filter::{Filter, Found};
use crate::inventory::Inventory;
use crate::page::assemble;
use crate::replies::{ClusterView, Embedded, GroupView, Link, Overview, PolicyView, ReportView};
use crate::security::{self, SecurityView};

/// The page names the objects of so many rows, the worst first, and only counts the others.
const MOST_NAMED_ROWS: usize = 2_000;
/// Beside the labels that rules write, a page that names every object can group by so many others.
const MOST_OTHER_LABELS: usize = 20;
const MOST_JOINED_LABELS: usize = 5;

/// One cluster as it is now.
pub struct Snapshot {
    /// Its `groups` are empty.
    pub report: ClusterReport,
    /// A cluster that could not be read has none.
    contents: Option<Contents>,
}

struct Contents {
    session: Session,
    inventory: Inventory,
    security: SecurityView,
}

impl Snapshot {
    /// `files` are those that the settings came from.
    ///
    /// # Errors
    ///
    /// Fails if the cluster does not answer.
    pub async fn take(
        session: Session,
        scope: &Scope,
        files: &[PathBuf],
        concurrency: usize,
    ) -> anyhow::Result<Self> {
        let loaded = session.load(session.kinds_with_billed(scope).await?, concurrency).await?;
        let refusals = Refusals::list(session.api()?, scope).await;
        let security = security::survey(session.api()?, scope, files, "restricted").await;
        let (report, inventory) = Inventory::take(&session, loaded, &refusals, concurrency).await;
        Ok(Self { report, contents: Some(Contents { session, inventory, security }) })
    }

    /// `report` has the error.
    pub fn of_unread(report: ClusterReport) -> Self {
        Self { report, contents: None }
    }
}

/// # Errors
///
/// Fails if the system gives no random numbers.
pub fn static_page(snapshots: Vec<Snapshot>) -> anyhow::Result<String> {
    let mut clusters = Vec::new();
    let mut inventories = Vec::new();
    let mut security = Vec::new();
    for Snapshot { mut report, contents } in snapshots {
        let link = report.error.take().map_or(Link::Live, Link::Down);
        let mut view = ClusterView::unsurveyed(report.context.clone(), link);
        if let Some(Contents { session, inventory, security: judged }) = contents {
            view.policy = PolicyView::of(&session.policy.manifest);
            view.report = Some(Arc::new(ReportView::new(&session, report, &inventory)));
            inventories.push((view.context.clone(), inventory));
            security.push(judged);
        }
        clusters.push(view);
    }

    let everything = Filter::default();
    let mut found = Vec::new();
    for (context, inventory) in &inventories {
        found.extend(everything.apply(context, inventory)?);
    }
    everything.sort(&mut found);
    let (named, nameless) = found.split_at(found.len().min(MOST_NAMED_ROWS));
    let mut groups: Vec<GroupView> = named.iter().map(GroupView::with_members).collect();
    groups.extend(joined(nameless));

    // A row of the allocation links to its objects by a selector, and a row without names has only the rules' labels.
    let other_labels = if nameless.is_empty() { commonest_labels(named) } else { Vec::new() };
    let allocations = allocations(&clusters, &inventories, other_labels)?;
    let embedded = Embedded {
        overview: Overview { generated_at: report::now(), read_only: true, version: 0, clusters },
        groups,
        left_out: nameless.iter().map(|found| found.items.len()).sum(),
        allocations,
        security,
    };
    Ok(assemble(Some(&embedded))?.html)
}

/// Returns one row for all the objects of a namespace and a kind that count under the same things.
fn joined(found: &[Found<'_>]) -> Vec<GroupView> {
    let mut rows = Vec::<GroupView>::new();
    let mut positions = HashMap::new();
    for found in found {
        let entry = found.entry;
        let identity = (
            found.context,
            &entry.workload.namespace,
            &entry.resource.group_kind,
            Arc::as_ptr(entry.traits),
        );
        let position = *positions.entry(identity).or_insert(rows.len());
        match rows.get_mut(position) {
            Some(row) => row.count += found.items.len(),
            None => rows.push(GroupView::nameless(found)),
        }
    }
    rows
}

fn commonest_labels(found: &[Found<'_>]) -> Vec<String> {
    let mut counts = BTreeMap::<String, usize>::new();
    for pods in found.iter().filter(|found| found.items[0].key.is_pod()) {
        for (key, _) in pods.items[0].packed.labels().iter() {
            *counts.entry(key.to_owned()).or_default() += pods.items.len();
        }
    }
    let mut keys: Vec<_> = counts.into_iter().collect();
    keys.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
    keys.into_iter().take(MOST_OTHER_LABELS).map(|(key, _)| key).collect()
}

/// A static page cannot add up by itself. It gets each label alone, and those of the rules also
/// together and with the namespace.
fn allocations(
    clusters: &[ClusterView],
    inventories: &[(String, Inventory)],
    other_labels: Vec<String>,
) -> anyhow::Result<BTreeMap<String, AllocationView>> {
    let reports = clusters.iter().filter_map(|cluster| cluster.report.as_ref());
    let labels =
        reports.flat_map(|report| &report.keys).filter(|key| key.report.field == Field::Labels);
    let labels = Vec::from_iter(labels.map(|label| label.name.as_str()).collect::<BTreeSet<_>>());
    let mut groupings: BTreeSet<String> = other_labels.into_iter().collect();
    groupings.extend(["namespace", "cluster"].iter().chain(&labels).map(|key| (*key).to_owned()));
    if (1..=MOST_JOINED_LABELS).contains(&labels.len()) {
        groupings.insert(labels.join(","));
        groupings.insert(format!("{},namespace", labels.join(",")));
    }

    let mut parts = Vec::new();
    for ClusterView { context, link, .. } in clusters {
        let inventory =
            inventories.iter().find(|(name, _)| name == context).map(|(_, inventory)| inventory);
        let error = if let Link::Down(cause) = link { Some(cause.clone()) } else { None };
        parts.push(Part { context, inventory, error });
    }
    let add_up =
        |by: String| Ok((by.clone(), AllocationView::new(&Grouping::read(&by)?, &parts, true)?));
    groupings.into_iter().map(add_up).collect()
}
