//! A cluster's books, with each fact in the page's terms. Each figure and the list behind it are made of
//! the same entries, so the two cannot disagree.

mod traits;

use std::collections::HashMap;
use std::sync::Arc;

use propagator_kubernetes::api::Resource;
use propagator_kubernetes::store::{Item, ObjectKey};
use propagator_kubernetes::{Loaded, Scope, Unlisted};
use propagator_labels::Settings;
use propagator_operations::Session;
use propagator_operations::allocation::{ClusterAllocation, Grouping};
use propagator_operations::ledger::{Books, Fact, Refusals, Subject};
use propagator_operations::report::{self, ClusterReport};
use propagator_packing::Pool;
use traits::Keys;
pub use traits::{RuleTraits, Status, Traits, key_name};

/// A pattern can stand for any number of keys. The console shows so many.
pub const MOST_KEYS: usize = 200;

pub struct Inventory {
    session: Session,
    books: Books,
    /// One for each entry of the books, up to those that are only billed.
    traits: Vec<Arc<Traits>>,
    scope: Scope,
    /// The kinds that could not be listed, those that are only billed among them.
    unlisted: Vec<Unlisted>,
}

/// Objects of one kind and one workload, of which the same is true.
#[derive(Clone, Copy)]
pub struct Entry<'a> {
    pub resource: &'a Arc<Resource>,
    pub workload: &'a ObjectKey,
    pub items: &'a [Arc<Item>],
    pub fact: &'a Fact,
    pub traits: &'a Arc<Traits>,
}

impl Inventory {
    /// Assesses the loaded objects once, for the report and for the entries.
    pub async fn take(
        session: &Session,
        loaded: Loaded,
        refusals: &Refusals,
        concurrency: usize,
    ) -> (ClusterReport, Self) {
        let scope = loaded.scope.clone();
        let unlisted = [&loaded.unlisted[..], &loaded.unlisted_billed].concat();
        let (report, books) =
            report::survey_with_books(session, loaded, refusals, concurrency).await;

        let keys =
            Keys::new(&session.policy.settings, &report.keys[..report.keys.len().min(MOST_KEYS)]);
        let mut distinct = Pool::<Traits>::default();
        let mut by_fact = HashMap::new();
        let mut traits = Vec::new();
        for entry in
            books.entries.iter().take_while(|entry| entry.fact.subject != Subject::OnlyBilled)
        {
            let known = by_fact.entry(Arc::as_ptr(&entry.fact));
            traits.push(
                known.or_insert_with(|| distinct.share(Traits::of(&entry.fact, &keys))).clone(),
            );
        }
        (report, Self { session: session.clone(), books, traits, scope, unlisted })
    }

    pub fn settings(&self) -> &Settings {
        &self.session.policy.settings
    }

    /// Returns the objects of the kinds that get labels.
    pub fn entries(&self) -> impl Iterator<Item = Entry<'_>> {
        self.books.entries.iter().zip(&self.traits).map(|(entry, traits)| Entry {
            resource: entry.resource(),
            workload: &entry.workload,
            items: &entry.items,
            fact: &entry.fact,
            traits,
        })
    }

    pub fn allocation(&self, grouping: &Grouping) -> ClusterAllocation {
        ClusterAllocation::of(
            &self.session,
            &self.books,
            grouping,
            self.scope.clone(),
            self.unlisted.clone(),
        )
    }
}
