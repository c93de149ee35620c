//! The reconciler, with a store that the tests fill and a clock that they move.

use std::sync::Arc;
use std::time::Duration;

use k8s_openapi::api::events::v1::Event;
use propagator_admission::Date;
use propagator_documents::File;
use propagator_kubernetes::api::{ApiError, Resource};
use propagator_kubernetes::{Doubt, Kinds};
use propagator_operations::write::Written;
use propagator_operations::writer::Writer;
use propagator_operations::{Assessment, Policy, Role, Session, manifest};
use serde_json::Value;
use tokio::sync::mpsc;
use tokio::time::Instant;

use super::braking::BrakeOptions;
use super::events::Recorder;
use super::metrics::Metrics;
use super::readiness::Progress;
use super::reconciler::{Duty, Reconciler, Task};

const RECORDED: &str = r#"labels: {team: blue}, annotations: {label-propagator/managed:
    '{"v":2,"labels":{"team":{"wrote":"blue"}}}'}"#;

struct Bench {
    session: Session,
    reconciler: Reconciler,
    metrics: Arc<Metrics>,
    events: mpsc::Receiver<Event>,
    now: Instant,
}

fn yaml(text: &str) -> Value {
    File::parse("test", text.as_bytes()).unwrap().into_only().unwrap()
}

impl Bench {
    /// Namespaces `a` and `b` have `team: blue`, and so have their three Pods each.
    fn new() -> Self {
        let mut bench = Self::with("propagatedLabels: [team]", "labels: {team: blue}", None);
        assert_eq!(bench.evaluations(), 6);
        bench
    }

    /// The same, with these settings, this metadata on each Pod, and this limit on removals.
    fn with(settings: &str, metadata: &str, max_removals: Option<usize>) -> Self {
        let session = Session::new(None, Arc::new(Policy::read(&yaml(settings)).unwrap()));
        let kinds =
            Kinds { served: Resource::workloads().map(Arc::new).collect(), ..Kinds::default() };
        let metrics = Arc::new(Metrics::new(Default::default()));
        let (sender, events) = mpsc::channel(100);
        let brakes = BrakeOptions { max_removals, ..BrakeOptions::default() };
        let writer = Writer::new(session.clone());
        let mut reconciler =
            Reconciler::new(&writer, kinds, brakes, metrics.clone(), Recorder(sender));
        reconciler.set_duty(Duty::Writing);
        let bench = Self { session, reconciler, metrics, events, now: Instant::now() };
        for namespace in ["a", "b"] {
            bench.put(&format!("v1 Namespace {namespace}"), "labels: {team: blue}", "{}");
            for number in 1..=3 {
                bench.put(&format!("v1 Pod {namespace}/{number}"), metadata, "{}");
            }
        }
        bench
    }

    /// Sets the doubt about one kind, as its watch would.
    fn doubt(&self, resource: Resource, doubt: Option<Doubt>) {
        let kinds = Kinds { consulted: vec![Arc::new(resource)], ..Kinds::default() };
        self.session.cache.health.set(&kinds.listings()[0], doubt);
    }

    fn held_for(&self, reason: &'static str) -> usize {
        self.metrics.census().ledger.holds().remove(reason).unwrap_or_default()
    }

    fn put(&self, object: &str, metadata: &str, spec: &str) {
        let [api_version, kind, name] = Vec::from_iter(object.split(' '))[..] else {
            unreachable!()
        };
        let (namespace, name) = name.split_once('/').unwrap_or(("", name));
        let manifest = format!(
            "{{apiVersion: {api_version}, kind: {kind}, metadata: {{name: '{name}', {metadata}}}, spec: {spec}}}"
        );
        manifest::add(&self.session, &yaml(&manifest), namespace).unwrap();
    }

    /// How many the changes so far lead to.
    fn evaluations(&mut self) -> u64 {
        let before = self.metrics.evaluations.get();
        while self.reconciler.advance(self.now) == Progress::Evaluating {}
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
    assert_eq!(bench.metrics.census().ledger.totals().with_held_keys, 3);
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
        bench.events.try_recv().is_ok_and(|event| event.reason.unwrap() == "LabelHeld")
    });
    assert_eq!(sent, [true, false, true, true, false, true]);
}

#[test]
fn only_a_leader_writes() {
    let mut bench = Bench::new();
    bench.reconciler.set_duty(Duty::Standby);
    bench.put("v1 Pod a/1", "", "{}");
    assert!(bench.after(0).is_none() && bench.metrics.census().ledger.totals().drifting == 1);
    bench.reconciler.set_duty(Duty::Writing);
    assert!(bench.write_after(0).is_some());
}

#[tokio::test]
async fn a_failed_look_up_is_tried_again_within_seconds() {
    let mut bench = Bench::new();
    bench.put("v1 Pod unknown/1", "", "{}");
    let Some(Task::Fetch(item)) = bench.after(0) else { panic!("no fetch") };
    bench.reconciler.fetched(bench.session.assess(&item, Role::Stored).await, bench.now);
    assert_eq!(bench.events.try_recv().unwrap().reason.unwrap(), "PropagationFailed");
    bench.now += Duration::from_secs(2);
    assert_eq!(bench.evaluations(), 1);
}

#[test]
fn while_services_are_unseen_a_label_is_added_but_none_is_changed() {
    let mut bench = Bench::new();
    bench.doubt(Resource::services(), Some(Doubt::Failing(ApiError::NoAnswer("down".into()))));
    bench.put("v1 Namespace a", "labels: {team: red}", "{}");
    assert!(bench.after(0).is_none());
    assert_eq!(bench.held_for("SelectorsUnseen"), 3);

    bench.put("v1 Pod b/new", "", "{}");
    let before = bench.write_after(0).unwrap();
    assert_eq!(&*before.item.key.name, "new");

    bench.doubt(Resource::services(), None);
    assert_eq!(&*bench.write_after(0).unwrap().item.key.namespace, "a");
    assert_eq!(bench.held_for("SelectorsUnseen"), 0);
}

#[test]
fn a_kind_in_doubt_is_not_written_and_the_others_go_on() {
    let mut bench = Bench::new();
    bench.doubt(Resource::pods(), Some(Doubt::Listing));
    bench.put("v1 Pod a/new", "", "{}");
    bench.put("batch/v1 Job a/new", "", "{}");
    assert_eq!(bench.write_after(0).unwrap().item.resource.kind, "Job");
    assert!(bench.after(0).is_none());
}

#[test]
fn a_misspelt_key_prunes_nothing_and_a_retired_one_goes() {
    let mut bench = Bench::with("{prune: true, propagatedLabels: [taem]}", RECORDED, None);
    assert!(bench.after(0).is_none());

    let mut bench = Bench::with("retired: [team]", RECORDED, None);
    assert!(bench.write_after(0).unwrap().loses_a_key());
}

#[test]
fn no_key_is_removed_while_more_objects_than_the_limit_would_lose_one() {
    let mut bench = Bench::with("retired: [team]", RECORDED, Some(5));
    assert!(bench.after(0).is_none());
    assert_eq!(bench.held_for("TooManyRemovals"), 6);
    bench.put("v1 Pod a/1", "", "{}");
    assert!(bench.write_after(0).unwrap().loses_a_key());
}

#[test]
fn a_changed_row_is_evaluated_only_in_the_namespaces_that_name_it() {
    let settings = |unit: &str| {
        format!(
            "{{tables: {{teams: {{blue: {{unit: x}}, red: {{unit: {unit}}}}}}},
              rules: [{{name: a, from: table, table: {{name: teams, by: team}}, labels: [unit]}}]}}"
        )
    };
    let mut bench = Bench::with(&settings("x"), "labels: {unit: x}", None);
    bench.put("v1 Namespace b", "labels: {team: red}", "{}");
    // Not even a Pod that drifts is looked at again, if its row is the same.
    bench.put("v1 Pod a/1", "", "{}");
    assert_eq!(bench.evaluations(), 6);

    let policy = Arc::new(Policy::read(&yaml(&settings("z"))).unwrap());
    assert!(policy.differs_only_in_rows(&bench.session.policy));
    bench.reconciler.set_rows(&Writer::new(bench.session.clone()).with_policy(policy));
    assert_eq!(bench.evaluations(), 3);
    let writes = std::iter::from_fn(|| bench.write_after(0));
    let mut namespaces: Vec<_> = writes.map(|write| write.item.key.namespace.to_string()).collect();
    namespaces.sort();
    assert_eq!(namespaces, ["a", "b", "b", "b"], "the Pod that drifts, and those of the row");
}

#[test]
fn what_an_exception_has_spared_is_written_when_its_last_day_is_over() {
    let settings =
        "{propagatedLabels: [team], exceptions: [{namespace: a, reason: old, until: 2027-03-31}]}";
    let mut bench = Bench::with(settings, "labels: {team: blue}", None);
    bench.put("v1 Pod a/1", "", "{}");
    bench.reconciler.set_date(Date::read("2027-03-30").unwrap());
    assert!(bench.after(0).is_none());
    bench.reconciler.set_date(Date::read("2027-03-31").unwrap());
    assert_eq!(bench.evaluations(), 0);
    bench.reconciler.set_date(Date::read("2027-04-01").unwrap());
    assert_eq!(bench.evaluations(), 3);
    assert!(bench.write_after(0).is_some());
}

#[test]
fn a_key_stays_while_most_of_five_namespaces_would_lose_it() {
    let mut bench = Bench::with("{prune: true, propagatedLabels: [team]}", RECORDED, None);
    for namespace in ["c", "d", "e"] {
        bench.put(&format!("v1 Namespace {namespace}"), "", "{}");
        bench.put(&format!("v1 Pod {namespace}/1"), RECORDED, "{}");
    }
    assert!(bench.after(0).is_none());
    assert_eq!(bench.held_for("TooManyRemovals"), 3);
    bench.put("v1 Namespace c", "labels: {team: blue}", "{}");
    assert!(bench.write_after(0).unwrap().loses_a_key());
}
