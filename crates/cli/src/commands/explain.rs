use anyhow::ensure;
use propagator_admission::Field;
use propagator_labels::Settings;
use propagator_labels::settings::{Rule, Scope};
use propagator_operations::explanation::{Explanation, explain};
use propagator_operations::{Role, Session, report, selecting};
use serde_json::{Value, json};

use super::Exit;
use super::preview::{load_surroundings, read_live};
use crate::arguments::{Explain, Format};
use crate::fleet::Fleet;
use crate::manifests::Manifests;
use crate::{offline, print, terminal};

/// One cluster's answer.
struct Answer {
    text: String,
    json: Value,
    has_error: bool,
}

pub async fn run(arguments: Explain) -> anyhow::Result<Exit> {
    let answers = if arguments.files.is_empty() {
        let answer = async |session| match &arguments.key {
            Some(key) if arguments.objects.is_empty() => of_key(&session, &arguments, key).await,
            _ => of_live_objects(&session, &arguments).await,
        };
        Fleet::new(&arguments.common)?.each(answer).await
    } else {
        vec![("files".to_owned(), Ok(of_files(&arguments).await?))]
    };
    let (is_fleet, mut clusters, mut has_error) = (answers.len() > 1, Vec::new(), false);
    for (context, answer) in answers {
        let mut answer = answer.unwrap_or_else(|error| {
            terminal::error(format_args!("{context}: {error:#}"));
            Answer {
                text: String::new(),
                json: json!({"error": format!("{error:#}")}),
                has_error: true,
            }
        });
        if arguments.output == Format::Text {
            terminal::print(&format!(
                "{}{}",
                if is_fleet { terminal::plain(&context) + ":\n" } else { String::new() },
                answer.text
            ))?;
        }
        (answer.json["context"], has_error) = (context.into(), has_error || answer.has_error);
        clusters.push(answer.json);
    }
    if arguments.output == Format::Json {
        terminal::print_json(&json!({"version": report::VERSION, "clusters": clusters}))?;
    }
    Ok(Exit::of(has_error, false))
}

fn answer(mut explanations: Vec<Explanation>, only_key: Option<&String>) -> Answer {
    explanations
        .iter_mut()
        .for_each(|it| it.keys.retain(|key| only_key.is_none_or(|only| key.key == *only)));
    let text = Vec::from_iter(explanations.iter().map(print::explanation)).join("\n");
    Answer {
        text,
        has_error: explanations.iter().any(|it| !it.errors.is_empty()),
        json: json!({"objects": explanations}),
    }
}

async fn of_files(arguments: &Explain) -> anyhow::Result<Answer> {
    let (manifests, known) =
        (Manifests::open(&arguments.files)?, Manifests::open(&arguments.known)?);
    ensure!(!manifests.spots.is_empty(), "the files hold no objects");
    let (session, items) = offline::open(&arguments.common, &manifests, &known).await?;
    let mut explanations = Vec::new();
    // A Namespace among them is there as a source.
    for item in items.iter().filter(|it| {
        !it.key.kind.takes_only_constants()
            || session.policy.serves(&it.resource)
            || items.len() == 1
    }) {
        let mut explanation = explain(&session, item, Role::New).await;
        if let Some(unknown) = offline::unknown_object(&session.assess(item, Role::New).await) {
            (explanation.errors, explanation.rejection) = (vec![unknown], None);
        }
        explanations.push(explanation);
    }
    Ok(answer(explanations, arguments.key.as_ref()))
}

async fn of_live_objects(session: &Session, arguments: &Explain) -> anyhow::Result<Answer> {
    load_surroundings(session, &arguments.common).await?;
    let mut explanations = Vec::new();
    for typed in &arguments.objects {
        explanations.push(
            explain(session, &read_live(session, &arguments.common, typed).await?.0, Role::Stored)
                .await,
        );
    }
    Ok(answer(explanations, arguments.key.as_ref()))
}

async fn of_key(session: &Session, arguments: &Explain, key: &str) -> anyhow::Result<Answer> {
    let uses =
        selecting::uses_of(session, &arguments.common.scope(session.api()?), &[key.to_owned()])
            .await?;
    let rules = rules_using(&session.policy.settings, key);
    let lines =
        rules.iter().map(|(rule, what)| terminal::plain(format_args!("rule {rule} {what}")) + "\n");
    let lead =
        if rules.is_empty() { "No rule reads or writes it.\n".to_owned() } else { lines.collect() };
    let rules =
        Value::from_iter(rules.iter().map(|(rule, what)| json!({"name": rule, "use": what})));
    let json =
        json!({"key": key, "rules": rules, "selectors": uses.selectors, "unlisted": uses.unlisted});
    Ok(Answer {
        text: format!("{lead}\n{}", print::uses(&uses)),
        json,
        has_error: !uses.unlisted.is_empty(),
    })
}

/// Each rule's name, with what it does.
fn rules_using<'s>(settings: &'s Settings, key: &str) -> Vec<(&'s str, String)> {
    let uses = |rule: &Rule| {
        let (from, mut uses) = (rule.from.noun(), Vec::new());
        for entry in &rule.entries {
            let (written, is_covered) = (entry.key.as_str(), entry.covers(entry.field, key));
            let name = |field: Field, key: &str| format!("the {} {key}", field.singular());
            uses.extend(match entry.source_key(if is_covered { key } else { written }) {
                None if is_covered => {
                    Some(format!("writes {} as a constant", name(entry.field, key)))
                }
                Some((field, read)) if is_covered => Some(format!(
                    "writes {}, and reads {} of the {from}",
                    name(entry.field, key),
                    name(field, read)
                )),
                Some((field, read)) if read == key => Some(format!(
                    "reads {} of the {from}, and writes {}",
                    name(field, key),
                    name(entry.field, written)
                )),
                _ => None,
            });
        }
        for (name, scope) in [("match", Some(&rule.r#match)), ("exclude", rule.exclude.as_ref())] {
            let Some(Scope { namespace_selector, object_selector, .. }) = scope else { continue };
            let selectors =
                [("namespaceSelector", namespace_selector), ("objectSelector", object_selector)]
                    .into_iter();
            uses.extend(
                selectors
                    .filter(|(_, it)| it.keys().any(|it| it == key))
                    .map(|(field, _)| format!("selects on it in {name}.{field}")),
            );
        }
        uses
    };
    settings
        .rules
        .iter()
        .flat_map(|rule| uses(rule).into_iter().map(|what| (rule.name.as_str(), what)))
        .collect()
}
