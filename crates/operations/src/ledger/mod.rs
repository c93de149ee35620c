//! The one place where objects are counted. `status`, `report`, the metrics, the Reports and the
//! console all ask it, and so cannot disagree.
//!
//! An assessment becomes a [`Fact`]. The [`Ledger`] holds each distinct fact once, with the number of
//! its objects and what they request. Every figure is a query on that.

mod books;
mod counts;
mod coverage;
mod details;
mod fact;
mod refusals;
mod standing;
mod values;

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

pub use books::{Books, Entry};
pub use counts::Counts;
pub use coverage::{Coverage, KeyReport, ValueCount};
pub use details::Details;
pub(crate) use fact::is_top_workload;
pub use fact::{Fact, Subject, UnderRule};
use propagator_kubernetes::usage::Usage;
use propagator_packing::Pool;
pub use refusals::Refusals;
pub use standing::{KeyRules, Standing};

#[derive(Default)]
pub struct Ledger {
    sums: HashMap<Arc<Fact>, Sum>,
    /// Facts of different namespaces mostly have the same details, and stand alike with the rules.
    details: Pool<Details>,
    rules: Pool<BTreeMap<usize, UnderRule>>,
}

/// Some objects, and what they request.
#[derive(Default)]
pub struct Sum {
    pub objects: usize,
    pub usage: Usage,
}

impl Ledger {
    /// Returns the ledger's own copy of `fact`, by which objects are inserted and removed.
    pub fn share(&mut self, mut fact: Fact) -> Arc<Fact> {
        if let Some((known, _)) = self.sums.get_key_value(&fact) {
            return known.clone();
        }
        fact.details = self.details.share(fact.details);
        fact.rules = self.rules.share(fact.rules);
        Arc::new(fact)
    }

    /// Counts one object for each of `usages`.
    pub fn insert<'u>(
        &mut self,
        fact: &Arc<Fact>,
        usages: impl IntoIterator<Item = Option<&'u Usage>>,
    ) {
        let sum = self.sums.entry(fact.clone()).or_default();
        for usage in usages {
            sum.objects += 1;
            usage.inspect(|usage| sum.usage.add(usage));
        }
    }

    /// Takes back the insertion of one object.
    pub fn remove(&mut self, fact: &Fact, usage: Option<&Usage>) {
        let Some(sum) = self.sums.get_mut(fact) else { return };
        sum.objects -= 1;
        usage.inspect(|usage| sum.usage.subtract(usage));
        if sum.objects == 0 {
            self.sums.remove(fact);
        }
    }

    /// Adds the objects up. A fact counts in each group that `groups_of` returns for it.
    pub fn group_by<'a, Groups: IntoIterator<Item: Ord>>(
        &'a self,
        groups_of: impl Fn(&'a Fact) -> Groups,
    ) -> BTreeMap<Groups::Item, Sum> {
        let mut groups = BTreeMap::<_, Sum>::new();
        for (fact, sum) in &self.sums {
            for group in groups_of(fact) {
                let total = groups.entry(group).or_default();
                total.objects += sum.objects;
                total.usage.add(&sum.usage);
            }
        }
        groups
    }

    /// Returns the number of objects of which `is_counted` holds.
    pub fn count(&self, is_counted: impl Fn(&Fact) -> bool) -> usize {
        self.sums.iter().filter(|(fact, _)| is_counted(fact)).map(|(_, sum)| sum.objects).sum()
    }

    /// Returns how many objects have a held key, by the reason for the hold.
    pub fn holds(&self) -> BTreeMap<&'static str, usize> {
        let by_reason = self.group_by(|fact| fact.hold_reasons.iter().copied());
        by_reason.into_iter().map(|(reason, sum)| (reason, sum.objects)).collect()
    }
}
