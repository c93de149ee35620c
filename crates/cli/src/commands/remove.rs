//! Backing out is a sync under settings that want nothing and prune, so every guard holds.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use anyhow::{Context, anyhow};
use propagator_admission::{Field, KeyChange, Place, PlaceId};
use propagator_kubernetes::api::Resource;
use propagator_kubernetes::store::Item;
use propagator_kubernetes::{Loaded, as_json};
use propagator_labels::{Settings, recorded_keys};
use propagator_operations::{Policy, Session, installation, write};
use serde_json::{Value, json};

use super::Exit;
use super::sync::{
    Run, {self},
};
use crate::arguments::Remove;
use crate::fleet::Fleet;

/// No source has it.
const NO_KEY: &str = "label-propagator/none";
const ADVICE: &str = "An active policy puts the keys back: delete it first";

pub async fn run(arguments: Remove) -> anyhow::Result<Exit> {
    let common = &arguments.sync.common;
    let fleet = Fleet::with_default(common, removal(&arguments, &Value::Null, &[])?)?;
    sync::on_each(fleet, &arguments.sync, async |run| {
        let (given, api) = (run.session.policy.written.clone(), run.session.api()?.clone());
        for policy in installation::label_policies(&api)
            .await
            .unwrap_or_default()
            .iter()
            .filter(|it| !it.only_monitors)
        {
            run.note(&format!(
                "warning: ClusterAdmissionPolicy {} is there. {ADVICE}",
                policy.manifest["metadata"]["name"]
            ));
        }
        let mut load = async |custom_kinds: &[Value]| {
            let session = Session::new(
                Some(api.clone()),
                Arc::new(removal(&arguments, &given, custom_kinds)?),
            );
            run.session = Session { protects_dependents: !arguments.sync.force, ..session };
            let scope =
                propagator_kubernetes::Scope { includes_finished: true, ..common.scope(&api) };
            let loaded = run
                .session
                .load(run.session.kinds(&scope).await?, common.concurrency.into())
                .await?;
            anyhow::Ok((unknown_templates(&run.session, &loaded).await?, loaded))
        };
        let loaded = match load(&[]).await? {
            (found, loaded) if found.is_empty() => loaded,
            (found, _) => load(&found).await?.1,
        };
        let replica_sets = Vec::from_iter(
            loaded.targets.iter().filter(|it| it.key.kind.is("apps", "ReplicaSet")).cloned(),
        );
        run.write(loaded, ADVICE).await?;
        for set in replica_sets.iter().filter(|_| !arguments.sync.dry_run.is_on()) {
            if let Err(error) = remove_copies(run, set, &arguments.keys).await {
                run.fail(&set.key, &format!("{error:#}"));
            }
        }
        Ok(())
    })
    .await
}

/// Of the `given` settings, only the record's name and the custom kinds count.
fn removal(arguments: &Remove, given: &Value, found_kinds: &[Value]) -> anyhow::Result<Policy> {
    let entries = |source: &str| {
        Value::from_iter(arguments.keys.iter().map(|key| json!({"key": key, source: NO_KEY})))
    };
    let rule = match arguments.keys.is_empty() {
        true => json!({"name": "remove", "labels": [NO_KEY]}),
        false => {
            json!({"name": "remove", "labels": entries("fromLabel"), "annotations": entries("fromAnnotation"), "onMissing": "remove"})
        }
    };
    let record = arguments.record_annotation.as_deref().or(given["recordAnnotation"].as_str());
    let kinds = Value::from_iter(
        given["customKinds"].as_array().into_iter().flatten().chain(found_kinds).cloned(),
    );
    let written =
        json!({"prune": true, "recordAnnotation": record, "customKinds": kinds, "rules": [rule]});
    let mut settings = as_json(&written, Settings::validate)?.map_err(|error| {
        match error.path.split(['[', '.']).next() {
            Some("rules") if arguments.keys.iter().any(|key| key.contains('*')) => {
                anyhow!("--key takes exact keys, not patterns")
            }
            Some("rules") => anyhow!("--key: {}", error.problem),
            Some("recordAnnotation") => anyhow!("--record-annotation: {}", error.problem),
            _ => anyhow!("{error}. Pass the settings that were in force"),
        }
    })?;
    settings.options.remembers_removed = false;
    Ok(Policy::for_every_kind(settings))
}

/// Entries for `customKinds` that lead to the places which records name, and the settings do not.
async fn unknown_templates(session: &Session, loaded: &Loaded) -> anyhow::Result<Vec<Value>> {
    let (settings, mut kinds) =
        (&session.policy.settings, BTreeMap::<&Resource, BTreeMap<String, &str>>::new());
    let is_unknown = |item: &&Arc<Item>| {
        item.key.kind.built_in().is_none() && settings.custom_kind(&item.key.kind).is_none()
    };
    for item in loaded.targets.iter().filter(is_unknown) {
        let places = BTreeSet::from_iter(
            recorded_keys(&item.object(), &settings.options).into_iter().map(|(place, ..)| place),
        );
        for place in
            places.iter().filter(|place| *place != Place::OWN && item.packed.controller().is_none())
        {
            let segments =
                Vec::from_iter(place.split(['.', '[']).map(|it| it.trim_end_matches(']')));
            let path = String::from_iter(
                place
                    .split_inclusive(['[', ']'])
                    .map(|it| if it.ends_with(']') { "*]" } else { it }),
            );
            if kinds.get(&*item.resource).is_some_and(|paths| paths.contains_key(&path)) {
                continue;
            }
            let object = session
                .api()?
                .get_value(&item.path())
                .await
                .with_context(|| format!("cannot read {}", item.key))?;
            let Some(found) = object.pointer(&format!("/{}", segments.join("/"))) else { continue };
            let shape = match () {
                () if found["metadata"].is_object() => "templates",
                () if found["labels"].is_object() || found["annotations"].is_object() => "metadata",
                () => "labelMaps",
            };
            kinds.entry(&item.resource).or_default().insert(path, shape);
        }
    }
    let entry = |(resource, paths): (&Resource, BTreeMap<String, &str>)| {
        let of = |shape: &str| {
            Vec::from_iter(paths.iter().filter(|(_, it)| **it == shape).map(|(path, _)| path))
        };
        json!({"group": resource.group_kind.group, "kind": resource.kind, "templates": of("templates"), "metadata": of("metadata"), "labelMaps": of("labelMaps")})
    };
    Ok(kinds.into_iter().map(entry).collect())
}

/// A Deployment copies its annotations to its ReplicaSets and never takes them back, but a rollback
/// would. `before` is the ReplicaSet with the record that it had.
async fn remove_copies(run: &Run<'_>, before: &Item, keys: &[String]) -> anyhow::Result<()> {
    let (session, options) = (&run.session, &run.session.policy.settings.options);
    let Some(deployment) = before
        .owner()
        .filter(|it| it.kind.is("apps", "Deployment"))
        .and_then(|it| session.item(&it))
    else {
        return Ok(());
    };
    let recorded = recorded_keys(&before.object(), options)
        .into_iter()
        .filter(|(place, field, _)| place == Place::OWN && *field == Field::Annotations);
    let ours = BTreeSet::from_iter(
        recorded
            .map(|(.., key)| key)
            .chain(keys.iter().cloned())
            .chain([options.record_annotation.clone()]),
    );
    let copied = before.object().metadata().annotations.clone();
    let original = deployment.object().metadata().annotations.clone();
    let copies = ours.iter().filter(|key| copied.get(key).is_some() && original.get(key).is_none());
    let changes = Vec::from_iter(copies.map(|key| KeyChange {
        place: PlaceId::OWN,
        field: Field::Annotations,
        key,
        value: None,
    }));
    if !changes.is_empty() {
        write::patch_metadata(session, before, &changes).await?;
    }
    Ok(())
}
