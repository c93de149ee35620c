//! The objects that wait for a call to the API server. Each waits once, and none is worked on twice
//! at a time. Namespaces take turns; within one, stages keep their order and retries come last.

use std::collections::{BTreeMap, BTreeSet, HashMap, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use propagator_kubernetes::store::ObjectKey;
use tokio::time::Instant;

/// After so many failures in a row, a namespace only gets probes until one succeeds.
const FAILURE_STREAK: u32 = 3;
/// After a failed probe the next one waits this long, whichever namespace it is for.
const PROBE_PAUSE: Duration = Duration::from_millis(250);

/// Within a namespace, the object with the lowest rank goes first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Rank {
    pub failures: u8,
    /// Lower ones are written first.
    pub stage: u8,
}

#[derive(Default)]
pub struct WorkQueue {
    /// No namespace and no rank in here is empty.
    waiting: HashMap<Arc<str>, BTreeMap<Rank, BTreeSet<ObjectKey>>>,
    waiting_objects: usize,
    /// The keys of `waiting`, the next one first.
    turns: VecDeque<Arc<str>>,
    active: Vec<(Rank, ObjectKey)>,
    /// How many calls in a row have failed in each namespace.
    streaks: HashMap<Arc<str>, u32>,
    next_probe: Option<Instant>,
}

impl WorkQueue {
    pub fn push(&mut self, key: ObjectKey, rank: Rank) {
        let waiting = self.waiting.entry(key.namespace.clone()).or_insert_with(|| {
            // A namespace that had nothing waiting goes first.
            self.turns.push_front(key.namespace.clone());
            BTreeMap::new()
        });
        let was_waiting = waiting.values_mut().any(|keys| keys.remove(&key));
        self.waiting_objects += usize::from(!was_waiting);
        waiting.entry(rank).or_default().insert(key);
        waiting.retain(|_, keys| !keys.is_empty());
    }

    /// Returns the next object of a namespace that `is_open` accepts. The object is active until
    /// [`Self::finish`].
    pub fn start(&mut self, now: Instant, is_open: impl Fn(&str) -> bool) -> Option<ObjectKey> {
        let may_probe = self.may_probe(now);
        let turn = self.turns.iter().position(|namespace| {
            (may_probe || !self.is_failing(namespace))
                && is_open(namespace)
                && self.may_start_first_of(namespace)
        })?;
        let namespace = self.turns.remove(turn)?;
        let waiting = self.waiting.get_mut(&namespace)?;
        let mut lowest = waiting.first_entry()?;
        let rank = *lowest.key();
        let key = lowest.get_mut().pop_first()?;
        waiting.retain(|_, keys| !keys.is_empty());
        if waiting.is_empty() {
            self.waiting.remove(&namespace);
        } else {
            self.turns.push_back(namespace);
        }
        self.waiting_objects -= 1;
        self.active.push((rank, key.clone()));
        Some(key)
    }

    fn is_failing(&self, namespace: &str) -> bool {
        self.streaks.get(namespace).is_some_and(|streak| *streak >= FAILURE_STREAK)
    }

    fn may_probe(&self, now: Instant) -> bool {
        let is_probing = self.active.iter().any(|(_, key)| self.is_failing(&key.namespace));
        !is_probing && self.next_probe.is_none_or(|due| due <= now)
    }

    /// An object waits while it is active itself, or while one of a lower rank in its namespace is.
    fn may_start_first_of(&self, namespace: &str) -> bool {
        let Some((rank, keys)) = self.waiting.get(namespace).and_then(BTreeMap::first_key_value)
        else {
            return false;
        };
        !self.active.iter().any(|(active_rank, active)| {
            Some(active) == keys.first() || (*active.namespace == *namespace && active_rank < rank)
        })
    }

    pub fn finish(&mut self, key: &ObjectKey, has_failed: bool, now: Instant) {
        self.active.retain(|(_, active)| active != key);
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

    pub fn len(&self) -> usize {
        self.waiting_objects + self.active.len()
    }
}

#[cfg(test)]
mod tests {
    use propagator_admission::GroupKind;

    use super::*;

    /// Each object is given as `namespace/name`, with its failures and its stage.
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
        queue.finish(&key("a/1"), false, now);
        queue.finish(&key("a/2"), false, now);
        assert_eq!(started(&mut queue, now), ["a/owner"]);
        assert_eq!(queue.len(), 3);
    }

    #[test]
    fn a_failing_namespace_gets_one_probe_at_a_time_until_one_succeeds() {
        let now = Instant::now();
        let mut queue =
            queue(&[("bad/1", 0, 0), ("bad/2", 0, 0), ("bad/3", 0, 0), ("good/1", 0, 0)]);
        for _ in 0..FAILURE_STREAK {
            queue.finish(&key("bad/0"), true, now);
        }
        assert_eq!(started(&mut queue, now), ["good/1"]);
        assert_eq!(started(&mut queue, now + PROBE_PAUSE), ["bad/1"]);
        queue.finish(&key("bad/1"), false, now);
        assert_eq!(started(&mut queue, now), ["bad/2", "bad/3"]);
    }
}
