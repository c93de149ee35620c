//! Who requests what, and how much belongs to nobody. These types are the JSON of `report`: fields
//! may be added, and none may change its meaning.

mod csv;
mod grouping;
pub mod month;
mod shares;
mod survey;

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

pub use grouping::{Columns, Grouping};
use propagator_kubernetes::usage::{Quantity, Usage};
use propagator_kubernetes::{Scope, Unlisted};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
pub use shares::share;
pub use survey::survey;

use crate::ledger::{Fact, Standing};
use crate::report;

/// Tenants can make up any number of extended resources. So many of them are named.
const MOST_EXTENDED_RESOURCES: usize = 10;
/// This stands for all that is beyond a limit. No label can have it as its value.
pub const REST: &str = "(other)";

/// A row with several keys has the last of their states in this order.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "Billing")]
pub enum State {
    Allocated,
    Excepted,
    /// No rule or selector serves the objects.
    Excluded,
    /// A key is absent.
    Unallocated,
    /// A value is not the source's.
    Wrong,
    /// The namespace has a value that is not allowed.
    Invalid,
    /// Pods that have no Node yet. Nobody pays for them, so they are part of no total and no share.
    Waiting,
}

impl State {
    /// Returns the state of an object before any of its labels is looked at.
    pub fn without_labels(fact: &Fact) -> Self {
        if fact.is_waiting {
            Self::Waiting
        } else if fact.is_served() {
            Self::Allocated
        } else {
            Self::Excluded
        }
    }

    /// Returns the state under a label that some rule writes.
    pub fn of(standing: Standing, has_value: bool) -> Self {
        match standing {
            Standing::Correct => Self::Allocated,
            // A value that no source has given is the tenant's own.
            Standing::Wrong | Standing::Unassigned if has_value => Self::Wrong,
            Standing::Missing | Standing::Wrong | Standing::Unassigned => Self::Unallocated,
            Standing::Invalid => Self::Invalid,
            Standing::Excepted => Self::Excepted,
            Standing::Excluded | Standing::Terminating => Self::Excluded,
        }
    }

    pub fn word(self) -> &'static str {
        match self {
            Self::Allocated => "allocated",
            Self::Excepted => "excepted",
            Self::Excluded => "excluded",
            Self::Unallocated => "unallocated",
            Self::Wrong => "wrong",
            Self::Invalid => "invalid",
            Self::Waiting => "waiting",
        }
    }
}

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Row {
    /// What the objects really carry under each key.
    pub values: BTreeMap<String, Option<String>>,
    pub state: State,
    #[serde(flatten)]
    pub usage: Usage,
}

impl Row {
    pub fn is_billed(&self) -> bool {
        self.state != State::Waiting
    }
}

/// How far one cluster's figures can be believed.
#[derive(Default, Serialize)]
pub struct ClusterAllocation {
    pub context: String,
    pub error: Option<String>,
    /// This is false after an error, a kind that could not be listed, or a failed look-up.
    pub complete: bool,
    pub scope: Option<Scope>,
    pub unlisted: Vec<Unlisted>,
    pub failures: BTreeSet<String>,
    /// A sentence about each key that nothing has.
    pub warnings: Vec<String>,
    #[serde(skip)]
    pub rows: Vec<Row>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Allocation {
    pub version: u32,
    pub generated_at: String,
    pub by: Vec<String>,
    /// The row with the most CPU stands first, and those that wait stand last.
    pub rows: Vec<Row>,
    pub total: Total,
    pub waiting: Usage,
    pub clusters: Vec<ClusterAllocation>,
}

#[derive(Serialize)]
pub struct Total {
    /// This is false unless every cluster is complete.
    pub complete: bool,
    #[serde(flatten)]
    pub usage: Usage,
}

impl Allocation {
    /// Adds the rows of several clusters up.
    pub fn of(grouping: &Grouping, mut clusters: Vec<ClusterAllocation>) -> Self {
        let mut rows = merged(clusters.iter_mut().flat_map(|cluster| cluster.rows.drain(..)));
        join_small_resources(&mut rows);
        let complete = clusters.iter().all(|cluster| cluster.complete);
        Self {
            version: report::VERSION,
            generated_at: report::now(),
            by: grouping.keys().to_vec(),
            total: Total { complete, usage: sum(rows.iter().filter(|row| row.is_billed())) },
            waiting: sum(rows.iter().filter(|row| !row.is_billed())),
            rows,
            clusters,
        }
    }
}

pub fn sum<'r>(rows: impl IntoIterator<Item = &'r Row>) -> Usage {
    let mut total = Usage::default();
    for row in rows {
        total.add(&row.usage);
    }
    total
}

/// Joins the rows that have the same values and state, and puts the largest first.
pub fn merged(rows: impl IntoIterator<Item = Row>) -> Vec<Row> {
    let mut sums = BTreeMap::<_, Usage>::new();
    for Row { values, state, usage } in rows {
        sums.entry((values, state)).or_default().add(&usage);
    }
    let mut rows: Vec<Row> =
        sums.into_iter().map(|((values, state), usage)| Row { values, state, usage }).collect();
    rows.sort_by_key(|row| {
        Reverse((row.is_billed(), row.usage.cpu, row.usage.memory, row.usage.pods))
    });
    rows
}

/// Keeps the names of the largest extended resources, and adds the others up. What is billed counts
/// before what waits: a Pod can ask for anything, and gets a Node only for what exists.
pub fn join_small_resources(rows: &mut [Row]) {
    let billed = sum(rows.iter().filter(|row| row.is_billed())).extended;
    let mut ranked: Vec<(String, Quantity)> = sum(&*rows).extended.into_iter().collect();
    ranked.sort_by_key(|(name, amount)| Reverse((billed.get(name).copied(), *amount)));
    ranked.truncate(MOST_EXTENDED_RESOURCES);
    for row in rows {
        for (name, amount) in std::mem::take(&mut row.usage.extended) {
            let is_named = ranked.iter().any(|(named, _)| *named == name);
            let name = if is_named { name } else { REST.to_owned() };
            let total = row.usage.extended.entry(name).or_default();
            *total = total.plus(amount);
        }
    }
}

/// Whether an extended resource is measured in bytes, and not in pieces.
pub fn is_in_bytes(resource: &str) -> bool {
    resource == "ephemeral-storage" || resource.starts_with("hugepages-")
}
