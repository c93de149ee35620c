//! Whether the policy server has a policy's newest settings. Until it has, the old ones admit, and
//! would undo each write.

use std::time::Duration;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{ObjectMeta, Time};
use k8s_openapi::jiff::Timestamp;
use serde::Deserialize;
use serde_json::Value;
use tokio::time::Instant;

const CONDITION: &str = "PolicyUniquelyReachable";
/// The condition has no `observedGeneration`, and stays true for a moment after an edit. Kubewarden
/// gets this long to notice the edit.
const TIME_TO_NOTICE: Duration = Duration::from_secs(10);

/// The condition is also false for as long as one Pod of the policy server is not ready, an evicted
/// one included. So an edit is waited for only this long. Should the old settings still admit then,
/// each write that they undo is reported.
const LONGEST_ROLLOUT: Duration = Duration::from_secs(180);

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Rollout {
    /// The policy server has the settings, or the policy reports no conditions.
    #[default]
    Done,
    /// The condition is true, but it may still speak of the settings before the last edit.
    UnsureUntil(Instant),
    /// The condition has been false since the last edit.
    RunningUntil(Instant),
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Condition {
    status: String,
    last_transition_time: Option<Time>,
}

impl Rollout {
    /// Returns the state after `manifest`. `is_edit` says that we saw its spec change just now.
    pub fn after(self, manifest: &Value, is_edit: bool) -> Self {
        let Some(condition) = condition_of(manifest) else { return Self::Done };
        if condition.status != "True" {
            return match self {
                _ if is_edit => Self::RunningUntil(Instant::now() + LONGEST_ROLLOUT),
                _ if has_lost_a_pod(manifest) => Self::Done,
                Self::UnsureUntil(_) => Self::RunningUntil(
                    Instant::now() + LONGEST_ROLLOUT.saturating_sub(age_of_edit(manifest)),
                ),
                known => known,
            };
        }
        let edited = last_edit(manifest);
        let turned_true = condition.last_transition_time.map(|time| time.0);
        if edited.is_some() && turned_true > edited {
            return Self::Done;
        }
        match self {
            _ if is_edit => Self::UnsureUntil(Instant::now() + TIME_TO_NOTICE),
            Self::RunningUntil(_) => Self::Done,
            known => known,
        }
    }

    /// Returns the state of a policy that is seen for the first time, which only its times can tell.
    pub fn at_first_sight(manifest: &Value) -> Self {
        let time_left = match last_edit(manifest) {
            Some(_) => TIME_TO_NOTICE.saturating_sub(age_of_edit(manifest)),
            None => Duration::ZERO,
        };
        let unsure = Self::UnsureUntil(Instant::now() + time_left);
        unsure.after(manifest, false)
    }

    pub fn is_done(self) -> bool {
        match self {
            Self::Done => true,
            Self::UnsureUntil(time) | Self::RunningUntil(time) => time <= Instant::now(),
        }
    }
}

/// Whether the condition turned false so long after the last edit that no rollout can be the cause.
pub(crate) fn has_lost_a_pod(manifest: &Value) -> bool {
    let failing = condition_of(manifest).filter(|condition| condition.status != "True");
    let turned_false = failing.and_then(|condition| condition.last_transition_time);
    let delay =
        turned_false.zip(last_edit(manifest)).map(|(time, edited)| time.0.duration_since(edited));
    delay
        .and_then(|delay| Duration::try_from(delay).ok())
        .is_some_and(|delay| delay > 6 * TIME_TO_NOTICE)
}

/// An edit that seems to lie ahead, by another machine's clock, has only just been made.
fn age_of_edit(manifest: &Value) -> Duration {
    let age = last_edit(manifest).map(|edited| Timestamp::now().duration_since(edited));
    age.and_then(|age| age.try_into().ok()).unwrap_or_default()
}

fn condition_of(manifest: &Value) -> Option<Condition> {
    let conditions = manifest["status"]["conditions"].as_array()?;
    let found = conditions.iter().find(|condition| condition["type"] == CONDITION)?;
    Condition::deserialize(found).ok()
}

/// Returns when somebody last wrote to the policy other than through its status.
fn last_edit(manifest: &Value) -> Option<Timestamp> {
    let entries = ObjectMeta::deserialize(&manifest["metadata"]).ok()?.managed_fields?;
    let edits = entries.into_iter().filter(|entry| entry.subresource.is_none());
    edits.filter_map(|entry| entry.time).map(|time| time.0).max()
}
