//! How a decision reads the objects around the one that it is about.

use std::fmt::{self, Display};
use std::sync::Arc;

use crate::date::Date;
use crate::dependents::Dependent;
use crate::keys::Field;
use crate::kinds::GroupKind;
use crate::limits;
use crate::metadata::Map;
use crate::object::Object;
use crate::text::{Clipped, fitted};

/// An object that outlives the text it was read from.
pub type Shared = Arc<Object<'static>>;

/// Who selects by a key, or the list that would have told.
pub type Dependents = Result<Vec<Dependent>, Box<LookupFailure>>;

/// Serves the objects that a decision needs: from Kubewarden's host, a store or a file.
pub trait Cluster {
    /// Reads one object. A decision asks for each object at most once.
    fn get(&self, reference: &Reference) -> Result<Shared, Cause>;

    /// Returns a namespace's Services, or `None` where they are not served. That suspends the rules
    /// that copy from them.
    fn services(&self, _namespace: &str) -> Option<Result<Vec<Shared>, Cause>> {
        None
    }

    /// Returns at least those Services, NetworkPolicies and PodDisruptionBudgets that select Pods
    /// with `labels` in `namespace`, and do so by `key`.
    fn dependents(&self, _namespace: &str, _key: &str, _labels: &Map<'_>) -> Dependents {
        Ok(Vec::new())
    }

    /// Returns the peers of NetworkPolicies that select Namespaces by `key`.
    fn peers_by_namespace(&self, _key: &str) -> Dependents {
        Ok(Vec::new())
    }

    /// Returns the caller's own reason, if it has one, not to change or remove an existing key of
    /// a stored object for now. To put back a former value counts as a removal.
    fn holds_back(&self, _field: Field, _key: &str, _is_removal: bool) -> Option<Hold> {
        None
    }

    /// Returns today's date. Where none is known, no exception has ended.
    fn today(&self) -> Option<Date> {
        None
    }
}

/// A writer's own reason to leave a key as it is. [`Cluster::holds_back`] returns it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Hold {
    /// One of a fixed set of words, for reports and metrics.
    pub reason: &'static str,
    /// The cause, and what to do about it.
    pub message: String,
}

/// The address of one object.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Reference {
    pub api_version: String,
    pub kind: String,
    pub namespace: Option<String>,
    pub name: String,
}

impl Reference {
    /// The name that stands for all objects of a kind, in a list.
    pub const EVERY_NAME: &str = "*";

    /// Addresses an object of the core group, such as a Namespace or a Pod.
    pub fn core(kind: &str, namespace: Option<&str>, name: &str) -> Self {
        let namespace = namespace.map(str::to_owned);
        Self { api_version: "v1".into(), kind: kind.into(), namespace, name: name.into() }
    }

    pub fn group_kind(&self) -> GroupKind<'_> {
        GroupKind::of(&self.api_version, &self.kind)
    }
}

/// Why an object could not be read.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Cause {
    NotFound,
    KindNotGranted,
    CapabilityDenied,
    NoCluster,
    Forbidden,
    ReplayMismatch,
    /// Another object has taken the name.
    Replaced,
    EndlessChain,
    Other(String),
}

/// An object that could not be read, with the cause.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct LookupFailure {
    pub target: Reference,
    pub cause: Cause,
}

/// Names the cause and what an operator can do about it.
impl Display for LookupFailure {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        // A warning puts a few words before this sentence.
        const LEAD: usize = 35;
        let sentence = |width| fmt::from_fn(|out| self.write(out, width)).to_string();
        out.write_str(&fitted(LEAD, &sentence))
    }
}

impl LookupFailure {
    fn write(&self, out: &mut fmt::Formatter<'_>, width: usize) -> fmt::Result {
        let name_width = width.min(63);
        let api_version = Clipped(&self.target.api_version, name_width);
        let kind = Clipped(&self.target.kind, name_width);
        let name = Clipped(&self.target.name, name_width);
        let (verb, capability, exchange) = if self.target.name == Reference::EVERY_NAME {
            ("get, list and watch", "list_resources_all", "ListResourceAll")
        } else {
            ("get", "get_resource", "GetResource")
        };
        write!(out, "cannot read {kind} \"{name}\": ")?;
        match &self.cause {
            Cause::NotFound => {
                out.write_str("it does not exist. Create it, or try again if it is new")
            }
            Cause::KindNotGranted => write!(
                out,
                "the policy has no grant for it. Add {{apiVersion: {api_version}, kind: {kind}}} to \
                 contextAwareResources (kwctl: --allow-context-aware)"
            ),
            Cause::CapabilityDenied => write!(
                out,
                "the host denies look-ups. Allow the kubernetes/{capability} host capability, and \
                 deploy the policy as a ClusterAdmissionPolicy",
            ),
            Cause::NoCluster => out.write_str(
                "the host has no cluster connection. Give it a kubeconfig, or give kwctl \
                 --replay-host-capabilities-interactions",
            ),
            Cause::Forbidden => write!(
                out,
                "RBAC forbids it. Let the reader (at admission, the policy server's service \
                 account) {verb} {kind} objects"
            ),
            Cause::ReplayMismatch => write!(
                out,
                "the replay file has no such exchange at this point. Add a Kubernetes{exchange} \
                 for this {api_version} {kind}"
            ),
            Cause::Replaced => out.write_str("another object has taken its name"),
            Cause::EndlessChain if self.target.kind == "Namespace" => write!(
                out,
                "the parents form a cycle or a chain of more than {}. Correct the label that names a parent",
                limits::PARENT_CHAIN
            ),
            Cause::EndlessChain => write!(
                out,
                "its owners form a cycle or a chain of more than {}. Correct the ownerReferences",
                limits::OWNER_CHAIN
            ),
            Cause::Other(detail) => write!(
                out,
                "{}. Check that the API server is reachable and serves this kind",
                Clipped(detail, 2 * width)
            ),
        }
    }
}
