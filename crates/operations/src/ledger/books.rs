//! Assesses a cluster once, and keeps which objects stand behind each fact.

use std::sync::Arc;

use propagator_kubernetes::Loaded;
use propagator_kubernetes::api::Resource;
use propagator_kubernetes::store::{Item, ObjectKey};

use super::{Fact, Ledger, Refusals};
use crate::{Assessment, Session};

#[derive(Default)]
pub struct Books {
    pub ledger: Ledger,
    /// They stand in the order of their objects' keys, and those that are only billed stand last.
    pub entries: Vec<Entry>,
}

/// Objects of one kind and one workload, of which the same is true. There is at least one.
pub struct Entry {
    /// Their top-most owner, or the one object itself.
    pub workload: ObjectKey,
    pub items: Vec<Arc<Item>>,
    pub fact: Arc<Fact>,
}

impl Entry {
    pub fn resource(&self) -> &Arc<Resource> {
        &self.items[0].resource
    }

    /// Splits the objects into runs that have the same labels.
    pub fn by_labels(&self) -> impl Iterator<Item = &[Arc<Item>]> {
        self.items.chunk_by(|one, other| one.packed.has_the_labels_of(&other.packed))
    }
}

impl Books {
    /// `observe` is shown each assessment, and the replicas that it holds for.
    pub async fn take(
        session: &Session,
        loaded: &Loaded,
        refusals: &Refusals,
        concurrency: usize,
        mut observe: impl FnMut(&Assessment, &[Arc<Item>]),
    ) -> Self {
        // A brake tells what one writer has held back, and nothing of the cluster.
        let session = &Session { brake: None, ..session.clone() };
        let settings = &*session.policy.settings;
        let mut books = Self::default();
        let add = |assessment: &Assessment, replicas: &[Arc<Item>]| {
            observe(assessment, replicas);
            let fact = Fact::of(assessment, settings);
            let refusal_of = |item: &Item| refusals.of(item, assessment);
            for alike in replicas.chunk_by(|one, other| refusal_of(one) == refusal_of(other)) {
                let fact = match refusal_of(&alike[0]) {
                    Some(cause) => fact.clone().with_refusal(cause),
                    None => fact.clone(),
                };
                books.add(session, fact, alike);
            }
        };
        session.assess_all(&loaded.targets, concurrency, add).await;
        for replicas in session.replicas(&loaded.billed) {
            let fact = Fact::only_billed(&session.unserved(&replicas[0]), settings);
            books.add(session, fact, replicas);
        }
        books
    }

    /// Objects arrive in order, so only the last entry can be theirs.
    fn add(&mut self, session: &Session, fact: Fact, items: &[Arc<Item>]) {
        let fact = self.ledger.share(fact);
        self.ledger.insert(&fact, items.iter().map(|item| item.usage.as_deref()));
        let workload = session.cache.store().workload_of(&items[0]);
        match self.entries.last_mut() {
            Some(last)
                if Arc::ptr_eq(&last.fact, &fact)
                    && last.workload == workload
                    && *last.resource() == items[0].resource =>
            {
                last.items.extend_from_slice(items);
            }
            _ => self.entries.push(Entry { workload, items: items.to_vec(), fact }),
        }
    }

    /// Returns a ledger of what is billed, which tells objects apart by these labels too.
    pub fn billed_by(&self, labels: &[String]) -> Ledger {
        let mut ledger = Ledger::default();
        for entry in &self.entries {
            for items in
                entry.by_labels().filter(|items| items.iter().any(|item| item.usage.is_some()))
            {
                let fact = ledger.share(Fact::clone(&entry.fact).with_labels(&items[0], labels));
                ledger.insert(&fact, items.iter().map(|item| item.usage.as_deref()));
            }
        }
        ledger
    }
}
