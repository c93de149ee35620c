//! What finds Pods by their labels without owning them: Services, NetworkPolicies and
//! PodDisruptionBudgets, and a Pod's own affinities and spread constraints.

use crate::json::Json;
use crate::kinds::GroupKind;
use crate::selector::Selector;

/// One selector of a Service, a NetworkPolicy or a PodDisruptionBudget.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct PodSelector {
    /// Without a condition, this selects all Pods.
    pub pods: Selector,
    /// This is `None` where it selects in the holder's own namespace.
    pub namespaces: Option<Selector>,
    /// Whether it names those whom a NetworkPolicy allows, and not those to whom it applies.
    pub is_peer: bool,
}

/// A selector, and the object that has it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Dependent {
    /// The object's kind and name, such as `Service web`.
    pub description: String,
    pub selector: PodSelector,
}

impl GroupKind<'_> {
    /// Whether objects of this kind find Pods that they do not own.
    pub fn is_a_dependent(&self) -> bool {
        self.is("", "Service")
            || self.is("policy", "PodDisruptionBudget")
            || self.is_network_policy()
    }

    pub(crate) fn is_network_policy(&self) -> bool {
        self.is("networking.k8s.io", "NetworkPolicy")
    }
}

impl PodSelector {
    /// Returns the selectors of an object that depend on some label. Most kinds have none.
    pub fn all_of(kind: &GroupKind<'_>, spec: Json<'_>, is_deleting: bool) -> Vec<Self> {
        if !can_hold_labels(kind, is_deleting) {
            return Vec::new();
        }
        let member = if kind.is_network_policy() { "podSelector" } else { "selector" };
        let pods = spec.get(member).and_then(Selector::read).unwrap_or_default();
        let mut selectors = vec![Self { pods, namespaces: None, is_peer: false }];
        if kind.is_network_policy() {
            for (direction, peers) in [("ingress", "from"), ("egress", "to")] {
                for rule in spec.get(direction).into_iter().flat_map(Json::items) {
                    selectors.extend(
                        rule.get(peers).into_iter().flat_map(Json::items).map(Self::of_peer),
                    );
                }
            }
        }
        selectors.retain(|selector| selector.keys().next().is_some());
        selectors
    }

    fn of_peer(peer: Json<'_>) -> Self {
        let [pods, namespaces] = peer.pick(["podSelector", "namespaceSelector"]);
        let pods = pods.and_then(Selector::read).unwrap_or_default();
        Self { pods, namespaces: namespaces.and_then(Selector::read), is_peer: true }
    }

    /// Returns the keys of Pods and of Namespaces that it depends on.
    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.pods.keys().chain(self.namespaces.iter().flat_map(Selector::keys))
    }
}

/// A finalizer can keep a deleted object for ever, and the request that removes one is never
/// refused, whatever selector it brings. So such an object holds no label.
fn can_hold_labels(kind: &GroupKind<'_>, is_deleting: bool) -> bool {
    kind.is_a_dependent() && !is_deleting
}

/// Returns the selectors in the Pod affinities and the spread constraints of a Pod's spec.
pub(crate) fn placement_of(spec: Json<'_>) -> Vec<Selector> {
    let [affinity, spread] = spec.pick(["affinity", "topologySpreadConstraints"]);
    let mut terms: Vec<Json<'_>> = spread.into_iter().flat_map(Json::items).collect();
    let both = affinity.map(|affinity| affinity.pick(["podAffinity", "podAntiAffinity"]));
    for rules in both.into_iter().flatten().flatten() {
        let [required, preferred] = rules.pick([
            "requiredDuringSchedulingIgnoredDuringExecution",
            "preferredDuringSchedulingIgnoredDuringExecution",
        ]);
        terms.extend(required.into_iter().flat_map(Json::items));
        let weighted = preferred.into_iter().flat_map(Json::items);
        terms.extend(weighted.filter_map(|weighted| weighted.get("podAffinityTerm")));
    }
    terms.into_iter().filter_map(|term| Selector::read(term.get("labelSelector")?)).collect()
}
