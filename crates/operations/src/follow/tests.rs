use std::sync::Arc;

use k8s_openapi::jiff::Timestamp;
use serde_json::json;

use super::*;

fn manifest(patch: Value) -> Value {
    let mut manifest = json!({
        "metadata": {"name": "labels"},
        "spec": {"rules": [], "settings": {"propagatedLabels": ["team"]}},
    });
    json_patch::merge(&mut manifest, &patch);
    manifest
}

fn following(first: Value) -> Follower {
    let follower = Follower::new(SettingsSource::Policy("labels".into()));
    follower.read_manifest(first);
    follower
}

/// The policy copies `key`, and was edited and has changed its condition so many seconds ago.
fn reporting(key: &str, edited: u64, status: &str, changed: u64) -> Value {
    let ago = |seconds| {
        let time = Timestamp::now() - Duration::from_secs(seconds);
        time.strftime("%FT%TZ").to_string()
    };
    let condition = json!({
        "type": "PolicyUniquelyReachable", "status": status, "lastTransitionTime": ago(changed),
    });
    manifest(json!({
        "metadata": {"managedFields": [{"time": ago(edited)}, {"time": ago(0), "subresource": "status"}]},
        "spec": {"settings": {"propagatedLabels": [key]}},
        "status": {"conditions": [condition]},
    }))
}

#[test]
fn an_edit_that_stops_the_writes_counts_even_if_the_rest_of_it_is_invalid() {
    for (mut spec, pause) in [
        (json!({"mode": "monitor"}), Pause::Monitors),
        (json!({"settings": {"action": "validate"}}), Pause::Validates),
        (json!({"matchConditions": [{"name": "a", "expression": "true"}]}), Pause::MatchConditions),
    ] {
        let follower = following(manifest(json!({})));
        assert_eq!(follower.current().pause(), None);
        follower.read_manifest(manifest(json!({"spec": spec})));
        assert_eq!(follower.current().pause(), Some(pause));

        follower.read_manifest(manifest(json!({})));
        spec["settings"]["prunes"] = true.into();
        follower.read_manifest(manifest(json!({"spec": spec})));
        assert!(matches!(follower.current().problem, Some(Problem::Invalid(_))));
        assert_eq!(follower.current().pause(), Some(pause));
    }
}

#[test]
fn an_invalid_edit_or_a_new_status_leaves_the_same_settings_in_force() {
    let follower = following(manifest(json!({})));
    let first = follower.current().policy.unwrap();
    for patch in [json!({"spec": {"settings": {"prunes": true}}}), json!({"status": {"mode": "a"}})]
    {
        follower.read_manifest(manifest(patch));
        assert!(Arc::ptr_eq(&first, &follower.current().policy.unwrap()));
        assert_eq!(follower.current().pause(), None);
    }
}

#[test]
fn a_policy_that_is_being_deleted_is_absent() {
    let follower = following(manifest(json!({})));
    follower.read_manifest(manifest(
        json!({"metadata": {"deletionTimestamp": "2030-01-01T00:00:00Z"}}),
    ));
    assert_eq!(follower.current().pause(), Some(Pause::Absent));
}

#[tokio::test(start_paused = true)]
async fn an_edit_pauses_until_the_condition_has_turned_true_again() {
    let follower = following(reporting("team", 600, "True", 500));
    assert_eq!(follower.current().pause(), None);
    follower.read_manifest(reporting("unit", 0, "True", 500));
    assert_eq!(follower.current().pause(), Some(Pause::RollingOut));
    follower.read_manifest(reporting("unit", 0, "False", 0));
    sleep(Duration::from_secs(170)).await;
    assert_eq!(follower.current().pause(), Some(Pause::RollingOut));
    follower.read_manifest(reporting("unit", 0, "True", 0));
    assert_eq!(follower.current().pause(), None);
}

#[tokio::test(start_paused = true)]
async fn a_condition_that_is_older_than_a_fresh_edit_is_believed_only_after_a_while() {
    let follower = following(reporting("team", 0, "True", 500));
    assert_eq!(follower.current().pause(), Some(Pause::RollingOut));
    sleep(Duration::from_secs(10)).await;
    assert_eq!(follower.current().pause(), None);
    assert_eq!(following(reporting("team", 60, "True", 500)).current().pause(), None);
}

#[tokio::test(start_paused = true)]
async fn an_evicted_pod_of_the_policy_server_pauses_only_an_edit_and_not_for_good() {
    let follower = following(reporting("team", 600, "True", 500));
    follower.read_manifest(reporting("team", 600, "False", 0));
    assert_eq!(follower.current().pause(), None);
    assert_eq!(following(reporting("team", 600, "False", 100)).current().pause(), None);

    follower.read_manifest(reporting("unit", 0, "False", 100));
    assert_eq!(follower.current().pause(), Some(Pause::RollingOut));
    sleep(Duration::from_secs(180)).await;
    assert_eq!(follower.current().pause(), None);
}
