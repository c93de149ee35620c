//! The figures of `report`, as metrics. Each key is exported by itself, with a bounded number of values.

use std::sync::atomic::AtomicU64;

use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::registry::Registry;
use propagator_kubernetes::usage::Usage;
use propagator_labels::Settings;
use propagator_operations::allocation::{Grouping, REST, Row, State, join_small_resources, merged};
use propagator_operations::ledger::Ledger;
use propagator_operations::spreadsheet::value_cell;

pub const MOST_ALLOCATED_KEYS: usize = 5;
/// So many allocated values of each key get series of their own.
const MOST_ALLOCATED_VALUES: usize = 1_000;
/// Tenants can make up any number of other values, so those have a limit of their own.
const MOST_OTHER_VALUES: usize = 100;

type Amount = Gauge<f64, AtomicU64>;
type Labels = Vec<(&'static str, String)>;

/// A metric's name, its help, and how to get its value.
type Figure = (&'static str, &'static str, fn(&Usage) -> f64);

const FIGURES: [Figure; 7] = [
    ("allocation_pods", "Pods that are not finished", |usage| usage.pods as f64),
    ("allocation_cpu_cores", "The CPU that they request", |usage| usage.cpu.as_f64()),
    ("allocation_memory_bytes", "The memory that they request", |usage| {
        usage.memory.units() as f64
    }),
    ("allocation_pods_without_requests", "Those that request neither", |usage| {
        usage.pods_without_requests as f64
    }),
    ("allocation_storage_bytes", "The storage that claims request", |usage| {
        usage.storage.units() as f64
    }),
    ("allocation_load_balancers", "Services of that type", |usage| usage.load_balancers as f64),
    ("allocation_ingresses", "Ingresses that have a load balancer", |usage| usage.ingresses as f64),
];

pub struct AllocationMetrics {
    pub grouping: Grouping,
    /// These stand in the order of [`FIGURES`].
    figures: [Family<Labels, Amount>; FIGURES.len()],
    extended: Family<Labels, Amount>,
}

impl AllocationMetrics {
    pub fn new(grouping: Grouping, registry: &mut Registry) -> Self {
        let mut register = |name: &str, help: &str| {
            let family = Family::default();
            registry.register(name, help, family.clone());
            family
        };
        let figures = FIGURES.map(|(name, help, _)| register(name, help));
        let extended = register("allocation_extended", "The other resources that Pods request");
        Self { grouping, figures, extended }
    }

    pub fn clear(&self) {
        self.figures.iter().chain([&self.extended]).for_each(Family::clear);
    }

    pub fn export(&self, ledger: &Ledger, settings: &Settings, context: &str) {
        for grouping in self.grouping.each() {
            let mut rows = bounded(grouping.columns(settings, context).rows(ledger));
            join_small_resources(&mut rows);
            rows.iter().for_each(|row| self.export_row(row));
        }
    }

    fn export_row(&self, row: &Row) {
        let Some((key, value)) = row.values.first_key_value() else { return };
        let labels = vec![
            ("key", key.clone()),
            ("value", harmless(value_cell(value.as_deref()))),
            ("state", row.state.word().to_owned()),
        ];
        for (family, (_, _, figure)) in self.figures.iter().zip(FIGURES) {
            family.get_or_create(&labels).set(figure(&row.usage));
        }
        for (name, amount) in &row.usage.extended {
            let labels = [labels.clone(), vec![("resource", harmless(name))]].concat();
            self.extended.get_or_create(&labels).inc_by(amount.as_f64());
        }
    }
}

/// The library writes a value as it is, and a context's name can hold anything.
fn harmless(value: &str) -> String {
    value.replace(['"', '\\', '\n'], "_")
}

/// Joins the smallest rows, so that the sums stay true. `rows` must have the largest first.
fn bounded(mut rows: Vec<Row>) -> Vec<Row> {
    let mut allocated = 0;
    let mut others = 0;
    for row in &mut rows {
        let (count, limit) = match row.state {
            State::Allocated => (&mut allocated, MOST_ALLOCATED_VALUES),
            _ => (&mut others, MOST_OTHER_VALUES),
        };
        for value in row.values.values_mut().flatten() {
            *count += 1;
            if *count > limit {
                *value = REST.to_owned();
            }
        }
    }
    merged(rows)
}
