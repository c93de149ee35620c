//! Evaluates manifests as if they were about to be created. They stand in the store in front of
//! whatever the cluster has, and there need not be a cluster.

use std::sync::Arc;

use propagator_admission::Cause;
use propagator_documents::Error;
use propagator_kubernetes::api::Api;
use propagator_kubernetes::store::{Item, ObjectKey};
use propagator_labels::Failure;

use crate::files::{Files, Manifests, only_namespace};
use crate::{Assessment, Session, manifest};

/// A session that knows the objects in some files.
pub struct Offline {
    pub(crate) session: Session,
    pub(crate) manifests: Manifests,
    /// One item for each location of `manifests`, in the same order.
    pub(crate) items: Vec<Arc<Item>>,
}

impl Offline {
    /// Puts `files` into `session`. An object that names no namespace is taken to be in `namespace`,
    /// or else in the only Namespace among the files, or else in that of the session's context.
    ///
    /// # Errors
    ///
    /// Fails if the API server would not accept an object's metadata or selectors.
    pub fn new(session: Session, files: Files, namespace: Option<&str>) -> Result<Self, Error> {
        let objects = files.all_objects();
        let of_files = only_namespace(objects.iter().map(AsRef::as_ref));
        let of_context = session.api.as_ref().map(Api::default_namespace);
        let namespace = namespace.or(of_files).or(of_context).unwrap_or("default");

        add_all(&session, &files.known, namespace)?;
        let items = add_all(&session, &files.manifests, namespace)?;
        Ok(Self { session, manifests: files.manifests, items })
    }
}

fn add_all(
    session: &Session,
    manifests: &Manifests,
    namespace: &str,
) -> Result<Vec<Arc<Item>>, Error> {
    let mut items = Vec::new();
    for location in manifests.locations() {
        let added = manifest::add(session, &manifests.object(location), namespace);
        items.push(added.map_err(|error| manifests.error(location, &error.path, &error))?);
    }
    Ok(items)
}

/// Returns an error if the assessment needed an object that neither the files nor a cluster could
/// give. Whatever `failurePolicy` says, such an assessment shows nothing true.
pub(crate) fn unknown_object(assessment: &Assessment) -> Option<String> {
    let target = assessment.decision.failures.iter().find_map(|failure| match failure {
        Failure::Lookup(lookup) if lookup.cause == Cause::NoCluster => Some(&lookup.target),
        _ => None,
    })?;
    Some(format!(
        "{} is not among the files, and there is no cluster to ask. \
         Add it with --with FILE, or name another namespace with -n",
        ObjectKey::of(target)
    ))
}
