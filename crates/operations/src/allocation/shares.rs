//! Shares, in words.

use propagator_kubernetes::usage::Quantity;

use super::{Allocation, State, sum};

/// Only all is shown as 100%, and only nothing as 0%.
pub fn share(part: f64, whole: f64) -> String {
    if whole <= 0.0 {
        return "-".to_owned();
    }
    let percent = 100.0 * part / whole;
    if part <= 0.0 || part >= whole {
        format!("{percent:.0}%")
    } else {
        format!("{:.1}%", percent.clamp(0.1, 99.9))
    }
}

/// Returns a number for a spreadsheet, or an empty cell where there is nothing to share.
pub(super) fn percent_cell(part: f64, whole: f64) -> String {
    if whole > 0.0 { format!("{:.4}", 100.0 * part / whole) } else { String::new() }
}

impl Allocation {
    /// Says in one line how much belongs to nobody.
    pub fn headline(&self) -> String {
        let total = &self.total.usage;
        let rest =
            sum(self.rows.iter().filter(|row| row.is_billed() && row.state != State::Allocated));
        let of = |part: Quantity, whole: Quantity| share(part.as_f64(), whole.as_f64());
        let mut parts = vec![
            format!("{} of CPU", of(rest.cpu, total.cpu)),
            format!("{} of memory", of(rest.memory, total.memory)),
        ];
        if total.storage != Quantity::ZERO {
            parts.push(format!("{} of storage", of(rest.storage, total.storage)));
        }
        parts.push(format!("{} of {} Pods", rest.pods, total.pods));
        if total.load_balancers > 0 {
            parts.push(format!(
                "{} of {} load balancers",
                rest.load_balancers, total.load_balancers
            ));
        }
        format!("Not allocated: {}", parts.join(", "))
    }
}
