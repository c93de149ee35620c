//! The report's rows for a spreadsheet. It has no line for the total, which a sum would count twice.

use std::collections::BTreeSet;
use std::io::Write;

use super::Allocation;
use super::shares::percent_cell;
use crate::spreadsheet::{as_text, value_cell};

const FIGURES: [&str; 13] = [
    "state",
    "pods",
    "cpuMillis",
    "memoryBytes",
    "podsWithoutRequests",
    "storageBytes",
    "loadBalancers",
    "complete",
    "generatedAt",
    "ingresses",
    "cpuPercent",
    "memoryPercent",
    "storagePercent",
];

impl Allocation {
    /// Each extended resource gets a column. Those stand last, so that the others never move.
    ///
    /// # Errors
    ///
    /// Fails if `out` does.
    pub fn write_csv(&self, out: impl Write) -> std::io::Result<()> {
        let total = &self.total.usage;
        let names: BTreeSet<_> =
            total.extended.keys().chain(self.waiting.extended.keys()).collect();
        let extended = || names.iter().copied();
        let mut header: Vec<String> = self.by.iter().map(|key| as_text(key)).collect();
        header.extend(FIGURES.map(str::to_owned));
        header.extend(extended().map(|name| as_text(name)));

        let mut writer = csv::Writer::from_writer(out);
        writer.write_record(header)?;
        for row in &self.rows {
            let usage = &row.usage;
            let value = |key: &String| as_text(value_cell(row.values[key].as_deref()));
            let mut record: Vec<String> = self.by.iter().map(value).collect();
            record.extend([
                row.state.word().to_owned(),
                usage.pods.to_string(),
                usage.cpu.millis().to_string(),
                usage.memory.units().to_string(),
                usage.pods_without_requests.to_string(),
                usage.storage.units().to_string(),
                usage.load_balancers.to_string(),
                self.total.complete.to_string(),
                self.generated_at.clone(),
                usage.ingresses.to_string(),
            ]);
            for (part, whole) in [
                (usage.cpu, total.cpu),
                (usage.memory, total.memory),
                (usage.storage, total.storage),
            ] {
                let percent = row.is_billed().then(|| percent_cell(part.as_f64(), whole.as_f64()));
                record.push(percent.unwrap_or_default());
            }
            let amounts =
                extended().map(|name| usage.extended.get(name).copied().unwrap_or_default());
            record.extend(amounts.map(|amount| amount.units().to_string()));
            writer.write_record(record)?;
        }
        writer.flush()
    }
}
