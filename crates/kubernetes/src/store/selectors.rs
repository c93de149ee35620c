//! An index of the selectors of Services, NetworkPolicies and PodDisruptionBudgets, which answers who
//! selects on a key.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use propagator_admission::{Dependent, Map, Operator, PodSelector, Requirement, Selector};

use super::key::ObjectKey;

/// Keys, namespaces and values multiply. A selector that would get more postings than this gets one
/// for each key, so that the index grows no faster than the selectors.
const MOST_POSTINGS: usize = 64;

/// Returns the only namespaces in which `selector` can select, or `None` if that depends on their labels.
pub fn namespace_names(selector: &PodSelector, holder: &ObjectKey) -> Option<Vec<Arc<str>>> {
    let Some(namespaces) = &selector.namespaces else {
        return Some(vec![holder.namespace.clone()]);
    };
    let by_name = lists(namespaces).find(|list| list.key == "kubernetes.io/metadata.name")?;
    Some(by_name.values.iter().map(|name| name.as_str().into()).collect())
}

/// Returns the conditions that allow only a list of values.
fn lists(selector: &Selector) -> impl Iterator<Item = &Requirement> {
    selector.requirements().iter().filter(|condition| {
        condition.operator == Operator::In && !condition.is_on_a_controllers_key()
    })
}

/// A selector, and the namespaces that it is confined to.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Scoped {
    /// They are in order. This is `None` if it may reach any namespace.
    namespaces: Option<Box<[Arc<str>]>>,
    selector: PodSelector,
}

/// A number stands for each selector, because comparing two wide ones takes long.
type SelectorId = u64;

/// One way to find a selector.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Posting {
    /// A key that the selector depends on.
    key: String,
    /// This is `None` for a selector that is looked at in every namespace.
    namespace: Option<Arc<str>>,
    /// A label that a Pod needs to be selected at all, where there is one. Thousands of policies can
    /// select on one key, and a Pod is compared only with those that have one of its labels here.
    label: Option<(String, String)>,
    id: SelectorId,
}

struct Entry {
    scoped: Arc<Scoped>,
    holders: BTreeSet<ObjectKey>,
}

impl Entry {
    fn dependent(&self) -> Option<Dependent> {
        let description = self.holders.first()?.to_string();
        Some(Dependent { description, selector: self.scoped.selector.clone() })
    }
}

/// Equal selectors stand in it once, with all their holders.
#[derive(Default)]
pub(super) struct SelectorIndex {
    ids: BTreeMap<Arc<Scoped>, SelectorId>,
    entries: HashMap<SelectorId, Entry>,
    postings: BTreeSet<Posting>,
    /// Each selector on Namespaces, under each of its keys.
    on_namespaces: BTreeSet<(String, SelectorId)>,
    last_id: SelectorId,
}

impl Scoped {
    fn new(selector: &PodSelector, holder: &ObjectKey) -> Self {
        let namespaces = namespace_names(selector, holder)
            .map(|names| BTreeSet::from_iter(names).into_iter().collect());
        Self { namespaces, selector: selector.clone() }
    }

    /// A namespace whose labels are not known is judged by its name alone.
    fn reaches(&self, namespace: &str, labels: Option<&Map<'_>>) -> bool {
        let lacks_it =
            |names: &[Arc<str>]| names.binary_search_by(|name| (**name).cmp(namespace)).is_err();
        if self.namespaces.as_deref().is_some_and(lacks_it) {
            return false;
        }
        match (&self.selector.namespaces, labels) {
            (Some(selector), Some(labels)) => selector.matches(labels),
            _ => true,
        }
    }

    fn namespace_postings(&self, id: SelectorId) -> impl Iterator<Item = (String, SelectorId)> {
        let keys = self.selector.namespaces.iter().flat_map(Selector::keys);
        keys.map(move |key| (key.to_owned(), id))
    }

    fn postings(&self, id: SelectorId) -> Vec<Posting> {
        let pods = &self.selector.pods;
        let room_for_each_key = (MOST_POSTINGS / pods.requirements().len().max(1)).max(1);
        let namespaces = match &self.namespaces {
            Some(names) if names.len() <= room_for_each_key => {
                names.iter().cloned().map(Some).collect()
            }
            _ => vec![None],
        };
        let most_values = room_for_each_key / namespaces.len().max(1);
        let shortest_list_without = |key: Option<&str>| {
            lists(pods)
                .filter(|list| list.values.len() <= most_values && Some(&*list.key) != key)
                .min_by_key(|list| list.values.len())
        };
        let first_choice = shortest_list_without(None);
        let second_choice = shortest_list_without(first_choice.map(|list| &*list.key));

        let mut postings = Vec::new();
        for key in pods.keys() {
            // Selectors on one key mostly share its value, so another key tells them apart better.
            let narrowing = match first_choice {
                Some(list) if list.key == key => second_choice.or(first_choice),
                _ => first_choice,
            };
            let labels = narrowing.map_or(vec![None], |list| {
                list.values.iter().map(|value| Some((list.key.clone(), value.clone()))).collect()
            });
            for namespace in &namespaces {
                postings.extend(labels.iter().map(|label| Posting {
                    key: key.to_owned(),
                    namespace: namespace.clone(),
                    label: label.clone(),
                    id,
                }));
            }
        }
        postings
    }
}

impl SelectorIndex {
    pub fn add(&mut self, holder: &ObjectKey, selectors: &[PodSelector]) {
        for selector in selectors {
            let scoped = Arc::new(Scoped::new(selector, holder));
            let id = *self.ids.entry(scoped.clone()).or_insert_with(|| {
                self.last_id += 1;
                self.last_id
            });
            let entry = self.entries.entry(id).or_insert_with(|| {
                self.postings.extend(scoped.postings(id));
                self.on_namespaces.extend(scoped.namespace_postings(id));
                Entry { scoped, holders: BTreeSet::new() }
            });
            entry.holders.insert(holder.clone());
        }
    }

    pub fn remove(&mut self, holder: &ObjectKey, selectors: &[PodSelector]) {
        for selector in selectors {
            let scoped = Scoped::new(selector, holder);
            let Some(&id) = self.ids.get(&scoped) else { continue };
            let Some(entry) = self.entries.get_mut(&id) else { continue };
            entry.holders.remove(holder);
            if entry.holders.is_empty() {
                self.entries.remove(&id);
                self.ids.remove(&scoped);
                for posting in scoped.postings(id) {
                    self.postings.remove(&posting);
                }
                for posting in scoped.namespace_postings(id) {
                    self.on_namespaces.remove(&posting);
                }
            }
        }
    }

    /// Returns the selectors on `key` that may select a Pod with `labels`, each under its first holder.
    /// A namespace whose labels are not known counts as selected.
    pub fn find(
        &self,
        namespace: &str,
        namespace_labels: Option<&Map<'_>>,
        key: &str,
        labels: &Map<'_>,
    ) -> Vec<Dependent> {
        let local = self.candidates(key, Some(namespace.into()), labels);
        let global = self.candidates(key, None, labels);
        let entries = local.iter().chain(&global).filter_map(|id| self.entries.get(id));
        let reaching = entries.filter(|entry| entry.scoped.reaches(namespace, namespace_labels));
        reaching.filter_map(Entry::dependent).collect()
    }

    /// Returns the selectors that select Namespaces by `key`, each under its first holder.
    pub fn find_on_namespaces(&self, key: &str) -> Vec<Dependent> {
        let postings =
            self.on_namespaces.range((key.to_owned(), 0)..=(key.to_owned(), SelectorId::MAX));
        postings.filter_map(|(_, id)| self.entries.get(id)?.dependent()).collect()
    }

    /// Returns the selectors under `key` and `namespace` that need one of `labels`, or none. There can
    /// be thousands of selectors or thousands of labels, so this goes through whichever are fewer.
    fn candidates(
        &self,
        key: &str,
        namespace: Option<Arc<str>>,
        labels: &Map<'_>,
    ) -> Vec<SelectorId> {
        let mut first = Posting { key: key.to_owned(), namespace, label: None, id: 0 };
        let postings = self
            .postings
            .range(&first..)
            .take_while(|posting| posting.key == key && posting.namespace == first.namespace);
        let smaller_count = postings.clone().zip(labels.iter()).count();
        let has_more_postings_than_labels = postings.clone().nth(smaller_count).is_some();
        if !has_more_postings_than_labels {
            let is_met = |posting: &&Posting| {
                posting.label.as_ref().is_none_or(|(key, value)| labels.get(key) == Some(value))
            };
            return postings.filter(is_met).map(|posting| posting.id).collect();
        }

        let mut ids = Vec::new();
        let owned = labels.iter().map(|(key, value)| Some((key.to_owned(), value.to_owned())));
        for label in owned.chain([None]) {
            first.label = label;
            let last = Posting { id: SelectorId::MAX, ..first.clone() };
            ids.extend(self.postings.range(&first..=&last).map(|posting| posting.id));
        }
        ids
    }
}

#[cfg(test)]
mod tests {
    use propagator_admission::GroupKind;
    use serde_json::{Value, json};

    use super::*;
    use crate::as_json;

    fn selector(json: &Value) -> Selector {
        as_json(json, Selector::read).unwrap().unwrap()
    }

    fn policy(name: &str) -> ObjectKey {
        ObjectKey::new(GroupKind::of("networking.k8s.io/v1", "NetworkPolicy"), Some("shop"), name)
    }

    #[test]
    fn a_selector_with_many_keys_values_and_namespaces_gets_one_posting_for_each_key() {
        let names: Vec<_> = (0..100).map(|number| format!("n{number}")).collect();
        let among_names = |key: &str| json!({"key": key, "operator": "In", "values": names});
        let conditions: Vec<_> = names.iter().map(|key| among_names(key)).collect();
        let by_name = json!({"matchExpressions": [among_names("kubernetes.io/metadata.name")]});
        let wide = [PodSelector {
            pods: selector(&json!({"matchExpressions": conditions})),
            namespaces: Some(selector(&by_name)),
            is_peer: true,
        }];
        let mut index = SelectorIndex::default();
        index.add(&policy("first"), &wide);
        index.add(&policy("second"), &wide);
        assert_eq!(index.postings.len(), names.len());

        let labels: Map<'_> = names.iter().map(|key| (key.as_str(), "n7")).collect();
        let holders = |index: &SelectorIndex, namespace| -> Vec<_> {
            let found = index.find(namespace, None, "n42", &labels);
            found.into_iter().map(|dependent| dependent.description).collect()
        };
        assert_eq!(holders(&index, "n3"), ["NetworkPolicy shop/first"]);
        assert!(holders(&index, "not-named").is_empty());

        index.remove(&policy("first"), &wide);
        assert_eq!(holders(&index, "n3"), ["NetworkPolicy shop/second"]);
        index.remove(&policy("second"), &wide);
        assert!(index.postings.is_empty() && index.ids.is_empty() && index.entries.is_empty());
    }

    #[test]
    fn a_pod_with_few_labels_and_one_with_many_find_the_same_selectors() {
        let mut index = SelectorIndex::default();
        let mut add = |name: &str, pods: Value| {
            index.add(
                &policy(name),
                &[PodSelector { pods: selector(&pods), namespaces: None, is_peer: false }],
            );
        };
        add("any", json!({"matchExpressions": [{"key": "team", "operator": "Exists"}]}));
        for app in ["web", "db", "queue", "cache"] {
            add(app, json!({"team": "blue", "app": app}));
        }
        let few = [("app", "web"), ("team", "blue")];
        let more = ["a", "b", "c", "d", "e"].map(|key| (key, ""));
        for labels in [Map::from_iter(few), few.into_iter().chain(more).collect()] {
            let found = index.find("shop", None, "team", &labels);
            let mut holders: Vec<_> =
                found.iter().map(|dependent| &dependent.description).collect();
            holders.sort();
            assert_eq!(holders, ["NetworkPolicy shop/any", "NetworkPolicy shop/web"]);
        }
    }
}
