//! The answer to one list query, which a watch keeps up to date.

use std::collections::BTreeMap;

use futures::StreamExt;
use kube::api::{ApiResource, DynamicObject};
use kube::runtime::watcher::Event;
use kube::runtime::{WatchStreamExt, watcher};
use kube::{Api, ResourceExt};
use tokio::sync::watch;

use super::{Client, Watch, field_masks, runtime};
use crate::capabilities::ListResources;

/// Each object as JSON, by its namespace and name. The test host is built without optimisation, and
/// would take far longer than Kubewarden to encode thousands of objects for every request.
type Items = BTreeMap<(Option<String>, String), String>;

pub(super) struct Reflector {
    resource: ApiResource,
    items: watch::Receiver<Items>,
    _watch: Watch,
}

impl Reflector {
    /// Returns when the first list has arrived. Like Kubewarden it retries for ever, so a list that
    /// RBAC denies returns only once it is allowed.
    pub fn start(
        client: &Client,
        resource: &ApiResource,
        query: &ListResources,
    ) -> anyhow::Result<Self> {
        let api = match &query.namespace {
            Some(namespace) => Api::namespaced_with(client.for_watch()?, namespace, resource),
            None => Api::all_with(client.for_watch()?, resource),
        };
        let (sender, mut items) = watch::channel(Items::new());
        let watch = Watch(runtime().spawn(follow(api, query.clone(), sender)));
        runtime().block_on(items.changed())?;
        Ok(Self { resource: resource.clone(), items, _watch: watch })
    }

    pub fn list(&self) -> String {
        let ApiResource { api_version, kind, .. } = &self.resource;
        let items = self.items.borrow();
        let texts: Vec<&str> = items.values().map(String::as_str).collect();
        format!(
            r#"{{"apiVersion":"{api_version}","kind":"{kind}List","metadata":{{}},"items":[{}]}}"#,
            texts.join(",")
        )
    }
}

async fn follow(api: Api<DynamicObject>, query: ListResources, items: watch::Sender<Items>) {
    let config = watcher::Config {
        label_selector: query.label_selector,
        field_selector: query.field_selector,
        ..Default::default()
    };
    let masks: Vec<&str> = query.field_masks.iter().flatten().map(String::as_str).collect();
    let key = |object: &DynamicObject| (object.namespace(), object.name_any());
    let mut events = watcher(api, config).default_backoff().boxed();
    let mut listed = Items::new();
    while let Some(event) = events.next().await {
        match event {
            Ok(Event::Init) => listed.clear(),
            Ok(Event::InitApply(object)) => {
                listed.insert(key(&object), as_kept(object, &masks));
            }
            Ok(Event::InitDone) => {
                items.send_replace(std::mem::take(&mut listed));
            }
            Ok(Event::Apply(object)) => items.send_modify(|items| {
                items.insert(key(&object), as_kept(object, &masks));
            }),
            Ok(Event::Delete(object)) => items.send_modify(|items| {
                items.remove(&key(&object));
            }),
            Err(error) => eprintln!("the watch on {} will be retried: {error}", query.kind),
        }
    }
}

/// Kubewarden empties the two bulkiest parts of the metadata, and masks only what lies outside it.
fn as_kept(mut object: DynamicObject, masks: &[&str]) -> String {
    object.managed_fields_mut().clear();
    object.annotations_mut().remove("kubectl.kubernetes.io/last-applied-configuration");
    field_masks::apply(&mut object.data, masks);
    serde_json::to_string(&object).expect("the object was read from JSON")
}
