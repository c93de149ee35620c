//! Notices when the same write is needed again and again, and makes each repeat wait longer.

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use propagator_admission::text::fingerprint;
use propagator_admission::{Field, KeyChange};
use propagator_operations::write::ADMISSION_CACHE;
use tokio::time::Instant;

const LONGEST_PAUSE: Duration = Duration::from_secs(3600);
/// After so long without a repeat, a write is forgotten.
const MEMORY: Duration = Duration::from_secs(600);

/// The last write of each key of one object, ordered by key. A map would take far more memory.
#[derive(Default)]
pub struct WriteBackoff(Vec<Write>);

/// A write is kept as hashes, because a first run leaves one for each key in the cluster.
struct Write {
    key: KeyHash,
    value: Option<u64>,
    repeats: u32,
    at: Instant,
}

type KeyHash = (Field, u64);

#[derive(Debug, PartialEq, Eq)]
pub enum Turn {
    Now,
    /// Admission's cache may have undone the write.
    Wait(Instant),
    /// The write was undone again after that cache had expired.
    Contested(Instant),
}

fn key_hash(change: &KeyChange<'_>) -> KeyHash {
    (change.field, fingerprint(change.key))
}

fn value_hash(change: &KeyChange<'_>) -> Option<u64> {
    change.value.map(fingerprint)
}

impl Write {
    fn first(change: &KeyChange<'_>, now: Instant) -> Self {
        Self { key: key_hash(change), value: value_hash(change), repeats: 0, at: now }
    }

    /// Returns when the write may be repeated.
    fn due(&self) -> Instant {
        let factor = 4_u32.saturating_pow(self.repeats);
        self.at + ADMISSION_CACHE.saturating_mul(factor).min(LONGEST_PAUSE)
    }
}

impl WriteBackoff {
    /// Returns when `changes` may be written. A new value never waits.
    pub fn turn(&self, changes: &[KeyChange<'_>], now: Instant) -> Turn {
        let mut due = now;
        let mut are_all_repeats = true;
        for change in changes {
            let Some(earlier) = self.earlier(change) else { return Turn::Now };
            due = due.max(earlier.due());
            are_all_repeats &= earlier.repeats > 0;
        }
        if due == now {
            Turn::Now
        } else if are_all_repeats {
            Turn::Contested(due)
        } else {
            Turn::Wait(due)
        }
    }

    /// Returns the write that `change` would repeat.
    fn earlier(&self, change: &KeyChange<'_>) -> Option<&Write> {
        let index = self.0.binary_search_by_key(&key_hash(change), |write| write.key).ok()?;
        self.0.get(index).filter(|write| write.value == value_hash(change))
    }

    pub fn note_write(&mut self, changes: &[KeyChange<'_>], now: Instant) {
        let mut writes: BTreeMap<_, _> = self.0.drain(..).map(|write| (write.key, write)).collect();
        for change in changes {
            let write = Write::first(change, now);
            match writes.get_mut(&write.key).filter(|earlier| earlier.value == write.value) {
                // This key only went along with the write of another.
                Some(earlier) if now < earlier.due() => {}
                Some(earlier) => {
                    earlier.repeats = earlier.repeats.saturating_add(1);
                    earlier.at = now;
                }
                None => {
                    writes.insert(write.key, write);
                }
            }
        }
        self.0.reserve_exact(writes.len());
        self.0.extend(writes.into_values());
    }

    /// Once another value is wanted, writing the old one again is no repeat.
    pub fn note_wanted<'a>(&mut self, wanted: impl IntoIterator<Item = KeyChange<'a>>) {
        if self.0.is_empty() {
            return;
        }
        let wanted: HashMap<_, _> =
            wanted.into_iter().map(|change| (key_hash(&change), value_hash(&change))).collect();
        self.0.retain(|write| wanted.get(&write.key).is_none_or(|value| *value == write.value));
    }

    /// Forgets the writes that were made once, and that no repeat would wait for any more.
    pub fn forget_settled(&mut self, now: Instant) {
        self.0.retain(|write| write.repeats > 0 || now < write.due());
    }

    pub fn expire(&mut self, now: Instant) {
        self.0.retain(|write| now < write.due() + MEMORY);
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

#[cfg(test)]
mod tests {
    use propagator_admission::PlaceId;

    use super::*;

    fn set<'a>(keys: &[&'a str], value: &'a str) -> Vec<KeyChange<'a>> {
        keys.iter()
            .map(|key| KeyChange {
                place: PlaceId::OWN,
                field: Field::Labels,
                key,
                value: Some(value),
            })
            .collect()
    }

    #[test]
    fn each_repeat_waits_four_times_as_long_up_to_an_hour() {
        let mut now = Instant::now();
        let mut backoff = WriteBackoff::default();
        let changes = set(&["team"], "a");
        for milliseconds in [5_500, 22_000, 88_000, 352_000, 1_408_000, 3_600_000, 3_600_000] {
            assert_eq!(backoff.turn(&changes, now), Turn::Now);
            backoff.note_write(&changes, now);
            let due = now + Duration::from_millis(milliseconds);
            assert_eq!(
                backoff.turn(&changes, now),
                if milliseconds == 5_500 { Turn::Wait(due) } else { Turn::Contested(due) }
            );
            now = due;
        }
        backoff.expire(now);
        assert!(!backoff.is_empty());
        backoff.expire(now + MEMORY);
        assert!(backoff.is_empty());
    }

    #[test]
    fn a_value_that_changes_back_and_forth_at_its_source_never_waits() {
        let now = Instant::now();
        let mut backoff = WriteBackoff::default();
        for value in ["a", "b", "a", "b"] {
            assert_eq!(backoff.turn(&set(&["team"], value), now), Turn::Now);
            backoff.note_write(&set(&["team"], value), now);
        }
        backoff.note_wanted(set(&["team"], "a"));
        assert_eq!(backoff.turn(&set(&["team"], "b"), now), Turn::Now);
    }

    #[test]
    fn keys_that_change_one_after_another_beside_a_stale_cache_are_not_contested() {
        let start = Instant::now();
        let mut backoff = WriteBackoff::default();
        let keys = ["a", "b", "c", "d"];
        for count in 1..=4 {
            let changes = set(&keys[..count], "new");
            let now = start + Duration::from_secs(count as u64);
            assert_eq!(backoff.turn(&changes, now), Turn::Now);
            backoff.note_write(&changes, now);
            assert_eq!(backoff.turn(&changes, now), Turn::Wait(now + ADMISSION_CACHE));
        }
    }
}
