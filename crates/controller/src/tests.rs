//! The reconciler, with a store that the tests fill and a clock that they move.

use std::sync::Arc;
use std::time::Duration;

use propagator_documents::File;
use propagator_kubernetes::Kinds;
use propagator_kubernetes::api::Resource;
use propagator_operations::write::Written;
use propagator_operations::{Assessment, Policy, Role, Session};
use serde_json::Value;
use tokio::sync::mpsc;
use tokio::time::Instant;

use super::events::Recorder;
use super::metrics::Metrics;
use super::reconciler::{Reconciler, Task};

struct Bench {
    session: Session,
    reconciler: Reconciler,
    metrics: Arc<Metrics>,
    events: mpsc::Receiver<Value>,
    now: Instant,
}

fn yaml(text: &str) -> Value {
    File::parse("test", text.as_bytes()).unwrap().into_only().unwrap()
}

impl Bench {
    /// Namespaces `a` and `b` have `team: blue`, and so have their three Pods each.
    fn new() -> Self {
        let session =
            Session::new(None, Arc::new(Policy::read(&yaml("propagatedLabels: [team]")).unwrap()));
        let kinds =
            Kinds { served: Resource::workloads().map(Arc::new).collect(), ..Kinds::default() };
        let (metrics, (sender, events)) = (Arc::new(Metrics::new()), mpsc::channel(100));
        let mut reconciler =
            Reconciler::new(session.clone(), kinds, metrics.clone(), Recorder(sender));
        reconciler.set_leading(true);
        let mut bench = Self { session, reconciler, metrics, events, now: Instant::now() };
        for namespace in ["a", "b"] {
            bench.put(&format!("v1 Namespace {namespace}"), "labels: {team: blue}", "{}");
            (1..=3).for_each(|at| {
                bench.put(&format!("v1 Pod {namespace}/{at}"), "labels: {team: blue}", "{}")
            });
        }
        assert_eq!(bench.evaluations(), 6);
        bench
    }

    fn put(&self, object: &str, metadata: &str, spec: &str) {
        let [api_version, kind, name] = Vec::from_iter(object.split(' '))[..] else {
            unreachable!()
        };
        let (namespace, name) = name.split_once('/').unwrap_or(("", name));
        let manifest = format!(
            "{{apiVersion: {api_version}, kind: {kind}, metadata: {{name: '{name}', {metadata}}}, spec: {spec}}}"
        );
        propagator_operations::manifest::add(&self.session, &yaml(&manifest), namespace).unwrap();
    }

    /// How many the changes so far lead to.
    fn evaluations(&mut self) -> u64 {
        let before = self.metrics.evaluations.get();
        while self.reconciler.advance(self.now) {}
        self.metrics.evaluations.get() - before
    }

    fn after(&mut self, seconds: u64) -> Option<Task> {
        self.now += Duration::from_secs(seconds);
        self.evaluations();
        self.reconciler.next_task(self.now)
    }

    fn write_after(&mut self, seconds: u64) -> Option<Box<Assessment>> {
        self.after(seconds)
            .map(|task| if let Task::Write(before) = task { before } else { panic!("a fetch") })
    }
}

#[test]
fn a_change_is_evaluated_only_for_what_it_can_affect() {
    let mut bench = Bench::new();
    let everywhere =
        "{ingress: [{from: [{namespaceSelector: {}, podSelector: {matchLabels: {team: blue}}}]}]}";
    for (object, metadata, spec, evaluations) in [
        ("batch/v1 Job a/new", "labels: {team: blue}", "{}", 1),
        ("v1 Service a/front", "", "{selector: {app: web}}", 0),
        ("v1 Node one", "", "{}", 0),
        ("networking.k8s.io/v1 NetworkPolicy a/first", "", everywhere, 0),
        ("v1 Namespace b", "labels: {team: red}", "{}", 3),
        ("networking.k8s.io/v1 NetworkPolicy a/second", "", everywhere, 3),
        ("v1 Service a/back", "", "{selector: {team: blue}}", 0),
    ] {
        bench.put(object, metadata, spec);
        assert_eq!(bench.evaluations(), evaluations, "{object}");
    }
    assert_eq!(bench.metrics.held.get(), 3);
}

#[test]
fn a_failed_write_backs_off_and_a_namesake_starts_afresh() {
    let mut bench = Bench::new();
    bench.put("v1 Pod a/1", "uid: first", "{}");
    for pause in [0, 2, 4, 8] {
        assert!(pause == 0 || bench.after(pause - 1).is_none());
        let before = bench.write_after(pause.min(1)).unwrap();
        bench.reconciler.written(&before, Written::Failed("no".into()), bench.now);
    }
    let before = bench.write_after(16).unwrap();
    bench.reconciler.written(&before, Written::Overridden, bench.now);
    assert!(bench.after(1).is_none());
    bench.put("v1 Pod a/1", "uid: second", "{}");
    assert!(bench.write_after(0).is_some());
}

#[test]
fn a_hold_is_reported_again_while_it_lasts() {
    let mut bench = Bench::new();
    bench.put("v1 Service a/front", "", "{selector: {team: mine}}");
    bench.put("v1 Pod a/1", "labels: {team: mine}", "{}");
    let sent = [0, 59, 1, 3600, 1, 3600].map(|seconds| {
        assert!(bench.after(seconds).is_none());
        bench.events.try_recv().is_ok_and(|event| event["reason"] == "LabelHeld")
    });
    assert_eq!(sent, [true, false, true, true, false, true]);
}

#[test]
fn only_a_leader_writes() {
    let mut bench = Bench::new();
    bench.reconciler.set_leading(false);
    bench.put("v1 Pod a/1", "", "{}");
    assert!(bench.after(0).is_none() && bench.metrics.drifting.get() == 1);
    bench.reconciler.set_leading(true);
    assert!(bench.write_after(0).is_some());
}

#[tokio::test]
async fn a_failed_look_up_is_tried_again_within_seconds() {
    let mut bench = Bench::new();
    bench.put("v1 Pod unknown/1", "", "{}");
    let Some(Task::Fetch(item)) = bench.after(0) else { panic!("no fetch") };
    bench.reconciler.fetched(bench.session.assess(&item, Role::Stored).await, bench.now);
    assert_eq!(bench.events.try_recv().unwrap()["reason"], "PropagationFailed");
    bench.now += Duration::from_secs(2);
    assert_eq!(bench.evaluations(), 1);
}
