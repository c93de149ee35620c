//! Which selectors match the Pods of one place. A place may have thousands of labels and a selector
//! as many conditions, so each selector is matched once, and not once for each key.

use std::cell::RefCell;
use std::collections::BTreeMap;

use propagator_admission::{Map, Place, Requirement, Selector};

/// A Pod, or the Pods that a template makes.
pub(super) struct SelectedPods<'a> {
    pub place: &'a Place<'a>,
    is_template: bool,
    /// Earlier answers, by the address of the selector's conditions. The selector is kept, so that
    /// no other can come to have that address.
    answers: RefCell<BTreeMap<*const Requirement, (Selector, bool)>>,
}

impl<'a> SelectedPods<'a> {
    pub fn new(place: &'a Place<'a>, is_template: bool) -> Self {
        Self { place, is_template, answers: RefCell::default() }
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

    fn matches(&self, selector: &Selector) -> bool {
        if self.is_template {
            selector.may_match_pods_of(self.labels())
        } else {
            selector.matches(self.labels())
        }
    }
}
