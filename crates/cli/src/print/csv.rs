//! Pods by cluster, namespace, key and value, for a spreadsheet.

use std::io::Write;

use propagator_operations::report::Report;

const COLUMNS: [&str; 12] = [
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
];

pub fn csv(report: &Report, out: impl Write) -> std::io::Result<()> {
    let mut writer = csv::Writer::from_writer(out);
    writer.write_record(COLUMNS)?;
    for cluster in &report.clusters {
        let settings = cluster.settings.to_string();
        for key in &cluster.keys {
            for ((namespace, value), pods) in &key.rows {
                let names = [
                    &cluster.context,
                    &**namespace,
                    key.field.plural(),
                    &key.key,
                    value.as_deref().unwrap_or_default(),
                ];
                let counts = [pods.total()]
                    .into_iter()
                    .chain(pods.parts().map(|(_, count)| count))
                    .map(|it| it.to_string());
                writer.write_record(
                    names
                        .map(text)
                        .into_iter()
                        .chain(counts)
                        .chain([report.generated_at.clone(), text(&settings)]),
                )?;
            }
        }
    }
    writer.flush()
}

/// A spreadsheet would run what starts like a formula. Some split a cell at a semicolon or a line
/// break, so it can start there too.
fn text(cell: &str) -> String {
    let mut safe = String::new();
    for part in cell.split_inclusive([';', '\n', '\r', '\t']) {
        if part.trim_start_matches([' ', '"']).starts_with(['=', '+', '-', '@', '\t', '\r']) {
            safe.push('\'');
        }
        safe.push_str(part);
    }
    safe
}
