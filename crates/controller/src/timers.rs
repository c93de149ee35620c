//! When to look at objects again.

use std::collections::{BTreeMap, BTreeSet};

use propagator_kubernetes::store::ObjectKey;
use tokio::time::Instant;

#[derive(Default)]
pub struct Timers {
    by_key: BTreeMap<ObjectKey, Instant>,
    by_time: BTreeSet<(Instant, ObjectKey)>,
}

impl Timers {
    /// Replaces the object's timer. `None` cancels it.
    pub fn set(&mut self, key: &ObjectKey, due: Option<Instant>) {
        if let Some(former) = self.by_key.remove(key) {
            self.by_time.remove(&(former, key.clone()));
        }
        if let Some(due) = due {
            self.by_key.insert(key.clone(), due);
            self.by_time.insert((due, key.clone()));
        }
    }

    pub fn pop_due(&mut self, now: Instant) -> Option<ObjectKey> {
        let (_, key) = self.by_time.first().filter(|(due, _)| *due <= now)?.clone();
        self.set(&key, None);
        Some(key)
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn an_object_has_one_timer() {
        let key = ObjectKey::of_namespace("shop");
        let now = Instant::now();
        let later = now + Duration::from_secs(1);
        let mut timers = Timers::default();
        timers.set(&key, Some(now));
        timers.set(&key, Some(later));
        assert_eq!(timers.pop_due(now), None);
        assert_eq!(timers.pop_due(later), Some(key));
        assert_eq!(timers.pop_due(later), None);
    }
}
