use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::{Value, json};
use tokio::time::{Instant, sleep};

use super::*;
use crate::testing::{FakeServer, object};

/// What `follow_object` has shown: a version, `absent` or `failure`.
#[derive(Clone, Default)]
struct Shown(Arc<Mutex<Vec<String>>>);

impl Shown {
    fn note(&self, news: Result<Option<Value>, ApiError>) {
        let word = match &news {
            Ok(Some(policy)) => policy["metadata"]["resourceVersion"].as_str().unwrap(),
            Ok(None) => "absent",
            Err(_) => "failure",
        };
        self.0.lock().unwrap().push(word.to_owned());
    }

    fn so_far(&self) -> Vec<String> {
        self.0.lock().unwrap().clone()
    }
}

fn follow_the_policy() -> (FakeServer, Shown) {
    let (server, api) = FakeServer::start();
    let shown = Shown::default();
    let noted = shown.clone();
    tokio::spawn(async move {
        api.follow_object(&Resource::policies(), "labels", |news| noted.note(news)).await;
    });
    (server, shown)
}

fn policy(version: &str) -> Value {
    object("labels", version)
}

#[tokio::test(start_paused = true)]
async fn an_object_is_followed_with_the_charts_grants_and_each_version_is_shown_once() {
    let (mut server, shown) = follow_the_policy();
    server.next_list().await.answer_list("100", &[]).await;
    let stream = server.next_watch("100").await.accept().await;
    stream.send("ADDED", &policy("101")).await;
    stream.time_out().await;
    server.next_list().await.answer_list("110", &[policy("101")]).await;
    let stream = server.next_watch("110").await.accept().await;
    stream.send("DELETED", &policy("111")).await;
    assert_eq!(shown.so_far(), ["absent", "101", "absent"]);
}

#[tokio::test(start_paused = true)]
async fn a_user_who_may_only_get_the_object_polls_it_and_hears_of_no_failure() {
    let (mut server, shown) = follow_the_policy();
    server.next_list().await.refuse(403).await;
    server.next_get("labels").await.answer(&policy("90")).await;
    server.next_watch("90").await.refuse(403).await;
    server.next_get("labels").await.answer(&policy("90")).await;
    server.next_get("labels").await.answer(&policy("91")).await;
    server.next_get("labels").await.refuse(404).await;
    assert_eq!(shown.so_far(), ["90", "91", "absent"]);
    server.next_get("labels").await.refuse(403).await;
    assert_eq!(shown.so_far().last().unwrap(), "failure");
}

#[tokio::test(start_paused = true)]
async fn an_object_whose_own_version_is_too_old_to_watch_from_is_polled() {
    let (mut server, shown) = follow_the_policy();
    server.next_list().await.refuse(403).await;
    server.next_get("labels").await.answer(&policy("90")).await;
    let stream = server.next_watch("90").await.accept().await;
    stream.send("ERROR", &json!({"kind": "Status", "code": 410})).await;
    server.next_get("labels").await.answer(&policy("500")).await;
    assert_eq!(shown.so_far(), ["90", "500"]);
}

#[tokio::test(start_paused = true)]
async fn silence_is_a_failure_after_which_the_unchanged_object_is_shown_again() {
    let (mut server, shown) = follow_the_policy();
    server.next_list().await.answer_list("100", &[policy("90")]).await;
    let _silent_stream = server.next_watch("100").await.accept().await;
    sleep(Duration::from_secs(41)).await;
    assert_eq!(shown.so_far(), ["90", "failure"]);
    server.next_list().await.answer_list("100", &[policy("90")]).await;
    assert_eq!(shown.so_far(), ["90", "failure", "90"]);
}

#[tokio::test(start_paused = true)]
async fn the_object_of_a_restored_backup_is_shown() {
    let (mut server, shown) = follow_the_policy();
    server.next_list().await.answer_list("100", &[policy("90")]).await;
    server.next_watch("100").await.accept().await.end().await;
    server.next_list().await.answer_list("50", &[policy("40")]).await;
    server.next_watch("50").await;
    assert_eq!(shown.so_far()[..2], ["90", "40"]);
}

#[tokio::test(start_paused = true)]
async fn a_follower_that_keeps_failing_backs_off() {
    let (mut server, _shown) = follow_the_policy();
    let mut pauses = Vec::new();
    let mut failed_at = Instant::now();
    for _ in 0..8 {
        let list = server.next_list().await;
        pauses.push(failed_at.elapsed());
        failed_at = Instant::now();
        list.refuse(401).await;
    }
    assert!(pauses[0].is_zero());
    super::backoff::assert_growing(&pauses[1..]);
}

#[tokio::test(start_paused = true)]
async fn retry_after_holds_back_the_other_calls_of_a_client_that_does_not_retry() {
    for (asked, waited) in [(9, 9), (u64::MAX, 60)] {
        let (mut server, api) = FakeServer::start();
        let api = api.without_retries();
        let started = Instant::now();
        let refuse = async { server.next_get("first").await.ask_for_a_pause(asked).await };
        let (first, ()) = tokio::join!(api.get("/first"), refuse);
        assert!(first.is_err());

        let other = api.clone();
        tokio::spawn(async move { other.get("/second").await });
        server.next_get("second").await;
        assert_eq!(started.elapsed().as_secs(), waited);
    }
}

#[tokio::test(start_paused = true)]
async fn a_list_that_starts_again_is_watched_from_its_very_first_version() {
    let (mut server, api) = FakeServer::start();
    let answers = async {
        let metadata = json!({"resourceVersion": "100", "continue": "second"});
        let first_page = json!({"metadata": metadata, "items": [object("deleted", "1")]});
        server.next_list().await.answer(&first_page).await;
        server.next_list().await.refuse(410).await;
        server.next_list().await.answer_list("200", &[]).await;
    };
    let pods = Collection { path: "/pods".into(), ..Collection::default() };
    let (version, ()) = tokio::join!(api.list(&pods, |_| {}), answers);
    assert_eq!(version.unwrap(), "100");
}

#[tokio::test(start_paused = true)]
async fn only_a_reply_that_calls_itself_a_list_may_lack_items() {
    for (kind, is_a_list) in [("ValidatingAdmissionPolicyList", true), ("Status", false)] {
        let (mut server, api) = FakeServer::start();
        let collection = Collection { path: "/policies".into(), ..Collection::default() };
        let reply = json!({"kind": kind, "metadata": {"resourceVersion": "7"}});
        let answer = async { server.next_list().await.answer(&reply).await };
        let listing = api.list(&collection, |_| panic!("the list is empty"));
        let (version, ()) = tokio::join!(listing, answer);
        assert_eq!(version.ok().as_deref(), is_a_list.then_some("7"));
    }
}
