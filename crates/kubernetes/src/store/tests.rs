use propagator_admission::text::glob;
use propagator_admission::{Projection, Reads};
use propagator_documents::File;
use serde_json::Value;

use super::*;
use crate::api::Resource;
use crate::as_json;

fn yaml(text: &str) -> Value {
    File::parse("test", text.as_bytes()).unwrap().into_only().unwrap()
}

/// Settings that read the annotations which fit one pattern, and their record.
struct Reading(&'static str, Projection);

impl Reads for Reading {
    fn projection(&self) -> &Projection {
        &self.1
    }

    fn reads_annotation(&self, key: &str) -> bool {
        glob(self.0, key) || key == self.record_annotation()
    }

    fn record_annotation(&self) -> &str {
        "label-propagator/managed"
    }
}

fn reader() -> Reader {
    Reader::new(Arc::new(Reading("nothing", Projection::default())))
}

/// `kind` is such as `apps/v1 Deployment`.
fn read(reader: &mut Reader, kind: &str, fields: &str) -> Arc<Item> {
    let (api_version, kind) = kind.split_once(' ').unwrap();
    let resource = Arc::new(Resource::named(api_version, kind));
    let manifest = yaml(&format!("{{{fields}}}"));
    let item = as_json(&manifest, |json| reader.read(json, &resource, Some("shop"))).unwrap();
    Arc::new(item.unwrap())
}

fn put(store: &mut Store, kind: &str, fields: &str) -> Arc<Item> {
    let item = read(&mut reader(), kind, fields);
    store.insert(item.clone());
    item
}

/// Returns the metadata of an object whose `owner` is such as `apps/v1 Deployment web`.
fn owned(name: &str, owner: &str) -> String {
    let words: Vec<&str> = owner.split(' ').collect();
    let [api_version, kind, owner] = words[..] else { panic!("{owner} is not three words") };
    format!(
        "metadata: {{name: {name}, ownerReferences: [{{apiVersion: {api_version}, kind: {kind}, name: {owner}, controller: true}}]}}"
    )
}

fn names<'a>(items: impl IntoIterator<Item = &'a Arc<Item>>) -> Vec<&'a str> {
    items.into_iter().map(|item| &*item.key.name).collect()
}

#[test]
fn the_store_can_be_shared_between_threads() {
    let mut store = Store::default();
    let pod = put(&mut store, "v1 Pod", "metadata: {name: a}");
    std::thread::scope(|scope| {
        scope.spawn(|| assert!(store.get(&pod.key).is_ok()));
    });
    assert_eq!(store.get(&ObjectKey::of_namespace("shop")).err(), Some(NotCached));
}

#[test]
fn only_what_can_change_a_decision_is_a_change_and_an_older_version_is_ignored() {
    let mut store = Store::default();
    store.take_changes();
    let mut changes = |version, labels, phase| {
        let fields = format!(
            "metadata: {{name: a, resourceVersion: '{version}', labels: {labels}}}, spec: {{nodeName: one}}, status: {{phase: {phase}}}"
        );
        let key = put(&mut store, "v1 Pod", &fields).key.clone();
        (store.take_changes().len(), store.get(&key).unwrap().resource_version.to_string())
    };
    assert_eq!(changes(9, "{}", "Pending"), (1, "9".into()));
    assert_eq!(changes(11, "{}", "Running"), (0, "11".into()));
    assert_eq!(changes(10, "{a: b}", "Running"), (0, "11".into()));
    assert_eq!(changes(12, "{a: b}", "Running"), (1, "12".into()));
    assert_eq!(changes(13, "{a: b}", "Failed"), (1, "13".into()));
}

#[test]
fn the_indexes_follow_an_object_and_end_with_it() {
    let mut store = Store::default();
    let set = put(&mut store, "apps/v1 ReplicaSet", &owned("set", "apps/v1 Deployment web"));
    let web = set.owner().unwrap();
    put(
        &mut store,
        "v1 Pod",
        &(owned("pod", "apps/v1 ReplicaSet set") + ", spec: {nodeName: one}"),
    );
    assert_eq!(names(store.owned_by(&web)), ["set", "pod"]);
    assert_eq!(names(store.on_node("one")), ["pod"]);

    let orphan = put(&mut store, "v1 Pod", "metadata: {name: pod}, spec: {nodeName: two}");
    assert_eq!(names(store.owned_by(&web)), ["set"]);
    assert!(names(store.on_node("one")).is_empty());

    store.remove(&set.key);
    store.remove(&orphan.key);
    assert!(store.by_owner.is_empty() && store.by_node.is_empty());
}

#[test]
fn a_cycle_of_owners_ends() {
    let mut store = Store::default();
    put(&mut store, "v1 Pod", &owned("pod", "apps/v1 StatefulSet set"));
    put(&mut store, "apps/v1 StatefulSet", &owned("set", "z.io/v1 Shard shard"));
    put(&mut store, "z.io/v1 Shard", &owned("shard", "a.io/v1 Database db"));
    let looped = put(&mut store, "a.io/v1 Database", &owned("db", "z.io/v1 Shard shard"));
    assert_eq!(names(store.owned_by(&looped.key)), ["shard", "db", "set", "pod"]);
    assert_eq!(store.owners_of(&looped).count(), limits::OWNER_CHAIN);
}

#[test]
fn a_pod_is_compared_only_with_the_selectors_that_can_concern_it() {
    let mut store = Store::default();
    put(
        &mut store,
        "v1 Namespace",
        "metadata: {name: shop, labels: {tier: gold, kubernetes.io/metadata.name: shop}}",
    );
    let mut peer = |name: &str, namespaces: &str, pods: &str| {
        let peer = format!(
            "{{namespaceSelector: {{matchLabels: {namespaces}}}, podSelector: {{matchLabels: {pods}}}}}"
        );
        let fields = format!(
            "metadata: {{name: np, namespace: {name}}}, spec: {{ingress: [{{from: [{peer}]}}]}}"
        );
        put(&mut store, "networking.k8s.io/v1 NetworkPolicy", &fields)
    };
    let first = peer("a", "{}", "{team: blue}");
    for number in 0..300 {
        peer(&format!("equal-{number}"), "{}", "{team: blue}");
        peer(&format!("other-app-{number}"), "{}", &format!("{{team: blue, app: app-{number}}}"));
        peer(
            &format!("elsewhere-{number}"),
            &format!("{{kubernetes.io/metadata.name: n{number}}}"),
            "{team: blue}",
        );
    }
    peer("gold", "{tier: gold}", "{team: blue}");
    peer("silver", "{tier: silver}", "{team: blue}");
    put(
        &mut store,
        "v1 Service",
        "metadata: {name: front}, spec: {selector: {team: blue, app: web}}",
    );
    let found = |store: &Store, key| -> Vec<String> {
        let labels = Map::from_iter([("app", "web"), ("team", "blue")]);
        let dependents = store.dependents("shop", key, &labels);
        dependents.into_iter().map(|dependent| dependent.description).collect()
    };
    assert_eq!(
        found(&store, "team"),
        ["Service shop/front", "NetworkPolicy a/np", "NetworkPolicy gold/np"]
    );
    assert_eq!(found(&store, "cost-center"), [""; 0]);
    store.remove(&first.key);
    assert_eq!(found(&store, "team")[1], "NetworkPolicy equal-0/np");
}

#[test]
fn an_edited_rule_needs_a_new_list_only_for_a_long_annotation_that_was_not_kept() {
    let mut first = reader();
    let long = "x".repeat(300);
    let workload = read(
        &mut first,
        "apps/v1 Deployment",
        &format!("metadata: {{name: a, annotations: {{short: kept, long: {long}}}}}"),
    );
    let object = workload.object();
    let annotations = object.metadata().annotations.iter();
    let lengths: Vec<usize> = annotations.map(|(_, value)| value.len()).collect();
    assert_eq!(lengths, [17, 4]);
    let suffices =
        |pattern| first.suffices_for(&Reading(pattern, Projection::default()), &workload.key.kind);
    assert!(suffices("short"));
    assert!(!suffices("lo*"));
}

#[test]
fn a_service_stops_selecting_once_it_is_being_deleted() {
    let mut store = Store::default();
    let labels = Map::from_iter([("team", "blue")]);
    for (deletion, dependents) in [("null", 1), ("'2030-01-01T00:00:00Z'", 0)] {
        let metadata = format!("metadata: {{name: front, deletionTimestamp: {deletion}}}");
        put(&mut store, "v1 Service", &(metadata + ", spec: {selector: {team: blue}}"));
        assert_eq!(store.dependents("shop", "team", &labels).len(), dependents);
    }
}

#[test]
fn a_pod_keeps_the_annotations_that_its_record_lists_and_no_others() {
    let record = r#"{"v":1,"places":{"metadata":{"annotations":["on-call"]}}}"#;
    let annotations = format!("{{on-call: ann, call: me, label-propagator/managed: '{record}'}}");
    let pod = read(
        &mut reader(),
        "v1 Pod",
        &format!("metadata: {{name: a, annotations: {annotations}}}"),
    );
    let object = pod.object();
    assert_eq!(object.metadata().annotations.get("on-call"), Some("ann"));
    assert_eq!(object.metadata().annotations.get("call"), None);
}
