//! Prometheus metrics. No label names an object or a rule, and the number of series is bounded.

use std::sync::{Arc, Mutex, MutexGuard};

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::{Metric, Registry};
use propagator_kubernetes::unpoisoned;
use propagator_labels::Settings;
use propagator_operations::allocation::Grouping;
use propagator_operations::follow::Pause;
use propagator_operations::ledger::{KeyReport, Ledger};

use crate::allocation::AllocationMetrics;
use crate::readiness::Readiness;

/// A pattern can match any number of keys. Those that the settings name come first.
const MOST_KEYS: usize = 100;

type ByWord<M> = Family<[(&'static str, &'static str); 1], M>;
type ByKind = Family<[(&'static str, String); 1], Gauge>;
type ByKey = Family<[(&'static str, String); 3], Gauge>;

/// What the figures about objects are worked out from, at each scrape.
#[derive(Default)]
pub struct Census {
    pub settings: Option<Arc<Settings>>,
    pub ledger: Ledger,
    /// The kubeconfig's name for the cluster.
    pub context: String,
}

#[derive(Clone, Copy)]
pub enum ErrorSource {
    Watch,
    Object,
    Settings,
    Lease,
    Report,
}

pub struct Metrics {
    drifting: Gauge,
    held: Gauge,
    pub contested: Gauge,
    pub queued: Gauge,
    pub leader: Gauge,
    pub settings_valid: Gauge,
    pub convergence: Histogram,
    pub writes: Counter,
    pub evaluations: Counter,
    holds: ByWord<Gauge>,
    pub braking: ByWord<Gauge>,
    paused: ByWord<Gauge>,
    errors: ByWord<Counter>,
    ready: Gauge,
    kind_unseen: ByKind,
    pods: ByKey,
    workloads: ByKey,
    pods_left_out: ByKey,
    pub allocation: AllocationMetrics,
    census: Mutex<Census>,
    readiness: Mutex<Readiness>,
    registry: Registry,
}

/// Registers each metric as it makes it.
struct Catalogue(Registry);

impl Catalogue {
    fn add<M: Metric + Clone + Default>(&mut self, name: &str, help: &str) -> M {
        let metric = M::default();
        self.0.register(name, help, metric.clone());
        metric
    }

    fn add_histogram(&mut self, name: &str, help: &str) -> Histogram {
        let histogram = Histogram::new(exponential_buckets(0.05, 2.0, 14));
        self.0.register(name, help, histogram.clone());
        histogram
    }
}

impl Metrics {
    pub fn new(allocate_by: Grouping) -> Self {
        let mut all = Catalogue(Registry::with_prefix("label_propagator"));
        Self {
            drifting: all.add(
                "drifting_objects",
                "Objects that differ or failed, and are not corrected yet",
            ),
            held: all.add("held_objects", "Objects with a key that a guard holds back"),
            contested: all
                .add("contested_objects", "Objects on which something keeps undoing a write"),
            queued: all.add("queued_objects", "Objects that wait to be evaluated or written"),
            leader: all.add("leader", "1 on the replica that writes"),
            settings_valid: all.add("settings_valid", "0 while the newest settings are refused"),
            convergence: all.add_histogram(
                "convergence_seconds",
                "From noticing a change to having corrected an object",
            ),
            writes: all.add("writes", "Patches that the API server accepted"),
            evaluations: all.add("evaluations", "Times that an object was evaluated"),
            holds: all.add("holds", "Objects with a held key, by reason"),
            braking: all.add("braking", "1 while a brake holds back removals, by reason"),
            paused: all.add("paused", "1 while the policy's state forbids every write, by reason"),
            errors: all.add("errors", "Errors, by source"),
            ready: all.add("ready", "1 once every object has been listed and evaluated"),
            kind_unseen: all.add("kind_unseen", "1 for each kind that cannot be listed or watched"),
            pods: all.add("pods", "Pods that a rule for the key matches, by state"),
            workloads: all.add("workloads", "The same for top-most workloads"),
            pods_left_out: all.add("pods_left_out", "The other Pods: excluded or terminating"),
            allocation: AllocationMetrics::new(allocate_by, &mut all.0),
            census: Mutex::default(),
            readiness: Mutex::default(),
            registry: all.0,
        }
    }

    pub fn census(&self) -> MutexGuard<'_, Census> {
        unpoisoned(self.census.lock())
    }

    pub fn readiness(&self) -> MutexGuard<'_, Readiness> {
        unpoisoned(self.readiness.lock())
    }

    pub fn set_paused(&self, pause: Pause, is_paused: bool) {
        self.paused.get_or_create(&[("reason", pause.reason())]).set(is_paused.into());
    }

    pub fn count_error(&self, source: ErrorSource) {
        let word = match source {
            ErrorSource::Watch => "watch",
            ErrorSource::Object => "object",
            ErrorSource::Settings => "settings",
            ErrorSource::Lease => "lease",
            ErrorSource::Report => "report",
        };
        self.errors.get_or_create(&[("source", word)]).inc();
    }

    pub fn encode(&self) -> Result<String, std::fmt::Error> {
        // Both locks are kept to the end, so that two scrapes cannot mix their series.
        let census = self.census();
        let readiness = self.readiness();
        self.export_readiness(&readiness);
        self.export_states(&census.ledger);
        self.export_coverage(&census, &readiness);
        let mut text = String::new();
        prometheus_client::encoding::text::encode(&mut text, &self.registry)?;
        Ok(text)
    }

    fn export_readiness(&self, readiness: &Readiness) {
        self.ready.set(readiness.obstacles().is_empty().into());
        self.kind_unseen.clear();
        for kind in readiness.unseen_kinds() {
            self.kind_unseen.get_or_create(&[("kind", kind.clone())]).set(1);
        }
    }

    fn export_states(&self, ledger: &Ledger) {
        let totals = ledger.totals();
        self.drifting.set((totals.drifting + totals.failed) as i64);
        self.held.set(totals.with_held_keys as i64);
        self.holds.clear();
        for (reason, objects) in ledger.holds() {
            self.holds.get_or_create(&[("reason", reason)]).set(objects as i64);
        }
    }

    /// A partial or stale count could look better than the cluster is, so it is left out.
    fn export_coverage(&self, census: &Census, readiness: &Readiness) {
        self.pods.clear();
        self.workloads.clear();
        self.pods_left_out.clear();
        self.allocation.clear();
        let Some(settings) = &census.settings else { return };
        if !readiness.knows_all_pods() {
            return;
        }
        self.allocation.export(&census.ledger, settings, &census.context);
        for report in census.ledger.by_key(settings).take(MOST_KEYS) {
            let left_out =
                [("excluded", report.pods.excluded), ("terminating", report.pods.terminating)];
            export_counts(&self.pods_left_out, &report, &left_out);
            export_counts(&self.pods, &report, &report.pods.parts());
            if readiness.knows_all_workloads() {
                export_counts(&self.workloads, &report, &report.workloads.parts());
            }
        }
    }
}

fn export_counts(family: &ByKey, report: &KeyReport, counts: &[(&str, usize)]) {
    for &(state, count) in counts {
        let labels = [
            ("key", report.key.clone()),
            ("field", report.field.plural().into()),
            ("state", state.into()),
        ];
        family.get_or_create(&labels).set(count as i64);
    }
}
