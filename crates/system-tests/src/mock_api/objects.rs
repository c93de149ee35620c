//! What the mock holds, and how it answers when no fault is scripted.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender, channel};

use serde_json::{Value, json};

use super::{Call, Reply, refusal};

/// A resource, a namespace and a name.
type Key = (String, String, String);

/// Objects are kept as text: 150,000 trees would take several GiB.
#[derive(Default)]
pub struct Objects {
    texts: BTreeMap<Key, Arc<str>>,
    version: u64,
    /// Each event since the first list, so that a watch can begin at a list's version.
    history: Option<Vec<(u64, String, Arc<str>)>>,
    oldest_version: u64,
    watchers: Vec<(String, Sender<Arc<str>>)>,
    /// In place of the one that a client asks for.
    pub page_size: Option<usize>,
}

/// Discovery, in which the plugin finds nothing but Pods. It knows the other usual kinds by itself.
fn core_group() -> Value {
    let pods = json!({"resource": "pods", "responseKind": {"kind": "Pod"}, "scope": "Namespaced"});
    json!({"items": [{"versions": [{"version": "v1", "resources": [pods]}]}]})
}

fn key_of(object: &Value) -> Key {
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let resource = format!("{}s", text(&object["kind"]).to_lowercase())
        .replace("ys", "ies")
        .replace("sss", "sses");
    (resource, text(&object["metadata"]["namespace"]), text(&object["metadata"]["name"]))
}

impl Objects {
    /// Creates or replaces an object, with a new version.
    pub fn put(&mut self, mut object: Value) -> Arc<str> {
        self.version += 1;
        object["metadata"]["resourceVersion"] = self.version.to_string().into();
        let (key, text) = (key_of(&object), Arc::<str>::from(object.to_string()));
        self.announce(&key.0, "MODIFIED", &text);
        self.texts.insert(key, text.clone());
        text
    }

    /// `path` is `resource/namespace/name`, with an empty namespace for a cluster-wide object.
    pub fn get(&self, path: &str) -> Option<Value> {
        serde_json::from_str(self.texts.get(&parse(path))?).ok()
    }

    pub fn merge(&mut self, path: &str, patch: &Value) {
        let mut object = self.get(path).unwrap();
        json_patch::merge(&mut object, patch);
        self.put(object);
    }

    pub fn remove(&mut self, path: &str) {
        let key = parse(path);
        if let Some(text) = self.texts.remove(&key) {
            self.version += 1;
            self.announce(&key.0, "DELETED", &text);
        }
    }

    /// An empty `namespace` stands for all.
    pub fn list(&self, resource: &str, namespace: &str) -> Vec<Value> {
        let is_wanted =
            |key: &Key| key.0 == resource && (namespace.is_empty() || key.1 == namespace);
        self.texts
            .iter()
            .filter(|(key, _)| is_wanted(key))
            .map(|(_, text)| serde_json::from_str(text).unwrap())
            .collect()
    }

    /// Ends every watch as a compaction does, so that its client has to list again.
    pub fn expire_watches(&mut self) {
        self.version += 1;
        (self.oldest_version, self.history) = (self.version, None);
        self.watchers.clear();
    }

    /// Counts resources and not watches, because one that was renewed stays until its next event.
    pub fn watched_resources(&self) -> usize {
        let resources: BTreeSet<_> = self.watchers.iter().map(|(resource, _)| resource).collect();
        resources.len()
    }

    fn announce(&mut self, resource: &str, kind: &str, object: &str) {
        let Some(history) = &mut self.history else { return };
        let event = Arc::<str>::from(format!("{{\"type\":\"{kind}\",\"object\":{object}}}\n"));
        self.watchers.retain(|(watched, watcher)| {
            watched != resource || watcher.send(event.clone()).is_ok()
        });
        history.push((self.version, resource.to_owned(), event));
    }

    pub(super) fn answer(&mut self, call: &Call) -> Option<Reply> {
        let path = call.url.split('?').next()?;
        let segments: Vec<_> =
            path.split('/').skip_while(|segment| *segment != "v1").skip(1).collect();
        let (namespace, resource, name) = match segments[..] {
            ["namespaces", namespace, resource] => (namespace, resource, None),
            ["namespaces", namespace, resource, name] => (namespace, resource, Some(name)),
            [resource] => ("", resource, None),
            [resource, name] => ("", resource, Some(name)),
            _ => return Some(Reply::Status(200, core_group())),
        };
        let path = format!(
            "{resource}/{namespace}/{}",
            name.or(call.body["metadata"]["name"].as_str()).unwrap_or_default()
        );
        let object = match (call.method.as_str(), name, self.get(&path)) {
            ("GET", None, _) if call.parameter("watch").is_some() => {
                return self.watch(resource, call.parameter("resourceVersion")?.parse().ok()?);
            }
            ("GET", None, _) => return self.page(resource, namespace, call),
            ("POST", ..) if call.parameter("dryRun").is_some() => {
                return Some(Reply::Status(201, call.body.clone()));
            }
            ("POST", _, Some(_)) => return refusal(409, "already exists"),
            ("POST", ..) => {
                let mut object = call.body.clone();
                (object["kind"], object["metadata"]["namespace"]) =
                    (resource.trim_end_matches('s').into(), namespace.into());
                object
            }
            (_, _, None) => return refusal(404, "not found"),
            ("GET", _, Some(object)) => return Some(Reply::Status(200, object)),
            (_, _, Some(object))
                if object["metadata"]["resourceVersion"]
                    != call.body["metadata"]["resourceVersion"] =>
            {
                return refusal(409, "the object has been modified");
            }
            (_, _, Some(mut object)) => {
                json_patch::merge(&mut object, &call.body);
                object
            }
        };
        Some(Reply::Text(self.put(object).to_string()))
    }

    fn page(&mut self, resource: &str, namespace: &str, call: &Call) -> Option<Reply> {
        self.history.get_or_insert_default();
        let after = call
            .parameter("continue")
            .map_or(format!("{namespace}/"), |token| token.replace("%2F", "/"));
        let size =
            self.page_size.or_else(|| call.parameter("limit")?.parse().ok()).unwrap_or(usize::MAX);
        let following = self
            .texts
            .range((Bound::Excluded(parse(&format!("{resource}/{after}"))), Bound::Unbounded));
        let mut rest = following.take_while(|(key, _)| {
            key.0 == resource && (namespace.is_empty() || key.1 == namespace)
        });
        let page = Vec::from_iter(rest.by_ref().take(size));
        let token = rest.next().and(page.last()).map(|(key, _)| format!("{}/{}", key.1, key.2));
        let metadata = json!({"continue": token, "resourceVersion": self.version.to_string()});
        let items = Vec::from_iter(page.iter().map(|(_, text)| &***text)).join(",");
        Some(Reply::Text(format!("{{\"metadata\":{metadata},\"items\":[{items}]}}")))
    }

    fn watch(&mut self, resource: &str, version: u64) -> Option<Reply> {
        if version < self.oldest_version {
            return refusal(410, "too old resource version");
        }
        let (sender, events): (_, Receiver<_>) = channel();
        for (_, _, event) in
            self.history.iter().flatten().filter(|(at, of, _)| *at > version && of == resource)
        {
            sender.send(event.clone()).ok()?;
        }
        self.watchers.push((resource.to_owned(), sender));
        Some(Reply::Stream(events))
    }
}

fn parse(path: &str) -> Key {
    let mut parts = path.splitn(3, '/').map(str::to_owned);
    std::array::from_fn(|_| parts.next().unwrap_or_default()).into()
}
