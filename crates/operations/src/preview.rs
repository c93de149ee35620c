//! Shows what the policy would make of manifests or of live objects, and writes nothing.

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::ensure;
use http::StatusCode;
use k8s_openapi::api::core::v1::Namespace;
use propagator_admission::{Action, is_trusted};
use propagator_documents::to_yaml;
use propagator_kubernetes::store::{Item, ObjectKey};
use propagator_labels::{Attributes, Operation, Sender, User, changes_to_manifest, evaluate_as};

use crate::gate::{Concern, concerns};
use crate::ledger::Details;
use crate::offline::{Offline, unknown_object};
use crate::report::ObjectReport;
use crate::{Role, Session, manifest, write};

#[derive(Debug, Clone, Copy)]
pub struct Options<'a> {
    /// Who will apply the files, if that is known. It counts for a Namespace's labels.
    pub sender: Option<&'a Sender<'a>>,
    /// A namespace that the cluster lacks is taken for one without labels.
    pub allows_missing_namespace: bool,
    /// The files are rewritten, to be applied. An object that admission would reject is then an error.
    pub rewrites: bool,
}

/// What the policy would make of one object.
pub struct PreviewedObject {
    pub report: ObjectReport,
    /// Why the object cannot be previewed, with its name.
    pub error: Option<String>,
    /// What admission would warn of. Only objects that are rewritten have warnings.
    pub warnings: Vec<String>,
    pub concerns: Vec<(Concern, String)>,
}

#[derive(Default)]
pub struct PreviewedFiles {
    pub objects: Vec<PreviewedObject>,
    /// The kinds that were passed over because the policy does not serve them.
    pub unserved_kinds: BTreeSet<String>,
    /// The files with the changes, if [`Options::rewrites`] asks for them.
    pub yaml: String,
}

/// Previews each manifest as if it were about to be created.
///
/// # Errors
///
/// Fails if a manifest cannot be rewritten. Any other error is noted with its object.
pub async fn of_files(offline: &Offline, options: Options<'_>) -> anyhow::Result<PreviewedFiles> {
    let Offline { session, manifests, items } = offline;
    if options.allows_missing_namespace {
        add_missing_namespaces(session, items).await?;
    }

    let session = &session.foreseeing(items, Role::New).await;
    let settings = &session.policy.settings;
    let mut previewed = PreviewedFiles::default();
    let mut replacements = Vec::new();
    for (location, item) in manifests.locations().iter().zip(items) {
        if !session.policy.serves(&item.resource) {
            // A Namespace or a Node among the files is there as a source.
            if !item.key.kind.is_namespace_or_node() {
                previewed.unserved_kinds.insert(item.resource.kind.clone());
            }
            continue;
        }

        let assessment = session.assess(item, Role::New).await;
        let decision = &assessment.decision;
        let object = item.object();
        let failure = assessment.blocking_failure();
        let rejection = match options.sender {
            _ if failure.is_some() => None,
            Some(sender) if item.key.kind.is("", "Namespace") => {
                rejection_of_namespace(session, item, sender).await?
            }
            _ => decision.rejection(settings, &object),
        };
        let fatal_rejection = rejection.clone().filter(|_| options.rewrites);
        let cause = unknown_object(&assessment).or(failure).or(fatal_rejection);
        let error = cause.map(|cause| {
            manifests.error(location, "", format!("{}: {cause}", item.key)).to_string()
        });

        let mut warnings = Vec::new();
        if options.rewrites && error.is_none() {
            warnings = decision.warnings(settings, &object);
            if settings.options.action == Action::Mutate {
                let text = manifests.as_written(location).to_string();
                let changes = changes_to_manifest(settings, &object, decision);
                let edited = write::edited(settings, item, text.as_bytes(), &changes)?;
                replacements.push((location, edited));
            }
        }

        let details = Details { rejection, ..Details::of(&assessment, settings) };
        let concerns = concerns(session, &assessment, &details).await;
        let report = ObjectReport::new(&assessment, details);
        previewed.objects.push(PreviewedObject { report, error, warnings, concerns });
    }
    if options.rewrites {
        previewed.yaml = manifests.rewritten(replacements);
    }
    Ok(previewed)
}

/// Returns admission's answer to `sender`, who creates the Namespace or updates the cluster's.
async fn rejection_of_namespace(
    session: &Session,
    item: &Item,
    sender: &Sender<'_>,
) -> anyhow::Result<Option<String>> {
    let stored = match &session.api {
        Some(api) => match api.get(&item.path()).await {
            Err(error) if error.is(StatusCode::NOT_FOUND) => None,
            body => Some(session.cache.read_body(&body?, &item.resource)?),
        },
        None => None,
    };
    let old = stored.as_ref().map(|stored| stored.object());
    let operation =
        old.as_ref().map_or(Operation::Create, |old| Operation::Update { old, is_planned: false });
    let settings = &session.policy.settings;
    let is_trusted = is_trusted(sender.name, &settings.options.trusted_users);
    let user = if is_trusted { User::Trusted } else { User::Untrusted };
    let object = item.object();
    let attributes = Attributes { object: &object, namespace: None, operation, user };
    let answer = session.ask(|cluster| {
        session.is_sent_to_webhook(&attributes, cluster).ok().filter(|is_sent| *is_sent)?;
        evaluate_as(Some(sender), settings, attributes, cluster).rejection(settings, &object)
    });
    Ok(answer.await)
}

/// Adds a Namespace without labels for each that neither the files nor the cluster have.
async fn add_missing_namespaces(session: &Session, items: &[Arc<Item>]) -> anyhow::Result<()> {
    let names: BTreeSet<&str> = items.iter().filter_map(|item| item.key.namespace()).collect();
    for name in names {
        if session.item(&ObjectKey::of_namespace(name)).is_some() {
            continue;
        }
        let is_missing = session.api.is_none()
            || session
                .refresh_namespace(name)
                .await
                .is_err_and(|error| error.is(StatusCode::NOT_FOUND));
        if is_missing {
            let mut namespace = Namespace::default();
            namespace.metadata.name = Some(name.to_owned());
            manifest::add(session, &serde_json::to_value(namespace)?, name)?;
        }
    }
    Ok(())
}

/// Previews a stored object, whose text is `body`. Beside the preview stands the changed object as
/// a YAML document.
///
/// # Errors
///
/// Fails if the policy does not serve the object's kind, or if `body` cannot be edited.
pub async fn of_live_object(
    session: &Session,
    item: &Arc<Item>,
    body: &[u8],
) -> anyhow::Result<(PreviewedObject, String)> {
    let resource = &item.resource;
    ensure!(session.policy.serves(resource), "the policy does not serve {}", resource.plural);

    let settings = &session.policy.settings;
    let assessment = session.assess(item, Role::Stored).await;
    let mut edited = write::edited(settings, item, body, &assessment.decision.changes(settings))?;
    if let Some(metadata) = edited["metadata"].as_object_mut() {
        metadata.shift_remove("managedFields");
    }

    let details = Details::of(&assessment, settings);
    let previewed = PreviewedObject {
        concerns: concerns(session, &assessment, &details).await,
        report: ObjectReport::new(&assessment, details),
        error: assessment.blocking_failure().map(|failure| format!("{}: {failure}", item.key)),
        warnings: Vec::new(),
    };
    Ok((previewed, format!("---\n{}", to_yaml(&edited))))
}
