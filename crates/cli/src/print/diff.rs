//! One object's differences, for a terminal.

use console::style;
use propagator_operations::report::ObjectReport;
use propagator_operations::{Difference, Finding};

use crate::terminal::plain;

/// Empty for an object with nothing to report.
pub fn diff(object: &ObjectReport) -> String {
    let mut lines = Vec::new();
    for findings in
        object.details.findings.chunk_by(|a, b| (&a.place, a.field) == (&b.place, b.field))
    {
        lines.push(plain(format_args!("  {} {}", findings[0].place, findings[0].field)));
        lines.extend(findings.iter().flat_map(finding_lines));
    }
    let remarks = [
        ("error", &object.details.errors[..]),
        ("note", &object.details.notices),
        ("rejected", object.details.rejection.as_slice()),
    ];
    for (label, texts) in remarks {
        lines.extend(texts.iter().map(|text| format!("  {}: {}", style(label).red(), plain(text))));
    }
    if lines.is_empty() {
        return String::new();
    }
    let context = object.context.as_ref().map(|context| format!("{context}: ")).unwrap_or_default();
    let title = plain(format_args!("{context}{}", object.key));
    format!("{}\n{}\n\n", style(title).bold(), lines.join("\n"))
}

fn finding_lines(finding: &Finding) -> Vec<String> {
    let pair = |sign: char, value: &Option<String>| {
        plain(format_args!("  {sign} {}: {}", finding.key, value.as_deref().unwrap_or("(absent)")))
    };
    let why = |lead: String| {
        style(plain(format_args!("  # {lead}rule {}: {}", finding.rule, finding.reason))).dim()
    };
    let (old, new) =
        (style(pair('-', &finding.current)).red(), style(pair('+', &finding.wanted)).green());
    match finding.difference {
        Difference::Missing => vec![format!("{new}{}", why(String::new()))],
        Difference::Conflicting => vec![old.to_string(), format!("{new}{}", why(String::new()))],
        Difference::Stale => vec![format!("{old}{}", why(String::new()))],
        unchanged => {
            let lead = format!(
                "{}, wants {}; ",
                unchanged.word(),
                finding.wanted.as_deref().unwrap_or("none")
            );
            vec![format!("{}{}", style(pair('!', &finding.current)).yellow(), why(lead))]
        }
    }
}
