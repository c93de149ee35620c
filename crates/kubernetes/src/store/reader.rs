//! Makes items of objects. An edited rule needs no new list, with one exception that saves much memory:
//! a long annotation, and any of a Pod's, is kept only if a rule reads or writes it.

use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::{Arc, OnceLock};

use propagator_admission::json::Json;
use propagator_admission::{GroupKind, Malformed, Object, Projection, Reads};
use propagator_packing::{Interner, Kept};

use super::item::Item;
use super::key::ObjectKey;
use super::selectors;
use crate::api::Resource;

const LONG_ANNOTATION: usize = 256;
/// Past so many keys for one kind, any of them is taken to be among them.
const MOST_DIGESTED_KEYS: usize = 1_000;

pub struct Reader {
    projection: Projection,
    settings: Arc<dyn Reads>,
    interner: Interner,
    /// The annotations of which some object has a digest, or nothing.
    digested: BTreeMap<Arc<GroupKind<'static>>, BTreeSet<String>>,
}

impl Reader {
    pub fn new(settings: Arc<dyn Reads>) -> Self {
        let projection = Projection::whole(settings.projection().custom_kinds.clone());
        Self { projection, settings, interner: Interner::default(), digested: BTreeMap::new() }
    }

    /// Whether the objects of `kind` that were read so far hold all that `settings` need.
    pub fn suffices_for(&self, settings: &dyn Reads, kind: &GroupKind<'static>) -> bool {
        let digested = self.digested.get(kind);
        self.projection.custom_kind(kind) == settings.projection().custom_kind(kind)
            && digested.is_none_or(|keys| {
                keys.len() < MOST_DIGESTED_KEYS
                    && !keys.iter().any(|key| settings.reads_annotation(key))
            })
    }

    /// The kinds for which it does not suffice have to be read again.
    pub fn switch_to(&mut self, settings: Arc<dyn Reads>) {
        let stale = Vec::from_iter(
            self.digested.keys().filter(|kind| !self.suffices_for(&*settings, kind)).cloned(),
        );
        self.digested.retain(|kind, _| !stale.contains(kind));
        (self.projection, self.settings) =
            (Projection::whole(settings.projection().custom_kinds.clone()), settings);
    }

    /// `namespace` stands in where the object names none.
    pub fn read(
        &mut self,
        json: Json<'_>,
        resource: &Arc<Resource>,
        namespace: Option<&str>,
    ) -> Result<Item, Malformed> {
        let object = Object::from_json(
            json,
            GroupKind::of(&resource.api_version, &resource.kind),
            &self.projection,
        )?;
        let [metadata, spec, status] = json.pick(["metadata", "spec", "status"]);
        let [own_namespace, version] = metadata
            .map_or([None; 2], |it| it.pick(["namespace", "resourceVersion"]))
            .map(|it| it?.as_str());
        let namespace = own_namespace
            .as_deref()
            .filter(|name| !name.is_empty())
            .or(namespace)
            .filter(|_| resource.is_namespaced);
        let record = object
            .metadata()
            .annotations
            .get(self.settings.record_annotation())
            .unwrap_or_default();
        // The record is JSON, so each key that it lists or remembers stands between quotes.
        let recorded = LazyCell::new(|| record.split('"').collect::<HashSet<_>>());
        let packed = self.interner.pack(&object, &mut |key, value| {
            let is_kept = (value.len() <= LONG_ANNOTATION && !object.is_pod())
                || self.settings.reads_annotation(key)
                || (!record.is_empty() && recorded.contains(key));
            if !is_kept {
                let digested = self.digested.entry(resource.group_kind.clone()).or_default();
                if digested.len() < MOST_DIGESTED_KEYS && !digested.contains(key) {
                    digested.insert(key.to_owned());
                }
            }
            match is_kept {
                true => Kept::Whole,
                // Network plugins give each Pod some of its own, and a Pod is nobody's source.
                false if object.is_pod() => Kept::Nothing,
                false => Kept::Digest,
            }
        });
        Ok(Item {
            key: ObjectKey {
                namespace: self.interner.text(namespace.unwrap_or_default()),
                kind: resource.group_kind.clone(),
                name: Arc::from(&*object.name),
            },
            resource: resource.clone(),
            packed,
            resource_version: version.unwrap_or_default().into(),
            is_finished: status.is_some_and(|status| is_finished(&object.kind, spec, status)),
            pod_selectors: spec.map(|spec| selectors::of(&object, spec)).unwrap_or_default().into(),
            unpacked: OnceLock::new(),
        })
    }
}

fn is_finished(kind: &GroupKind<'_>, spec: Option<Json<'_>>, status: Json<'_>) -> bool {
    let says = |json: Json<'_>, key, words: &[&str]| {
        json.get(key).and_then(Json::as_str).is_some_and(|word| words.contains(&&*word))
    };
    let replicas = |json: Option<Json<'_>>| json?.get("replicas")?.as_i64();
    match kind.built_in().map(|row| row.name) {
        Some("Pod") => says(status, "phase", &["Succeeded", "Failed"]),
        Some("Job") => {
            let mut conditions = status.get("conditions").into_iter().flat_map(Json::items);
            conditions.any(|it| {
                says(it, "type", &["Complete", "Failed"]) && says(it, "status", &["True"])
            })
        }
        Some("ReplicaSet") => replicas(spec) == Some(0) && replicas(Some(status)).unwrap_or(0) == 0,
        _ => false,
    }
}
