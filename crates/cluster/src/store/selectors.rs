//! The selectors by which Services, NetworkPolicies and PodDisruptionBudgets find Pods, and an index
//! that answers who selects on a key in a namespace.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use propagator_engine::json::Json;
use propagator_engine::{Dependent, Map, Object, Operator, Requirement, Selector};

use super::key::ObjectKey;

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct PodSelector {
    pub pods: Selector,
    /// `None` for the holder's own namespace.
    pub namespaces: Option<Selector>,
}

pub(super) fn of(object: &Object<'_>, spec: Json<'_>) -> Vec<PodSelector> {
    if object.kind.is("", "Service") || object.kind.is("policy", "PodDisruptionBudget") {
        return Vec::from_iter(
            object.selector().cloned().map(|pods| PodSelector { pods, namespaces: None }),
        );
    }
    if !object.kind.is("networking.k8s.io", "NetworkPolicy") {
        return Vec::new();
    }
    // A Pod also loses traffic when it stops being a peer that the policy allows.
    let peers =
        [("ingress", "from"), ("egress", "to")].into_iter().flat_map(|(direction, peers)| {
            let rules = spec.get(direction).into_iter().flat_map(Json::items);
            rules.filter_map(|rule| rule.get(peers)).flat_map(Json::items)
        });
    let read = |holder: Json<'_>| {
        let [pods, namespaces] =
            holder.pick(["podSelector", "namespaceSelector"]).map(|it| Selector::read(it?));
        Some(PodSelector { pods: pods.filter(|pods| !pods.is_empty())?, namespaces })
    };
    [spec].into_iter().chain(peers).filter_map(read).collect()
}

impl PodSelector {
    /// The only namespaces in which it can select. `None` if that depends on their labels.
    pub fn namespace_names(&self, holder: &ObjectKey) -> Option<Vec<Arc<str>>> {
        let Some(namespaces) = &self.namespaces else {
            return Some(vec![holder.namespace.clone()]);
        };
        let by_name = lists(namespaces).find(|it| it.key == "kubernetes.io/metadata.name")?;
        Some(by_name.values.iter().map(|name| name.as_str().into()).collect())
    }
}

/// The conditions that allow only some values.
fn lists(selector: &Selector) -> impl Iterator<Item = &Requirement> {
    selector
        .requirements()
        .iter()
        .filter(|it| it.operator == Operator::In && !it.is_on_a_controllers_key())
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Bucket {
    /// A key that the selectors depend on.
    key: String,
    /// `None` for those that may reach any namespace.
    namespace: Option<Arc<str>>,
    /// A label that a Pod needs to be selected at all, where there is one. Thousands of policies can
    /// select on one key, and a Pod is compared only with those that have one of its labels here.
    label: Option<(String, String)>,
}

/// Equal selectors stand in it once, with all their holders.
#[derive(Default)]
pub(super) struct SelectorIndex(BTreeMap<Bucket, BTreeMap<Arc<PodSelector>, BTreeSet<ObjectKey>>>);

fn buckets(selector: &PodSelector, holder: &ObjectKey) -> Vec<Bucket> {
    let namespaces = selector
        .namespace_names(holder)
        .map_or(vec![None], |names| names.into_iter().map(Some).collect());
    let mut buckets = Vec::new();
    for key in selector.pods.keys() {
        let narrowing = lists(&selector.pods).min_by_key(|it| (it.key == key, it.values.len()));
        let labels = narrowing.map_or(vec![None], |it| {
            it.values.iter().map(|value| Some((it.key.clone(), value.clone()))).collect()
        });
        for namespace in &namespaces {
            buckets.extend(labels.iter().map(|label| Bucket {
                key: key.to_owned(),
                namespace: namespace.clone(),
                label: label.clone(),
            }));
        }
    }
    buckets
}

impl SelectorIndex {
    pub fn add(&mut self, holder: &ObjectKey, selectors: &[PodSelector]) {
        for selector in selectors.iter().cloned().map(Arc::new) {
            for bucket in buckets(&selector, holder) {
                self.0
                    .entry(bucket)
                    .or_default()
                    .entry(selector.clone())
                    .or_default()
                    .insert(holder.clone());
            }
        }
    }

    pub fn remove(&mut self, holder: &ObjectKey, selectors: &[PodSelector]) {
        for selector in selectors {
            for bucket in buckets(selector, holder) {
                let Some(groups) = self.0.get_mut(&bucket) else { continue };
                if groups
                    .get_mut(selector)
                    .is_some_and(|holders| holders.remove(holder) && holders.is_empty())
                {
                    groups.remove(selector);
                }
                if groups.is_empty() {
                    self.0.remove(&bucket);
                }
            }
        }
    }

    /// The selectors on `key` that may select a Pod with `labels`, each under its first holder. A
    /// namespace whose labels are not known counts as selected.
    pub fn find(
        &self,
        namespace: &str,
        namespace_labels: Option<&Map<'_>>,
        key: &str,
        labels: &Map<'_>,
    ) -> Vec<Dependent> {
        let mut found = Vec::new();
        for namespace in [Some(Arc::from(namespace)), None] {
            let mut bucket = Bucket { key: key.to_owned(), namespace, label: None };
            // Most keys are selected on by nobody, which one look-up tells.
            let next = self.0.range(&bucket..).next();
            if next
                .is_none_or(|(it, _)| (&it.key, &it.namespace) != (&bucket.key, &bucket.namespace))
            {
                continue;
            }
            for label in labels
                .iter()
                .map(|(key, value)| Some((key.to_owned(), value.to_owned())))
                .chain([None])
            {
                bucket.label = label;
                let reaching = self.0.get(&bucket).into_iter().flatten().filter(|(selector, _)| {
                    selector
                        .namespaces
                        .as_ref()
                        .zip(namespace_labels)
                        .is_none_or(|(it, labels)| it.matches(labels))
                });
                found.extend(
                    reaching.filter_map(|(selector, holders)| Some((holders.first()?, selector))),
                );
            }
        }
        found.sort();
        Vec::from_iter(found.into_iter().map(|(holder, it)| Dependent {
            description: holder.to_string(),
            selector: it.pods.clone(),
        }))
    }
}
