//! The controller's Events about what one rule does.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::Context;
use axum::Json;
use axum::extract::{Query, State};
use k8s_openapi::api::core::v1::Event;
use propagator_admission::FIELD_MANAGER;
use propagator_kubernetes::api::{Collection, Resource};
use propagator_operations::Difference;
use serde::Deserialize;

use crate::console::Console;
use crate::inventory::{Entry, Status};
use crate::refusal::Answer;
use crate::replies::EventView;

const MOST_EVENTS: usize = 30;

/// The kind, the namespace and the name of an object.
type Subject<'a> = (&'a str, &'a str, &'a str);

#[derive(Deserialize)]
pub struct Asked {
    cluster: String,
    rule: String,
}

/// Lists the newest Events first.
pub async fn list(
    State(console): State<Arc<Console>>,
    Query(asked): Query<Asked>,
) -> Answer<Vec<EventView>> {
    let (_, survey) = console.surveyed(&asked.cluster)?;
    let mut subjects: HashMap<Subject<'_>, Entry<'_>> = HashMap::new();
    for entry in survey.inventory.entries().filter(|entry| is_troubled(entry, &asked.rule)) {
        for item in entry.items {
            subjects.insert((&entry.resource.kind, &item.key.namespace, &item.key.name), entry);
        }
    }

    let resource = Resource::new("v1", "Event", "events", true);
    let collection = Collection {
        path: resource.path(survey.kinds.scope.namespace.as_deref(), None),
        field_selector: Some(format!("reportingComponent={FIELD_MANAGER}")),
        ..Collection::default()
    };
    let mut events = Vec::new();
    let mut readable = Ok(());
    let api = survey.session().api()?;
    api.list(&collection, |json| match serde_json::from_str(json.text()) {
        Ok(event) => events.extend(view_if_relevant(event, &asked.rule, &subjects)),
        Err(error) => readable = Err(error),
    })
    .await?;
    readable.context("the API server has sent an Event that cannot be read")?;

    events.sort_by(|one, other| other.time.cmp(&one.time));
    events.truncate(MOST_EVENTS);
    Ok(Json(events))
}

fn has_state(entry: &Entry<'_>, rule: &str, state: Status) -> bool {
    entry.traits.rules.get(rule).is_some_and(|own| own.states.contains(&state))
}

fn is_troubled(entry: &Entry<'_>, rule: &str) -> bool {
    [Status::Failed, Status::Drifting, Status::Held]
        .iter()
        .any(|state| has_state(entry, rule, *state))
}

/// An Event names no rule, so it counts as the rule's if it tells of what the rule meets on its object now.
fn is_about(event: &Event, rule: &str, entry: &Entry<'_>) -> bool {
    if event.reason.as_deref() != Some("LabelHeld") {
        return has_state(entry, rule, Status::Failed) || has_state(entry, rule, Status::Drifting);
    }
    let holds: Vec<&str> = event.message.as_deref().unwrap_or_default().split("; ").collect();
    entry.fact.details.findings.iter().any(|finding| {
        let lead = format!("{} in ", finding.key);
        finding.rule == rule
            && finding.difference == Difference::Held
            && holds.iter().any(|hold| hold.starts_with(&lead))
    })
}

fn view_if_relevant(
    event: Event,
    rule: &str,
    subjects: &HashMap<Subject<'_>, Entry<'_>>,
) -> Option<EventView> {
    let kind = event.involved_object.kind.clone().unwrap_or_default();
    let namespace = event.involved_object.namespace.clone().unwrap_or_default();
    let name = event.involved_object.name.clone().unwrap_or_default();
    let entry = subjects.get(&(&kind, &namespace, &name))?;
    if !is_about(&event, rule, entry) {
        return None;
    }
    Some(EventView {
        time: event.event_time,
        reason: event.reason,
        message: event.message,
        object: format!("{kind} {namespace}/{name}"),
    })
}
