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

/// It holds hashes, because a first run leaves one of these for each key in the cluster.
struct Write {
    key: (Field, u64),
    value: Option<u64>,
    repeats: u32,
    at: Instant,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Turn {
    Now,
    /// Admission's cache may have undone the write.
    Wait(Instant),
    /// It was undone again when that cache had expired.
    Contested(Instant),
}

impl Write {
    fn due(&self) -> Instant {
        self.at
            + ADMISSION_CACHE.saturating_mul(4_u32.saturating_pow(self.repeats)).min(LONGEST_PAUSE)
    }

    fn first(change: &KeyChange<'_>, now: Instant) -> Self {
        let key = (change.field, fingerprint(change.key));
        Self { key, value: change.value.map(fingerprint), repeats: 0, at: now }
    }
}

impl WriteBackoff {
    /// A new value never waits.
    pub fn turn(&self, changes: &[KeyChange<'_>], now: Instant) -> Turn {
        let earlier: Option<Vec<_>> = changes.iter().map(|change| self.earlier(change)).collect();
        let earlier = earlier.unwrap_or_default();
        match earlier.iter().map(|it| it.due()).max().filter(|due| now < *due) {
            Some(due) if earlier.iter().all(|it| it.repeats > 0) => Turn::Contested(due),
            Some(due) => Turn::Wait(due),
            None => Turn::Now,
        }
    }

    /// The write that `change` would repeat.
    fn earlier(&self, change: &KeyChange<'_>) -> Option<&Write> {
        let key = (change.field, fingerprint(change.key));
        let index = self.0.binary_search_by_key(&key, |write| write.key).ok()?;
        self.0.get(index).filter(|write| write.value == change.value.map(fingerprint))
    }

    pub fn note_write(&mut self, changes: &[KeyChange<'_>], now: Instant) {
        let mut writes: BTreeMap<_, _> = self.0.drain(..).map(|write| (write.key, write)).collect();
        for change in changes {
            let write = Write::first(change, now);
            match writes.get_mut(&write.key).filter(|earlier| earlier.value == write.value) {
                // It only went along with another key's write.
                Some(earlier) if now < earlier.due() => {}
                Some(earlier) => {
                    earlier.repeats = earlier.repeats.saturating_add(1);
                    earlier.at = now;
                }
                None => _ = writes.insert(write.key, write),
            }
        }
        self.0.reserve_exact(writes.len());
        self.0.extend(writes.into_values());
    }

    /// Once another value is wanted, writing the old one again is no repeat.
    pub fn note_wanted<'a>(
        &mut self,
        wanted: impl IntoIterator<Item = (Field, &'a str, Option<&'a str>)>,
    ) {
        if self.0.is_empty() {
            return;
        }
        let wanted: HashMap<_, _> = wanted
            .into_iter()
            .map(|(field, key, value)| ((field, fingerprint(key)), value.map(fingerprint)))
            .collect();
        self.0.retain(|write| wanted.get(&write.key).is_none_or(|value| *value == write.value));
    }

    /// Forgets the writes that were made once, and are no longer in anybody's way.
    pub fn forget_settled(&mut self, now: Instant) {
        self.0.retain(|it| it.repeats > 0 || now < it.due());
    }

    /// Returns whether anything is left.
    pub fn expire(&mut self, now: Instant) -> bool {
        self.0.retain(|it| now < it.due() + MEMORY);
        !self.0.is_empty()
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
        let (mut now, mut backoff, changes) =
            (Instant::now(), WriteBackoff::default(), set(&["team"], "a"));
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
        assert!(backoff.expire(now) && !backoff.expire(now + MEMORY));
    }

    #[test]
    fn a_value_that_changes_back_and_forth_at_its_source_never_waits() {
        let (now, mut backoff) = (Instant::now(), WriteBackoff::default());
        for value in ["a", "b", "a", "b"] {
            assert_eq!(backoff.turn(&set(&["team"], value), now), Turn::Now);
            backoff.note_write(&set(&["team"], value), now);
        }
        backoff.note_wanted([(Field::Labels, "team", Some("a"))]);
        assert_eq!(backoff.turn(&set(&["team"], "b"), now), Turn::Now);
    }

    #[test]
    fn keys_that_change_one_after_another_beside_a_stale_cache_are_not_contested() {
        let (start, mut backoff, keys) =
            (Instant::now(), WriteBackoff::default(), ["a", "b", "c", "d"]);
        for count in 1..=4 {
            let (changes, now) =
                (set(&keys[..count], "new"), start + Duration::from_secs(count as u64));
            assert_eq!(backoff.turn(&changes, now), Turn::Now);
            backoff.note_write(&changes, now);
            assert_eq!(backoff.turn(&changes, now), Turn::Wait(now + ADMISSION_CACHE));
        }
    }
}
