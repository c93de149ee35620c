//! The writes that the controller could not make. Only its Events tell other programs of those.

use std::collections::{BTreeSet, HashMap};

use propagator_admission::FIELD_MANAGER;
use propagator_admission::json::Json;
use propagator_admission::text::{Clipped, printable};
use propagator_kubernetes::Scope;
use propagator_kubernetes::api::{Api, Collection, Resource};
use propagator_kubernetes::store::Item;

use crate::Assessment;

/// An Event's message has room for this much of a write, and then for the cause.
const LONGEST_LEAD: usize = 120;

/// The times and the messages of such Events, by the uid of their object.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Refusals(HashMap<String, BTreeSet<(String, String)>>);

impl Refusals {
    /// Returns how the message of a failed write begins. An Event outlives its cause by up to an hour, so
    /// it counts only while this very write is due.
    pub fn lead(assessment: &Assessment) -> String {
        let changes = assessment.decision.keys.iter().filter_map(|key| key.change());
        let changes: Vec<String> = changes
            .map(|change| match change.value {
                Some(value) => format!("{}={value}", change.key),
                None => format!("{}-", change.key),
            })
            .collect();
        let changes = if changes.is_empty() {
            "our record".to_owned()
        } else {
            printable(&changes.join(", "))
        };
        format!("cannot write {}: ", Clipped(&changes, LONGEST_LEAD))
    }

    /// Returns none to a user who may not list Events. Such objects then count as drifting, which they are.
    pub async fn list(api: &Api, scope: &Scope) -> Self {
        let collection = Collection {
            path: Resource::new("v1", "Event", "events", true)
                .path(scope.namespace.as_deref(), None),
            field_selector: Some(format!(
                "reportingComponent={FIELD_MANAGER},reason=PropagationFailed"
            )),
            ..Collection::default()
        };
        let mut refusals = Self::default();
        api.without_retries().list(&collection, |event| refusals.note(event)).await.ok();
        refusals
    }

    fn note(&mut self, event: Json<'_>) {
        let text =
            |json: Option<Json<'_>>| json.and_then(Json::as_str).unwrap_or_default().into_owned();
        let [object, time, message] = event.pick(["involvedObject", "eventTime", "message"]);
        let uid = text(object.and_then(|object| object.get("uid")));
        self.0.entry(uid).or_default().insert((text(time), text(message)));
    }

    /// Returns the newest cause. The assessment has to hold for `item`.
    pub(super) fn of(&self, item: &Item, assessment: &Assessment) -> Option<&str> {
        if self.0.is_empty() {
            return None;
        }
        let events = self.0.get(&item.packed.uid()?)?;
        let lead = Self::lead(assessment);
        events.iter().rev().find_map(|(_, message)| message.strip_prefix(&lead))
    }
}
