//! Changes a source's labels, and its self-service annotation with them. `label` and the console do this.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Context, anyhow, bail, ensure};
use propagator_admission::text::Quoted;
use propagator_admission::{Field, KeyChange, LABEL_VALUE_SYNTAX, PlaceId, is_key, is_label_value};
use propagator_kubernetes::Kinds;
use propagator_kubernetes::store::Item;
use propagator_labels::Settings;
use propagator_labels::self_service::{ANNOTATION, choices};
use propagator_labels::settings::{Rule, Source};
use serde::Deserialize;

use crate::effect::Effect;
use crate::{Role, Session, write};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct Relabel {
    /// `None` removes a label.
    pub labels: BTreeMap<String, Option<String>>,
    /// The old key and the new.
    pub rename: Option<(String, String)>,
    pub keep_old: bool,
    /// The kinds that get the labels that are set; empty for all. `None` leaves an earlier choice.
    pub to: Option<Vec<String>>,
}

pub struct Planned {
    source: Arc<Item>,
    /// Ordered by field and key.
    changes: BTreeMap<(Field, String), Option<String>>,
    /// The objects that copy from the source.
    pub affected: Vec<Arc<Item>>,
    pub warnings: Vec<String>,
    pub effect: Effect,
}

/// What a rule's `from` calls such an object. `None` if nothing is ever copied from it.
pub fn source_of(item: &Item, settings: &Settings) -> Option<Source> {
    let is_workload = item.key.kind.built_in().is_some_and(|it| !it.owns.is_empty())
        || settings.custom_kind(&item.key.kind).is_some();
    let named =
        [("Namespace", Source::Namespace), ("Node", Source::Node), ("Service", Source::Service)];
    let named =
        named.into_iter().find(|(kind, _)| item.key.kind.is("", kind)).map(|(_, source)| source);
    named.or((is_workload && item.packed.controller().is_none()).then_some(Source::Owner))
}

/// The strongest rule that copies this label from such a source, and the key that it writes.
pub fn carrier<'s>(
    settings: &'s Settings,
    from: Source,
    key: &'s str,
) -> Option<(&'s Rule, Field, &'s str)> {
    let active = settings.rules.iter().filter(|rule| rule.from == from && !rule.suspend);
    active.flat_map(|rule| rule.entries.iter().map(move |entry| (rule, entry))).find_map(
        |(rule, entry)| {
            let written = if entry.covers(entry.field, key) { key } else { entry.key.as_str() };
            (entry.source_key(written) == Some((Field::Labels, key))).then_some((
                rule,
                entry.field,
                written,
            ))
        },
    )
}

impl Relabel {
    /// `text` is the source as the API server has sent it, and the store has to hold what is around it.
    pub async fn plan(
        &self,
        session: &Session,
        kinds: &Kinds,
        source: Arc<Item>,
        text: &[u8],
    ) -> anyhow::Result<Planned> {
        let settings = &*session.policy.settings;
        let from = source_of(&source, settings).with_context(|| {
            format!(
                "{} is no source: label a namespace, a top-most workload, a Node or a Service",
                source.key
            )
        })?;
        let (changes, warnings) = self.changes(settings, from, &source)?;
        let mut planned = Planned {
            source: source.clone(),
            changes,
            affected: Vec::new(),
            warnings,
            effect: Effect::default(),
        };
        let edited = write::edited(settings, &source, text, &planned.key_changes())?.to_string();
        let after = Session {
            draft: Some(session.cache.read_body(edited.as_bytes(), &source.resource)?),
            ..session.clone()
        };
        {
            let mut store = session.cache.store_mut();
            store.insert(source.clone());
            let (key, is_pod) = (&source.key, |it: &&Arc<Item>| it.key.is_pod());
            let below = match from {
                Source::Namespace => store.in_namespace(&key.name).collect(),
                Source::Node => store.on_node(&key.name).collect(),
                Source::Service => store.in_namespace(&key.namespace).filter(is_pod).collect(),
                Source::Owner => [vec![&source], store.owned_by(key)].concat(),
            };
            planned.affected =
                below.into_iter().filter(|it| kinds.targets(&store, it)).cloned().collect();
        }
        for ((_, key), _) in planned
            .changes
            .iter()
            .filter(|((field, _), value)| *field == Field::Labels && value.is_some())
        {
            refuse_if_overruled(&after, from, key, &planned.affected).await?;
        }
        let namespace = if from == Source::Namespace {
            Some(&*source.key.name)
        } else {
            source.key.namespace()
        };
        let scope = propagator_kubernetes::Scope {
            namespace: namespace.map(str::to_owned),
            ..Default::default()
        };
        planned.effect = Effect::of(session, &after, &planned.affected, &scope).await?;
        Ok(planned)
    }

    #[expect(clippy::type_complexity, reason = "they are two of Planned's fields")]
    fn changes(
        &self,
        settings: &Settings,
        from: Source,
        source: &Item,
    ) -> anyhow::Result<(BTreeMap<(Field, String), Option<String>>, Vec<String>)> {
        let (object, mut labels, mut warnings) = (source.object(), self.labels.clone(), Vec::new());
        let (current, annotation) =
            (&object.metadata().labels, object.metadata().annotations.get(ANNOTATION));
        let chosen = choices(annotation.unwrap_or_default()).with_context(|| {
            format!(
                "the annotation {ANNOTATION} of {} is malformed: correct or remove it first",
                source.key
            )
        })?;
        let mut chosen =
            Vec::from_iter(chosen.iter().map(|it| (it.key.to_owned(), it.kinds.to_owned())));
        let kinds_of = |chosen: &[(String, String)], key: &str| {
            chosen.iter().find(|(it, _)| it == key).map(|(_, kinds)| kinds.clone())
        };
        let mut inherited = None;
        if let Some((old, new)) = &self.rename {
            ensure!(old != new, "the old and the new name are the same");
            labels.insert(
                new.clone(),
                Some(
                    current
                        .get(old)
                        .with_context(|| format!("{} has no label {old}", source.key))?
                        .to_owned(),
                ),
            );
            labels.extend((!self.keep_old).then(|| (old.clone(), None)));
            inherited = kinds_of(&chosen, old);
        }
        ensure!(!labels.is_empty(), "give KEY=VALUE, KEY- or --rename OLD=NEW");
        for (key, value) in &labels {
            ensure!(is_key(Field::Labels, key), "{} cannot be a label's key", Quoted(key));
            let Some(value) = value else {
                warnings.extend(
                    current
                        .get(key)
                        .is_none()
                        .then(|| format!("{} has no label {key}", source.key)),
                );
                chosen.retain(|(it, _)| it != key);
                continue;
            };
            ensure!(
                is_label_value(value),
                "{} cannot be a label's value: use {LABEL_VALUE_SYNTAX}",
                Quoted(value)
            );
            warnings.extend(
                current
                    .get(key)
                    .filter(|old| old != value)
                    .map(|old| format!("this replaces {key}={old}")),
            );
            let from_word = format!("{from:?}").to_lowercase();
            let to_add = || {
                anyhow!(
                    "no rule would carry {key}. Add this one: {{name: {from_word}-self-service, from: {from_word}, selfService: true, labels: [{key}]}}"
                )
            };
            let (rule, ..) = carrier(settings, from, key).ok_or_else(to_add)?;
            let to = self.to.as_ref().map(|kinds| kinds.join(" "));
            if rule.self_service {
                let kinds =
                    to.or_else(|| kinds_of(&chosen, key)).or(inherited.clone()).unwrap_or_default();
                chosen.retain(|(it, _)| it != key);
                chosen.push((key.clone(), kinds));
            } else if to.is_some_and(|kinds| !kinds.is_empty()) {
                bail!(
                    "rule {} carries {key} to all that it matches. Only a rule with selfService: true lets you choose kinds",
                    rule.name
                );
            }
        }
        let parts = chosen.iter().map(|(key, kinds)| {
            if kinds.is_empty() { key.clone() } else { format!("{key}({kinds})") }
        });
        let text = Some(Vec::from_iter(parts).join(", ")).filter(|it| !it.is_empty());
        ensure!(
            text.as_deref().is_none_or(|it| choices(it).is_some_and(|it| it.len() == chosen.len())),
            "a kind is a name such as Deployment"
        );
        let mut changes = BTreeMap::from_iter(
            labels.into_iter().map(|(key, value)| ((Field::Labels, key), value)),
        );
        changes.extend(
            (text.as_deref() != annotation)
                .then(|| ((Field::Annotations, ANNOTATION.to_owned()), text)),
        );
        Ok((changes, warnings))
    }
}

/// A label that another rule's value would replace wherever it goes only misleads.
async fn refuse_if_overruled(
    after: &Session,
    from: Source,
    key: &str,
    affected: &[Arc<Item>],
) -> anyhow::Result<()> {
    let settings = &*after.policy.settings;
    let Some((carrier, field, written)) = carrier(settings, from, key) else { return Ok(()) };
    let stronger =
        settings.rules.iter().position(|rule| rule.name == carrier.name).unwrap_or_default();
    let mut winner = None;
    for replicas in after.replicas(affected) {
        let decision = after.assess(&replicas[0], Role::Stored).await.decision;
        for rule in decision
            .keys
            .iter()
            .filter(|it| it.field == field && it.key == written && it.wanted.is_some())
            .filter_map(|it| it.rule)
        {
            if rule == stronger {
                return Ok(());
            }
            winner = winner.or(Some(&settings.rules[rule]).filter(|_| rule < stronger));
        }
    }
    let has_constant = |rule: &&Rule| {
        !rule.suspend && rule.entries.iter().any(|it| it.is_constant() && it.covers(field, written))
    };
    match winner.or_else(|| {
        settings.rules[..stronger].iter().find(has_constant).filter(|_| affected.is_empty())
    }) {
        Some(rule) => bail!(
            "rule {} is stronger and writes {written}, so this label would have no effect",
            rule.name
        ),
        None => Ok(()),
    }
}

impl Planned {
    fn key_changes(&self) -> Vec<KeyChange<'_>> {
        self.changes
            .iter()
            .map(|((field, key), value)| KeyChange {
                place: PlaceId::OWN,
                field: *field,
                key,
                value: value.as_deref(),
            })
            .collect()
    }

    /// What is written on the source itself.
    pub fn lines(&self) -> Vec<String> {
        let line = |it: &KeyChange<'_>| {
            format!(
                "{} {}{}",
                it.field.singular(),
                it.key,
                it.value.map_or(" is removed".into(), |value| format!("={value}"))
            )
        };
        self.key_changes().iter().map(line).collect()
    }

    /// Fails with 409 if somebody has changed the source's labels or annotations since the plan was made.
    pub async fn write(
        &self,
        session: &Session,
    ) -> Result<(), propagator_kubernetes::api::ApiError> {
        // A workload's or a Node's status changes all the time, which is no conflict.
        session.refresh(&self.source.resource, &self.source.key).await?;
        let current = session
            .item(&self.source.key)
            .filter(|it| it.object().metadata() == self.source.object().metadata());
        write::patch(session, current.as_ref().unwrap_or(&self.source), &self.key_changes())
            .await
            .map(drop)
    }
}
