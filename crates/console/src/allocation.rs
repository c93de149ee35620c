//! What `report` prints, for the page.

use std::collections::BTreeSet;

use propagator_kubernetes::usage::Usage;
use propagator_operations::allocation::{Allocation, ClusterAllocation, Grouping, Row};
use serde::Serialize;

use crate::inventory::Inventory;

/// The page gets so many rows. The CSV has all.
const MOST_ROWS: usize = 200;

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct AllocationView {
    by: Vec<String>,
    /// Those of `by` that are labels, and do not stand for the namespace or the cluster.
    labels: BTreeSet<String>,
    headline: String,
    /// The largest.
    rows: Vec<Row>,
    row_count: usize,
    total: Usage,
    waiting: Usage,
    complete: bool,
    /// Why it is not complete.
    gaps: Vec<String>,
    warnings: Vec<String>,
    /// The file that `report -o csv` writes.
    #[serde(skip_serializing_if = "Option::is_none")]
    csv: Option<String>,
}

/// One cluster, as far as it is known.
pub struct Part<'a> {
    pub context: &'a str,
    pub inventory: Option<&'a Inventory>,
    /// Why it is not known, or not current.
    pub error: Option<String>,
}

impl AllocationView {
    /// # Errors
    ///
    /// Fails only if there is no memory for the CSV.
    pub fn new(grouping: &Grouping, parts: &[Part<'_>], has_csv: bool) -> anyhow::Result<Self> {
        let mut labels = BTreeSet::new();
        let mut clusters = Vec::new();
        for Part { context, inventory, error } in parts {
            let mut cluster = ClusterAllocation {
                context: (*context).to_owned(),
                ..ClusterAllocation::default()
            };
            if let Some(inventory) = inventory {
                cluster = inventory.allocation(grouping);
                labels.extend(grouping.columns(inventory.settings(), context).labels().cloned());
            }
            cluster.complete &= error.is_none();
            cluster.error.clone_from(error);
            clusters.push(cluster);
        }
        let mut allocation = Allocation::of(grouping, clusters);
        let mut csv = Vec::new();
        if has_csv {
            allocation.write_csv(&mut csv)?;
        }
        let headline = allocation.headline();
        let row_count = allocation.rows.len();
        allocation.rows.truncate(MOST_ROWS);
        let in_cluster = |cluster: &ClusterAllocation, texts: Vec<String>| -> Vec<String> {
            texts.iter().map(|text| format!("{}: {text}", cluster.context)).collect()
        };
        let clusters = allocation.clusters.iter();
        Ok(Self {
            by: allocation.by,
            labels,
            headline,
            rows: allocation.rows,
            row_count,
            total: allocation.total.usage,
            waiting: allocation.waiting,
            complete: allocation.total.complete,
            gaps: clusters
                .clone()
                .flat_map(|cluster| in_cluster(cluster, cluster.gaps()))
                .collect(),
            warnings: clusters
                .flat_map(|cluster| in_cluster(cluster, cluster.warnings.clone()))
                .collect(),
            csv: has_csv.then_some(String::from_utf8(csv)?),
        })
    }
}
