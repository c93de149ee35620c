//! Shares equal values.

use std::borrow::Borrow;
use std::collections::HashSet;
use std::hash::Hash;
use std::sync::Arc;

/// Hands out one copy of each value of a type.
#[derive(Debug)]
pub struct Pool<T: ?Sized> {
    values: HashSet<Arc<T>>,
    /// The size at which the values that nobody holds are dropped. It doubles, so that costs
    /// constant time for each value.
    sweep_at: usize,
}

impl<T: ?Sized> Default for Pool<T> {
    fn default() -> Self {
        Self { values: HashSet::new(), sweep_at: 0 }
    }
}

impl<T: Hash + Eq + ?Sized> Pool<T> {
    /// Returns the pool's copy of `value`, which is added if there is none yet.
    pub fn share(&mut self, value: impl Borrow<T> + Into<Arc<T>>) -> Arc<T> {
        if let Some(known) = self.values.get(value.borrow()) {
            return known.clone();
        }
        if self.values.len() >= self.sweep_at {
            self.values.retain(|value| Arc::strong_count(value) > 1);
            self.sweep_at = 2 * self.values.len().max(64);
        }
        let value = value.into();
        self.values.insert(value.clone());
        value
    }
}

#[test]
fn a_pool_shares_what_is_held_and_drops_the_rest() {
    let mut pool = Pool::<str>::default();
    let held = pool.share("held".to_owned());
    (0..10_000).for_each(|number| drop(pool.share(number.to_string())));
    assert!(Arc::ptr_eq(&held, &pool.share("held".to_owned())));
    assert!(pool.values.len() <= 128);
}
