//! Explains one object, as the API server has it now.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use axum::Json;
use axum::body::Bytes;
use axum::extract::{Query, State};
use propagator_admission::Field;
use propagator_admission::text::near;
use propagator_kubernetes::api::{Resource, discovery};
use propagator_kubernetes::store::Item;
use propagator_labels::Settings;
use propagator_labels::self_service::{ANNOTATION, choices};
use propagator_operations::relabel::Origin;
use propagator_operations::{Role, explanation};
use serde::Deserialize;

use crate::blocking::on_own_thread;
use crate::console::Console;
use crate::refusal::Answer;
use crate::replies::{Explained, SourceLabel, SourceView, hide_the_record};
use crate::survey::Survey;

#[derive(Deserialize)]
pub struct ObjectName {
    pub cluster: String,
    /// The kind as kubectl takes it, such as `Deployment.apps`.
    r#type: String,
    #[serde(default)]
    namespace: String,
    name: String,
}

impl ObjectName {
    /// Reads the object from the API server, and returns it with the text that was sent.
    pub async fn fetch(&self, survey: &Survey) -> anyhow::Result<(Arc<Item>, Bytes)> {
        let session = survey.session();
        let resource = self.resource(survey).await?;
        let path = resource.path(Some(&self.namespace), Some(&self.name));
        let text = session.api()?.get(&path).await?;
        let item = session.cache.read_body(&text, &resource)?;
        Ok((item, text))
    }

    async fn resource(&self, survey: &Survey) -> anyhow::Result<Arc<Resource>> {
        let (kind, group) = self.r#type.split_once('.').unwrap_or((&self.r#type, ""));
        let mut watched = survey.kinds.served.iter().chain(&survey.kinds.consulted);
        if let Some(resource) = watched.find(|resource| resource.group_kind.is(group, kind)) {
            return Ok(resource.clone());
        }
        let discovered = discovery::named(survey.session().api()?, &self.r#type).await?;
        Ok(Arc::new(discovered))
    }
}

pub async fn explain(
    State(console): State<Arc<Console>>,
    Query(name): Query<ObjectName>,
) -> Answer<Explained> {
    on_own_thread(async move || {
        let (_, survey) = console.surveyed(&name.cluster)?;
        let (item, _) = name.fetch(&survey).await?;
        let mut explanation = explanation::explain(survey.session(), &item, Role::Stored).await;
        for key in &mut explanation.keys {
            hide_the_record(&mut key.findings);
        }
        Ok(Json(Explained { explanation, source: source_view(&survey, &item) }))
    })
    .await?
}

fn source_view(survey: &Survey, item: &Item) -> Option<SourceView> {
    let settings = &survey.session().policy.settings;
    let origin = Origin::of(survey.session(), item)?;
    let mut labels = labels_of(item, &origin, settings);
    let mut offered = copied_labels(&origin, settings);
    let mut allowed = BTreeMap::new();
    for governed in settings.namespace_labels.iter().filter(|_| item.key.kind.is("", "Namespace")) {
        let choices = governed.choices(&settings.tables);
        let is_refused = |label: &&mut SourceLabel| {
            label.key == governed.key && !governed.allows(&label.value, &settings.tables)
        };
        if let Some(label) = labels.iter_mut().find(is_refused) {
            let candidates: Vec<&str> = choices.iter().map(String::as_str).collect();
            label.nearest = near(&label.value, &candidates).map(str::to_owned);
        }
        offered.insert(governed.key.clone());
        allowed.insert(governed.key.clone(), choices);
    }
    Some(SourceView {
        labels,
        offered,
        allowed,
        kinds: survey.kinds.served.iter().map(|resource| resource.kind.clone()).collect(),
    })
}

fn labels_of(item: &Item, origin: &Origin, settings: &Settings) -> Vec<SourceLabel> {
    let object = item.object();
    let annotation = object.metadata().annotations.get(ANNOTATION).unwrap_or_default();
    // A malformed annotation chooses nothing.
    let chosen = choices(annotation).unwrap_or_default();
    let mut labels = Vec::new();
    for (key, value) in object.metadata().labels.iter() {
        let rule = origin.carrier(settings, key).map(|(rule, ..)| rule);
        let choice = chosen.iter().find(|choice| choice.key == key);
        let kinds = choice.map(|choice| choice.kinds.split_whitespace());
        labels.push(SourceLabel {
            key: key.to_owned(),
            value: value.to_owned(),
            nearest: None,
            rule: rule.map(|rule| rule.name.clone()),
            self_service: rule.is_some_and(|rule| rule.self_service),
            kinds: kinds.map(|kinds| kinds.map(str::to_owned).collect()),
        });
    }
    labels
}

/// Returns the keys of the labels that active rules copy from such a source.
fn copied_labels(origin: &Origin, settings: &Settings) -> BTreeSet<String> {
    let active = settings
        .rules
        .iter()
        .filter(|rule| rule.from == origin.from && rule.is_active() && origin.is_reached_by(rule));
    let mut keys = BTreeSet::new();
    for entry in active.flat_map(|rule| &rule.entries) {
        if let Some((Field::Labels, key)) = entry.source_key(entry.key.as_str()) {
            keys.insert(key.to_owned());
        }
    }
    keys
}
