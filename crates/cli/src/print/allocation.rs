//! `report` for a terminal.

use propagator_kubernetes::usage::{Quantity, Usage};
use propagator_operations::allocation::{Allocation, ClusterAllocation, State, sum};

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
        parts.extend([headline(allocation), rows(allocation)]);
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

fn headline(allocation: &Allocation) -> String {
    let total = &allocation.total.usage;
    let rest = sum(allocation.rows.iter().filter(|row| row.state != State::Allocated));
    format!(
        "Not allocated: {} of CPU, {} of memory, {} of {} Pods",
        share(rest.cpu, total.cpu),
        share(rest.memory, total.memory),
        rest.pods,
        total.pods
    )
}

/// Only all is shown as 100%, and only nothing as 0%.
pub(super) fn share(part: Quantity, whole: Quantity) -> String {
    if whole == Quantity::ZERO {
        return "-".to_owned();
    }
    let percent = 100.0 * part.as_f64() / whole.as_f64();
    if part == Quantity::ZERO || part == whole {
        format!("{percent:.0}%")
    } else {
        format!("{:.1}%", percent.clamp(0.1, 99.9))
    }
}

fn rows(allocation: &Allocation) -> String {
    let total = &allocation.total.usage;
    let mut header: Vec<String> = allocation.by.iter().map(|key| key.to_uppercase()).collect();
    header.push("STATE".to_owned());
    header.extend(figures(total, total).into_iter().map(|(heading, _)| heading));

    let line = |first_cells: Vec<String>, usage: &Usage| {
        let cells = figures(usage, total).into_iter().map(|(_, cell)| cell);
        first_cells.into_iter().chain(cells).collect::<Vec<_>>()
    };
    let title = |text: String| {
        let mut cells = vec![String::new(); allocation.by.len() + 1];
        cells[0] = text;
        cells
    };
    let (shown, hidden) = allocation.rows.split_at(allocation.rows.len().min(MOST_ROWS));
    let mut lines = Vec::new();
    for row in shown {
        let values = allocation.by.iter().map(|key| row.values[key].as_deref().unwrap_or("<none>"));
        lines.push(line(values.chain([row.state.word()]).map(str::to_owned).collect(), &row.usage));
    }
    if !hidden.is_empty() {
        lines.push(line(title(format!("({} more rows: see -o csv)", hidden.len())), &sum(hidden)));
    }
    let name = if allocation.total.complete { "TOTAL" } else { "TOTAL (incomplete)" };
    lines.push(line(title(name.to_owned()), total));
    table(&header.iter().map(String::as_str).collect::<Vec<_>>(), lines)
}

/// Returns a heading and a cell for each figure. One of which the cluster has nothing is left out.
fn figures(usage: &Usage, total: &Usage) -> Vec<(String, String)> {
    let mut figures = vec![
        ("PODS".to_owned(), usage.pods.to_string()),
        ("CORES".to_owned(), usage.cpu.as_f64().to_string()),
        ("CPU%".to_owned(), share(usage.cpu, total.cpu)),
        ("MEMORY".to_owned(), gibibytes(usage.memory)),
        ("MEMORY%".to_owned(), share(usage.memory, total.memory)),
    ];
    if total.storage != Quantity::ZERO {
        figures.push(("STORAGE".to_owned(), gibibytes(usage.storage)));
    }
    if total.load_balancers > 0 {
        figures.push(("LOAD BALANCERS".to_owned(), usage.load_balancers.to_string()));
    }
    for name in total.extended.keys() {
        let amount = usage.extended.get(name).copied().unwrap_or_default();
        let is_bytes = name == "ephemeral-storage" || name.starts_with("hugepages-");
        figures.push((
            plain(name),
            if is_bytes { gibibytes(amount) } else { amount.units().to_string() },
        ));
    }
    figures
}

fn gibibytes(bytes: Quantity) -> String {
    format!("{:.2}Gi", bytes.as_f64() / GIBIBYTE)
}

fn footnotes(allocation: &Allocation) -> Vec<String> {
    let mut lines = Vec::new();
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
