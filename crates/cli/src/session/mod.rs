//! One policy at work on one cluster.

mod load;

use std::cell::RefCell;
use std::rc::Rc;

use http::StatusCode;
use propagator_engine::json::Document;
use propagator_engine::{
    Cause, Cluster, Failure, LookupFailure, Object, Occasion, Plan, Reference, Shared, Subject,
    User,
};

pub use load::{Kinds, Unlisted};

use crate::api::{Api, ApiError, Resource, discovery};
use crate::assessment::Assessment;
use crate::inventory::{Inventory, Item, Key, View};
use crate::policy::Policy;

pub struct Session {
    /// `None` in a preview of files without a cluster.
    pub api: Option<Rc<Api>>,
    pub policy: Rc<Policy>,
    pub inventory: RefCell<Inventory>,
    /// Off with `--force`.
    pub protects_dependents: bool,
    resources: RefCell<Vec<Rc<Resource>>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum As {
    /// A manifest that is about to be created.
    New,
    Stored,
    StoredWithTemplates,
}

impl Session {
    pub fn new(api: Option<Rc<Api>>, policy: Rc<Policy>) -> Self {
        let resources = RefCell::new(Resource::well_known().into_iter().map(Rc::new).collect());
        Self { api, policy, inventory: RefCell::default(), protects_dependents: true, resources }
    }

    pub fn api(&self) -> Result<&Api, ApiError> {
        self.api.as_deref().ok_or_else(|| ApiError::NoAnswer("there is no cluster".into()))
    }

    /// Plans `object`, after fetching whatever the engine asks for that is not known yet.
    pub async fn assess(
        &self,
        object: &Object<'_>,
        namespace: Option<&str>,
        role: As,
    ) -> Assessment {
        loop {
            let (assessment, missed) = self.assess_with_what_is_known(object, namespace, role);
            if missed.is_empty() {
                return assessment;
            }
            for reference in missed {
                let found = self.fetch(&reference).await;
                self.inventory.borrow_mut().remember(reference, found);
            }
        }
    }

    pub async fn assess_item(&self, item: &Item, role: As) -> Assessment {
        self.assess(&item.object, item.key.namespace(), role).await
    }

    fn assess_with_what_is_known(
        &self,
        object: &Object<'_>,
        namespace: Option<&str>,
        role: As,
    ) -> (Assessment, Vec<Reference>) {
        let (inventory, settings) = (self.inventory.borrow(), &self.policy.settings);
        let view = View { inventory: &inventory, missed: RefCell::default() };
        let dependents = namespace
            .filter(|_| self.protects_dependents)
            .map(|name| inventory.dependents(name))
            .unwrap_or_default();
        let occasion = match role {
            As::New => Occasion::Create,
            _ => Occasion::Stored {
                write_templates: role == As::StoredWithTemplates,
                dependents: &dependents,
            },
        };
        let subject = Subject { object, namespace, occasion, user: User::Untrusted };
        let plan = match self.is_selected(object, namespace, &view) {
            Ok(true) => propagator_engine::plan(settings, subject, &view),
            Ok(false) => Plan::empty(settings),
            Err(failure) => {
                Plan { failures: vec![Failure::Lookup(failure)], ..Plan::empty(settings) }
            }
        };
        (Assessment::new(settings, &subject, plan), view.missed.into_inner())
    }

    /// Whether the API server would send the object to the policy's webhook.
    fn is_selected(
        &self,
        object: &Object<'_>,
        namespace: Option<&str>,
        view: &View<'_>,
    ) -> Result<bool, LookupFailure> {
        let (selector, labels) = (&self.policy.namespace_selector, &object.metadata().labels);
        match namespace {
            _ if !self.policy.selects_object(labels) => Ok(false),
            Some(name) if !selector.is_empty() => {
                let target = Reference::core("Namespace", None, name);
                let namespace =
                    view.get(&target).map_err(|cause| LookupFailure { target, cause })?;
                Ok(selector.matches(&namespace.metadata().labels))
            }
            _ => Ok(!object.kind.is("", "Namespace") || selector.matches(labels)),
        }
    }

    async fn fetch(&self, reference: &Reference) -> Result<Shared, Cause> {
        let api = self.api.as_deref().ok_or(Cause::NoCluster)?;
        let is_it = |resource: &Rc<Resource>| resource.group_kind() == reference.group_kind();
        if !self.resources.borrow().iter().any(is_it) {
            let found = discovery::kinds(api, std::slice::from_ref(&reference.api_version))
                .await
                .map_err(|error| error.cause())?;
            self.resources.borrow_mut().extend(found.into_iter().map(|it| Rc::new(it.resource)));
        }
        let resource =
            self.resources.borrow().iter().find(|it| is_it(it)).cloned().ok_or(Cause::NotFound)?;
        let body =
            api.get(&resource.path(reference.namespace.as_deref(), Some(&reference.name))).await;
        Ok(body
            .and_then(|body| self.item_in(&body, &resource))
            .map_err(|error| error.cause())?
            .object)
    }

    pub fn item_in(&self, body: &[u8], resource: &Rc<Resource>) -> Result<Item, ApiError> {
        let document = Document::parse(body).map_err(ApiError::garbled)?;
        Item::read(document.root(), resource, None, &self.policy.settings)
            .map_err(ApiError::garbled)
    }

    /// Reads an object anew, and returns its text. One that is gone leaves the inventory.
    pub async fn refresh(
        &self,
        resource: &Rc<Resource>,
        key: &Key,
    ) -> Result<hyper::body::Bytes, ApiError> {
        let body = self.api()?.get(&resource.path(key.namespace(), Some(&key.name))).await;
        match &body {
            Ok(body) => drop(self.inventory.borrow_mut().insert(self.item_in(body, resource)?)),
            Err(error) if error.is(StatusCode::NOT_FOUND) => {
                self.inventory.borrow_mut().remove(key)
            }
            Err(_) => {}
        }
        body
    }

    pub async fn refresh_namespace(&self, name: &str) -> Result<(), ApiError> {
        let resource = Rc::new(Resource::namespaces());
        self.refresh(&resource, &Key::new(&resource.group_kind(), None, name)).await.map(drop)
    }

    pub fn item(&self, key: &Key) -> Option<Rc<Item>> {
        self.inventory.borrow().get(key)
    }
}
