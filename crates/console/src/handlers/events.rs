//! The controller's Events about a rule's objects and about the policy.

use std::collections::HashSet;
use std::sync::Arc;

use anyhow::Context;
use axum::Json;
use axum::extract::{Query, State};
use k8s_openapi::api::core::v1::Event;
use propagator_admission::FIELD_MANAGER;
use propagator_kubernetes::api::{Collection, Resource};

use crate::console::Console;
use crate::filter::Filter;
use crate::refusal::Answer;
use crate::replies::EventView;

const MOST_EVENTS: usize = 30;

/// The kind, the namespace and the name of an object.
type Subject<'a> = (&'a str, &'a str, &'a str);

/// Lists the newest Events first.
pub async fn list(
    State(console): State<Arc<Console>>,
    Query(filter): Query<Filter>,
) -> Answer<Vec<EventView>> {
    let (_, survey) = console.surveyed(&filter.cluster)?;
    let mut subjects: HashSet<Subject<'_>> = HashSet::new();
    for group in survey.groups.iter().filter(|group| filter.keeps(group)) {
        for name in &group.names {
            subjects.insert((&group.resource.kind, &group.workload.namespace, name));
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
        Ok(event) => events.extend(view_if_relevant(event, &subjects)),
        Err(error) => readable = Err(error),
    })
    .await?;
    readable.context("the API server has sent an Event that cannot be read")?;

    events.sort_by(|one, other| other.time.cmp(&one.time));
    events.truncate(MOST_EVENTS);
    Ok(Json(events))
}

fn view_if_relevant(event: Event, subjects: &HashSet<Subject<'_>>) -> Option<EventView> {
    let kind = event.involved_object.kind.unwrap_or_default();
    let namespace = event.involved_object.namespace.unwrap_or_default();
    let name = event.involved_object.name.unwrap_or_default();
    let is_about_settings = event.reason.as_deref() == Some("InvalidSettings");
    if !is_about_settings && !subjects.contains(&(&kind, &namespace, &name)) {
        return None;
    }
    Some(EventView {
        time: event.event_time,
        reason: event.reason,
        message: event.message,
        object: format!("{kind} {namespace}/{name}"),
    })
}
