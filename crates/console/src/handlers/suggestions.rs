//! What a rule's form offers: the keys, the kinds and the namespaces that exist.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use axum::Json;
use axum::extract::{Query, State};
use propagator_admission::kinds::is_operators_group;
use propagator_admission::{Field, GroupKind};
use propagator_kubernetes::api::{Api, ApiError, Resource, discovery};
use propagator_kubernetes::store::Item;
use propagator_labels::Settings;
use propagator_labels::settings::Source;
use propagator_operations::Session;
use propagator_operations::relabel::source_of;
use propagator_operations::sources::existing_keys;
use serde::Deserialize;

use crate::blocking::on_own_thread;
use crate::console::Console;
use crate::refusal::Answer;
use crate::replies::Suggestions;

/// The form offers so many labels, and as many annotations, for each sort of source.
const MOST_KEYS: usize = 500;
const SAMPLED_NODES: usize = 20;

#[derive(Deserialize)]
pub struct Asked {
    #[serde(default)]
    cluster: String,
}

pub async fn list(
    State(console): State<Arc<Console>>,
    Query(asked): Query<Asked>,
) -> Answer<Suggestions> {
    let (_, survey) = console.surveyed(&asked.cluster)?;
    let suggestions = on_own_thread(async move || suggest(survey.session()).await).await?;
    Ok(Json(suggestions?))
}

async fn suggest(session: &Session) -> Result<Suggestions, ApiError> {
    let kinds = kinds_to_match(session.api()?).await?;
    // A user who may not list Nodes still gets every other suggestion.
    let nodes = sample_nodes(session).await.unwrap_or_default();

    let store = session.cache.store();
    let namespaces = store.of_kind(GroupKind::of("v1", "Namespace"), None);
    let namespaces = namespaces.map(|namespace| namespace.key.name.clone()).collect();
    let settings = &session.policy.settings;
    let tables = settings.tables.iter().map(|table| table.name.clone()).collect();
    let mut suggestions = Suggestions { keys: BTreeMap::new(), kinds, namespaces, tables };
    for item in store.all().chain(&nodes) {
        add_keys(&mut suggestions, item, settings);
    }
    for (name, source) in
        [("table", Source::Table), ("cluster", Source::Cluster), ("parent", Source::Parent)]
    {
        let by_field = suggestions.keys.entry(name.to_owned()).or_default();
        for field in Field::BOTH {
            let keys = existing_keys(&store, settings, source, field);
            by_field.insert(field.plural(), keys.into_iter().take(MOST_KEYS).collect());
        }
    }
    Ok(suggestions)
}

/// Adds the keys of `item`, if it is a source.
fn add_keys(suggestions: &mut Suggestions, item: &Item, settings: &Settings) {
    let Some(source) = source_of(item, settings) else { return };
    let by_field = suggestions.keys.entry(format!("{source:?}").to_lowercase()).or_default();
    let object = item.object();
    for field in Field::BOTH {
        let known = by_field.entry(field.plural()).or_default();
        for (key, _) in object.metadata().map(field).iter() {
            if known.len() < MOST_KEYS && !key.starts_with("label-propagator/") {
                known.insert(key.to_owned());
            }
        }
    }
}

/// Nodes are watched only while a rule copies from them. A few of them tell which keys they have.
async fn sample_nodes(session: &Session) -> anyhow::Result<Vec<Arc<Item>>> {
    let resource = Arc::new(Resource::nodes());
    let path = format!("{}?limit={SAMPLED_NODES}", resource.path(None, None));
    let list = session.api()?.get_value(&path).await?;
    let mut nodes = Vec::new();
    for node in list["items"].as_array().into_iter().flatten() {
        nodes.push(session.cache.read_body(node.to_string().as_bytes(), &resource)?);
    }
    Ok(nodes)
}

/// Returns the kinds that a rule can write to, as `match.kinds` spells them.
async fn kinds_to_match(api: &Api) -> Result<BTreeSet<String>, ApiError> {
    let mut names = BTreeSet::new();
    for discovered in discovery::all(api).await? {
        let kind = &discovered.resource.group_kind;
        let can_be_served = discovered.resource.is_namespaced || kind.is_namespace_or_node();
        if !discovered.is_stored || !can_be_served {
            continue;
        }
        if is_operators_group(&kind.group) {
            names.insert(format!("{}/{}", kind.group, kind.name));
        } else {
            names.insert(kind.name.to_string());
        }
    }
    Ok(names)
}
