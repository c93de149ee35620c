//! `explain` says why an object has or lacks each key, or who depends on a key.

use anyhow::ensure;
use propagator_operations::explanation::{Explanation, KeyUsage, explain, explain_files, usage_of};
use propagator_operations::files::Files;
use propagator_operations::{Role, Session, report};
use serde::Serialize;

use super::Exit;
use super::preview::{load_surroundings, read_live};
use crate::arguments::{Explain, Format};
use crate::fleet::Fleet;
use crate::{offline, print, terminal};

#[derive(Serialize)]
struct Output {
    version: u32,
    clusters: Vec<ClusterAnswer>,
}

#[derive(Serialize)]
struct ClusterAnswer {
    #[serde(flatten)]
    answer: Answer,
    context: String,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Answer {
    Objects { objects: Vec<Explanation> },
    Key(KeyUsage),
    Failed { error: String },
}

pub async fn run(arguments: Explain) -> anyhow::Result<Exit> {
    let results = if arguments.files.is_empty() {
        let fleet = Fleet::new(&arguments.common)?;
        fleet.each(async |session| ask_cluster(&session, &arguments).await).await
    } else {
        let answer = ask_files(&arguments).await?;
        vec![("files".to_owned(), Ok(answer))]
    };

    let is_fleet = results.len() > 1;
    let mut clusters = Vec::new();
    for (context, result) in results {
        let answer = result.unwrap_or_else(|error| {
            terminal::error(format_args!("{context}: {error:#}"));
            Answer::Failed { error: format!("{error:#}") }
        });
        if arguments.output == Format::Text {
            if is_fleet {
                terminal::print(&format!("{}:\n", terminal::plain(&context)))?;
            }
            terminal::print(&answer.text())?;
        }
        clusters.push(ClusterAnswer { answer, context });
    }

    let has_error = clusters.iter().any(|cluster| cluster.answer.has_error());
    if arguments.output == Format::Json {
        terminal::print_json(&Output { version: report::VERSION, clusters })?;
    }
    Ok(if has_error { Exit::Error } else { Exit::Clean })
}

async fn ask_files(arguments: &Explain) -> anyhow::Result<Answer> {
    let files = Files::open(&arguments.files, &arguments.known, terminal::warning)?;
    ensure!(!files.manifests.is_empty(), "the files hold no objects");
    let offline = offline::open(&arguments.common, files).await?;
    let explanations = explain_files(&offline).await;
    Ok(Answer::about_objects(explanations, arguments.key.as_deref()))
}

async fn ask_cluster(session: &Session, arguments: &Explain) -> anyhow::Result<Answer> {
    let common = &arguments.common;
    if let Some(key) = &arguments.key
        && arguments.objects.is_empty()
    {
        let scope = common.scope(session.api()?);
        return Ok(Answer::Key(usage_of(session, &scope, key).await?));
    }

    load_surroundings(session, common).await?;
    let mut explanations = Vec::new();
    for typed in &arguments.objects {
        let (item, _) = read_live(session, common, typed).await?;
        explanations.push(explain(session, &item, Role::Stored).await);
    }
    Ok(Answer::about_objects(explanations, arguments.key.as_deref()))
}

impl Answer {
    fn about_objects(mut objects: Vec<Explanation>, only_key: Option<&str>) -> Self {
        if let Some(key) = only_key {
            for object in &mut objects {
                object.keys.retain(|explained| explained.key == key);
            }
        }
        Self::Objects { objects }
    }

    fn has_error(&self) -> bool {
        match self {
            Self::Objects { objects } => objects.iter().any(|object| !object.errors.is_empty()),
            Self::Key(usage) => !usage.selecting.unlisted.is_empty(),
            Self::Failed { .. } => true,
        }
    }

    fn text(&self) -> String {
        match self {
            Self::Objects { objects } => {
                let texts: Vec<String> = objects.iter().map(print::explanation).collect();
                texts.join("\n")
            }
            Self::Key(usage) => print::key_usage(usage),
            Self::Failed { .. } => String::new(),
        }
    }
}
