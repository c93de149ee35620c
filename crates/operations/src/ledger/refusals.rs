//! The writes that the controller could not make. Only its Events tell other programs of those.

use std::collections::HashMap;

use propagator_admission::FIELD_MANAGER;
use propagator_admission::json::Json;
use propagator_kubernetes::Scope;
use propagator_kubernetes::api::{Api, Collection, Resource};
use propagator_kubernetes::store::Item;

/// The time and the message of the newest such Event, by the uid of its object.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Refusals(HashMap<String, (String, String)>);

impl Refusals {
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
        let refusal = (text(time), text(message));
        let known = self.0.entry(text(object.and_then(|object| object.get("uid")))).or_default();
        if refusal > *known {
            *known = refusal;
        }
    }

    pub(super) fn of(&self, item: &Item) -> Option<&str> {
        if self.0.is_empty() {
            return None;
        }
        let (_, message) = self.0.get(&item.packed.uid()?)?;
        Some(message)
    }
}
