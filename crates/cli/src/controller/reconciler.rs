//! Does for one object what `sync` would, and keeps track of those that are not at rest.

use std::cell::RefCell;
use std::collections::HashMap;
use std::time::Duration;

use tokio::sync::watch::Receiver;
use tokio::time::Instant;
use tracing::{info, warn};

use super::contest::Contest;
use super::events::{self, Regarding};
use super::metrics::{ErrorSource, Metrics};
use crate::assessment::{Assessment, Difference};
use crate::inventory::{Item, Key};
use crate::session::{As, Session};
use crate::write::{self, Written};

const FIRST_RETRY: Duration = Duration::from_secs(2);
const LONGEST_RETRY: Duration = Duration::from_secs(300);

pub struct Reconciler<'a> {
    session: &'a Session,
    metrics: &'a Metrics,
    includes_finished: bool,
    is_leader: Receiver<bool>,
    /// Objects at rest have no entry.
    tracked: RefCell<HashMap<Key, Tracked>>,
}

#[derive(Default)]
struct Tracked {
    drifting_since: Option<Instant>,
    is_held: bool,
    is_contested: bool,
    failures: u32,
    contest: Option<Contest>,
    /// The last note for each reason, so that it is said once.
    said: HashMap<&'static str, String>,
}

impl<'a> Reconciler<'a> {
    pub fn new(
        session: &'a Session,
        metrics: &'a Metrics,
        includes_finished: bool,
        is_leader: Receiver<bool>,
    ) -> Self {
        Self { session, metrics, includes_finished, is_leader, tracked: RefCell::default() }
    }

    /// Returns when to look at it again, if no change comes first.
    pub async fn reconcile(&self, key: &Key, since: Instant) -> Option<Instant> {
        let mut tracked = self.tracked.borrow_mut().remove(key).unwrap_or_default();
        let before = tracked.gauges();
        let again_at =
            match self.session.item(key).filter(|item| self.includes_finished || !item.is_finished)
            {
                Some(item) => self.correct(&item, &mut tracked, since).await,
                None => {
                    tracked = Tracked::default();
                    None
                }
            };
        let gauges = [&self.metrics.drifting, &self.metrics.held, &self.metrics.contested];
        for (gauge, (before, after)) in
            gauges.into_iter().zip(before.into_iter().zip(tracked.gauges()))
        {
            gauge.inc_by(i64::from(after) - i64::from(before));
        }
        if tracked.gauges().contains(&true) || tracked.contest.is_some() {
            self.tracked.borrow_mut().insert(key.clone(), tracked);
        }
        again_at
    }

    async fn correct(&self, item: &Item, tracked: &mut Tracked, since: Instant) -> Option<Instant> {
        let assessment = self.session.assess_item(item, As::Stored).await;
        let is_drifting = assessment.has_changes() || assessment.blocking_failure().is_some();
        let held = held_keys(&assessment);
        tracked.drifting_since = is_drifting.then(|| tracked.drifting_since.unwrap_or(since));
        (tracked.is_held, tracked.is_contested) = (held.is_some(), false);
        tracked.contest.take_if(|contest| contest.is_over(Instant::now()));
        if !*self.is_leader.borrow() || self.session.policy.only_monitors {
            return None;
        }
        if let Some(note) = held {
            self.say(item, tracked, "LabelHeld", note).await;
        }
        if !is_drifting {
            tracked.failures = 0;
            return None;
        }

        let changes = assessment.plan.changes(&self.session.policy.settings);
        if let Some(contest) = tracked.contest.as_ref().filter(|_| !changes.is_empty())
            && let Some(due) = contest.wait_until(&changes, Instant::now())
        {
            if contest.is_a_fight() {
                tracked.is_contested = true;
                let keys: Vec<_> = changes.iter().map(|change| change.key).collect();
                let note = format!(
                    "something keeps undoing {}, so writes are backing off. Stop it, or exclude this object",
                    keys.join(", ")
                );
                self.say(item, tracked, "LabelContested", note).await;
            }
            return Some(due);
        }

        let written = write::bring_up_to_date(self.session, &item.key, As::Stored).await;
        let now = Instant::now();
        if matches!(written, Written::Changed(_) | Written::Overridden) {
            self.metrics.writes.inc();
            tracked.contest.get_or_insert_with(|| Contest::new(now)).note_write(&changes, now);
        }
        match written {
            Written::Overridden => return Some(now),
            Written::Failed(cause) => {
                self.metrics.count_error(ErrorSource::Object);
                self.say(item, tracked, "PropagationFailed", cause).await;
                tracked.failures = tracked.failures.saturating_add(1);
                return Some(
                    now + FIRST_RETRY
                        .saturating_mul(2_u32.saturating_pow(tracked.failures - 1))
                        .min(LONGEST_RETRY),
                );
            }
            Written::Changed(_) => {
                info!(object = %item.key, keys = changes.len(), "brought up to date");
                self.metrics
                    .convergence
                    .observe(tracked.drifting_since.unwrap_or(since).elapsed().as_secs_f64());
            }
            Written::NothingToDo(_) | Written::Vanished => {}
        }
        (tracked.drifting_since, tracked.failures) = (None, 0);
        None
    }

    async fn say(&self, item: &Item, tracked: &mut Tracked, reason: &'static str, note: String) {
        if tracked.said.insert(reason, note.clone()).as_ref() == Some(&note) {
            return;
        }
        warn!(object = %item.key, reason, "{note}");
        let Item { resource, key, object, .. } = item;
        if let Ok(api) = self.session.api() {
            events::warn(
                api,
                Regarding {
                    resource,
                    namespace: key.namespace(),
                    name: &key.name,
                    uid: object.uid.as_deref(),
                },
                reason,
                &note,
            )
            .await;
        }
    }
}

impl Tracked {
    fn gauges(&self) -> [bool; 3] {
        [self.drifting_since.is_some(), self.is_held, self.is_contested]
    }
}

fn held_keys(assessment: &Assessment) -> Option<String> {
    let held = assessment.findings.iter().filter(|finding| finding.difference == Difference::Held);
    let notes: Vec<_> =
        held.map(|it| format!("{} in {} is held: {}", it.key, it.place, it.reason)).collect();
    (!notes.is_empty()).then(|| notes.join("; "))
}
