//! The engine's only window on other objects.

use std::fmt::{self, Display};
use std::sync::Arc;

use crate::keys::Field;
use crate::kinds::GroupKind;
use crate::limits;
use crate::metadata::Map;
use crate::object::Object;
use crate::selector::Selector;
use crate::text::{Clipped, fitted};

/// An object that outlives the text it was read from.
pub type Shared = Arc<Object<'static>>;

pub trait Cluster {
    /// The engine asks for each object at most once for a decision.
    fn get(&self, reference: &Reference) -> Result<Shared, Cause>;

    /// A namespace's Services. `None` where they are not served, which suspends the rules that
    /// copy from them.
    fn services(&self, _namespace: &str) -> Option<Result<Vec<Shared>, Cause>> {
        None
    }

    /// A namespace's Services, for `protectServices`. Admission serves these, but no rule that
    /// copies from them.
    fn list_services(&self, namespace: &str) -> Result<Vec<Shared>, Cause> {
        self.services(namespace).unwrap_or(Err(Cause::NoCluster))
    }

    /// At least those Services, NetworkPolicies and PodDisruptionBudgets that select Pods with
    /// `labels` in `namespace`, and do so by `key`. It is asked only for a stored object.
    fn dependents(&self, _namespace: &str, _key: &str, _labels: &Map<'_>) -> Vec<Dependent> {
        Vec::new()
    }

    /// Returns the caller's own reason, if it has one, not to change or remove an existing key of
    /// a stored object for now.
    fn holds_back(&self, _field: Field, _key: &str, _is_removal: bool) -> Option<Hold> {
        None
    }

    /// Like [`Self::get`], past any cache.
    fn get_uncached(&self, reference: &Reference) -> Result<Shared, Cause> {
        self.get(reference)
    }
}

/// See [`Cluster::holds_back`].
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Hold {
    /// One of a fixed set of words, for reports and metrics.
    pub reason: &'static str,
    /// The cause, and what to do about it.
    pub message: String,
}

/// A Service, NetworkPolicy or PodDisruptionBudget, which finds its Pods by label.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Dependent {
    /// Such as `Service web`.
    pub description: String,
    pub selector: Selector,
}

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

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct LookupFailure {
    pub target: Reference,
    pub cause: Cause,
}

/// Names the cause and what an operator can do about it.
impl Display for LookupFailure {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        // A warning puts a few words before it.
        out.write_str(&fitted(35, &|width| fmt::from_fn(|out| self.write(out, width)).to_string()))
    }
}

impl LookupFailure {
    fn write(&self, out: &mut fmt::Formatter<'_>, width: usize) -> fmt::Result {
        let [api_version, kind, name] =
            [&self.target.api_version, &self.target.kind, &self.target.name]
                .map(|it| Clipped(it, width.min(63)));
        let (verb, capability, exchange) = if self.target.name == Reference::EVERY_NAME {
            ("list and watch", "list_resources_all", "ListResourceNamespace")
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
                "RBAC forbids it. Let the reader's service account (at admission, the policy \
                 server's) {verb} {kind} objects"
            ),
            Cause::ReplayMismatch => write!(
                out,
                "the replay file has no such exchange at this point. Add a Kubernetes{exchange} \
                 for this {api_version} {kind}"
            ),
            Cause::Replaced => out.write_str("another object has taken its name. Try again in 5 s"),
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
