//! The writer's session has no cluster here, so a write that it tries fails.

use propagator_documents::File;
use propagator_kubernetes::api::{ApiError, Resource};
use propagator_kubernetes::store::Item;
use propagator_kubernetes::{Doubt, Kinds};
use serde_json::Value;

use super::*;
use crate::brake::Excess;
use crate::follow::{Follower, SettingsSource};
use crate::{Policy, manifest};

const RECORD: &str = r#"{"v":2,"labels":{"cost-center":{"wrote":"old"}}}"#;

fn yaml(text: &str) -> Value {
    File::parse("test", text.as_bytes()).unwrap().into_only().unwrap()
}

fn policy_manifest(spec: &str) -> Value {
    yaml(&format!("{{kind: ClusterAdmissionPolicy, spec: {{rules: [], {spec}}}}}"))
}

/// Returns a writer, and a Pod that has our `cost-center: old`, in a namespace with these labels.
fn scene(policy: Arc<Policy>, labels: &str) -> (Writer, Arc<Item>) {
    let session = Session::new(None, policy);
    let add = |kind: &str, metadata: &str| {
        let object =
            format!("{{apiVersion: v1, kind: {kind}, metadata: {{name: shop, {metadata}}}}}");
        manifest::add(&session, &yaml(&object), "shop").unwrap()
    };
    add("Namespace", &format!("labels: {labels}"));
    let ours = format!(
        "labels: {{cost-center: old}}, annotations: {{label-propagator/managed: '{RECORD}'}}"
    );
    let pod = add("Pod", &ours);
    (Writer::new(session), pod)
}

fn with_settings(settings: &str, labels: &str) -> (Writer, Arc<Item>) {
    scene(Arc::new(Policy::read(&yaml(settings)).unwrap()), labels)
}

fn set_failing(writer: &Writer, resource: Resource) {
    let kinds = Kinds { consulted: vec![Arc::new(resource)], ..Kinds::default() };
    let doubt = Doubt::Failing(ApiError::NoAnswer("down".into()));
    writer.session().cache.health.set(&kinds.listings()[0], Some(doubt));
}

async fn pause_of(writer: &Writer, pod: &Item) -> Option<Pause> {
    writer.bring_up_to_date(&pod.key, Role::Stored).await.err()
}

async fn holds(writer: &Writer, pod: &Arc<Item>) -> Vec<&'static str> {
    writer.session().assess(pod, Role::Stored).await.hold_reasons()
}

#[tokio::test]
async fn only_monitor_mode_can_be_ignored() {
    for (values, pause, when_ignoring) in [
        ("settings: {propagatedLabels: [a]}", None, None),
        ("{mode: monitor, settings: {propagatedLabels: [a]}}", Some(Pause::Monitors), None),
        (
            "{mode: monitor, settings: {propagatedLabels: [a], action: validate}}",
            Some(Pause::Validates),
            Some(Pause::Validates),
        ),
    ] {
        let (writer, pod) = with_settings(values, "{}");
        assert_eq!(pause_of(&writer, &pod).await, pause);
        assert_eq!(pause_of(&writer.ignoring_monitor_mode(), &pod).await, when_ignoring);
    }
}

#[tokio::test]
async fn a_writer_stops_when_its_settings_are_no_longer_the_newest() {
    let follower = Follower::new(SettingsSource::Policy("labels".into()));
    follower.read_manifest(policy_manifest("settings: {propagatedLabels: [a]}"));
    let (writer, pod) = scene(follower.current().policy.unwrap(), "{}");
    let writer = writer.following(follower.subscribe());
    assert_eq!(pause_of(&writer, &pod).await, None);
    follower.read_manifest(policy_manifest("settings: {propagatedLabels: [b]}"));
    assert_eq!(pause_of(&writer, &pod).await, Some(Pause::Superseded));
}

#[tokio::test]
async fn a_failing_kind_stops_only_what_rests_on_it() {
    let (writer, pod) =
        with_settings("propagatedLabels: [cost-center, team]", "{cost-center: new, team: a}");
    set_failing(&writer, Resource::nodes());
    assert!(holds(&writer, &pod).await.is_empty());

    set_failing(&writer, Resource::services());
    let assessment = writer.session().assess(&pod, Role::Stored).await;
    let changes = assessment.decision.changes(&writer.session().policy.settings);
    assert_eq!(
        changes.iter().map(|change| change.key).collect::<Vec<_>>(),
        ["team", "label-propagator/managed"]
    );
    assert_eq!(assessment.hold_reasons(), ["SelectorsUnseen"]);

    set_failing(&writer, Resource::namespaces());
    assert!(!writer.session().assess(&pod, Role::Stored).await.has_changes());

    assert_eq!(pause_of(&writer, &pod).await, None);
    set_failing(&writer, Resource::pods());
    assert_eq!(pause_of(&writer, &pod).await, Some(Pause::KindUnseen));
}

#[tokio::test]
async fn the_limit_on_removals_holds_a_removal_and_no_change() {
    let settings = "{prune: true, propagatedLabels: [cost-center]}";
    for (labels, reasons) in [("{}", &["TooManyRemovals"][..]), ("{cost-center: new}", &[])] {
        let (writer, pod) = with_settings(settings, labels);
        assert!(holds(&writer, &pod).await.is_empty());
        assert!(writer.brake().set(vec![Excess::Objects { objects: 2, limit: 1 }]));
        assert_eq!(holds(&writer, &pod).await, reasons);
    }
}
