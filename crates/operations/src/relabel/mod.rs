//! Changes a source's labels, and its self-service annotation with them. `label` and the console do this.

mod carrier;
mod edit;
mod rights;
mod unrelated;

use std::sync::Arc;

use anyhow::{Context, bail};
pub use carrier::{Origin, source_of};
pub use edit::Relabel;
use hyper::body::Bytes;
use propagator_admission::{Field, KeyChange, PlaceId};
use propagator_kubernetes::api::{ApiError, Collection, Resource};
use propagator_kubernetes::store::{Item, Store};
use propagator_kubernetes::{Kinds, Scope};
use propagator_labels::Settings;
use propagator_labels::settings::Source;
pub use unrelated::{Narrowed, Unrelated};

use self::edit::Changes;
use crate::effect::Effect;
use crate::rights::user_may;
use crate::sources::descendants;
use crate::{Role, Session, write};

pub struct Planned {
    source: Arc<Item>,
    /// The source as it will be.
    draft: Arc<Item>,
    changes: Changes,
    /// The objects that copy from the source, and then differ.
    pub affected: Vec<Arc<Item>>,
    pub unrelated: Unrelated,
    pub warnings: Vec<String>,
    pub effect: Effect,
}

impl Relabel {
    /// `text` is the source as the API server has sent it. The store has to hold what is around it.
    pub async fn plan(
        &self,
        session: &Session,
        kinds: &Kinds,
        source: Arc<Item>,
        text: &[u8],
    ) -> anyhow::Result<Planned> {
        let settings = &*session.policy.settings;
        let no_source = || {
            format!(
                "rules cannot copy from {}: label a namespace, a workload that has no owner, a Node or a Service",
                source.key
            )
        };
        let stored_origin = Origin::of(session, &source).with_context(no_source)?;
        let edit = self.edit(settings, stored_origin, &source)?;
        let edited = write::edited(settings, &source, text, &key_changes(&edit.changes))?;
        let draft = session.cache.read_body(edited.to_string().as_bytes(), &source.resource)?;
        let after = Session { draft: Some(draft.clone()), ..session.clone() };
        refuse_new_breaches(session, &source, &after, &draft).await?;

        let origin = Origin::of(&after, &draft).with_context(no_source)?;
        session.cache.store_mut().insert(source.clone());
        let mut affected =
            copying_from(&source, origin.from, settings, kinds, &session.cache.store());
        // Whoever has rights in one namespace alone cannot read its parent. Admission does that.
        if kinds.scope.namespace.is_some() && settings.copies_from(Source::Parent) {
            affected.retain(|item| !item.key.kind.is("", "Namespace"));
        }
        for ((field, key), value) in &edit.changes {
            if *field == Field::Labels && value.is_some() {
                carrier::refuse_if_overruled(&after, &origin, key, &affected).await?;
            }
        }
        refuse_if_put_back(&after, &draft, &edit.changes).await?;
        let has_children = affected.iter().any(|item| {
            item.key != source.key && item.is_source() && item.key.namespace().is_none()
        });
        let namespace = own_namespace(&source).filter(|_| !has_children);
        let scope = Scope { namespace, ..Scope::default() };

        let mut labels: Vec<&str> = self.labels.keys().map(String::as_str).collect();
        labels.extend(self.rename.iter().flat_map(|(old, new)| [old.as_str(), new]));
        let unrelated = Unrelated::among(&affected, &labels, session, &after).await;
        let after = Session { goal: unrelated.goal(settings), ..after };
        let effect = Effect::of(session, &after, &affected, &scope).await?;
        let mut warnings = edit.warnings;
        warnings.extend(unrelated.warning());
        let affected = differing(&affected, &after).await;
        Ok(Planned { source, draft, changes: edit.changes, affected, unrelated, warnings, effect })
    }
}

async fn differing(objects: &[Arc<Item>], after: &Session) -> Vec<Arc<Item>> {
    let after = after.foreseeing(objects, Role::Stored).await;
    let mut differing = Vec::new();
    for replicas in after.replicas(objects) {
        let draft = after.draft.as_ref().filter(|draft| draft.key == replicas[0].key);
        let assessment = after.assess(draft.unwrap_or(&replicas[0]), Role::Stored).await;
        if !assessment.differences.is_empty() || assessment.is_blocked {
            differing.extend_from_slice(replicas);
        }
    }
    differing
}

/// Admission would refuse such a label, and a dry run must not promise it.
async fn refuse_new_breaches(
    before: &Session,
    source: &Arc<Item>,
    after: &Session,
    draft: &Arc<Item>,
) -> anyhow::Result<()> {
    let known = before.assess(source, Role::New).await.decision.breaches;
    let breaches = after.assess(draft, Role::New).await.decision.breaches;
    match breaches.iter().find(|breach| !known.contains(breach)) {
        Some(breach) => bail!("{}", breach.explain(&after.policy.settings)),
        None => Ok(()),
    }
}

/// A label that the source inherits is the rule's to set, and admission would undo the change at once.
async fn refuse_if_put_back(
    after: &Session,
    draft: &Arc<Item>,
    changes: &Changes,
) -> anyhow::Result<()> {
    let policy = &after.policy;
    if policy.only_monitors || policy.may_write().is_err() || !policy.serves(&draft.resource) {
        return Ok(());
    }
    let decision = after.assess(draft, Role::Stored).await.decision;
    for decided in decision.keys.iter().filter(|key| !key.place.is_template()) {
        if let (Some(rule), Some(wanted)) = (decided.rule, &decided.wanted)
            && decided.change().is_some()
            && changes.contains_key(&(decided.field, decided.key.clone()))
        {
            bail!(
                "{} gets {}={wanted} from rule {}, which would put it back at once. Change it where that rule copies it from",
                draft.key,
                decided.key,
                policy.settings.rules[rule].name
            );
        }
    }
    Ok(())
}

/// Returns the one namespace that holds all that copies from `source` and that the user can reach. A
/// Node has none, and neither has a parent. For a tenant, its children are left to the controller.
///
/// # Errors
///
/// Fails if the API server does not tell the user's rights.
pub async fn namespace_below(session: &Session, source: &Item) -> Result<Option<String>, ApiError> {
    let can_be_a_parent =
        source.key.kind.is("", "Namespace") && session.policy.settings.copies_from(Source::Parent);
    let pods = Resource::named("v1", "Pod");
    if can_be_a_parent && user_may(session.api()?, "list", &pods, None).await? {
        return Ok(None);
    }
    Ok(own_namespace(source))
}

fn own_namespace(source: &Item) -> Option<String> {
    let is_a_namespace = source.key.kind.is("", "Namespace");
    let name = if is_a_namespace { Some(&*source.key.name) } else { source.key.namespace() };
    name.map(str::to_owned)
}

/// Returns the Namespaces that fit `label_selector` and that the policy serves, each with its text.
///
/// # Errors
///
/// Fails if they cannot be listed.
pub async fn served_namespaces(
    session: &Session,
    label_selector: Option<String>,
) -> anyhow::Result<Vec<(Arc<Item>, Bytes)>> {
    let resource = Arc::new(Resource::namespaces());
    let collection =
        Collection { path: resource.path(None, None), label_selector, field_selector: None };
    let mut texts = Vec::new();
    let listed =
        session.api()?.list(&collection, |json| texts.push(Bytes::from(json.text().to_owned())));
    listed.await.context("cannot list the namespaces")?;
    let mut served = Vec::new();
    for text in texts {
        let item = session.cache.read_body(&text, &resource)?;
        if session.policy.namespace_selector.matches(&item.packed.labels())
            && !item.packed.is_deleting()
        {
            served.push((item, text));
        }
    }
    Ok(served)
}

fn copying_from(
    source: &Arc<Item>,
    from: Source,
    settings: &Settings,
    kinds: &Kinds,
    store: &Store,
) -> Vec<Arc<Item>> {
    let key = &source.key;
    let below = match from {
        Source::Namespace | Source::Parent | Source::Table | Source::Cluster => {
            let mut namespaces = descendants(store, settings, std::slice::from_ref(&key.name));
            namespaces.retain(|namespace| namespace.key != *key);
            namespaces.insert(0, source);
            let contents =
                namespaces.iter().flat_map(|namespace| store.in_namespace(&namespace.key.name));
            namespaces.iter().copied().chain(contents).collect()
        }
        Source::Node => store.on_node(&key.name).collect(),
        Source::Service => {
            store.in_namespace(&key.namespace).filter(|item| item.key.is_pod()).collect()
        }
        Source::Owner => [vec![source], store.owned_by(key)].concat(),
    };
    below.into_iter().filter(|item| kinds.targets(store, item)).cloned().collect()
}

fn key_changes(changes: &Changes) -> Vec<KeyChange<'_>> {
    let changes = changes.iter().map(|((field, key), value)| KeyChange {
        place: PlaceId::OWN,
        field: *field,
        key,
        value: value.as_deref(),
    });
    changes.collect()
}

impl Planned {
    /// Returns what is written on the source itself.
    pub fn lines(&self) -> Vec<String> {
        let lines = self.changes.iter().map(|((field, key), value)| match value {
            Some(value) => format!("{} {key}={value}", field.singular()),
            None => format!("{} {key} is removed", field.singular()),
        });
        lines.collect()
    }

    /// Labels the source. That is the user's own change, which no pause of the writer holds back.
    /// Returns a sentence for each label that admission has changed on the way.
    ///
    /// # Errors
    ///
    /// Fails with 409 if somebody has changed the source's labels or annotations since the plan was made.
    pub async fn write(&self, session: &Session) -> Result<Vec<String>, ApiError> {
        // A workload's or a Node's status changes all the time, which is no conflict.
        session.refresh(&self.source.resource, &self.source.key).await?;
        let is_as_planned =
            |item: &Arc<Item>| item.object().metadata() == self.source.object().metadata();
        let current = session.item(&self.source.key).filter(is_as_planned);
        let version = current.as_ref().unwrap_or(&self.source);
        let written = write::patch(session, version, &key_changes(&self.changes)).await?;

        let labels = written.packed.labels();
        let mut undone = Vec::new();
        for ((field, key), sent) in &self.changes {
            let stored = labels.get(key);
            if *field == Field::Labels && stored != sent.as_deref() {
                let result =
                    stored.map_or(format!("removed {key}"), |value| format!("set {key}={value}"));
                undone.push(format!(
                    "a policy or a webhook has {result} on {}, and so undone your change",
                    written.key
                ));
            }
        }
        Ok(undone)
    }
}
