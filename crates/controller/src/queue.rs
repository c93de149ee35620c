//! The objects that wait for a call to the API server. Each waits once, and none is worked on twice
//! at a time. Namespaces take turns; within one, stages keep their order and retries come last.

use std::collections::{BTreeMap, BTreeSet, HashMap, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use propagator_kubernetes::store::ObjectKey;
use tokio::time::Instant;

/// After so many failures in a row, a namespace only gets probes until one succeeds.
const FAILURE_STREAK: u32 = 3;
/// Between two failed probes, whichever namespaces they are for.
const PROBE_PAUSE: Duration = Duration::from_millis(250);

/// Lowest first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Rank {
    pub failures: u8,
    /// See `Store::stage`.
    pub stage: u8,
}

#[derive(Default)]
pub struct WorkQueue {
    ranks: BTreeMap<ObjectKey, Rank>,
    waiting: HashMap<Arc<str>, BTreeSet<(Rank, ObjectKey)>>,
    /// The keys of `waiting`, the next one first.
    turns: VecDeque<Arc<str>>,
    active: Vec<(Rank, ObjectKey)>,
    streaks: HashMap<Arc<str>, u32>,
    next_probe: Option<Instant>,
}

impl WorkQueue {
    pub fn push(&mut self, key: ObjectKey, rank: Rank) {
        let waiting = self.waiting.entry(key.namespace.clone()).or_insert_with(|| {
            // It has not had a turn for as long as any other.
            self.turns.push_front(key.namespace.clone());
            BTreeSet::new()
        });
        if let Some(former) = self.ranks.insert(key.clone(), rank) {
            waiting.remove(&(former, key.clone()));
        }
        waiting.insert((rank, key));
    }

    /// The next object of a namespace that `is_open` accepts. It is active until [`Self::finish`].
    pub fn start(&mut self, now: Instant, is_open: impl Fn(&str) -> bool) -> Option<ObjectKey> {
        let is_failing = |namespace: &str| {
            self.streaks.get(namespace).is_some_and(|streak| *streak >= FAILURE_STREAK)
        };
        let may_probe = self.next_probe <= Some(now)
            && !self.active.iter().any(|(_, key)| is_failing(&key.namespace));
        let is_ready = |namespace: &Arc<str>| {
            (may_probe || !is_failing(namespace))
                && is_open(namespace)
                && self.waiting[namespace].first().is_some_and(|(rank, key)| {
                    !self.active.iter().any(|(other_rank, other)| {
                        other == key || (other.namespace == *namespace && other_rank < rank)
                    })
                })
        };
        let namespace = self.turns.remove(self.turns.iter().position(is_ready)?)?;
        let waiting = self.waiting.get_mut(&namespace)?;
        let (rank, key) = waiting.pop_first()?;
        if waiting.is_empty() {
            self.waiting.remove(&namespace);
        } else {
            self.turns.push_back(namespace);
        }
        self.ranks.remove(&key);
        self.active.push((rank, key.clone()));
        Some(key)
    }

    pub fn finish(&mut self, key: &ObjectKey, has_failed: bool, now: Instant) {
        self.active.retain(|(_, it)| it != key);
        if !has_failed {
            self.streaks.remove(&key.namespace);
            return;
        }
        let streak = self.streaks.entry(key.namespace.clone()).or_default();
        *streak = streak.saturating_add(1);
        if *streak >= FAILURE_STREAK {
            self.next_probe = Some(now + PROBE_PAUSE);
        }
    }

    /// Whether it waits, and so will be evaluated when its turn comes.
    pub fn has(&self, key: &ObjectKey) -> bool {
        self.ranks.contains_key(key)
    }

    pub fn len(&self) -> usize {
        self.ranks.len() + self.active.len()
    }
}

/// When to look at objects again. A later call for the same object replaces the earlier.
#[derive(Default)]
pub struct Timers {
    by_key: BTreeMap<ObjectKey, Instant>,
    by_time: BTreeSet<(Instant, ObjectKey)>,
}

impl Timers {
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
    use propagator_admission::GroupKind;

    use super::*;

    /// Each is `namespace/name`, with its failures and its stage.
    fn queue(objects: &[(&str, u8, u8)]) -> WorkQueue {
        let mut queue = WorkQueue::default();
        for &(name, failures, stage) in objects.iter().rev() {
            queue.push(key(name), Rank { failures, stage });
        }
        queue
    }

    fn key(name: &str) -> ObjectKey {
        let (namespace, name) = name.split_once('/').unwrap();
        ObjectKey::new(GroupKind::of("v1", "Pod"), Some(namespace), name)
    }

    fn started(queue: &mut WorkQueue, now: Instant) -> Vec<String> {
        std::iter::from_fn(|| queue.start(now, |_| true))
            .map(|key| format!("{}/{}", key.namespace, key.name))
            .collect()
    }

    #[test]
    fn namespaces_take_turns_and_an_owner_or_a_retry_waits_only_for_its_own() {
        let now = Instant::now();
        let mut queue = queue(&[
            ("a/retry", 1, 0),
            ("a/owner", 0, 2),
            ("a/1", 0, 1),
            ("a/2", 0, 1),
            ("a/2", 0, 1),
            ("b/owner", 0, 2),
        ]);
        assert_eq!(started(&mut queue, now), ["a/1", "b/owner", "a/2"]);
        ["a/1", "a/2"].iter().for_each(|name| queue.finish(&key(name), false, now));
        assert_eq!((started(&mut queue, now), queue.len()), (vec!["a/owner".to_owned()], 3));
    }

    #[test]
    fn a_failing_namespace_gets_one_probe_at_a_time_until_one_succeeds() {
        let now = Instant::now();
        let mut queue =
            queue(&[("bad/1", 0, 0), ("bad/2", 0, 0), ("bad/3", 0, 0), ("good/1", 0, 0)]);
        (0..FAILURE_STREAK).for_each(|_| queue.finish(&key("bad/0"), true, now));
        assert_eq!(started(&mut queue, now), ["good/1"]);
        assert_eq!(started(&mut queue, now + PROBE_PAUSE), ["bad/1"]);
        queue.finish(&key("bad/1"), false, now);
        assert_eq!(started(&mut queue, now), ["bad/2", "bad/3"]);
    }

    #[test]
    fn an_object_has_one_timer() {
        let (now, mut timers) = (Instant::now(), Timers::default());
        [now, now + PROBE_PAUSE].into_iter().for_each(|due| timers.set(&key("a/1"), Some(due)));
        let due = [now, now + PROBE_PAUSE, now + PROBE_PAUSE].map(|now| timers.pop_due(now));
        assert_eq!(due, [None, Some(key("a/1")), None]);
    }
}
