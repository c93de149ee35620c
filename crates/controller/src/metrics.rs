//! Prometheus metrics. No label names an object, a namespace, a value or a rule, so their number is
//! bounded.

use std::sync::{Arc, Mutex, MutexGuard};

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::{Metric, Registry};
use propagator_kubernetes::unpoisoned;
use propagator_labels::Settings;
use propagator_operations::coverage::Samples;

/// A pattern can match any number of keys. Those that the settings name come first.
const MOST_KEYS: usize = 100;

type ByWord<M> = Family<[(&'static str, &'static str); 1], M>;
type ByKey = Family<[(&'static str, String); 3], Gauge>;

#[derive(Default)]
pub struct Coverage {
    pub settings: Option<Arc<Settings>>,
    pub samples: Samples,
}

#[derive(Clone, Copy)]
pub enum ErrorSource {
    Watch,
    Object,
    Settings,
    Lease,
}

pub struct Metrics {
    registry: Registry,
    pub drifting: Gauge,
    pub held: Gauge,
    pub contested: Gauge,
    pub queued: Gauge,
    pub ready: Gauge,
    pub leader: Gauge,
    pub settings_valid: Gauge,
    pub convergence: Histogram,
    pub writes: Counter,
    pub evaluations: Counter,
    pub holds: ByWord<Gauge>,
    errors: ByWord<Counter>,
    pods: ByKey,
    workloads: ByKey,
    coverage: Mutex<Coverage>,
}

impl Metrics {
    pub fn new() -> Self {
        fn add<M: Metric + Clone>(registry: &mut Registry, name: &str, help: &str, metric: M) -> M {
            registry.register(name, help, metric.clone());
            metric
        }
        let mut registry = Registry::with_prefix("label_propagator");
        let mut gauge = |name, help| add(&mut registry, name, help, Gauge::default());
        Self {
            drifting: gauge(
                "drifting_objects",
                "Objects that differ or failed, and are not corrected yet",
            ),
            held: gauge("held_objects", "Objects with a key that a guard holds back"),
            contested: gauge(
                "contested_objects",
                "Objects on which something keeps undoing a write",
            ),
            queued: gauge("queued_objects", "Objects that wait to be evaluated or written"),
            ready: gauge("ready", "1 once every object has been listed and evaluated"),
            leader: gauge("leader", "1 on the replica that writes"),
            settings_valid: gauge("settings_valid", "0 while the newest settings are refused"),
            convergence: add(
                &mut registry,
                "convergence_seconds",
                "From noticing a change to having corrected an object",
                Histogram::new(exponential_buckets(0.05, 2.0, 14)),
            ),
            writes: add(
                &mut registry,
                "writes",
                "Patches that the API server accepted",
                Counter::default(),
            ),
            evaluations: add(
                &mut registry,
                "evaluations",
                "Times that an object was evaluated",
                Counter::default(),
            ),
            errors: add(&mut registry, "errors", "Errors, by source", ByWord::default()),
            holds: add(
                &mut registry,
                "holds",
                "Objects with a held key, by reason",
                ByWord::default(),
            ),
            pods: add(
                &mut registry,
                "pods",
                "Pods that a rule for the key matches, by state",
                ByKey::default(),
            ),
            workloads: add(
                &mut registry,
                "workloads",
                "The same for top-most workloads",
                ByKey::default(),
            ),
            coverage: Mutex::default(),
            registry,
        }
    }

    pub fn coverage(&self) -> MutexGuard<'_, Coverage> {
        unpoisoned(self.coverage.lock())
    }

    pub fn encode(&self) -> Result<String, std::fmt::Error> {
        let (coverage, mut text) = (self.coverage(), String::new());
        self.pods.clear();
        self.workloads.clear();
        // Half a count would look like a fall in coverage.
        let settings = coverage.settings.iter().filter(|_| self.ready.get() == 1);
        for report in
            settings.flat_map(|settings| coverage.samples.by_key(settings)).take(MOST_KEYS)
        {
            for (family, counts) in [(&self.pods, report.pods), (&self.workloads, report.workloads)]
            {
                for (state, count) in counts.parts() {
                    let labels = [
                        ("key", report.key.clone()),
                        ("field", report.field.plural().into()),
                        ("state", state.into()),
                    ];
                    family.get_or_create(&labels).set(count as i64);
                }
            }
        }
        prometheus_client::encoding::text::encode(&mut text, &self.registry).map(|()| text)
    }

    pub fn count_error(&self, source: ErrorSource) {
        let word = match source {
            ErrorSource::Watch => "watch",
            ErrorSource::Object => "object",
            ErrorSource::Settings => "settings",
            ErrorSource::Lease => "lease",
        };
        self.errors.get_or_create(&[("source", word)]).inc();
    }
}
