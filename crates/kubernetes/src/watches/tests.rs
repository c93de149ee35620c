use std::time::Duration;

use propagator_admission::Reference;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep};

use super::*;
use crate::api::Resource;
use crate::health::Doubt;
use crate::store::ObjectKey;
use crate::testing::{FakeServer, Stream, object, reading, settle};

/// A watch of Pods, and the server that it calls.
struct Scene {
    server: FakeServer,
    api: Api,
    cache: Arc<Cache>,
    watches: Watches,
}

fn pods() -> Kinds {
    Kinds { served: vec![Arc::new(Resource::pods())], ..Kinds::default() }
}

fn key_of(name: &str) -> ObjectKey {
    ObjectKey::new((*Resource::pods().group_kind).clone(), Some("shop"), name)
}

impl Scene {
    async fn start() -> Self {
        let (server, api) = FakeServer::start();
        let cache = Arc::new(Cache::new(reading("nothing")));
        let mut watches = Watches::new(&api, cache.clone(), |_| {});
        watches.follow(reading("nothing"), &pods()).await;
        Self { server, api, cache, watches }
    }

    /// Starts with the Pod `web` at version 90, on a server at version 100.
    async fn current() -> (Self, Stream) {
        let mut scene = Self::start().await;
        let stream = scene.list_and_watch("100", &[object("web", "90")]).await;
        (scene, stream)
    }

    async fn list_and_watch(&mut self, version: &str, pods: &[Value]) -> Stream {
        self.server.next_list().await.answer_list(version, pods).await;
        self.server.next_watch(version).await.accept().await
    }

    fn health(&self) -> &'static str {
        match self.cache.health.doubt(&Resource::pods().group_kind) {
            None => "current",
            Some(Doubt::Listing) => "listing",
            Some(Doubt::Failing(_)) => "failing",
        }
    }

    /// Returns each Pod as `name@version`.
    fn stored(&self) -> Vec<String> {
        let store = self.cache.store();
        store.all().map(|pod| format!("{}@{}", pod.key.name, pod.resource_version)).collect()
    }

    /// Starts to read `web` anew. The test answers the call.
    fn refresh(&self) -> JoinHandle<bool> {
        let api = self.api.clone();
        let cache = self.cache.clone();
        let pods = Arc::new(Resource::pods());
        tokio::spawn(async move { cache.refresh(&api, &pods, &key_of("web")).await.is_ok() })
    }
}

#[tokio::test(start_paused = true)]
async fn a_kind_is_in_doubt_until_it_is_listed_and_its_watch_is_accepted() {
    let mut scene = Scene::start().await;
    assert_eq!(scene.health(), "listing");
    scene.server.next_list().await.answer_list("100", &[object("web", "90")]).await;
    let watch = scene.server.next_watch("100").await;
    assert_eq!(scene.health(), "listing");
    assert!(!scene.watches.has_tried_all());
    let _stream = watch.accept().await;
    assert_eq!(scene.health(), "current");
    assert!(scene.watches.has_synced());
}

#[tokio::test(start_paused = true)]
async fn a_watch_that_ends_on_time_is_renewed_without_a_list_or_a_doubt() {
    let (mut scene, stream) = Scene::current().await;
    let health_version = scene.cache.health.version();
    stream.send("BOOKMARK", &json!({"metadata": {"resourceVersion": "120"}})).await;
    stream.time_out().await;
    let renewal = scene.server.next_watch("120").await;
    assert_eq!(renewal.parameter("timeoutSeconds"), Some("30"));
    let stream = renewal.accept().await;
    stream.send("MODIFIED", &object("web", "121")).await;
    assert_eq!(scene.stored(), ["web@121"]);
    assert_eq!(scene.cache.health.version(), health_version);
}

#[tokio::test(start_paused = true)]
async fn a_revoked_grant_fails_the_kind_until_both_a_new_list_and_its_watch_succeed() {
    let (mut scene, stream) = Scene::current().await;
    stream.time_out().await;
    scene.server.next_watch("100").await.refuse(403).await;
    assert_eq!(scene.health(), "failing");

    scene.server.next_list().await.answer_list("110", &[]).await;
    assert_eq!(scene.health(), "failing");
    scene.server.next_watch("110").await.refuse(403).await;
    assert_eq!(scene.watches.failures().len(), 1);

    let _stream = scene.list_and_watch("120", &[]).await;
    assert_eq!(scene.health(), "current");
    assert!(scene.watches.failures().is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_kind_that_is_no_longer_watched_leaves_no_doubt_and_no_objects() {
    let (mut scene, stream) = Scene::current().await;
    stream.cut().await;
    assert_eq!(scene.health(), "failing");
    scene.watches.follow(reading("nothing"), &Kinds::default()).await;
    assert!(scene.cache.health.doubts().is_empty());
    assert!(scene.stored().is_empty());

    scene.watches.follow(reading("nothing"), &pods()).await;
    assert_eq!(scene.health(), "listing");
    drop(scene.watches);
    assert!(scene.cache.health.doubts().is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_kind_that_is_listed_again_for_new_settings_is_in_doubt_meanwhile() {
    let (mut scene, stream) = Scene::current().await;
    let mut annotated = object("web", "101");
    annotated["metadata"]["annotations"] = json!({"on-call": "ann"});
    stream.send("MODIFIED", &annotated).await;
    scene.watches.follow(reading("on-call"), &pods()).await;
    settle().await;
    assert_eq!(scene.health(), "listing");
    let _stream = scene.list_and_watch("101", &[annotated]).await;
    assert_eq!(scene.health(), "current");
}

#[tokio::test(start_paused = true)]
async fn what_was_fetched_is_forgotten_when_the_health_changes() {
    let (mut scene, stream) = Scene::current().await;
    let node = Reference {
        api_version: "v1".into(),
        kind: "Node".into(),
        namespace: None,
        name: "one".into(),
    };
    let answer = async { scene.server.next_get("one").await.answer(&object("one", "7")).await };
    let (found, ()) = tokio::join!(scene.cache.fetch(&scene.api, &node), answer);
    assert!(found.is_ok() && scene.cache.fetched(&node).is_some());
    stream.cut().await;
    assert!(scene.cache.fetched(&node).is_none());
}

#[tokio::test(start_paused = true)]
async fn after_a_failure_a_new_list_replaces_the_store_even_with_lower_versions() {
    let (mut scene, stream) = Scene::current().await;
    stream.send("ADDED", &object("lost", "101")).await;
    stream.cut().await;
    let stream = scene.list_and_watch("50", &[object("back", "30"), object("web", "40")]).await;
    assert_eq!(scene.stored(), ["back@30", "web@40"]);
    stream.send("MODIFIED", &object("web", "51")).await;
    assert_eq!(scene.stored(), ["back@30", "web@51"]);
}

#[tokio::test(start_paused = true)]
async fn after_an_early_end_the_watch_goes_on_only_if_the_server_is_not_behind() {
    let (mut scene, stream) = Scene::current().await;
    stream.end().await;
    assert_eq!(scene.health(), "listing");
    let check = scene.server.next_call().await;
    assert_eq!(check.parameter("limit"), Some("1"));
    check.answer_list("100", &[]).await;
    let stream = scene.server.next_watch("100").await.accept().await;
    assert_eq!(scene.health(), "current");

    stream.end().await;
    scene.server.next_call().await.answer_list("50", &[]).await;
    assert_eq!(scene.health(), "listing");
    let _stream = scene.list_and_watch("50", &[object("web", "40")]).await;
    assert_eq!(scene.stored(), ["web@40"]);
    assert_eq!(scene.health(), "current");
}

#[tokio::test(start_paused = true)]
async fn an_expired_version_is_a_failure_only_if_it_is_that_of_a_new_list() {
    let (mut scene, stream) = Scene::current().await;
    stream.send("ERROR", &json!({"kind": "Status", "code": 410})).await;
    assert_eq!(scene.health(), "listing");
    scene.server.next_list().await.answer_list("200", &[]).await;
    scene.server.next_watch("200").await.refuse(410).await;
    assert_eq!(scene.health(), "failing");
}

#[tokio::test(start_paused = true)]
async fn a_silent_watch_fails_in_under_a_minute_without_a_request_timeout() {
    let (scene, _silent_stream) = Scene::current().await;
    sleep(Duration::from_secs(41)).await;
    assert_eq!(scene.health(), "failing");
}

#[tokio::test(start_paused = true)]
async fn a_renewal_or_a_list_without_an_answer_fails_in_under_a_minute() {
    let (mut scene, stream) = Scene::current().await;
    stream.time_out().await;
    let _unanswered_watch = scene.server.next_watch("100").await;
    sleep(Duration::from_secs(41)).await;
    assert_eq!(scene.health(), "failing");

    let mut scene = Scene::start().await;
    let _unanswered_list = scene.server.next_list().await;
    sleep(Duration::from_secs(56)).await;
    assert_eq!(scene.health(), "failing");
}

#[tokio::test(start_paused = true)]
async fn an_overdue_watch_does_not_fail_while_it_still_brings_events() {
    let (scene, stream) = Scene::current().await;
    for version in 101..120 {
        sleep(Duration::from_secs(5)).await;
        stream.send("MODIFIED", &object("web", &version.to_string())).await;
    }
    assert_eq!(scene.health(), "current");
}

#[tokio::test(start_paused = true)]
async fn a_page_that_is_refused_for_now_is_asked_for_again_after_the_servers_pause() {
    let mut scene = Scene::start().await;
    let metadata = json!({"resourceVersion": "100", "continue": "second"});
    let first_page = json!({"metadata": metadata, "items": [object("db", "1")]});
    scene.server.next_list().await.answer(&first_page).await;
    scene.server.next_list().await.refuse(503).await;
    let overloaded = scene.server.next_list().await;
    let refused_at = Instant::now();
    overloaded.ask_for_a_pause(7).await;

    let second_page = scene.server.next_list().await;
    assert_eq!(refused_at.elapsed().as_secs(), 7);
    assert_eq!(second_page.parameter("continue"), Some("second"));
    assert_eq!(scene.health(), "listing");
    second_page.answer_list("100", &[object("web", "2")]).await;
    assert_eq!(scene.stored(), ["db@1", "web@2"]);
}

#[tokio::test(start_paused = true)]
async fn failures_are_followed_by_growing_pauses_or_by_the_one_that_the_server_asks_for() {
    let (mut scene, stream) = Scene::current().await;
    stream.time_out().await;
    let renewal = scene.server.next_watch("100").await;
    let mut failed_at = Instant::now();
    renewal.ask_for_a_pause(20).await;
    let mut pauses = Vec::new();
    for _ in 0..8 {
        let list = scene.server.next_list().await;
        pauses.push(failed_at.elapsed());
        failed_at = Instant::now();
        list.refuse(403).await;
    }
    assert_eq!(pauses[0].as_secs(), 20);
    let least = [800, 1600, 3200, 6400, 7500, 7500, 7500];
    assert!(
        pauses[1..].iter().zip(least).all(|(pause, least)| pause.as_millis() >= least),
        "{pauses:?}"
    );
    assert!(pauses[1..].iter().all(|pause| pause.as_secs() <= 15), "{pauses:?}");
}

#[tokio::test(start_paused = true)]
async fn an_object_that_is_deleted_while_it_is_read_anew_stays_out_of_the_store() {
    let (mut scene, stream) = Scene::current().await;
    let refresh = scene.refresh();
    let read = scene.server.next_get("web").await;
    stream.send("DELETED", &object("web", "102")).await;
    read.answer(&object("web", "101")).await;
    assert!(refresh.await.unwrap());
    assert!(scene.stored().is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_late_reply_about_an_object_neither_replaces_nor_removes_its_successor() {
    for is_found in [true, false] {
        let (mut scene, stream) = Scene::current().await;
        let refresh = scene.refresh();
        let read = scene.server.next_get("web").await;
        let mut successor = object("web", "103");
        successor["metadata"]["uid"] = "another".into();
        stream.send("DELETED", &object("web", "102")).await;
        stream.send("ADDED", &successor).await;
        if is_found {
            read.answer(&object("web", "101")).await;
        } else {
            read.refuse(404).await;
        }
        assert_eq!(refresh.await.unwrap(), is_found);
        assert_eq!(scene.stored(), ["web@103"]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_new_read_is_believed_even_with_a_lower_version_unless_the_watch_has_overtaken_it() {
    let (mut scene, stream) = Scene::current().await;
    let _refresh = scene.refresh();
    scene.server.next_get("web").await.answer(&object("web", "40")).await;
    assert_eq!(scene.stored(), ["web@40"]);

    let _refresh = scene.refresh();
    let read = scene.server.next_get("web").await;
    stream.send("MODIFIED", &object("web", "42")).await;
    read.answer(&object("web", "41")).await;
    assert_eq!(scene.stored(), ["web@42"]);
}
