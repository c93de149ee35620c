//! `report --month` for a terminal.

use propagator_operations::allocation::month::{Hours, MonthReport};
use propagator_operations::allocation::share;

use super::table;
use crate::terminal::plain;

pub fn month(report: &MonthReport) -> String {
    let total = &report.total;
    let mut header = vec![report.by.to_uppercase(), "STATE".to_owned()];
    header.extend(figures(total, total).into_iter().map(|(heading, _)| heading));
    let line = |value: &str, state: &str, hours: &Hours| {
        let cells = figures(hours, total).into_iter().map(|(_, cell)| cell);
        [value.to_owned(), state.to_owned()].into_iter().chain(cells).collect::<Vec<_>>()
    };
    let rows = report
        .rows
        .iter()
        .map(|row| line(row.value.as_deref().unwrap_or("<none>"), &row.state, &row.hours));
    let rows = rows.chain([line("TOTAL", "", total)]);
    let table = table(&header.iter().map(String::as_str).collect::<Vec<_>>(), rows);
    format!("{}\n\n{table}\n\n{}\n", report.headline(), extent(report))
}

/// Returns a heading and a cell for each figure. One of which the month has nothing is left out.
fn figures(own: &Hours, total: &Hours) -> Vec<(String, String)> {
    let number = |hours: f64| format!("{hours:.1}");
    let mut figures = Vec::new();
    for (heading, share_heading, part, whole) in [
        ("CORE-HOURS", Some("CPU%"), own.core_hours, total.core_hours),
        ("MEMORY GiB-HOURS", Some("MEMORY%"), own.memory_gib_hours, total.memory_gib_hours),
        ("STORAGE GiB-HOURS", Some("STORAGE%"), own.storage_gib_hours, total.storage_gib_hours),
        ("LOAD BALANCER HOURS", None, own.load_balancer_hours, total.load_balancer_hours),
        ("INGRESS HOURS", None, own.ingress_hours, total.ingress_hours),
    ] {
        if whole > 0.0 {
            figures.push((heading.to_owned(), number(part)));
            figures.extend(share_heading.map(|heading| (heading.to_owned(), share(part, whole))));
        }
    }
    for name in total.extended_hours.keys() {
        figures
            .push((plain(name), number(own.extended_hours.get(name).copied().unwrap_or_default())));
    }
    figures
}

fn extent(report: &MonthReport) -> String {
    let MonthReport { hours, unknown_hours, .. } = report;
    let whose = if report.is_over { "of the month" } else { "that the month has had so far" };
    if *unknown_hours == 0.0 {
        return format!("This covers all {hours:.0} hours {whose}.");
    }
    format!(
        "Nothing is known of {unknown_hours:.2} of the {hours:.0} hours {whose}. They are missing from every sum."
    )
}
