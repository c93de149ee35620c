//! `report` for a terminal.

use propagator_kubernetes::usage::{Quantity, Usage};
use propagator_operations::allocation::{Allocation, ClusterAllocation, Row, is_in_bytes, sum};
use propagator_operations::spreadsheet::value_cell;

use super::scope::in_words;
use super::table;
use crate::terminal::plain;

const MOST_ROWS: usize = 50;
const GIBIBYTE: f64 = (1 << 30) as f64;

pub fn allocation(allocation: &Allocation) -> String {
    let mut parts = Vec::new();
    if !allocation.total.complete {
        parts.push(incompleteness(&allocation.clusters));
    }
    if !allocation.rows.is_empty() {
        parts.extend([allocation.headline(), rows(allocation)]);
    } else if allocation.total.complete {
        parts.push("There is no Pod, claim or load balancer.".to_owned());
    }
    parts.push(footnotes(allocation).join("\n"));
    parts.retain(|part| !part.is_empty());
    parts.join("\n\n") + "\n"
}

fn incompleteness(clusters: &[ClusterAllocation]) -> String {
    let incomplete = clusters.iter().filter(|cluster| !cluster.complete);
    let names: Vec<&str> = incomplete.map(|cluster| cluster.context.as_str()).collect();
    plain(format_args!(
        "INCOMPLETE: {} could not be read in full, so the total is too low or a state is unknown.",
        names.join(", ")
    ))
}

pub(super) fn share(part: Quantity, whole: Quantity) -> String {
    propagator_operations::allocation::share(part.as_f64(), whole.as_f64())
}

fn rows(allocation: &Allocation) -> String {
    let total = &allocation.total.usage;
    let mut everything = total.clone();
    everything.add(&allocation.waiting);
    let mut header: Vec<String> = allocation.by.iter().map(|key| key.to_uppercase()).collect();
    header.push("STATE".to_owned());
    header.extend(figures(total, total, &everything).into_iter().map(|(heading, _)| heading));

    let line = |first_cells: Vec<String>, usage: &Usage, whole: &Usage| {
        let cells = figures(usage, whole, &everything).into_iter().map(|(_, cell)| cell);
        first_cells.into_iter().chain(cells).collect::<Vec<_>>()
    };
    let title = |text: String| {
        let mut cells = vec![String::new(); allocation.by.len() + 1];
        cells[0] = text;
        cells
    };
    let lines_of = |rows: &[Row], whole: &Usage| {
        let (shown, hidden) = rows.split_at(rows.len().min(MOST_ROWS));
        let mut lines = Vec::new();
        for row in shown {
            let values = allocation.by.iter().map(|key| row.values[key].as_deref());
            let names = values.map(|value| value.map_or("<none>", |_| value_cell(value)));
            lines.push(line(
                names.chain([row.state.word()]).map(str::to_owned).collect(),
                &row.usage,
                whole,
            ));
        }
        if !hidden.is_empty() {
            let name = format!("({} more rows: see -o csv)", hidden.len());
            lines.push(line(title(name), &sum(hidden), whole));
        }
        lines
    };
    let (billed, waiting) =
        allocation.rows.split_at(allocation.rows.partition_point(Row::is_billed));
    let mut lines = lines_of(billed, total);
    let name = if allocation.total.complete { "TOTAL" } else { "TOTAL (incomplete)" };
    lines.push(line(title(name.to_owned()), total, total));
    lines.extend(lines_of(waiting, &Usage::default()));
    table(&header.iter().map(String::as_str).collect::<Vec<_>>(), lines)
}

/// Returns a heading and a cell for each figure, with its share of `whole`. One of which
/// `everything` has nothing is left out.
fn figures(usage: &Usage, whole: &Usage, everything: &Usage) -> Vec<(String, String)> {
    let mut figures = vec![
        ("PODS".to_owned(), usage.pods.to_string()),
        ("CORES".to_owned(), usage.cpu.as_f64().to_string()),
        ("CPU%".to_owned(), share(usage.cpu, whole.cpu)),
        ("MEMORY".to_owned(), gibibytes(usage.memory)),
        ("MEMORY%".to_owned(), share(usage.memory, whole.memory)),
    ];
    if everything.storage != Quantity::ZERO {
        figures.push(("STORAGE".to_owned(), gibibytes(usage.storage)));
        figures.push(("STORAGE%".to_owned(), share(usage.storage, whole.storage)));
    }
    if everything.load_balancers > 0 {
        figures.push(("LOAD BALANCERS".to_owned(), usage.load_balancers.to_string()));
    }
    if everything.ingresses > 0 {
        figures.push(("INGRESSES".to_owned(), usage.ingresses.to_string()));
    }
    for name in everything.extended.keys() {
        let amount = usage.extended.get(name).copied().unwrap_or_default();
        let cell = if is_in_bytes(name) { gibibytes(amount) } else { amount.units().to_string() };
        figures.push((plain(name), cell));
    }
    figures
}

fn gibibytes(bytes: Quantity) -> String {
    format!("{:.2}Gi", bytes.as_f64() / GIBIBYTE)
}

fn footnotes(allocation: &Allocation) -> Vec<String> {
    let mut lines = Vec::new();
    if allocation.waiting.pods > 0 {
        lines.push(format!(
            "Pods that wait for a Node, and so are part of no total: {}",
            allocation.waiting.pods
        ));
    }
    let weightless = allocation.total.usage.pods_without_requests;
    if weightless > 0 {
        lines.push(format!(
            "Pods that request no CPU and no memory, and so weigh nothing here: {weightless}"
        ));
    }
    for cluster in &allocation.clusters {
        if let Some(scope) = &cluster.scope {
            lines.push(plain(format_args!("{}: this covers {}", cluster.context, in_words(scope))));
        }
    }
    lines
}
