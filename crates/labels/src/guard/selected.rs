//! Which selectors match the Pods of one place. A place may have thousands of labels and a selector
//! as many conditions, so each selector is matched once, and not once for each key.

use std::cell::{OnceCell, RefCell};
use std::collections::BTreeMap;

use propagator_admission::{Map, Place, Requirement, Selector, Shared};

/// A Pod, or the Pods that a template makes.
pub(super) struct SelectedPods<'a> {
    pub place: &'a Place<'a>,
    is_template: bool,
    /// The Services that select these Pods, once for each key of their selectors, ordered by key.
    services: OnceCell<Vec<(&'a str, &'a Shared)>>,
    /// Earlier answers, by the address of the selector's conditions. The selector is kept, so that
    /// no other can come to have that address.
    answers: RefCell<BTreeMap<*const Requirement, (Selector, bool)>>,
}

impl<'a> SelectedPods<'a> {
    pub fn new(place: &'a Place<'a>, is_template: bool) -> Self {
        Self { place, is_template, services: OnceCell::new(), answers: RefCell::default() }
    }

    pub fn labels(&self) -> &'a Map<'a> {
        &self.place.metadata.labels
    }

    pub fn are_selected_by(&self, selector: &Selector) -> bool {
        let address = selector.requirements().as_ptr();
        let mut answers = self.answers.borrow_mut();
        let (_, is_match) =
            answers.entry(address).or_insert_with(|| (selector.clone(), self.matches(selector)));
        *is_match
    }

    /// Returns those of the namespace's Services that select these Pods, and do so by `key`.
    pub fn services_selecting_by(
        &self,
        key: &str,
        services: &'a [Shared],
    ) -> impl Iterator<Item = &'a Shared> {
        let index = self.services.get_or_init(|| self.index(services));
        let first = index.partition_point(|(other, _)| *other < key);
        let on_key = index[first..].iter().take_while(move |(other, _)| *other == key);
        on_key.map(|(_, service)| *service)
    }

    fn index(&self, services: &'a [Shared]) -> Vec<(&'a str, &'a Shared)> {
        let mut index = Vec::new();
        for service in services {
            let Some(selector) = service.selector() else { continue };
            if self.matches(selector) {
                index.extend(selector.keys().map(|key| (key, service)));
            }
        }
        index.sort_unstable_by_key(|(key, _)| *key);
        index
    }

    fn matches(&self, selector: &Selector) -> bool {
        if self.is_template {
            selector.may_match_pods_of(self.labels())
        } else {
            selector.matches(self.labels())
        }
    }
}
