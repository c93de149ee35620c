//! Pods by cluster, namespace, key and value, for a spreadsheet.

use std::io::Write;

use propagator_operations::report::Report;
use propagator_operations::spreadsheet::{as_text, value_cell};

const COLUMNS: [&str; 16] = [
    "cluster",
    "namespace",
    "field",
    "key",
    "value",
    "pods",
    "correct",
    "missing",
    "wrong",
    "unassigned",
    "generatedAt",
    "settings",
    "invalid",
    "excepted",
    "excluded",
    "terminating",
];

pub fn csv(report: &Report, out: impl Write) -> std::io::Result<()> {
    let mut writer = csv::Writer::from_writer(out);
    writer.write_record(COLUMNS)?;
    for cluster in &report.clusters {
        // They can hold a table of thousands of rows, so only the cluster's first line has them.
        let mut settings = as_text(&cluster.settings.to_string());
        for key in &cluster.keys {
            for ((namespace, value), pods) in &key.rows {
                let mut record = vec![
                    as_text(&cluster.context),
                    as_text(namespace),
                    key.field.plural().to_owned(),
                    as_text(&key.key),
                    as_text(value_cell(value.as_deref())),
                    pods.total().to_string(),
                ];
                // Sheets go by a column's position, so the later counts stand at the end.
                let [earlier @ .., invalid, excepted] =
                    pods.parts().map(|(_, count)| count.to_string());
                record.extend(earlier);
                record.push(report.generated_at.clone());
                record.push(std::mem::take(&mut settings));
                record.extend([invalid, excepted]);
                record.extend([pods.excluded, pods.terminating].map(|count| count.to_string()));
                writer.write_record(record)?;
            }
        }
    }
    writer.flush()
}
