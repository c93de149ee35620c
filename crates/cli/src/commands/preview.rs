use std::collections::BTreeSet;
use std::rc::Rc;

use anyhow::{Context, bail, ensure};
use propagator_documents::to_yaml;
use propagator_engine::settings::Action;
use propagator_engine::{Cause, Failure, Occasion, Subject, User};
use serde_json::{Value, json};

use super::Exit;
use crate::api::{self, Api, Resource, discovery};
use crate::arguments::{Common, Preview, PreviewFormat};
use crate::assessment::{Assessment, State};
use crate::fleet::{Fleet, NO_SETTINGS};
use crate::inventory::{Item, Key};
use crate::manifests::{Manifests, Spot};
use crate::policy::{Policy, as_json};
use crate::report::{self, ObjectReport};
use crate::session::{As, Kinds, Session};
use crate::{terminal, write};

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
        previewed.reports.iter().filter(|report| report.state == State::Drifting).count();
    match arguments.output {
        // Half of a release is worse than none.
        PreviewFormat::Yaml if previewed.has_error => return Ok(Exit::Error),
        PreviewFormat::Yaml => return terminal::print(&previewed.yaml).map(|()| Exit::Clean),
        PreviewFormat::Json => terminal::print(&format!(
            "{:#}\n",
            json!({"version": report::VERSION, "objects": previewed.reports})
        ))?,
        PreviewFormat::Diff => {
            let diffs: String = previewed.reports.iter().map(report::diff).collect();
            terminal::print(&format!(
                "{diffs}{changing} of {} objects would change.\n",
                previewed.reports.len()
            ))?;
        }
    }
    Ok(Exit::of(previewed.has_error, changing > 0))
}

async fn files(arguments: &Preview) -> anyhow::Result<Previewed> {
    let common = &arguments.common;
    ensure!(
        common.contexts.len() <= 1,
        "files are previewed against one cluster: pass --context once"
    );
    let (manifests, known) =
        (Manifests::open(&arguments.files)?, Manifests::open(&arguments.known)?);
    let needs_manifests = arguments.output == PreviewFormat::Yaml;
    // A pipeline may render nothing. Anywhere else that is an export that failed.
    ensure!(needs_manifests || !manifests.spots.is_empty(), "the files hold no objects");
    let api = Api::connect(common, common.contexts.first().map(String::as_str)).await;
    let was_asked_for =
        common.policy.is_some() || common.kubeconfig.is_some() || !common.contexts.is_empty();
    let api = if was_asked_for { Some(api?) } else { api.ok() };
    let policy = match (
        &common.settings,
        common.policy.as_ref().zip(api.as_ref()),
        manifests.function_config(),
    ) {
        (Some(path), ..) => Policy::from_file(path)?,
        (_, Some((name, api)), _) => Policy::from_cluster(api, name).await?,
        (_, _, Some(config)) => Policy::from_function_config(config)?,
        _ => bail!("{NO_SETTINGS}, or see --help"),
    };
    policy.warnings.iter().for_each(terminal::warning);
    let session = Session::new(api.map(Rc::new), Rc::new(policy));

    let namespace = namespace_for(common, [&manifests, &known]).await;
    let read = |holder: &Manifests| -> anyhow::Result<Vec<Item>> {
        holder.spots.iter().map(|spot| read_item(&session, holder, spot, &namespace)).collect()
    };
    let (sources, items) = (read(&known)?, read(&manifests)?);
    for item in sources.into_iter().chain(items.iter().cloned()) {
        session.inventory.borrow_mut().insert(item);
    }
    let (mut previewed, mut replacements, mut unserved) =
        (Previewed::default(), Vec::new(), BTreeSet::new());
    for (spot, item) in manifests.spots.iter().zip(items) {
        if !session.policy.serves(&item.resource.group_kind(), &item.resource.plural) {
            unserved.extend((!item.object.kind.takes_only_constants()).then_some(item.key.kind));
            continue;
        }
        let (settings, assessment) =
            (&session.policy.settings, session.assess_item(&item, As::New).await);
        let subject = Subject {
            object: &item.object,
            namespace: item.key.namespace(),
            occasion: Occasion::Create,
            user: User::Untrusted,
        };
        let rejection =
            propagator_engine::rejection(settings, &subject, &assessment.plan).map(|it| it.message);

        if let Some(cause) = unknown_object(&assessment)
            .or(assessment.blocking_failure())
            .or(rejection.clone().filter(|_| needs_manifests))
        {
            terminal::error(manifests.error(spot, "", format!("{}: {cause}", item.key)));
            previewed.has_error = true;
        } else if needs_manifests {
            for warning in propagator_engine::warnings(settings, &item.object, &assessment.plan) {
                terminal::warning(format_args!("{}: {warning}", item.key));
            }
            if settings.options.action == Action::Mutate {
                let text = manifests.value(spot).to_string();
                replacements.push((
                    spot,
                    write::edited(
                        &session,
                        &item,
                        text.as_bytes(),
                        &assessment.plan.changes(settings),
                    )?,
                ));
            }
        }
        let rejection = rejection.filter(|_| assessment.blocking_failure().is_none());
        previewed.reports.push(ObjectReport { rejection, ..ObjectReport::new(&item, assessment) });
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

/// For manifests that name none: `-n`, else the only Namespace among the files, else the context's.
async fn namespace_for(common: &Common, holders: [&Manifests; 2]) -> String {
    let objects =
        holders.into_iter().flat_map(|holder| holder.spots.iter().map(|spot| holder.value(spot)));
    let names: Vec<_> = objects
        .filter(|it| it["kind"] == "Namespace")
        .filter_map(|it| it["metadata"]["name"].as_str())
        .collect();
    match (&common.namespace, &names[..]) {
        (Some(given), _) => given.clone(),
        (None, [first, rest @ ..]) if rest.iter().all(|name| name == first) => (*first).to_owned(),
        _ => api::default_namespace(common).await,
    }
}

fn read_item(
    session: &Session,
    manifests: &Manifests,
    spot: &Spot,
    namespace: &str,
) -> anyhow::Result<Item> {
    let mut value = manifests.value(spot).clone();
    if let Some(path) = unquoted_value(&value, "") {
        return Err(manifests
            .error(spot, &path, format!("{path} is not a string: put its value in quotes"))
            .into());
    }
    if let (true, Some(name)) =
        (value["kind"] == "Namespace", value["metadata"]["name"].as_str().map(Value::from))
    {
        // The API server adds this label, and policies select by it.
        let labels = &mut value["metadata"]["labels"];
        if labels.is_object() || labels.is_null() {
            labels["kubernetes.io/metadata.name"] = name;
        }
    }
    let text = |key: &str| value[key].as_str().unwrap_or_default();
    let resource = Rc::new(Resource::guessed(text("apiVersion"), text("kind")));
    let item = as_json(&value, |json| {
        Item::read(json, &resource, Some(namespace), &session.policy.settings)
    })?;
    Ok(item.map_err(|malformed| manifests.error(spot, &malformed.path, &malformed))?)
}

/// The path of a label or an annotation that YAML took for a number or a boolean.
fn unquoted_value(holder: &Value, path: &str) -> Option<String> {
    let in_map = |field: &str| {
        let (key, _) = holder["metadata"][field]
            .as_object()?
            .iter()
            .find(|(_, value)| value.is_number() || value.is_boolean())?;
        Some(format!("{path}metadata.{field}.{key}"))
    };
    let in_template =
        |name: &str| unquoted_value(holder["spec"].get(name)?, &format!("{path}spec.{name}."));
    in_map("labels")
        .or_else(|| in_map("annotations"))
        .or_else(|| in_template("template"))
        .or_else(|| in_template("jobTemplate"))
}

/// Whatever `failurePolicy` says, a preview that lacks its source shows nothing true.
fn unknown_object(assessment: &Assessment) -> Option<String> {
    assessment.plan.failures.iter().find_map(|failure| match failure {
        Failure::Lookup(lookup) if lookup.cause == Cause::NoCluster => Some(format!(
            "{} is not among the files, and there is no cluster to ask. Add it with --with FILE, or name another namespace with -n",
            Key::of(&lookup.target)
        )),
        _ => None,
    })
}

async fn live(arguments: &Preview) -> anyhow::Result<Previewed> {
    let fleet = Fleet::new(&arguments.common)?;
    let mut all = Previewed::default();
    for (context, previewed) in
        fleet.each(async |session| live_objects(&session, arguments).await).await
    {
        match previewed {
            Ok(previewed) => {
                let context = (!fleet.is_one_cluster()).then_some(context);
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
    let api = session.api()?;
    let loaded = session
        .load(Kinds { served: Vec::new(), ..session.kinds().await? }, &arguments.common)
        .await?;
    for unlisted in &loaded.unlisted {
        terminal::warning(format_args!("cannot list {}: {}", unlisted.kind, unlisted.cause));
    }
    let mut previewed = Previewed::default();
    for typed in &arguments.objects {
        let (kind, name) = typed
            .split_once('/')
            .with_context(|| format!("\"{typed}\" is not KIND/NAME. For a file, use -f"))?;
        let resource = Rc::new(discovery::named(api, kind).await?);
        ensure!(
            session.policy.serves(&resource.group_kind(), &resource.plural),
            "the policy does not serve {}",
            resource.plural
        );
        let body = api.get(&resource.path(arguments.common.scope(&api.client), Some(name))).await?;
        let item = session.item_in(&body, &resource)?;
        let assessment = session.assess_item(&item, As::Stored).await;
        if let Some(failure) = assessment.blocking_failure() {
            terminal::error(format_args!("{}: {failure}", item.key));
            previewed.has_error = true;
        }
        let mut edited = write::edited(
            session,
            &item,
            &body,
            &assessment.plan.changes(&session.policy.settings),
        )?;
        edited["metadata"].as_object_mut().map(|metadata| metadata.shift_remove("managedFields"));
        previewed.yaml += &format!("---\n{}", to_yaml(&edited));
        previewed.reports.push(ObjectReport::new(&item, assessment));
    }
    Ok(previewed)
}
