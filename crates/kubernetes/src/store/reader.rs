//! Makes items of objects. An edited rule needs no new list, with one exception that saves much memory:
//! a long annotation, and any of a Pod's, is kept only if a rule reads or writes it.

use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::{Arc, OnceLock};

use propagator_admission::json::Json;
use propagator_admission::{
    FIELD_MANAGER, GroupKind, Malformed, Object, PodSelector, Projection, Reads,
};
use propagator_packing::{Interner, Kept, PackedObject, Pool};

use super::item::{Extras, Item};
use super::key::{Address, ObjectKey};
use crate::api::Resource;
use crate::usage::Usage;

const LONG_ANNOTATION: usize = 256;
/// Past so many keys for one kind, any of them is taken to be among them.
const MOST_DIGESTED_KEYS: usize = 1_000;

pub struct Reader {
    projection: Projection,
    settings: Arc<dyn Reads>,
    interner: Interner,
    namespaces: Pool<str>,
    addresses: Pool<Address>,
    usages: Pool<Usage>,
    /// The annotations of which some object has a digest, or nothing.
    digested: BTreeMap<Arc<GroupKind<'static>>, BTreeSet<String>>,
}

impl Reader {
    pub fn new(settings: Arc<dyn Reads>) -> Self {
        let projection = projection_for(&*settings);
        Self {
            projection,
            settings,
            interner: Interner::default(),
            namespaces: Pool::default(),
            addresses: Pool::default(),
            usages: Pool::default(),
            digested: BTreeMap::new(),
        }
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
        let kinds = self.digested.keys();
        let stale: Vec<_> =
            kinds.filter(|kind| !self.suffices_for(&*settings, kind)).cloned().collect();
        self.digested.retain(|kind, _| !stale.contains(kind));
        self.projection = projection_for(&*settings);
        self.settings = settings;
    }

    /// `namespace` stands in where the object names none.
    pub fn read(
        &mut self,
        json: Json<'_>,
        resource: &Arc<Resource>,
        namespace: Option<&str>,
    ) -> Result<Item, Malformed> {
        let kind = GroupKind::of(&resource.api_version, &resource.kind);
        let object = Object::from_json(json, kind, &self.projection)?;
        let [metadata, spec, status] = json.pick(["metadata", "spec", "status"]);
        let [own_namespace, version, managed_fields] = metadata.map_or([None; 3], |metadata| {
            metadata.pick(["namespace", "resourceVersion", "managedFields"])
        });
        let own_namespace = own_namespace.and_then(Json::as_str).filter(|name| !name.is_empty());
        let namespace = own_namespace.as_deref().or(namespace).filter(|_| resource.is_namespaced);
        let namespace = self.namespaces.share(namespace.unwrap_or_default());
        let address =
            self.addresses.share(Address { namespace, kind: resource.group_kind.clone() });
        let key = ObjectKey { address, name: Arc::from(&*object.name) };
        let is_finished = status.is_some_and(|status| is_finished(&object.kind, spec, status));
        let usage = if is_finished { None } else { Usage::of(&object, spec, status) };
        let mut item = Item {
            key,
            resource: resource.clone(),
            packed: self.pack(&object, resource),
            resource_version: version.and_then(Json::as_str).unwrap_or_default().into(),
            is_finished,
            is_waiting: is_waiting(&object, spec, status),
            usage: usage.map(|usage| self.usages.share(usage)),
            holds_fields: managed_fields.is_some_and(holds_fields),
            extras: None,
        };
        let selectors =
            spec.map(|spec| PodSelector::all_of(&object.kind, spec, object.is_deleting));
        let pod_selectors: Box<[_]> = selectors.unwrap_or_default().into();
        if item.is_source() || !pod_selectors.is_empty() {
            item.extras = Some(Box::new(Extras { pod_selectors, unpacked: OnceLock::new() }));
        }
        Ok(item)
    }

    fn pack(&mut self, object: &Object<'_>, resource: &Resource) -> PackedObject {
        let record_key = self.settings.record_annotation();
        let records = || {
            object.places().iter().filter_map(|place| place.metadata.annotations.get(record_key))
        };
        // A record is JSON, so each key that it lists or remembers stands between quotes, or
        // before the bracket of a tag.
        let recorded = LazyCell::new(|| {
            records().flat_map(|record| record.split(['"', '[', '{'])).collect::<HashSet<_>>()
        });
        self.interner.pack(object, &mut |key, value| {
            let is_kept = (value.len() <= LONG_ANNOTATION && !object.is_pod())
                || self.settings.reads_annotation(key)
                || recorded.contains(key);
            if is_kept {
                return Kept::Whole;
            }
            let digested = self.digested.entry(resource.group_kind.clone()).or_default();
            if digested.len() < MOST_DIGESTED_KEYS && !digested.contains(key) {
                digested.insert(key.to_owned());
            }
            // Network plugins give each Pod some of its own, and a Pod is nobody's source.
            if object.is_pod() { Kept::Nothing } else { Kept::Digest }
        })
    }
}

/// Whether the text under `key` is one of `words`.
fn says(holder: Json<'_>, key: &str, words: &[&str]) -> bool {
    holder.get(key).and_then(Json::as_str).is_some_and(|word| words.contains(&&*word))
}

/// The settings may change, so this reads what any rule could need.
fn projection_for(settings: &dyn Reads) -> Projection {
    let Projection { unclaimed_keys, custom_kinds, .. } = settings.projection().clone();
    Projection { unclaimed_keys, ..Projection::whole(custom_kinds) }
}

fn holds_fields(managed_fields: Json<'_>) -> bool {
    let is_an_apply = |entry: Json<'_>| {
        says(entry, "operation", &["Apply"]) && entry.get("subresource").is_none()
    };
    let is_our_metadata = |entry: Json<'_>| {
        let has_metadata = |fields: Json<'_>| fields.get("f:metadata").is_some();
        says(entry, "manager", &[FIELD_MANAGER]) && entry.get("fieldsV1").is_some_and(has_metadata)
    };
    let is_anothers = |entry: &Json<'_>| !says(*entry, "manager", &[FIELD_MANAGER]);
    managed_fields.items().any(is_our_metadata)
        && managed_fields.items().filter(is_anothers).any(is_an_apply)
}

fn is_waiting(object: &Object<'_>, spec: Option<Json<'_>>, status: Option<Json<'_>>) -> bool {
    let is_pending = || status.is_some_and(|status| says(status, "phase", &["Pending"]));
    let is_gated = || spec.and_then(|spec| spec.get("schedulingGates")?.items().next()).is_some();
    object.is_pod() && object.node_name.is_none() && (is_pending() || is_gated())
}

fn is_finished(kind: &GroupKind<'_>, spec: Option<Json<'_>>, status: Json<'_>) -> bool {
    let replicas = |holder: Json<'_>| holder.get("replicas")?.as_i64();
    match kind.built_in().map(|row| row.name) {
        Some("Pod") => says(status, "phase", &["Succeeded", "Failed"]),
        Some("Job") => {
            let mut conditions = status.get("conditions").into_iter().flat_map(Json::items);
            conditions.any(|condition| {
                says(condition, "type", &["Complete", "Failed"])
                    && says(condition, "status", &["True"])
            })
        }
        Some("ReplicaSet") => {
            spec.and_then(replicas) == Some(0) && replicas(status).unwrap_or(0) == 0
        }
        _ => false,
    }
}
