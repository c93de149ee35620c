use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::{Context, ensure};
use http::StatusCode;
use hyper::body::Bytes;
use propagator_admission::Action;
use propagator_documents::to_yaml;
use propagator_kubernetes::Kinds;
use propagator_kubernetes::api::discovery;
use propagator_kubernetes::store::{Item, ObjectKey};
use propagator_operations::report::{
    Details, ObjectReport, {self},
};
use propagator_operations::{Role, Session, State, write};
use serde_json::json;

use super::Exit;
use crate::arguments::{Common, Preview, PreviewFormat};
use crate::fleet::Fleet;
use crate::manifests::Manifests;
use crate::{offline, print, terminal};

#[derive(Default)]
struct Previewed {
    reports: Vec<ObjectReport>,
    yaml: String,
    has_error: bool,
}

pub async fn run(arguments: Preview) -> anyhow::Result<Exit> {
    let previewed = if arguments.files.is_empty() {
        live(&arguments).await?
    } else {
        files(&arguments).await?
    };
    let changing =
        previewed.reports.iter().filter(|report| report.details.state == State::Drifting).count();
    match arguments.output {
        // Half of a release is worse than none.
        PreviewFormat::Yaml if previewed.has_error => return Ok(Exit::Error),
        PreviewFormat::Yaml => return terminal::print(&previewed.yaml).map(|()| Exit::Clean),
        PreviewFormat::Json => terminal::print(&format!(
            "{:#}\n",
            json!({"version": report::VERSION, "objects": previewed.reports})
        ))?,
        PreviewFormat::Diff => {
            let diffs: String = previewed.reports.iter().map(print::diff).collect();
            terminal::print(&format!(
                "{diffs}{changing} of {} objects would change.\n",
                previewed.reports.len()
            ))?;
        }
    }
    Ok(Exit::of(previewed.has_error, changing > 0))
}

async fn files(arguments: &Preview) -> anyhow::Result<Previewed> {
    let (manifests, known) =
        (Manifests::open(&arguments.files)?, Manifests::open(&arguments.known)?);
    let needs_manifests = arguments.output == PreviewFormat::Yaml;
    // A pipeline may render nothing. Anywhere else that is an export that failed.
    ensure!(needs_manifests || !manifests.spots.is_empty(), "the files hold no objects");
    let (session, items) = offline::open(&arguments.common, &manifests, &known).await?;
    for name in BTreeSet::from_iter(items.iter().filter_map(|it| it.key.namespace()))
        .into_iter()
        .filter(|_| arguments.allow_missing_namespace)
    {
        if session.item(&ObjectKey::of_namespace(name)).is_none()
            && session.refresh_namespace(name).await.is_err_and(|it| it.is(StatusCode::NOT_FOUND))
        {
            propagator_operations::manifest::add(
                &session,
                &json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}}),
                name,
            )
            .ok();
        }
    }
    let settings = &session.policy.settings;
    let (mut previewed, mut replacements, mut unserved) =
        (Previewed::default(), Vec::new(), BTreeSet::new());
    for (spot, item) in manifests.spots.iter().zip(&items) {
        if !session.policy.serves(&item.resource) {
            unserved.extend(
                (!item.key.kind.takes_only_constants()).then_some(item.resource.kind.as_str()),
            );
            continue;
        }
        let (assessment, object) = (session.assess(item, Role::New).await, item.object());
        let (decision, failure) = (&assessment.decision, assessment.blocking_failure());
        let rejection = decision.rejection(settings, &object).filter(|_| failure.is_none());
        if let Some(cause) = offline::unknown_object(&assessment)
            .or(failure)
            .or(rejection.clone().filter(|_| needs_manifests))
        {
            terminal::error(manifests.error(spot, "", format!("{}: {cause}", item.key)));
            previewed.has_error = true;
        } else if needs_manifests {
            for warning in decision.warnings(settings, &object) {
                terminal::warning(format_args!("{}: {warning}", item.key));
            }
            if settings.options.action == Action::Mutate {
                let text = manifests.value(spot).to_string();
                replacements.push((
                    spot,
                    write::edited(settings, item, text.as_bytes(), &decision.changes(settings))?,
                ));
            }
        }
        previewed.reports.push(ObjectReport::new(
            &assessment,
            Details { rejection, ..Details::of(&assessment, settings) },
        ));
    }
    if needs_manifests {
        previewed.yaml = manifests.rewritten(replacements);
    } else if !unserved.is_empty() {
        terminal::note(format_args!(
            "kinds that the policy does not serve: {}",
            Vec::from_iter(unserved).join(", ")
        ));
    }
    Ok(previewed)
}

async fn live(arguments: &Preview) -> anyhow::Result<Previewed> {
    let fleet = Fleet::new(&arguments.common)?;
    let mut all = Previewed::default();
    for (context, previewed) in
        fleet.each(async |session| live_objects(&session, arguments).await).await
    {
        match previewed {
            Ok(previewed) => {
                let context = (!fleet.is_one_cluster()).then(|| Arc::from(context));
                all.reports.extend(
                    previewed
                        .reports
                        .into_iter()
                        .map(|report| ObjectReport { context: context.clone(), ..report }),
                );
                all.yaml += &previewed.yaml;
                all.has_error |= previewed.has_error;
            }
            Err(error) => {
                terminal::error(format_args!("{context}: {error:#}"));
                all.has_error = true;
            }
        }
    }
    Ok(all)
}

async fn live_objects(session: &Session, arguments: &Preview) -> anyhow::Result<Previewed> {
    load_surroundings(session, &arguments.common).await?;
    let (settings, mut previewed) = (&session.policy.settings, Previewed::default());
    for typed in &arguments.objects {
        let (item, body) = read_live(session, &arguments.common, typed).await?;
        ensure!(
            session.policy.serves(&item.resource),
            "the policy does not serve {}",
            item.resource.plural
        );
        let assessment = session.assess(&item, Role::Stored).await;
        if let Some(failure) = assessment.blocking_failure() {
            terminal::error(format_args!("{}: {failure}", item.key));
            previewed.has_error = true;
        }
        let mut edited =
            write::edited(settings, &item, &body, &assessment.decision.changes(settings))?;
        edited["metadata"].as_object_mut().map(|metadata| metadata.shift_remove("managedFields"));
        previewed.yaml += &format!("---\n{}", to_yaml(&edited));
        previewed.reports.push(ObjectReport::new(&assessment, Details::of(&assessment, settings)));
    }
    Ok(previewed)
}

/// Lists the sources and what selects Pods, for a command that is about single objects.
pub async fn load_surroundings(session: &Session, common: &Common) -> anyhow::Result<()> {
    let kinds = Kinds { served: Vec::new(), ..session.kinds(&common.scope(session.api()?)).await? };
    for unlisted in session.load(kinds, common.concurrency.into()).await?.unlisted {
        terminal::warning(format_args!("cannot list {}: {}", unlisted.kind, unlisted.cause));
    }
    Ok(())
}

/// The object that a user calls `KIND/NAME`, and its text.
pub async fn read_live(
    session: &Session,
    common: &Common,
    typed: &str,
) -> anyhow::Result<(Arc<Item>, Bytes)> {
    let (kind, name) = typed
        .split_once('/')
        .with_context(|| format!("\"{typed}\" is not KIND/NAME. For a file, use -f"))?;
    let api = session.api()?;
    let resource = Arc::new(discovery::named(api, kind).await?);
    let body = api.get(&resource.path(common.scope(api).namespace.as_deref(), Some(name))).await?;
    Ok((session.cache.read_body(&body, &resource)?, body))
}
