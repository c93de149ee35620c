//! What the console tells of single objects, and how it labels a source.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::Arc;

use axum::Json;
use axum::extract::{Query, State};
use http::StatusCode;
use hyper::body::Bytes;
use propagator_admission::text::fingerprint;
use propagator_admission::{FIELD_MANAGER, Field, GroupKind};
use propagator_kubernetes::api::{Collection, Resource, discovery};
use propagator_kubernetes::store::Item;
use propagator_labels::self_service::{ANNOTATION, choices};
use propagator_operations::explanation::explain;
use propagator_operations::relabel::{Relabel, carrier, source_of};
use propagator_operations::write::{
    ADMISSION_CACHE, Written, {self},
};
use propagator_operations::{Role, Session};
use serde::Deserialize;
use serde_json::{Value, json};

use super::cluster::Survey;
use super::routes::{Answer, Refusal, Shared, apart};
use super::view::Filter;

const MOST_EVENTS: usize = 30;
const MOST_OFFERED_KEYS: usize = 500;

#[derive(Deserialize)]
pub struct Named {
    cluster: String,
    /// As kubectl takes it.
    r#type: String,
    #[serde(default)]
    namespace: String,
    name: String,
}

#[derive(Deserialize)]
pub struct Draft {
    object: Named,
    change: Relabel,
    /// That of the preview.
    #[serde(default)]
    version: String,
}

async fn read(survey: &Survey, named: &Named) -> anyhow::Result<(Arc<Item>, Bytes)> {
    let (api, (kind, group)) =
        (survey.session.api()?, named.r#type.split_once('.').unwrap_or((&named.r#type, "")));
    let resource = match survey
        .kinds
        .served
        .iter()
        .chain(&survey.kinds.consulted)
        .find(|it| it.group_kind.is(group, kind))
    {
        Some(known) => known.clone(),
        None => Arc::new(discovery::named(api, &named.r#type).await?),
    };
    let body = api.get(&resource.path(Some(&named.namespace), Some(&named.name))).await?;
    Ok((survey.session.cache.read_body(&body, &resource)?, body))
}

fn version_of(item: &Item) -> String {
    fingerprint(&format!(
        "{:?}",
        item.object()
            .metadata()
            .labels
            .iter()
            .chain(item.object().metadata().annotations.get(ANNOTATION).map(|it| ("", it)))
            .collect::<Vec<_>>()
    ))
    .to_string()
}

pub async fn object(State(console): Shared, Query(named): Query<Named>) -> Answer {
    apart(async move || {
        let (_, survey) = console.cluster(&named.cluster)?;
        let ((item, _), settings) = (read(&survey, &named).await?, &*survey.session.policy.settings);
        let object = item.object();
        let source = source_of(&item, settings).map(|from| {
            let chosen = choices(object.metadata().annotations.get(ANNOTATION).unwrap_or_default()).unwrap_or_default();
            let labels = object.metadata().labels.iter().map(|(key, value)| {
                let (rule, choice) = (carrier(settings, from, key).map(|(rule, ..)| rule), chosen.iter().find(|it| it.key == key));
                let kinds = choice.map(|it| Vec::from_iter(it.kinds.split_whitespace()));
                json!({"key": key, "value": value, "rule": rule.map(|it| &it.name), "selfService": rule.is_some_and(|it| it.self_service), "kinds": kinds})
            });
            let rules = settings.rules.iter().filter(|rule| rule.from == from && !rule.suspend).flat_map(|rule| &rule.entries);
            let offered = BTreeSet::from_iter(rules.filter_map(|it| it.source_key(it.key.as_str())).filter(|it| it.0 == Field::Labels).map(|it| it.1));
            json!({"labels": Value::from_iter(labels), "offered": offered, "kinds": Vec::from_iter(survey.kinds.served.iter().map(|it| &it.kind))})
        });
        Ok(Json(json!({"explanation": explain(&survey.session, &item, Role::Stored).await, "source": source})))
    })
    .await
}

pub async fn preview(State(console): Shared, Json(draft): Json<Draft>) -> Answer {
    apart(async move || {
        let (_, survey) = console.cluster(&draft.object.cluster)?;
        let (item, text) = read(&survey, &draft.object).await?;
        let planned = draft.change.plan(&survey.session, &survey.kinds, item.clone(), &text).await?;
        let effects = json!([{"cluster": draft.object.cluster, "effect": planned.effect}]);
        Ok(Json(json!({"version": version_of(&item), "writes": planned.lines(), "warnings": planned.warnings, "obstacles": [], "effects": effects})))
    })
    .await
}

pub async fn save(State(console): Shared, Json(draft): Json<Draft>) -> Answer {
    console.may_write()?;
    apart(async move || {
        let (_, survey) = console.cluster(&draft.object.cluster)?;
        let (item, text) = read(&survey, &draft.object).await?;
        if version_of(&item) != draft.version {
            return Err(Refusal(
                StatusCode::CONFLICT,
                format!("somebody has changed the labels of {} meanwhile", item.key),
            ));
        }
        let planned = draft.change.plan(&survey.session, &survey.kinds, item, &text).await?;
        planned.write(&survey.session).await?;
        // Where a kind cannot be listed, a change could cut a Pod off unseen.
        if survey.report.complete
            && !survey.session.policy.only_monitors
            && survey.session.policy.may_write().is_ok()
        {
            tokio::spawn(sync(survey.session.clone(), planned.affected));
        }
        Ok(Json(json!({})))
    })
    .await
}

/// What fails here stays on show as drift.
async fn sync(session: Session, mut items: Vec<Arc<Item>>) {
    items.sort_by_cached_key(|item| session.cache.store().stage(item));
    for _ in 0..2 {
        let mut is_undone = false;
        for item in &items {
            is_undone |= matches!(
                write::bring_up_to_date(&session, &item.key, Role::Stored).await,
                Written::Overridden | Written::Contradicted(_)
            );
        }
        if !is_undone {
            return;
        }
        tokio::time::sleep(ADMISSION_CACHE).await;
    }
}

/// The controller's Events about a rule's objects and about the policy, the newest first.
pub async fn events(State(console): Shared, Query(filter): Query<Filter>) -> Answer {
    let (_, survey) = console.cluster(&filter.cluster)?;
    let groups = survey.report.groups.iter().filter(|group| filter.keeps(group));
    let objects: HashSet<[&str; 3]> = groups
        .flat_map(|it| {
            it.names.iter().map(|name| [&*it.resource.kind, &*it.workload.namespace, &**name])
        })
        .collect();
    let path = Resource::new("v1", "Event", "events", true)
        .path(survey.kinds.scope.namespace.as_deref(), None);
    let (ours, mut events) = (
        Collection {
            path,
            label_selector: None,
            field_selector: Some(format!("reportingComponent={FIELD_MANAGER}")),
        },
        Vec::new(),
    );
    let listed = survey.session.api()?.list(&ours, |json| {
        let event: Value = serde_json::from_str(json.text()).unwrap_or_default();
        let about @ [kind, namespace, name] = ["kind", "namespace", "name"].map(|key| event["involvedObject"][key].as_str().unwrap_or_default());
        if objects.contains(&about) || event["reason"] == "InvalidSettings" {
            events.push(json!({"time": event["eventTime"], "reason": event["reason"], "message": event["message"], "object": format!("{kind} {namespace}/{name}")}));
        }
    });
    listed.await?;
    events.sort_by(|a, b| b["time"].as_str().cmp(&a["time"].as_str()));
    events.truncate(MOST_EVENTS);
    Ok(Json(events.into()))
}

/// What a rule's form offers: the keys, the namespaces and the kinds that exist.
pub async fn options(State(console): Shared, Query(filter): Query<Filter>) -> Answer {
    apart(async move || {
        let (_, survey) = console.cluster(&filter.cluster)?;
        let (session, api) = (&survey.session, survey.session.api()?);
        let mut keys = BTreeMap::<String, BTreeMap<&str, BTreeSet<String>>>::new();
        let mut offer = |item: &Item| {
            let Some(from) = source_of(item, &session.policy.settings) else { return };
            for field in Field::BOTH {
                let known = keys
                    .entry(format!("{from:?}").to_lowercase())
                    .or_default()
                    .entry(field.plural())
                    .or_default();
                let room = MOST_OFFERED_KEYS.saturating_sub(known.len());
                known.extend(
                    item.object()
                        .metadata()
                        .map(field)
                        .iter()
                        .map(|(key, _)| key.to_owned())
                        .filter(|key| !key.starts_with("label-propagator/"))
                        .take(room),
                );
            }
        };
        session.cache.store().all().for_each(|item| offer(item));
        // Nodes are watched only while a rule copies from them. A few tell which keys they have.
        let nodes = api
            .get_value(&format!("{}?limit=20", Resource::nodes().path(None, None)))
            .await
            .unwrap_or_default();
        for node in nodes["items"].as_array().into_iter().flatten() {
            session
                .cache
                .read_body(node.to_string().as_bytes(), &Arc::new(Resource::nodes()))
                .iter()
                .for_each(|item| offer(item));
        }
        let kinds = discovery::all(api).await?.into_iter().filter(|it| {
            it.is_stored
                && (it.resource.is_namespaced || it.resource.group_kind.takes_only_constants())
        });
        let name = |kind: &GroupKind<'_>| {
            if propagator_admission::kinds::is_operators_group(&kind.group) {
                format!("{}/{}", kind.group, kind.name)
            } else {
                kind.name.to_string()
            }
        };
        let kinds = BTreeSet::from_iter(kinds.map(|it| name(&it.resource.group_kind)));
        let namespaces = Vec::from_iter(
            session
                .cache
                .store()
                .of_kind(GroupKind::of("v1", "Namespace"), None)
                .map(|it| it.key.name.clone()),
        );
        Ok(Json(json!({"keys": keys, "kinds": kinds, "namespaces": namespaces})))
    })
    .await
}
