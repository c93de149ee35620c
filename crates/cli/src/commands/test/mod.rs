mod case;

use anyhow::ensure;
use propagator_documents::{AliasBudget, File, read_bytes};
use serde_json::Value;

use self::case::Case;
use super::Exit;
use crate::arguments::{Test, TestFormat};
use crate::manifests::files_at;
use crate::terminal::{
    plain, {self},
};

struct Tested {
    file: String,
    name: String,
    outcome: Outcome,
}

enum Outcome {
    Passed,
    Failed(Vec<String>),
    /// The case could not be run.
    Broken(String),
}

pub async fn run(arguments: Test) -> anyhow::Result<Exit> {
    let (mut results, mut budget) = (Vec::new(), AliasBudget::default());
    // Settings and manifests may lie beside the cases.
    let is_case = |value: &Value| value.get("expect").is_some() || value.get("object").is_some();
    for given in &arguments.paths {
        for path in files_at(given)? {
            let file = match read_bytes(&path)
                .and_then(|(name, bytes)| File::parse_within(&name, &bytes, &mut budget))
            {
                Ok(file)
                    if path != *given && !file.documents.iter().any(|it| is_case(&it.value)) =>
                {
                    continue;
                }
                Ok(file) => file,
                Err(error) => {
                    results.push(Tested {
                        file: error.file.clone(),
                        name: "the file".into(),
                        outcome: Outcome::Broken(error.to_string()),
                    });
                    continue;
                }
            };
            file.warnings.iter().for_each(terminal::warning);
            for (index, document) in file.documents.iter().enumerate() {
                let case: Result<Case, _> = serde_path_to_error::deserialize(&document.value);
                let name = case
                    .as_ref()
                    .ok()
                    .and_then(|case| case.name.clone())
                    .unwrap_or_else(|| format!("case {}", index + 1));
                let outcome = match case {
                    Err(error) => Outcome::Broken(
                        file.error(document, &error.path().to_string(), &error).to_string(),
                    ),
                    Ok(case) => match case.run(&path, arguments.settings.as_deref()).await {
                        Ok(unmet) if unmet.is_empty() => Outcome::Passed,
                        Ok(unmet) => Outcome::Failed(unmet),
                        Err(error) => Outcome::Broken(
                            file.error(document, "", format!("{error:#}")).to_string(),
                        ),
                    },
                };
                results.push(Tested { file: file.name.clone(), name, outcome });
            }
        }
    }
    ensure!(!results.is_empty(), "the files hold no cases: each needs an object and an expect");
    let failed = results.iter().filter(|it| matches!(it.outcome, Outcome::Failed(_))).count();
    let broken = results.iter().filter(|it| matches!(it.outcome, Outcome::Broken(_))).count();
    terminal::print(&match arguments.output {
        TestFormat::Text => {
            let lines = String::from_iter(results.iter().map(text));
            format!(
                "{lines}\n{} passed, {failed} failed, {broken} could not run\n",
                results.len() - failed - broken
            )
        }
        TestFormat::Junit => format!(
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n<testsuite name=\"kubectl-propagate\" tests=\"{}\" failures=\"{failed}\" errors=\"{broken}\">\n{}</testsuite>\n</testsuites>\n",
            results.len(),
            String::from_iter(results.iter().map(junit))
        ),
    })?;
    Ok(Exit::of(broken > 0, failed > 0))
}

fn text(Tested { file, name, outcome }: &Tested) -> String {
    let (word, details) = match outcome {
        Outcome::Passed => ("ok   ", &[][..]),
        Outcome::Failed(unmet) => ("FAIL ", &unmet[..]),
        Outcome::Broken(cause) => ("ERROR", std::slice::from_ref(cause)),
    };
    let details =
        String::from_iter(details.iter().map(|line| format!("        {}\n", plain(line))));
    format!("{word} {}\n{details}", plain(format_args!("{file}: {name}")))
}

fn junit(Tested { file, name, outcome }: &Tested) -> String {
    let escaped = |text: &str| {
        plain(text)
            .replace('&', "&amp;")
            .replace('<', "&lt;")
            .replace('>', "&gt;")
            .replace('"', "&quot;")
            .replace(['\u{fffe}', '\u{ffff}'], "?")
    };
    let inside = match outcome {
        Outcome::Passed => String::new(),
        Outcome::Failed(unmet) => format!("<failure message=\"{}\"/>", escaped(&unmet.join("; "))),
        Outcome::Broken(cause) => format!("<error message=\"{}\"/>", escaped(cause)),
    };
    format!(
        "<testcase classname=\"{}\" name=\"{}\">{inside}</testcase>\n",
        escaped(file),
        escaped(name)
    )
}
