//! Filters, sorts and pages the list of objects. `web/query.js` does the same for the static page.

use std::collections::BTreeSet;
use std::sync::Arc;

use propagator_admission::Selector;
use propagator_kubernetes::parse_label_selector;
use propagator_kubernetes::store::Item;
use propagator_operations::allocation::{self, Grouping};
use propagator_operations::ledger::{Standing, Subject};
use serde::Deserialize;

use crate::inventory::{Entry, Inventory, Status, Traits};
use crate::replies::{GroupPage, GroupView};

const PAGE_SIZE: usize = 25;

/// The objects of one entry that a filter has kept.
pub struct Found<'a> {
    pub context: &'a str,
    pub entry: Entry<'a>,
    pub items: Vec<&'a Arc<Item>>,
}

/// A field that is empty or absent allows everything.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Filter {
    cluster: String,
    /// `(none)` stands for objects outside any namespace.
    namespace: String,
    kind: String,
    subject: Option<Subject>,
    /// Any of the object's states. With `key` or `rule`, it is a state under that.
    state: Option<Status>,
    worst: Option<Status>,
    rule: String,
    /// A reason why `rule` fails or is held.
    cause: String,
    key: String,
    /// These two are about `key`.
    standing: Option<CountedAs>,
    /// This is `=` and a value, or `none`.
    value: String,
    /// The state in an allocation by the labels in `by`, which has commas between them.
    billing: Option<allocation::State>,
    by: String,
    /// A workload's name. Its rows then name all their objects.
    workload: String,
    exception: Option<usize>,
    selector: String,
    search: String,
    /// The column to sort by, with `-` in front for the descending order.
    sort: String,
    /// The first page is 1.
    page: usize,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
enum CountedAs {
    /// Any standing that is part of the coverage's total.
    Covered,
    #[serde(untagged)]
    Only(Standing),
}

impl Filter {
    /// # Errors
    ///
    /// Fails if the label selector or `by` cannot be read.
    pub fn apply<'a>(
        &self,
        context: &'a str,
        inventory: &'a Inventory,
    ) -> anyhow::Result<Vec<Found<'a>>> {
        let selector = parse_label_selector(&self.selector)?;
        let search = self.search();
        let grouping = Grouping::read(&self.by)?;
        let columns = grouping.columns(inventory.settings(), context);
        let mut found = Vec::new();
        for entry in inventory.entries().filter(|entry| self.keeps(context, entry)) {
            let is_mentioned = search.is_empty() || is_mentioned_by(&entry, &search);
            let billing_of = |item: &Item| {
                columns.state_of(&entry.fact.clone().with_labels(item, grouping.keys()))
            };
            let is_kept = |item: &&Arc<Item>| {
                is_selected(item, &selector)
                    && (is_mentioned || is_named_or_labelled(item, &search))
                    && self.billing.is_none_or(|billing| billing == billing_of(item))
            };
            let items: Vec<_> = entry.items.iter().filter(is_kept).collect();
            if !items.is_empty() {
                found.push(Found { context, entry, items });
            }
        }
        Ok(found)
    }

    fn search(&self) -> String {
        self.search.trim().to_lowercase()
    }

    fn keeps(&self, context: &str, entry: &Entry<'_>) -> bool {
        let traits = entry.traits;
        allows(&self.cluster, context)
            && allows(&self.namespace, entry.workload.namespace().unwrap_or("(none)"))
            && allows(&self.workload, &entry.workload.name)
            && allows(&self.kind, &entry.resource.kind)
            && self.subject.is_none_or(|subject| subject == traits.subject)
            && self.exception.is_none_or(|exception| traits.exceptions.contains(&exception))
            && self.keeps_rule(traits)
            && self.keeps_key(traits)
            && self.keeps_states(traits)
    }

    fn keeps_rule(&self, traits: &Traits) -> bool {
        let own = traits.rules.get(&self.rule);
        self.rule.is_empty()
            || own.is_some_and(|own| self.cause.is_empty() || own.causes.contains_key(&self.cause))
    }

    fn keeps_key(&self, traits: &Traits) -> bool {
        if self.key.is_empty() {
            return true;
        }
        let own = traits.keys.get(&self.key);
        let value = own.and_then(|own| own.value.as_deref());
        let standing = own.and_then(|own| own.standing);
        let has_value = match self.value.strip_prefix('=') {
            Some(wanted) => value == Some(wanted),
            None if self.value.is_empty() => own.is_some(),
            None => value.is_none(),
        };
        let has_standing = match self.standing {
            None => true,
            Some(CountedAs::Covered) => standing.is_some_and(|standing| !standing.is_left_out()),
            Some(CountedAs::Only(wanted)) => standing == Some(wanted),
        };
        has_value && has_standing
    }

    fn keeps_states(&self, traits: &Traits) -> bool {
        let states = self.states_of(traits);
        self.state.is_none_or(|state| states.contains(&state))
            && self.worst.is_none_or(|state| states.first() == Some(&state))
    }

    fn states_of<'t>(&self, traits: &'t Traits) -> &'t BTreeSet<Status> {
        let of_key = traits.keys.get(&self.key).map(|key| &key.states);
        let of_rule = traits.rules.get(&self.rule).map(|rule| &rule.states);
        of_key.or(of_rule).unwrap_or(&traits.states)
    }

    /// Sorts `found`, and returns the page that was asked for, or the nearest that there is.
    pub fn page_of(&self, mut found: Vec<Found<'_>>) -> GroupPage {
        self.sort(&mut found);
        let pages = found.len().div_ceil(PAGE_SIZE).max(1);
        let page = self.page.clamp(1, pages);
        let shown = found.iter().skip((page - 1) * PAGE_SIZE).take(PAGE_SIZE);
        let view_of = |found| GroupView::listed(found, &self.search(), !self.workload.is_empty());
        GroupPage {
            groups: shown.map(view_of).collect(),
            page,
            pages,
            objects: found.iter().map(|found| found.items.len()).sum(),
        }
    }

    pub fn sort(&self, found: &mut [Found<'_>]) {
        found.sort_by_key(|found| {
            self.states_of(found.entry.traits).first().copied().unwrap_or(Status::Unaffected)
        });
        match self.sort.trim_start_matches('-') {
            "workload" => found.sort_by_key(|found| &found.entry.workload.name),
            "namespace" => found.sort_by_key(|found| &found.entry.workload.namespace),
            "count" => found.sort_by_key(|found| found.items.len()),
            _ => {}
        }
        if self.sort.starts_with('-') {
            found.reverse();
        }
    }
}

fn allows(wanted: &str, actual: &str) -> bool {
    wanted.is_empty() || wanted == actual
}

fn is_selected(item: &Item, selector: &Selector) -> bool {
    selector.is_empty() || selector.matches(&item.packed.labels())
}

/// Looks for `search`, which is in lower case, in what all the objects of an entry share.
fn is_mentioned_by(entry: &Entry<'_>, search: &str) -> bool {
    let matches = |text: &str| text.to_lowercase().contains(search);
    let details = &entry.fact.details;
    matches(&entry.workload.name)
        || matches(&entry.workload.namespace)
        || details.errors.iter().any(|error| matches(error))
        || entry.traits.keys.values().any(|key| key.value.as_deref().is_some_and(matches))
        || details
            .findings
            .iter()
            .filter(|finding| !finding.is_about_the_record())
            .any(|finding| matches(&finding.key) || finding.wanted.as_deref().is_some_and(matches))
}

fn is_named_or_labelled(item: &Item, search: &str) -> bool {
    let matches = |text: &str| text.to_lowercase().contains(search);
    matches(&item.key.name) || item.packed.labels().iter().any(|(_, value)| matches(value))
}
