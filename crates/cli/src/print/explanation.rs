//! Why an object has or lacks each key, for a terminal.

use std::fmt::Write;

use console::style;
use propagator_admission::Place;
use propagator_operations::Difference;
use propagator_operations::explanation::Explanation;

use crate::terminal::plain;

pub fn explanation(explanation: &Explanation) -> String {
    let mut out = format!("{}\n", style(plain(&explanation.object)).bold());
    // Writing to a String cannot fail.
    let mut line = |indent: usize, text: String| _ = writeln!(out, "{:indent$}{}", "", plain(text));
    explanation.unserved.iter().for_each(|cause| line(2, format!("left alone: {cause}")));
    for key in &explanation.keys {
        let [current, wanted] =
            [&key.current, &key.wanted].map(|it| it.as_deref().unwrap_or("(absent)"));
        let should = if key.wanted.is_some() && key.current != key.wanted {
            format!(", should be {wanted}")
        } else {
            String::new()
        };
        line(
            2,
            format!(
                "{} {}: {}, is {current}{should}",
                key.field.trim_end_matches('s'),
                key.key,
                key.state.word()
            ),
        );
        for rule in &key.rules {
            let verdict = match &key.winner {
                Some(winner) if *winner == rule.name => "wins".into(),
                Some(winner) if rule.matches => format!("matches, but rule {winner} wins"),
                _ if rule.matches => "matches".into(),
                _ => "does not match".to_owned(),
            };
            line(4, format!("rule {} {verdict}: {}", rule.name, rule.reason));
        }
        for finding in key
            .findings
            .iter()
            .filter(|it| it.place != Place::OWN || it.difference == Difference::Held)
        {
            line(
                4,
                format!("{} in {}: {}", finding.difference.word(), finding.place, finding.reason),
            );
        }
        key.fix.iter().for_each(|fix| line(4, format!("fix: {fix}")));
    }
    explanation.errors.iter().for_each(|error| line(2, format!("error: {error}")));
    explanation.rejection.iter().for_each(|message| line(2, format!("rejected: {message}")));
    out
}
