//! The results of `test`, for a terminal and as JUnit's XML.

use propagator_operations::cases::{Outcome, Tested};

use crate::terminal::plain;

#[derive(Default)]
struct Totals {
    passed: usize,
    failed: usize,
    broken: usize,
}

impl Totals {
    fn of(results: &[Tested]) -> Self {
        let mut totals = Self::default();
        for result in results {
            match result.outcome {
                Outcome::Passed => totals.passed += 1,
                Outcome::Failed(_) => totals.failed += 1,
                Outcome::Broken(_) => totals.broken += 1,
            }
        }
        totals
    }
}

pub fn cases(results: &[Tested]) -> String {
    let lines: String = results.iter().map(case_lines).collect();
    let Totals { passed, failed, broken } = Totals::of(results);
    format!("{lines}\n{passed} passed, {failed} failed, {broken} could not run\n")
}

fn case_lines(result: &Tested) -> String {
    let (word, details): (&str, &[String]) = match &result.outcome {
        Outcome::Passed => ("ok", &[]),
        Outcome::Failed(unmet) => ("FAIL", unmet),
        Outcome::Broken(cause) => ("ERROR", std::slice::from_ref(cause)),
    };
    let mut lines = format!("{word:5} {}: {}\n", plain(&result.file), plain(&result.name));
    for detail in details {
        lines.push_str(&format!("        {}\n", plain(detail)));
    }
    lines
}

pub fn junit(results: &[Tested]) -> String {
    let tests = results.len();
    let Totals { failed, broken, .. } = Totals::of(results);
    let elements: String = results.iter().map(testcase_element).collect();
    format!(
        r#"<?xml version="1.0" encoding="UTF-8"?>
<testsuites>
<testsuite name="kubectl-propagate" tests="{tests}" failures="{failed}" errors="{broken}">
{elements}</testsuite>
</testsuites>
"#
    )
}

fn testcase_element(result: &Tested) -> String {
    let file = escaped(&result.file);
    let name = escaped(&result.name);
    let content = match &result.outcome {
        Outcome::Passed => String::new(),
        Outcome::Failed(unmet) => format!("<failure message=\"{}\"/>", escaped(&unmet.join("; "))),
        Outcome::Broken(cause) => format!("<error message=\"{}\"/>", escaped(cause)),
    };
    format!("<testcase classname=\"{file}\" name=\"{name}\">{content}</testcase>\n")
}

/// Returns `text` as the value of an attribute. XML has no way to write U+FFFE and U+FFFF.
fn escaped(text: &str) -> String {
    plain(text)
        .replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
        .replace('"', "&quot;")
        .replace(['\u{fffe}', '\u{ffff}'], "?")
}
