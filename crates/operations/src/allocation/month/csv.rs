//! A month for a spreadsheet. It has no line for the total, which a sum would count twice.

use std::io::Write;

use super::MonthReport;
use crate::allocation::shares::percent_cell;
use crate::spreadsheet::as_text;

const COLUMNS: [&str; 12] = [
    "state",
    "coreHours",
    "memoryGibHours",
    "storageGibHours",
    "loadBalancerHours",
    "ingressHours",
    "cpuPercent",
    "memoryPercent",
    "storagePercent",
    "month",
    "hours",
    "unknownHours",
];

impl MonthReport {
    /// Each extended resource gets a column. Those stand last, so that the others never move.
    ///
    /// # Errors
    ///
    /// Fails if `out` does.
    pub fn write_csv(&self, out: impl Write) -> std::io::Result<()> {
        let total = &self.total;
        let number = |hours: f64| format!("{hours:.3}");
        let mut header = vec![as_text(&self.by)];
        header.extend(COLUMNS.map(str::to_owned));
        header.extend(total.extended_hours.keys().map(|name| as_text(name)));

        let mut writer = csv::Writer::from_writer(out);
        writer.write_record(header)?;
        for row in &self.rows {
            let own = &row.hours;
            let mut record = vec![
                as_text(row.value.as_deref().unwrap_or_default()),
                as_text(&row.state),
                number(own.core_hours),
                number(own.memory_gib_hours),
                number(own.storage_gib_hours),
                number(own.load_balancer_hours),
                number(own.ingress_hours),
                percent_cell(own.core_hours, total.core_hours),
                percent_cell(own.memory_gib_hours, total.memory_gib_hours),
                percent_cell(own.storage_gib_hours, total.storage_gib_hours),
                self.month.clone(),
                number(self.hours),
                number(self.unknown_hours),
            ];
            for name in total.extended_hours.keys() {
                record.push(number(own.extended_hours.get(name).copied().unwrap_or_default()));
            }
            writer.write_record(record)?;
        }
        writer.flush()
    }
}
